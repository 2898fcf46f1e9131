// RUN: global=8 local=8 small=[4]
// FINDS: out-of-bounds: write of global 'small[5]'
kernel void k(global int *small, global int *large) {
    int i = get_global_id(0);
#ifdef FAULT
    global int *to = i % 2 ? small : large;
#else
    global int *to = i < 4 ? small : large;
#endif
    to[i] = i;  // HERE
}
