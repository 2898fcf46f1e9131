//! `cl_intel_unified_shared_memory`. Its three kinds are the same plain memory as [SVM](super::svm).

use std::ffi::c_void;

use heddle_runtime::{Buffer, Command};
use opencl_sys as cl;

use super::allocations::{Allocation, Unified};
use super::context::{Context, pairs};
use super::event::{Destination, Events};
use super::memory::check_migration_flags;
use super::queue::Queue;
use super::svm;
use crate::ffi::{ClError, ClResult, HostMemory, In, Info, Kind, bail, ensure};

/// Of every kind, and of the host's own allocations.
pub(crate) const CAPABILITIES: cl::cl_bitfield = cl::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | cl::CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | cl::CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
    | cl::CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;

fn read_flags(
    kind: cl::cl_unified_shared_memory_type_intel,
    properties: In<cl::cl_mem_properties_intel>,
) -> ClResult<cl::cl_mem_alloc_flags_intel> {
    let flags = match pairs(&properties.properties(), cl::CL_INVALID_PROPERTY)? {
        [] => 0,
        &[[name, flags]] if name == cl::CL_MEM_ALLOC_FLAGS_INTEL => flags,
        _ => bail!(CL_INVALID_PROPERTY, "the only property is CL_MEM_ALLOC_FLAGS_INTEL"),
    };
    let is_valid = match flags & !cl::CL_MEM_ALLOC_WRITE_COMBINED_INTEL {
        0 => true,
        cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL
        | cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL => kind == cl::CL_MEM_TYPE_SHARED_INTEL,
        _ => false,
    };
    ensure!(is_valid, CL_INVALID_PROPERTY, "this kind of memory cannot have the flags {flags:#x}");
    Ok(flags)
}

/// The C interface has one function for each `KIND`.
pub(crate) fn allocate<const KIND: cl::cl_unified_shared_memory_type_intel>(
    context: cl::cl_context,
    device: cl::cl_device_id,
    properties: In<cl::cl_mem_properties_intel>,
    size: usize,
    align: cl::cl_uint,
) -> ClResult<*mut c_void> {
    let context = Context::get(context)?;
    let has_device = KIND == cl::CL_MEM_TYPE_DEVICE_INTEL || !device.is_null();
    let device = has_device.then(|| context.device(device)).transpose()?;
    // The extension allows only the alignment of the largest type, but SYCL programs ask for pages.
    let align = svm::read_alignment(align)?;
    let unified = Some(Unified { kind: KIND, device, flags: read_flags(KIND, properties)? });
    let memory = Buffer::aligned(size, align)?;
    Ok(context.allocations.insert(Allocation { memory, unified }).cast())
}

pub(crate) fn allocate_on_host(
    context: cl::cl_context,
    properties: In<cl::cl_mem_properties_intel>,
    size: usize,
    align: cl::cl_uint,
) -> ClResult<*mut c_void> {
    let no_device = cl::cl_device_id::default();
    allocate::<{ cl::CL_MEM_TYPE_HOST_INTEL }>(context, no_device, properties, size, align)
}

/// Commands that were given the allocation keep its memory until they end.
pub(crate) fn free<const BLOCKING: bool>(
    context: cl::cl_context,
    pointer: *mut c_void,
) -> ClResult {
    let context = Context::get(context)?;
    if pointer.is_null() {
        return Ok(());
    }
    let Some(allocation) = context.allocations.remove(pointer.addr(), true) else {
        bail!(CL_INVALID_VALUE, "no allocation of unified memory starts at {pointer:p}")
    };
    if BLOCKING {
        context.runtime.wait_for_users(&allocation.memory);
    }
    Ok(())
}

pub(crate) fn get_info(
    context: cl::cl_context,
    pointer: *const c_void,
    name: cl::cl_mem_info_intel,
) -> ClResult<Info> {
    const FLAGS: cl::cl_mem_info_intel = cl::CL_MEM_ALLOC_FLAGS_INTEL as cl::cl_mem_info_intel;
    let (base, size, unified) = match Context::get(context)?.allocations.find(pointer.addr()) {
        Some(Allocation { memory, unified: Some(unified) }) => {
            (memory.as_ptr().addr(), memory.size(), unified)
        }
        _ => (0, 0, Unified { kind: cl::CL_MEM_TYPE_UNKNOWN_INTEL, device: None, flags: 0 }),
    };
    Ok(match name {
        cl::CL_MEM_ALLOC_TYPE_INTEL => unified.kind.into(),
        cl::CL_MEM_ALLOC_BASE_PTR_INTEL => base.into(),
        cl::CL_MEM_ALLOC_SIZE_INTEL => size.into(),
        cl::CL_MEM_ALLOC_DEVICE_INTEL => {
            unified.device.map(|device| device.handle()).unwrap_or_default().into()
        }
        FLAGS => unified.flags.into(),
        _ => return Err(ClError::unknown_query(name)),
    })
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
    let command = svm::copy_between(&queue, to, from, size)?;
    events.submit_blocking(&queue, cl::CL_COMMAND_MEMCPY_INTEL, command, blocking)
}

pub(crate) fn fill(
    queue: cl::cl_command_queue,
    to: HostMemory,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let command = svm::fill_at(&queue, to, pattern, pattern_size, size)?;
    events.submit(&queue, cl::CL_COMMAND_MEMFILL_INTEL, command)
}

/// Early versions of the extension had this in place of [`fill`].
pub(crate) fn set_bytes(
    queue: cl::cl_command_queue,
    to: HostMemory,
    value: cl::cl_int,
    size: usize,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let command = Command::fill(queue.context.allocations.region(to, size)?, &[value as u8]);
    events.submit(&queue, cl::CL_COMMAND_MEMFILL_INTEL, command)
}

pub(crate) fn migrate(
    queue: cl::cl_command_queue,
    pointer: HostMemory,
    size: usize,
    flags: cl::cl_mem_migration_flags,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    queue.context.allocations.region(pointer, size)?;
    check_migration_flags(flags)?;
    events.submit(&queue, cl::CL_COMMAND_MIGRATEMEM_INTEL, Command::nothing())
}

/// The extension defines no advice yet, so only zero is valid.
pub(crate) fn advise(
    queue: cl::cl_command_queue,
    pointer: HostMemory,
    size: usize,
    advice: cl::cl_mem_advice_intel,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    queue.context.allocations.region(pointer, size)?;
    ensure!(advice == 0, CL_INVALID_VALUE, "the advice {advice:#x} is unknown");
    events.submit(&queue, cl::CL_COMMAND_MEMADVISE_INTEL, Command::nothing())
}
