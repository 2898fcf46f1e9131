// RUN: global=8 local=8 n=20
// FINDS: barrier-divergence: only a part
kernel void k(global int *out, int n) {
    int l = get_local_id(0);
#ifdef FAULT
    for (int i = l; i < n; i += 8) {
#else
    for (int i = l; i < n + l; i += 8) {
#endif
        out[i] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);  // HERE
    }
}
