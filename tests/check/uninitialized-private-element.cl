// RUN: global=8 local=8
// FINDS: uninitialized: from private 'a[3]'
kernel void k(global int *out) {
    int a[4], i = get_global_id(0);
#ifdef FAULT
    for (int j = 0; j < 3; j++) a[j] = j;
#else
    for (int j = 0; j < 4; j++) a[j] = j;
#endif
    out[i] = a[i % 4];  // HERE
}
