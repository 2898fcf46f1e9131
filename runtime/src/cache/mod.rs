//! Compiles a kernel at its first launch, and keeps the code for launches with the same facts.
//!
//! The first code assumes that every size and integer argument stays as it is. Those that then
//! change are left open in the next. A kernel that has run for long enough earns more: code for
//! each recurring set of values, and [trials](tuner) of other plans.

mod code_settings;
pub mod facts;
mod inspect;
mod runners_up;
#[cfg(test)]
mod tests;
mod tuner;
mod variant;

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use code_settings::CodeSettings;
use code_settings::Overrides;
use heddle_compiler::opt::facts::Facts;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tuner::Tuner;
use variant::Variant;

use crate::{Error, Kernel};

/// How many sets of facts one kernel keeps code for. The one used longest ago makes room.
const MAX_ENTRIES: usize = 48;
/// Values get code of their own once they have come this often, and have run for this many times
/// as long as it takes to compile.
const RECURRENCES: u32 = 3;
const HEAT: u32 = 2;

/// The code for one set of facts.
struct Entry {
    facts: Facts,
    any_local_size: bool,
    settings: CodeSettings,
    state: Mutex<State>,
}

struct State {
    tuner: Tuner,
    /// By the hash of a launch's own facts, how often and how long such launches ran here.
    heat: FxHashMap<u64, (u32, Duration)>,
}

/// The code that a launch runs, and where to report its time.
pub struct Selection {
    entry: Arc<Entry>,
    pub variant: Arc<Variant>,
    /// The hash of the launch's own facts, if they say more than the entry's.
    own: Option<u64>,
    items: f64,
}

/// The entries of one kernel, the last used last.
#[derive(Default)]
pub struct Cache(Mutex<Vec<Arc<Entry>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    /// Compiles outside every lock, so two threads may both compile for the same facts.
    pub fn select(
        &self,
        kernel: &Kernel,
        own: Facts,
        settings: CodeSettings,
        items: f64,
    ) -> Result<Selection, Error> {
        let mut entry = match self.find(&own, settings) {
            Ok(entry) => entry,
            Err(facts) => self.add(kernel, *facts, settings, items)?,
        };
        let mut hash = facts::says_more(&own, &entry.facts).then(|| FxBuildHasher.hash_one(&own));
        if hash.is_some_and(|hash| entry.is_hot(hash)) && lock(&self.0).len() < MAX_ENTRIES {
            (entry, hash) = (self.add(kernel, own, settings, items)?, None);
        }
        let trial = lock(&entry.state).tuner.next_trial();
        if let Some(overrides) = trial {
            let variant =
                Variant::compile(kernel, &entry.facts, settings, f64::INFINITY, overrides);
            lock(&entry.state).tuner.start_trial(variant.ok());
        }
        let variant = lock(&entry.state).tuner.pick();
        Ok(Selection { entry, variant, own: hash, items })
    }

    /// The entry that fits and assumes the most, or else the facts for a new one.
    fn find(&self, own: &Facts, settings: CodeSettings) -> Result<Arc<Entry>, Box<Facts>> {
        let mut entries = lock(&self.0);
        let related = || entries.iter().enumerate().filter(|(_, entry)| entry.settings == settings);
        let fitting =
            related().filter(|(_, entry)| facts::admit(&entry.facts, entry.any_local_size, own));
        let Some((index, _)) = fitting.max_by_key(|(_, entry)| facts::count(&entry.facts)) else {
            let mut facts = Box::new(own.clone());
            related().for_each(|(_, entry)| facts::keep_common(&mut facts, &entry.facts));
            return Err(facts);
        };
        entries[index..].rotate_left(1);
        Ok(entries[entries.len() - 1].clone())
    }

    fn add(
        &self,
        kernel: &Kernel,
        facts: Facts,
        settings: CodeSettings,
        items: f64,
    ) -> Result<Arc<Entry>, Error> {
        let variant = Variant::compile(kernel, &facts, settings, items, Overrides::default())?;
        let any_local_size = !variant.summary.uses_local_size;
        let state =
            Mutex::new(State { tuner: Tuner::new(variant, settings), heat: FxHashMap::default() });
        let entry = Arc::new(Entry { facts, any_local_size, settings, state });
        let mut entries = lock(&self.0);
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        entries.push(entry.clone());
        Ok(entry)
    }
}

impl Entry {
    fn is_hot(&self, hash: u64) -> bool {
        let state = lock(&self.state);
        let worth = state.tuner.compile_time() * HEAT;
        state.heat.get(&hash).is_some_and(|&(count, time)| count >= RECURRENCES && time >= worth)
    }
}

impl Selection {
    pub fn cost_hint(&self) -> u64 {
        (lock(&self.entry.state).tuner.nanos_per_item() * self.items) as u64
    }

    /// The time that tests put in place of the clock's: far more than any compiling takes, and
    /// steady. It depends on the size of the code, so that some trials win and others lose.
    fn pretended_time(&self) -> Duration {
        let seconds_per_item = 10 + self.variant.instructions().len() % 7;
        Duration::from_secs_f64(seconds_per_item as f64 * self.items.min(1e6))
    }

    pub fn finished(&self, elapsed: Duration) {
        let elapsed = if self.entry.settings.always_hot { self.pretended_time() } else { elapsed };
        let mut state = lock(&self.entry.state);
        state.tuner.record(&self.variant, elapsed, self.items);
        if let Some(hash) = self.own.filter(|_| self.entry.settings.tune) {
            // Values that never recur must not pile up.
            if state.heat.len() > 4 * MAX_ENTRIES {
                state.heat.clear();
            }
            let (count, time) = state.heat.entry(hash).or_default();
            (*count, *time) = (count.saturating_add(1), *time + elapsed);
        }
    }
}
