//! The order of all passes, from a kernel to the functions that a back end takes.
//!
//! [`run`] is the whole list. Four parts of it have a function below, since they run more than
//! once: for each callee, for each form that the planner weighs, and for each finished function.

use heddle_ir::edit::{self, reducible, sroa};
use heddle_ir::{FuncId, Function, PrimaryMap};
use heddle_target::Target;
use serde::{Deserialize, Serialize};

use crate::assemble::{self, Sweep, Sweeps, Variants, float_atomics, frames, objects, prefetch};
use crate::bind::{self, Bound, inline, work_items};
use crate::env::Env;
use crate::facts::Input;
use crate::limits::{Error, MAX_ARENA};
use crate::local::{alone, mirror, transpose, volatile};
use crate::plan::{self, Decision, Loops, Lowered, Order, Plan, Request, distribute, tile, walks};
use crate::private;
use crate::regions::keep::Kept;
use crate::regions::{self, ItemLoop};
use crate::scalar::{
    addresses, choices, clean, counters, demote, divide, fields, fuse, licm, narrow, promote,
    promote_slots, retries, rotate, trips, unroll,
};
use crate::vectorize::components;

/// How many levels of a loop nest may be unrolled.
const UNROLL_ROUNDS: usize = 4;

pub fn run<'m>(input: Input<'m>, request: &Request) -> Result<Stages<'m>, Error> {
    // Bind: the facts of the launch become constants, and most calls go.
    let mut kernel = bind::arguments(input);
    promote_slots(&mut kernel.func, &kernel.env);
    let mut callees = inline::run(&mut kernel, input.module, request.quick)?;
    if alone::run(&mut kernel, &mut callees, input.facts) {
        promote_slots(&mut kernel.func, &kernel.env);
    }
    work_items::run(&mut kernel, &mut callees, input.facts);
    bind::launch_block(&mut kernel, input.facts);
    clean(&mut kernel.func, &kernel.env);

    // Optimize, as one work-item sees it.
    restructure(&mut kernel.func, &kernel.env, request.quick);
    // Unrolling may have made more offsets constant.
    if bind::launch_block(&mut kernel, input.facts) {
        clean(&mut kernel.func, &kernel.env);
    }
    if !request.quick {
        mirror::run(&mut kernel, &callees, input.facts);
        refine(&mut kernel.func, &kernel.env);
        if transpose::run(&mut kernel, &callees) {
            clean(&mut kernel.func, &kernel.env);
        }
    }
    kernel.func = edit::compact(&kernel.func);
    log::trace!("{}", kernel.func);
    let mut callees = callees.still_called_by(&kernel.func);
    // The ranges are those of the kernel's own parameters.
    let callee_env = Env { ranges: Vec::new(), ..kernel.env.clone() };
    for callee in callees.functions.values_mut() {
        restructure(callee, &callee_env, request.quick);
        if !request.quick {
            refine(callee, &callee_env);
        }
    }
    callees.summarize(&mut kernel.env);

    // Split into the bodies of loops over work-items.
    let split = regions::split(&mut kernel);
    let region_count = split.regions.len();
    let (mut loops, flow) = regions::item_loops(&kernel, split);
    for item_loop in &mut loops {
        regions::add_yields(item_loop, &mut kernel);
    }

    // Plan each loop.
    let target = plan::choose_target(&kernel, &loops, request);
    let mut plans = Vec::new();
    for item_loop in &loops {
        plans.push(plan::choose(item_loop, &kernel.env, target, request, lower_for_tile));
    }

    // Vectorize each as planned.
    let mut variants = Variants::new(&callees, &callee_env, target.register_lanes());
    let (mut decisions, mut sweeps) = (Vec::new(), Sweeps::new());
    for (item_loop, (decision, planned)) in loops.iter().zip(plans) {
        decisions.push(decision);
        sweeps
            .insert(item_loop.key, Sweep::new(item_loop, planned, &mut kernel.env, &mut variants));
    }

    // Assemble the loops into one function.
    let mut functions = variants.functions;
    let entry = functions.push(assemble::entry(&kernel, flow.as_ref(), &sweeps));
    // Parameters and callees have new numbers by now.
    let mut env = Env { ranges: Vec::new(), callees: Default::default(), ..kernel.env.clone() };
    let used = sweeps.values().map(|it| it.arena_bytes).fold(kernel.arena.used, u64::max);
    let arena_bytes = frames::place_variables(&mut functions, &mut env, used);
    frames::pass_bases(&mut functions, entry);
    for func in functions.values_mut() {
        finish(func, &env);
    }
    if kernel.grouped {
        prefetch::run(&mut functions[entry]);
    }

    let summary = Summary {
        target,
        geometry: if kernel.grouped {
            Geometry::Groups
        } else {
            Geometry::Items(decisions[0].chosen.plan)
        },
        arena_bytes,
        uses_local_size: kernel.uses_local_size,
        decisions,
        regions: region_count,
        kept: flow.map(|flow| flow.barriers.keeper.kept).unwrap_or_default(),
    };
    if summary.arena_bytes > MAX_ARENA {
        return Err(Error::Memory);
    }
    Ok(Stages { kernel, loops, sweeps, output: Output { functions, entry, summary } })
}

/// Reshapes the loops and the private arrays of a scalar function whose calls are inlined.
fn restructure(func: &mut Function, env: &Env, quick: bool) {
    reducible::run(func);
    if quick {
        return;
    }
    if retries::run(func) | volatile::run(func, env) {
        clean(func, env);
    }
    if rotate::run(func) {
        clean(func, env);
    }
    if counters::rebase(func, env) | trips::run(func, env) {
        clean(func, env);
        narrow::run(func, env);
        clean(func, env);
    }
    for _ in 0..UNROLL_ROUNDS {
        if !unroll::fully(func) {
            break;
        }
        clean(func, env);
        // The subscripts of a private array may now be constants.
        if sroa::run(func) {
            clean(func, env);
        }
    }
    if choices::run(func, env) {
        clean(func, env);
        promote_slots(func, env);
    }
}

/// What follows that. It uses ranges, which make like code differ where it was unrolled.
fn refine(func: &mut Function, env: &Env) {
    licm::run(func, env);
    narrow::run(func, env);
    clean(func, env);
    if fuse::run(func) | promote::run(func, env) {
        clean(func, env);
    }
}

/// Brings a loop's body into the form in which one work-item of the plan's tile runs it.
pub fn lower_for_tile<'m>(item_loop: &ItemLoop, env: &Env<'m>, plan: Plan) -> Lowered<'m> {
    let mut func = plan.order.reorder(item_loop);
    let (mut env, mut arena) = (plan.order.environment(item_loop, env), item_loop.arena);
    env.spans_sub_groups = plan.tile.lanes > env.sub_group_size;
    if let Loops::Vectorized(_) = plan.loops {
        fields::run(&mut func, &env);
        clean(&mut func, &env);
    }
    let own_objects = private::lay_out_for_tile(&mut func, plan.tile, &mut env, &mut arena);
    // The ids are now quotients and remainders, most of which cancel.
    if plan.order == Order::Linear {
        clean(&mut func, &env);
        narrow::run(&mut func, &env);
    }
    let mut speculation = tile::speculate(&mut func, &env, plan.tile, plan.split);
    let mut guard = tile::guard(&func, &speculation.conditions, &env);
    if speculation.restated {
        clean(&mut func, &env);
        // Without its clamps, a loop over a window makes the same trips in all lanes.
        if plan.split && counters::rebase(&mut func, &env) {
            clean(&mut func, &env);
            let further = tile::speculate(&mut func, &env, plan.tile, true);
            guard = tile::both(guard, tile::guard(&func, &further.conditions, &env));
            speculation.depends_on_width |= further.depends_on_width;
            clean(&mut func, &env);
        }
    }
    if plan.tile.lanes > 1 {
        demote::run(&mut func, &env);
    }
    let varying = tile::varying_params(&func);
    addresses::run(&mut func, &env, &varying);
    clean(&mut func, &env);
    licm::run(&mut func, &env);
    if plan.loops == Loops::Unrolled {
        walks::unroll(&mut func, &env);
        clean(&mut func, &env);
        addresses::run(&mut func, &env, &varying);
        clean(&mut func, &env);
        licm::run(&mut func, &env);
    }
    if let Loops::Distributed(words) = plan.loops {
        distribute::run(&mut func, &env, words.into());
        clean(&mut func, &env);
    }
    tile::sink(&mut func, &item_loop.saved_arrays);
    if let Loops::Components(lanes) = plan.loops
        && components::run(&mut func, &env, lanes)
    {
        clean(&mut func, &env);
    }
    let (restated, depends_on_width) = (speculation.restated, speculation.depends_on_width);
    Lowered { func, env, own_objects, guard, restated, depends_on_width, arena }
}

/// The last passes, after which the function is what a back end takes.
fn finish(func: &mut Function, env: &Env) {
    clean(func, env);
    reducible::run(func);
    float_atomics::run(func);
    divide::run(func);
    objects::locate(func, env);
    counters::extend(func);
    licm::run(func, env);
    clean(func, env);
    *func = edit::compact(func);
}

/// The output, and what the stages before it left, for [`explain`](crate::explain) and for tests.
pub struct Stages<'m> {
    pub kernel: Bound<'m>,
    /// In the order of the summary's decisions.
    pub loops: Vec<ItemLoop>,
    pub sweeps: Sweeps,
    pub output: Output,
}

pub struct Output {
    pub functions: PrimaryMap<FuncId, Function>,
    /// Takes the addresses of the launch block, of the arena, and of a box that is not empty: its
    /// start and end in each dimension, as six `u64`.
    pub entry: FuncId,
    pub summary: Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Which of the request's targets the code is for.
    pub target: Target,
    pub geometry: Geometry,
    /// The end of the arena needs a [margin](crate::vectorize::MARGIN) after it, and each `local`
    /// argument one on both sides.
    pub arena_bytes: u64,
    /// False if the code is right for any local size.
    pub uses_local_size: bool,
    /// One for each loop over work-items.
    pub decisions: Vec<Decision>,
    pub regions: usize,
    pub kept: Kept,
}

impl Summary {
    /// Whether the code runs a whole launch, with its groups of all sizes.
    pub fn ignores_groups(&self) -> bool {
        self.geometry != Geometry::Groups
    }

    /// The cycles that one work-item is expected to take.
    pub fn cycles(&self) -> f64 {
        self.decisions.iter().map(Decision::cycles).sum()
    }
}

/// What the three coordinates of a box count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Geometry {
    /// Work-groups.
    Groups,
    /// Work-items without the global offset, in the plan's order. A box starts on a tile's corner,
    /// and ends on one or at the edge of the range. This serves kernels in which the work-items of
    /// a group share nothing.
    Items(Plan),
}
