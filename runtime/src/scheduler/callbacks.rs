//! The thread that calls event callbacks, in the order in which they fall due.
//!
//! They get a thread of their own because one may take a lock that a waiting caller holds, or may
//! block in the API, and neither must stop a command.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{AfterUnlock, lock};
use crate::Status;
use crate::event::EventState;

/// How long a wait lasts beyond its commands, for their callbacks.
const GRACE: Duration = Duration::from_millis(5);
const STACK_BYTES: usize = 8 << 20;

pub(crate) type Callback = Box<dyn FnOnce(Status) + Send>;

static SENT: AtomicU64 = AtomicU64::new(0);
static CALLED: AtomicU64 = AtomicU64::new(0);
/// The callback that a wait has given up on, so that later waits do not try again.
static STUCK: AtomicU64 = AtomicU64::new(u64::MAX);

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(super) struct Callbacks {
    due: VecDeque<(Arc<EventState>, Status, Callback)>,
    thread: Option<Thread>,
}

impl Callbacks {
    pub fn send(
        &mut self,
        event: Arc<EventState>,
        status: Status,
        callback: Callback,
        after_unlock: &mut AfterUnlock,
    ) {
        SENT.fetch_add(1, Relaxed);
        self.due.push_back((event, status, callback));
        if self.thread.is_none() {
            // If the system refuses, the next callback tries again.
            let builder = thread::Builder::new().name("heddle-callbacks".into());
            let spawn = || builder.stack_size(STACK_BYTES).spawn(serve);
            let handle = super::fork::with_signals_blocked(spawn);
            self.thread = handle.ok().map(|handle| handle.thread().clone());
        }
        after_unlock.unpark.extend(self.thread.clone());
    }

    /// In a forked child: what was due is the parent's to call.
    pub fn forget(&mut self) {
        std::mem::forget(std::mem::take(self));
        CALLED.store(SENT.load(Relaxed), Relaxed);
    }
}

fn serve() {
    IS_CALLBACK_THREAD.set(true);
    loop {
        let next = lock().callbacks.due.pop_front();
        let Some((event, status, callback)) = next else {
            thread::park();
            continue;
        };
        if let Status::Failed(_) = status {
            event.observe();
        }
        let _ = catch_unwind(AssertUnwindSafe(|| callback(status)));
        CALLED.fetch_add(1, Release);
    }
}

/// OpenCL does not promise that callbacks have run when a wait returns, but programs assume it.
/// Waiting for them without a limit would hang one whose callback needs a lock that the caller holds.
pub(crate) fn await_callbacks() {
    let (sent, called) = (SENT.load(Relaxed), CALLED.load(Acquire));
    if called >= sent || called == STUCK.load(Relaxed) || IS_CALLBACK_THREAD.get() {
        return;
    }
    let start = Instant::now();
    while CALLED.load(Acquire) < sent {
        match start.elapsed() {
            waited if waited > GRACE => return STUCK.store(CALLED.load(Relaxed), Relaxed),
            waited if waited > GRACE / 50 => thread::sleep(GRACE / 100),
            _ => thread::yield_now(),
        }
    }
}
