// RUN: global=16 local=4 done=0
// FINDS: data-race: race on global 'parts
kernel void k(global int *parts, global int *done, global int *sum) {
    local int is_last;
    parts[get_global_id(0)] = 1;  // HERE
#ifndef FAULT
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) is_last = atomic_inc(done) == 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) sum[get_local_id(0)] = parts[get_local_id(0)];  // HERE
}
