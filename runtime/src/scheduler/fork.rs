//! What becomes of the scheduler when the host forks.
//!
//! A forked child has the scheduler's state but none of its threads. The [`fork_gate`] is closed and
//! the scheduler's lock is held across the fork, so that all state is whole, and the child repairs
//! it at its first use of the driver. A child that only calls `exec` or `exit` pays nothing.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;

use heddle_os::fork_gate::{self, Closed};

use super::{Host, STATE, State, unpoisoned};
use crate::Failure;

type Guards = (MutexGuard<'static, State>, Closed);

thread_local! {
    static HELD: Cell<Option<ManuallyDrop<Guards>>> = const { Cell::new(None) };
}

// A fork could interrupt any later way to run something once.
heddle_os::at_load!(register);

extern "C" fn register() {
    extern "C" fn before() {
        // Threads inside the gate may need the lock before they can leave.
        let gate = fork_gate::close();
        HELD.set(Some(ManuallyDrop::new((unpoisoned(STATE.0.lock()), gate))));
    }
    extern "C" fn in_parent() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    extern "C" fn in_child() {
        if let Some((mut state, _gate)) = HELD.take().map(ManuallyDrop::into_inner) {
            state.forked = true;
        }
    }
    heddle_os::threads::on_fork(before, in_parent, in_child);
}

impl State {
    /// Commands that were running are half done, so they fail. The others run as usual.
    pub(super) fn recover_from_fork(&mut self) {
        self.forked = false;
        // Its threads are not there, and its slots may be locked.
        let had_pool = self.pool.take().is_some();
        self.host = Host::default();
        self.callbacks.forget();
        self.graph.forget_sleepers();
        for running in std::mem::take(&mut self.running) {
            self.end(running.key, Err(Failure::CANCELLED));
            self.after_unlock.discard.push(running.job);
        }
        if had_pool {
            // A failure shows at the next command.
            let _ = self.start_pool();
            self.after_unlock.calls.monitor = true;
        }
    }
}
