// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'a[15]'
kernel void k(local int *a, global int *out) {
    int l = get_local_id(0);
    a[l] = l;  // HERE
#ifdef FAULT
    barrier(CLK_GLOBAL_MEM_FENCE);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[l] = a[15 - l];  // HERE
}
