// RUN: global=64 local=32
// FINDS: data-race: race on local 'tile
#ifdef FAULT
#define DISTANCE 16
#else
#define DISTANCE 8
#endif
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global int *a) {
    local int tile[32];
    int l = get_local_id(0);
    tile[l] = a[get_global_id(0)];  // HERE
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[l ^ DISTANCE];  // HERE
}
