// RUN: global=16 local=8
// FINDS: out-of-bounds: read of global 'in[-1]'
kernel void k(global int *out, global const int *in) {
    int i = get_global_id(0);
#ifdef FAULT
    out[i] = in[i - 1];  // HERE
#else
    out[i] = in[max(i - 1, 0)];
#endif
}
