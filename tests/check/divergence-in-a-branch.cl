// RUN: global=16 local=8
// FINDS: barrier-divergence: only a part
kernel void k(global int *out) {
#ifdef FAULT
    if (get_local_id(0) < 4)
#else
    if (get_group_id(0) < 1)
#endif
        barrier(CLK_LOCAL_MEM_FENCE);  // HERE
    out[get_global_id(0)] = 1;
}
