// RUN: global=16 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (the atomics' scopes differ: memory_scope_work_group and memory_scope_device)
#ifdef FAULT
#define SCOPE memory_scope_work_group
#else
#define SCOPE memory_scope_all_devices
#endif
kernel void k(global atomic_int *total) {
    if (get_local_id(0) == 0) atomic_fetch_or_explicit(total, 1, memory_order_relaxed, SCOPE);  // HERE
    if (get_local_id(0) == 1) atomic_fetch_or(total, 2);  // HERE
}
