// Addressing and filtering, for images of every kind.
//
// Positions have three components, and `dims` of them are sampled. The others are within the image
// already: zero, or the layer of an array. A kernel is compiled for its samplers, so the branches
// on them fold away.
//
// Whatever the coordinates, no access leaves the image. Where the specification leaves the result
// undefined, `CLK_ADDRESS_NONE` clamps to the edge, a read without a sampler gives the border
// color, and a write is dropped.

uint __hd_addressing(uint sampler) {
    return sampler & (CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT);
}

int __hd_clamp_index(int i, int size) { return __ir_smin(__ir_smax(i, 0), size - 1); }

int __hd_layer(constant __hd_image *image, int layer) {
    return __hd_clamp_index(layer, image->layers);
}

int __hd_layer(constant __hd_image *image, float layer) {
    return (int)__ir_fmin(__ir_fmax(__ir_rint(layer), 0.0f), (float)(image->layers - 1));
}

int __hd_is_inside(constant __hd_image *image, int3 at, int dims) {
    int x = (uint)at.x < (uint)image->width;
    int y = dims < 2 || (uint)at.y < (uint)image->height;
    int z = dims < 3 || (uint)at.z < (uint)image->depth;
    return x && y && z;
}

uint4 __hd_fetch(constant __hd_image *image, uint sampler, int3 at, int dims) {
    int inside = 1;
    if (__hd_addressing(sampler) == CLK_ADDRESS_CLAMP) {
        inside = __hd_is_inside(image, at, dims);
    } else {
        at.x = __hd_clamp_index(at.x, image->width);
        if (dims > 1) at.y = __hd_clamp_index(at.y, image->height);
        if (dims > 2) at.z = __hd_clamp_index(at.z, image->depth);
    }
    uint4 channels = 0;
    if (inside) channels = __hd_load_pixel(image, __hd_pixel_index(image, at));
    return channels;
}

// A coordinate in pixels, small enough to convert to an integer.
float __hd_unnormalize(uint sampler, float s, int size) {
    uint mode = __hd_addressing(sampler);
    if (mode == CLK_ADDRESS_REPEAT) s -= __ir_floor(s);
    if (mode == CLK_ADDRESS_MIRRORED_REPEAT) s = __ir_fabs(s - 2 * __ir_rint(0.5f * s));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) s *= size;
    return __ir_fmin(s, 0x1p30f);
}

int __hd_nearest(uint sampler, float s, int size) {
    int i = (int)__ir_floor(__ir_fmax(__hd_unnormalize(sampler, s, size), -2.0f));
    return __ir_select(__hd_addressing(sampler) == CLK_ADDRESS_REPEAT && i == size, 0, i);
}

// Stores the pixels on both sides of a coordinate, and returns the weight of the second.
float __hd_neighbours(uint sampler, float s, int size, private int2 *pair) {
    float u = __ir_fmax(__hd_unnormalize(sampler, s, size), -2.0f) - 0.5f, below = __ir_floor(u);
    int first = (int)below, second = first + 1;
    if (__hd_addressing(sampler) == CLK_ADDRESS_REPEAT) {
        first = __ir_select(first < 0, size - 1, first);
        second = __ir_select(second == size, 0, second);
    }
    *pair = (int2)(first, second);
    return u - below;
}

@for T in float int uint
$T4 __hd_read_$T(constant __hd_image *image, uint sampler, int3 at, int dims, int layer) {
    if (dims < 3) at.z = layer;
    return __hd_to_rgba(image, __hd_decode_$T(image, __hd_fetch(image, sampler, at, dims)));
}

$T4 __hd_read_nearest_$T(constant __hd_image *image, uint sampler, float3 s, int dims, int layer) {
    int3 at = (int3)(__hd_nearest(sampler, s.x, image->width), 0, 0);
    if (dims > 1) at.y = __hd_nearest(sampler, s.y, image->height);
    if (dims > 2) at.z = __hd_nearest(sampler, s.z, image->depth);
    return __hd_read_$T(image, sampler, at, dims, layer);
}

@for T in int uint
$T4 __hd_read_$T(constant __hd_image *image, uint sampler, float3 s, int dims, int layer) {
    return __hd_read_nearest_$T(image, sampler, s, dims, layer);
}

// Unlike `mix`, this cannot overflow, and its error is relative to the larger term.
float4 __hd_blend(float4 a, float4 b, float weight) {
    a *= 1 - weight;
    return (float4)(__ir_mad(b.x, weight, a.x), __ir_mad(b.y, weight, a.y),
                    __ir_mad(b.z, weight, a.z), __ir_mad(b.w, weight, a.w));
}

float4 __hd_filter_row(constant __hd_image *image, uint sampler, float3 s, int dims, int y, int z) {
    int2 x;
    float weight = __hd_neighbours(sampler, s.x, image->width, &x);
    float4 first = __hd_decode_float(image, __hd_fetch(image, sampler, (int3)(x.s0, y, z), dims));
    float4 second = __hd_decode_float(image, __hd_fetch(image, sampler, (int3)(x.s1, y, z), dims));
    return __hd_blend(first, second, weight);
}

float4 __hd_filter_plane(constant __hd_image *image, uint sampler, float3 s, int dims, int z) {
    int2 y;
    float weight = __hd_neighbours(sampler, s.y, image->height, &y);
    float4 first = __hd_filter_row(image, sampler, s, dims, y.s0, z);
    return __hd_blend(first, __hd_filter_row(image, sampler, s, dims, y.s1, z), weight);
}

float4 __hd_filter_volume(constant __hd_image *image, uint sampler, float3 s) {
    int2 z;
    float weight = __hd_neighbours(sampler, s.z, image->depth, &z);
    float4 first = __hd_filter_plane(image, sampler, s, 3, z.s0);
    return __hd_blend(first, __hd_filter_plane(image, sampler, s, 3, z.s1), weight);
}

float4 __hd_read_float(constant __hd_image *image, uint sampler, float3 s, int dims, int layer) {
    if (!(sampler & CLK_FILTER_LINEAR))
        return __hd_read_nearest_float(image, sampler, s, dims, layer);
    float4 channels;
    if (dims == 1) channels = __hd_filter_row(image, sampler, s, 1, 0, layer);
    else if (dims == 2) channels = __hd_filter_plane(image, sampler, s, 2, layer);
    else channels = __hd_filter_volume(image, sampler, s);
    return __hd_to_rgba(image, channels);
}

@for T in float int uint
void __hd_write(constant __hd_image *image, int3 at, int dims, int layer, $T4 color) {
    if (dims < 3) at.z = layer;
    uint4 codes = (uint4)(__hd_encode(image, color.x), __hd_encode(image, color.y),
                          __hd_encode(image, color.z), __hd_encode(image, color.w));
    if (__hd_is_inside(image, at, dims))
        __hd_store_pixel(image, __hd_pixel_index(image, at), __hd_from_rgba(image, codes));
}
