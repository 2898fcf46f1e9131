//! The thread that makes up for calls that were not made.
//!
//! A tiny command calls no worker, a job calls only as many as its estimate asks for, and the host's
//! core is left to the host. Each is a bet. While there is work that more threads could share, the
//! monitor naps, and then calls workers to whatever has waited. With no such work it sleeps.

use std::io;
use std::thread::{self, Thread};
use std::time::Duration;

use heddle_os::{affinity, threads};

use super::pool::Pool;
use super::{Key, State, lock};

const NAP: Duration = Duration::from_millis(1);
/// A host that submits this many commands during a nap is using its core.
const BUSY_HOST: u64 = 16;
/// For how many naps tiny commands are left to a busy host. A worker that runs them as they come
/// slows the host by more than it takes to run them.
const PATIENCE: u32 = 10;
/// A job that has run for this long may be waiting for threads that it has not been given.
const SPARES_AFTER: Duration = Duration::from_millis(10);
const STACK_BYTES: usize = 1 << 20;

/// What there was before a nap.
#[derive(Clone, Copy)]
struct Sight {
    serial: u64,
    waits: u64,
    first_ready: Option<Key>,
    /// For how many naps in a row that command has been first in line.
    stale_naps: u32,
}

pub fn spawn(pool: &'static Pool) -> io::Result<Thread> {
    threads::spawn("heddle-monitor", STACK_BYTES, move || {
        affinity::use_the_devices_cores();
        loop {
            while !pool.is_monitored() {
                thread::park();
            }
            let mut before = Some(lock().sight());
            while let Some(sight) = before {
                thread::sleep(NAP);
                before = lock().after_nap(pool, sight);
            }
        }
    })
}

impl State {
    fn sight(&self) -> Sight {
        let first_ready = self.ready.front().map(|command| command.key);
        Sight {
            serial: self.graph.last_serial(),
            waits: self.host.waits,
            first_ready,
            stale_naps: 0,
        }
    }

    /// `None` if the monitor may sleep.
    fn after_nap(&mut self, pool: &Pool, before: Sight) -> Option<Sight> {
        let mut now = self.sight();
        let submitted = now.serial - before.serial;
        if !self.has_vacancies() {
            // A host that keeps submitting would only have to wake it again.
            if submitted == 0 {
                pool.dismiss_monitor();
            }
            return (submitted > 0).then_some(now);
        }

        if now.first_ready.is_some() && now.first_ready == before.first_ready {
            now.stale_naps = before.stale_naps.saturating_add(1);
        }
        let is_tiny = self.ready.front().is_some_and(|command| command.job.is_tiny());
        let is_overdue = now.stale_naps >= if is_tiny { PATIENCE } else { 1 };
        let host_is_busy = submitted >= BUSY_HOST || now.waits != before.waits;
        self.host.seems_away |= !host_is_busy || is_overdue && self.running.is_empty();
        if is_overdue || !host_is_busy {
            self.uncalled = self.ready.len();
            self.call_workers();
        }

        let calls = &mut self.after_unlock.calls;
        (calls.leaves_core, calls.includes_spares) = (true, is_overdue);
        for command in self.running.iter().filter(|it| it.job.vacancies() > 0) {
            let age = command.job.age();
            if age >= NAP {
                calls.for_running.push(command.job.clone());
                calls.includes_spares |= age >= SPARES_AFTER;
            }
        }
        Some(now)
    }
}
