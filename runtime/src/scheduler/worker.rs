//! The life of a worker: it answers the calls to its slot, spins for a moment, and sleeps.

use std::io;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::Duration;

use heddle_os::affinity::{self, Affinity};
use heddle_os::{fork_gate, threads};

use super::pool::{Invitation, Pool};
use super::slot::Activity;
use super::tally::{self, Operation};
use super::{Job, lock, unpoisoned};
use crate::{Failure, device};

/// How long a worker spins for more work before it sleeps.
const SPIN: Duration = Duration::from_micros(200);
/// The same where a quota grants less time than the threads could use, which spinning would waste.
const RATIONED_SPIN: Duration = Duration::from_micros(10);
const STACK_BYTES: usize = 4 << 20;

enum Call {
    Join(Invitation),
    StartReady,
}

struct Worker {
    pool: &'static Pool,
    index: usize,
    spin: Duration,
}

pub fn spawn(pool: &'static Pool, index: usize) -> io::Result<Thread> {
    let spin = match index < pool.cores() {
        true if device::is_rationed() => RATIONED_SPIN,
        true => SPIN,
        // It has no core of its own to spin on.
        false => Duration::ZERO,
    };
    threads::spawn(&format!("heddle-{index}"), STACK_BYTES, move || {
        Worker { pool, index, spin }.serve();
    })
}

impl Worker {
    fn serve(&self) {
        let slot = self.pool.slot(self.index);
        let pass = fork_gate::enter();
        affinity::use_the_node_of(self.index, self.pool.cores());
        drop(pass);
        *unpoisoned(slot.affinity.lock()) = Some(Affinity::of_this_thread());
        slot.lock().thread = Some(thread::current());
        loop {
            match self.next_call() {
                Call::StartReady => self.run_ready(None),
                Call::Join(invitation) => self.help(invitation),
            }
        }
    }

    fn next_call(&self) -> Call {
        let Self { pool, index, spin } = *self;
        let slot = pool.slot(index);
        let mut is_tired = false;
        // Later it only answers calls, so that tiny commands are left to the host.
        let mut looks_unasked = true;
        loop {
            let mut state = slot.lock();
            slot.reset_bell();
            let is_called = std::mem::take(&mut state.is_called_for_ready);
            let may_work = state.borrowers == 0 && pool.may_work(index);
            let has_ready = (is_called || looks_unasked) && pool.has_ready();
            let invitation = state.invitation.take();
            let has_work = has_ready || invitation.is_some();
            state.worker = match may_work {
                true if has_work => Activity::Working,
                true if !is_tired => Activity::Looking,
                _ => Activity::Asleep,
            };
            let activity = state.worker;
            drop(state);

            // Someone else has to do what this worker leaves.
            if has_work && !may_work || has_ready && invitation.is_some() {
                pool.call_monitor();
            }
            looks_unasked = false;
            match activity {
                Activity::Working => return invitation.map_or(Call::StartReady, Call::Join),
                Activity::Looking => is_tired = slot.spin(spin, || !pool.may_work(index)),
                Activity::Asleep => {
                    drop(invitation);
                    self.sleep();
                    is_tired = false;
                }
            }
        }
    }

    fn sleep(&self) {
        let slot = self.pool.slot(self.index);
        while slot.lock().worker == Activity::Asleep {
            tally::add(Operation::Sleep);
            thread::park();
        }
        unpoisoned(slot.affinity.lock()).iter_mut().for_each(Affinity::restore);
    }

    fn help(&self, Invitation { job, further }: Invitation) {
        // For dropping the job.
        tally::add(Operation::JobWrite);
        if !job.join() {
            return;
        }
        self.pool.invite(&job, further);
        if let Some(outcome) = self.pool.work(&job, self.index) {
            self.run_ready(Some((job, outcome)));
        }
    }

    /// Ends a job, if there is one, and starts ready commands for as long as it is the last to leave.
    fn run_ready(&self, mut ended: Option<(Arc<Job>, Result<(), Failure>)>) {
        loop {
            let mut state = lock();
            if let Some((job, outcome)) = ended {
                state.end_job(job, outcome);
            }
            if !state.pool.is_some_and(|pool| std::ptr::eq(pool, self.pool)) {
                // A native kernel has forked, and this is the child, which has a pool of its own.
                drop(state);
                loop {
                    thread::park();
                }
            }
            let may_work = self.pool.may_work(self.index);
            let Some(job) = may_work.then(|| state.take_ready(|_| true)).flatten() else {
                state.uncalled = state.ready.len();
                return state.call_workers();
            };
            drop(state);
            let Some(outcome) = self.pool.lead(&job, self.index) else { return };
            ended = Some((job, outcome));
        }
    }
}
