// RUN: global=32 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (the barrier's scope, memory_scope_work_item,
#ifdef FAULT
#define SCOPE memory_scope_work_item
#else
#define SCOPE memory_scope_sub_group
#endif
kernel void k(global int *a, global int *b) {
    size_t g = get_global_id(0);
    a[g] = g;  // HERE
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, SCOPE);
    b[g] = a[g ^ 1];  // HERE
}
