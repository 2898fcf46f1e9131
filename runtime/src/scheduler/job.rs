//! The work of one command, and the threads that share it, which are its *members*.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use heddle_os::{clock_nanos, fork_gate};

use super::parts::Parts;
use super::tally::{self, Operation};
use super::unpoisoned;
use crate::check::Trace;
use crate::command::{Cost, Holds, Size, Timing, Work};
use crate::event::EventState;
use crate::{Buffer, Context, Failure};

/// Below this many nanoseconds, handing work to another core takes as long as doing it.
const TINY: u64 = 4_000;
/// Beyond two threads, each should get this many nanoseconds of work.
const SHARE: u64 = 16_000;
/// The nanoseconds that a chunk should take at least.
const LEAST_CHUNK: u64 = 1_000;
/// In case the cost is far too low, there are this many chunks for each part even so.
const SPARE_CHUNKS: u64 = 8;
/// The bits of [`Job::members`] that count them.
const MEMBER_BITS: u32 = 16;
const BUG: &str = "a bug in Heddle ended a command";

pub(crate) struct Job {
    work: Work,
    context: Arc<Context>,
    holds: Mutex<Holds>,
    is_tiny: bool,
    /// The most threads that its queue allows.
    thread_limit: usize,
    /// Its event, if that keeps times.
    timed_event: OnceLock<Arc<EventState>>,
    /// In check mode.
    pub trace: OnceLock<Trace>,
    started: OnceLock<Started>,
    failed: AtomicBool,
    /// How many there are, and above that the nanoseconds of work of those that have left. So one
    /// write to this shared line serves for both.
    members: AtomicU64,
}

struct Started {
    /// By [`clock_nanos`].
    at: u64,
    threads_wanted: usize,
    most_threads: usize,
    tasks: u64,
    /// `None` if only one thread can work on it.
    parts: Option<Box<Parts>>,
}

impl Started {
    fn new(Size { tasks, cost }: Size, thread_limit: usize, cores: usize) -> Self {
        let most_threads = tasks.min(thread_limit as u64) as usize;
        if most_threads == 1 {
            return Self::alone(tasks);
        }
        let threads_wanted = threads_for(cost.nanos()).min(most_threads).min(cores);
        // A guess may be wrong by any factor, so all cores must be able to come later.
        let count = match cost {
            Cost::Measured(_) => threads_wanted,
            _ => most_threads.min(cores),
        };
        let most_chunks = (cost.nanos() / LEAST_CHUNK).max(SPARE_CHUNKS * count as u64);
        let chunk_sizes = match tasks == most_threads as u64 {
            // These may be groups that wait for each other, and each need a thread.
            true => 1..=1,
            false => (tasks / most_chunks).max(1)..=tasks,
        };
        let parts = Some(Box::new(Parts::new(tasks, count, chunk_sizes)));
        Self { at: clock_nanos(), threads_wanted, most_threads, tasks, parts }
    }

    fn alone(tasks: u64) -> Self {
        Self { at: clock_nanos(), threads_wanted: 1, most_threads: 1, tasks, parts: None }
    }

    fn is_open(&self) -> bool {
        self.parts.as_ref().is_some_and(|parts| parts.has_tasks())
    }
}

/// A power of two, so that launches of about one cost get the same threads.
fn threads_for(nanos: u64) -> usize {
    if nanos < TINY { 1 } else { 1 << (nanos / SHARE).clamp(2, 1 << MEMBER_BITS).ilog2() }
}

impl Job {
    pub fn new(work: Work, holds: Holds, context: Arc<Context>, thread_limit: usize) -> Self {
        Self {
            is_tiny: work.cost().nanos() < TINY,
            work,
            context,
            holds: Mutex::new(holds),
            thread_limit,
            timed_event: OnceLock::new(),
            trace: OnceLock::new(),
            started: OnceLock::new(),
            failed: AtomicBool::new(false),
            // The one that will start it.
            members: AtomicU64::new(1),
        }
    }

    /// By what was known when it was enqueued.
    pub(super) fn is_tiny(&self) -> bool {
        self.is_tiny
    }

    /// A caller that waits for a copy does it itself, even while kernels hold every core.
    pub(super) fn needs_no_slot(&self) -> bool {
        matches!(self.work, Work::Transfer(_))
    }

    /// The host's functions expect a whole thread's stack, which a caller that waits may not have.
    pub(super) fn needs_a_worker(&self) -> bool {
        matches!(self.work, Work::Host(_))
    }

    pub(super) fn catches_faults(&self) -> bool {
        matches!(self.work, Work::Launch(_)) && self.context.settings().traps
    }

    /// Whether it may still read or write memory of this context.
    pub(super) fn may_use(&self, context: &Context, memory: &Buffer) -> bool {
        std::ptr::eq(&*self.context, context) && unpoisoned(self.holds.lock()).may_use(memory)
    }

    pub(super) fn attach(&self, event: &Arc<EventState>) {
        if event.keeps_times() {
            let _ = self.timed_event.set(event.clone());
        }
    }

    /// Settles the work, for which a launch may compile, and cuts it up for so many cores.
    pub(super) fn start(&self, cores: usize) {
        let started = match catch_unwind(AssertUnwindSafe(|| self.work.start())) {
            Ok(size) => Started::new(size, self.thread_limit, cores),
            Err(_) => {
                self.fail(BUG);
                Started::alone(0)
            }
        };
        // Programs tune themselves by these times, so they leave out the compiler's.
        self.timed_event.get().inspect(|event| event.restart(started.at));
        let _ = self.started.set(started);
    }

    /// How many its cost calls for. Zero until it has started.
    pub(super) fn threads_wanted(&self) -> usize {
        self.started.get().map_or(0, |started| started.threads_wanted)
    }

    pub(super) fn most_threads(&self) -> usize {
        self.started.get().map_or(0, |started| started.most_threads)
    }

    pub(super) fn members(&self) -> usize {
        member_count(self.members.load(Relaxed))
    }

    /// How many more threads could join. One that is yet to start counts as having room.
    pub(super) fn vacancies(&self) -> usize {
        match self.started.get() {
            None => usize::from(!self.needs_a_worker()),
            Some(started) if !started.is_open() => 0,
            Some(started) => started.most_threads.saturating_sub(self.members()),
        }
    }

    pub(super) fn age(&self) -> Duration {
        Duration::from_nanos(self.started.get().map_or(0, |it| clock_nanos().saturating_sub(it.at)))
    }

    /// Fails unless it has started, has tasks left, and has room.
    pub(super) fn join(&self) -> bool {
        let Some(started) = self.started.get().filter(|it| it.is_open()) else {
            return false;
        };
        let has_room = |members: u64| (1..started.most_threads).contains(&member_count(members));
        tally::add(Operation::JobWrite);
        self.members.fetch_update(AcqRel, Relaxed, |it| has_room(it).then_some(it + 1)).is_ok()
    }

    /// Runs tasks until none is left, starting with those at `place` among `places`. The last member
    /// to leave gets the outcome.
    pub(super) fn work(&self, place: usize, places: usize) -> Option<Result<(), Failure>> {
        let started = self.started.get().expect("only a job that has started has members");
        tally::add(Operation::Member);
        let Some(parts) = &started.parts else {
            if started.tasks > 0 {
                self.run(&mut std::iter::once(0..started.tasks));
            }
            let elapsed = Duration::from_nanos(clock_nanos() - started.at);
            return Some(self.finish(Timing { elapsed, work: elapsed }));
        };
        let arrival = clock_nanos();
        if !self.run(&mut parts.chunks(place, places)) {
            parts.abandon();
        }
        let now = clock_nanos();
        let change = ((now - arrival) << MEMBER_BITS).wrapping_sub(1);
        tally::add(Operation::JobWrite);
        let members = self.members.fetch_add(change, AcqRel).wrapping_add(change);
        (member_count(members) == 0).then(|| {
            let [elapsed, work] =
                [now - started.at, members >> MEMBER_BITS].map(Duration::from_nanos);
            self.finish(Timing { elapsed, work })
        })
    }

    /// Tells whether all went well.
    fn run(&self, chunks: &mut dyn Iterator<Item = Range<u64>>) -> bool {
        let ran = catch_unwind(AssertUnwindSafe(|| self.work.run(&self.context, chunks)));
        ran.unwrap_or_else(|_| Err(BUG.into())).inspect_err(|message| self.fail(message)).is_ok()
    }

    fn fail(&self, message: &str) {
        if !self.failed.swap(true, Relaxed) {
            self.context.report(message);
        }
    }

    /// Lets go of the buffers before the event ends, so that whoever waits for it and then releases
    /// a buffer sees its destructor callbacks run.
    fn finish(&self, timing: Timing) -> Result<(), Failure> {
        let pass = fork_gate::enter();
        let holds = std::mem::take(&mut *unpoisoned(self.holds.lock()));
        let record = AssertUnwindSafe(|| self.work.finished(timing, &holds, self.trace.get()));
        let finished = catch_unwind(record);
        drop(pass);
        drop(holds);
        if self.failed.load(Relaxed) || finished.is_err() { Err(Failure::FAULT) } else { Ok(()) }
    }
}

fn member_count(members: u64) -> usize {
    (members % (1 << MEMBER_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threads_wanted(cost: Cost, thread_limit: usize, cores: usize) -> usize {
        Started::new(Size { tasks: 1 << 20, cost }, thread_limit, cores).threads_wanted
    }

    #[test]
    fn threads_are_wanted_in_proportion_to_the_work() {
        let wanted = |micros: u64| threads_wanted(Cost::Measured(1000 * micros), 128, 128);
        assert_eq!([1, 5, 50, 300, 1100, 100_000].map(wanted), [1, 2, 2, 16, 64, 128]);
    }

    #[test]
    fn no_more_are_wanted_than_there_are_cores_or_than_the_queue_allows() {
        assert_eq!(threads_wanted(Cost::Unknown, 64, 2), 2);
        assert_eq!(threads_wanted(Cost::Unknown, 3, 2048), 3);
        assert_eq!(threads_wanted(Cost::Unknown, 2048, 2048), 2048);
    }
}
