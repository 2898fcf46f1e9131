//! Runs the commands of all queues on the process's cores.
//!
//! One lock guards the [`graph`] of unfinished commands. A command takes it a few times, however
//! many threads share its work, and only for bookkeeping: whatever could block, call the system or
//! run the user's code waits until it is released. Only the pool's first threads and those for
//! callbacks are started under it.
//!
//! The thread that starts a command's [`job`] invites helpers from the [`pool`], and all claim its
//! tasks from [`parts`] without that lock. They are [`worker`]s, and callers that [`wait`]. Where too
//! few have been called, the [`monitor`] calls more.
//!
//! Nothing rests on x86's order of memory. What tasks write reaches the host through the job's count of
//! members, and then the event's status, both with acquire and release. The flags that are read without
//! their lock, such as whether a slot seems idle, may be stale. That can only lose a call, and whoever
//! finds too few workers calls the monitor, which looks again under the lock.

mod callbacks;
mod fork;
mod graph;
mod job;
mod monitor;
mod parts;
mod pool;
mod slot;
pub mod tally;
mod wait;
mod worker;

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock, LockResult, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;

use smallvec::SmallVec;

pub(crate) use self::callbacks::{Awaited, Progress};
use self::graph::Graph;
pub(crate) use self::graph::{Key, Order, Placement};
pub(crate) use self::job::Job;
use self::pool::{Calls, Pool};
use self::tally::Operation;
pub(crate) use self::wait::{finish, wait, wait_for_users};
use crate::event::EventState;
use crate::{Error, ErrorKind, Event, Failure, Status};

/// How far a caller looks among the ready commands for one of its own.
const SEARCH_DEPTH: usize = 64;

/// A panic under a lock is a bug that is reported where it is caught. Later calls still try.
pub(crate) fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

static STATE: LazyLock<Apart<Mutex<State>>> = LazyLock::new(Apart::default);

#[derive(Default)]
pub(crate) struct State {
    graph: Graph,
    /// Commands that wait only for a thread, and how many of them no worker has been called for.
    ready: VecDeque<Runnable>,
    uncalled: usize,
    running: Vec<Runnable>,
    /// From the first command on.
    pool: Option<&'static Pool>,
    host: Host,
    callbacks: callbacks::Callbacks,
    after_unlock: AfterUnlock,
    /// This process is a fresh copy of the one that the rest describes.
    forked: bool,
}

/// A command that nothing blocks.
struct Runnable {
    key: Key,
    /// Tells queues apart.
    queue: usize,
    job: Arc<Job>,
}

/// What the program's own threads are doing.
#[derive(Default)]
struct Host {
    /// How many waits they have begun, and in how many they sleep.
    waits: u64,
    sleepers: usize,
    /// They have left commands alone for a while. That holds until none is left.
    seems_away: bool,
}

#[derive(Default)]
struct AfterUnlock {
    calls: Calls,
    unpark: SmallVec<[Thread; 2]>,
    wake: Vec<Arc<EventState>>,
    /// Dropping a job may free code, or call a buffer's destructor callbacks.
    discard: SmallVec<[Arc<Job>; 2]>,
}

pub(crate) struct Locked(Option<MutexGuard<'static, State>>);

pub(crate) fn lock() -> Locked {
    tally::add(Operation::GraphLock);
    let mut state = Locked(Some(unpoisoned(STATE.0.lock())));
    if state.forked {
        state.recover_from_fork();
    }
    state
}

impl Deref for Locked {
    type Target = State;

    fn deref(&self) -> &State {
        self.0.as_ref().expect("the guard is there until the drop")
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut State {
        self.0.as_mut().expect("the guard is there until the drop")
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        self.publish();
        let AfterUnlock { calls, unpark, wake, discard } = &self.after_unlock;
        if calls.is_empty() && unpark.is_empty() && wake.is_empty() && discard.len() <= 1 {
            // This much is all that most commands leave.
            let discarded = self.after_unlock.discard.pop();
            self.0 = None;
            return drop(discarded);
        }
        let AfterUnlock { calls, unpark, wake, discard } = std::mem::take(&mut self.after_unlock);
        let pool = self.pool;
        self.0 = None;
        if let Some(pool) = pool {
            pool.make_calls(calls);
        }
        unpark.iter().for_each(Thread::unpark);
        for event in wake {
            let _ = event.wake_up.set(());
        }
        drop(discard);
    }
}

impl State {
    /// Updates what threads read without the lock.
    fn publish(&mut self) {
        let Some(pool) = self.pool else { return };
        let has_work = !self.ready.is_empty() || !self.running.is_empty();
        self.host.seems_away &= has_work;
        let host_is_away = self.host.seems_away || has_work && self.host.sleepers > 0;
        pool.publish(!self.ready.is_empty(), host_is_away);
    }

    /// Starts the threads, unless they run.
    fn start_pool(&mut self) -> Result<(), Error> {
        if self.pool.is_none() {
            let refused =
                |error| ErrorKind::Resources.because(format!("cannot start a thread: {error}"));
            self.pool = Some(Pool::start().map_err(refused)?);
        }
        Ok(())
    }

    /// Moves a ready command that `wanted` accepts to the running ones. The caller must
    /// [lead](Pool::lead) its job.
    fn take_ready(&mut self, wanted: impl Fn(&Runnable) -> bool) -> Option<Arc<Job>> {
        let index = self.ready.iter().take(SEARCH_DEPTH).position(wanted)?;
        let command = self.ready.remove(index)?;
        let event = self.advance(command.key, Status::Running);
        command.job.attach(event);
        let job = self.running.push_mut(command).job.clone();
        self.call_workers();
        Some(job)
    }

    /// Ends the command of a job that its last member has left.
    fn end_job(&mut self, job: Arc<Job>, outcome: Result<(), Failure>) {
        // The command is gone if a native kernel forked and this is the child.
        if let Some(index) = self.running.iter().position(|it| Arc::ptr_eq(&it.job, &job)) {
            // `job` keeps it alive until the lock is released.
            let key = self.running.swap_remove(index).key;
            self.end(key, outcome);
        }
        self.after_unlock.discard.push(job);
    }

    /// Calls one worker for each ready command that has had no call yet.
    fn call_workers(&mut self) {
        self.uncalled = self.uncalled.min(self.ready.len());
        let count = self.uncalled.min(pool::FAN_OUT);
        // Those workers call for the rest.
        self.uncalled -= count;
        self.after_unlock.calls.for_ready += count;
    }

    /// The same, unless they are tiny: the caller will probably wait for those soon, and then runs
    /// them itself.
    fn call_for_new_commands(&mut self, are_tiny: bool) {
        if are_tiny {
            self.after_unlock.calls.monitor |= !self.ready.is_empty();
        } else {
            self.call_workers();
        }
    }

    /// Calls workers for a host that may never wait: with only one core, a worker gets that.
    pub fn call_workers_now(&mut self) {
        if !self.ready.is_empty() && self.pool.is_some_and(|pool| pool.cores() == 1) {
            (self.host.seems_away, self.uncalled) = (true, self.ready.len());
        }
        self.call_workers();
    }

    /// Whether more threads could find something to do.
    fn has_vacancies(&self) -> bool {
        !self.ready.is_empty() || self.running.iter().any(|it| it.job.vacancies() > 0)
    }
}

/// Adds a command. If the caller `waits` for it next, no other thread is called for it yet.
pub(crate) fn submit(
    queue: &Arc<Order>,
    job: Option<Arc<Job>>,
    placement: Placement,
    after: &[Event],
    waits: bool,
) -> Result<Arc<EventState>, Error> {
    let is_tiny = job.as_ref().is_none_or(|job| job.is_tiny());
    let mut state = lock();
    state.start_pool()?;
    let event = state.add_command(queue, job, placement, after);
    if !waits {
        state.call_for_new_commands(is_tiny);
    }
    Ok(event)
}

/// Adds commands that run one after another, and stand to the queue's others as one command would.
/// Gives the events of the first and of the last.
pub(crate) fn submit_chain(
    queue: &Arc<Order>,
    jobs: Vec<Arc<Job>>,
    after: &[Event],
) -> Result<[Event; 2], Error> {
    let is_tiny = jobs.iter().all(|job| job.is_tiny());
    let (mut jobs, placement) = (jobs.into_iter(), Placement::default());
    let mut state = lock();
    state.start_pool()?;
    let first = Event(state.add_command(queue, jobs.next(), placement, after));
    let mut last = first.clone();
    for job in jobs {
        // Even a queue in order would forget a command that was cancelled at once.
        last = Event(state.add_command(queue, Some(job), placement, &[last]));
    }
    state.call_for_new_commands(is_tiny);
    Ok([first, last])
}

/// Runs `work` while the workers leave a core to it, if they have more than one.
pub(crate) fn with_own_core<T>(work: impl FnOnce() -> T) -> T {
    let pool = lock().pool;
    let slot = pool.and_then(Pool::borrow_last_core);
    let result = work();
    drop(slot);
    // Only the monitor is called: a worker that this thread started would inherit its priority.
    let mut state = lock();
    state.after_unlock.calls.monitor |= state.has_vacancies();
    result
}
