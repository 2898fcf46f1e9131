// RUN: global=64 local=32 lock=[1]0 sum=[1]0
// CHECK: 1 lane
// CHECK: func @acquire
__attribute__((noinline)) void acquire(volatile global int *lock) {
    while (atomic_cmpxchg(lock, 0, 1)) {}
}

kernel void add(volatile global int *lock, volatile global int *sum) {
    acquire(lock);
    *sum += get_global_id(0);
    atomic_xchg(lock, 0);
}
