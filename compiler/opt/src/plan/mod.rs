//! Chooses how the work-items of a loop are run: along which dimension, how many lanes and rows at
//! a time, and whether regular tiles get code of their own.
//!
//! `search` lists candidates. For each it has the loop's body [lowered](Forms) to the form that the
//! plan would widen, and `cost` estimates that form. Planning changes nothing that it is given.
//!
//! Every candidate gives the same results, so costs decide only speed. Two limits are there for
//! correctness: a loop that [may wait](crate::regions::waits) gets one lane, and one that joins the
//! work-items of a sub-group gets whole sub-groups as its tile.

mod choice;
pub(crate) mod cost;
pub mod distribute;
mod forms;
mod order;
mod search;
pub mod tile;
pub mod walks;

use std::rc::Rc;

pub use choice::{Candidate, Decision, Loops, Plan, Request};
pub use forms::{Forms, Lower, Lowered, Prepared};
use heddle_ir::SubGroupUse;
use heddle_target::Target;
pub use order::Order;
use search::Found;

use crate::bind::Bound;
use crate::env::Env;
use crate::regions::{ItemLoop, LoopKey};
use crate::vectorize::Tile;

/// The cycles that it takes to compile one operation on one register.
const COMPILE_CYCLES: f64 = 5000.0;
const LARGE_TILE_REGISTERS: u64 = 4;

/// The forms of a loop's body that its plan needs.
pub struct Planned<'m> {
    pub main: TileForm<'m>,
    /// Each runs the tiles that the one before cannot.
    pub fallbacks: Vec<TileForm<'m>>,
}

pub struct TileForm<'m> {
    pub plan: Plan,
    /// Whether a tile may stick out of the range, along the lanes and along the rows.
    pub ragged: [bool; 2],
    pub code: TileCode<'m>,
}

pub enum TileCode<'m> {
    Scalar(Box<Lowered<'m>>),
    Vector(Rc<Prepared<'m>>),
}

/// The request's wider target if that suits the kernel, or else its usual one.
pub fn choose_target(kernel: &Bound, loops: &[ItemLoop], request: &Request) -> Target {
    let Some(wider) = request.wider else { return request.target };
    let splits_registers = kernel.env.sub_groups != SubGroupUse::None
        && kernel.env.sub_group_size < wider.register_lanes();
    // Sub-groups that take turns must each be a tile, and no tile is narrower than a register.
    if splits_registers && loops.iter().any(|item_loop| item_loop.yields) {
        return request.target;
    }
    let lanes = u64::from(wider.register_lanes());
    let fills_rows = kernel.extent[0]
        .is_none_or(|width| width % lanes == 0 || width >= search::LONG_ROW_REGISTERS * lanes);
    // What a sub-group shares is a scalar only while it has a tile to itself. So whether two in a
    // register are faster is left to a trial.
    let pays = fills_rows && !splits_registers && request.items >= wider.costs().items_to_power_up;
    if pays || request.prefers_wider { wider } else { request.target }
}

pub fn choose<'m>(
    item_loop: &ItemLoop,
    env: &Env<'m>,
    target: Target,
    request: &Request,
    lower: Lower,
) -> (Decision, Planned<'m>) {
    let ItemLoop { key, runs, .. } = *item_loop;
    let mut forms = Forms::new(item_loop, env, lower);
    let items = request.items * runs;
    let Found { candidates, is_complete } = match request.choices.get(&key) {
        Some(&given) => Found { candidates: vec![given], is_complete: true },
        None if request.seed.is_some() => search::run(&mut forms, target, request, f64::INFINITY),
        None => search::run(&mut forms, target, request, items),
    };
    let chosen = match request.seed {
        Some(seed) => candidates[draw(seed, key) % candidates.len()],
        None => cheapest(&candidates, items),
    };
    let planned = forms_for(
        chosen.plan,
        &mut forms,
        target,
        chosen.cycles * items < COMPILE_CYCLES * chosen.code && request.seed.is_none(),
    );
    (Decision { key, runs, chosen, candidates, is_complete }, planned)
}

/// The one that takes least to compile and then to run for so many work-items.
fn cheapest(candidates: &[Candidate], items: f64) -> Candidate {
    let total = |candidate: &Candidate| candidate.cycles + COMPILE_CYCLES * candidate.code / items;
    *candidates.iter().min_by(|a, b| total(a).total_cmp(&total(b))).expect("some plan always fits")
}

/// A number that looks random, by Fibonacci hashing.
fn draw(seed: u64, key: LoopKey) -> usize {
    let place = (key.region as u64) << u8::BITS | u64::from(key.path);
    (seed.wrapping_add(place).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize
}

fn forms_for<'m>(
    plan: Plan,
    forms: &mut Forms<'_, 'm>,
    target: Target,
    is_hurried: bool,
) -> Planned<'m> {
    let main = tile_form(plan, forms);
    let has_guard = matches!(&main.code, TileCode::Vector(it) if it.lowered.guard.is_some());
    let needs_fallback = plan.split && (has_guard || main.ragged.contains(&true));
    // One register at a time keeps the rare code small, but a sub-group must stay whole.
    let least = if forms.joins_lanes() { forms.env.sub_group_size } else { 1 };
    let lanes = target.register_lanes().max(least);
    let narrow = Plan::plain(plan.order, Tile { lanes, rows: 1 });
    let mut fallbacks = Vec::new();
    // Most of a large tile at an edge is still regular.
    let registers = plan.tile.items() / u64::from(lanes);
    if has_guard && registers >= LARGE_TILE_REGISTERS && !is_hurried && plan.loops == Loops::Plain {
        fallbacks.push(tile_form(Plan { split: true, ..narrow }, forms));
    }
    fallbacks.extend(needs_fallback.then(|| tile_form(narrow, forms)));
    Planned { main, fallbacks }
}

fn tile_form<'m>(plan: Plan, forms: &mut Forms<'_, 'm>) -> TileForm<'m> {
    let extent = plan.order.known_extent(forms.item_loop);
    let sticks_out =
        |dim: usize, step: u8| step > 1 && extent[dim].is_none_or(|n| n % u64::from(step) != 0);
    let code = match plan.tile.lanes {
        1 => TileCode::Scalar(Box::new(forms.lower(plan))),
        _ => TileCode::Vector(forms.prepare(plan)),
    };
    TileForm { plan, ragged: [sticks_out(0, plan.tile.lanes), sticks_out(1, plan.tile.rows)], code }
}
