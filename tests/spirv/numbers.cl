// OPTIONS: -cl-std=CL2.0
// RUN: kernel=functions global=16 n=bits
// RUN: kernel=conversions global=16 x=-300..300 n=bits
// RUN: kernel=images global=4x4 picture=4x4 copy=4x4
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void functions(global float4 *out, global int4 *bits, global const float4 *x, global const int4 *n) {
    int i = get_global_id(0);
    float4 a = x[i], b = x[i + 16], whole;
    int4 p = n[i], q = n[i + 16], exponent;
    out += 8 * i, bits += 8 * i;
    out[0] = exp(a) + fmod(a, 1.5f) + clamp(a, -1.0f, 2.0f) + mix(a, b, 0.25f) + ldexp(a, i);
    out[1] = fract(a, &whole) + frexp(b, &exponent) + sincos(a, out + 2);
    out[3] = whole + cross(a, b) + dot(a, b) + length(a.xy) + mad(a, b, a);
    out[4] = select(a, b, p) + shuffle2(a, b, as_uint4(q)) + (a < b ? a : -b) + a[i & 3];
    bits[0] = exponent + isnan(sqrt(a)) + isunordered(a, sqrt(b)) + signbit(a) + !(a >= sqrt(b));
    bits[1] = add_sat(p, q) + as_int4(hadd(as_uint4(p), as_uint4(q))) + mul_hi(p, q) + clz(p);
    bits[2] = rotate(p, q) + as_int4(abs(p)) + max(p, 5) + p / (q | 1) + (p >> q) + popcount(p);
    bits[3] = upsample(convert_short4(p), convert_ushort4(q)) + any(p) + all(q);
    bits[4] = as_int4(as_uchar16(p).sfedcba9876543210) + as_int4(as_long2(q) + 1);
}

kernel void conversions(global long *out, global half *halves, global const float *x, global const long *n) {
    int i = get_global_id(0);
    float a = x[i];
    long p = n[i];
    out += 8 * i;
    out[0] = convert_char_sat(a) + convert_uchar_sat_rtp(a) + convert_int_rte(a) + (short)a;
    out[1] = convert_uint_sat(p) + convert_short_sat((ulong)p) + convert_char_sat((int)p);
    out[2] = as_int(convert_float_rtz(p)) + as_long((double)(ulong)p) + as_int((float)(uchar)p);
    half h = (half)a / (half)3 - (half)((double)p / 1e17);
    out[3] = as_short(-h) + (h < (half)1) + (int)h + as_short(fabs(h));
    vstore_half_rtn(a / 7, i, halves);
    vstorea_half3((float3)(a, a / 3, vload_half(i, halves)), 16 + i, halves);
}

kernel void images(global float4 *out, read_only image2d_t picture, write_only image2d_t copy) {
    const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 mixed = read_imagef(picture, smooth, convert_float2(at) / 2);
    out[at.y * 4 + at.x] = mixed + get_image_dim(picture).y + get_image_channel_order(picture);
    write_imagef(copy, at, read_imagef(picture, at.yx));
}
