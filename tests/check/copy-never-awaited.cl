// RUN: global=16 local=8
// FINDS: async-copy: ends without waiting
kernel void k(global int *in) {
    local int tile[8];
    event_t copied = async_work_group_copy(tile, in, 8, 0);  // HERE
#ifndef FAULT
    wait_group_events(1, &copied);
#endif
}
