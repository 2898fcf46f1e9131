// RUN: global=16 local=16
// OPTIONS: -cl-std=CL3.0
// FINDS: data-race: read-write race on global 'a[0]' (the barrier's scope
#ifdef FAULT
#define READERS 9
#else
#define READERS 8
#endif
kernel void k(global int *a, global int *b) {
    size_t l = get_local_id(0);
    if (l < READERS) b[l] = a[0];  // HERE
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
    if (l == 0) a[0] = -1;  // HERE
}
