// RUN: global=64 local=32 n=5
// RUN: global=26 local=13 n=3
// CHECK: across barriers: ... 1 per group, 1 per work-item
kernel void sum(global int *out, global const int *in, local int *tile, int n) {
    int l = get_local_id(0), total = in[l];
    for (int t = 0; t < n; t++) {
        tile[l] = in[t * 32 + l];
        barrier(CLK_LOCAL_MEM_FENCE);
        total += tile[get_local_size(0) - 1 - l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = total;
}
