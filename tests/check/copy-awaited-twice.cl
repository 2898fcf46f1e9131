// RUN: global=8 local=8
// FINDS: async-copy: has this event
kernel void k(global int *in) {
    local int tile[8];
    event_t events[2] = {async_work_group_copy(tile, in, 4, 0), async_work_group_copy(tile + 4, in, 4, 0)};
    wait_group_events(1, events);
#ifdef FAULT
    wait_group_events(2, events);  // HERE
#else
    wait_group_events(1, events + 1);
#endif
}
