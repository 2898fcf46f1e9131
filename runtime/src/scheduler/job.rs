//! Shares the tasks of one command among threads.
//!
//! The tasks are cut into one part for each thread. A thread claims chunks of its own part from an
//! atomic counter, and then of the others. It asks for the same part in every job, so launches over
//! the same data find it in the same core's cache.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use heddle_os::{clock_nanos, fork_gate};
use smallvec::SmallVec;

use super::unpoisoned;
use crate::command::{Holds, Work};
use crate::{Context, Failure};

/// Below this many nanoseconds, handing work to another core takes as long as doing it.
const TINY: u64 = 4_000;
/// The nanoseconds that a chunk should take at least.
const LEAST_CHUNK: u64 = 1_000;
/// A chunk is this fraction of what its part has left, so that chunks are few, and the last short.
const CHUNK_FRACTION: u64 = 8;
const MAX_PARTS: u64 = u64::BITS as u64;

thread_local! {
    static USUAL_PART: Cell<usize> = const { Cell::new(0) };
}

#[repr(C)]
struct Part {
    /// Keeps the counter off other cache lines. Aligning the type would slow its allocation.
    _gap: [u64; 8],
    next: AtomicU64,
    end: u64,
}

pub(crate) struct Job {
    work: Work,
    context: Arc<Context>,
    holds: Mutex<Holds>,
    /// In nanoseconds, and `u64::MAX` if unknown.
    cost: u64,
    /// The most threads that it can use.
    pub(super) threads: usize,
    least_chunk: u64,
    /// The threads that have joined and not left.
    members: AtomicUsize,
    /// Every task is claimed.
    closed: AtomicBool,
    failed: AtomicBool,
    started: AtomicU64,
    parts: SmallVec<[Part; 2]>,
}

impl Job {
    pub fn new(work: Work, holds: Holds, context: Arc<Context>, threads: usize) -> Self {
        let (tasks, cost) = (work.tasks(), work.cost().unwrap_or(u64::MAX));
        // An estimate may be far too low, so even a tiny job stays open to helpers.
        let threads = tasks.min(threads as u64);
        let count = (cost / (TINY / 2)).clamp(1, threads.min(MAX_PARTS));
        let least_chunk = match threads {
            1 => tasks,
            _ => (tasks / (cost / LEAST_CHUNK).max(4 * threads)).max(1),
        };
        let bound = |index: u64| tasks / count * index + (tasks % count).min(index);
        let part = |at| Part { _gap: [0; 8], next: AtomicU64::new(bound(at)), end: bound(at + 1) };
        Self {
            work,
            context,
            holds: Mutex::new(holds),
            cost,
            threads: threads as usize,
            least_chunk,
            members: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            failed: AtomicBool::new(false),
            started: AtomicU64::new(0),
            parts: (0..count).map(part).collect(),
        }
    }

    pub(super) fn is_tiny(&self) -> bool {
        self.cost < TINY
    }

    /// A caller that waits for a copy does it itself, even while kernels hold every core.
    pub(super) fn needs_no_seat(&self) -> bool {
        matches!(self.work, Work::Transfer(_))
    }

    /// The host's functions expect a whole thread's stack, which a caller that waits may not have.
    pub(super) fn needs_a_worker(&self) -> bool {
        matches!(self.work, Work::Host(_))
    }

    pub(super) fn catches_faults(&self) -> bool {
        matches!(self.work, Work::Launch(_)) && self.context.settings().traps
    }

    pub(super) fn is_open(&self) -> bool {
        !self.closed.load(Relaxed)
    }

    /// Makes the caller the first member.
    pub(super) fn start(&self) {
        self.members.store(1, Relaxed);
        self.started.store(clock_nanos(), Relaxed);
    }

    /// Fails if the last member has left.
    pub(super) fn join(&self) -> bool {
        self.members.fetch_update(AcqRel, Relaxed, |count| (count > 0).then_some(count + 1)).is_ok()
    }

    /// Picks the calling thread's own part, and marks it in `owned`.
    pub(super) fn choose_part(&self, owned: &mut u64) -> usize {
        let count = self.parts.len();
        if count == 1 {
            return 0;
        }
        let usual = USUAL_PART.get();
        let mut parts = (usual..usual + count).map(|part| part % count);
        let part = parts.find(|part| *owned >> part & 1 == 0).unwrap_or(usual % count);
        *owned |= 1 << part;
        USUAL_PART.set(part);
        part
    }

    fn claim(&self, part: &Part) -> Option<Range<u64>> {
        let after = |start: u64| {
            let left = part.end - start;
            start + (left / CHUNK_FRACTION).max(self.least_chunk).min(left)
        };
        let step = |start: u64| (start < part.end).then(|| after(start));
        part.next.fetch_update(Relaxed, Relaxed, step).ok().map(|start| start..after(start))
    }

    /// Runs tasks until none is left. The last member to leave gets the outcome.
    pub(super) fn work(&self, own: usize) -> Option<Result<(), Failure>> {
        let (before, after) = self.parts.split_at(own);
        let parts = after.iter().chain(before);
        let mut chunks = parts.flat_map(|part| std::iter::from_fn(|| self.claim(part)));
        let ran = catch_unwind(AssertUnwindSafe(|| self.work.run(&self.context, &mut chunks)));
        self.closed.store(true, Relaxed);
        if let Err(message) = ran.unwrap_or_else(|_| Err("a bug in Heddle ended a command".into()))
        {
            self.parts.iter().for_each(|part| part.next.store(part.end, Relaxed));
            if !self.failed.swap(true, Relaxed) {
                self.context.report(&message);
            }
        }
        (self.members.fetch_sub(1, AcqRel) == 1).then(|| self.finish())
    }

    /// Lets go of the buffers before the event ends, so that whoever waits for it and then releases
    /// a buffer sees its destructor callbacks run.
    fn finish(&self) -> Result<(), Failure> {
        let elapsed = Duration::from_nanos(clock_nanos() - self.started.load(Relaxed));
        let record = AssertUnwindSafe(|| self.work.finished(elapsed));
        let pass = fork_gate::enter();
        let finished = catch_unwind(record);
        let holds = std::mem::take(&mut *unpoisoned(self.holds.lock()));
        drop(pass);
        drop(holds);
        if self.failed.load(Relaxed) || finished.is_err() { Err(Failure::FAULT) } else { Ok(()) }
    }
}
