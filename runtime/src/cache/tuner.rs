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
//! Only launches of one size are compared. Even those may differ widely in work, as the levels of a
//! graph search do. Their times say nothing about a plan, so the model alone decides while that lasts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use heddle_compiler::opt::pipeline::Summary;
use heddle_compiler::opt::plan::Decision;
use heddle_compiler::target::Target;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::code_settings::{CodeSettings, Overrides};
use super::runners_up::{self, RunnerUp};
use super::variant::Variant;

/// A guess at the share of time that plans would save which a search did not reach.
const UNSEEN_GAIN: f64 = 0.25;
/// Code that loses less than this share counts as the model's best.
const NEGLIGIBLE: f64 = 0.08;
/// A challenger gets this many launches, unless it is clearly slower before. Short launches are
/// cheap and noisy, so they get more.
const SAMPLES: usize = 2;
const SHORT_SAMPLES: usize = 4;
const SHORT: Duration = Duration::from_millis(5);
const CLEARLY_SLOWER: f64 = 1.2;
const FAR_SLOWER: f64 = 1.6;
/// It wins only if it takes less than this share of the incumbent's time.
const WINNING_RATIO: f64 = 0.97;
/// How many of the incumbent's last launches it is compared with.
const COMPARED: usize = 4;
/// Launches are steady if the mean of those among the last so many is within this factor of their best.
const WINDOW: usize = 32;
const STEADY: f64 = 2.0;

/// Which kind of challenger comes next.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Round {
    ModelsBest,
    BestFor(Target),
    RunnersUp,
}

/// The time of a launch of so many work-items.
#[derive(Clone, Copy)]
pub struct Sample {
    pub items: u64,
    pub elapsed: Duration,
}

struct Trial {
    challenger: Arc<Variant>,
    /// It wins unless launches show it to be slower.
    is_models_best: bool,
    /// Its times, as multiples of the incumbent's.
    ratios: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Tuner {
    pub incumbent: Arc<Variant>,
    round: Round,
    /// For each target, the plans that are still to be tried, the next one last.
    untried: FxHashMap<Target, Vec<RunnerUp>>,
    /// How many challengers have been dealt with.
    pub progress: u32,
    /// The incumbent's last launches. Those of an earlier one are scaled to it.
    #[serde(skip)]
    samples: VecDeque<Sample>,
    #[serde(skip)]
    has_run: bool,
    #[serde(skip)]
    trial: Option<Trial>,
    /// By how much trials in this process have sped it up, as a share of its time.
    #[serde(skip)]
    gain: f64,
}

impl Tuner {
    pub fn new(first: Variant, settings: CodeSettings) -> Self {
        let mut tuner = Self {
            incumbent: Arc::new(first),
            round: Round::ModelsBest,
            untried: FxHashMap::default(),
            progress: 0,
            samples: VecDeque::new(),
            has_run: false,
            trial: None,
            gain: 0.0,
        };
        let first = tuner.incumbent.clone();
        if !is_hurried(&first.summary) {
            tuner.end_round(&first.summary, settings);
        }
        tuner
    }

    /// Whether the model's best plans are yet to be compiled.
    pub fn is_hurried(&self) -> bool {
        self.round == Round::ModelsBest
    }

    pub fn speedup(&self) -> f64 {
        1.0 + self.gain
    }

    /// What to compile for the next trial, if launches of this size could decide one. Answer with
    /// [`Self::start_trial`].
    pub fn next_challenger(&mut self, items: u64) -> Option<(Round, Overrides)> {
        if self.trial.is_some() || self.is_finished() || self.steady_time(items).is_none() {
            return None;
        }
        let overrides = match self.round {
            Round::ModelsBest => Overrides::default(),
            Round::BestFor(target) => Overrides { target: Some(target), ..Overrides::default() },
            Round::RunnersUp => self.next_runner_up()?,
        };
        Some((self.round, overrides))
    }

    fn is_finished(&self) -> bool {
        self.round == Round::RunnersUp
            && self.untried.get(&self.incumbent.summary.target).is_none_or(Vec::is_empty)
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
    pub fn start_trial(
        &mut self,
        round: Round,
        challenger: Option<Variant>,
        settings: CodeSettings,
    ) {
        // Another thread may have been quicker.
        if round != self.round {
            return;
        }
        let Some(challenger) = challenger else {
            self.round = Round::RunnersUp;
            return;
        };
        self.end_round(&challenger.summary, settings);
        if has_same_plans(&challenger.summary, &self.incumbent.summary) {
            self.progress += 1;
        } else {
            let (challenger, is_models_best) = (Arc::new(challenger), round == Round::ModelsBest);
            self.trial = Some(Trial { challenger, is_models_best, ratios: Vec::new() });
        }
    }

    /// Moves on from the round that has made this code.
    fn end_round(&mut self, summary: &Summary, settings: CodeSettings) {
        // A full search has listed the candidates for this target.
        if self.round != Round::RunnersUp {
            self.untried.insert(summary.target, runners_up::list(&summary.decisions));
        }
        self.round = match (self.round, settings.other_target(summary.target)) {
            (Round::ModelsBest, Some(other)) => Round::BestFor(other),
            _ => Round::RunnersUp,
        };
    }

    /// The code for a launch. Only one whose time will be recorded can serve as a trial.
    pub fn pick(&mut self, items: u64, is_timed: bool) -> Arc<Variant> {
        let Some(trial) = &self.trial else { return self.incumbent.clone() };
        let challenger = trial.challenger.clone();
        if is_timed && self.steady_time(items).is_some() {
            return challenger;
        }
        if trial.is_models_best {
            (self.incumbent, self.trial) = (challenger, None);
            self.samples.clear();
            self.progress += 1;
        }
        self.incumbent.clone()
    }

    /// Gives the share of the launch's time that was lost to a trial.
    pub fn record(&mut self, ran: &Arc<Variant>, sample: Sample) -> f64 {
        if !Arc::ptr_eq(ran, &self.incumbent) {
            return self
                .record_challenger(ran, sample)
                .map_or(0.0, |ratio| (1.0 - 1.0 / ratio).max(0.0));
        }
        // The first launch also pays for touching memory.
        if std::mem::replace(&mut self.has_run, true) {
            if self.samples.len() == WINDOW {
                self.samples.pop_front();
            }
            self.samples.push_back(sample);
        }
        0.0
    }

    /// Gives its time as a multiple of the incumbent's.
    fn record_challenger(&mut self, ran: &Arc<Variant>, sample: Sample) -> Option<f64> {
        let rival = self.steady_time(sample.items)?;
        // It may be from a trial that is over.
        let trial = self.trial.as_mut().filter(|trial| Arc::ptr_eq(ran, &trial.challenger))?;
        let latest = sample.elapsed.max(Duration::from_nanos(1)).div_duration_f64(rival);
        trial.ratios.push(latest);

        // Noise only ever adds time, so the best launches are compared.
        let ratio = trial.ratios.iter().copied().fold(latest, f64::min);
        let wanted = if rival < SHORT { SHORT_SAMPLES } else { SAMPLES };
        let is_hopeless =
            ratio > FAR_SLOWER || ratio > CLEARLY_SLOWER && 2 * trial.ratios.len() >= wanted;
        if is_hopeless || trial.ratios.len() >= wanted {
            log::debug!("a trial took {ratio:.2} times as long as {rival:.1?}, with {ran}");
            if ratio < if trial.is_models_best { 1.0 / WINNING_RATIO } else { WINNING_RATIO } {
                self.incumbent = ran.clone();
                self.samples.iter_mut().for_each(|it| it.elapsed = it.elapsed.mul_f64(ratio));
                self.gain = (self.speedup() / ratio - 1.0).max(0.0);
            }
            self.trial = None;
            self.progress += 1;
        }
        Some(latest)
    }

    /// The incumbent's time for launches of this size, if they are steady.
    fn steady_time(&self, items: u64) -> Option<Duration> {
        let times =
            || self.samples.iter().rev().filter(|it| it.items == items).map(|it| it.elapsed);
        let (best, count) = (times().min()?, times().count());
        let is_steady = times().sum::<Duration>() <= best.mul_f64(STEADY * count as f64);
        times().take(COMPARED).min().filter(|time| is_steady && !time.is_zero())
    }
}

/// The share of its time that code may be losing because it was compiled in a hurry.
fn forgone(summary: &Summary) -> f64 {
    let lost = |decision: &Decision| {
        let unseen = if decision.is_complete { 0.0 } else { UNSEEN_GAIN };
        decision.cycles() - decision.candidates[0].cycles * decision.runs * (1.0 - unseen)
    };
    summary.decisions.iter().map(lost).sum::<f64>() / summary.cycles().max(f64::MIN_POSITIVE)
}

/// Whether the model knows, or may know, plans that are clearly faster.
pub fn is_hurried(summary: &Summary) -> bool {
    forgone(summary) >= NEGLIGIBLE
}

fn has_same_plans(a: &Summary, b: &Summary) -> bool {
    let plan = |decision: &Decision| (decision.key, decision.chosen.plan);
    a.target == b.target && a.decisions.iter().map(plan).eq(b.decisions.iter().map(plan))
}
