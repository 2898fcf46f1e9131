// RUN: global=2 local=1 flag=0
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: write-read race on global 'data[0]'
#ifdef FAULT
#define SCOPE memory_scope_work_group
#else
#define SCOPE memory_scope_device
#endif
kernel void k(global int *data, global atomic_int *flag, global int *out) {
    if (get_group_id(0) == 0) {
        *data = 7;  // HERE
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, SCOPE);
        atomic_store_explicit(flag, 1, memory_order_relaxed);
    } else if (atomic_load_explicit(flag, memory_order_relaxed)) {
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, SCOPE);
        *out = *data;  // HERE
    }
}
