// RUN: global=1 local=1 n=4000
// OPTIONS: -cl-unsafe-math-optimizations
// CHECK-ON: cranelift
// CHECK: loops vectorized
// The inputs are multiples of 1/4, so the sum is exact in any order.
kernel void task(global float *out, global const float *in, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += in[i] * in[i + 1];
    *out = sum;
}
