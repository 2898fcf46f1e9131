//! What a kernel may spend on looking for better code, which may well not be there.
//!
//! It earns a small share of the time that it runs, and some of what better code has saved. So the
//! search never makes a run much slower than it would have been, however short that is.

use std::time::Duration;

/// A kernel earns this fraction of its work.
const PATIENCE: u32 = 20;
/// And this fraction of what it saves.
const REINVESTED: u32 = 4;

/// All times are summed over the threads.
#[derive(Default)]
pub struct Budget {
    earned: Duration,
    spent: Duration,
}

impl Budget {
    /// For a launch on code that is `speedup` times as fast as it was before trials.
    pub fn earn(&mut self, work: Duration, speedup: f64) {
        let saved =
            if speedup > 1.0 { work.mul_f64((speedup - 1.0).min(1.0)) } else { Duration::ZERO };
        self.earned = self.earned.saturating_add(work / PATIENCE + saved / REINVESTED);
    }

    pub fn spend(&mut self, time: Duration) {
        self.spent = self.spent.saturating_add(time);
    }

    pub fn allows(&self, time: Duration) -> bool {
        self.spent.saturating_add(time) <= self.earned
    }
}
