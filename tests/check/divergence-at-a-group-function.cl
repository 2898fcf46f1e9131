// RUN: global=8 local=8
// FINDS: barrier-divergence: only a part of the work-group
// OPTIONS: -cl-std=CL3.0
kernel void k(global int *out) {
    int l = get_local_id(0);
#ifdef FAULT
    if (l < 4) out[l] = work_group_reduce_add(l);  // HERE
#else
    out[l] = work_group_reduce_add(l < 4 ? l : 0);
#endif
}
