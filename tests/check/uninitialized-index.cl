// RUN: global=8 local=8
// FINDS: uninitialized: from private 'at' is used in an address
kernel void k(global int *out, global const int *in) {
#ifdef FAULT
    int at;  // HERE
#else
    int at = 1;
#endif
    out[get_global_id(0)] = in[at & 7];  // HERE
}
