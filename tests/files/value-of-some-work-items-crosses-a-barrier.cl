// RUN: global=128 local=64 in=1..64
// `x` is the same in all work-items that set it, but the last of the group does not.
kernel void late_use(global int *out, global const int *in) {
    int lid = get_local_id(0), x;
    if (lid < 4) x = in[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 4) out[get_global_id(0)] = x;
}
