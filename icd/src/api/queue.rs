//! Command queues, markers and barriers.

use heddle_runtime::{self as runtime, Command, QueueOptions};
use opencl_sys as cl;

use super::context::{Context, bad_property, pairs};
use super::device::Device;
use super::event::{Destination, Event, Events};
use super::kind;
use crate::ffi::{self, ClError, ClResult, In, Info, Kind, Out, Ref, bail, ensure};

const OUT_OF_ORDER: cl::cl_bitfield = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const PROFILING: cl::cl_bitfield = cl::CL_QUEUE_PROFILING_ENABLE;
pub(crate) const HOST_FLAGS: cl::cl_bitfield = OUT_OF_ORDER | PROFILING;

pub(crate) struct Queue {
    pub runtime: runtime::Queue,
    pub context: Ref<Context>,
    pub device: Ref<Device>,
    properties: Vec<cl::cl_queue_properties>,
}

kind!(Queue, "command queue", cl::CL_INVALID_COMMAND_QUEUE);

impl Queue {
    fn flags(&self) -> cl::cl_command_queue_properties {
        let QueueOptions { out_of_order, profiling, .. } = self.runtime.options();
        (if out_of_order { OUT_OF_ORDER } else { 0 }) | (if profiling { PROFILING } else { 0 })
    }
}

fn check_flags(flags: cl::cl_command_queue_properties) -> ClResult {
    let known = HOST_FLAGS | cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "the properties {flags:#x} are unknown");
    ensure!(
        flags & !HOST_FLAGS == 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "the device has no queues of its own"
    );
    Ok(())
}

fn create_queue(
    context: cl::cl_context,
    device: cl::cl_device_id,
    mut flags: cl::cl_command_queue_properties,
    properties: Vec<cl::cl_queue_properties>,
) -> ClResult<cl::cl_command_queue> {
    let context = Context::get(context)?;
    let device = context.device(device)?;
    let mut has_size = false;
    for &[name, value] in pairs(&properties, cl::CL_INVALID_VALUE)? {
        match u32::try_from(name) {
            Ok(cl::CL_QUEUE_PROPERTIES) => flags = value,
            Ok(cl::CL_QUEUE_SIZE) => has_size = true,
            _ => return Err(bad_property([name, value], cl::CL_INVALID_VALUE)),
        }
    }
    check_flags(flags)?;
    ensure!(!has_size, CL_INVALID_VALUE, "only a queue on the device has CL_QUEUE_SIZE");
    let options = QueueOptions {
        out_of_order: flags & OUT_OF_ORDER != 0,
        profiling: flags & PROFILING != 0,
        threads: Some(device.compute_units),
    };
    let runtime = runtime::Queue::new(&context.runtime, options);
    Ok(Queue { runtime, context, device, properties }.publish())
}

pub(crate) fn create(
    context: cl::cl_context,
    device: cl::cl_device_id,
    flags: cl::cl_command_queue_properties,
) -> ClResult<cl::cl_command_queue> {
    create_queue(context, device, flags, Vec::new())
}

pub(crate) fn create_with_properties(
    context: cl::cl_context,
    device: cl::cl_device_id,
    properties: In<cl::cl_queue_properties>,
) -> ClResult<cl::cl_command_queue> {
    create_queue(context, device, 0, properties.properties())
}

pub(crate) fn release(queue: cl::cl_command_queue) -> ClResult {
    flush(queue)?;
    ffi::release::<Queue>(queue)
}

pub(crate) fn get_info(
    queue: cl::cl_command_queue,
    name: cl::cl_command_queue_info,
) -> ClResult<Info> {
    let queue = Queue::get(queue)?;
    Ok(match name {
        cl::CL_QUEUE_CONTEXT => queue.context.handle().into(),
        cl::CL_QUEUE_DEVICE => queue.device.handle().into(),
        cl::CL_QUEUE_REFERENCE_COUNT => queue.reference_count().into(),
        cl::CL_QUEUE_PROPERTIES => queue.flags().into(),
        cl::CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.properties),
        cl::CL_QUEUE_DEVICE_DEFAULT => cl::cl_command_queue::default().into(),
        cl::CL_QUEUE_SIZE => {
            bail!(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size")
        }
        _ => return Err(ClError::unknown_query(name)),
    })
}

pub(crate) fn set_property(
    queue: cl::cl_command_queue,
    flags: cl::cl_command_queue_properties,
    enable: cl::cl_bool,
    old_flags: Out<cl::cl_command_queue_properties>,
) -> ClResult {
    let queue = Queue::get(queue)?;
    check_flags(flags)?;
    let old = queue.flags();
    let new = if enable != 0 { old | flags } else { old & !flags };
    queue.runtime.set_modes(new & OUT_OF_ORDER != 0, new & PROFILING != 0);
    old_flags.set(old);
    Ok(())
}

pub(crate) fn set_default_on_device(
    context: cl::cl_context,
    device: cl::cl_device_id,
    _: cl::cl_command_queue,
) -> ClResult {
    Context::get(context)?.device(device)?;
    bail!(CL_INVALID_OPERATION, "the device has no queues of its own")
}

pub(crate) fn flush(queue: cl::cl_command_queue) -> ClResult {
    Queue::get(queue)?.runtime.flush();
    Ok(())
}

pub(crate) fn finish(queue: cl::cl_command_queue) -> ClResult {
    Queue::get(queue)?
        .runtime
        .finish()
        .map_err(|failure| ClError::new(failure.0, format_args!("{failure}")))
}

pub(crate) fn marker_with_wait_list(queue: cl::cl_command_queue, events: Events) -> ClResult {
    let command = Command::marker(events.count == 0);
    events.submit(&Queue::get(queue)?, cl::CL_COMMAND_MARKER, command)
}

pub(crate) fn barrier_with_wait_list(queue: cl::cl_command_queue, events: Events) -> ClResult {
    let command = Command::barrier(events.count == 0);
    events.submit(&Queue::get(queue)?, cl::CL_COMMAND_BARRIER, command)
}

pub(crate) fn marker(queue: cl::cl_command_queue, event: Out<cl::cl_event>) -> ClResult {
    Queue::get(queue)?;
    event.require("event")?;
    marker_with_wait_list(queue, Events { event, ..Events::NONE })
}

pub(crate) fn barrier(queue: cl::cl_command_queue) -> ClResult {
    barrier_with_wait_list(queue, Events::NONE)
}

pub(crate) fn wait_for_events(
    queue: cl::cl_command_queue,
    count: cl::cl_uint,
    list: In<cl::cl_event>,
) -> ClResult {
    Queue::get(queue)?;
    Event::all(count, list)?;
    barrier_with_wait_list(queue, Events { count, list, ..Events::NONE })
}
