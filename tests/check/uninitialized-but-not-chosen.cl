// RUN: global=8 local=8
// FINDS: uninitialized: from private 'x'
kernel void k(global int *out) {
    int i = get_global_id(0);
    int x;  // HERE
    if (i > 3) x = i;
    if (i > 3 && x > 5) out[i + 8] = 1;
#ifdef FAULT
    out[i] = i > 2 ? x : 0;  // HERE
#else
    out[i] = i > 3 ? x : 0;
#endif
}
