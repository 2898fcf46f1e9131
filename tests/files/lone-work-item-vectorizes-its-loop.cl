// RUN: global=1 local=1 n=4000
// RUN: global=1 local=1 n=33
// RUN: global=1 local=1 n=32
// RUN: global=1 local=1 n=1000 in=@out
// CHECK-ON: cranelift
// CHECK: loops vectorized
kernel void task(global int *out, global const int *in, int n) {
    int sum = 5, most = -1;
    for (int i = 0; i < n; i++) {
        out[i] = in[i + 1] * 3 + i;
        sum += in[i];
        most = max(most, in[i + 2]);
    }
    out[n + 5] = sum + most;
}
