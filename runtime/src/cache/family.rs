//! All code for one kernel under one set of settings, and the rules for what to compile next.
//!
//! Nothing here compiles or waits. No entry is ever removed, so an index stays valid.

use std::sync::Arc;
use std::time::Duration;

use heddle_compiler::opt::facts::Facts;

use super::budget::Budget;
use super::code_settings::{CodeSettings, Effort, Overrides};
use super::disk::{self, CacheFile};
use super::entry::{Entry, Heat, Key, Origin, key_of};
use super::facts;
use super::tuner::Round;
use super::variant::Variant;
use crate::Kernel;
use crate::profile::Purpose;

/// After so many launches have found no code, the next leaves all numbers open, and then everything.
pub const GENERAL_AFTER: u32 = 4;
pub const UNIVERSAL_AFTER: u32 = 12;
/// No further code is earned once there are this many entries.
pub const MAX_ENTRIES: usize = 48;
const MAX_STORED: usize = 16;
/// A launch waits for better code if it would take this many times as long as compiling does.
const WORTH_WAITING: f64 = 2.0;
/// Quick or hurried code is replaced once its launches have taken as long as that should, or this
/// many more like the last would.
const FORESIGHT: u32 = 32;
/// Further facts get code once they have come this often, and have run for this many times as long
/// as it takes to compile.
pub const RECURRENCES: u32 = 3;
const HEAT: u32 = 8;

/// Better code that is to be made.
pub struct Task {
    pub facts: Facts,
    pub overrides: Overrides,
    pub purpose: Purpose,
    outcome: Outcome,
}

enum Outcome {
    NewEntry { to_beat: Option<Duration> },
    Challenger { entry: usize, round: Round },
}

/// The facts of a launch, and the best entry for it among the first so many.
#[derive(Clone)]
pub struct Found {
    pub own: Arc<Facts>,
    pub entry: usize,
    entries: usize,
}

pub struct Family {
    pub settings: CodeSettings,
    pub entries: Vec<Entry>,
    /// The facts of the first launch, with the values left open that have changed since.
    steady: Facts,
    misses: u32,
    last: Option<Found>,
    pub budget: Budget,
    /// Facts that have had their one chance of code.
    tried: Vec<Key>,
    /// Whether the background has a task of this family.
    pub is_busy: bool,
    pub file: Option<CacheFile>,
    /// What [`Self::progress`] was when the file was last read or written.
    stored_progress: usize,
}

impl Family {
    pub fn new(settings: CodeSettings, first: &Facts, file: Option<CacheFile>) -> Self {
        let mut family = Self {
            settings,
            entries: file.as_ref().and_then(load).unwrap_or_default(),
            steady: first.clone(),
            misses: 0,
            last: None,
            budget: Budget::default(),
            tried: Vec::new(),
            is_busy: false,
            file,
            stored_progress: 0,
        };
        family.stored_progress = family.progress();
        family
    }

    /// The best entry for a launch.
    pub fn find(&self, own: &Facts) -> Option<usize> {
        let (mut best, mut rank) = (None, 0);
        for (index, entry) in self.entries.iter().enumerate().rev() {
            if entry.rank > rank && facts::admit(&entry.facts, own) {
                (best, rank) = (Some(index), entry.rank);
            }
        }
        best
    }

    /// The same for a launch that is being enqueued. Most are like the one before.
    pub fn look_up(&mut self, own: &Facts) -> Option<Found> {
        if !self.last.as_ref().is_some_and(|last| *last.own == *own && self.still_holds(last)) {
            facts::keep_shared_values(&mut self.steady, &[own]);
            let (entry, entries) = (self.find(own)?, self.entries.len());
            self.last = Some(Found { own: Arc::new(own.clone()), entry, entries });
        }
        self.last.clone()
    }

    pub fn still_holds(&self, found: &Found) -> bool {
        self.entries.len() == found.entries && self.entries[found.entry].rank > 0
    }

    /// The facts to compile for, when a launch has found no code. They assume less each time, so
    /// compiling stops whatever the launches are.
    pub fn after_miss(&mut self, kernel: &Kernel, own: &Facts, effort: Effort) -> Facts {
        let mut facts = own.clone();
        if self.misses >= UNIVERSAL_AFTER {
            facts::open_everything(&mut facts, kernel);
        } else if self.misses >= GENERAL_AFTER
            || matches!(effort, Effort::Quick)
            || self.settings.always_general
        {
            facts::open_numbers(&mut facts, kernel);
        } else {
            facts::keep_shared_values(&mut facts, &[&self.steady]);
            if (own.local, own.enqueued_local) != (self.steady.local, self.steady.enqueued_local) {
                facts::open_local_size(&mut facts);
            }
        }
        self.misses = self.misses.saturating_add(1);
        facts
    }

    pub fn add(&mut self, facts: Facts, origin: Origin, variant: Variant) -> usize {
        self.entries.push(Entry::new(facts, origin, variant, self.settings));
        self.entries.len() - 1
    }

    /// The launch's facts as its entry would have them, if it assumed them all.
    fn exact(&self, index: usize, own: &Facts) -> Facts {
        let mut facts = own.clone();
        if !self.entries[index].variant().summary.uses_local_size {
            facts::forget_groups(&mut facts);
        }
        facts
    }

    /// The next step from an entry's facts toward a launch's own: first all but the values that have
    /// been seen to change, and then those too. Also tells whether that is all of them.
    fn refine(&self, index: usize, own: &Facts) -> Option<(Facts, bool)> {
        let entry = &self.entries[index];
        let exact = self.exact(index, own);
        let mut partial = exact.clone();
        facts::keep_shared_values(&mut partial, &[&self.steady, &entry.facts]);
        if partial != entry.facts || entry.origin == Origin::Quick {
            let is_exact = partial == exact;
            return Some((partial, is_exact));
        }
        (exact != entry.facts).then_some((exact, true))
    }

    fn may_add(&self, key: Key) -> bool {
        self.entries.len() < MAX_ENTRIES && !self.tried.contains(&key)
    }

    /// Code for an entry that was made with less than full effort.
    fn upgrade(&self, index: usize, own: &Facts) -> Option<Task> {
        let entry = &self.entries[index];
        let (facts, outcome) = match entry.origin {
            Origin::Quick => {
                let facts = self.refine(index, own)?.0;
                // However many kinds of launch there are, none is left with quick code.
                let facts = if self.may_add(key_of(&facts)) { facts } else { entry.facts.clone() };
                if self.tried.contains(&key_of(&facts)) {
                    return None;
                }
                (facts, Outcome::NewEntry { to_beat: None })
            }
            _ => (
                entry.facts.clone(),
                Outcome::Challenger { entry: index, round: Round::ModelsBest },
            ),
        };
        Some(Task { facts, overrides: Overrides::default(), purpose: Purpose::Better, outcome })
    }

    fn lacks_effort(&self, index: usize) -> bool {
        let entry = &self.entries[index];
        self.settings.tune && (entry.origin == Origin::Quick || entry.tuner.is_hurried())
    }

    /// Whether compiling is short beside a launch of this much work.
    fn is_worth_waiting(&self, index: usize, work: Duration) -> bool {
        // Each launch may come here, and dividing a `Duration` is slow.
        let wait = self.entries[index].full_compile_time().as_secs_f64() * WORTH_WAITING;
        work.as_secs_f64() >= wait * self.settings.threads as f64
    }

    /// What a launch that is starting had better wait for.
    pub fn before_launch(&self, index: usize, own: &Facts, items: u64) -> Option<Task> {
        let work = || Duration::from_nanos(self.entries[index].cost(items).nanos());
        let waits = self.lacks_effort(index) && self.is_worth_waiting(index, work());
        waits.then(|| self.upgrade(index, own))?
    }

    /// What a launch of this much work has earned.
    pub fn after_launch(
        &mut self,
        index: usize,
        own: &Facts,
        items: u64,
        work: Duration,
    ) -> Option<Task> {
        if !self.settings.tune {
            return None;
        }
        let compile_time = self.entries[index].full_compile_time();
        if self.lacks_effort(index) {
            let outlook =
                self.entries[index].heat.work.saturating_add(work.saturating_mul(FORESIGHT));
            // The next launch of this length would rather wait for it.
            let is_due = outlook >= compile_time && !self.is_worth_waiting(index, work);
            return (is_due && !self.is_busy).then(|| self.upgrade(index, own))?;
        }
        if let Some(task) = self.specialization(index, own, work) {
            return Some(task);
        }
        if self.is_busy || !self.budget.allows(compile_time) {
            return None;
        }
        let entry = &mut self.entries[index];
        let (round, overrides) = entry.tuner.next_challenger(items)?;
        let outcome = Outcome::Challenger { entry: index, round };
        Some(Task { facts: entry.facts.clone(), overrides, purpose: Purpose::Trial, outcome })
    }

    fn specialization(&mut self, index: usize, own: &Facts, work: Duration) -> Option<Task> {
        if !self.entries[index].leaves_open(own) {
            return None;
        }
        let (facts, is_exact) = self.refine(index, own)?;
        let (entry, key) = (&mut self.entries[index], key_of(&facts));
        let Heat { launches, work, best } = entry.record_for(key, work);
        let is_hot = launches >= RECURRENCES && work >= entry.full_compile_time() * HEAT;
        // It goes before trials, which would else use up all that is earned.
        if !is_hot || self.is_busy || !self.budget.allows(Duration::ZERO) || !self.may_add(key) {
            return None;
        }
        let outcome = Outcome::NewEntry { to_beat: is_exact.then_some(best) };
        Some(Task {
            facts,
            overrides: Overrides::default(),
            purpose: Purpose::Specialized,
            outcome,
        })
    }

    /// Takes the code for a task, or `None` if it could not be compiled.
    pub fn complete(&mut self, task: Task, variant: Option<Variant>) {
        // Only what may not pay is taken from the budget.
        if let Some(variant) = variant.as_ref().filter(|_| task.purpose != Purpose::Better) {
            self.budget.spend(variant.compile_time);
        }
        match task.outcome {
            Outcome::Challenger { entry, round } => {
                self.entries[entry].tuner.start_trial(round, variant, self.settings);
            }
            Outcome::NewEntry { to_beat } => {
                let key = key_of(&task.facts);
                let is_first = !self.tried.contains(&key);
                self.tried.push(key);
                if let Some(variant) = variant.filter(|_| is_first) {
                    let index = self.add(task.facts, Origin::Earned, variant);
                    self.entries[index].to_beat = to_beat;
                }
            }
        }
    }

    /// Changes with anything that a later process should know.
    fn progress(&self) -> usize {
        let stored = self.entries.iter().filter(|entry| entry.is_worth_storing());
        stored.map(|entry| 1 + entry.tuner.progress as usize).sum()
    }

    pub fn has_news(&self) -> bool {
        self.file.is_some() && self.progress() != self.stored_progress
    }

    /// The contents for its file, if they have changed.
    pub fn take_news(&mut self) -> Option<(CacheFile, Vec<u8>)> {
        if !self.has_news() {
            return None;
        }
        self.stored_progress = self.progress();
        // Those that this process has made or used come first, by their work.
        let mut entries: Vec<&Entry> =
            self.entries.iter().filter(|it| it.is_worth_storing()).collect();
        entries.sort_by_key(|entry| (entry.is_in_use, entry.heat.work));
        let mut contents = Vec::new();
        for entry in entries.iter().rev().take(MAX_STORED) {
            let bytes = postcard::to_stdvec(entry).ok()?;
            if contents.len() + bytes.len() <= disk::MAX_CONTENTS {
                contents.extend(bytes);
            }
        }
        Some((self.file.clone()?, contents))
    }
}

/// The entries that [`Family::take_news`] has stored, the first last.
fn load(file: &CacheFile) -> Option<Vec<Entry>> {
    let contents = file.read()?;
    let (mut entries, mut rest) = (Vec::new(), &contents[..]);
    while !rest.is_empty() {
        let (entry, after) = postcard::take_from_bytes(rest).ok()?;
        entries.insert(0, entry);
        rest = after;
    }
    Some(entries)
}
