//! `cl_khr_command_buffer`: commands that are checked and prepared once, and enqueued many times.
//!
//! They run in the order in which they were recorded. A sync point can only name an earlier command,
//! so that order satisfies them all, and each command has all the cores to itself anyway.

use std::sync::Mutex;

use heddle_runtime::Command;
use opencl_sys as cl;

use super::context::{bad_property, pairs};
use super::event::{Destination, Events};
use super::kind;
use super::mutable_dispatch::{self, RecordedLaunch};
use super::queue::Queue;
use crate::ffi::{ClError, ClResult, In, Info, Kind, Out, Ref, bail, ensure, locked};

pub(crate) const CAPABILITIES: cl::cl_bitfield = cl::CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
    | cl::CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, for which `opencl-sys` has a wrong number.
const ASSERTS: cl::cl_properties = 0x12B7;

pub(crate) struct CommandBuffer {
    pub queue: Ref<Queue>,
    pub is_mutable: bool,
    /// The user has promised that no update adds work-groups.
    pub has_asserts: bool,
    properties: Vec<cl::cl_command_buffer_properties_khr>,
    pub contents: Mutex<Contents>,
}

kind!(CommandBuffer, "command buffer", cl::CL_INVALID_COMMAND_BUFFER_KHR);

#[derive(Default)]
pub(crate) struct Contents {
    /// The index of each is its sync point.
    pub commands: Vec<Recorded>,
    pub is_finalized: bool,
}

pub(crate) enum Recorded {
    Fixed(Command),
    Launch(RecordedLaunch),
}

impl Recorded {
    /// `None` for a launch that still lacks arguments.
    fn command(&self) -> Option<&Command> {
        match self {
            Self::Fixed(command) => Some(command),
            Self::Launch(launch) => launch.command.as_ref(),
        }
    }
}

impl Contents {
    fn check_recording(&self) -> ClResult {
        ensure!(
            !self.is_finalized,
            CL_INVALID_OPERATION,
            "the command buffer is finalized already"
        );
        Ok(())
    }

    fn state(&self) -> cl::cl_command_buffer_state_khr {
        if !self.is_finalized {
            cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR
        } else if self.commands.iter().any(|recorded| recorded.command().is_none()) {
            cl::CL_COMMAND_BUFFER_STATE_FINALIZED_KHR
        } else {
            cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
        }
    }
}

/// The arguments that all `clCommand*` functions have in common.
pub(crate) struct Record {
    pub buffer: Ref<CommandBuffer>,
    pub properties: Vec<cl::cl_command_properties_khr>,
    sync_point: Out<cl::cl_sync_point_khr>,
    pub mutable_handle: Out<cl::cl_mutable_command_khr>,
}

impl Record {
    pub fn new(
        buffer: cl::cl_command_buffer_khr,
        queue: cl::cl_command_queue,
        properties: In<cl::cl_command_properties_khr>,
        count: cl::cl_uint,
        wait_list: In<cl::cl_sync_point_khr>,
        sync_point: Out<cl::cl_sync_point_khr>,
        mutable_handle: Out<cl::cl_mutable_command_khr>,
    ) -> ClResult<Self> {
        let buffer = CommandBuffer::get(buffer)?;
        ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "command_queue must be null");
        let contents = locked(&buffer.contents);
        contents.check_recording()?;
        let points = wait_list.list(count, "sync_point_wait_list");
        for &point in points.map_err(|it| it.with_code(cl::CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))? {
            ensure!(
                (point as usize) < contents.commands.len(),
                CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "no command has the sync point {point}"
            );
        }
        drop(contents);
        Ok(Self { buffer, properties: properties.properties(), sync_point, mutable_handle })
    }

    /// `command` is given its index.
    pub fn add(&self, command: impl FnOnce(usize) -> Recorded) -> ClResult {
        let mut contents = locked(&self.buffer.contents);
        // Another thread may have finalized it meanwhile.
        contents.check_recording()?;
        let index = contents.commands.len();
        contents.commands.push(command(index));
        self.sync_point.set(index as cl::cl_sync_point_khr);
        Ok(())
    }
}

impl Destination for Record {
    /// Only a launch has properties, or can be changed.
    fn submit(self, _: &Ref<Queue>, _: cl::cl_command_type, command: Command) -> ClResult {
        ensure!(
            self.properties.len() <= 1 && self.mutable_handle.is_null(),
            CL_INVALID_VALUE,
            "only a launch has properties or a mutable handle"
        );
        self.add(|_| Recorded::Fixed(command))
    }
}

pub(crate) fn create(
    count: cl::cl_uint,
    queues: In<cl::cl_command_queue>,
    properties: In<cl::cl_command_buffer_properties_khr>,
) -> ClResult<cl::cl_command_buffer_khr> {
    const FLAGS: cl::cl_bitfield =
        cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | cl::CL_COMMAND_BUFFER_MUTABLE_KHR;
    let &[queue] = queues.list(count, "queues")? else {
        bail!(CL_INVALID_VALUE, "num_queues is {count}, not 1");
    };
    let (queue, properties) = (Queue::get(queue)?, properties.properties());
    let (mut is_mutable, mut has_asserts) = (false, false);
    for &[name, value] in pairs(&properties, cl::CL_INVALID_VALUE)? {
        match name {
            cl::CL_COMMAND_BUFFER_FLAGS_KHR if value & !FLAGS == 0 => {
                is_mutable = value & cl::CL_COMMAND_BUFFER_MUTABLE_KHR != 0;
            }
            ASSERTS => has_asserts = mutable_dispatch::read_asserts(value)?,
            _ => return Err(bad_property([name, value], cl::CL_INVALID_VALUE)),
        }
    }
    let contents = Mutex::default();
    Ok(CommandBuffer { queue, is_mutable, has_asserts, properties, contents }.publish())
}

pub(crate) fn finalize(buffer: cl::cl_command_buffer_khr) -> ClResult {
    let buffer = CommandBuffer::get(buffer)?;
    let mut contents = locked(&buffer.contents);
    contents.check_recording()?;
    contents.is_finalized = true;
    Ok(())
}

pub(crate) fn barrier(queue: cl::cl_command_queue, record: Record) -> ClResult {
    record.submit(&Queue::get(queue)?, cl::CL_COMMAND_BARRIER, Command::nothing())
}

/// Each replay has commands of its own, so the buffer may be changed or released while they run.
pub(crate) fn enqueue(
    count: cl::cl_uint,
    queues: In<cl::cl_command_queue>,
    buffer: cl::cl_command_buffer_khr,
    events: Events,
) -> ClResult {
    let buffer = CommandBuffer::get(buffer)?;
    let contents = locked(&buffer.contents);
    let is_executable = contents.state() == cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR;
    ensure!(
        is_executable,
        CL_INVALID_OPERATION,
        "the command buffer is not finalized, or a launch in it lacks arguments"
    );
    let queue = match queues.list(count, "queues")? {
        [] => buffer.queue.clone(),
        &[other] => Queue::get(other)?,
        _ => bail!(CL_INVALID_VALUE, "num_queues is {count}, not 0 or 1"),
    };
    buffer.queue.context.check_owns(&queue.context, Queue::NOUN)?;
    ensure!(
        queue.device.is(&buffer.queue.device),
        CL_INVALID_DEVICE,
        "the command buffer was recorded for another device"
    );
    let mut commands = Vec::with_capacity(contents.commands.len());
    for recorded in contents.commands.iter().filter_map(Recorded::command) {
        commands.push(recorded.repeat(&queue.context.runtime)?);
    }
    drop(contents);
    events.submit_command_buffer(&queue, commands)
}

pub(crate) fn get_info(
    buffer: cl::cl_command_buffer_khr,
    name: cl::cl_command_buffer_info_khr,
) -> ClResult<Info> {
    let buffer = CommandBuffer::get(buffer)?;
    Ok(match name {
        cl::CL_COMMAND_BUFFER_QUEUES_KHR => buffer.queue.handle().into(),
        cl::CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1_u32.into(),
        cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => buffer.reference_count().into(),
        cl::CL_COMMAND_BUFFER_STATE_KHR => locked(&buffer.contents).state().into(),
        cl::CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Info::list(&buffer.properties),
        cl::CL_COMMAND_BUFFER_CONTEXT_KHR => buffer.queue.context.handle().into(),
        _ => return Err(ClError::unknown_query(name)),
    })
}
