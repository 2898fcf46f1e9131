//! Bounds on integers, as one work-item sees them.
//!
//! One walk of the dominator tree propagates intervals. A branch narrows its operands in the blocks
//! that it guards, and a loop counter is bounded by its start and its exit test.
//!
//! Assumes: `env.ranges` holds for every work-item that runs. An operation whose exact result might not
//! fit its type gets the whole type, so wrapping is covered. A counter is bounded only if the step after
//! its last value cannot wrap; its start is included whether or not that passes the test, so the loop
//! needs no guard. A bound may rest on the branches above a value: it holds where the value is defined,
//! and says nothing of a copy that is computed elsewhere, or of a lane that is not active there.

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{
    BinaryOp, Block, CastOp, CompareOp, Function, Op, SecondaryMap, Terminator, Type, UnaryOp,
    Value,
};

use super::guards::{self, oriented};
use super::linear::Linear;
use crate::env::Env;
use crate::interval::Interval;

pub struct Ranges {
    known: SecondaryMap<Value, Option<Interval>>,
    /// Bounds to restore on leaving the blocks that a branch guards.
    undo: Vec<(Block, Value, Interval)>,
}

impl Ranges {
    /// The bounds of each value at its definition.
    pub fn new(func: &Function, flow: &Flow, env: &Env) -> Self {
        let mut ranges = Self::at_entry(func, env);
        for &block in &flow.dom.order {
            ranges.enter(func, flow, block);
            func.blocks[block].insts.iter().for_each(|&value| ranges.define(func, value));
        }
        ranges.enter(func, flow, func.entry);
        ranges
    }

    /// The start of a walk: call `enter` and `define` in dominator order.
    pub fn at_entry(func: &Function, env: &Env) -> Self {
        let mut known = SecondaryMap::with_capacity(func.values.len());
        for (&param, &range) in func.params().iter().zip(&env.ranges) {
            known[param] = range.within(Interval::of_type(func.ty(param))).then_some(range);
        }
        Self { known, undo: Vec::new() }
    }

    pub fn get(&self, func: &Function, value: Value) -> Interval {
        match func.as_const(value) {
            Some(bits) => Interval::new(func.ty(value).signed(bits), func.ty(value).signed(bits)),
            None => self.known[value].unwrap_or_else(|| Interval::of_type(func.ty(value))),
        }
    }

    /// The bounds of a form if nothing in it wrapped.
    pub fn of_form(&self, func: &Function, form: &Linear) -> (i128, i128) {
        let start = (i128::from(form.constant), i128::from(form.constant));
        form.terms.iter().fold(start, |(lo, hi), &(term, factor)| {
            let (a, b) = self.get(func, term).ends();
            let (a, b) = (a * i128::from(factor), b * i128::from(factor));
            (lo.saturating_add(a.min(b)), hi.saturating_add(a.max(b)))
        })
    }

    /// A value's form, which also looks through the casts that change no number. A term may so be
    /// of another type than the value, and counts with its sign.
    pub fn whole_form(&self, func: &Function, value: Value) -> Linear {
        let form = Linear::of(func, value);
        let mut whole = Linear { terms: Default::default(), ..form };
        for &(term, factor) in &form.terms {
            match self.through_cast(func, term) {
                Some(inner) => whole.add_form(&inner, factor),
                None => whole.add_term(term, factor),
            }
        }
        whole
    }

    fn through_cast(&self, func: &Function, cast: Value) -> Option<Linear> {
        let (Op::Cast(op), &[source]) = (func.op(cast), func.args(cast)) else { return None };
        if !func.ty(source).is_int() || func.ty(source).is_bool() {
            return None;
        }
        let exact = match op {
            CastOp::SExt | CastOp::Index => Interval::of_type(func.ty(source)),
            CastOp::ZExt => Interval::new(0, Interval::of_type(func.ty(source)).hi),
            CastOp::Trunc => Interval::of_type(func.ty(cast)),
            _ => return None,
        };
        let inner = self.whole_form(func, source);
        let (lo, hi) = self.of_form(func, &inner);
        (lo >= exact.lo.into() && hi <= exact.hi.into()).then_some(inner)
    }

    /// Splits a form into `quotient * divisor + remainder`, if the terms that are no multiples of
    /// the divisor stay between two of its multiples. The divisor must be positive.
    pub fn divide(&self, func: &Function, form: &Linear, divisor: i64) -> Option<(Linear, Linear)> {
        let (mut quotient, mut remainder) = (Linear::default(), Linear::default());
        for &(term, factor) in &form.terms {
            match factor % divisor {
                0 => quotient.add_term(term, factor / divisor),
                _ => remainder.add_term(term, factor),
            }
        }
        remainder.constant = form.constant;
        let (lo, hi) = self.of_form(func, &remainder);
        let carry = lo.div_euclid(divisor.into());
        if carry != hi.div_euclid(divisor.into()) {
            return None;
        }
        quotient.constant = carry.try_into().ok()?;
        remainder.constant = form.constant.checked_sub(quotient.constant.checked_mul(divisor)?)?;
        Some((quotient, remainder))
    }

    pub fn enter(&mut self, func: &Function, flow: &Flow, block: Block) {
        while let Some(&(scope, value, range)) = self.undo.last()
            && !flow.dom.dominates(scope, block)
        {
            self.known[value] = Some(range);
            self.undo.pop();
        }
        if block == func.entry {
            return;
        }
        if let Some((condition, holds)) = guards::guard(func, flow, block) {
            self.assume(func, block, condition, holds, 4);
        }
        for (index, &param) in func.blocks[block].params.iter().enumerate() {
            if func.ty(param).is_int() {
                self.known[param] = self.of_param(func, flow, block, index);
            }
        }
    }

    fn assume(&mut self, func: &Function, scope: Block, condition: Value, holds: bool, depth: u32) {
        let &[a, b] = func.args(condition) else { return };
        match func.op(condition) {
            Op::Binary(op) if depth > 0 && op == [BinaryOp::Or, BinaryOp::And][holds as usize] => {
                self.assume(func, scope, a, holds, depth - 1);
                self.assume(func, scope, b, holds, depth - 1);
            }
            Op::Compare(op) if func.ty(a).is_int() => {
                let Some((op, a, b)) = oriented(op, a, b, holds) else { return };
                let (left, right) = (self.get(func, a), self.get(func, b));
                let gap = i64::from(matches!(op, CompareOp::SLt | CompareOp::ULt));
                let signed = matches!(op, CompareOp::SLt | CompareOp::SLe);
                if op == CompareOp::Eq {
                    self.narrow(func, scope, a, right);
                } else if op != CompareOp::Ne && (signed || right.is_natural()) {
                    let floor = if signed { left.lo } else { left.lo.max(0) };
                    self.narrow(func, scope, a, Interval::new(floor, right.hi.saturating_sub(gap)));
                    self.narrow(func, scope, b, Interval::new(floor.saturating_add(gap), right.hi));
                }
            }
            _ => {}
        }
    }

    fn narrow(&mut self, func: &Function, scope: Block, value: Value, to: Interval) {
        let old = self.get(func, value);
        let new = Interval::new(old.lo.max(to.lo), old.hi.min(to.hi));
        if new != old && new.lo <= new.hi {
            self.undo.push((scope, value, old));
            self.known[value] = Some(new);
        }
    }

    fn of_param(
        &self,
        func: &Function,
        flow: &Flow,
        block: Block,
        index: usize,
    ) -> Option<Interval> {
        let incoming = |pred: Block| {
            let edges = func.blocks[pred].term.edges().iter().filter(|edge| edge.block == block);
            edges.map(|edge| self.get(func, edge.args[index]))
        };
        if !flow.is_header(block) {
            return flow.cfg.preds[block].iter().flat_map(|&p| incoming(p)).reduce(Interval::union);
        }
        let id = flow.loop_of(block)?;
        let start = flow.entries(id).flat_map(incoming).reduce(Interval::union)?;
        let &[latch] = flow.loops[id].latches.as_slice() else { return None };
        if func.successors(latch).filter(|&to| to == block).count() != 1 {
            return None;
        }
        let (param, next) =
            (func.blocks[block].params[index], edge_args(func, latch, block)[index]);
        let (Op::Binary(op), &[a, b]) = (func.op(next), func.args(next)) else { return None };
        match op {
            BinaryOp::LShr | BinaryOp::AShr | BinaryOp::UDiv
                if a == param && start.is_natural() =>
            {
                Some(Interval::new(0, start.hi))
            }
            BinaryOp::Add if a == param || b == param => {
                let step = self.get(func, if a == param { b } else { a });
                self.of_counter(func, &func.blocks[latch].term, block, next, start, step)
            }
            _ => None,
        }
    }

    /// Bounds a counter that goes round again only while `next` passes a test.
    fn of_counter(
        &self,
        func: &Function,
        latch: &Terminator,
        header: Block,
        next: Value,
        start: Interval,
        step: Interval,
    ) -> Option<Interval> {
        let Terminator::Branch(condition, edges) = latch else { return None };
        let (Op::Compare(op), &[a, b]) = (func.op(*condition), func.args(*condition)) else {
            return None;
        };
        let (op, a, b) = oriented(op, a, b, edges[0].block == header)?;
        let gap = i64::from(matches!(op, CompareOp::SLt | CompareOp::ULt));
        let (left, right) = (self.get(func, a), self.get(func, b));
        let signed = matches!(op, CompareOp::SLt | CompareOp::SLe);
        let unsigned = matches!(op, CompareOp::ULt | CompareOp::ULe);
        let all = Interval::of_type(func.ty(next));
        if a == next && step.is_natural() && (signed || unsigned && right.is_natural()) {
            let hi = start.hi.max(right.hi.saturating_sub(gap));
            (hi.checked_add(step.hi)? <= all.hi).then_some(Interval::new(start.lo, hi))
        } else if b == next && step.hi <= 0 && signed {
            let lo = start.lo.min(left.lo.saturating_add(gap));
            (lo.checked_add(step.lo)? >= all.lo).then_some(Interval::new(lo, start.hi))
        } else {
            None
        }
    }

    pub fn define(&mut self, func: &Function, value: Value) {
        let ty = func.ty(value);
        if !ty.is_int() || ty.is_bool() {
            return;
        }
        let arg = |index: usize| self.get(func, func.args(value)[index]);
        self.known[value] = match func.op(value) {
            Op::Binary(op) => binary(op, ty, arg(0), arg(1)),
            Op::Select => Some(arg(1).union(arg(2))),
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount) => {
                Some(Interval::new(0, ty.bits().into()))
            }
            Op::Unary(UnaryOp::Abs) => {
                let (lo, hi) = arg(0).ends();
                Some(Interval::fitted(ty, 0, hi.max(-lo)))
            }
            Op::Cast(CastOp::ZExt) if !arg(0).is_natural() => {
                Some(Interval::new(0, func.ty(func.args(value)[0]).ones() as i64))
            }
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Index | CastOp::Trunc) => {
                Some(Interval::fitted(ty, arg(0).lo.into(), arg(0).hi.into()))
            }
            _ => None,
        };
    }
}

fn binary(op: BinaryOp, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
    use BinaryOp::*;
    let ((a_lo, a_hi), (b_lo, b_hi)) = (a.ends(), b.ends());
    let natural = a.is_natural() && b.is_natural();
    let count = (b.lo == b.hi).then(|| b.lo as u32 % ty.bits());
    let (lo, hi) = match op {
        Add => (a_lo + b_lo, a_hi + b_hi),
        Sub => (a_lo - b_hi, a_hi - b_lo),
        Mul => {
            let corners = [a_lo * b_lo, a_lo * b_hi, a_hi * b_lo, a_hi * b_hi];
            (corners.into_iter().min()?, corners.into_iter().max()?)
        }
        Shl => (a_lo << count?, a_hi << count?),
        AShr | LShr if op == AShr || a.is_natural() => match count {
            Some(count) => (a_lo >> count, a_hi >> count),
            None => (a_lo.min(0), a_hi.max(0)),
        },
        LShr => (0, (ty.ones() >> count?).into()),
        SDiv | UDiv if natural => (a_lo / b_hi.max(1), a_hi / b_lo.max(1)),
        SDiv if b.lo > 0 => (a_lo / b_lo, a_hi.max(0) / b_lo),
        SDiv if a.is_natural() => (-a_hi, a_hi),
        UDiv | URem if a.is_natural() && !natural => (0, a_hi),
        UDiv if b.lo > 1 => (0, i128::from(ty.ones()) / b_lo),
        SRem | URem if natural => (0, a_hi.min((b_hi - 1).max(0))),
        SRem if a.is_natural() => (0, a_hi),
        SRem if b.lo > 0 => (1 - b_hi, b_hi - 1),
        URem if b.lo > 0 => (0, b_hi - 1),
        And | UMin if a.is_natural() || b.is_natural() => {
            let lo = if op == UMin && natural { a_lo.min(b_lo) } else { 0 };
            (lo, [a, b].iter().filter(|r| r.is_natural()).map(|r| r.hi).min()?.into())
        }
        Or | Xor if natural => (0, ((a_hi.max(b_hi) as u128 + 1).next_power_of_two() - 1) as i128),
        SMin => (a_lo.min(b_lo), a_hi.min(b_hi)),
        SMax | UMax if op == SMax || natural => (a_lo.max(b_lo), a_hi.max(b_hi)),
        _ => return None,
    };
    Some(Interval::fitted(ty, lo, hi))
}
