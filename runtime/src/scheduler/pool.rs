//! The [slots](super::slot), and which of them are called to which work.
//!
//! The first is the host's: its thread needs a core too, so that worker runs only while the host is
//! *away*, asleep in a wait or heedless of its commands. Slots beyond the number of cores are *spare*.
//! Only the monitor calls those, for work that does not end without them.
//!
//! A job that wants `k` threads cuts the other slots into `k` even *shares*, and gets one worker from
//! each. A worker starts on the tasks that lie where its slot lies among all. So whatever `k` is, a
//! range of a buffer stays with the same few neighbouring workers, which are those that first touched it.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use heddle_os::fork_gate;

use super::slot::{Activity, Borrowed, Slot, SlotGuard};
use super::tally::{self, Operation};
use super::{Apart, Job, monitor, unpoisoned, worker};
use crate::{Failure, device};

/// The most workers that one thread wakes. They wake the next.
pub const FAN_OUT: usize = 4;
pub const HOST_SLOT: usize = 0;

/// Asks a worker to help with a job.
pub struct Invitation {
    pub job: Arc<Job>,
    /// The shares that it first invites workers from, modulo their number.
    pub further: Range<usize>,
}

/// The threads that someone under the graph's lock has found a need for.
#[derive(Default)]
pub struct Calls {
    /// How many workers should each start a ready command.
    pub for_ready: usize,
    /// Running jobs that should get every idle worker.
    pub for_running: Vec<Arc<Job>>,
    pub monitor: bool,
    pub includes_spares: bool,
    /// The thread that calls will not go on computing, so a worker may have its core.
    pub leaves_core: bool,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.for_ready == 0 && self.for_running.is_empty() && !self.monitor && !self.leaves_core
    }
}

pub struct Pool {
    slots: Box<[Slot]>,
    cores: usize,
    /// Copies of what the graph's lock guards. The monitor makes up for a stale one.
    has_ready: Apart<AtomicBool>,
    host_is_away: Apart<AtomicBool>,
    monitor: OnceLock<Thread>,
    is_monitored: AtomicBool,
}

impl Pool {
    /// Starts the monitor and one worker, so that commands run even if no further thread is granted.
    /// A pool lasts as long as its process.
    pub fn start() -> io::Result<&'static Self> {
        let (has_ready, host_is_away, monitor, is_monitored) = Default::default();
        let slots = (0..device::threads()).map(|_| Slot::default()).collect();
        let cores = device::cores().min(device::threads());
        let pool = Self { slots, cores, has_ready, host_is_away, monitor, is_monitored };
        let pool: &'static Self = Box::leak(Box::new(pool));
        let _ = pool.monitor.set(monitor::spawn(pool)?);
        let first = 1 % cores;
        pool.slots[first].lock().thread = Some(worker::spawn(pool, first)?);
        Ok(pool)
    }

    /// How many slots are not spare.
    pub fn cores(&self) -> usize {
        self.cores
    }

    pub fn slot(&self, index: usize) -> &Slot {
        &self.slots[index]
    }

    pub fn publish(&self, has_ready: bool, host_is_away: bool) {
        for (flag, value) in [(&self.has_ready.0, has_ready), (&self.host_is_away.0, host_is_away)]
        {
            // A store would take the line from its readers even if it changed nothing.
            if flag.load(Relaxed) != value {
                flag.store(value, Relaxed);
            }
        }
    }

    pub fn has_ready(&self) -> bool {
        self.has_ready.0.load(Relaxed)
    }

    /// Whether the slot's worker may take on new work.
    pub fn may_work(&self, index: usize) -> bool {
        !self.slots[index].seems_borrowed()
            && (index != HOST_SLOT || self.host_is_away.0.load(Relaxed))
    }

    /// An idle slot for a caller that waits: the host's, if possible.
    pub fn borrow(&'static self) -> Option<Borrowed> {
        for (index, slot) in self.slots.iter().enumerate().filter(|(_, slot)| slot.seems_idle()) {
            let mut state = slot.lock();
            if state.is_idle() {
                state.borrowers += 1;
                return Some(Borrowed { slot, index });
            }
        }
        None
    }

    /// Its worker first finishes the job that it is in.
    pub fn borrow_last_core(&'static self) -> Option<Borrowed> {
        let index = Some(self.cores - 1).filter(|&index| index != HOST_SLOT)?;
        let slot = &self.slots[index];
        slot.lock().borrowers += 1;
        Some(Borrowed { slot, index })
    }

    /// Starts a job on the thread that has the slot, calls for help and works. The last member to
    /// leave a job gets its outcome.
    pub fn lead(&'static self, job: &Arc<Job>, index: usize) -> Option<Result<(), Failure>> {
        job.start(self.cores);
        let shares = job.threads_wanted();
        if shares > 1 {
            let own = self.place(index) * shares / self.cores;
            self.invite(job, own + 1..own + shares);
        }
        // The estimate may be far too low.
        if shares < job.most_threads() {
            self.call_monitor();
        }
        self.work(job, index)
    }

    /// For a member of the job.
    pub fn work(&self, job: &Job, index: usize) -> Option<Result<(), Failure>> {
        job.work(self.place(index), self.cores)
    }

    /// A spare slot stands in for another.
    fn place(&self, index: usize) -> usize {
        if index < self.cores { index } else { index % self.cores }
    }

    /// Gets a worker from each of these shares, by way of a tree.
    pub fn invite(&'static self, job: &Arc<Job>, shares: Range<usize>) {
        let branch = shares.len().div_ceil(FAN_OUT).max(1);
        for start in shares.clone().step_by(branch) {
            let end = shares.end.min(start + branch);
            // The first that can come at once takes over the rest of the branch.
            for share in start..end {
                if self.invite_one(job, share % job.threads_wanted(), share + 1..end) {
                    break;
                }
            }
        }
    }

    /// Tells whether the worker is coming now. One that is busy comes later, and invites nobody.
    fn invite_one(&'static self, job: &Arc<Job>, share: usize, further: Range<usize>) -> bool {
        let start = |share: usize| (share * self.cores).div_ceil(job.threads_wanted());
        let is_free = |&index: &usize| self.slots[index].seems_idle() && self.may_work(index);
        let index = (start(share)..start(share + 1)).find(is_free).unwrap_or(start(share + 1) - 1);
        let slot = &self.slots[index];
        let mut state = slot.lock();
        if state.borrowers > 0 {
            // A caller that spins there decides for itself.
            slot.ring();
            return false;
        }
        if !self.may_work(index) {
            drop(state);
            self.call_monitor();
            return false;
        }
        let comes_now = state.worker != Activity::Working;
        let further = if comes_now { further } else { 0..0 };
        tally::add(Operation::JobWrite);
        let displaced = state.invitation.replace(Invitation { job: job.clone(), further });
        let is_awake = self.wake(index, state, false);
        if displaced.is_some_and(|earlier| earlier.job.vacancies() > 0) {
            self.call_monitor();
        }
        comes_now && is_awake
    }

    /// To be called without the graph's lock.
    pub fn make_calls(&'static self, calls: Calls) {
        let Calls { for_ready, for_running, monitor, includes_spares, leaves_core } = calls;
        let end = if includes_spares { self.slots.len() } else { self.cores };
        // The host's slot comes last, but before the spare ones.
        let mut candidates = (1..self.cores).chain([HOST_SLOT]).chain(self.cores..end);
        let mut next_idle =
            || candidates.find_map(|index| Some((index, self.lock_if_idle(index)?)));

        let mut falls_short = false;
        for _ in 0..for_ready {
            let Some((index, mut state)) = next_idle() else {
                falls_short = true;
                break;
            };
            state.is_called_for_ready = true;
            self.wake(index, state, leaves_core);
        }
        for job in &for_running {
            for _ in 0..job.vacancies() {
                let Some((index, mut state)) = next_idle() else { break };
                state.invitation = Some(Invitation { job: job.clone(), further: 0..0 });
                self.wake(index, state, leaves_core);
            }
        }
        if monitor || falls_short {
            self.call_monitor();
        }
    }

    /// A caller that spins there is told to look for work instead.
    fn lock_if_idle(&self, index: usize) -> Option<SlotGuard<'_>> {
        let slot = &self.slots[index];
        if slot.seems_borrowed() {
            slot.ring();
        }
        (slot.seems_idle() && self.may_work(index)).then(|| slot.lock()).filter(|it| it.is_idle())
    }

    /// Has a worker look at its calls. Fails if the system grants it no thread.
    fn wake(&'static self, index: usize, mut state: SlotGuard, leaves_core: bool) -> bool {
        let slot = &self.slots[index];
        if state.worker != Activity::Asleep {
            slot.ring();
            return true;
        }
        state.worker = Activity::Looking;
        let thread = state.thread.clone();
        drop(state);
        let Some(thread) = thread else { return self.start_worker(index) };
        if !leaves_core && let Some(affinity) = &mut *unpoisoned(slot.affinity.lock()) {
            tally::add(Operation::Affinity);
            affinity.avoid_this_core();
        }
        tally::add(Operation::Wake);
        thread.unpark();
        true
    }

    fn start_worker(&'static self, index: usize) -> bool {
        let pass = fork_gate::enter();
        let Err(error) = worker::spawn(self, index) else { return true };
        log::warn!("cannot start a thread: {error}");
        let mut state = self.slots[index].lock();
        (state.worker, state.is_called_for_ready) = (Activity::Asleep, false);
        let invitation = state.invitation.take();
        drop((state, pass));
        drop(invitation);
        self.call_monitor();
        false
    }

    pub fn call_monitor(&self) {
        if !self.is_monitored.load(Relaxed) && !self.is_monitored.swap(true, AcqRel) {
            tally::add(Operation::Wake);
            self.monitor.get().inspect(|thread| thread.unpark());
        }
    }

    pub fn is_monitored(&self) -> bool {
        self.is_monitored.load(Relaxed)
    }

    /// Under the graph's lock, while there are no vacancies: whoever makes one calls again.
    pub fn dismiss_monitor(&self) {
        self.is_monitored.store(false, Relaxed);
    }
}
