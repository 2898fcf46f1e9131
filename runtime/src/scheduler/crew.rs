//! The worker threads, and when to wake one.
//!
//! The host's thread needs a core too, so one seat is kept for it unless it sleeps in a wait. Tiny
//! commands wake nobody: the caller will probably wait for them next, and then runs them itself.
//! In case it does neither, one idle worker *watches*: it naps, and starts on whatever is left over.
//!
//! The threads belong to a private rayon pool, but park here. Rayon's own way to wake one thread
//! wakes further ones, which would take the cores from those that have work.

use std::cell::Cell;
use std::thread::{self, Thread};
use std::time::Duration;

use heddle_os::affinity::{self, Affinity};
use heddle_os::fork_gate::{self, Pass};

use super::{Locked, SIGNAL, State, lock};
use crate::{Error, device};

/// How long a worker spins for more work before it parks.
const WORKER_SPIN: Duration = Duration::from_micros(200);
const NAP: Duration = Duration::from_millis(1);
/// A host that submits this many commands during a nap is using its core.
const BUSY_HOST: u64 = 16;
/// For how many naps tiny commands are left to a busy host. A worker that runs them as they come
/// slows the host by more than it takes to run them.
const PATIENCE: u32 = 10;
/// The most workers that one thread wakes. They wake the next.
const FAN_OUT: usize = 4;
const STACK_BYTES: usize = 4 << 20;

thread_local! {
    /// Held until a worker serves, as rayon initializes statics on the way there.
    static STARTING: Cell<Option<Pass>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    Parked,
    Watching,
    Working,
}

struct Worker {
    duty: Duty,
    /// Both are `None` until the thread has started.
    thread: Option<Thread>,
    affinity: Option<Affinity>,
}

#[derive(Default)]
pub(super) struct Crew {
    pool: Option<rayon::ThreadPool>,
    /// One for each seat.
    workers: Vec<Worker>,
    /// The last to park is the first to wake, since its cache is warmest.
    parked: Vec<usize>,
    watcher: Option<usize>,
    /// Workers with a seat, and those of them that look for work.
    working: usize,
    looking: usize,
    /// Callers with a seat, and callers that sleep in a wait.
    pub callers: usize,
    pub sleepers: usize,
    /// Workers and callers that follow the signal.
    pub spinning: usize,
    /// Counts the times that a caller took a seat.
    visits: u64,
    /// For how many naps in a row the same command has been first in line.
    stale_naps: u32,
}

impl Crew {
    /// Starts the threads, unless they run.
    pub fn start(&mut self) -> Result<(), Error> {
        if self.pool.is_some() {
            return Ok(());
        }
        let threads = device::threads();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let builder = builder.thread_name(|index| format!("heddle-{index}"));
        let builder = builder.start_handler(|_| {
            affinity::use_the_devices_cores();
            STARTING.set(Some(fork_gate::enter()));
        });
        let pool =
            heddle_os::threads::with_signals_blocked(|| builder.build()).map_err(|error| {
                Error::Resources(format!("cannot start {threads} threads: {error}"))
            })?;
        pool.spawn_broadcast(|context| serve(context.index()));
        self.pool = Some(pool);
        self.workers = (0..threads)
            .map(|_| Worker { duty: Duty::Parked, thread: None, affinity: None })
            .collect();
        self.parked = (0..threads).rev().collect();
        Ok(())
    }

    pub fn is_started(&self) -> bool {
        self.pool.is_some()
    }

    pub fn seat_caller(&mut self) -> bool {
        let seated = self.has_free_seat();
        self.callers += usize::from(seated);
        self.visits += 1;
        seated
    }

    fn has_free_seat(&self) -> bool {
        self.working + self.callers < device::threads()
    }

    fn worker_seats(&self) -> usize {
        self.workers.len().saturating_sub(self.callers.max(usize::from(self.sleepers == 0)))
    }
}

impl State {
    /// Gets as many threads to the waiting work as there are seats for.
    pub(super) fn recruit(&mut self) {
        self.recruit_up_to(self.crew.worker_seats());
    }

    /// The same, but at least one, for a host that may never wait.
    pub fn recruit_now(&mut self) {
        self.recruit_up_to(self.crew.worker_seats().max(usize::from(self.crew.callers == 0)));
    }

    fn recruit_up_to(&mut self, seats: usize) {
        let demand = self.demand();
        if demand == 0 {
            return;
        }
        if self.crew.spinning > 0 {
            SIGNAL.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        }
        let wanted = demand.saturating_sub(self.crew.looking).min(FAN_OUT);
        for _ in 0..wanted.min(seats.saturating_sub(self.crew.working)) {
            if let Some(index) = self.crew.parked.pop().or_else(|| self.crew.watcher.take()) {
                self.assign(index, Duty::Working);
                // The core of a caller that goes to sleep is the one to use.
                if self.crew.sleepers == 0 {
                    self.crew.workers[index]
                        .affinity
                        .iter_mut()
                        .for_each(Affinity::avoid_this_core);
                }
            }
        }
        self.watch_if_needed();
    }

    /// Makes sure that work which no thread is coming for does not wait long beside a free seat.
    pub(super) fn watch_if_needed(&mut self) {
        if self.crew.watcher.is_none()
            && self.crew.has_free_seat()
            && self.demand() > self.crew.looking
            && let Some(index) = self.crew.parked.pop()
        {
            self.crew.watcher = Some(index);
            self.assign(index, Duty::Watching);
        }
    }

    fn assign(&mut self, index: usize, duty: Duty) {
        self.crew.workers[index].duty = duty;
        match duty {
            Duty::Parked => return self.crew.parked.push(index),
            Duty::Watching => {}
            Duty::Working => {
                self.crew.working += 1;
                self.crew.looking += 1;
            }
        }
        self.after_unlock.unpark.extend(self.crew.workers[index].thread.clone());
    }
}

/// The life of a worker.
fn serve(index: usize) {
    drop(STARTING.take());
    let mut state = lock();
    state.crew.workers[index].thread = Some(thread::current());
    state.crew.workers[index].affinity = Some(Affinity::of_this_thread());
    loop {
        state = match state.crew.workers[index].duty {
            Duty::Working => work(state, index),
            Duty::Watching => watch(state, index),
            Duty::Parked => {
                drop(state);
                thread::park();
                lock()
            }
        };
    }
}

fn work(mut state: Locked, index: usize) -> Locked {
    state.crew.workers[index].affinity.iter_mut().for_each(Affinity::restore);
    let mut tired = false;
    while !tired {
        if let Some(shift) = state.take(|_| true) {
            state.crew.looking -= 1;
            state = state.work(shift);
            state.crew.looking += 1;
        } else if state.crew.working > state.crew.worker_seats() && state.running.is_empty() {
            break;
        } else {
            (state, tired) = state.spin(WORKER_SPIN, || false);
        }
    }
    state.crew.working -= 1;
    state.crew.looking -= 1;
    state.assign(index, Duty::Parked);
    state.watch_if_needed();
    state
}

/// One nap, and the decision after it.
fn watch(state: Locked, index: usize) -> Locked {
    let (serial, visits) = (state.graph.last_serial(), state.crew.visits);
    let first = state.ready.front().map(|ticket| ticket.key);
    drop(state);
    let start = std::time::Instant::now();
    thread::park_timeout(NAP);
    let mut state = lock();
    if state.crew.workers[index].duty != Duty::Watching || start.elapsed() < NAP {
        return state;
    }
    let submitted = state.graph.last_serial() - serial;
    let host_is_busy = submitted >= BUSY_HOST || state.crew.visits != visits;
    let stale = state.ready.front().filter(|ticket| Some(ticket.key) == first);
    let patience = if stale.is_some_and(|ticket| ticket.job.is_tiny()) { PATIENCE } else { 1 };
    state.crew.stale_naps =
        if stale.is_some() { state.crew.stale_naps.saturating_add(1) } else { 0 };
    let starved = state.crew.stale_naps >= patience && state.crew.working == 0;
    let could_help = state.demand() > 0 && state.crew.has_free_seat();
    if could_help && (starved || !host_is_busy) {
        state.crew.watcher = None;
        state.assign(index, Duty::Working);
    } else if !could_help && submitted == 0 {
        state.crew.watcher = None;
        state.assign(index, Duty::Parked);
    }
    state
}
