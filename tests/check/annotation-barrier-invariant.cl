// RUN: global=8 local=8
// FINDS: barrier-invariant: a barrier invariant fails
kernel void k(global int *out, local int *a) {
    int l = get_local_id(0);
    a[l] = 2 * l;
#ifdef FAULT
    __barrier_invariant_1(a[l] == l, 7 - l);  // HERE
#else
    __barrier_invariant_1(a[l] == 2 * l, 7 - l);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    out[a[7 - l]] = l;
}
