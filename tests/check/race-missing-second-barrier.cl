// RUN: global=16 local=16
// FINDS: data-race: write-read race on local 'tile[7]'
kernel void k(global int *out, global const int *in) {
    local int tile[16];
    int l = get_local_id(0), sum = 0;
    for (int t = 0; t < 4; t++) {
        tile[l] = in[t * 16 + l];  // HERE
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[15 - l];  // HERE
#ifndef FAULT
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    out[l] = sum;
}
