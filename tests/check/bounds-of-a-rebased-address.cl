// RUN: global=8 local=8 a=[8] b=[8]
// FINDS: out-of-bounds: write of global 'a[8]'
kernel void k(global int *a, global int *b) {
    size_t i = get_global_id(0);
    ulong distance = ((ulong)b - (ulong)a) & -(i & 1);
#ifdef FAULT
    distance = 4;
#endif
    ((global int *)((ulong)a + distance))[i] = 1;  // HERE
}
