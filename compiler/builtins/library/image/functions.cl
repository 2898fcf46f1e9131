// The image functions.

// `width` is that of the coordinate `c`. `place` and `layer` take it apart.
@with image1d_t        dims=1 width="" place=c,0,0   layer=0
@with image1d_buffer_t dims=1 width="" place=c,0,0   layer=0
@with image1d_array_t  dims=1 width=2  place=c.x,0,0 layer=__hd_layer(descriptor,c.y)
@with image2d_t        dims=2 width=2  place=c,0     layer=0
@with image2d_array_t  dims=2 width=4  place=c.xy,0  layer=__hd_layer(descriptor,c.z)
@with image3d_t        dims=3 width=4  place=c.xyz   layer=0

@set sampled_images = image1d_t image1d_array_t image2d_t image2d_array_t image3d_t
@set images = sampled_images image1d_buffer_t

@for F,T in f:float i:int ui:uint
@for I in sampled_images
@for C in int float
$T4 read_image$F(read_only $I image, sampler_t sampler, $C${I.width} c) {
    constant __hd_image *descriptor = (constant __hd_image *)__ir_image(image);
    $C3 place = ($C3)(${I.place});
    return __hd_read_$T(descriptor, __ir_sampler(sampler), place, ${I.dims}, ${I.layer});
}

half4 read_imageh(read_only $I image, sampler_t sampler, $C${I.width} c) {
    return convert_half4(read_imagef(image, sampler, c));
}

@for I in images
@for A in read_only read_write
$T4 read_image$F($A $I image, int${I.width} c) {
    constant __hd_image *descriptor = (constant __hd_image *)__ir_image(image);
    return __hd_read_$T(descriptor, CLK_ADDRESS_CLAMP, (int3)(${I.place}), ${I.dims}, ${I.layer});
}

half4 read_imageh($A $I image, int${I.width} c) { return convert_half4(read_imagef(image, c)); }

@for A in write_only read_write
void write_image$F($A $I image, int${I.width} c, $T4 color) {
    constant __hd_image *descriptor = (constant __hd_image *)__ir_image(image);
    __hd_write(descriptor, (int3)(${I.place}), ${I.dims}, ${I.layer}, color);
}

void write_imageh($A $I image, int${I.width} c, half4 color) {
    write_imagef(image, c, convert_float4(color));
}

@for A in read_only write_only read_write
@for F,M in width:width channel_order:order channel_data_type:type
int get_image_$F($A $I image) { return ((constant __hd_image *)__ir_image(image))->$M; }

@for I in image2d_t image2d_array_t image3d_t
int get_image_height($A $I image) { return ((constant __hd_image *)__ir_image(image))->height; }

int get_image_depth($A image3d_t image) {
    return ((constant __hd_image *)__ir_image(image))->depth;
}

@for I in image1d_array_t image2d_array_t
size_t get_image_array_size($A $I image) {
    return ((constant __hd_image *)__ir_image(image))->layers;
}

@for I in image2d_t image2d_array_t
int2 get_image_dim($A $I image) { return (int2)(get_image_width(image), get_image_height(image)); }

int4 get_image_dim($A image3d_t image) {
    return (int4)(get_image_width(image), get_image_height(image), get_image_depth(image), 0);
}
