// RUN: global=64 local=32
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (the barrier's scope, memory_scope_sub_group,
#ifdef FAULT
#define DISTANCE 8
#else
#define DISTANCE 7
#endif
kernel void k(global int *a, global int *b) {
    size_t g = get_global_id(0);
    a[g] = g;  // HERE
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
    b[g] = a[g ^ DISTANCE];  // HERE
}
