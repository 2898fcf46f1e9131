// RUN: global=2 local=1 a=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: (an atomic's scope, memory_scope_work_group,
#ifdef FAULT
#define SCOPE memory_scope_work_group
#else
#define SCOPE memory_scope_device
#endif
#define ORDER memory_order_relaxed
kernel void k(global atomic_int *a, global atomic_flag *flags, global atomic_ulong *wide) {
    int expected = 0;
    atomic_store_explicit(a, 1, ORDER, SCOPE);  // HERE
    atomic_exchange_explicit(a + 1, 1, ORDER, SCOPE);  // HERE
    atomic_compare_exchange_strong_explicit(a + 2, &expected, 1, ORDER, ORDER, SCOPE);  // HERE
    atomic_compare_exchange_weak_explicit(a + 3, &expected, 0, ORDER, ORDER, SCOPE);  // HERE
    atomic_fetch_min_explicit(a + 4, 1, ORDER, SCOPE);  // HERE
    atomic_fetch_sub_explicit(wide, (long)1, ORDER, SCOPE);  // HERE
    atomic_flag_test_and_set_explicit(flags, ORDER, SCOPE);  // HERE
    atomic_flag_clear_explicit(flags + 1, ORDER, SCOPE);  // HERE
    if (get_group_id(0) == 0) atomic_load_explicit(a + 5, ORDER, SCOPE);  // HERE
    if (get_group_id(0) == 1) atomic_store(a + 5, 1);  // HERE
    // Loads never race with each other, and the functions of OpenCL C 1.2 reach the whole launch.
    atomic_load_explicit(a + 6, ORDER, memory_scope_sub_group);
    atomic_inc((global int *)a + 7);
}
