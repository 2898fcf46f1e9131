// RUN: global=32 local=8
// CHECK: load i32x8
// CHECK-NOT: gather
kernel void shift_right(global int *out, global const int *in) {
    uint i = get_global_id(0);
    if (i > 0) out[i] = in[i - 1];  // lane 0 wraps, but is inactive
}
