// RUN: global=16 local=8
// FINDS: uninitialized: from local 'tile[8]'
// Only the first group would fill the last element.
kernel void k(global int *out) {
    local int tile[9];
    int l = get_local_id(0);
    tile[l] = l;
#ifdef FAULT
    if (get_global_id(0) == 0) tile[8] = 0;
#else
    if (l == 0) tile[8] = 0;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    int next = tile[l + 1];  // HERE
    out[get_global_id(0)] = next;  // HERE
}
