// RUN: global=1024 local=64 step=32
// RUN: global=1024 local=64 step=1
// RUN: global=1024 local=64 step=2
// RUN: global=960 local=64 step=40
// CHECK: store f32x8
// CHECK-NOT: gather
// CHECK-NOT: scatter
kernel void butterfly(global float *data, int step) {
    uint tid = get_global_id(0), first = 2 * step * (tid / step) + tid % step;
    float a = data[first], b = data[first + step];
    data[first] = a + b;
    data[first + step] = a - b;
}
