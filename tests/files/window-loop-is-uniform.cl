// RUN: global=64 local=16 r=40
// RUN: global=64 local=16 r=0
// RUN: global=39 local=13 r=-1
// CHECK: load i32x8
// CHECK-NOT: i1x8
kernel void box(global int *out, global const int *in, int r) {
    int x = get_global_id(0) + 64, sum = 0;
    for (int i = x - r; i <= x + r; i++) sum = sum * 3 + in[i];
    out[x] = sum;
}
