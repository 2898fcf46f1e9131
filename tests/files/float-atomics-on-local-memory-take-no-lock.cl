// RUN: global=64 local=32
// OPTIONS: -cl-std=CL3.0
// CHECK: fadd f32
// CHECK-NOT: atomic
kernel void k(global const int *keys, global float *out) {
    local atomic_float bins[4];
    size_t own = get_local_id(0), i = get_global_id(0);
    if (own < 4) ((local float *)bins)[own] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add(&bins[keys[i] % 3], (float)keys[i]);
    atomic_fetch_min(&bins[3], -0.5f - keys[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = ((local float *)bins)[own % 4];
}
