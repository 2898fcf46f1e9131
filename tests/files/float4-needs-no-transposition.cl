// RUN: global=64 local=16 s=0.5 n=64
// RUN: global=75 local=25 s=2 n=61
// CHECK: store f32x8
// CHECK-NOT: gather
// CHECK-NOT: scatter
kernel void blend(global float4 *out, global const float4 *in, float s, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = in[i] * (float4)(5, 2, 3, s) + in[i + 1];
}
