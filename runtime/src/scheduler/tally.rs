//! Counts what launches cost in shared memory and system calls, for `benches/scheduler.rs`.
//!
//! Without the feature `tally`, nothing is counted.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// A thread has worked on a job.
    Member,
    /// The lock that all threads share.
    GraphLock,
    /// An atomic write to a line that all members of a job share.
    JobWrite,
    /// The lock of one slot, which its worker shares with whoever calls it.
    SlotLock,
    /// A try for a chunk of the thread's own part, and of another's.
    OwnClaim,
    Steal,
    /// One system call each.
    Wake,
    Sleep,
    Yield,
    /// Three: two to bar a worker from a core, and one to undo that.
    Affinity,
}

const KINDS: usize = Operation::Affinity as usize + 1;
static COUNTS: [AtomicU64; KINDS] = [const { AtomicU64::new(0) }; KINDS];

#[inline]
pub(crate) fn add(operation: Operation) {
    if cfg!(feature = "tally") {
        COUNTS[operation as usize].fetch_add(1, Relaxed);
    }
}

/// How many there have been since the last call.
pub fn take(operation: Operation) -> u64 {
    COUNTS[operation as usize].swap(0, Relaxed)
}
