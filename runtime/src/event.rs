//! The state of a command, as its owner sees it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::sync::{Arc, OnceLock};

use heddle_os::clock_nanos;

use crate::check::{Commands, Trace};
use crate::scheduler::{self, Awaited, Key, Order};
use crate::{Context, Error, ErrorKind};

/// A negative status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure(pub i32);

impl Failure {
    /// The command itself went wrong: `CL_OUT_OF_RESOURCES`.
    pub const FAULT: Self = Self(-5);
    /// It never ran, because one before it failed: `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`.
    pub const CANCELLED: Self = Self(-14);
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::FAULT => write!(f, "a command failed while it ran"),
            Self::CANCELLED => write!(f, "a command did not run, because one before it failed"),
            Self(status) => write!(f, "a user event was given the status {status}"),
        }
    }
}

/// A command is submitted as soon as it is queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Submitted,
    Running,
    Complete,
    Failed(Failure),
}

impl Status {
    /// OpenCL's number for it, which falls as the command advances.
    pub fn code(self) -> i32 {
        match self {
            Self::Submitted => 2,
            Self::Running => 1,
            Self::Complete => 0,
            Self::Failed(Failure(code)) => code,
        }
    }

    pub fn from_code(code: i32) -> Self {
        match code {
            2.. => Self::Submitted,
            1 => Self::Running,
            0 => Self::Complete,
            _ => Self::Failed(Failure(code)),
        }
    }
}

/// By [`clock_nanos`].
#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone)]
pub struct Event(pub(crate) Arc<EventState>);

pub(crate) enum Owner {
    Queue(Arc<Order>),
    User(Awaited),
}

pub(crate) struct EventState {
    /// Its node in the graph, which is there until the event ends.
    pub key: Key,
    owner: Owner,
    /// Changes only under the scheduler's lock.
    status: AtomicI32,
    /// Set after the end, if a thread sleeps on it.
    pub wake_up: OnceLock<()>,
    /// In check mode.
    trace: OnceLock<Trace>,
    /// Queued, start and end, if the queue keeps times.
    times: Option<[AtomicU64; 3]>,
}

impl EventState {
    pub fn new(key: Key, owner: Owner) -> Self {
        let profiling = matches!(&owner, Owner::Queue(queue) if queue.profiling());
        Self {
            key,
            owner,
            status: AtomicI32::new(Status::Submitted.code()),
            wake_up: OnceLock::new(),
            trace: OnceLock::new(),
            times: profiling.then(|| [clock_nanos(), 0, 0].map(AtomicU64::new)),
        }
    }

    pub fn queue(&self) -> Option<&Arc<Order>> {
        match &self.owner {
            Owner::Queue(queue) => Some(queue),
            Owner::User(_) => None,
        }
    }

    pub fn awaited(&self) -> &Awaited {
        match &self.owner {
            Owner::Queue(queue) => &queue.awaited,
            Owner::User(awaited) => awaited,
        }
    }

    pub fn status(&self) -> Status {
        Status::from_code(self.status.load(Acquire))
    }

    pub fn has_ended(&self) -> bool {
        self.status.load(Acquire) <= 0
    }

    pub fn advance(&self, status: Status) {
        if let Some([_, start, end]) = &self.times {
            let now = clock_nanos();
            if self.status() == Status::Submitted {
                start.store(now, Relaxed);
            }
            end.store(now, Relaxed);
        }
        self.status.store(status.code(), Release);
    }

    pub fn keeps_times(&self) -> bool {
        self.times.is_some()
    }

    /// Moves the start of a running command to this later time.
    pub fn restart(&self, at: u64) {
        self.times.iter().for_each(|[_, start, _]| start.store(at, Relaxed));
    }

    /// The status, for the host to see.
    pub fn observe(&self) -> Status {
        let status = self.status();
        if let (Status::Failed(_), Some(queue)) = (status, self.queue()) {
            queue.take_fault();
        }
        if let Some(trace) = self.trace.get().filter(|_| status.code() <= 0) {
            trace.see_ended();
        }
        status
    }
}

impl Event {
    /// An event that ends when [`Self::set`] says so.
    pub fn user(context: &Context) -> Self {
        let event = Self(scheduler::lock().add_user_event(Awaited::new(&context.callbacks)));
        event.attach(context.commands.as_ref().map(Commands::add_user_event));
        event
    }

    pub(crate) fn trace(&self) -> Option<&Trace> {
        self.0.trace.get()
    }

    pub(crate) fn attach(&self, trace: Option<Trace>) {
        if let Some(trace) = trace {
            self.0.trace.get_or_init(|| trace);
        }
    }

    /// Ends a user event.
    pub fn set(&self, outcome: Result<(), Failure>) -> Result<(), Error> {
        self.0.trace.get().inspect(|trace| trace.set_user_event());
        let mut state = scheduler::lock();
        if self.0.queue().is_some() || self.0.has_ended() {
            return Err(ErrorKind::NotSettable.because("the event's status has been set already"));
        }
        state.end(self.0.key, outcome);
        state.call_workers_now();
        drop(state);
        self.0.awaited().wait();
        Ok(())
    }

    pub fn status(&self) -> Status {
        if self.0.status() == Status::Submitted {
            scheduler::lock().call_workers_now();
        }
        self.0.observe()
    }

    /// The calling thread helps with the work that it waits for.
    pub fn wait(&self) -> Result<(), Failure> {
        scheduler::wait(&self.0);
        self.0.awaited().wait();
        match self.0.observe() {
            Status::Failed(failure) => Err(failure),
            _ => Ok(()),
        }
    }

    /// Calls `callback` once the event has reached `status`, with that status or the failure: at
    /// once if it already has, and otherwise on a thread that runs only callbacks.
    pub fn on_status(&self, status: Status, callback: impl FnOnce(Status) + Send + 'static) {
        let trace = self.0.trace.get().cloned();
        let callback = move |status: Status| {
            trace.filter(|_| status.code() <= 0).inspect(Trace::see_ended);
            callback(status);
        };
        let mut state = scheduler::lock();
        if self.0.status().code() > status.code() {
            state.add_callback(self.0.key, status, Box::new(callback));
            return state.call_workers_now();
        }
        drop(state);
        let now = self.0.observe();
        callback(if now.code() < 0 { now } else { status });
    }

    /// Only a complete command of a profiling queue has them.
    pub fn times(&self) -> Option<Times> {
        let times = self.0.times.as_ref().filter(|_| self.status() == Status::Complete)?;
        let [queued, start, end] = times.each_ref().map(|time| time.load(Relaxed));
        Some(Times { queued, start, end })
    }
}
