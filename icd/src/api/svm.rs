//! Shared virtual memory. Kernels run in the host's address space, so every kind is plain memory.

use std::ffi::c_void;

use heddle_runtime::os::{Machine, call_host};
use heddle_runtime::{Buffer, Command};
use opencl_sys as cl;

use super::allocations::Allocation;
use super::buffer_commands::{copy_command, fill_command};
use super::command_buffer::Record;
use super::context::Context;
use super::event::{Destination, Events};
use super::memory::{Flags, check_map_flags, check_migration_flags};
use super::queue::Queue;
use crate::ffi::{ClResult, HostMemory, In, Kind, UserData, ensure};

pub(crate) fn allocate(
    context: cl::cl_context,
    flags: cl::cl_svm_mem_flags,
    size: usize,
    align: cl::cl_uint,
) -> ClResult<*mut c_void> {
    const FINE: cl::cl_svm_mem_flags = cl::CL_MEM_SVM_FINE_GRAIN_BUFFER;
    const ATOMICS: cl::cl_svm_mem_flags = cl::CL_MEM_SVM_ATOMICS;
    const ACCESS: cl::cl_mem_flags =
        cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
    let context = Context::get(context)?;
    Flags::new(flags & ACCESS)?;
    ensure!(
        [0, FINE, FINE | ATOMICS].contains(&(flags & !ACCESS)),
        CL_INVALID_VALUE,
        "the flags {flags:#x} are unknown, or ask for atomics without fine grain"
    );
    let memory = Buffer::aligned(size, read_alignment(align)?)?;
    Ok(context.allocations.insert(Allocation { memory, unified: None }).cast())
}

/// Zero leaves it to the driver.
pub(crate) fn read_alignment(align: cl::cl_uint) -> ClResult<usize> {
    let (align, page) = ((align as usize).max(1), Machine::page_bytes());
    ensure!(
        align.is_power_of_two() && align <= page,
        CL_INVALID_VALUE,
        "the alignment {align} is no power of two up to {page}"
    );
    Ok(align)
}

pub(crate) fn free(context: cl::cl_context, pointer: *mut c_void) {
    if let Ok(context) = Context::get(context) {
        context.allocations.remove(pointer.addr(), false);
    }
}

type Free = unsafe extern "C" fn(cl::cl_command_queue, cl::cl_uint, *mut *mut c_void, *mut c_void);

pub(crate) fn enqueue_free(
    queue: cl::cl_command_queue,
    count: cl::cl_uint,
    pointers: In<*mut c_void>,
    callback: Option<Free>,
    data: UserData,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let mut addresses = pointers.cast::<usize>().list(count, "svm_pointers")?.to_vec();
    let owner = queue.clone();
    let work = move || match callback {
        // SAFETY: the user gave the function and its data for this call.
        Some(free) => unsafe {
            let (queue, list) = (owner.handle() as usize, addresses.as_mut_ptr() as usize);
            call_host(free as _, &[queue, count as usize, list, data.address()]);
        },
        None => addresses.iter().for_each(|&it| free(owner.context.handle(), it as *mut c_void)),
    };
    events.submit(&queue, cl::CL_COMMAND_SVM_FREE, Command::call(work, Vec::new()))
}

pub(crate) fn copy(
    queue: cl::cl_command_queue,
    blocking: cl::cl_bool,
    to: HostMemory,
    from: HostMemory,
    size: usize,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let command = copy_between(&queue, to, from, size)?;
    events.submit_blocking(&queue, cl::CL_COMMAND_SVM_MEMCPY, command, blocking)
}

pub(crate) fn record_copy(
    queue: cl::cl_command_queue,
    to: HostMemory,
    from: HostMemory,
    size: usize,
    record: Record,
) -> ClResult {
    let queue = Queue::get(queue)?;
    record.submit(&queue, cl::CL_COMMAND_SVM_MEMCPY, copy_between(&queue, to, from, size)?)
}

pub(crate) fn copy_between(
    queue: &Queue,
    to: HostMemory,
    from: HostMemory,
    size: usize,
) -> ClResult<Command> {
    let allocations = &queue.context.allocations;
    copy_command(allocations.region(from, size)?, allocations.region(to, size)?)
}

pub(crate) fn fill_at(
    queue: &Queue,
    to: HostMemory,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
) -> ClResult<Command> {
    let region = queue.context.allocations.region(to, size)?;
    fill_command(region, to.get().addr(), pattern, pattern_size)
}

pub(crate) fn fill(
    queue: cl::cl_command_queue,
    to: HostMemory,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
    destination: impl Destination,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let command = fill_at(&queue, to, pattern, pattern_size, size)?;
    destination.submit(&queue, cl::CL_COMMAND_SVM_MEMFILL, command)
}

pub(crate) fn map(
    queue: cl::cl_command_queue,
    blocking: cl::cl_bool,
    flags: cl::cl_map_flags,
    pointer: *mut c_void,
    size: usize,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    ensure!(!pointer.is_null() && size > 0, CL_INVALID_VALUE, "svm_ptr is null, or the size is 0");
    check_map_flags(flags)?;
    events.submit_blocking(&queue, cl::CL_COMMAND_SVM_MAP, Command::nothing(), blocking)
}

pub(crate) fn unmap(queue: cl::cl_command_queue, pointer: *mut c_void, events: Events) -> ClResult {
    let queue = Queue::get(queue)?;
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "svm_ptr is null");
    events.submit(&queue, cl::CL_COMMAND_SVM_UNMAP, Command::nothing())
}

pub(crate) fn migrate(
    queue: cl::cl_command_queue,
    count: cl::cl_uint,
    pointers: In<*const c_void>,
    sizes: In<usize>,
    flags: cl::cl_mem_migration_flags,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let sizes = sizes.slice(count as usize);
    for (index, &pointer) in pointers.filled_list(count, "svm_pointers")?.iter().enumerate() {
        let size = sizes.map_or(0, |sizes| sizes[index]);
        let fits =
            queue.context.allocations.bytes_from(pointer.addr()).is_none_or(|room| size <= room);
        ensure!(
            !pointer.is_null() && fits,
            CL_INVALID_VALUE,
            "pointer {index} is null, or its allocation ends within {size} bytes"
        );
    }
    check_migration_flags(flags)?;
    events.submit(&queue, cl::CL_COMMAND_SVM_MIGRATE_MEM, Command::nothing())
}
