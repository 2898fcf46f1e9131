//! Events, and the part that all `clEnqueue*` functions have in common.

use std::ffi::c_void;

use heddle_runtime::os::call_host;
use heddle_runtime::{self as runtime, Command, Failure, Status};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::context::Context;
use super::kind;
use super::queue::Queue;
use crate::ffi::{ClResult, In, Info, Kind, Out, Ref, UserData, ensure};

pub(crate) struct Event {
    runtime: runtime::Event,
    /// For a command buffer, that of its first command. The other is that of its last.
    first: Option<runtime::Event>,
    context: Ref<Context>,
    /// `None` for a user event.
    queue: Option<Ref<Queue>>,
    command: cl::cl_command_type,
}

kind!(Event, cl::CL_INVALID_EVENT);

impl Event {
    /// A list that must not be empty.
    pub fn all(count: cl::cl_uint, list: In<cl::cl_event>) -> ClResult<Vec<Ref<Self>>> {
        ensure(count > 0, cl::CL_INVALID_VALUE)?;
        list.list(count, cl::CL_INVALID_VALUE)?.iter().map(|&event| Self::get(event)).collect()
    }
}

/// Where a new command goes: into its queue, or into a command buffer.
pub(crate) trait Destination {
    fn submit(self, queue: &Ref<Queue>, kind: cl::cl_command_type, command: Command) -> ClResult;
}

/// The wait list of a new command, and where its own event goes.
pub(crate) struct Events {
    pub count: cl::cl_uint,
    pub list: In<cl::cl_event>,
    pub event: Out<cl::cl_event>,
}

impl Events {
    pub const NONE: Self = Self { count: 0, list: In::NULL, event: Out::NULL };

    pub fn wait_list(&self, queue: &Queue) -> ClResult<SmallVec<[runtime::Event; 4]>> {
        let handles = self.list.list(self.count, cl::CL_INVALID_EVENT_WAIT_LIST)?;
        let look_up = |&handle| {
            let event = Event::get(handle).or(Err(cl::CL_INVALID_EVENT_WAIT_LIST))?;
            ensure(event.context.is(&queue.context), cl::CL_INVALID_CONTEXT)?;
            Ok(event.runtime.clone())
        };
        handles.iter().map(look_up).collect()
    }

    pub fn submit_blocking(
        self,
        queue: &Ref<Queue>,
        command: cl::cl_command_type,
        job: Command,
        blocking: cl::cl_bool,
    ) -> ClResult {
        let after = self.wait_list(queue)?;
        let runtime = if blocking == cl::CL_FALSE {
            queue.runtime.enqueue(job, &after)?
        } else {
            let event = queue.runtime.enqueue_and_wait(job, &after)?;
            event.wait().map_err(runtime::Error::Failed)?;
            event
        };
        self.give_event(queue, command, runtime, None);
        Ok(())
    }

    pub fn submit_command_buffer(self, queue: &Ref<Queue>, commands: Vec<Command>) -> ClResult {
        let [first, last] = queue.runtime.enqueue_chain(commands, &self.wait_list(queue)?)?;
        self.give_event(queue, cl::CL_COMMAND_COMMAND_BUFFER_KHR, last, Some(first));
        Ok(())
    }

    fn give_event(
        self,
        queue: &Ref<Queue>,
        command: cl::cl_command_type,
        runtime: runtime::Event,
        first: Option<runtime::Event>,
    ) {
        if !self.event.is_null() {
            let (context, queue) = (queue.context.clone(), Some(queue.clone()));
            self.event.set(Event { runtime, first, context, queue, command }.publish());
        }
    }
}

impl Destination for Events {
    fn submit(self, queue: &Ref<Queue>, kind: cl::cl_command_type, command: Command) -> ClResult {
        self.submit_blocking(queue, kind, command, cl::CL_FALSE)
    }
}

pub(crate) fn create_user(context: cl::cl_context) -> ClResult<cl::cl_event> {
    let context = Context::get(context)?;
    let runtime = runtime::Event::user(&context.runtime);
    Ok(Event { runtime, first: None, context, queue: None, command: cl::CL_COMMAND_USER }.publish())
}

pub(crate) fn set_user_status(event: cl::cl_event, status: cl::cl_int) -> ClResult {
    let event = Event::get(event)?;
    ensure(event.queue.is_none(), cl::CL_INVALID_EVENT)?;
    ensure(status <= cl::CL_COMPLETE, cl::CL_INVALID_VALUE)?;
    Ok(event.runtime.set(if status < 0 { Err(Failure(status)) } else { Ok(()) })?)
}

pub(crate) fn wait(count: cl::cl_uint, list: In<cl::cl_event>) -> ClResult {
    let events = Event::all(count, list)?;
    ensure(events.iter().all(|it| it.context.is(&events[0].context)), cl::CL_INVALID_CONTEXT)?;
    let failures = events.iter().filter(|event| event.runtime.wait().is_err()).count();
    ensure(failures == 0, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub(crate) fn set_callback(
    event: cl::cl_event,
    status: cl::cl_int,
    callback: Option<unsafe extern "C" fn(cl::cl_event, cl::cl_int, *mut c_void)>,
    data: UserData,
) -> ClResult {
    let event = Event::get(event)?;
    let callback = callback.ok_or(cl::CL_INVALID_VALUE)?;
    ensure((cl::CL_COMPLETE..=cl::CL_SUBMITTED).contains(&status), cl::CL_INVALID_VALUE)?;
    event.runtime.clone().on_status(Status::from_code(status), move |status| {
        let arguments = [event.handle() as usize, status.code() as usize, data.address()];
        // SAFETY: the user gave both for this call, and the closure keeps the event alive.
        unsafe { call_host(callback as _, &arguments) }
    });
    Ok(())
}

pub(crate) fn get_info(event: cl::cl_event, name: cl::cl_event_info) -> ClResult<Info> {
    let event = Event::get(event)?;
    Ok(match name {
        cl::CL_EVENT_COMMAND_QUEUE => {
            event.queue.as_ref().map(|queue| queue.handle()).unwrap_or_default().into()
        }
        cl::CL_EVENT_CONTEXT => event.context.handle().into(),
        cl::CL_EVENT_COMMAND_TYPE => event.command.into(),
        cl::CL_EVENT_COMMAND_EXECUTION_STATUS => event.runtime.status().code().into(),
        cl::CL_EVENT_REFERENCE_COUNT => event.reference_count().into(),
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    })
}

pub(crate) fn get_profiling(event: cl::cl_event, name: cl::cl_profiling_info) -> ClResult<Info> {
    let event = Event::get(event)?;
    let last = event.runtime.times().ok_or(cl::CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let first = event.first.as_ref().and_then(runtime::Event::times).unwrap_or(last);
    Ok(match name {
        cl::CL_PROFILING_COMMAND_QUEUED | cl::CL_PROFILING_COMMAND_SUBMIT => first.queued.into(),
        cl::CL_PROFILING_COMMAND_START => first.start.into(),
        cl::CL_PROFILING_COMMAND_END | cl::CL_PROFILING_COMMAND_COMPLETE => last.end.into(),
        _ => return Err(cl::CL_INVALID_VALUE.into()),
    })
}
