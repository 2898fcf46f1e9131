// RUN: global=32 local=32
// All work-items read one address, each in its turn.
kernel void tickets(global int *out) {
    local int lock, next;
    if (get_local_id(0) == 0) lock = next = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_cmpxchg(&lock, 0, 1)) {}
    mem_fence(CLK_LOCAL_MEM_FENCE);
    int ticket = next;
    next = ticket + 1;
    mem_fence(CLK_LOCAL_MEM_FENCE);
    atomic_xchg(&lock, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ticket] = -1;
}
