//! Events, and the part that all `clEnqueue*` functions have in common.

use std::ffi::c_void;

use heddle_runtime::os::call_host;
use heddle_runtime::{self as runtime, Command, Failure, Status};
use opencl_sys as cl;
use smallvec::SmallVec;

use super::context::Context;
use super::kind;
use super::queue::Queue;
use crate::ffi::{ClError, ClResult, In, Info, Kind, Out, Ref, UserData, bail, ensure};

pub(crate) struct Event {
    runtime: runtime::Event,
    /// For a command buffer, that of its first command. The other is that of its last.
    first: Option<runtime::Event>,
    pub context: Ref<Context>,
    /// `None` for a user event.
    queue: Option<Ref<Queue>>,
    command: cl::cl_command_type,
}

kind!(Event, "event", cl::CL_INVALID_EVENT);

impl Event {
    /// A list that must not be empty.
    pub fn all(count: cl::cl_uint, list: In<cl::cl_event>) -> ClResult<Vec<Ref<Self>>> {
        list.filled_list(count, "event_list")?.iter().map(|&event| Self::get(event)).collect()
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
        let bad_list = |error: ClError| error.with_code(cl::CL_INVALID_EVENT_WAIT_LIST);
        let handles = self.list.list(self.count, "event_wait_list").map_err(bad_list)?;
        let mut events = SmallVec::new();
        for &handle in handles {
            let event = Event::get(handle).map_err(bad_list)?;
            queue.context.check_owns(&event.context, Event::NOUN)?;
            events.push(event.runtime.clone());
        }
        Ok(events)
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
            event.wait().map_err(runtime::Error::from)?;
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
    ensure!(event.queue.is_none(), CL_INVALID_EVENT, "it is no user event");
    ensure!(
        status <= cl::CL_COMPLETE,
        CL_INVALID_VALUE,
        "the status {status} is neither CL_COMPLETE nor negative"
    );
    Ok(event.runtime.set(if status < 0 { Err(Failure(status)) } else { Ok(()) })?)
}

pub(crate) fn wait(count: cl::cl_uint, list: In<cl::cl_event>) -> ClResult {
    let events = Event::all(count, list)?;
    for event in &events {
        events[0].context.check_owns(&event.context, Event::NOUN)?;
    }
    // All are waited for, also after one has failed.
    let mut outcome = Ok(());
    for (index, event) in events.iter().enumerate() {
        if let (Err(failure), Ok(())) = (event.runtime.wait(), &outcome) {
            let error = ClError::from(runtime::Error::from(failure));
            outcome = Err(error.about(format_args!("event {index} of the list")));
        }
    }
    outcome
}

pub(crate) fn set_callback(
    event: cl::cl_event,
    status: cl::cl_int,
    callback: Option<unsafe extern "C" fn(cl::cl_event, cl::cl_int, *mut c_void)>,
    data: UserData,
) -> ClResult {
    let event = Event::get(event)?;
    let callback = callback.ok_or_else(|| ClError::null("pfn_notify"))?;
    ensure!(
        (cl::CL_COMPLETE..=cl::CL_SUBMITTED).contains(&status),
        CL_INVALID_VALUE,
        "the status {status} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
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
        _ => return Err(ClError::unknown_query(name)),
    })
}

pub(crate) fn get_profiling(event: cl::cl_event, name: cl::cl_profiling_info) -> ClResult<Info> {
    let event = Event::get(event)?;
    let Some(last) = event.runtime.times() else {
        let reason = match (&event.queue, event.runtime.status()) {
            (None, _) => "it is a user event",
            (_, Status::Complete) => "its queue lacks CL_QUEUE_PROFILING_ENABLE",
            _ => "its command has not completed",
        };
        bail!(CL_PROFILING_INFO_NOT_AVAILABLE, "{reason}");
    };
    let first = event.first.as_ref().and_then(runtime::Event::times).unwrap_or(last);
    Ok(match name {
        cl::CL_PROFILING_COMMAND_QUEUED | cl::CL_PROFILING_COMMAND_SUBMIT => first.queued.into(),
        cl::CL_PROFILING_COMMAND_START => first.start.into(),
        cl::CL_PROFILING_COMMAND_END | cl::CL_PROFILING_COMMAND_COMPLETE => last.end.into(),
        _ => return Err(ClError::unknown_query(name)),
    })
}
