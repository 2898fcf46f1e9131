//! Restates clamps and tests of bounds inside loops, as a filter makes them for each of its taps.
//!
//! ```text
//! for (k = -r; k <= r; k++) .. min(x + k, w - 1) ..    ->    .. x + k ..,  if first + 7 + r <= w - 1
//! ```
//!
//! The value must be a sum of loop counters, and of terms that follow from parameters. Its least and
//! its greatest value over all lanes and trips are computed in 64 bits. If both fit an `int`, then
//! nothing has wrapped in between.

use heddle_ir::BinaryOp::{Add, Mul, SMax, SMin};
use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{Builder, CastOp, CompareOp, Function, Op, SecondaryMap, Terminator, Type, Value};

use super::{MAX_STRIDE, ODDS, Speculator};
use crate::analysis::guards::oriented;
use crate::analysis::linear::Linear;

/// An `int` that goes up by a constant from `start`, while its next value passes a test.
#[derive(Clone, Copy)]
pub struct Counter {
    start: Value,
    step: i64,
    test: CompareOp,
    bound: Value,
}

pub fn counters(func: &Function, flow: &Flow) -> SecondaryMap<Value, Option<Counter>> {
    let mut counters = SecondaryMap::new();
    for id in 0..flow.loops.len() {
        if let Some((param, counter)) = counter(func, flow, id) {
            counters[param] = Some(counter);
        }
    }
    counters
}

fn counter(func: &Function, flow: &Flow, id: usize) -> Option<(Value, Counter)> {
    let header = flow.loops[id].header;
    let entries: Vec<heddle_ir::Block> = flow.entries(id).collect();
    let (&[latch], &[entry]) = (&flow.loops[id].latches[..], &entries[..]) else { return None };
    let Terminator::Branch(condition, edges) = &func.blocks[latch].term else { return None };
    let (Op::Compare(op), &[a, b]) = (func.op(*condition), func.args(*condition)) else {
        return None;
    };
    let (test, next, bound) = oriented(op, a, b, edges[0].block == header)?;
    let index = edge_args(func, latch, header).iter().position(|&arg| arg == next)?;
    let (param, step) = (func.blocks[header].params[index], Linear::of(func, next));
    let counts_up = func.ty(param) == Type::I32
        && step.terms[..] == [(param, 1)]
        && (1..=MAX_STRIDE).contains(&step.constant)
        && !matches!(test, CompareOp::Eq | CompareOp::Ne)
        && flow.cfg.preds[header].len() == 2;
    let start = edge_args(func, entry, header)[index];
    counts_up.then_some((param, Counter { start, step: step.constant, test, bound }))
}

/// A value that moves along the lanes, and with some counters.
struct Window {
    /// The rest, and its stride.
    center: Linear,
    stride: i64,
    taps: Vec<(Value, Counter, i64)>,
}

impl Speculator {
    /// Guesses that the value lies inside its bound on every trip.
    pub(super) fn restate_in_loop(&mut self, b: &mut Builder, value: Value) -> Option<Value> {
        let (op, &[x, y]) = (b.func.op(value), b.func.args(value)) else { return None };
        let is_test = matches!(op, Op::Compare(CompareOp::SLt | CompareOp::SLe));
        if !self.guess || b.ty(x) != Type::I32 || !is_test && !matches!(op, Op::Binary(SMin | SMax))
        {
            return None;
        }
        let (moving, bound) = if self.is_fixed(b.func, y) { (x, y) } else { (y, x) };
        let window = self.window(b.func, moving).filter(|_| self.is_fixed(b.func, bound))?;
        if !self.fits_its_range(b.func, &window, is_test) {
            return None;
        }
        // A test against zero is for the lower edge, and any other for the upper.
        let is_upper = match op {
            Op::Binary(op) => op == SMin,
            _ => b.func.as_signed(bound).is_none_or(|bound| bound > 1),
        };
        let [least, most] = self.extremes(b, &window);
        let bound = b.cast(CastOp::SExt, Type::I64, bound);
        let Op::Compare(test) = op else {
            let (less, more) = if is_upper { (most, bound) } else { (bound, least) };
            self.conditions.push(b.compare(CompareOp::SLe, less, more));
            return Some(moving);
        };
        let worst = if is_upper { most } else { least };
        let holds =
            if moving == x { b.compare(test, worst, bound) } else { b.compare(test, bound, worst) };
        let outcome = is_upper == (moving == x);
        self.conditions.push(if outcome { holds } else { b.not(holds) });
        Some(b.int(Type::I1, outcome.into()))
    }

    /// Whether a value follows from parameters, and all lanes share it.
    fn is_fixed(&self, func: &Function, value: Value) -> bool {
        self.known_shape(func, value).is_some_and(|shape| shape.lane() == Some(0))
    }

    fn window(&self, func: &Function, value: Value) -> Option<Window> {
        let form = Linear::of(func, value);
        let center = Linear { constant: form.constant, ..Linear::default() };
        let mut window = Window { center, stride: 0, taps: Vec::new() };
        for (term, factor) in form.terms {
            if let Some(counter) = self.counters[term] {
                let is_known =
                    self.is_fixed(func, counter.start) && self.is_fixed(func, counter.bound);
                (is_known && factor.abs() <= MAX_STRIDE).then_some(())?;
                window.taps.push((term, counter, factor));
            } else {
                let stride = self.known_shape(func, term)?.lane()?.checked_mul(factor)?;
                window.stride = window.stride.checked_add(stride)?;
                window.center.terms.push((term, factor));
            }
        }
        let moves = (1..=MAX_STRIDE as u64).contains(&window.stride.unsigned_abs());
        (moves && !window.taps.is_empty()).then_some(window)
    }

    /// Whether most tiles have their windows inside. One of unknown size is taken to be small if it
    /// is clamped, but a test may as well be that of a triangle.
    fn fits_its_range(&self, func: &Function, window: &Window, is_test: bool) -> bool {
        let mut width = i128::from(window.stride.abs()) * i128::from(self.tile.lanes);
        for &(tap, _, factor) in &window.taps {
            let (lo, hi) = self.ranges.get(func, tap).ends();
            match hi - lo {
                span if span < MAX_STRIDE.into() => width += span * i128::from(factor.abs()),
                _ if is_test => return false,
                _ => {}
            }
        }
        let (lo, hi) = self.ranges.of_form(func, &window.center);
        hi.saturating_sub(lo) >= ODDS * width
    }

    /// The least and the greatest value at the first lane's tile, as `i64`s that must fit an `int`.
    fn extremes(&mut self, b: &mut Builder, window: &Window) -> [Value; 2] {
        let center = window.center.emit(b, Type::I32);
        let center = b.cast(CastOp::SExt, Type::I64, center);
        let across = window.stride * (i64::from(self.tile.lanes) - 1);
        let mut ends = [across.min(0), across.max(0)].map(|added| b.binary_imm(Add, center, added));
        for &(_, counter, factor) in &window.taps {
            let mut own = self.first_and_last(b, counter);
            if factor < 0 {
                own.reverse();
            }
            for (end, tap) in ends.iter_mut().zip(own) {
                let added = b.binary_imm(Mul, tap, factor);
                *end = b.binary(Add, *end, added);
            }
        }
        let bottom = b.int(Type::I64, i32::MIN.into());
        self.conditions.push(b.compare(CompareOp::SLe, bottom, ends[0]));
        self.conditions.push(b.compare_imm(CompareOp::SLe, ends[1], i32::MAX.into()));
        ends
    }

    /// Bounds on a counter, on the condition that no step wraps.
    fn first_and_last(&mut self, b: &mut Builder, counter: Counter) -> [Value; 2] {
        let [start, bound] =
            [counter.start, counter.bound].map(|it| b.cast(CastOp::SExt, Type::I64, it));
        let is_strict = matches!(counter.test, CompareOp::SLt | CompareOp::ULt);
        let passing = b.binary_imm(Add, bound, -i64::from(is_strict));
        let last = b.binary(SMax, start, passing);
        self.conditions.push(b.compare_imm(
            CompareOp::SLe,
            last,
            i64::from(i32::MAX) - counter.step,
        ));
        if matches!(counter.test, CompareOp::ULt | CompareOp::ULe) {
            let (lower, zero) = (b.binary(SMin, start, bound), b.int(Type::I64, 0));
            self.conditions.push(b.compare(CompareOp::SLe, zero, lower));
        }
        [start, last]
    }
}
