// Work-item functions, barriers and fences.

uint get_work_dim(void) { return (uint)__ir_query_work_dim(0); }

// `D` is the result for a dimension that does not exist.
@set positions = global_id:0 local_id:0 group_id:0 global_offset:0
@for Q,D in positions global_size:1 local_size:1 enqueued_local_size:1 num_groups:1
size_t get_$Q(uint dim) {
    size_t value = __ir_select(dim == 2, __ir_query_$Q(2), (size_t)$D);
    value = __ir_select(dim == 1, __ir_query_$Q(1), value);
    return __ir_select(dim == 0, __ir_query_$Q(0), value);
}

size_t get_global_linear_id(void) {
    size_t x = __ir_query_global_id(0) - __ir_query_global_offset(0);
    size_t y = __ir_query_global_id(1) - __ir_query_global_offset(1);
    size_t z = __ir_query_global_id(2) - __ir_query_global_offset(2);
    return (z * __ir_query_global_size(1) + y) * __ir_query_global_size(0) + x;
}

size_t get_local_linear_id(void) {
    size_t row = __ir_query_local_id(2) * __ir_query_local_size(1) + __ir_query_local_id(1);
    return row * __ir_query_local_size(0) + __ir_query_local_id(0);
}

size_t __hd_group_size(void) {
    return __ir_query_local_size(0) * __ir_query_local_size(1) * __ir_query_local_size(2);
}

void barrier(cl_mem_fence_flags flags) { __ir_barrier((uint)flags); }
void work_group_barrier(cl_mem_fence_flags flags) { __ir_barrier((uint)flags); }

bool __hd_spans_groups(memory_scope scope) {
    return scope == memory_scope_device || scope == memory_scope_all_devices;
}

void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (__hd_spans_groups(scope)) mem_fence(flags);
    __ir_scope(scope);
    __ir_barrier((uint)flags);
}

// One thread runs a whole work-group, so only global memory has other observers. The old fences
// promise order within the group alone, but programs rely on them between groups too.
@for F in mem_fence read_mem_fence write_mem_fence
void $F(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
}

void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    __ir_stated_fence(flags, order, scope);
    if (__hd_spans_groups(scope) && (flags & CLK_GLOBAL_MEM_FENCE)) __ir_fence();
}
