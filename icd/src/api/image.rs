//! Creating and querying images.

use heddle_runtime::compiler::ir::ImageKind;
use heddle_runtime::{Format, Image, ImageShape};
use opencl_sys as cl;

use super::context::Context;
use super::device_info::has_feature;
use super::memory::{self, Flags, Memory, Storage};
use crate::ffi::{ClError, ClResult, HostMemory, In, Info, Kind, Out, Ref, bail, cl_error, ensure};

const TYPES: [(cl::cl_mem_object_type, ImageKind); 6] = [
    (cl::CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d),
    (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray),
    (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer),
    (cl::CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d),
    (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray),
    (cl::CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d),
];

fn kind_of(number: cl::cl_mem_object_type) -> ClResult<ImageKind> {
    let kind = TYPES.iter().find(|pair| pair.0 == number).map(|pair| pair.1);
    kind.ok_or_else(|| cl_error!(CL_INVALID_VALUE, "image_type {number:#x} is no type of image"))
}

fn bad_descriptor(error: impl Into<ClError>) -> ClError {
    error.into().with_code(cl::CL_INVALID_IMAGE_DESCRIPTOR)
}

pub(crate) fn type_of(image: &Image) -> cl::cl_mem_object_type {
    TYPES.iter().find(|pair| pair.1 == image.shape().kind).map_or(0, |pair| pair.0)
}

/// The row pitch and the slice pitch, as OpenCL reports them.
pub(crate) fn pitches(image: &Image) -> [usize; 2] {
    let [second, third] = image.steps();
    match image.shape().kind {
        ImageKind::Image1dArray => [second, second],
        ImageKind::Image2dArray | ImageKind::Image3d => [second, third],
        _ => [second, 0],
    }
}

fn to_c(format: Format) -> cl::cl_image_format {
    cl::cl_image_format {
        image_channel_order: format.order as u32,
        image_channel_data_type: format.channel as u32,
    }
}

fn read_format(format: In<cl::cl_image_format>) -> ClResult<Format> {
    let Some(format) = format.read() else {
        bail!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null")
    };
    let (order, channel) = (format.image_channel_order, format.image_channel_data_type);
    let same = |known: &Format| (known.order as u32, known.channel as u32) == (order, channel);
    Format::supported().find(same).ok_or_else(|| {
        let format = format_args!("the channel order {order:#x} with the type {channel:#x}");
        match is_specified(order, channel) {
            true => cl_error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device lacks {format}"),
            false => cl_error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format} is no format"),
        }
    })
}

/// Whether both are an order and a type of the specification that may go together.
fn is_specified(order: cl::cl_channel_order, channel: cl::cl_channel_type) -> bool {
    (cl::CL_R..=cl::CL_ABGR).contains(&order)
        && match channel {
            cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 | cl::CL_UNORM_INT_101010 => {
                [cl::CL_RGB, cl::CL_RGBx].contains(&order)
            }
            cl::CL_UNORM_INT_101010_2 => order == cl::CL_RGBA,
            _ => (cl::CL_SNORM_INT8..=cl::CL_FLOAT).contains(&channel),
        }
}

fn read_shape(format: Format, desc: &cl::cl_image_desc) -> ClResult<ImageShape> {
    let kind = kind_of(desc.image_type).map_err(bad_descriptor)?;
    ensure!(
        desc.num_mip_levels == 0 && desc.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "num_mip_levels and num_samples must be 0"
    );
    let (second, third) = match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => (1, 1),
        ImageKind::Image1dArray => (desc.image_array_size, 1),
        ImageKind::Image2d => (desc.image_height, 1),
        ImageKind::Image2dArray => (desc.image_height, desc.image_array_size),
        ImageKind::Image3d => (desc.image_height, desc.image_depth),
    };
    Ok(ImageShape { kind, format, size: [desc.image_width, second, third] })
}

/// The steps in the memory that the user supplies.
fn read_steps(shape: &ImageShape, desc: &cl::cl_image_desc) -> ClResult<[usize; 2]> {
    let steps =
        shape.steps([desc.image_row_pitch, desc.image_slice_pitch]).map_err(bad_descriptor)?;
    let pixel = shape.format.pixel_bytes();
    ensure!(
        steps.iter().all(|step| step.is_multiple_of(pixel)),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the pitches {steps:?} are no multiples of a pixel's {pixel} bytes"
    );
    Ok(steps)
}

fn read_parent(
    context: &Ref<Context>,
    kind: ImageKind,
    handle: cl::cl_mem,
) -> ClResult<Option<Ref<Memory>>> {
    if handle.is_null() && kind != ImageKind::Image1dBuffer {
        return Ok(None);
    }
    ensure!(
        matches!(kind, ImageKind::Image1dBuffer | ImageKind::Image2d),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "an {kind:?} cannot be made from another memory object"
    );
    let parent = Memory::get(handle).map_err(bad_descriptor)?;
    parent.buffer().map_err(bad_descriptor)?;
    context.check_owns(&parent.context, Memory::NOUN).map_err(bad_descriptor)?;
    Ok(Some(parent))
}

fn create_image(
    context: cl::cl_context,
    properties: In<cl::cl_mem_properties>,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    desc: Option<cl::cl_image_desc>,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    let context = Context::get(context)?;
    let properties = memory::read_properties(properties)?;
    let inherits = desc.is_some_and(|desc| !desc.buffer.is_null());
    let mut flags =
        Flags::new(if flags == 0 && !inherits { cl::CL_MEM_READ_WRITE } else { flags })?;
    let format = read_format(format)?;
    let desc = desc.ok_or_else(|| bad_descriptor(ClError::null("image_desc")))?;
    let shape = read_shape(format, &desc)?;
    shape.check()?;
    let parent = read_parent(&context, shape.kind, desc.buffer)?;
    let image = if let Some(parent) = &parent {
        flags = flags.inherit(parent.flags)?;
        ensure!(host.is_null(), CL_INVALID_HOST_PTR, "an image in a buffer takes no host_ptr");
        Image::in_buffer(shape, read_steps(&shape, &desc)?, parent.buffer()?)?
    } else {
        flags.check_host_pointer(host)?;
        own_image(&context, flags, shape, &desc, host)?
    };
    Ok(Memory::new(context, flags, Storage::Image(image), parent, properties).publish())
}

fn own_image(
    context: &Context,
    flags: Flags,
    shape: ImageShape,
    desc: &cl::cl_image_desc,
    host: HostMemory,
) -> ClResult<Image> {
    if host.is_null() {
        let no_pitches = desc.image_row_pitch == 0 && desc.image_slice_pitch == 0;
        ensure!(no_pitches, CL_INVALID_IMAGE_DESCRIPTOR, "without host_ptr, the pitches must be 0");
        return Ok(Image::new(shape)?);
    }
    let steps = read_steps(&shape, desc)?;
    if flags.has(cl::CL_MEM_USE_HOST_PTR) {
        let memory = host.as_buffer(shape.bytes(steps)?)?;
        return Ok(Image::in_buffer(shape, steps, &memory)?);
    }
    let image = Image::new(shape)?;
    let to = image.region([0; 3], shape.size)?;
    memory::initialize(context, host.rectangle([0; 3], to.extent(), steps)?, to)?;
    Ok(image)
}

pub(crate) fn create(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    desc: In<cl::cl_image_desc>,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    create_image(context, In::NULL, flags, format, desc.read(), host)
}

pub(crate) fn create_with_properties(
    context: cl::cl_context,
    properties: In<cl::cl_mem_properties>,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    desc: In<cl::cl_image_desc>,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    create_image(context, properties, flags, format, desc.read(), host)
}

/// For the two functions of OpenCL 1.0, which know no descriptor and no error for one.
fn create_from_sizes(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    image_type: cl::cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    let desc = cl::cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create_image(context, In::NULL, flags, format, Some(desc), host).map_err(|error| {
        match error.code() {
            cl::CL_INVALID_IMAGE_DESCRIPTOR => error.with_code(cl::CL_INVALID_IMAGE_SIZE),
            _ => error,
        }
    })
}

pub(crate) fn create_2d(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    let (size, pitches) = ([width, height, 1], [row_pitch, 0]);
    create_from_sizes(context, flags, format, cl::CL_MEM_OBJECT_IMAGE2D, size, pitches, host)
}

pub(crate) fn create_3d(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    format: In<cl::cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostMemory,
) -> ClResult<cl::cl_mem> {
    // This function requires a depth above one, and zero gives the error for that.
    let (size, pitches) =
        ([width, height, depth * usize::from(depth > 1)], [row_pitch, slice_pitch]);
    create_from_sizes(context, flags, format, cl::CL_MEM_OBJECT_IMAGE3D, size, pitches, host)
}

pub(crate) fn get_formats(
    context: cl::cl_context,
    flags: cl::cl_mem_flags,
    image_type: cl::cl_mem_object_type,
    capacity: cl::cl_uint,
    formats: Out<cl::cl_image_format>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    Context::get(context)?;
    Flags::new(flags & !cl::CL_MEM_KERNEL_READ_AND_WRITE)?;
    kind_of(image_type)?;
    ensure!(formats.is_null() || capacity > 0, CL_INVALID_VALUE, "num_entries is 0");
    let possible =
        flags & cl::CL_MEM_KERNEL_READ_AND_WRITE == 0 || has_feature("read_write_images");
    let supported = || Format::supported().filter(|_| possible);
    formats.set_all(supported().map(to_c).take(capacity as usize));
    count.set(supported().count() as cl::cl_uint);
    Ok(())
}

pub(crate) fn get_info(image: cl::cl_mem, name: cl::cl_image_info) -> ClResult<Info> {
    let memory = Memory::get(image)?;
    let image = memory.image()?;
    let ImageShape { kind, format, size: [width, second, third] } = *image.shape();
    let (height, depth, layers) = match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => (0, 0, 0),
        ImageKind::Image1dArray => (0, 0, second),
        ImageKind::Image2d => (second, 0, 0),
        ImageKind::Image2dArray => (second, 0, third),
        ImageKind::Image3d => (second, third, 0),
    };
    Ok(match name {
        cl::CL_IMAGE_FORMAT => to_c(format).into(),
        cl::CL_IMAGE_ELEMENT_SIZE => format.pixel_bytes().into(),
        cl::CL_IMAGE_ROW_PITCH => pitches(image)[0].into(),
        cl::CL_IMAGE_SLICE_PITCH => pitches(image)[1].into(),
        cl::CL_IMAGE_WIDTH => width.into(),
        cl::CL_IMAGE_HEIGHT => height.into(),
        cl::CL_IMAGE_DEPTH => depth.into(),
        cl::CL_IMAGE_ARRAY_SIZE => layers.into(),
        cl::CL_IMAGE_BUFFER => {
            memory.parent.as_ref().map(|it| it.handle()).unwrap_or_default().into()
        }
        cl::CL_IMAGE_NUM_MIP_LEVELS | cl::CL_IMAGE_NUM_SAMPLES => 0_u32.into(),
        _ => return Err(ClError::unknown_query(name)),
    })
}
