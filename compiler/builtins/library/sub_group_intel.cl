// `cl_intel_subgroups`, with its forms for `char`, `short` and `long`.

@for T in scalars
$T intel_sub_group_shuffle($T x, uint place) { return sub_group_shuffle(x, place); }
$T intel_sub_group_shuffle_xor($T x, uint by) { return sub_group_shuffle_xor(x, by); }

// These two read from a row of twice the sub-group's size. A shuffle takes its place modulo that size.

$T intel_sub_group_shuffle_down($T current, $T next, uint by) {
    uint place = get_sub_group_local_id() + by;
    $T near = sub_group_shuffle(current, place), far = sub_group_shuffle(next, place);
    return __ir_select(place < get_max_sub_group_size(), near, far);
}

$T intel_sub_group_shuffle_up($T previous, $T current, uint by) {
    uint place = get_sub_group_local_id() - by;
    $T near = sub_group_shuffle(current, place), far = sub_group_shuffle(previous, place);
    return __ir_select(place < get_max_sub_group_size(), near, far);
}

@for N in vectors
@for F in shuffle shuffle_xor
$T$N intel_sub_group_$F($T$N x, uint place);

@for F in shuffle_down shuffle_up
$T$N intel_sub_group_$F($T$N first, $T$N second, uint by);

@for T in char uchar short ushort
$T intel_sub_group_broadcast($T x, uint place) { return sub_group_broadcast(x, place); }

@for F in reduce scan_inclusive scan_exclusive
@for O in add min max
$T intel_sub_group_$F_$O($T x) { return sub_group_$F_$O(x); }

// Blocks. In memory, a work-item's components lie a full sub-group apart. In an image they lie in
// successive rows, and `at.x` counts bytes.

@set block_widths = "" 2 4 8
@set uint_blocks = "":uint:block_widths _ui:uint:block_widths
@set small_blocks = _uc:uchar:block_widths _uc:uchar:16 _us:ushort:block_widths _us:ushort:16

@for K,T,N in uint_blocks small_blocks _ul:ulong:block_widths
@for S in global local
$T$N intel_sub_group_block_read$K$N(const $S $T *p) {
    __ir_sub_group_barrier(0u);
    p += get_sub_group_local_id();
    return ($T$N)($(p[$i * get_max_sub_group_size()]),*);
}

void intel_sub_group_block_write$K$N($S $T *p, $T$N data) {
    __ir_sub_group_barrier(0u);
    p += get_sub_group_local_id();
    $(p[$i * get_max_sub_group_size()] = data$c;)*
}

@for A in read_only read_write
$T$N intel_sub_group_block_read$K$N($A image2d_t image, int2 at) {
    constant __hd_image *descriptor = (constant __hd_image *)__ir_image(image);
    __ir_sub_group_barrier(0u);
    int x = at.x + get_sub_group_local_id() * sizeof($T);
    return ($T$N)($(__hd_read_raw(descriptor, x, at.y + $i, sizeof($T))),*);
}

@for A in write_only read_write
void intel_sub_group_block_write$K$N($A image2d_t image, int2 at, $T$N data) {
    constant __hd_image *descriptor = (constant __hd_image *)__ir_image(image);
    __ir_sub_group_barrier(0u);
    int x = at.x + get_sub_group_local_id() * sizeof($T);
    $(__hd_write_raw(descriptor, x, at.y + $i, sizeof($T), data$c);)*
}

int __hd_pixel_bytes(constant __hd_image *image) {
    return __hd_channel_count(image) * __hd_channel_size(image);
}

// Outside the image, the pixel at the edge repeats.
ulong __hd_read_raw(constant __hd_image *image, int x, int y, int bytes) {
    global uchar *row = image->data + __hd_clamp_index(y, image->height) * image->row_pitch;
    int pixel = __hd_pixel_bytes(image);
    ulong bits = 0;
    for (int byte = bytes - 1; byte >= 0; byte--) {
        int within = (x + byte) & (pixel - 1);
        int column = __hd_clamp_index((x + byte - within) / pixel, image->width);
        bits = bits << 8 | row[column * pixel + within];
    }
    return bits;
}

// Bytes outside the image are dropped.
void __hd_write_raw(constant __hd_image *image, int x, int y, int bytes, ulong bits) {
    uint row_bytes = image->width * __hd_pixel_bytes(image);
    for (int byte = 0; byte < bytes; byte++) {
        if ((uint)y < (uint)image->height && (uint)(x + byte) < row_bytes) {
            image->data[y * image->row_pitch + x + byte] = bits >> 8 * byte;
        }
    }
}
