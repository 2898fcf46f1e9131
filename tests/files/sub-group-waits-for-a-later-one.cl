// Each sub-group waits for the next, with private memory and values that live across the wait.
// OPTIONS: -cl-std=CL3.0
// RUN: kernel=in_step global=64 local=32
// RUN: kernel=in_step global=7x6 local=7x3
// RUN: kernel=apart global=58 local=29
uint relay(local atomic_uint *turn, global const uint *in, uint id) {
    uint own[4] = {in[id], id, 2 * id, 7}, order = get_num_sub_groups() - 1 - get_sub_group_id();
    if (get_local_linear_id() == 0) atomic_init(turn, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    own[in[id] & 3] += 5;
    if (get_sub_group_local_id() == 0) {
        while (atomic_load(turn) != order) {}
        atomic_store(turn, order + 1);
    }
    return own[in[id + 1] & 3];
}

kernel void in_step(global const uint *in, global uint *out) {
    local atomic_uint turn;
    uint id = get_global_linear_id();
    out[id] = sub_group_scan_inclusive_add(relay(&turn, in, id));
}

kernel void apart(global const uint *in, global uint *out) {
    local atomic_uint turn;
    out[get_global_id(0)] = relay(&turn, in, get_global_id(0));
}
