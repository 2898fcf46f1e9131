// RUN: global=16 local=8 n=13
// FINDS: barrier-divergence: only a part
kernel void k(global int *out, int n) {
    int i = get_global_id(0);
#ifdef FAULT
    if (i >= n) return;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);  // HERE
    if (i < n) out[i] = 1;
}
