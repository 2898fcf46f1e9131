// RUN: global=16 local=16
// FINDS: out-of-bounds: write of local 'a[16]'
kernel void k(global int *out) {
    local int a[16], b[16];
    int l = get_local_id(0);
    b[l] = l;
#ifdef FAULT
    a[l + 1] = l;  // HERE
#else
    a[l] = l;
#endif
    out[l] = b[l];
}
