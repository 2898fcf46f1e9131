// RUN: global=32 local=8 locks=0 count=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: race on global 'count[0]'
kernel void k(global int *count, global atomic_flag *locks) {
#ifdef FAULT
    global atomic_flag *lock = locks + get_group_id(0);
#else
    global atomic_flag *lock = locks;
#endif
    for (bool is_done = false; !is_done;) {
        if (!atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {
            *count += 1;  // HERE
            atomic_flag_clear_explicit(lock, memory_order_release);
            is_done = true;
        }
    }
}
