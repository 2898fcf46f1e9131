// RUN: global=64 local=64
// FINDS: data-race: race on local 'sums[
kernel void k(global int *out, global const int *in, local int *sums) {
    int l = get_local_id(0);
    sums[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = 32; s > 0; s /= 2) {
        if (l < s) sums[l] += sums[l + s];  // HERE
#ifdef FAULT
        if (s > 8) barrier(CLK_LOCAL_MEM_FENCE);
#else
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (l == 0) out[0] = sums[0];
}
