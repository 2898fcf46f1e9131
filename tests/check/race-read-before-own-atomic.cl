// RUN: global=8 local=8
// FINDS: data-race: read-atomic race on global 'count[0]'
kernel void k(global int *count, global int *out) {
    if (get_global_id(0) == 0) out[0] = count[0];  // HERE
#ifndef FAULT
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    atomic_inc(count);  // HERE
}
