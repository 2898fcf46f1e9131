//! Which of the cost model's other candidates the tuner tries, and in what order.

use heddle_compiler::opt::plan::{Candidate, Decision, Plan};
use heddle_compiler::opt::regions::LoopKey;
use serde::{Deserialize, Serialize};

/// Plans that the model holds to be this many times slower than its best are not tried.
const WORST_ODDS: f64 = 3.0;
/// Nor are other plans for a loop that takes this many times less than another.
const NEGLIGIBLE: f64 = 64.0;
const TRIALS_PER_LOOP: usize = 9;
/// The model errs alike on plans of one kind. So a plan counts as this much slower for each of its
/// kind that is tried before it.
const SAME_KIND_PENALTY: f64 = 0.3;

#[derive(Serialize, Deserialize)]
pub struct RunnerUp {
    pub key: LoopKey,
    pub candidate: Candidate,
}

/// Those of all loops, the first to try last.
pub fn list(decisions: &[Decision]) -> Vec<RunnerUp> {
    let heaviest = decisions.iter().map(Decision::cycles).fold(0.0, f64::max);
    let mut turns: Vec<(f64, RunnerUp)> = Vec::new();
    for decision in decisions {
        let lightness = heaviest / decision.cycles();
        if lightness > NEGLIGIBLE {
            continue;
        }
        // The loops take turns. One that takes a quarter of the time gets half as many.
        for (rank, candidate) in (1_u8..).zip(most_promising(decision)) {
            turns.push((
                f64::from(rank) * lightness.sqrt(),
                RunnerUp { key: decision.key, candidate },
            ));
        }
    }
    turns.sort_by(|a, b| b.0.total_cmp(&a.0));
    turns.into_iter().map(|(_, runner_up)| runner_up).collect()
}

/// The best first.
fn most_promising(Decision { chosen, candidates, .. }: &Decision) -> Vec<Candidate> {
    let mut left = candidates.clone();
    left.retain(|it| it.plan != chosen.plan && it.cycles <= WORST_ODDS * chosen.cycles);
    let mut tried = vec![*chosen];
    while tried.len() <= TRIALS_PER_LOOP {
        let outlook = |index: usize| penalized_cycles(left[index], &tried);
        let Some(next) = (0..left.len()).min_by(|&a, &b| outlook(a).total_cmp(&outlook(b))) else {
            break;
        };
        tried.push(left.remove(next));
    }
    tried.split_off(1)
}

fn penalized_cycles(candidate: Candidate, tried: &[Candidate]) -> f64 {
    let alike = tried.iter().filter(|other| are_of_one_kind(other.plan, candidate.plan)).count();
    candidate.cycles * (1.0 + SAME_KIND_PENALTY * alike as f64)
}

fn are_of_one_kind(a: Plan, b: Plan) -> bool {
    let kind = |plan: Plan| (plan.order, plan.loops, plan.tile.lanes == 1, plan.tile.rows == 1);
    kind(a) == kind(b)
}
