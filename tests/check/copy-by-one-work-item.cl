// RUN: global=8 local=8
// FINDS: async-copy: different asynchronous copies or waits
kernel void k(global int *in) {
    local int tile[8];
    event_t copied = async_work_group_copy(tile, in, 4, 0);
#ifdef FAULT
    if (get_local_id(0) == 0)
#endif
        async_work_group_copy(tile + 4, in, 4, copied);  // HERE
    wait_group_events(1, &copied);  // HERE
}
