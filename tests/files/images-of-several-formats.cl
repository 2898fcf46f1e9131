// RUN: global=8x4 codes=[32] strip=32:r:uint@codes volume=5x3x2:rg:float layers=8x4:rgba:short how=normalized,repeat,linear
// RUN: global=8x4 codes=[32] strip=32:ra:uchar volume=4x4x4:bgra:unorm8 layers=8x4:r:int how=clamp
kernel void k(global const uint *codes, read_only image1d_buffer_t strip, read_only image3d_t volume,
              write_only image1d_array_t layers, sampler_t how) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 sample = read_imagef(volume, how, (float4)(x * 0.3f, y * 0.7f, 0.6f, 0));
    uint4 code = read_imageui(strip, 8 * y + x) + codes[x];
    write_imagei(layers, (int2)(x, y), convert_int4(100 * sample) + convert_int4(code));
}
