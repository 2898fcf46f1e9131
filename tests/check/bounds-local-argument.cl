// RUN: global=16 local=16 tile=60
// FINDS: out-of-bounds: write of local 'tile[15]'
kernel void k(local int *tile) {
    int l = get_local_id(0);
#ifndef FAULT
    if (l < 15)
#endif
    tile[l] = l;  // HERE
}
