// RUN: global=64 local=32
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (the barrier's scope, memory_scope_work_item,
#ifdef FAULT
#define SCOPE memory_scope_work_item
#else
#define SCOPE memory_scope_device
#endif
void wait(memory_scope scope) { work_group_barrier(CLK_GLOBAL_MEM_FENCE, scope); }

kernel void k(global int *a, global int *b) {
    size_t g = get_global_id(0);
    a[g] = g;  // HERE
    wait(SCOPE);
    b[g] = a[g ^ 1];  // HERE
}
