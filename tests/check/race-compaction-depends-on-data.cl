// RUN: global=16 local=16 in=3,4,5,6,9
// FINDS: data-race: write-write race on global 'out[
// The scan counts the items above 4, so the fault shows only if the data holds a 4.
kernel void k(global int *out, global const int *in, local int *index) {
    int l = get_local_id(0), x = in[l];
    index[l] = x > 4;
    for (int d = 1; d < 16; d *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = l >= d ? index[l - d] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        index[l] += left;
    }
    int place = index[l] - (x > 4);
#ifdef FAULT
    if (x >= 4) out[place] = x;  // HERE
#else
    if (x > 4) out[place] = x;
#endif
}
