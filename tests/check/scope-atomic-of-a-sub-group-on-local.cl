// RUN: global=32 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: local 'totals[0]' (an atomic's scope, memory_scope_sub_group,
#ifdef FAULT
#define CELL l % 2
#else
#define CELL l / 8
#endif
void count(atomic_int *total, memory_scope scope) {
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, scope);  // HERE
}

kernel void k(global int *a) {
    local atomic_int totals[2];
    int l = get_local_id(0);
    if (l < 2) atomic_init(totals + l, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    count(totals + CELL, memory_scope_sub_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = atomic_load(totals);
}
