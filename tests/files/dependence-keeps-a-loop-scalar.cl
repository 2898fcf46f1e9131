// RUN: global=1 local=1 n=4000
// CHECK-ON: cranelift
// CHECK: fadd f32
// CHECK-NOT: loops vectorized
kernel void task(global int *data, global float *real, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) data[i + 3] = data[i] + 1;
    // Without a build option, a float sum keeps its order.
    for (int i = 0; i < n; i++) sum += real[i];
    real[0] = sum;
}
