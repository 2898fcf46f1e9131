// RUN: global=9 local=9 from=8x4 to=8x4
// FINDS: out-of-bounds: write of image 'to' (pixel [8, 3] of [8, 4])
kernel void k(read_only image2d_t from, write_only image2d_t to) {
    const sampler_t clamped = CLK_ADDRESS_CLAMP_TO_EDGE;
    int2 at = (int2)(get_global_id(0), 3);
    float4 color = read_imagef(from, clamped, at + 1);
#ifndef FAULT
    if (at.x < 8)
#endif
        write_imagef(to, at, color);  // HERE
}
