//! Tries the cost model's runners-up on a kernel that runs for long, and keeps the fastest.
//!
//! The model cannot see caches, branch patterns or trip counts that depend on data. All plans give
//! the same results, so a trial is simply a real launch. A trial starts only once the kernel has run
//! for several times as long as all compiling for it took.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use heddle_opt::kernel::{Decision, Plan};

use super::variant::Variant;

/// The kernel must have run for this many times as long as it was compiled for.
const PATIENCE: u32 = 2;
/// Plans that the model holds to be this many times slower than its best are not tried.
const WORST_ODDS: f64 = 3.0;
const TRIALS_PER_DECISION: usize = 9;
/// A challenger gets this many launches, unless one shows it to be clearly slower.
const SAMPLES: usize = 2;
const CLEARLY_SLOWER: f64 = 1.2;
/// It wins only by this margin.
const FASTER: f64 = 0.97;
/// How many of the holder's last launches it is compared with.
const HISTORY: usize = 3;
/// For the first guess at a launch's time.
const NANOSECONDS_PER_CYCLE: f64 = 0.4;

enum Trial {
    None,
    Compiling,
    /// The paces are those of finished launches, and `issued` also counts the unfinished.
    Running {
        variant: Arc<Variant>,
        issued: usize,
        paces: Vec<f64>,
    },
}

pub struct Tuner {
    holder: Arc<Variant>,
    /// Nanoseconds for each work-item.
    paces: VecDeque<f64>,
    trial: Trial,
    /// Plans to try in place of the holder's, each for the decision with its number. Last first.
    untried: Vec<Vec<(usize, Plan)>>,
    running: Duration,
    compiling: Duration,
}

impl Tuner {
    pub fn new(variant: Variant, tune: bool) -> Self {
        let untried = if tune { alternatives(&variant.summary.decisions) } else { Vec::new() };
        let (running, compiling) = (Duration::ZERO, variant.compile_time);
        Self {
            holder: Arc::new(variant),
            paces: VecDeque::new(),
            trial: Trial::None,
            untried,
            running,
            compiling,
        }
    }

    pub fn compile_time(&self) -> Duration {
        self.holder.compile_time
    }

    /// The expected nanoseconds for each work-item.
    pub fn pace(&self) -> f64 {
        let estimate =
            || self.holder.summary.decisions.iter().map(|it| it.chosen.cycles).sum::<f64>();
        self.paces.back().copied().unwrap_or_else(|| estimate() * NANOSECONDS_PER_CYCLE)
    }

    /// The plans to compile now, if it is time for a trial. Answer with [`Self::start_trial`].
    pub fn next_trial(&mut self) -> Option<Vec<Plan>> {
        let due = self.paces.len() >= SAMPLES && self.running >= self.compiling * PATIENCE;
        while due && matches!(self.trial, Trial::None) {
            let held: Vec<Plan> =
                self.holder.summary.decisions.iter().map(|it| it.chosen.plan).collect();
            let mut plans = held.clone();
            self.untried.pop()?.into_iter().for_each(|(number, plan)| plans[number] = plan);
            if plans != held {
                self.trial = Trial::Compiling;
                return Some(plans);
            }
        }
        None
    }

    pub fn start_trial(&mut self, variant: Option<Variant>) {
        self.compiling += variant.as_ref().map_or(self.holder.compile_time, |it| it.compile_time);
        self.trial = variant.map_or(Trial::None, |it| Trial::Running {
            variant: Arc::new(it),
            issued: 0,
            paces: vec![],
        });
    }

    /// The code for the next launch.
    pub fn pick(&mut self) -> Arc<Variant> {
        match &mut self.trial {
            Trial::Running { variant, issued, .. } if *issued < SAMPLES => {
                *issued += 1;
                variant.clone()
            }
            _ => self.holder.clone(),
        }
    }

    pub fn record(&mut self, ran: &Arc<Variant>, elapsed: Duration, items: f64) {
        self.running += elapsed;
        let pace = elapsed.as_nanos() as f64 / items;
        if Arc::ptr_eq(ran, &self.holder) {
            self.paces.push_back(pace);
            self.paces.drain(..self.paces.len().saturating_sub(HISTORY));
        }
        let Trial::Running { variant, paces, .. } = &mut self.trial else { return };
        if !Arc::ptr_eq(ran, variant) {
            return;
        }
        paces.push(pace);
        let least =
            |paces: &mut dyn Iterator<Item = &f64>| paces.copied().fold(f64::INFINITY, f64::min);
        let ratio = least(&mut paces.iter()) / least(&mut self.paces.iter());
        if paces.len() < SAMPLES && (FASTER / CLEARLY_SLOWER..CLEARLY_SLOWER).contains(&ratio) {
            return;
        }
        log::debug!("a trial took {ratio:.2} times as long, at {pace:.3} ns for each work-item");
        if ratio < FASTER {
            (self.holder, self.paces) = (variant.clone(), paces.iter().copied().collect());
        }
        self.trial = Trial::None;
    }
}

/// First the model's best for every decision at once, then the runners-up in turn. Last first.
fn alternatives(decisions: &[Decision]) -> Vec<Vec<(usize, Plan)>> {
    let best = |decision: &Decision| decision.candidates[0];
    let heaviest = decisions.iter().map(|it| best(it).cycles).fold(0.0, f64::max);
    let mut singles = Vec::new();
    for (number, decision) in decisions.iter().enumerate() {
        let likely = decision
            .candidates
            .iter()
            .take_while(|it| it.cycles <= WORST_ODDS * best(decision).cycles);
        let others =
            likely.take(TRIALS_PER_DECISION).skip(1).filter(|it| it.plan != decision.chosen.plan);
        // A decision that weighs little waits for those that weigh more.
        let delay = (heaviest / best(decision).cycles).sqrt();
        singles
            .extend((1..).zip(others).map(|(rank, it)| (f64::from(rank) * delay, number, it.plan)));
    }
    singles.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut all: Vec<Vec<(usize, Plan)>> =
        singles.into_iter().map(|(_, number, plan)| vec![(number, plan)]).collect();
    all.push(decisions.iter().map(|it| best(it).plan).enumerate().collect());
    all
}
