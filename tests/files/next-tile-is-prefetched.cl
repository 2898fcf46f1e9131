// RUN: global=256x32 local=16x16 in=[8192]index out=[8192]0
// CHECK: prefetch
// The last group's prefetches lie past the end of both buffers.
kernel void k(global int *out, global const int *in) {
    local int tile[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * 256 + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * 32 + get_group_id(1) * 16 + x] = tile[x][y];
}
