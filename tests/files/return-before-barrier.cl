// RUN: global=64 local=32 n=45
// RUN: global=39 local=13 n=20
// Work-items that have returned stay out of the later regions.
kernel void tail(global int *out, global const int *in, local int *tile, int n) {
    int g = get_global_id(0), l = get_local_id(0);
    if (g >= n) return;
    tile[l] = in[g];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] += tile[0] + 1;
}
