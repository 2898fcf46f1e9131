// RUN: global=8 local=8 from=8x4
// FINDS: out-of-bounds: read of image 'from' (pixel [-1, 0] of [8, 4])
kernel void k(global float4 *out, read_only image2d_t from) {
#ifdef FAULT
    const sampler_t sampler = CLK_ADDRESS_NONE;
#else
    const sampler_t sampler = CLK_ADDRESS_CLAMP;
#endif
    int x = get_global_id(0);
    out[x] = read_imagef(from, (int2)(x, 0)) + read_imagef(from, sampler, (int2)(x - 1, 0));  // HERE
}
