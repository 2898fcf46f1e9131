// RUN: global=8 local=8
// FINDS: uninitialized: from local 'count'
kernel void k(global int *out) {
    local int count;
#ifndef FAULT
    if (get_local_id(0) == 0) count = 0;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = atomic_inc(&count);  // HERE
}
