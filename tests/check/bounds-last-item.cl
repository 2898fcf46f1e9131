// RUN: global=16 local=8 out=[13] n=13
// FINDS: out-of-bounds: write of global 'out[13]' (byte 52 of 52)
kernel void k(global int *out, int n) {
    int i = get_global_id(0);
#ifdef FAULT
    if (i <= n) out[i] = i;  // HERE
#else
    if (i < n) out[i] = i;
#endif
}
