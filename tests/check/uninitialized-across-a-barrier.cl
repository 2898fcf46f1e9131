// RUN: global=16 local=8
// FINDS: uninitialized: from local 'tile[3]'
// Only one work-item holds the undefined value while the others run.
kernel void k(global int *out) {
    local int tile[8];
    int l = get_local_id(0);
#ifdef FAULT
    if (l != 3)
#endif
    tile[l] = l;
    int own = tile[l];  // HERE
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = own;  // HERE
}
