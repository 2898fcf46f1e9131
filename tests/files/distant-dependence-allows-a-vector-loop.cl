// RUN: global=1 local=1 n=1900
// CHECK-ON: cranelift
// CHECK: loops vectorized
// The even elements never meet the odd ones, and `i + 70` is beyond any vector.
kernel void task(global int *pairs, global int *data, int n) {
    for (int i = 0; i < n; i++) {
        pairs[2 * i] = pairs[2 * i + 3] + 1;
        data[i + 70] = data[i] * 5;
    }
}
