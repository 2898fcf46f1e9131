// RUN: global=64 local=16
// FINDS: data-race: write-write race on global 'out[0]'
kernel void k(global int *out) {
    if (get_local_id(0) == 0)
#ifdef FAULT
        out[0] = get_group_id(0);  // HERE
#else
        out[get_group_id(0)] = get_group_id(0);
#endif
}
