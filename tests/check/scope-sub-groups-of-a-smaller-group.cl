// RUN: global=12x4 local=8x4
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (an atomic's scope, memory_scope_sub_group,
#ifdef FAULT
#define SUB_GROUP get_local_linear_id() % 3
#else
#define SUB_GROUP get_local_linear_id() / 8
#endif
kernel void k(global atomic_int *totals) {
    global atomic_int *total = totals + 4 * get_group_id(0) + SUB_GROUP;
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, memory_scope_sub_group);  // HERE
}
