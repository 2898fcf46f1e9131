// RUN: global=64 local=32
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: race on global 'a
#ifdef FAULT
#define CELLS (a + get_group_id(0) * 32)
#else
#define CELLS tile
#endif
kernel void k(global int *a, global int *b) {
    local int tile[32];
    size_t l = get_local_id(0);
    CELLS[l] = l;  // HERE
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
    b[get_global_id(0)] = CELLS[31 - l];  // HERE
}
