// RUN: global=96 local=3
// RUN: global=64 local=1
// CHECK: store i32x8
// CHECK-NOT: scatter
// CHECK-NOT: gather
kernel void copy(global int *out, global const int *in) {
    int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    out[i] = in[i] + 1;
}
