// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'tile[0]'
// Each work-item reads an element that it copies itself, and a barrier does not end a copy.
kernel void k(global int *out, global const int *in) {
    local int tile[16];
    event_t copied = async_work_group_copy(tile, in, 16, 0);  // HERE
#ifdef FAULT
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = tile[get_local_id(0)];  // HERE
    wait_group_events(1, &copied);
#else
    wait_group_events(1, &copied);
    out[get_local_id(0)] = tile[get_local_id(0)];
#endif
}
