//! Gives a loop that counts up by one another counter.
//!
//! The latch tests the next value, so the first trip is always made. The number of trips follows
//! from the start and the bound only if no step wraps, and each function here checks what it needs
//! for that. Assumes: a loop that has no other exit ends, since its launch would give no result.
//! Needs: rotated loops. Keeps: the control-flow graph, but for preheaders.

use std::cell::OnceCell;

use heddle_ir::edit::{self, Substitution};
use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{
    BinaryOp, Block, Builder, CastOp, CompareOp, Edge, Function, Loc, Op, Terminator, Type, Value,
};

use super::{canonical, licm};
use crate::analysis::guards::{self, oriented};
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::interval::Interval;

/// Counts from zero where the start and the bound move together. All work-items then make the same
/// trips, and with a constant `r` the loop can be unrolled. Tells whether it changed any loop.
///
/// ```text
/// for (i = x - r; i <= x + r; i++)    ->    for (k = 0; k <= 2 * r; k++) { i = x - r + k; ...
/// ```
pub fn rebase(func: &mut Function, env: &Env) -> bool {
    // Few loops get as far as needing them, and a new counter changes no old value.
    let ranges = OnceCell::new();
    each(func, |func, flow, counter, substitution| {
        let Counter { start, bound, test, .. } = *counter;
        let mut length = Linear::of(func, bound);
        length.add(func, start, -1);
        let by_count = match test {
            CompareOp::SLt | CompareOp::ULt if length.cancelled => CompareOp::ULt,
            CompareOp::SLe | CompareOp::ULe if length.cancelled => CompareOp::ULe,
            _ => return false,
        };
        let ranges = ranges.get_or_init(|| Ranges::new(func, flow, env));
        // From the top, the first step wraps, and the loop may go on although its start fails the
        // test.
        let is_guarded = counter.is_guarded(func, flow);
        if !is_guarded && counter.may_be_the_top(func, ranges, start) {
            return false;
        }
        // `i <= top` never fails, whereas the count would. That shows if the loop can end otherwise.
        let has_other_exits = flow.exits(func, counter.id).len() > 1;
        let is_inclusive = by_count == CompareOp::ULe;
        if is_inclusive && has_other_exits && counter.may_be_the_top(func, ranges, bound) {
            return false;
        }
        let (ty, mut b) = (func.ty(start), counter.builder(func));
        let (mut length, zero) = (length.emit(&mut b, ty), b.int(ty, 0));
        if !is_guarded {
            // A start that fails the test makes one trip, and so does a length of zero.
            let passes = b.compare(test, start, bound);
            length = b.select(passes, length, zero);
        }
        counter.replace(&mut b, substitution, [zero, length], by_count, |b, new| {
            b.binary(BinaryOp::Add, start, new)
        });
        true
    })
}

/// Counts in 64 bits where an `int` that cannot wrap is extended on every trip, as a subscript is.
pub fn extend(func: &mut Function) -> bool {
    each(func, |func, flow, counter, substitution| {
        let extends = |&value: &Value| {
            matches!(func.op(value), Op::Cast(CastOp::Index | CastOp::SExt))
                && func.args(value) == [counter.param]
                && func.ty(value) == Type::I64
        };
        let extensions: Vec<Value> =
            edit::insts(func, &flow.loops[counter.id].blocks).filter(extends).collect();
        let is_int = func.ty(counter.param) == Type::I32 && counter.test == CompareOp::SLt;
        if extensions.is_empty() || !is_int {
            return false;
        }
        // The first step must not wrap. The test keeps the later ones from it.
        let starts_low = func.as_signed(counter.start).is_some_and(|it| it < i32::MAX.into());
        if !starts_low && !counter.is_guarded(func, flow) {
            return false;
        }
        let mut b = counter.builder(func);
        let ends = [counter.start, counter.bound].map(|end| b.cast(CastOp::SExt, Type::I64, end));
        let wide = counter.replace(&mut b, substitution, ends, CompareOp::SLt, |b, new| {
            b.cast(CastOp::Trunc, Type::I32, new)
        });
        extensions.into_iter().for_each(|extension| substitution.insert(extension, wide));
        true
    })
}

fn each(
    func: &mut Function,
    change: impl Fn(&mut Function, &Flow, &Counter, &mut Substitution) -> bool,
) -> bool {
    let flow = canonical::with_preheaders(func);
    if flow.loops.is_empty() {
        return false;
    }
    licm::hoist(func, &flow);
    let (mut substitution, mut changed) = (Substitution::default(), false);
    for id in 0..flow.loops.len() {
        changed |= Counter::of(func, &flow, id)
            .is_some_and(|it| change(func, &flow, &it, &mut substitution));
    }
    substitution.apply(func);
    changed
}

/// A parameter of a header that goes from `start` up by one, while its next value passes a test.
struct Counter {
    id: usize,
    param: Value,
    /// Its position among the parameters.
    index: usize,
    start: Value,
    test: CompareOp,
    bound: Value,
    preheader: Block,
    latch: Block,
    back: Edge,
    exit: Edge,
    loc: Loc,
}

impl Counter {
    fn of(func: &Function, flow: &Flow, id: usize) -> Option<Self> {
        let (header, latch, preheader) =
            (flow.loops[id].header, flow.loops[id].latches[0], flow.preheader(func, id)?);
        let Terminator::Branch(condition, edges) = &func.blocks[latch].term else { return None };
        let (Op::Compare(op), &[a, b]) = (func.op(*condition), func.args(*condition)) else {
            return None;
        };
        let side = usize::from(edges[0].block != header);
        let (test, next, bound) = oriented(op, a, b, side == 0)?;
        let (back, exit, loc) =
            (edges[side].clone(), edges[1 - side].clone(), func.values[*condition].loc);
        let index = back.args.iter().position(|&arg| arg == next)?;
        let (param, start) =
            (func.blocks[header].params[index], edge_args(func, preheader, header)[index]);
        let step = Linear::of(func, next);
        let counts = func.ty(next).is_int() && step.terms[..] == [(param, 1)] && step.constant == 1;
        (counts && edit::def_blocks(func, &flow.loops[id].blocks)[bound].is_none()).then_some(
            Self { id, param, index, start, test, bound, preheader, latch, back, exit, loc },
        )
    }

    /// Whether the loop is entered only if its start passes the test, as a rotated `for` or `while`
    /// is. A `do` loop, or one that a `goto` enters, makes its first trip regardless.
    fn is_guarded(&self, func: &Function, flow: &Flow) -> bool {
        let wanted = (self.test, self.start, self.bound);
        guards::comparisons(func, flow, self.preheader).contains(&wanted)
    }

    /// Whether a value may be the greatest of its type, in the order that the test uses.
    fn may_be_the_top(&self, func: &Function, ranges: &Ranges, value: Value) -> bool {
        let is_signed = matches!(self.test, CompareOp::SLt | CompareOp::SLe);
        let top = if is_signed { Interval::of_type(func.ty(value)).hi } else { -1 };
        Interval::new(top, top).within(ranges.get(func, value))
    }

    fn builder<'f>(&self, func: &'f mut Function) -> Builder<'f> {
        Builder { loc: self.loc, ..Builder::at(func, self.preheader) }
    }

    /// Counts between other ends instead, and gives the new counter. `old` computes this one from it.
    fn replace(
        &self,
        b: &mut Builder,
        substitution: &mut Substitution,
        [start, bound]: [Value; 2],
        test: CompareOp,
        old: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let header = self.back.block;
        b.func.blocks[self.preheader].term.edges_mut()[0].args[self.index] = start;
        let counter = b.func.add_param(header, b.ty(start));
        b.func.blocks[header].params.swap_remove(self.index);
        b.block = header;
        let rest = std::mem::take(&mut b.func.blocks[header].insts);
        substitution.insert(self.param, old(b, counter));
        b.func.blocks[header].insts.extend(rest);

        b.block = self.latch;
        let (next, mut back) = (b.binary_imm(BinaryOp::Add, counter, 1), self.back.clone());
        back.args[self.index] = next;
        let again = b.compare(test, next, bound);
        b.branch(again, back, self.exit.clone());
        counter
    }
}
