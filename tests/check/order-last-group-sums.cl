// RUN: global=16 local=4 done=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: race on global 'parts
#ifdef FAULT
#define ORDER memory_order_relaxed
#else
#define ORDER memory_order_acq_rel
#endif
kernel void k(global int *parts, global atomic_int *done, global int *sum) {
    local int is_last;
    parts[get_global_id(0)] = 1;  // HERE
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) is_last = atomic_fetch_add_explicit(done, 1, ORDER) == 3;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last) sum[get_local_id(0)] = parts[get_local_id(0)] + parts[4 + get_local_id(0)];  // HERE
}
