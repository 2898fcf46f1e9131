// RUN: global=8 local=8
// FINDS: out-of-bounds: read of constant 'table[3]'
constant int table[3] = {1, 2, 3};
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifdef FAULT
    out[i] = table[i & 3];  // HERE
#else
    out[i] = table[i % 3];
#endif
}
