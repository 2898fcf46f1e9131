// RUN: global=8 local=8
// FINDS: uninitialized: from private 'best'
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifndef FAULT
    int best;
#endif
    for (int round = 0; round < 2; round++) {
#ifdef FAULT
        int best;  // HERE
#endif
        if (round == 0) best = i;
        out[i] += best;  // HERE
    }
}
