// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'tile[0]'
kernel void k(global int *out) {
    local int tile[16];
    tile[get_local_id(0)] = get_local_id(0);  // HERE
#ifndef FAULT
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    event_t copied = async_work_group_copy(out, tile, 16, 0);  // HERE
    wait_group_events(1, &copied);
}
