// RUN: global=64 local=32
// CHECK: across barriers: ... 1 per group, 0 per work-item
kernel void scale(global int *out, global const int *in, local int *tile) {
    int l = get_local_id(0), factor = in[get_group_id(0)];
    tile[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = factor * tile[31 - l];
}
