//! Tells the user why a call returns an error.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::Mutex;

use heddle_runtime::{Settings, complain};
use opencl_sys as cl;

use crate::api::command_buffer::CommandBuffer;
use crate::api::context::Context;
use crate::api::event::Event;
use crate::api::kernel::Kernel;
use crate::api::memory::Memory;
use crate::api::program::Program;
use crate::api::queue::Queue;
use crate::api::sampler::Sampler;
use crate::ffi::{ClError, Kind, Ref, Volume, locked};

/// Check mode shows this many different errors in a process, so a loop cannot flood its output.
const MOST_SHOWN: usize = 100;

/// A call that returns one of these may well name no live object: its only one is the bad one, or
/// they are in a list.
const WITHOUT_OBJECT: [cl::cl_int; 7] = [
    cl::CL_INVALID_COMMAND_QUEUE,
    cl::CL_INVALID_MEM_OBJECT,
    cl::CL_INVALID_SAMPLER,
    cl::CL_INVALID_PROGRAM,
    cl::CL_INVALID_KERNEL,
    cl::CL_INVALID_EVENT,
    cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
];

thread_local! {
    /// A callback's own failing call would otherwise call it again, without end.
    static IS_NOTIFYING: Cell<bool> = const { Cell::new(false) };
}

/// `pointers` are the arguments of `function` that may be handles. No lock may be held.
#[cold]
pub(crate) fn explain(function: &str, pointers: &[*mut c_void], error: &ClError) {
    let message = format!("{function} returns {error}");
    let is_shown = match error.volume() {
        Volume::Probe => false,
        Volume::Mistake => Settings::from_environment().check && is_new(&message),
        Volume::Loud => true,
    };
    if is_shown {
        complain(&message);
    } else {
        log::error!("{message}");
    }

    let named = pointers.iter().find_map(|&pointer| context_of(pointer));
    let context =
        named.or_else(|| Context::only().filter(|_| WITHOUT_OBJECT.contains(&error.code())));
    if let Some(context) = context
        && !IS_NOTIFYING.replace(true)
    {
        context.runtime.notify(&message);
        IS_NOTIFYING.set(false);
    }
}

fn is_new(message: &str) -> bool {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut shown = locked(&SHOWN);
    shown.len() < MOST_SHOWN && shown.insert(message.to_owned())
}

fn context_of(handle: *mut c_void) -> Option<Ref<Context>> {
    Context::find(handle)
        .or_else(|| Some(Queue::find(handle)?.context.clone()))
        .or_else(|| Some(Kernel::find(handle)?.program.context.clone()))
        .or_else(|| Some(Program::find(handle)?.context.clone()))
        .or_else(|| Some(Memory::find(handle)?.context.clone()))
        .or_else(|| Some(Event::find(handle)?.context.clone()))
        .or_else(|| Some(Sampler::find(handle)?.context.clone()))
        .or_else(|| Some(CommandBuffer::find(handle)?.queue.context.clone()))
}
