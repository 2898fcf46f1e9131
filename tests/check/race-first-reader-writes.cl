// RUN: global=8 local=8
// FINDS: data-race: read-write race on global 'a[0]'
kernel void k(global int *a, global int *out) {
    int l = get_local_id(0);
    out[l] = a[0];  // HERE
#ifdef FAULT
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    if (l == 0) a[0] = -1;  // HERE
}
