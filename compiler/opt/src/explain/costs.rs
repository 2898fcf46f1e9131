//! Ranks the source's lines by what the cost model expects them to take, and names the cause where
//! the author could do something about it.

use std::collections::BTreeMap;

use heddle_ir::{BinaryOp, Block, CastOp, Function, Module, Op, Scalar, Value};
use heddle_target::Target;

use super::library::LibraryCalls;
use super::{Explanation, Form};
use crate::plan::{Decision, Prepared, cost};

/// A cause is named if it has this share of its line's cost.
const TELLING_SHARE: f64 = 0.3;
/// A function of the library with more operations than this is worth naming.
const LARGE_FUNCTION: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Scattered,
    Strided,
    Atomic,
    /// Of integers, by a value that the compiler does not know.
    Division,
    FloatDivision,
    /// Arithmetic in `double` on a line that converts to or from `float`.
    Double,
    Library(String),
    /// Work-items leave a loop around it on different trips.
    DivergentLoop,
}

#[derive(Clone, Debug)]
pub struct LineCost {
    pub file: u32,
    pub line: u32,
    /// Of the whole kernel, from 0 to 1.
    pub share: f64,
    pub cause: Option<Cause>,
}

#[derive(Default)]
struct Line {
    cycles: f64,
    by_cause: BTreeMap<Cause, f64>,
    converts_floats: bool,
}

pub struct Tally<'m> {
    module: &'m Module,
    lines: BTreeMap<(u32, u32), Line>,
}

impl<'m> Tally<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, lines: BTreeMap::new() }
    }

    /// Shares out a loop's estimate among its instructions that have a place.
    pub fn add(
        &mut self,
        form: &Prepared,
        decision: &Decision,
        target: Target,
        notes: &Explanation,
        library: &LibraryCalls,
    ) {
        let (func, is_scalar) = (&form.lowered.func, decision.chosen.plan.tile.lanes == 1);
        let mut weights = cost::weights(form, decision.chosen.plan.tile, target);
        weights.retain(|it| self.module.position(func.values[it.1].loc).is_some());
        let total: f64 = weights.iter().map(|it| it.2).sum();
        for (block, value, weight) in weights.into_iter().filter(|it| it.2 > 0.0) {
            let at = self.module.position(func.values[value].loc).expect("it was kept for that");
            let (line, cycles) = (
                self.lines.entry((at.file, at.line)).or_default(),
                decision.cycles() * weight / total,
            );
            let called = library.at(func.values[value].loc);
            line.cycles += cycles;
            line.converts_floats |=
                func.op(value) == Op::Cast(CastOp::FConvert) && called.is_none();
            let in_loop = || {
                (!is_scalar && is_in_divergent_loop(form, block)).then_some(Cause::DivergentLoop)
            };
            if let Some(cause) = own_cause(func, value, notes, called).or_else(in_loop) {
                *line.by_cause.entry(cause).or_default() += cycles;
            }
        }
    }

    pub fn ranked(self) -> Vec<LineCost> {
        let total: f64 = self.lines.values().map(|line| line.cycles).sum();
        let mut costs = Vec::new();
        for ((file, line), Line { cycles, mut by_cause, converts_floats }) in self.lines {
            by_cause.retain(|cause, part| {
                *part >= TELLING_SHARE * cycles && (converts_floats || *cause != Cause::Double)
            });
            let cause = by_cause.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
            costs.push(LineCost { file, line, share: cycles / total, cause });
        }
        costs.sort_by(|a, b| b.share.total_cmp(&a.share));
        costs
    }
}

/// `called` is the function of the library that is called at its place.
fn own_cause(
    func: &Function,
    value: Value,
    notes: &Explanation,
    called: Option<(&str, usize)>,
) -> Option<Cause> {
    use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
    let inst = &func.values[value];
    let forms = match inst.op {
        Op::Load(_) => notes.loads.get(&inst.loc),
        Op::Store(_) => notes.stores.get(&inst.loc),
        _ => None,
    };
    // Forms are listed from the fastest, and the others are for rare cases.
    match forms.and_then(|forms| forms.first()) {
        Some(Form::Scattered) => return Some(Cause::Scattered),
        Some(Form::Strided) => return Some(Cause::Strided),
        _ => {}
    }
    if let Some((name, _)) = called.filter(|it| it.1 > LARGE_FUNCTION) {
        return Some(Cause::Library(name.into()));
    }
    match inst.op {
        Op::Atomic(_) => Some(Cause::Atomic),
        Op::Binary(SDiv | UDiv | SRem | URem) if func.as_const(inst.args[1]).is_none() => {
            Some(Cause::Division)
        }
        Op::Cast(CastOp::FConvert) => Some(Cause::Double),
        Op::Binary(_) | Op::Mad | Op::Fma if inst.ty.scalar == Scalar::F64 => Some(Cause::Double),
        Op::Binary(FDiv) => Some(Cause::FloatDivision),
        _ => None,
    }
}

fn is_in_divergent_loop(Prepared { flow, divergence, .. }: &Prepared, block: Block) -> bool {
    flow.loops_around(block).any(|id| divergence.is_divergent_branch(flow.loops[id].latches[0]))
}
