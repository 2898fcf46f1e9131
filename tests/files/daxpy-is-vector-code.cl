// RUN: global=1024 local=256 n=1001 a=0.5
// RUN: global=96 local=32 n=5 a=2
// CHECK: load f64x8
// CHECK: mad f64x8
// CHECK: store f64x8
// CHECK-NOT: gather
// CHECK-NOT: scatter
kernel void daxpy(int n, double a, global const double *x, global double *y) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}
