// RUN: global=8 local=8
// FINDS: async-copy: different arguments
kernel void k(global int *out, global int *in) {
    local int tile[8];
#ifdef FAULT
    size_t count = 1 + get_local_id(0);
#else
    size_t count = 8;
#endif
    event_t copied = async_work_group_strided_copy(tile, in, count, 2, 0);  // HERE
    wait_group_events(1, &copied);
    out[get_local_id(0)] = tile[0];
}
