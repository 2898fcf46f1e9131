// RUN: global=8 local=8
// FINDS: data-race: write-write race on global 'out[3]'
kernel void k(global float *out) {
    int i = get_global_id(0);
#ifdef FAULT
    vstore4((float4)(i), 0, out + 3 * i);  // HERE
#else
    vstore3((float3)(i), 0, out + 3 * i);
#endif
}
