// RUN: global=8 local=8
// FINDS: out-of-bounds: read of private 'a[2]'
int third(const int *p) {
#ifdef FAULT
    return p[2];  // HERE
#else
    return p[1];
#endif
}
kernel void k(global int *out) {
    int i = get_global_id(0), a[2] = {i, i};
    out[i] = third(a);
}
