//! The code for one set of facts, and what its launches have shown.

use std::hash::BuildHasher;
use std::time::Duration;

use heddle_compiler::opt::facts::Facts;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::code_settings::CodeSettings;
use super::facts;
use super::tuner::Tuner;
use super::variant::Variant;
use crate::command::Cost;

/// How many times as long it takes to compile with full effort, after quick code and after hurried.
const AFTER_QUICK: u32 = 6;
const AFTER_HURRIED: u32 = 2;
/// Code that took this long to compile is worth a file.
const SLOW_TO_COMPILE: Duration = Duration::from_millis(20);
/// Values that never recur must not pile up.
const MAX_HEAT_KEYS: usize = 256;
/// Code for recurring values is dropped if its best of so many launches is this much slower than
/// the code that it replaced.
const PROBATION: u32 = 3;
const SLOWER: f64 = 1.1;

/// Names a set of facts.
pub type Key = u64;

pub fn key_of(facts: &Facts) -> Key {
    FxBuildHasher.hash_one(facts)
}

/// The launches of one kind so far.
#[derive(Clone, Copy, Default)]
pub struct Heat {
    pub launches: u32,
    /// Summed over the launches and their threads.
    pub work: Duration,
    /// The least of one launch.
    pub best: Duration,
}

impl Heat {
    pub fn add(&mut self, work: Duration) {
        self.best = if self.launches == 0 { work } else { self.best.min(work) };
        self.launches = self.launches.saturating_add(1);
        self.work = self.work.saturating_add(work);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A launch had no code, and got the quickest to make.
    Quick,
    Needed,
    /// It assumes more than the code that its launches had before.
    Earned,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub facts: Facts,
    pub origin: Origin,
    pub tuner: Tuner,
    /// Of the entries that admit a launch, that with the highest serves it. Zero is for none.
    pub rank: usize,
    /// False for one from the disk, until it has served a launch.
    #[serde(skip)]
    pub is_in_use: bool,
    #[serde(skip)]
    pub heat: Heat,
    /// The same for those launches that code for further facts would serve, by those facts.
    #[serde(skip)]
    heat_by_key: FxHashMap<Key, Heat>,
    /// In the last launch, summed over the threads.
    #[serde(skip)]
    nanos_per_item: Option<f64>,
    /// The best work of its launch on the code before, while this is on probation.
    #[serde(skip)]
    pub to_beat: Option<Duration>,
}

impl Entry {
    pub fn new(mut facts: Facts, origin: Origin, variant: Variant, settings: CodeSettings) -> Self {
        if !variant.summary.uses_local_size {
            facts::forget_groups(&mut facts);
        }
        Self {
            rank: if origin == Origin::Quick { 1 } else { 2 + facts::specificity(&facts) },
            facts,
            origin,
            tuner: Tuner::new(variant, settings),
            is_in_use: true,
            heat: Heat::default(),
            heat_by_key: FxHashMap::default(),
            nanos_per_item: None,
            to_beat: None,
        }
    }

    pub fn variant(&self) -> &Variant {
        &self.tuner.incumbent
    }

    /// Whether a launch that it admits has further facts that code could use.
    pub fn leaves_open(&self, own: &Facts) -> bool {
        let Facts { global, offset, id_limit, reach, arguments, .. } = &self.facts;
        (global, offset, id_limit, reach, arguments)
            != (&own.global, &own.offset, &own.id_limit, &own.reach, &own.arguments)
            || self.variant().summary.uses_local_size && self.facts != *own
    }

    /// How long it should take to compile the kernel with full effort.
    pub fn full_compile_time(&self) -> Duration {
        let factor = match self.origin {
            Origin::Quick => AFTER_QUICK,
            _ if self.tuner.is_hurried() => AFTER_HURRIED,
            _ => 1,
        };
        self.variant().compile_time * factor
    }

    /// What a launch is expected to take: as the last did, or else as the model says.
    pub fn cost(&self, items: u64) -> Cost {
        match self.nanos_per_item {
            Some(nanos) => Cost::Measured((nanos * items as f64) as u64),
            None => {
                let summary = &self.variant().summary;
                let nanos = summary.cycles() * summary.target.costs().nanos_per_cycle;
                Cost::Guessed((nanos * items as f64) as u64)
            }
        }
    }

    pub fn record(&mut self, items: u64, work: Duration) {
        self.heat.add(work);
        self.nanos_per_item = Some(work.as_secs_f64() * 1e9 / items as f64);
        if self.heat.launches >= PROBATION
            && self.to_beat.take().is_some_and(|time| self.heat.best > time.mul_f64(SLOWER))
        {
            log::debug!("code for recurring values was slower, and is dropped");
            self.rank = 0;
        }
    }

    pub fn record_for(&mut self, key: Key, work: Duration) -> Heat {
        if self.heat_by_key.len() > MAX_HEAT_KEYS {
            // The hottest keep their count.
            let mean = self.heat_by_key.values().map(|heat| heat.work / MAX_HEAT_KEYS as u32).sum();
            self.heat_by_key.retain(|_, heat| heat.launches > 1 && heat.work > mean);
        }
        let heat = self.heat_by_key.entry(key).or_default();
        heat.add(work);
        *heat
    }

    /// Whether it would be costly to find again.
    pub fn is_worth_storing(&self) -> bool {
        let is_costly = self.origin == Origin::Earned
            || self.tuner.progress > 0
            || self.variant().compile_time >= SLOW_TO_COMPILE;
        is_costly && self.rank > 0 && !self.variant().is_bound_to_process
    }
}
