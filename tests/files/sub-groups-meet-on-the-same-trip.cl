// The work-items with equal keys vote together, although the vote is the last thing in their loop.
// The first ballot has the whole sub-group on every trip, although some skip the second.
// OPTIONS: -cl-std=CL2.0
// RUN: global=64 local=32 keys=0..3
// RUN: global=21 local=21 keys=0..5
kernel void match(global const int *keys, global uint *peers, global uint *sums) {
    int id = get_global_id(0), key = keys[id];
    for (bool done = false; !done;) {
        if (key == sub_group_broadcast_first(key)) {
            peers[id] = sub_group_ballot(1).x;
            done = true;
        }
    }
    for (int i = 0; i < keys[0] + 3; i++) {
        sums[id] = sums[id] * 3 + sub_group_ballot(1).x;
        if (key != i) continue;
        sums[id] += sub_group_ballot(1).x;
    }
}
