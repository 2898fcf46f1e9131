//! Tries other plans on a kernel that runs for long, and keeps the fastest.
//!
//! The cost model cannot see caches, branch patterns or trip counts that depend on data. All plans
//! give the same results, so a trial is simply a real launch: the *challenger* runs in place of the
//! *incumbent*, and takes its place if it is faster. The challengers are, in this order:
//!
//! 1. the model's best plans, which the first code may have passed over to compile sooner;
//! 2. its best for the other size of register, where there are two;
//! 3. for the size that has won, the runners-up of one loop at a time.
//!
//! A trial starts only once the kernel has run for several times as long as all compiling for it
//! took. Launches with the same facts may differ widely in work, as the levels of a graph search do.
//! Their times say nothing about a plan, so the model alone decides while that lasts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use heddle_compiler::opt::pipeline::Summary;
use heddle_compiler::opt::plan::Decision;
use heddle_compiler::target::Target;
use rustc_hash::FxHashMap;

use super::code_settings::{CodeSettings, Overrides};
use super::runners_up::{self, RunnerUp};
use super::variant::Variant;

/// The kernel must have run for this many times as long as it was compiled for.
const PATIENCE: u32 = 2;
/// A challenger gets this many launches, unless the first shows a clear difference.
const SAMPLES: usize = 2;
const CLEAR_DIFFERENCE: f64 = 1.2;
/// It wins only if it takes less than this share of the incumbent's time.
const WINNING_RATIO: f64 = 0.97;
/// How many of the incumbent's last launches it is compared with.
const COMPARED: usize = 3;
/// Launches are steady if the mean of this many is within this factor of their best.
const WINDOW: usize = 32;
const STEADY: f64 = 2.0;

/// Which kind of challenger comes next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    ModelsBest,
    BestFor(Target),
    RunnersUp,
}

enum Trial {
    None,
    Compiling,
    Running {
        challenger: Arc<Variant>,
        /// The launches that it has been given, finished or not.
        issued: usize,
        /// The nanoseconds for each work-item in those that have finished.
        times: Vec<f64>,
    },
}

pub struct Tuner {
    settings: CodeSettings,
    incumbent: Arc<Variant>,
    /// The nanoseconds for each work-item in the last launches. Those of an earlier incumbent are
    /// scaled to this one.
    times: VecDeque<f64>,
    launches: usize,
    round: Round,
    trial: Trial,
    /// For each target, the plans that are still to be tried, the next one last.
    untried: FxHashMap<Target, Vec<RunnerUp>>,
    time_running: Duration,
    time_compiling: Duration,
}

impl Tuner {
    pub fn new(first: Variant, settings: CodeSettings) -> Self {
        Self {
            settings,
            time_compiling: first.compile_time,
            time_running: Duration::ZERO,
            incumbent: Arc::new(first),
            times: VecDeque::new(),
            launches: 0,
            // Only the earlier rounds find runners-up, so without them there is no trial.
            round: if settings.tune { Round::ModelsBest } else { Round::RunnersUp },
            trial: Trial::None,
            untried: FxHashMap::default(),
        }
    }

    pub fn compile_time(&self) -> Duration {
        self.incumbent.compile_time
    }

    /// What the next launch is expected to take: as the last did, or else as the model says.
    pub fn nanos_per_item(&self) -> f64 {
        self.times.back().copied().unwrap_or_else(|| {
            let Summary { decisions, target, .. } = &self.incumbent.summary;
            decisions.iter().map(Decision::cycles).sum::<f64>() * target.costs().nanos_per_cycle
        })
    }

    /// What to compile now, if it is time for a trial. Answer with [`Self::start_trial`].
    pub fn next_trial(&mut self) -> Option<Overrides> {
        let has_earned_one =
            self.launches >= SAMPLES && self.time_running >= self.time_compiling * PATIENCE;
        if !has_earned_one || !matches!(self.trial, Trial::None) {
            return None;
        }
        let overrides = match self.round {
            Round::ModelsBest => Overrides::default(),
            _ if !self.is_steady() => return None,
            Round::BestFor(target) => Overrides { target: Some(target), ..Overrides::default() },
            Round::RunnersUp => self.next_runner_up()?,
        };
        self.trial = Trial::Compiling;
        Some(overrides)
    }

    /// The incumbent's plans, with one of them replaced.
    fn next_runner_up(&mut self) -> Option<Overrides> {
        let Summary { decisions, target, .. } = &self.incumbent.summary;
        let untried = self.untried.get_mut(target)?;
        while let Some(RunnerUp { key, candidate }) = untried.pop() {
            // The incumbent may be older than the list, and have this plan already.
            if decisions.iter().any(|it| it.key == key && it.chosen.plan != candidate.plan) {
                let own = decisions.iter().map(|it| (it.key, it.chosen));
                let mut overrides = Overrides { target: Some(*target), plans: own.collect() };
                overrides.plans.insert(key, candidate);
                return Some(overrides);
            }
        }
        None
    }

    /// `None` if the challenger could not be compiled.
    pub fn start_trial(&mut self, challenger: Option<Variant>) {
        self.time_compiling += challenger.as_ref().unwrap_or(&self.incumbent).compile_time;
        let round = std::mem::replace(&mut self.round, Round::RunnersUp);
        self.trial = Trial::None;
        let Some(challenger) = challenger else { return };

        // A full search has listed the candidates for this target.
        let summary = &challenger.summary;
        if round != Round::RunnersUp {
            self.untried.insert(summary.target, runners_up::list(&summary.decisions));
        }
        if round == Round::ModelsBest
            && let Some(other) = self.settings.other_target(summary.target)
        {
            self.round = Round::BestFor(other);
        }
        if has_same_plans(summary, &self.incumbent.summary) {
            return;
        }
        let challenger = Arc::new(challenger);
        if round == Round::ModelsBest && !self.is_steady() {
            self.incumbent = challenger;
        } else {
            self.trial = Trial::Running { challenger, issued: 0, times: Vec::new() };
        }
    }

    /// The code for the next launch.
    pub fn pick(&mut self) -> Arc<Variant> {
        match &mut self.trial {
            Trial::Running { challenger, issued, .. } if *issued < SAMPLES => {
                *issued += 1;
                challenger.clone()
            }
            _ => self.incumbent.clone(),
        }
    }

    pub fn record(&mut self, ran: &Arc<Variant>, elapsed: Duration, items: f64) {
        self.time_running += elapsed;
        let time = elapsed.as_nanos() as f64 / items;
        if Arc::ptr_eq(ran, &self.incumbent) {
            self.record_incumbent(time);
        } else {
            self.record_challenger(ran, time);
        }
    }

    fn record_incumbent(&mut self, time: f64) {
        self.launches += 1;
        // The first launch also paid for touching memory, so the second replaces it.
        if self.launches == 2 || self.times.len() == WINDOW {
            self.times.pop_front();
        }
        self.times.push_back(time);
    }

    fn record_challenger(&mut self, ran: &Arc<Variant>, time: f64) {
        let Trial::Running { challenger, times, .. } = &mut self.trial else { return };
        // It may be from a trial that is over.
        if !Arc::ptr_eq(ran, challenger) {
            return;
        }
        times.push(time);
        // Noise only ever adds time, so the best launches are compared.
        let ratio = least(times.iter()) / least(self.times.iter().rev().take(COMPARED));
        let is_close = (WINNING_RATIO / CLEAR_DIFFERENCE..CLEAR_DIFFERENCE).contains(&ratio);
        if is_close && times.len() < SAMPLES {
            return;
        }
        log::debug!("a trial took {ratio:.2} times as long, at {time:.3} ns for each work-item");
        self.trial = Trial::None;
        if ratio < WINNING_RATIO && self.is_steady() {
            self.incumbent = ran.clone();
            self.times.iter_mut().for_each(|time| *time *= ratio);
        }
    }

    fn is_steady(&self) -> bool {
        self.times.iter().sum::<f64>()
            <= STEADY * least(self.times.iter()) * self.times.len() as f64
    }
}

fn has_same_plans(a: &Summary, b: &Summary) -> bool {
    let plan = |decision: &Decision| (decision.key, decision.chosen.plan);
    a.target == b.target && a.decisions.iter().map(plan).eq(b.decisions.iter().map(plan))
}

fn least<'a>(times: impl Iterator<Item = &'a f64>) -> f64 {
    times.copied().fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use heddle_ir::abi::NdRange;

    use super::*;
    use crate::Settings;
    use crate::cache::facts;
    use crate::cache::tests::{buffer, kernel};

    /// Tunes a kernel whose launches take half as long with AVX-512, or without it. Gives whether
    /// each launch used it.
    fn launches(settings: &Settings, wide_is_faster: bool) -> Vec<bool> {
        let text = "kernel void k(global float *a) { a[get_global_id(0)] *= 3; }";
        let kernel = kernel(text);
        let range = NdRange { dims: 1, offset: [0; 3], global: [1 << 20, 1, 1], local: [64, 1, 1] };
        let facts = facts::of(&kernel, &range, range.local, &[buffer(4 << 20..8 << 20)]);
        let settings = CodeSettings::new(settings);
        let compile =
            |overrides| Variant::compile(&kernel, &facts, settings, 1e6, overrides).unwrap();
        let mut tuner = Tuner::new(compile(Overrides::default()), settings);
        let launch = |_| {
            if let Some(overrides) = tuner.next_trial() {
                tuner.start_trial(Some(compile(overrides)));
            }
            let variant = tuner.pick();
            let wide = variant.summary.target.has_avx512();
            let hours = if wide == wide_is_faster { 1 } else { 2 };
            tuner.record(&variant, Duration::from_hours(hours), 1e6);
            wide
        };
        (0..40).map(launch).collect()
    }

    #[test]
    fn the_faster_registers_stay() {
        let has_both = Settings::has_avx512();
        for wide_is_faster in [false, true] {
            let used = launches(&Settings::default(), wide_is_faster);
            assert_eq!([used.contains(&false), used.contains(&true)], [true, has_both]);
            assert_eq!(used[10..], [wide_is_faster && has_both; 30]);
        }
    }

    #[test]
    fn a_setting_fixes_the_registers() {
        for wide in [false, true] {
            let used = launches(&Settings { avx512: Some(wide), ..Settings::default() }, !wide);
            assert_eq!(used, [wide && Settings::has_avx512(); 40]);
        }
    }
}
