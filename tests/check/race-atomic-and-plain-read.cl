// RUN: global=16 local=16
// FINDS: data-race: race on local 'count'
kernel void k(global int *out) {
    local int count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);  // HERE
#ifndef FAULT
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_local_id(0)] = count;  // HERE
}
