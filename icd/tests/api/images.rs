//! Images, as the host sees them and as they reach a kernel.

use crate::client::*;

fn description(image_type: u32, [width, second, third]: [usize; 3]) -> cl_image_desc {
    let layers = if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { second } else { third };
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: second,
        image_depth: third,
        image_array_size: layers,
        ..unsafe { std::mem::zeroed() }
    }
}

fn image(
    client: &Client,
    (order, channel): (u32, u32),
    desc: cl_image_desc,
) -> Result<Handle, i32> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel };
    create!(clCreateImage(client.context, 0, &raw const format, &raw const desc, null_mut()))
}

fn read<T: Default + Clone>(client: &Client, image: Handle, size: [usize; 3]) -> Vec<T> {
    let mut pixels = vec![T::default(); size.iter().product()];
    let (origin, size, to) = ([0_usize; 3], size.as_ptr(), output(&mut pixels[..]));
    let (queue, origin) = (client.queue, origin.as_ptr());
    ok!(clEnqueueReadImage(queue, image, 1, origin, size, 0, 0, to, 0, null(), null_mut()));
    pixels
}

fn fill<T>(client: &Client, image: Handle, colour: [T; 4], box_: [[usize; 3]; 2]) -> i32 {
    let (origin, size) = (box_[0].as_ptr(), box_[1].as_ptr());
    cl!(clEnqueueFillImage(
        client.queue,
        image,
        input(&colour),
        origin,
        size,
        0,
        null(),
        null_mut()
    ))
}

#[test]
fn bad_images_are_refused() {
    let client = Client::new();
    let flat = |width| description(CL_MEM_OBJECT_IMAGE2D, [width, 4, 1]);
    assert_eq!(image(&client, (CL_RGBA, CL_FLOAT), flat(1 << 20)), Err(CL_INVALID_IMAGE_SIZE));
    assert_eq!(image(&client, (CL_RGBA, 1), flat(4)), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    let packed = image(&client, (CL_RGB, CL_UNORM_SHORT_565), flat(4));
    assert_eq!(packed, Err(CL_IMAGE_FORMAT_NOT_SUPPORTED));
    let good = image(&client, (CL_R, CL_FLOAT), flat(4)).unwrap();
    assert_eq!(fill(&client, good, [0.0_f32; 4], [[1, 0, 0], [4, 1, 1]]), CL_INVALID_VALUE);
}

#[test]
fn a_fill_converts_orders_and_saturates_its_colour() {
    let client = Client::new();
    let pixel = |format, colour: [u32; 4]| {
        let image = image(&client, format, description(CL_MEM_OBJECT_IMAGE1D, [1; 3])).unwrap();
        assert_eq!(fill(&client, image, colour, [[0; 3], [1; 3]]), CL_SUCCESS);
        read::<[u8; 4]>(&client, image, [1; 3])[0]
    };
    let floats = [2.0, 0.5, -1.0, f32::NAN].map(f32::to_bits);
    assert_eq!(pixel((CL_BGRA, CL_UNORM_INT8), floats), [0, 128, 255, 0]);
    assert_eq!(pixel((CL_RG, CL_HALF_FLOAT), floats), [0, 0x40, 0, 0x38]);
    assert_eq!(pixel((CL_ARGB, CL_SIGNED_INT8), [300, -300_i32 as u32, 5, 6]), [6, 127, 128, 5]);
    assert_eq!(pixel((CL_RA, CL_UNSIGNED_INT16), [1 << 16, 0, 0, 7]), [255, 255, 7, 0]);
}

#[test]
fn layers_of_arrays_reach_kernels() {
    let client = Client::new();
    for (kind, size, name, layer) in [
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 2, 1], "image1d_array_t", "(int2)(i % 3, i / 3)"),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [3, 1, 2], "image2d_array_t", "(int4)(i % 3, 0, i / 3, 0)"),
        (CL_MEM_OBJECT_IMAGE3D, [3, 1, 2], "image3d_t", "(int4)(i % 3, 0, i / 3, 0)"),
    ] {
        let image = image(&client, (CL_R, CL_SIGNED_INT32), description(kind, size)).unwrap();
        assert_eq!(fill(&client, image, [1; 4], [[0; 3], size]), CL_SUCCESS);
        let last = size.map(|count| count - 1);
        assert_eq!(fill(&client, image, [9; 4], [last, [1; 3]]), CL_SUCCESS);
        let source = format!(
            "kernel void k(global int *a, read_only {name} image) {{
                int i = get_global_id(0);
                a[i] = read_imagei(image, {layer}).x;
            }}"
        );
        let kernel = kernel_of(client.program(&source, ""));
        set_arg(kernel, 1, &image);
        assert_eq!(client.run(kernel, &[0; 6]), [1, 1, 1, 1, 1, 9], "{name}");
    }
}

#[test]
fn an_image_in_a_buffer_shares_its_memory() {
    let client = Client::new();
    let buffer = client.buffer(&[1, 2, -1, 3, 4, -1]);
    let in_buffer = |height| {
        let desc = description(CL_MEM_OBJECT_IMAGE2D, [2, height, 1]);
        image(
            &client,
            (CL_R, CL_SIGNED_INT32),
            cl_image_desc { image_row_pitch: 12, buffer, ..desc },
        )
    };
    assert_eq!(in_buffer(3), Err(CL_INVALID_IMAGE_SIZE));
    let image = in_buffer(2).unwrap();
    assert_eq!(read::<i32>(&client, image, [2, 2, 1]), [1, 2, 3, 4]);
    assert_eq!(fill(&client, image, [7; 4], [[1, 0, 0], [1, 2, 1]]), CL_SUCCESS);
    assert_eq!(client.read(buffer), [1, 7, -1, 3, 7, -1]);
}
