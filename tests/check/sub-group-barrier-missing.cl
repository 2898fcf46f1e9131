// RUN: global=32 local=16
// FINDS: data-race: race on local 'tile
kernel void k(global int *a) {
    local int tile[16];
    int l = get_local_id(0);
    for (int i = 0; i < 2; i++) {
        tile[l] = a[get_global_id(0)];  // HERE
#ifndef FAULT
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (sub_group_any(1)) a[get_global_id(0)] = tile[l ^ 7];  // HERE
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    }
}
