// RUN: global=32 local=16
// OPTIONS: -cl-std=CL3.1
// FINDS: data-race: (an atomic's scope, memory_scope_work_group, does not include both work-items)
#ifdef FAULT
#define OTHER 17
#else
#define OTHER 1
#endif
kernel void k(global atomic_int *total) {
    size_t id = get_global_id(0);
    if (id == 0) atomic_fetch_or_explicit(total, 1, memory_order_relaxed, memory_scope_work_group);  // HERE
    if (id == OTHER) atomic_fetch_or(total, 2);  // HERE
}
