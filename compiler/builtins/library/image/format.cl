// Pixels in memory, and their channels as a kernel sees them.
//
// A kernel is compiled for the format of each image, so the branches here fold away.

// The layout of `ImageDescriptor`.
typedef struct {
    uint order, type;
    global uchar *data;
    ulong row_pitch, slice_pitch;
    int width, height, depth, layers;
} __hd_image;

int __hd_channel_count(constant __hd_image *image) {
    uint order = image->order;
    int four = order == CLK_RGBA || order == CLK_BGRA || order == CLK_ARGB;
    return __ir_select(four, 4, __ir_select(order == CLK_RG || order == CLK_RA, 2, 1));
}

int __hd_channel_size(constant __hd_image *image) {
    uint type = image->type;
    int normalized_byte = type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8;
    int byte = normalized_byte || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8;
    int word = type == CLK_FLOAT || type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32;
    return __ir_select(byte, 1, __ir_select(word, 4, 2));
}

// Where a pixel lies, counted in pixels: no image has 2^31 of them, and vectors of 32-bit indices
// are much the cheaper. `at.z` is a slice or a layer.
int __hd_pixel_index(constant __hd_image *image, int3 at) {
    int shift = __ir_ctz(__hd_channel_count(image) * __hd_channel_size(image));
    int row = image->row_pitch >> shift, slice = image->slice_pitch >> shift;
    return at.x + at.y * row + at.z * slice;
}

// The channels in memory order, zero-extended. Those that share 32 bits move together.
uint4 __hd_load_pixel(constant __hd_image *image, int index) {
    int count = __hd_channel_count(image), size = __hd_channel_size(image);
    global uchar *data = image->data;
    uint4 words = 0;
    switch (count * size) {
    case 1: words.x = data[index]; break;
    case 2: words.x = ((global ushort *)data)[index]; break;
    case 4: words.x = ((global uint *)data)[index]; break;
    case 8: words.xy = ((global uint2 *)data)[index]; break;
    default: words = ((global uint4 *)data)[index];
    }
    uint x = words.x, y = words.y;
    if (size == 4 || count == 1) return words;
    if (size == 2) return (uint4)(x & 0xffff, x >> 16, y & 0xffff, y >> 16);
    return (uint4)(x & 0xff, x >> 8 & 0xff, x >> 16 & 0xff, x >> 24);
}

void __hd_store_pixel(constant __hd_image *image, int index, uint4 c) {
    int count = __hd_channel_count(image), size = __hd_channel_size(image);
    if (size == 2) c.xy = (c.xz & 0xffff) | c.yw << 16;
    if (size == 1 && count > 1) c.x = (c.x & 0xff) | (c.y & 0xff) << 8;
    if (size == 1 && count > 2) c.x |= (c.z & 0xff) << 16 | c.w << 24;
    global uchar *data = image->data;
    switch (count * size) {
    case 1: data[index] = c.x; break;
    case 2: ((global ushort *)data)[index] = c.x; break;
    case 4: ((global uint *)data)[index] = c.x; break;
    case 8: ((global uint2 *)data)[index] = c.xy; break;
    default: ((global uint4 *)data)[index] = c;
    }
}

uint4 __hd_decode_uint(constant __hd_image *image, uint4 c) { return c; }

int4 __hd_decode_int(constant __hd_image *image, uint4 c) {
    int unused = 32 - 8 * __hd_channel_size(image);
    return as_int4(c << unused) >> unused;
}

// The largest code of a normalized channel.
float __hd_channel_scale(constant __hd_image *image, int has_sign) {
    return (1 << (8 * __hd_channel_size(image) - has_sign)) - 1;
}

int __hd_is_snorm(constant __hd_image *image) {
    uint type = image->type;
    return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16;
}

// For each scale, the product with its rounded reciprocal maps the largest code to exactly one.
float4 __hd_decode_float(constant __hd_image *image, uint4 c) {
    if (image->type == CLK_FLOAT) return as_float4(c);
    if (image->type == CLK_HALF_FLOAT) {
        return (float4)(__ir_fromhalf((ushort)c.x), __ir_fromhalf((ushort)c.y),
                        __ir_fromhalf((ushort)c.z), __ir_fromhalf((ushort)c.w));
    }
    int has_sign = __hd_is_snorm(image);
    int4 codes = has_sign ? __hd_decode_int(image, c) : as_int4(c);
    float4 v = (float4)(codes.x, codes.y, codes.z, codes.w);
    v *= 1 / __hd_channel_scale(image, has_sign);
    if (!has_sign) return v;
    return (float4)(__ir_fmax(v.x, -1.0f), __ir_fmax(v.y, -1.0f), __ir_fmax(v.z, -1.0f),
                    __ir_fmax(v.w, -1.0f));
}

uint __hd_encode(constant __hd_image *image, uint v) {
    return __ir_umin(v, UINT_MAX >> (32 - 8 * __hd_channel_size(image)));
}

uint __hd_encode(constant __hd_image *image, int v) {
    int largest = INT_MAX >> (32 - 8 * __hd_channel_size(image));
    return __ir_smin(__ir_smax(v, ~largest), largest);
}

uint __hd_encode(constant __hd_image *image, float v) {
    if (image->type == CLK_FLOAT) return as_uint(v);
    if (image->type == CLK_HALF_FLOAT) return __ir_tohalf(v);
    int has_sign = __hd_is_snorm(image);
    float scale = __hd_channel_scale(image, has_sign);
    v = __ir_select(has_sign & (v != v), 0.0f, v * scale);
    return (int)__ir_rint(__ir_fmin(__ir_fmax(v, __ir_select(has_sign, -scale - 1, 0.0f)), scale));
}

// From memory order to RGBA. A pixel of zeros becomes the border color of its order.
@for T in float int uint
$T4 __hd_to_rgba(constant __hd_image *image, $T4 c) {
    switch (image->order) {
    case CLK_R: return ($T4)(c.x, 0, 0, 1);
    case CLK_A: return ($T4)(0, 0, 0, c.x);
    case CLK_RG: return ($T4)(c.x, c.y, 0, 1);
    case CLK_RA: return ($T4)(c.x, 0, 0, c.y);
    case CLK_BGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return ($T4)(c.xxx, 1);
    default: return c;
    }
}

uint4 __hd_from_rgba(constant __hd_image *image, uint4 c) {
    switch (image->order) {
    case CLK_A: return c.wwww;
    case CLK_RA: return c.xwxw;
    case CLK_BGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    default: return c;
    }
}
