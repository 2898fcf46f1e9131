// RUN: global=2 local=1 flag=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: write-read race on global 'data[0]'
kernel void k(global int *data, global atomic_int *flag, global int *out) {
    if (get_group_id(0) == 0) {
#ifdef FAULT
        atomic_store_explicit(flag, 1, memory_order_release);
#endif
        *data = 7;  // HERE
#ifndef FAULT
        atomic_store_explicit(flag, 1, memory_order_release);
#endif
    } else if (atomic_load_explicit(flag, memory_order_acquire)) {
        *out = *data;  // HERE
    }
}
