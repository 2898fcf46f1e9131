// RUN: global=8 local=8
// FINDS: uninitialized: from private 'limit' decides a branch
kernel void k(global int *out) {
    int i = get_global_id(0);
#ifdef FAULT
    int limit;  // HERE
#else
    int limit = 0;
#endif
    if (i > 2) limit = 5;
    if (i < limit) out[i] = 1;  // HERE
}
