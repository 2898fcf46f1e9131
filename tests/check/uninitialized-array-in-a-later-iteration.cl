// RUN: global=8 local=8
// FINDS: uninitialized: from private 'best[0]'
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifndef FAULT
    int best[4];
#endif
    for (int round = 0; round < 2; round++) {
#ifdef FAULT
        int best[4];
#endif
        if (round == 0) best[i & 3] = i;
        out[i] += best[i & 3];  // HERE
    }
}
