//! The threads that call event callbacks, in the order in which they fall due.
//!
//! Callbacks get a thread of their own because one may take a lock that a waiting caller holds, or
//! may block in the API, and neither must stop a command. One thread at a time serves a context,
//! and different contexts get different ones, so that a library's slow callbacks delay no other's.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use heddle_os::threads::{self, ExitWatch};
use heddle_os::{affinity, fork_gate};

use super::{AfterUnlock, Locked, lock};
use crate::Status;
use crate::event::EventState;

/// How long a wait lasts beyond its commands, for their callbacks.
const GRACE: Duration = Duration::from_millis(5);
const MAX_THREADS: usize = 64;
const STACK_BYTES: usize = 8 << 20;

pub(crate) type Callback = Box<dyn FnOnce(Status) + Send>;

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// How far the callbacks of one context are. They are numbered from 1 as they fall due.
#[derive(Default)]
pub(crate) struct Progress {
    due: AtomicU64,
    called: AtomicU64,
    /// The callback that a wait has given up on, so that later waits do not try again.
    stuck: AtomicU64,
}

/// The callbacks that a wait on one queue or user event should see called: its own, and those of
/// the events that it depends on.
pub(crate) struct Awaited {
    progress: Arc<Progress>,
    /// The number of the last of them. Changes only under the scheduler's lock.
    last: AtomicU64,
}

impl Awaited {
    pub fn new(progress: &Arc<Progress>) -> Self {
        Self { progress: progress.clone(), last: AtomicU64::new(0) }
    }

    /// Both belong to one context.
    pub(super) fn include(&self, earlier: &Self) {
        let last = earlier.last.load(Relaxed);
        if last > self.last.load(Relaxed) {
            self.last.store(last, Relaxed);
        }
    }

    /// OpenCL does not promise that callbacks have run when a wait returns, but programs assume it.
    /// Waiting without a limit would hang one whose callback needs a lock that the caller holds.
    pub fn wait(&self) {
        let Progress { called, stuck, .. } = &*self.progress;
        let (last, current) = (self.last.load(Relaxed), called.load(Acquire) + 1);
        if current > last || current == stuck.load(Relaxed) || IS_CALLBACK_THREAD.get() {
            return;
        }
        let start = Instant::now();
        fork_gate::outside(|| {
            while called.load(Acquire) < last {
                match start.elapsed() {
                    waited if waited > GRACE => {
                        return stuck.store(called.load(Relaxed) + 1, Relaxed);
                    }
                    waited if waited > GRACE / 50 => thread::sleep(GRACE / 100),
                    _ => thread::yield_now(),
                }
            }
        });
    }
}

/// The callbacks of one context that are due. It lasts until the last has returned.
struct Backlog {
    progress: Arc<Progress>,
    due: VecDeque<(Arc<EventState>, Status, Callback)>,
}

#[derive(Default)]
pub(super) struct Callbacks {
    /// By their id, which is the address of their [`Progress`].
    backlogs: BTreeMap<usize, Backlog>,
    /// The ids of those that no thread has taken yet.
    unserved: VecDeque<usize>,
    threads: usize,
    idle: Vec<Thread>,
    /// Tells a thread that its callback has forked, and that this is the child.
    forks: u64,
    /// For a callback that ends its thread.
    exit_watch: Option<ExitWatch>,
}

impl Callbacks {
    pub fn send(
        &mut self,
        event: Arc<EventState>,
        status: Status,
        callback: Callback,
        after_unlock: &mut AfterUnlock,
    ) {
        let Awaited { progress, last } = event.awaited();
        last.store(progress.due.fetch_add(1, Relaxed) + 1, Relaxed);
        let id = Arc::as_ptr(progress).addr();
        let is_new = !self.backlogs.contains_key(&id);
        let empty = || Backlog { progress: progress.clone(), due: VecDeque::new() };
        self.backlogs.entry(id).or_insert_with(empty).due.push_back((event, status, callback));
        if is_new {
            self.unserved.push_back(id);
        }
        // If the system has refused a thread, each callback tries again.
        if is_new || self.threads == 0 {
            match self.idle.pop() {
                Some(thread) => after_unlock.unpark.push(thread),
                None => self.add_thread(),
            }
        }
    }

    fn add_thread(&mut self) {
        if self.threads < MAX_THREADS {
            self.threads +=
                usize::from(threads::spawn("heddle-callbacks", STACK_BYTES, serve).is_ok());
        }
    }

    /// In a forked child: what was due is the parent's to call.
    pub fn forget(&mut self) {
        for Backlog { progress, .. } in self.backlogs.values() {
            progress.called.store(progress.due.load(Relaxed), Relaxed);
        }
        let fresh = Self { forks: self.forks + 1, exit_watch: self.exit_watch, ..Self::default() };
        std::mem::forget(std::mem::replace(self, fresh));
    }

    /// Has [`replace_thread`] called with a backlog's id if this thread ends. Zero undoes that.
    fn watch_this_thread(&mut self, id: usize) {
        self.exit_watch = self.exit_watch.or_else(|| ExitWatch::new(replace_thread));
        if let Some(watch) = self.exit_watch {
            watch.set(id);
        }
    }
}

fn serve() {
    IS_CALLBACK_THREAD.set(true);
    affinity::use_the_devices_cores();
    let mut state = lock();
    let (this_thread, forks) = (thread::current(), state.callbacks.forks);
    while state.callbacks.forks == forks {
        if let Some(id) = state.callbacks.unserved.pop_front() {
            state.callbacks.watch_this_thread(id);
            state = call_all(state, id);
            state.callbacks.watch_this_thread(0);
        } else {
            state.callbacks.idle.push(this_thread.clone());
            drop(state);
            thread::park();
            state = lock();
            // It may have woken by itself.
            state.callbacks.idle.retain(|idle| idle.id() != this_thread.id());
        }
    }
}

/// Works off a backlog, and removes it.
fn call_all(mut state: Locked, id: usize) -> Locked {
    let forks = state.callbacks.forks;
    while state.callbacks.forks == forks {
        let next = state.callbacks.backlogs.get_mut(&id).and_then(|it| it.due.pop_front());
        let Some((event, status, callback)) = next else {
            state.callbacks.backlogs.remove(&id);
            break;
        };
        drop(state);
        if let Status::Failed(_) = status {
            event.observe();
        }
        let _ = catch_unwind(AssertUnwindSafe(|| callback(status)));
        event.awaited().progress.called.fetch_add(1, Release);
        drop(event);
        state = lock();
    }
    state
}

/// A callback has ended its thread. The rest of its backlog gets a new one.
extern "C" fn replace_thread(id: *mut c_void) {
    let callbacks = &mut lock().callbacks;
    if let Some(backlog) = callbacks.backlogs.get(&id.addr()) {
        backlog.progress.called.fetch_add(1, Release);
        callbacks.unserved.push_back(id.addr());
        callbacks.threads = callbacks.threads.saturating_sub(1);
        callbacks.add_thread();
    }
}
