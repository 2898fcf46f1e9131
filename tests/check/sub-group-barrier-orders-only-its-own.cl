// RUN: global=32 local=16
// FINDS: data-race: race on local 'tile
kernel void k(global int *a) {
    local int tile[16];
    int l = get_local_id(0), other = l / 2 * 2;
#ifdef FAULT
    other = l % 8;
#endif
    tile[l] = a[get_global_id(0)];  // HERE
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[other];  // HERE
}
