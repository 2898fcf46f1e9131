// RUN: global=8 local=8
// FINDS: barrier-divergence: only a part
kernel void k(global int *out) {
#ifdef FAULT
    if (get_local_id(0) % 2)
#else
    if (get_local_size(0) % 2)
#endif
        barrier(CLK_LOCAL_MEM_FENCE);  // HERE
    else
        barrier(CLK_LOCAL_MEM_FENCE);  // HERE
}
