// RUN: global=64 local=16
// RUN: global=75 local=25
// CHECK: store f32x8
// CHECK-NOT: gather
// CHECK-NOT: scatter
kernel void weigh(global float16 *out, global const float16 *in) {
    int i = get_global_id(0);
    out[i] += in[i] * (float16)(0, 16, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}
