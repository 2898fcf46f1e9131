// RUN: global=8 local=8
// FINDS: out-of-bounds: write of private 'a[4]'
kernel void k(global int *out) {
    int a[4], i = get_global_id(0);
#ifdef FAULT
    for (int j = 0; j <= 4; j++)
#else
    for (int j = 0; j < 4; j++)
#endif
        a[j] = j;  // HERE
    out[i] = a[i % 4];
}
