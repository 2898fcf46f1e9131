// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'a[
kernel void k(global int *out, local int *a) {
    int l = get_local_id(0);
    a[l] = out[l];
    for (int d = 1; d < 16; d *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = l >= d ? a[l - d] : 0;  // HERE
#ifndef FAULT
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        a[l] += left;  // HERE
    }
    out[l] = a[l];
}
