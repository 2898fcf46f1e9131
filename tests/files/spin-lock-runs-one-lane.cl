// RUN: global=64 local=32 lock=0
// CHECK: region 0: 1 lane
kernel void locked(volatile global int *lock, volatile global int *sum) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *sum += get_global_id(0);
    atomic_xchg(lock, 0);
}
