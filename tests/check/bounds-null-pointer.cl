// RUN: global=4 local=4
// FINDS: out-of-bounds: write through a null pointer
kernel void k(global int *out) {
    int i = get_global_id(0);
    global int *to = i < 3 ? out : 0;
#ifndef FAULT
    if (to)
#endif
    to[i] = i;  // HERE
}
