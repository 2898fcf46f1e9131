// The last groups are smaller, and still the range is one loop.
// OPTIONS: -cl-std=CL3.0
// RUN: global=29x7 local=6x4
// RUN: global=5x3 local=8x4
// RUN: global=30x8 local=3x1
// CHECK: masked_store
kernel void sizes(global int *out) {
    int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = get_local_size(0) + 10 * get_local_size(1) + 100 * get_local_id(0) + 1000 * get_group_id(0)
        + 100000 * get_num_groups(1) + 1000000 * get_enqueued_local_size(0);
}
