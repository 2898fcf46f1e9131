// OPTIONS: -cl-std=CL3.0
// RUN: global=4 local=4
// FINDS: out-of-bounds: write of local 'tile[4]'
void put(int *to, int at) {
    to[at] = to_local(to) != 0;  // HERE
}
kernel void k(global int *out) {
    local int tile[4];
    int l = get_local_id(0), own[4];
    put(out, l);
    put(own, l);
#ifdef FAULT
    put(tile, l + 1);
#else
    put(tile, l);
#endif
    out[l] += own[l];
}
