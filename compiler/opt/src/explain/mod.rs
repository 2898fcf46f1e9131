//! Notes on the source, for `heddle explain`.
//!
//! Branches, accesses, costs and the shares of the classes are read off the real compilation.

mod costs;
mod library;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use costs::{Cause, LineCost};
use heddle_ir::cfg::Cfg;
use heddle_ir::{BinaryOp, CastOp, Effect, Function, Loc, Op, Terminator, Type, Value, edit};
use library::LibraryCalls;

use crate::analysis::divergence::is_latch;
use crate::facts::Input;
use crate::item::IDS;
use crate::limits::Error;
use crate::pipeline::{self, Output, lower_for_tile};
use crate::plan::{Forms, Loops, Plan, Prepared, Request};
use crate::regions::waits::may_wait;
use crate::scalar;
use crate::vectorize::Tile;

/// How a value differs between the lanes of a vector. `id` is the id that they run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// With its bits.
    Constant(u64),
    Uniform,
    /// `A * id + B`.
    ConstantAffine(i64, i64),
    /// `A * id` plus a uniform value.
    Affine(i64),
    Divergent,
}

/// How the lanes reach memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// In a region with one lane.
    Scalar,
    /// Once for all lanes.
    Shared,
    Vector,
    MaskedVector,
    /// Whole records at a fixed distance.
    Interleaved,
    Strided,
    Scattered,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Branch {
    pub repeats: bool,
    pub divergent: bool,
}

/// About one loop over work-items.
#[derive(Clone, Debug)]
pub struct SweepNotes {
    /// Where it accesses memory.
    pub places: BTreeSet<Loc>,
    /// It may wait for another work-item, which rules out vectors.
    pub waits: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// What holds for all that one line assigns to a variable.
    pub variables: Vec<(Loc, String, Class)>,
    pub branches: BTreeMap<Loc, Branch>,
    /// An access has several forms if it was copied, or if a test picks one at run time.
    pub loads: BTreeMap<Loc, BTreeSet<Form>>,
    pub stores: BTreeMap<Loc, BTreeSet<Form>>,
    pub atomics: BTreeSet<Loc>,
    /// The number of values by [`Class::index`].
    pub classes: [usize; 5],
    /// One for each of the summary's decisions.
    pub sweeps: Vec<SweepNotes>,
    /// The costliest first.
    pub costs: Vec<LineCost>,
}

/// Runs the [pipeline], and takes notes.
pub fn run(input: Input, request: &Request) -> Result<(Output, Explanation), Error> {
    let stages = pipeline::run(input, request)?;
    let (summary, mut notes) = (&stages.output.summary, Explanation::default());
    let (library, mut costs) = (LibraryCalls::new(input), costs::Tally::new(input.module));
    for (item_loop, decision) in stages.loops.iter().zip(&summary.decisions) {
        let mut forms = Forms::new(item_loop, &stages.kernel.env, lower_for_tile);
        let (lanes, body) = (summary.target.register_lanes(), &stages.sweeps[&item_loop.key].body);
        notes.add_sweep(&mut forms, decision.chosen.plan, lanes, body);
        library.drop_notes(&mut notes);
        costs.add(&forms.prepare(decision.chosen.plan), decision, summary.target, &notes, &library);
    }
    notes.costs = costs.ranked();
    notes.variables = variables::classify(input, request, &stages.output)?;
    Ok((stages.output, notes))
}

/// The region as one vector of the plan runs it, or would if it had one.
fn one_row<'m>(forms: &mut Forms<'_, 'm>, plan: Plan, register_lanes: u8) -> Rc<Prepared<'m>> {
    let tile = Tile { lanes: plan.tile.lanes.max(register_lanes), rows: 1 };
    forms.prepare(Plan { tile, loops: Loops::Plain, ..plan })
}

impl Explanation {
    /// `body` runs one tile.
    fn add_sweep(&mut self, forms: &mut Forms, plan: Plan, lanes: u8, body: &Function) {
        let (row, is_scalar) = (one_row(forms, plan, lanes), plan.tile.lanes == 1);
        let tile = if is_scalar { row.clone() } else { forms.prepare(plan) };
        self.add_branches(&tile);

        let (func, order) = (&row.lowered.func, &row.flow.cfg.order);
        let params = order[1..].iter().flat_map(|&block| func.blocks[block].params.iter().copied());
        let defined = edit::insts(func, order).chain(params);
        let constants = order.iter().flat_map(|&block| edit::uses(func, block));
        let values: BTreeSet<Value> = defined.chain(constants).collect();
        for value in values.into_iter().filter(|&value| func.ty(value) != Type::VOID) {
            self.classes[Class::of(&row, value).index()] += 1;
        }

        let mut places = BTreeSet::new();
        for inst in edit::insts(func, order).map(|value| &func.values[value]) {
            if inst.loc != Loc::NONE && inst.op.effect() != Effect::None {
                places.insert(inst.loc);
                self.atomics.extend(matches!(inst.op, Op::Atomic(_)).then_some(inst.loc));
            }
        }
        // Of the two forms in which a record is loaded, one is dead.
        let mut body = body.clone();
        scalar::dce::run(&mut body, forms.env);
        for value in edit::insts(&body, &Cfg::new(&body).order) {
            let loc = body.values[value].loc;
            let writes =
                matches!(body.op(value), Op::Store(_) | Op::MaskedStore | Op::Scatter { .. });
            if let Some(form) = Form::of(&body, value, is_scalar)
                && places.contains(&loc)
                && !self.atomics.contains(&loc)
            {
                let accesses = if writes { &mut self.stores } else { &mut self.loads };
                accesses.entry(loc).or_default().insert(form);
            }
        }
        let waits = may_wait(&forms.item_loop.func, forms.env);
        self.sweeps.push(SweepNotes { places, waits });
    }

    fn add_branches(&mut self, Prepared { lowered, flow, divergence, .. }: &Prepared) {
        let func = &lowered.func;
        for &block in &flow.cfg.order {
            let Terminator::Branch(condition, _) = func.blocks[block].term else { continue };
            // A test that the optimizer made stands for the first of the source that it uses.
            let uses = |&value: &Value| func.args(value).first().copied();
            let locs = std::iter::successors(Some(condition), uses).map(|it| func.values[it].loc);
            if let Some(loc) = locs.take(4).find(|&loc| loc != Loc::NONE) {
                let branch = self.branches.entry(loc).or_default();
                branch.repeats |= is_latch(flow, block);
                branch.divergent |= divergence.is_divergent_branch(block);
            }
        }
    }
}

impl Form {
    fn of(func: &Function, value: Value, is_scalar: bool) -> Option<Self> {
        let args = func.args(value);
        let plain = |ty: Type| match (ty.is_vector(), is_scalar) {
            (true, _) => Self::Vector,
            (false, true) => Self::Scalar,
            (false, false) => Self::Shared,
        };
        let spread = |fields: usize| match func.op(args[1]) {
            Op::ConstLanes(_) if fields > 1 => Self::Interleaved,
            Op::ConstLanes(_) => Self::Strided,
            Op::Binary(BinaryOp::Mul)
                if matches!(func.op(func.args(args[1])[1]), Op::ConstLanes(_))
                    && func.op(func.args(args[1])[0]) == Op::Splat =>
            {
                Self::Strided
            }
            _ => Self::Scattered,
        };
        Some(match func.op(value) {
            Op::Load(_) => plain(func.ty(value)),
            Op::Store(_) => plain(func.ty(args[1])),
            Op::MaskedLoad | Op::MaskedStore => Self::MaskedVector,
            Op::Gather { fields, .. } => spread(fields.into()),
            Op::Scatter { .. } => spread(args.len() - 3),
            _ => return None,
        })
    }
}

impl Class {
    pub const NAMES: [&str; 5] = ["constant", "uniform", "constant affine", "affine", "divergent"];

    /// Into [`Self::NAMES`].
    pub fn index(self) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Uniform => 1,
            Self::ConstantAffine(..) => 2,
            Self::Affine(_) => 3,
            Self::Divergent => 4,
        }
    }

    fn of(Prepared { lowered, divergence, .. }: &Prepared, value: Value) -> Self {
        let func = &lowered.func;
        match divergence.shape(func, value).lane() {
            None => Self::Divergent,
            Some(0) => func.as_const(value).map_or(Self::Uniform, Self::Constant),
            Some(stride) => at_first_id(func, value, 8)
                .map_or(Self::Affine(stride), |start| Self::ConstantAffine(stride, start)),
        }
    }

    fn join(self, other: Self) -> Self {
        let stride = |class| match class {
            Self::Constant(_) | Self::Uniform => Some(0),
            Self::ConstantAffine(stride, _) | Self::Affine(stride) => Some(stride),
            Self::Divergent => None,
        };
        match stride(self).filter(|_| stride(self) == stride(other)) {
            _ if self == other => self,
            None => Self::Divergent,
            Some(0) => Self::Uniform,
            Some(stride) => Self::Affine(stride),
        }
    }
}

/// The value where the id is zero, if it is a linear expression of the id alone.
fn at_first_id(func: &Function, value: Value, depth: u32) -> Option<i64> {
    let arg = |index: usize| at_first_id(func, func.args(value)[index], depth.checked_sub(1)?);
    let result = match func.op(value) {
        _ if value == func.params()[IDS.start] => 0,
        Op::Cast(CastOp::Trunc | CastOp::Index) => arg(0)?,
        Op::Binary(BinaryOp::Add) => arg(0)?.wrapping_add(arg(1)?),
        Op::Binary(BinaryOp::Sub) => arg(0)?.wrapping_sub(arg(1)?),
        Op::Binary(BinaryOp::Mul) => arg(0)?.wrapping_mul(arg(1)?),
        Op::Binary(BinaryOp::Shl) => arg(0)?.wrapping_shl(arg(1)? as u32),
        _ => func.as_signed(value)?,
    };
    Some(func.ty(value).signed(result as u64))
}
