//! Which code a launch gets. `docs/launches.md` has the rules, which are in [`family`].
//!
//! A launch comes here three times. When it is enqueued, it *reserves* some code that is right for it,
//! and compiles only if there is none. When it starts, it *selects* the best that there is by then.
//! When it has finished, its time may earn better code, which is made in the [`background`].
//!
//! All of that must happen inside the fork gate. Compiling happens outside every lock, so two threads
//! may both compile for the same facts.

mod background;
mod budget;
mod code_settings;
mod disk;
mod entry;
pub mod facts;
mod family;
mod inspect;
mod runners_up;
mod symbols;
#[cfg(test)]
mod tests;
mod tuner;
mod variant;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use background::Calm;
use code_settings::{CodeSettings, Effort, Overrides};
use disk::CacheFile;
use entry::Origin;
use family::{Family, Found, Task};
use heddle_compiler::opt::facts::Facts;
use tuner::Sample;
use variant::Variant;

use crate::command::{Cost, Timing};
use crate::profile::Purpose;
use crate::scheduler::unpoisoned;
use crate::{Error, ErrorKind, Kernel, Settings};

/// The code of one kernel.
#[derive(Default)]
pub struct Cache(Mutex<Vec<Family>>);

fn families(kernel: &Kernel) -> MutexGuard<'_, Vec<Family>> {
    unpoisoned(kernel.cache().0.lock())
}

/// A launch, or a part of one, for which there is code.
pub struct Reservation {
    found: Found,
    items: u64,
    family: usize,
    pub cost: Cost,
    /// Whether its code is right for all groups of the launch, whatever their size.
    pub ignores_groups: bool,
}

/// The code that a launch runs.
pub struct Selection {
    entry: usize,
    pub variant: Arc<Variant>,
    pub cost: Cost,
    /// Whether its time can say anything about the code. It does if the calm lasts.
    is_timed: bool,
    calm: Option<Calm>,
    /// That of the tuner, before this launch.
    progress: u32,
}

impl Reservation {
    pub fn new(
        kernel: &Kernel,
        own: &Facts,
        items: u64,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut all = families(kernel);
        let family = find_family(&mut all, kernel, own, settings);
        let found = match all[family].look_up(own) {
            Some(found) => found,
            None => {
                drop(all);
                compile_needed(kernel, family, own, items)?;
                all = families(kernel);
                all[family].look_up(own).expect("code admits the launch that it was made for")
            }
        };
        let entry = &all[family].entries[found.entry];
        let ignores_groups = entry.variant().summary.ignores_groups();
        Ok(Self { found, items, family, cost: entry.cost(items), ignores_groups })
    }

    /// For the same launch once more, with what is known of its cost by now.
    pub fn renew(&self, kernel: &Kernel) -> Self {
        let all = families(kernel);
        let family = &all[self.family];
        let cost = family.entries[self.best_entry(family)].cost(self.items);
        Self { found: self.found.clone(), cost, ..*self }
    }

    /// It compiles only if that is short beside the launch. If the launch's time is not all this
    /// code's, as for the smaller groups at an edge, it is not `timed`.
    pub fn select(&self, kernel: &Kernel, is_timed: bool) -> Selection {
        let mut all = families(kernel);
        let mut index = self.best_entry(&all[self.family]);
        if let Some(task) = all[self.family].before_launch(index, &self.found.own, self.items) {
            drop(all);
            improve(kernel, self.family, task);
            all = families(kernel);
            index = self.best_entry(&all[self.family]);
        }
        let family = &mut all[self.family];
        if family.is_busy {
            background::resume_after_fork();
        }
        let (entry, calm) = (&mut family.entries[index], Calm::now());
        let is_timed = is_timed && (calm.is_some() || family.settings.always_hot);
        let progress = entry.tuner.progress;
        let variant = entry.tuner.pick(self.items, is_timed);
        if !std::mem::replace(&mut entry.is_in_use, true) {
            log::info!("found {} in the cache, with {variant}", kernel.info().name);
        }
        Selection { entry: index, variant, cost: entry.cost(self.items), is_timed, calm, progress }
    }

    fn best_entry(&self, family: &Family) -> usize {
        if family.still_holds(&self.found) {
            return self.found.entry;
        }
        // Code that ignores groups has stood for the whole launch, so only such code will do.
        let fits = |&index: &usize| {
            !self.ignores_groups || family.entries[index].variant().summary.ignores_groups()
        };
        family.find(&self.found.own).filter(fits).unwrap_or(self.found.entry)
    }

    pub fn items(&self) -> u64 {
        self.items
    }

    pub fn finished(&self, kernel: &Kernel, selection: &Selection, timing: Timing) {
        let mut all = families(kernel);
        let family = &mut all[self.family];
        let always_hot = family.settings.always_hot;
        let Timing { elapsed, work } = if always_hot { self.pretended(selection) } else { timing };

        let entry = &mut family.entries[selection.entry];
        entry.record(self.items, work);
        if selection.is_timed && (always_hot || selection.calm.is_some_and(Calm::has_lasted)) {
            let lost =
                entry.tuner.record(&selection.variant, Sample { items: self.items, elapsed });
            if lost > 0.0 {
                family.budget.spend(work.mul_f64(lost));
            }
        }
        family.budget.earn(work, entry.tuner.speedup());
        let has_moved_on = selection.progress != entry.tuner.progress || entry.rank == 0;

        let task = family.after_launch(selection.entry, &self.found.own, self.items, work);
        if task.is_none() && !(has_moved_on && !family.is_busy && family.has_news()) {
            return;
        }
        family.is_busy = !always_hot;
        drop(all);
        match task {
            Some(task) if always_hot => improve(kernel, self.family, task),
            None if always_hot => store(kernel, self.family),
            task => improve_in_background(kernel, self.family, task),
        }
    }

    /// The time that tests put in place of the clock's: far more than any compiling takes, and
    /// steady. It depends on the size of the code, so that some trials win and others lose.
    fn pretended(&self, selection: &Selection) -> Timing {
        let seconds_per_item = 1000 + 10 * (selection.variant.instructions().len() as u64 % 7);
        let work = Duration::from_secs(seconds_per_item * self.items.min(1000));
        Timing { elapsed: work, work }
    }
}

/// A new one starts with what the disk has.
fn find_family(all: &mut Vec<Family>, kernel: &Kernel, own: &Facts, settings: &Settings) -> usize {
    let for_code = CodeSettings::new(settings, kernel);
    all.iter().position(|family| family.settings == for_code).unwrap_or_else(|| {
        let file = settings.cache.as_ref().filter(|_| for_code.uses_disk);
        let file = file.and_then(|root| CacheFile::of(root, kernel, for_code));
        let family = all.push_mut(Family::new(for_code, own, file));
        family.entries.iter().for_each(|entry| entry.variant().announce(kernel, for_code));
        all.len() - 1
    })
}

fn compile(
    kernel: &Kernel,
    facts: &Facts,
    settings: CodeSettings,
    effort: Effort,
    overrides: Overrides,
    purpose: Purpose,
) -> Result<Variant, Error> {
    let variant = Variant::compile(kernel, facts, &settings.request(effort, overrides), purpose)?;
    variant.announce(kernel, settings);
    Ok(variant)
}

/// For a launch that has found no code.
fn compile_needed(kernel: &Kernel, family: usize, own: &Facts, items: u64) -> Result<(), Error> {
    let mut all = families(kernel);
    let settings = all[family].settings;
    let effort = settings.effort(kernel, items as f64);
    let mut facts = all[family].after_miss(kernel, own, effort);
    drop(all);
    let (origin, purpose) = match effort {
        Effort::Quick => (Origin::Quick, Purpose::Quick),
        _ => (Origin::Needed, Purpose::Needed),
    };
    let mut compiled = compile(kernel, &facts, settings, effort, Overrides::default(), purpose);
    // Memory for the largest group may pass a limit that this launch stays within.
    if compiled.is_err() && facts.local != own.local {
        facts::copy_groups(&mut facts, own);
        compiled = compile(kernel, &facts, settings, effort, Overrides::default(), purpose);
    }
    families(kernel)[family].add(facts, origin, compiled?);
    store(kernel, family);
    Ok(())
}

/// Launches have code without it, so nothing that goes wrong here is their failure.
fn compile_task(kernel: &Kernel, family: usize, task: &mut Task) -> Option<Variant> {
    let (settings, overrides) =
        (families(kernel)[family].settings, std::mem::take(&mut task.overrides));
    let attempt = || compile(kernel, &task.facts, settings, Effort::Full, overrides, task.purpose);
    let compiled = catch_unwind(AssertUnwindSafe(attempt));
    // A test must see a bug, though.
    compiled
        .unwrap_or_else(|panic| match settings.always_hot {
            true => std::panic::resume_unwind(panic),
            false => Err(ErrorKind::Resources.because("a bug in Heddle")),
        })
        .inspect_err(|error| log::warn!("no better code for {}: {error}", kernel.info().name))
        .ok()
}

fn improve(kernel: &Kernel, family: usize, mut task: Task) {
    let variant = compile_task(kernel, family, &mut task);
    families(kernel)[family].complete(task, variant);
    store(kernel, family);
}

/// Without a task, it only stores what is new. It does nothing for a kernel that is gone by then.
fn improve_in_background(kernel: &Kernel, family: usize, task: Option<Task>) {
    let kernel = kernel.downgrade();
    background::submit(move || {
        let Some(kernel) = kernel.upgrade() else { return };
        if let Some(mut task) = task {
            let variant = background::on_own_core(|| compile_task(&kernel, family, &mut task));
            families(&kernel)[family].complete(task, variant);
        }
        families(&kernel)[family].is_busy = false;
        store(&kernel, family);
    });
}

fn store(kernel: &Kernel, family: usize) {
    let news = families(kernel)[family].take_news();
    if let Some((file, contents)) = news {
        file.write(contents);
    }
}
