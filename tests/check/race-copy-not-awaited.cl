// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'tile[0]'
kernel void k(global int *out, global const int *in) {
    local int tile[16];
    event_t copied = async_work_group_copy(tile, in, 16, 0);  // HERE
#ifndef FAULT
    wait_group_events(1, &copied);
#endif
    out[get_local_id(0)] = tile[0];  // HERE
}
