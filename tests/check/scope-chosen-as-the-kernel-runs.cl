// RUN: global=32 local=16 groups=2
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (an atomic's scope, memory_scope_work_group,
#ifdef FAULT
#define IS_ALONE groups < 3
#else
#define IS_ALONE get_num_groups(0) == 1
#endif
kernel void k(global atomic_int *total, int groups) {
    memory_scope scope = IS_ALONE ? memory_scope_work_group : memory_scope_device;
    atomic_fetch_max_explicit(total, 1, memory_order_relaxed, scope);  // HERE
}
