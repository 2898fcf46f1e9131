// The loop learns of the lock only through memory that the callee writes.
// RUN: global=64 local=32 lock=[1]0 sum=[1]0
// CHECK: 1 lane
// CHECK: func @try_lock
__attribute__((noinline)) void try_lock(volatile global int *lock, int *was_held) {
    *was_held = atomic_cmpxchg(lock, 0, 1);
}

kernel void add(volatile global int *lock, volatile global int *sum) {
    int was_held;
    do try_lock(lock, &was_held);
    while (was_held);
    *sum += get_global_id(0);
    atomic_xchg(lock, 0);
}
