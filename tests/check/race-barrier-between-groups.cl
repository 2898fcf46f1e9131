// RUN: global=32 local=16
// FINDS: data-race: race on global 'a[
kernel void k(global int *a, global int *out) {
    int i = get_global_id(0);
    a[i] = i;  // HERE
    barrier(CLK_GLOBAL_MEM_FENCE);
#ifdef FAULT
    out[i] = a[i ^ 16];  // HERE
#else
    out[i] = a[i ^ 8];
#endif
}
