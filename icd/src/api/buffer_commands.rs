//! Reading, writing, copying, filling and mapping buffers.

use std::ffi::c_void;

use heddle_runtime::{Command, Region};
use opencl_sys as cl;

use super::event::{Destination, Events};
use super::memory::Memory;
use super::queue::Queue;
use crate::ffi::{ClError, ClResult, HostMemory, In, Kind, Out, bail, ensure};

/// An origin or a region.
pub(crate) fn triple(values: In<usize>) -> ClResult<[usize; 3]> {
    values.cast().required("an origin or the region")
}

pub(crate) fn copy_command(from: Region, to: Region) -> ClResult<Command> {
    ensure!(!from.overlaps(&to), CL_MEM_COPY_OVERLAP, "the source and the destination share bytes");
    Ok(Command::copy(from, to))
}

/// `offset` is what must be aligned to the pattern: a buffer's offset, or an address.
pub(crate) fn fill_command(
    to: Region,
    offset: usize,
    pattern: In<c_void>,
    size: usize,
) -> ClResult<Command> {
    ensure!(
        size.is_power_of_two() && size <= 128,
        CL_INVALID_VALUE,
        "pattern_size is {size}, not a power of two up to 128"
    );
    let bytes = to.extent()[0];
    ensure!(
        offset.is_multiple_of(size) && bytes.is_multiple_of(size),
        CL_INVALID_VALUE,
        "{bytes} bytes at {offset} are not aligned to the pattern's {size}"
    );
    Ok(Command::fill(to, pattern.bytes(size).ok_or_else(|| ClError::null("pattern"))?))
}

/// Checks the pitches of a rectangle, and fills in those that are zero.
fn pitches(extent: [usize; 3], row: usize, slice: usize) -> ClResult<[usize; 2]> {
    ensure!(!extent.contains(&0), CL_INVALID_VALUE, "the region {extent:?} is empty");
    let row = if row == 0 { extent[0] } else { row };
    let Some(least) = row.checked_mul(extent[1]) else {
        bail!(CL_INVALID_VALUE, "{} rows of {row} bytes pass 2^64", extent[1])
    };
    let slice = if slice == 0 { least } else { slice };
    ensure!(
        row >= extent[0] && slice >= least && slice % row == 0,
        CL_INVALID_VALUE,
        "the pitches {row} and {slice} do not hold the region {extent:?} in whole rows"
    );
    Ok([row, slice])
}

pub(crate) fn read(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    blocking: cl::cl_bool,
    offset: usize,
    size: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, buffer)?;
    let command = Command::copy(memory.buffer()?.region(offset, size)?, host.region(size)?);
    memory.flags.check_host_read()?;
    events.submit_blocking(&queue, cl::CL_COMMAND_READ_BUFFER, command, blocking)
}

pub(crate) fn write(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    blocking: cl::cl_bool,
    offset: usize,
    size: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, buffer)?;
    let to = memory.buffer()?.region(offset, size)?;
    let command = Command::copy(host.region(size)?, to);
    memory.flags.check_host_write()?;
    events.submit_blocking(&queue, cl::CL_COMMAND_WRITE_BUFFER, command, blocking)
}

pub(crate) fn copy(
    queue: cl::cl_command_queue,
    from: cl::cl_mem,
    to: cl::cl_mem,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let from = Memory::on(&queue, from)?.buffer()?.region(from_offset, size)?;
    let to = Memory::on(&queue, to)?.buffer()?.region(to_offset, size)?;
    destination.submit(&queue, cl::CL_COMMAND_COPY_BUFFER, copy_command(from, to)?)
}

fn buffer_rectangle(
    memory: &Memory,
    origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
) -> ClResult<Region> {
    let (buffer, extent) = (memory.buffer()?, triple(extent)?);
    Ok(buffer.rectangle(triple(origin)?, extent, pitches(extent, row, slice)?)?)
}

pub(crate) fn read_rect(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    blocking: cl::cl_bool,
    origin: In<usize>,
    host_origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, buffer)?;
    let from = buffer_rectangle(&memory, origin, extent, row, slice)?;
    let host_pitches = pitches(from.extent(), host_row, host_slice)?;
    let to = host.rectangle(triple(host_origin)?, from.extent(), host_pitches)?;
    memory.flags.check_host_read()?;
    let command = Command::copy(from, to);
    events.submit_blocking(&queue, cl::CL_COMMAND_READ_BUFFER_RECT, command, blocking)
}

pub(crate) fn write_rect(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    blocking: cl::cl_bool,
    origin: In<usize>,
    host_origin: In<usize>,
    extent: In<usize>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: HostMemory,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, buffer)?;
    let to = buffer_rectangle(&memory, origin, extent, row, slice)?;
    let host_pitches = pitches(to.extent(), host_row, host_slice)?;
    let from = host.rectangle(triple(host_origin)?, to.extent(), host_pitches)?;
    memory.flags.check_host_write()?;
    let command = Command::copy(from, to);
    events.submit_blocking(&queue, cl::CL_COMMAND_WRITE_BUFFER_RECT, command, blocking)
}

pub(crate) fn copy_rect(
    queue: cl::cl_command_queue,
    from: cl::cl_mem,
    to: cl::cl_mem,
    from_origin: In<usize>,
    to_origin: In<usize>,
    extent: In<usize>,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let (source, target) = (Memory::on(&queue, from)?, Memory::on(&queue, to)?);
    let from = buffer_rectangle(&source, from_origin, extent, from_row, from_slice)?;
    let to = buffer_rectangle(&target, to_origin, extent, to_row, to_slice)?;
    if source.is(&target) {
        let ours = pitches(from.extent(), from_row, from_slice)?;
        let theirs = pitches(to.extent(), to_row, to_slice)?;
        ensure!(
            ours[0] == theirs[0] || ours[1] == theirs[1],
            CL_INVALID_VALUE,
            "within one buffer, both pitches differ: {ours:?} and {theirs:?}"
        );
    }
    destination.submit(&queue, cl::CL_COMMAND_COPY_BUFFER_RECT, copy_command(from, to)?)
}

pub(crate) fn fill(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let to = Memory::on(&queue, buffer)?.buffer()?.region(offset, size)?;
    let command = fill_command(to, offset, pattern, pattern_size)?;
    destination.submit(&queue, cl::CL_COMMAND_FILL_BUFFER, command)
}

pub(crate) fn map(
    queue: cl::cl_command_queue,
    buffer: cl::cl_mem,
    blocking: cl::cl_bool,
    flags: cl::cl_map_flags,
    offset: usize,
    size: usize,
    count: cl::cl_uint,
    list: In<cl::cl_event>,
    event: Out<cl::cl_event>,
) -> ClResult<*mut c_void> {
    let queue = Queue::get(queue)?;
    let memory = Memory::on(&queue, buffer)?;
    let region = memory.buffer()?.region(offset, size)?;
    ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
    let events = Events { count, list, event };
    memory.map(&queue, &region, flags, blocking, cl::CL_COMMAND_MAP_BUFFER, events)
}
