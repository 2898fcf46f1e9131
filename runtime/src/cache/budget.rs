//! What a kernel may spend on looking for better code, which may well not be there.
//!
//! It earns a small share of the time that it runs, and some of what better code has saved. So the
//! search never makes a run much slower than it would have been, however short that is.

use std::time::Duration;

/// A kernel earns this fraction of its work.
const PATIENCE: f64 = 0.05;
/// And this fraction of what it saves.
const REINVESTED: f64 = 0.25;

/// All times are in seconds, and summed over the threads.
#[derive(Default)]
pub struct Budget {
    earned: f64,
    spent: f64,
}

impl Budget {
    /// For a launch on code that is `speedup` times as fast as it was before trials.
    pub fn earn(&mut self, work: Duration, speedup: f64) {
        let saved = (speedup - 1.0).clamp(0.0, 1.0);
        self.earned += work.as_secs_f64() * (PATIENCE + saved * REINVESTED);
    }

    pub fn spend(&mut self, time: Duration) {
        self.spent += time.as_secs_f64();
    }

    pub fn allows(&self, time: Duration) -> bool {
        self.spent + time.as_secs_f64() <= self.earned
    }
}
