// RUN: global=8 local=8
// FINDS: out-of-bounds: write of global 'out[4294967295]'
kernel void k(global int *out) {
    uint i = get_global_id(0);
#ifndef FAULT
    if (i > 0)
#endif
    out[i - 1] = i;  // HERE
}
