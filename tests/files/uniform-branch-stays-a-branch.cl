// RUN: global=64 local=16 mode=1
// RUN: global=64 local=16 mode=0
// CHECK: load i32 %
// CHECK: branch
// CHECK-NOT: select
// CHECK-NOT: masked
// CHECK-NOT: i1x8
kernel void pick(global int *out, global const int *in, global const int *mode) {
    int i = get_global_id(0);
    if (*mode) out[i] = in[i] * 3;
    else out[i + 64] = in[i + 1] - 5;
}
