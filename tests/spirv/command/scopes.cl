void count(atomic_int *total, memory_scope scope) {
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed, scope);
}

kernel void own_total(global atomic_int *totals) {
    count(totals + get_group_id(0), memory_scope_work_group);
}

kernel void old_atomics(global int *total) {
    atomic_add(total, 2);
    atomic_dec(total);
}

kernel void shared_total(global atomic_int *total) { count(total, memory_scope_work_group); }

kernel void narrow_barrier(global int *a, global int *b) {
    size_t g = get_global_id(0);
    a[g] = g;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
    b[g] = a[g ^ 32];
}
