//! Enqueuing kernels, also native ones.

use std::ffi::c_void;

use heddle_runtime::os::call_host;
use heddle_runtime::{Buffer, Command, Grid};
use opencl_sys as cl;

use super::event::{Destination, Events};
use super::kernel::Kernel;
use super::memory::Memory;
use super::queue::Queue;
use crate::ffi::{ClError, ClResult, In, Kind, Out, Ref, bail, ensure, locked};

pub(crate) fn kernel_in_context(queue: &Queue, handle: cl::cl_kernel) -> ClResult<Ref<Kernel>> {
    let kernel = Kernel::get(handle)?;
    queue.context.check_owns(&kernel.program.context, "kernel")?;
    Ok(kernel)
}

/// A null global size is a launch of nothing.
pub(crate) fn read_grid(
    dims: cl::cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> ClResult<Grid> {
    ensure!((1..=3).contains(&dims), CL_INVALID_WORK_DIMENSION, "work_dim is {dims}, not 1 to 3");
    Ok(Grid {
        dims,
        offset: read_sizes(offset, dims, 0).unwrap_or_default(),
        global: read_sizes(global, dims, 1).unwrap_or_default(),
        local: read_sizes(local, dims, 1),
    })
}

/// One number for each dimension, and `rest` for the others. `None` if the pointer is null.
pub(crate) fn read_sizes(sizes: In<usize>, dims: cl::cl_uint, rest: u64) -> Option<[u64; 3]> {
    let sizes = sizes.slice(dims as usize)?;
    Some(std::array::from_fn(|dim| sizes.get(dim).map_or(rest, |&size| size as u64)))
}

fn launch(
    queue: &Ref<Queue>,
    kernel: &Kernel,
    grid: &Grid,
    command: cl::cl_command_type,
    events: Events,
) -> ClResult {
    // A missing executable is reported before missing arguments.
    kernel.compiled_for(&queue.device)?;
    let resolved = locked(&kernel.bindings).resolve(kernel)?;
    events.submit(queue, command, resolved.launch(queue, kernel, grid)?)
}

pub(crate) fn nd_range(
    queue: cl::cl_command_queue,
    kernel: cl::cl_kernel,
    dims: cl::cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let kernel = kernel_in_context(&queue, kernel)?;
    let grid = read_grid(dims, offset, global, local)?;
    launch(&queue, &kernel, &grid, cl::CL_COMMAND_NDRANGE_KERNEL, events)
}

pub(crate) fn task(queue: cl::cl_command_queue, kernel: cl::cl_kernel, events: Events) -> ClResult {
    let queue = Queue::get(queue)?;
    let kernel = kernel_in_context(&queue, kernel)?;
    launch(&queue, &kernel, &Grid::new(&[1], Some(&[1])), cl::CL_COMMAND_TASK, events)
}

pub(crate) fn suggest_local_size(
    queue: cl::cl_command_queue,
    kernel: cl::cl_kernel,
    dims: cl::cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let kernel = kernel_in_context(&queue, kernel)?;
    let grid = read_grid(dims, offset, global, In::NULL)?;
    locked(&kernel.bindings).resolve(&kernel)?;
    ensure!(
        !grid.global.contains(&0),
        CL_INVALID_GLOBAL_WORK_SIZE,
        "global_work_size is null or holds a 0"
    );
    suggested.require("suggested_local_work_size")?;
    let local = grid.resolve(kernel.compiled_for(&queue.device)?, queue.runtime.threads())?.local;
    suggested.set_all(local[..dims as usize].iter().map(|&size| size as usize));
    Ok(())
}

pub(crate) fn native(
    queue: cl::cl_command_queue,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    arguments: In<c_void>,
    size: usize,
    count: cl::cl_uint,
    objects: In<cl::cl_mem>,
    places: In<*const c_void>,
    events: Events,
) -> ClResult {
    let queue = Queue::get(queue)?;
    let function = function.ok_or_else(|| ClError::null("user_func"))?;
    ensure!(
        arguments.is_null() == (size == 0),
        CL_INVALID_VALUE,
        "args must be null exactly if cb_args is 0"
    );
    ensure!(size > 0 || count == 0, CL_INVALID_VALUE, "there are memory objects, but no args");
    let objects = objects.list(count, "mem_list")?;
    let places = places.list(count, "args_mem_loc")?;
    let original = arguments.bytes(size).unwrap_or_default();
    let mut bytes = original.to_vec();
    let mut buffers = Vec::new();
    for (&object, place) in objects.iter().zip(places) {
        // A null stands for a null pointer, as it does for a kernel's argument.
        let mut address = 0;
        if !object.is_null() {
            let buffer = Memory::on(&queue, object)?.buffer()?.clone();
            address = buffer.as_ptr() as usize;
            buffers.push(buffer);
        }
        let offset = place.addr().wrapping_sub(original.as_ptr().addr());
        let cell = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
        let Some(cell) = cell else {
            bail!(CL_INVALID_VALUE, "{:p}, of args_mem_loc, lies outside args", *place)
        };
        *cell = address.to_ne_bytes();
    }
    // A buffer has the alignment of any type that the arguments may hold.
    let block = (size > 0).then(|| Buffer::new(size)).transpose()?;
    let call = move || {
        let pointer = block.as_ref().map(Buffer::as_ptr).unwrap_or_default();
        // SAFETY: the block is as long as the bytes, and the user gave the function for this call.
        unsafe {
            pointer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            call_host(function as _, &[pointer as usize]);
        }
    };
    events.submit(&queue, cl::CL_COMMAND_NATIVE_KERNEL, Command::call(call, buffers))
}
