//! Runs the commands of all queues on the process's cores.
//!
//! One lock guards the graph of unfinished commands ([`graph`]) and the record of which thread does
//! what ([`crew`]). It is held only for bookkeeping. The tasks of a running command are claimed
//! without it ([`job`]), and whatever could block or run the user's code waits until it is released.
//!
//! There are as many *seats* as cores, and a thread computes or spins only while it has one. A
//! caller that waits takes a seat and works on the commands that it waits for.

mod callbacks;
mod crew;
mod fork;
mod graph;
mod job;

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, RangeInclusive};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, LockResult, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use heddle_os::fork_gate;
use heddle_os::traps::Unblocked;
use smallvec::SmallVec;

pub(crate) use self::callbacks::{Awaited, Progress};
use self::crew::Crew;
use self::graph::Graph;
pub(crate) use self::graph::{Key, Order, Placement};
pub(crate) use self::job::Job;
use crate::event::EventState;
use crate::{Error, Event, Status};

/// How long a waiting caller spins for others to end its command, before it sleeps.
const CALLER_SPIN: Duration = Duration::from_micros(500);
/// Spinning for longer than this offers the core to other threads.
const POLITE_AFTER: Duration = Duration::from_micros(30);
/// How far a caller looks among the ready commands for one of its own.
const SEARCH_DEPTH: usize = 64;

/// A panic under a lock is a bug that is reported where it is caught. Later calls still try.
pub(crate) fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a value on cache lines of its own.
#[repr(align(128))]
struct Apart<T>(T);

static STATE: LazyLock<Apart<Mutex<State>>> = LazyLock::new(|| Apart(Mutex::default()));

/// Changes when spinning threads should look for work.
static SIGNAL: Apart<AtomicU32> = Apart(AtomicU32::new(0));

#[derive(Default)]
pub(crate) struct State {
    graph: Graph,
    /// Commands that wait only for a thread.
    ready: VecDeque<Ticket>,
    running: Vec<Running>,
    crew: Crew,
    callbacks: callbacks::Callbacks,
    after_unlock: AfterUnlock,
    /// This process is a fresh copy of the one that the rest describes.
    forked: bool,
}

struct Ticket {
    key: Key,
    /// Tells queues apart.
    queue: usize,
    job: Arc<Job>,
}

struct Running {
    ticket: Ticket,
    /// How many threads have joined.
    joined: usize,
    /// The parts that some thread has as its own.
    owned: u64,
}

impl Running {
    fn vacancies(&self) -> usize {
        let job = &self.ticket.job;
        if self.joined < job.threads && job.is_open() { job.threads - self.joined } else { 0 }
    }

    fn assign(&mut self) -> Shift {
        self.joined += 1;
        let part = self.ticket.job.choose_part(&mut self.owned);
        Shift { key: self.ticket.key, job: self.ticket.job.clone(), part }
    }
}

/// One thread's membership in a running job.
struct Shift {
    key: Key,
    job: Arc<Job>,
    part: usize,
}

#[derive(Default)]
struct AfterUnlock {
    unpark: SmallVec<[Thread; 2]>,
    wake: Vec<Arc<EventState>>,
    /// Dropping a job may free code, or call a buffer's destructor callbacks.
    discard: SmallVec<[Arc<Job>; 2]>,
}

pub(crate) struct Locked(Option<MutexGuard<'static, State>>);

pub(crate) fn lock() -> Locked {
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
        let AfterUnlock { unpark, wake, discard } = &self.after_unlock;
        if unpark.is_empty() && wake.is_empty() && discard.is_empty() {
            return;
        }
        let AfterUnlock { unpark, wake, discard } = std::mem::take(&mut self.after_unlock);
        self.0 = None;
        unpark.iter().for_each(Thread::unpark);
        for event in wake {
            let _ = event.wake_up.set(());
        }
        drop(discard);
    }
}

impl State {
    /// How many more threads could work now.
    fn demand(&self) -> usize {
        self.ready.len() + self.running.iter().map(Running::vacancies).sum::<usize>()
    }

    /// Joins a running command that `wanted` accepts, or else starts one.
    fn take(&mut self, wanted: impl Fn(&Ticket) -> bool) -> Option<Shift> {
        let mut open =
            self.running.iter_mut().filter(|it| wanted(&it.ticket) && it.vacancies() > 0);
        if let Some(running) = open.find(|running| running.ticket.job.join()) {
            return Some(running.assign());
        }
        let index = self.ready.iter().take(SEARCH_DEPTH).position(wanted)?;
        let ticket = self.ready.remove(index)?;
        self.advance(ticket.key, Status::Running);
        ticket.job.start();
        Some(self.running.push_mut(Running { ticket, joined: 0, owned: 0 }).assign())
    }
}

impl Locked {
    /// Calls for help, works unlocked, and ends the command if this thread leaves it last.
    fn work(mut self, shift: Shift) -> Self {
        if shift.job.is_tiny() && self.ready.is_empty() {
            self.watch_if_needed();
        } else {
            self.recruit();
        }
        drop(self);
        let Shift { key, job, part } = shift;
        let outcome = job.work(part);
        drop(job);
        let mut state = lock();
        // The command is gone if a native kernel forked and this is the child.
        if let Some(outcome) = outcome
            && let Some(index) = state.running.iter().position(|it| it.ticket.key == key)
        {
            let job = state.running.remove(index).ticket.job;
            state.after_unlock.discard.push(job);
            state.end(key, outcome);
        }
        state
    }

    /// Spins unlocked until `done`, a signal or the time limit. Tells whether time ran out.
    fn spin(mut self, limit: Duration, done: impl Fn() -> bool) -> (Self, bool) {
        let seen = SIGNAL.0.load(Ordering::Relaxed);
        self.crew.spinning += 1;
        drop(self);
        let start = Instant::now();
        let mut timed_out = false;
        'spin: while !timed_out {
            for _ in 0..32 {
                if done() || SIGNAL.0.load(Ordering::Relaxed) != seen {
                    break 'spin;
                }
                std::hint::spin_loop();
            }
            let elapsed = start.elapsed();
            if elapsed > POLITE_AFTER {
                std::thread::yield_now();
            }
            timed_out = elapsed > limit;
        }
        let mut state = lock();
        state.crew.spinning -= 1;
        (state, timed_out && SIGNAL.0.load(Ordering::Relaxed) == seen)
    }

    /// Returns when the event has ended. Meanwhile the thread works on the commands of the event's
    /// queue with these serial numbers, and on no other: one of those might never end until this
    /// thread goes on.
    fn wait(mut self, event: &EventState, serials: RangeInclusive<u64>) {
        let queue = event.queue().map_or(0, Order::id);
        let (mut seated, mut tired) = (false, false);
        let mut fault_signals = None;
        while !event.has_ended() {
            seated = seated || self.crew.seat_caller();
            let wanted = |ticket: &Ticket| {
                (ticket.queue == queue && serials.contains(&ticket.key.serial))
                    && (seated || ticket.job.needs_no_seat())
                    && !ticket.job.needs_a_worker()
            };
            if let Some(shift) = self.take(wanted) {
                if shift.job.catches_faults() {
                    fault_signals.get_or_insert_with(Unblocked::enter);
                }
                (self, tired) = (self.work(shift), false);
            } else if seated && !tired && !self.running.is_empty() && self.demand() == 0 {
                (self, tired) = self.spin(CALLER_SPIN, || event.has_ended());
            } else {
                self.add_sleeper(event.key);
                break;
            }
        }
        self.crew.callers -= usize::from(seated);
        self.recruit();
        let sleeps = !event.has_ended();
        drop(self);
        drop(fault_signals);
        if sleeps {
            event.wake_up.wait();
        }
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
    let tiny = job.as_ref().is_none_or(|job| job.is_tiny());
    let mut state = lock();
    state.crew.start()?;
    let event = state.add_command(queue, job, placement, after);
    match (waits, tiny) {
        (true, _) => {}
        (false, true) => state.watch_if_needed(),
        (false, false) => state.recruit(),
    }
    Ok(event)
}

pub(crate) fn wait(event: &EventState) {
    if !event.has_ended() {
        let in_order = event.queue().is_some_and(|queue| queue.in_order());
        let last = event.key.serial;
        let serials = if in_order { 0..=last } else { last..=last };
        fork_gate::outside(|| lock().wait(event, serials));
    }
}

/// Waits for every command that the queue has now.
pub(crate) fn finish(queue: &Order) {
    fork_gate::outside(|| {
        let mut state = lock();
        let mut events = state.unfinished(queue).into_iter();
        let last = state.graph.last_serial();
        while let Some(event) = events.next() {
            state.wait(&event, 0..=last);
            if events.len() == 0 {
                break;
            }
            state = lock();
        }
    });
}
