//! Decides when a loop that makes no progress is endless.
//!
//! Work-items run one after the other here, so only the host, another command or another sub-group
//! can still write what the loop waits for. They get some time for that.

use std::time::{Duration, Instant};

use heddle_report::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::State;

const PATIENCE: Duration = Duration::from_secs(2);
/// With shared virtual memory, to wait for the host is a proper thing to do.
const PATIENCE_WITH_HOST: Duration = Duration::from_secs(30);
/// The clock is read once in so many trips. A sub-group that works for long between its turns thus
/// does not make another's wait look endless.
const TRIPS_BETWEEN_LOOKS: u64 = 1 << 12;

pub struct Waits {
    patience: Duration,
    /// By work-item, when its present wait was first looked at.
    since: FxHashMap<u64, Instant>,
    /// The loops that have been given up. Other work-items need not try them again.
    endless: FxHashSet<usize>,
}

impl Waits {
    pub fn new(shares_memory_with_host: bool) -> Self {
        let patience = if shares_memory_with_host { PATIENCE_WITH_HOST } else { PATIENCE };
        Self { patience, since: FxHashMap::default(), endless: FxHashSet::default() }
    }

    fn is_endless(&mut self, site: usize, item: u64, idle_trips: u64) -> bool {
        if idle_trips == TRIPS_BETWEEN_LOOKS {
            self.since.insert(item, Instant::now());
        } else if idle_trips > 0
            && idle_trips.is_multiple_of(TRIPS_BETWEEN_LOOKS)
            && self.since[&item].elapsed() > self.patience
        {
            self.endless.insert(site);
        }
        self.endless.contains(&site)
    }
}

impl State {
    /// Tells whether the work-item is to give up, and end.
    pub(super) fn idle(&mut self, site: usize, idle_trips: u64) -> bool {
        if !self.waits.is_endless(site, self.group.item, idle_trips) {
            return false;
        }
        self.group.diverged = true;
        self.report(Kind::EndlessWait, [site, 0, 0], |this| {
            let message = "a loop never ends, since nothing that it waits for can change".into();
            this.finding(Kind::EndlessWait, message, vec![this.own_event("repeated", site)])
        });
        true
    }
}
