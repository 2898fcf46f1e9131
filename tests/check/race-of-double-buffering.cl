// RUN: global=4 local=4
// FINDS: data-race: write-read race on local 'tiles
kernel void k(global int *out, global const int *in) {
    local int tiles[2][4];
    event_t next = async_work_group_copy(tiles[0], in, 4, 0);
    int sum = 0;
    for (int i = 0; i < 5; i++) {
        wait_group_events(1, &next);
        next = async_work_group_copy(tiles[(i + 1) % 2], in + 4 * i, 4, 0);  // HERE
#ifdef FAULT
        sum += tiles[(i + 1) % 2][0];  // HERE
#else
        sum += tiles[i % 2][0];
#endif
    }
    wait_group_events(1, &next);
    out[get_local_id(0)] = sum;
}
