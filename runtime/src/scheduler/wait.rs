//! A caller that waits for commands, and meanwhile works on them.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use heddle_os::fork_gate;
use heddle_os::traps::Unblocked;

use super::pool::{HOST_SLOT, Pool};
use super::slot::Borrowed;
use super::{Job, Locked, Order, Runnable, lock};
use crate::event::EventState;
use crate::{Buffer, Context};

/// How long a caller spins for others to end its command, before it sleeps.
const SPIN: Duration = Duration::from_micros(500);

pub(crate) fn wait(event: &EventState) {
    if !event.has_ended() {
        let in_order = event.queue().is_some_and(|queue| queue.in_order());
        let last = event.key.serial;
        let serials = if in_order { 0..=last } else { last..=last };
        fork_gate::outside(|| wait_for(lock(), event, serials));
    }
}

/// Waits for the context's commands so far that may use the memory.
pub(crate) fn wait_for_users(context: &Context, memory: &Buffer) {
    let users = lock().commands(|job| job.may_use(context, memory));
    for event in users {
        wait(&event);
    }
}

/// Waits for every command that the queue has now.
pub(crate) fn finish(queue: &Order) {
    fork_gate::outside(|| {
        let mut state = lock();
        let mut events = state.unfinished(queue).into_iter();
        let last = state.graph.last_serial();
        while let Some(event) = events.next() {
            wait_for(state, &event, 0..=last);
            if events.len() == 0 {
                break;
            }
            state = lock();
        }
    });
}

/// Returns when the event has ended. Meanwhile the thread works on the commands of the event's
/// queue with these serial numbers, and on no other: one of those might never end until this
/// thread goes on.
fn wait_for(mut state: Locked, event: &EventState, serials: RangeInclusive<u64>) {
    let queue = event.queue().map_or(0, Order::id);
    let mut caller = Caller { borrowed: None, fault_signals: None };
    let mut is_tired = false;
    state.host.waits += 1;
    while !event.has_ended()
        && let Some(pool) = state.pool
    {
        caller.borrowed = caller.borrowed.or_else(|| pool.borrow());
        caller.borrowed.iter().for_each(|it| it.slot.reset_bell());
        let has_slot = caller.borrowed.is_some();
        let is_wanted = |command: &Runnable| {
            (command.queue == queue && serials.contains(&command.key.serial))
                && (has_slot || command.job.needs_no_slot())
                && !command.job.needs_a_worker()
        };
        let mut own = state.running.iter().filter(|it| is_wanted(it));
        if let Some(joined) = own.find(|it| it.job.join()).map(|it| it.job.clone()) {
            (state, is_tired) = (caller.work(state, pool, joined, false), false);
        } else if let Some(taken) = state.take_ready(is_wanted) {
            (state, is_tired) = (caller.work(state, pool, taken, true), false);
        } else if let Some(Borrowed { slot, .. }) = caller.borrowed
            && !is_tired
            && state.ready.is_empty()
            && !state.running.is_empty()
            && state.running.iter().all(|it| is_wanted(it) || it.job.vacancies() == 0)
        {
            // No other work needs the core.
            drop(state);
            is_tired = slot.spin(SPIN, || event.has_ended());
            state = lock();
        } else {
            break;
        }
    }

    drop(caller.borrowed);
    let sleeps = !event.has_ended();
    if sleeps {
        state.add_sleeper(event.key);
        hand_over(&mut state);
    }
    state.call_workers();
    state.after_unlock.calls.monitor |= state.has_vacancies();
    drop(state);
    drop(caller.fault_signals);
    if sleeps {
        event.wake_up.wait();
    }
}

/// Offers the core of a caller that goes to sleep to all work that could use it.
fn hand_over(state: &mut Locked) {
    let running = state.running.iter().map(|it| &it.job);
    let short_handed =
        running.filter(|job| job.members() < job.threads_wanted() && job.vacancies() > 0);
    state.after_unlock.calls.for_running = short_handed.cloned().collect();
    state.after_unlock.calls.leaves_core = true;
    state.uncalled = state.ready.len();
}

struct Caller {
    borrowed: Option<Borrowed>,
    fault_signals: Option<Unblocked>,
}

impl Caller {
    /// Works unlocked, and ends the command if this thread leaves it last.
    fn work(&mut self, state: Locked, pool: &'static Pool, job: Arc<Job>, leads: bool) -> Locked {
        drop(state);
        if job.catches_faults() {
            self.fault_signals.get_or_insert_with(Unblocked::enter);
        }
        let index = self.borrowed.as_ref().map_or(HOST_SLOT, |it| it.index);
        let outcome = if leads { pool.lead(&job, index) } else { pool.work(&job, index) };
        let Some(outcome) = outcome else {
            drop(job);
            return lock();
        };
        let mut state = lock();
        state.end_job(job, outcome);
        state
    }
}
