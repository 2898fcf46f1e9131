// RUN: global=64 local=16 n=50
// RUN: global=1 local=1 n=50 a=@c
// CHECK: load i32x8
// CHECK: load i32x8
// CHECK: branch
// CHECK: store i32x8
// CHECK-COUNT: 1 store
kernel void accumulate(global int *c, global const int *a, int n) {
    int i = get_global_id(0);
    for (int k = 0; k < n; k++) c[i] += a[k * 64 + i] ^ k;
}
