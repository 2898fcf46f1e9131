//! Reading, writing, copying, filling and mapping images.

use std::ffi::c_void;

use heddle_runtime::{Command, ImageShape, Region};
use opencl_sys as cl;

use super::buffer_commands::{copy_command, triple};
use super::event::{Destination, Events};
use super::image;
use super::memory::Memory;
use super::queue::Queue;
use crate::ffi::{ClResult, HostMemory, In, Kind, Out, ensure};

fn image_region(memory: &Memory, origin: In<usize>, size: In<usize>) -> ClResult<Region> {
    Ok(memory.image()?.region(triple(origin)?, triple(size)?)?)
}

/// A region of the image, and the same pixels in the host's memory.
fn with_host(
    memory: &Memory,
    origin: In<usize>,
    size: In<usize>,
    pitches: [usize; 2],
    host: HostMemory,
) -> ClResult<(Region, Region)> {
    let region = image_region(memory, origin, size)?;
    let steps = ImageShape { size: triple(size)?, ..*memory.image()?.shape() }.steps(pitches)?;
    let host = host.rectangle([0; 3], region.extent(), steps)?;
    Ok((region, host))
}

/// A region of the image, and the same pixels in a buffer, without gaps.
fn with_buffer(
    queue: &Queue,
    image: cl::cl_mem,
    origin: In<usize>,
    size: In<usize>,
    buffer: cl::cl_mem,
    offset: usize,
) -> ClResult<(Region, Region)> {
    let (image, buffer) = (Memory::on(queue, image)?, Memory::on(queue, buffer)?);
    let shares_memory = image.parent.as_ref().is_some_and(|parent| parent.is(&buffer));
    ensure!(!shares_memory, CL_INVALID_MEM_OBJECT, "the image was made from this buffer");
    let buffer = buffer.buffer()?;
    let region = image_region(&image, origin, size)?;
    let dense = buffer.rectangle([offset, 0, 0], region.extent(), region.dense_pitches())?;
    Ok((region, dense))
}

pub(crate) fn read(
    queue: cl::cl_command_queue,
    image: cl::cl_mem,
    blocking: cl::cl_bool,
    origin: In<usize>,
    size: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, image)?;
    let (from, to) = with_host(&memory, origin, size, [row_pitch, slice_pitch], host)?;
    memory.flags.check_host_read()?;
    events.submit_blocking(&queue, cl::CL_COMMAND_READ_IMAGE, Command::copy(from, to), blocking)
}

pub(crate) fn write(
    queue: cl::cl_command_queue,
    image: cl::cl_mem,
    blocking: cl::cl_bool,
    origin: In<usize>,
    size: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, image)?;
    let (to, from) = with_host(&memory, origin, size, [row_pitch, slice_pitch], host)?;
    memory.flags.check_host_write()?;
    events.submit_blocking(&queue, cl::CL_COMMAND_WRITE_IMAGE, Command::copy(from, to), blocking)
}

pub(crate) fn copy(
    queue: cl::cl_command_queue,
    from: cl::cl_mem,
    to: cl::cl_mem,
    from_origin: In<usize>,
    to_origin: In<usize>,
    size: In<usize>,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let (from, to) = (Memory::on(&queue, from)?, Memory::on(&queue, to)?);
    let (source, target) = (from.image()?.shape().format, to.image()?.shape().format);
    ensure!(
        source == target,
        CL_IMAGE_FORMAT_MISMATCH,
        "the source is {source:?}, and the destination {target:?}"
    );
    let (from, to) = (image_region(&from, from_origin, size)?, image_region(&to, to_origin, size)?);
    destination.submit(&queue, cl::CL_COMMAND_COPY_IMAGE, copy_command(from, to)?)
}

pub(crate) fn copy_to_buffer(
    queue: cl::cl_command_queue,
    image: cl::cl_mem,
    buffer: cl::cl_mem,
    origin: In<usize>,
    size: In<usize>,
    offset: usize,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let (from, to) = with_buffer(&queue, image, origin, size, buffer, offset)?;
    destination.submit(&queue, cl::CL_COMMAND_COPY_IMAGE_TO_BUFFER, Command::copy(from, to))
}

pub(crate) fn copy_from_buffer(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    image: cl::cl_mem,
    offset: usize,
    origin: In<usize>,
    size: In<usize>,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let (to, from) = with_buffer(&queue, image, origin, size, buffer, offset)?;
    destination.submit(&queue, cl::CL_COMMAND_COPY_BUFFER_TO_IMAGE, Command::copy(from, to))
}

pub(crate) fn fill(
    queue: cl::cl_command_queue,
    image: cl::cl_mem,
    colour: In<c_void>,
    origin: In<usize>,
    size: In<usize>,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, image)?;
    let to = image_region(&memory, origin, size)?;
    let colour = colour.cast().required("fill_color")?;
    let pixel = memory.image()?.shape().format.encode(colour);
    destination.submit(&queue, cl::CL_COMMAND_FILL_IMAGE, Command::fill(to, &pixel))
}

pub(crate) fn map(
    queue: cl::cl_command_queue,
    image: cl::cl_mem,
    blocking: cl::cl_bool,
    flags: cl::cl_map_flags,
    origin: In<usize>,
    size: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl::cl_uint,
    list: In<cl::cl_event>,
    event: Out<cl::cl_event>,
) -> ClResult<*mut c_void> {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, image)?;
    let region = image_region(&memory, origin, size)?;
    let [row, slice] = image::pitches(memory.image()?);
    row_pitch.require("image_row_pitch")?;
    if slice != 0 {
        slice_pitch.require("image_slice_pitch")?;
    }
    row_pitch.set(row);
    slice_pitch.set(slice);
    let events = Events { count, list, event };
    memory.map(&queue, &region, flags, blocking, cl::CL_COMMAND_MAP_IMAGE, events)
}
