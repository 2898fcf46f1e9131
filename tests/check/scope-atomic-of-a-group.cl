// RUN: global=32 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: 'totals[0]' (an atomic's scope, memory_scope_work_group,
#ifdef FAULT
#define CELL 0
#else
#define CELL get_group_id(0)
#endif
kernel void k(global atomic_int *totals) {
    atomic_fetch_add_explicit(totals + CELL, 1, memory_order_relaxed, memory_scope_work_group);  // HERE
}
