//! Tries the cost model's runners-up on a kernel that runs for long, and keeps the fastest.
//!
//! The model cannot see caches, branch patterns or trip counts that depend on data. All plans give
//! the same results, so a trial is simply a real launch. A trial starts only once the kernel has run
//! for several times as long as all compiling for it took. Launches with the same facts may
//! differ widely in work, as the levels of a graph search do. Their times say nothing about a plan,
//! so the model alone decides while that lasts.
//!
//! Where there are two sizes of register, the model's best for each is tried first. The runners-up
//! are those for the size that won.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use heddle_opt::kernel::{Candidate, Decision, Plan};

use super::variant::{Recipe, Variant, Wish, is_wide};

/// The kernel must have run for this many times as long as it was compiled for.
const PATIENCE: u32 = 2;
/// Plans that the model holds to be this many times slower than its best are not tried.
const WORST_ODDS: f64 = 3.0;
/// Nor are other plans for a decision that weighs this many times less than another.
const NEGLIGIBLE: f64 = 64.0;
const TRIALS_PER_DECISION: usize = 9;
/// A challenger gets this many launches, unless one shows it to be clearly slower.
const SAMPLES: usize = 2;
const CLEARLY_SLOWER: f64 = 1.2;
/// It wins only by this margin.
const FASTER: f64 = 0.97;
/// How many of the holder's last launches it is compared with.
const HISTORY: usize = 3;
/// Launches are steady if the mean of this many is within this factor of their best.
const WINDOW: usize = 32;
const STEADY: f64 = 2.0;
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

/// What the next trial is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The model's best, whatever that takes to compile.
    Best,
    /// Its best with AVX-512, or without.
    BestOn {
        wide: bool,
    },
    RunnersUp,
}

pub struct Tuner {
    holder: Arc<Variant>,
    /// Nanoseconds for each work-item, in the last launches. Those of an earlier holder are scaled.
    paces: VecDeque<f64>,
    launches: usize,
    trial: Trial,
    step: Step,
    has_two_machines: bool,
    /// Without AVX-512 and with it: plans to try in place of the holder's, each for the decision
    /// with its number. Last first.
    untried: [Vec<(usize, Candidate)>; 2],
    running: Duration,
    compiling: Duration,
}

impl Tuner {
    pub fn new(variant: Variant, recipe: Recipe) -> Self {
        let (running, compiling) = (Duration::ZERO, variant.compile_time);
        Self {
            holder: Arc::new(variant),
            paces: VecDeque::new(),
            launches: 0,
            trial: Trial::None,
            step: if recipe.tune { Step::Best } else { Step::RunnersUp },
            has_two_machines: recipe.has_two_machines(),
            untried: Default::default(),
            running,
            compiling,
        }
    }

    pub fn compile_time(&self) -> Duration {
        self.holder.compile_time
    }

    /// The expected nanoseconds for each work-item.
    pub fn pace(&self) -> f64 {
        let estimate = || self.holder.summary.decisions.iter().map(Decision::cycles).sum::<f64>();
        self.paces.back().copied().unwrap_or_else(|| estimate() * NANOSECONDS_PER_CYCLE)
    }

    /// What to compile now, if it is time for a trial. Answer with [`Self::start_trial`].
    pub fn next_trial(&mut self) -> Option<Wish> {
        let due = self.launches >= SAMPLES && self.running >= self.compiling * PATIENCE;
        if !due || !matches!(self.trial, Trial::None) {
            return None;
        }
        let wish = match self.step {
            Step::Best => Wish::default(),
            _ if !self.is_steady() => return None,
            Step::BestOn { wide } => Wish { wide: Some(wide), ..Wish::default() },
            Step::RunnersUp => self.runner_up()?,
        };
        self.trial = Trial::Compiling;
        Some(wish)
    }

    fn runner_up(&mut self) -> Option<Wish> {
        let (wide, decisions) = (is_wide(&self.holder.summary), &self.holder.summary.decisions);
        let mut untried = std::iter::from_fn(|| self.untried[usize::from(wide)].pop());
        let (number, other) =
            untried.find(|(number, other)| decisions[*number].chosen.plan != other.plan)?;
        let mut choices: Vec<Candidate> = decisions.iter().map(|it| it.chosen).collect();
        choices[number] = other;
        Some(Wish { wide: Some(wide), choices })
    }

    fn is_steady(&self) -> bool {
        let best = least(self.paces.iter());
        self.paces.iter().sum::<f64>() <= STEADY * best * self.paces.len() as f64
    }

    pub fn start_trial(&mut self, variant: Option<Variant>) {
        self.compiling += variant.as_ref().map_or(self.holder.compile_time, |it| it.compile_time);
        let step = std::mem::replace(&mut self.step, Step::RunnersUp);
        self.trial = Trial::None;
        let Some(variant) = variant else { return };
        let (summary, held) = (&variant.summary, &self.holder.summary);
        if step != Step::RunnersUp {
            self.untried[usize::from(is_wide(summary))] = alternatives(&summary.decisions);
        }
        if step == Step::Best && self.has_two_machines {
            self.step = Step::BestOn { wide: !is_wide(summary) };
        }
        let mut pairs = summary.decisions.iter().zip(&held.decisions);
        if summary.machine == held.machine && pairs.all(|(a, b)| a.chosen.plan == b.chosen.plan) {
            return;
        }
        if step == Step::Best && !self.is_steady() {
            self.holder = Arc::new(variant);
        } else {
            let variant = Arc::new(variant);
            self.trial = Trial::Running { variant, issued: 0, paces: Vec::new() };
        }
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
            // The first launch also pays for touching memory.
            self.launches += 1;
            let kept = if self.launches == 2 { 0 } else { WINDOW - 1 };
            self.paces.drain(..self.paces.len().saturating_sub(kept));
            self.paces.push_back(pace);
        }
        let Trial::Running { variant, paces, .. } = &mut self.trial else { return };
        if !Arc::ptr_eq(ran, variant) {
            return;
        }
        paces.push(pace);
        let ratio = least(paces.iter()) / least(self.paces.iter().rev().take(HISTORY));
        if paces.len() < SAMPLES && (FASTER / CLEARLY_SLOWER..CLEARLY_SLOWER).contains(&ratio) {
            return;
        }
        log::debug!("a trial took {ratio:.2} times as long, at {pace:.3} ns for each work-item");
        let variant = variant.clone();
        if ratio < FASTER && self.is_steady() {
            self.holder = variant;
            self.paces.iter_mut().for_each(|pace| *pace *= ratio);
        }
        self.trial = Trial::None;
    }
}

fn least<'a>(paces: impl Iterator<Item = &'a f64>) -> f64 {
    paces.copied().fold(f64::INFINITY, f64::min)
}

/// The runners-up of all decisions, the last to try first.
fn alternatives(decisions: &[Decision]) -> Vec<(usize, Candidate)> {
    let heaviest = decisions.iter().map(Decision::cycles).fold(0.0, f64::max);
    let mut all = Vec::new();
    for (number, decision @ Decision { chosen, candidates, .. }) in decisions.iter().enumerate() {
        // A decision that weighs little waits for those that weigh more.
        let delay = (heaviest / decision.cycles()).sqrt();
        if delay > NEGLIGIBLE.sqrt() {
            continue;
        }
        let mut left: Vec<Candidate> = candidates
            .iter()
            .copied()
            .filter(|it| it.plan != chosen.plan && it.cycles <= WORST_ODDS * chosen.cycles)
            .collect();
        let mut tried = vec![chosen.plan];
        for rank in 1..=TRIALS_PER_DECISION.min(left.len()) {
            // The model errs alike on plans of one kind, so each further one of a kind counts less.
            let kind =
                |plan: &Plan| (plan.order, plan.loops, plan.tile.lanes == 1, plan.tile.rows == 1);
            let odds = |it: &Candidate| {
                it.cycles
                    * (1.0
                        + 0.3
                            * tried.iter().filter(|plan| kind(plan) == kind(&it.plan)).count()
                                as f64)
            };
            let next = (0..left.len()).min_by(|&a, &b| odds(&left[a]).total_cmp(&odds(&left[b])));
            let next = left.remove(next.expect("one is left"));
            tried.push(next.plan);
            all.push((rank as f64 * delay, number, next));
        }
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    all.into_iter().map(|(_, number, candidate)| (number, candidate)).collect()
}

#[cfg(test)]
mod tests {
    use heddle_ir::abi::NdRange;

    use super::*;
    use crate::front::Source;
    use crate::{Argument, Program, Settings};

    /// Tunes a kernel whose launches take half as long with AVX-512, or without it. Gives whether
    /// each launch used it.
    fn launches(settings: &Settings, wide_is_faster: bool) -> Vec<bool> {
        let text = "kernel void k(global float *a) { a[get_global_id(0)] *= 3; }";
        let kernel = Program::build(Source { name: "k.cl", bytes: text.as_bytes() }, "")
            .unwrap()
            .kernel("k")
            .unwrap();
        let range = NdRange { dims: 1, offset: [0; 3], global: [1 << 20, 1, 1], local: [64, 1, 1] };
        let buffer = Argument::Buffer { address: 1 << 12, size: 4 << 20 };
        let facts = crate::jit::facts::of(&kernel, &range, range.local, &[buffer]);
        let recipe = Recipe::new(settings);
        let compile = |wish| Variant::compile(&kernel, &facts, recipe, 1e6, wish).unwrap();
        let mut tuner = Tuner::new(compile(Wish::default()), recipe);
        let launch = |_| {
            if let Some(wish) = tuner.next_trial() {
                tuner.start_trial(Some(compile(wish)));
            }
            let variant = tuner.pick();
            let wide = is_wide(&variant.summary);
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
