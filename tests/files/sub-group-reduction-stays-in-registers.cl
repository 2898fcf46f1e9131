// RUN: global=64 local=32
// RUN: global=26x2 local=13x2
// CHECK: permute
// CHECK-NOT: gather
kernel void sums(global const float *in, global float *out) {
    size_t id = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[id] = sub_group_reduce_add(in[id]);
}
