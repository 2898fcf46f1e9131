// RUN: global=4 local=4
// FINDS: misaligned: read of global 'in[
kernel void k(global int *out, global const char *in) {
    int i = get_global_id(0);
#ifdef FAULT
    out[i] = *(global const int *)(in + 2 * i);  // HERE
#else
    out[i] = *(global const int *)(in + 4 * i);
#endif
}
