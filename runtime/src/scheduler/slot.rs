//! A slot: the right to compute, of which there is one for each of the device's threads.
//!
//! Each has a worker, which is started when it is first called. Another thread may *borrow* the slot,
//! and the worker then sleeps. A slot has a lock and cache lines of its own, so a call to one worker
//! disturbs no other.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use heddle_os::affinity::Affinity;

use super::pool::Invitation;
use super::tally::{self, Operation};
use super::unpoisoned;

/// Spinning for longer than this offers the core to other threads.
const POLITE_AFTER: Duration = Duration::from_micros(30);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Asleep,
    /// It spins, or is about to wake.
    Looking,
    Working,
}

#[derive(Default)]
pub struct SlotState {
    pub worker: Activity,
    /// `None` until the worker is started.
    pub thread: Option<Thread>,
    pub borrowers: u32,
    /// The calls that the worker has yet to answer: to help with a job, and to start a ready one.
    pub invitation: Option<Invitation>,
    pub is_called_for_ready: bool,
}

impl SlotState {
    pub fn is_idle(&self) -> bool {
        self.worker != Activity::Working
            && self.borrowers == 0
            && self.invitation.is_none()
            && !self.is_called_for_ready
    }
}

#[derive(Default)]
#[repr(align(128))]
pub struct Slot {
    state: Mutex<SlotState>,
    /// Copies of the state, for a search that takes no lock.
    is_taken: AtomicBool,
    is_borrowed: AtomicBool,
    /// Tells the thread that spins here to look for work.
    bell: AtomicBool,
    /// `None` until the worker has started.
    pub affinity: Mutex<Option<Affinity>>,
}

impl Slot {
    pub fn lock(&self) -> SlotGuard<'_> {
        tally::add(Operation::SlotLock);
        SlotGuard { slot: self, state: unpoisoned(self.state.lock()) }
    }

    pub fn seems_idle(&self) -> bool {
        !self.is_taken.load(Relaxed)
    }

    pub fn seems_borrowed(&self) -> bool {
        self.is_borrowed.load(Relaxed)
    }

    pub fn ring(&self) {
        self.bell.store(true, Relaxed);
    }

    /// To be called under the lock that guards what a later ring would tell of.
    pub fn reset_bell(&self) {
        self.bell.store(false, Relaxed);
    }

    /// Spins until the bell, `done` or the time limit. Tells whether time ran out.
    pub fn spin(&self, limit: Duration, done: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        loop {
            for _ in 0..32 {
                if self.bell.load(Relaxed) || done() {
                    return false;
                }
                std::hint::spin_loop();
            }
            let elapsed = start.elapsed();
            if elapsed > limit {
                return true;
            }
            if elapsed > POLITE_AFTER {
                tally::add(Operation::Yield);
                thread::yield_now();
            }
        }
    }
}

pub struct SlotGuard<'a> {
    slot: &'a Slot,
    state: MutexGuard<'a, SlotState>,
}

impl Deref for SlotGuard<'_> {
    type Target = SlotState;

    fn deref(&self) -> &SlotState {
        &self.state
    }
}

impl DerefMut for SlotGuard<'_> {
    fn deref_mut(&mut self) -> &mut SlotState {
        &mut self.state
    }
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        self.slot.is_taken.store(!self.is_idle(), Relaxed);
        self.slot.is_borrowed.store(self.borrowers > 0, Relaxed);
    }
}

/// A slot that a thread other than its worker has, until this is dropped.
pub struct Borrowed {
    pub slot: &'static Slot,
    pub index: usize,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.slot.lock().borrowers -= 1;
    }
}
