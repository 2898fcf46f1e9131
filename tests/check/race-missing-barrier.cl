// RUN: global=32 local=16
// FINDS: data-race: write-read race on local 'tile[0]'
kernel void k(global int *out) {
    local int tile[16];
    int l = get_local_id(0);
    tile[l] = l;  // HERE
#ifndef FAULT
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[get_global_id(0)] = tile[l / 2];  // HERE
}
