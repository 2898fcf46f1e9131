//! The thread that compiles while launches go on.
//!
//! It has a lower priority than the host's threads, and while it compiles the workers leave it a core.
//! With nothing to do it sleeps. A task runs inside the [`fork_gate`], so a forked child never finds
//! one half done, and starts a thread of its own for those that were waiting. Nothing needs doing at
//! exit.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};

use heddle_os::{affinity, fork_gate, threads};

use crate::scheduler::{self, unpoisoned};

const STACK_BYTES: usize = 1 << 20;

type Task = Box<dyn FnOnce() + Send>;

struct Queue {
    tasks: VecDeque<Task>,
    thread: Option<Thread>,
}

/// Locked only inside the gate.
static QUEUE: Mutex<Queue> = Mutex::new(Queue { tasks: VecDeque::new(), thread: None });
static HAS_FORKED: AtomicBool = AtomicBool::new(false);
/// Counts the times that the thread has taken a core or given it back.
static TURNS: AtomicU64 = AtomicU64::new(0);

heddle_os::at_load!(register);

extern "C" fn register() {
    extern "C" fn nothing() {}
    extern "C" fn in_child() {
        HAS_FORKED.store(true, Relaxed);
    }
    threads::on_fork(nothing, nothing, in_child);
}

/// If the system grants no thread, the task waits for the next try.
pub fn submit(task: impl FnOnce() + Send + 'static) {
    unpoisoned(QUEUE.lock()).tasks.push_back(Box::new(task));
    wake();
}

/// For whoever is waiting for a task.
pub fn resume_after_fork() {
    if HAS_FORKED.load(Relaxed) {
        wake();
    }
}

fn wake() {
    let mut queue = unpoisoned(QUEUE.lock());
    if HAS_FORKED.swap(false, Relaxed) || queue.thread.is_none() {
        queue.thread = threads::spawn("heddle-compiler", STACK_BYTES, serve).ok();
    }
    queue.thread.iter().for_each(Thread::unpark);
}

fn serve() {
    affinity::use_the_devices_cores();
    threads::lower_priority();
    loop {
        let pass = fork_gate::enter();
        let next = unpoisoned(QUEUE.lock()).tasks.pop_front();
        let Some(task) = next else {
            drop(pass);
            thread::park();
            continue;
        };
        let _ = catch_unwind(AssertUnwindSafe(task));
    }
}

/// For a task that takes milliseconds. `work` must not panic.
pub fn on_own_core<T>(work: impl FnOnce() -> T) -> T {
    TURNS.fetch_add(1, Relaxed);
    let result = scheduler::with_own_core(work);
    TURNS.fetch_add(1, Relaxed);
    result
}

/// A moment at which the workers had all their cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Calm(u64);

impl Calm {
    pub fn now() -> Option<Self> {
        Some(Self(TURNS.load(Relaxed))).filter(|calm| calm.0.is_multiple_of(2))
    }

    pub fn has_lasted(self) -> bool {
        Self::now() == Some(self)
    }
}
