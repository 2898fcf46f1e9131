// RUN: global=8x8 local=4x4
// FINDS: data-race: write-write race on global 'out[
kernel void k(global int *out) {
    int x = get_global_id(0), y = get_global_id(1);
#ifdef FAULT
    out[y * 7 + x] = y;  // HERE
#else
    out[y * 8 + x] = y;
#endif
}
