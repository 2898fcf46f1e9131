//! Rewrites a function for a tile in which the arithmetic on ids is regular.
//!
//! In most tiles all work-items pass `x < n` or none does, `min(x + 1, w - 1)` is `x + 1`, and
//! `x / w` is one number. Each such operation is restated in terms of its operand's value at the
//! first lane, which makes it uniform or affine. Some restatements follow from alignment. The
//! others hold under a condition that can be tested before the tile starts.
//!
//! Only values that are computed from parameters alone take part, so the conditions can be tested
//! outside whatever branches they stand under. Assumes: the given shapes and alignment; and with
//! guesses, that every work-item of the tile exists. A comparison of a tile's ends speaks for all
//! between them only if nothing wraps there. That is one more condition, unless a range that holds
//! on every path rules it out. Keeps: the control-flow graph.

use heddle_ir::BinaryOp::{
    *, {self},
};
use heddle_ir::edit::{
    Rewrite, {self},
};
use heddle_ir::loops::Flow;
use heddle_ir::{Builder, CompareOp, Effect, Function, Op, SecondaryMap, Type, Value};

use super::Tile;
use crate::analysis::range::{Range, Ranges};
use crate::analysis::shape::Shape;
use crate::env::Env;

/// A guess is made only where it can hold in all but one of this many tiles.
const ODDS: i128 = 4;
/// With a longer stride, the ends of a tile are too far apart for a guess to pay.
const MAX_STRIDE: i64 = 1 << 16;

/// The parameters that place a work-item in its tile.
#[derive(Clone, Copy)]
pub struct Position {
    pub lane: Value,
    pub row: Value,
}

#[derive(Default)]
pub struct Outcome {
    /// Each must hold at the first lane of every row.
    pub conditions: Vec<Value>,
    pub restated: bool,
    /// Whether another width might restate other operations, or in another way.
    pub depends_on_width: bool,
}

pub fn may_restate(op: Op) -> bool {
    matches!(op, Op::Compare(_) | Op::Binary(SMin | SMax | UMin | UMax)) || depends_on_width(op)
}

fn depends_on_width(op: Op) -> bool {
    matches!(op, Op::Binary(And | Or | Xor | SDiv | UDiv | SRem | URem | LShr | AShr))
}

/// `shapes` are those of the leading parameters. Without `guess`, it makes only the restatements
/// that always hold.
pub fn run(
    func: &mut Function,
    env: &Env,
    shapes: &[Shape],
    at: Position,
    tile: Tile,
    guess: bool,
) -> Outcome {
    let flow = Flow::new(func);
    let mut pass = Pass {
        shapes: SecondaryMap::new(),
        ranges: Ranges::new(func, &flow, env),
        at,
        tile,
        guess,
        conditions: Vec::new(),
    };
    for (index, &param) in func.params().iter().enumerate() {
        pass.shapes[param] = Some(shapes.get(index).copied().unwrap_or(Shape::UNIFORM));
    }
    let mut varies = false;
    let restated = edit::rewrite(func, &flow.dom.order, |b, value| {
        if !pass.define(b.func, value) {
            return Rewrite::Keep;
        }
        let first_new = b.func.blocks[b.block].insts.len();
        let new = pass.restate(b, value);
        for &made in &b.func.blocks[b.block].insts[first_new..] {
            pass.define(b.func, made);
            pass.ranges.define(b.func, made);
        }
        let range = |&arg: &Value| pass.ranges.get(b.func, arg);
        let short =
            b.func.args(value).iter().map(range).any(|r| (1..1024).contains(&r.hi.abs_diff(r.lo)));
        varies |= new.is_some() && (short || depends_on_width(b.func.op(value)));
        new.map_or(Rewrite::Keep, Rewrite::Replace)
    });
    Outcome { conditions: pass.conditions, restated, depends_on_width: varies }
}

struct Pass {
    /// Of the values that are computed from parameters alone.
    shapes: SecondaryMap<Value, Option<Shape>>,
    ranges: Ranges,
    at: Position,
    tile: Tile,
    guess: bool,
    conditions: Vec<Value>,
}

impl Pass {
    fn known(&self, func: &Function, value: Value) -> Option<Shape> {
        func.as_const(value).map(|_| Shape::of_floating(func, value)).or(self.shapes[value])
    }

    fn shape(&self, func: &Function, value: Value) -> Shape {
        self.known(func, value).unwrap_or(Shape::DIVERGENT)
    }

    /// Tells whether the value is computed from parameters alone.
    fn define(&mut self, func: &Function, value: Value) -> bool {
        let early = func.op(value).effect() == Effect::None
            && func.args(value).iter().all(|&arg| self.known(func, arg).is_some());
        self.shapes[value] =
            early.then(|| Shape::of_inst(func, value, |arg| self.shape(func, arg)));
        early
    }

    fn restate(&mut self, b: &mut Builder, value: Value) -> Option<Value> {
        let &[x, y] = b.func.args(value) else { return None };
        if !matches!(b.ty(x), Type::I32 | Type::I64) {
            return None;
        }
        let (along_x, along_y) = (self.shape(b.func, x).lane()?, self.shape(b.func, y).lane()?);
        match b.func.op(value) {
            Op::Compare(op) => self.compare(b, op, x, y),
            Op::Binary(op @ (SMin | SMax | UMin | UMax)) => self.clamp(b, op, x, y),
            Op::Binary(op @ (And | Or | Xor)) if along_x == 0 && along_y != 0 => {
                self.bitwise(b, op, y, x)
            }
            _ if along_x == 0 || along_y != 0 => None,
            Op::Binary(op @ (And | Or | Xor)) => self.bitwise(b, op, x, y),
            Op::Binary(op @ (SDiv | UDiv | SRem | URem)) => self.divide(b, op, x, y),
            Op::Binary(op @ (LShr | AShr)) => {
                let divisor = match b.func.as_const(y) {
                    Some(count) => b.int(b.ty(x), 1 << (count % u64::from(b.ty(x).bits()))),
                    None => {
                        let one = b.int(b.ty(x), 1);
                        b.binary(Shl, one, y)
                    }
                };
                self.divide(b, if op == LShr { UDiv } else { SDiv }, x, divisor)
            }
            _ => None,
        }
    }

    /// `stride` times a parameter that counts lanes or rows.
    fn offset(b: &mut Builder, ty: Type, counter: Value, stride: i64) -> Value {
        let counter = b.resize(ty, true, counter);
        b.binary_imm(Mul, counter, stride)
    }

    /// A value at the first lane of its row, and what the lane adds to that.
    fn by_lane(&self, b: &mut Builder, value: Value, stride: i64) -> (Value, Value) {
        let added = Self::offset(b, b.ty(value), self.at.lane, stride);
        (b.binary(Sub, value, added), added)
    }

    fn span(&self, stride: i64) -> Option<i64> {
        (1..=MAX_STRIDE).contains(&stride).then(|| stride * (i64::from(self.tile.lanes) - 1))
    }

    /// A value's extent over the tile, or with `whole_tile` false, over its row. That is the value
    /// at the first work-item, and the least and the most that the others add.
    fn extent(&self, b: &mut Builder, value: Value, whole_tile: bool) -> Option<(Value, i64, i64)> {
        let shape = self.shape(b.func, value);
        let (lane, row) = (shape.lane()?, if whole_tile { shape.row()? } else { 0 });
        if lane.unsigned_abs().max(row.unsigned_abs()) > MAX_STRIDE as u64 {
            return None;
        }
        let (across, down) =
            (lane * (i64::from(self.tile.lanes) - 1), row * (i64::from(self.tile.rows) - 1));
        let (least, most) = (across.min(0) + down.min(0), across.max(0) + down.max(0));
        let Range { lo, hi } = self.ranges.get(b.func, value);
        let steps = |span: i64, stride: i64| {
            if span == 0 { 0 } else { i128::from(span.abs() + stride.abs()) }
        };
        if i128::from(hi) - i128::from(lo) + 1
            < ODDS * (steps(across, lane) + steps(down, row)) - ODDS
        {
            return None;
        }
        let (first, _) = self.by_lane(b, value, lane);
        let added = Self::offset(b, b.ty(value), self.at.row, row);
        Some((b.binary(Sub, first, added), least, most))
    }

    /// The ends of an extent, on the condition that nothing wraps between them.
    fn ends(
        &mut self,
        b: &mut Builder,
        value: Value,
        extent: (Value, i64, i64),
        signed: bool,
    ) -> [Value; 2] {
        let (first, least, most) = extent;
        let ends = [least, most].map(|added| b.binary_imm(Add, first, added));
        let (Range { lo, hi }, all) = (self.ranges.get(b.func, value), Range::of_type(b.ty(value)));
        // Numbers that step by little through such a range cannot have passed its far side.
        let tame = (signed || lo >= 0) && i128::from(hi) - i128::from(lo) < i128::from(all.hi);
        if least != most && !(tame && self.holds_everywhere(b.func, value)) {
            let order = if signed { CompareOp::SLe } else { CompareOp::ULe };
            self.conditions.push(b.compare(order, ends[0], ends[1]));
        }
        ends
    }

    /// Whether the value's range holds for every work-item, not just for those on some path.
    fn holds_everywhere(&self, func: &Function, value: Value) -> bool {
        func.op(value) == Op::Param || func.blocks[func.entry].insts.contains(&value)
    }

    fn compare(&mut self, b: &mut Builder, op: CompareOp, x: Value, y: Value) -> Option<Value> {
        if !self.guess || self.shape(b.func, x).is_uniform() && self.shape(b.func, y).is_uniform() {
            return None;
        }
        let (left, right) = (self.extent(b, x, true)?, self.extent(b, y, true)?);
        let signed = !matches!(op, CompareOp::ULt | CompareOp::ULe);
        let ([x_lo, x_hi], [y_lo, y_hi]) =
            (self.ends(b, x, left, signed), self.ends(b, y, right, signed));
        if self.shape(b.func, x).strides == self.shape(b.func, y).strides {
            return Some(b.compare(op, x_lo, y_lo));
        }
        let agree = match op {
            CompareOp::Eq | CompareOp::Ne => {
                let (below, above) =
                    (b.compare(CompareOp::SLt, x_hi, y_lo), b.compare(CompareOp::SLt, y_hi, x_lo));
                self.conditions.push(b.binary(Or, below, above));
                return Some(b.int(Type::I1, (op == CompareOp::Ne).into()));
            }
            _ => {
                let (all, some) = (b.compare(op, x_hi, y_lo), b.compare(op, x_lo, y_hi));
                let none = b.not(some);
                (all, b.binary(Or, all, none))
            }
        };
        self.conditions.push(agree.1);
        Some(agree.0)
    }

    /// Guesses that a minimum or maximum of a moving value and a still one is the moving one.
    fn clamp(&mut self, b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let motion = |value: Value| {
            let shape = self.shape(b.func, value);
            (shape.lane() != Some(0), shape.row() != Some(0))
        };
        let (moving, bound) = if motion(x) > motion(y) { (x, y) } else { (y, x) };
        if !self.guess || motion(bound).0 || motion(moving) == motion(bound) {
            return None;
        }
        let whole_tile = !motion(moving).0;
        let (extent, signed) = (self.extent(b, moving, whole_tile)?, matches!(op, SMin | SMax));
        let [lo, hi] = self.ends(b, moving, extent, signed);
        let order = if signed { CompareOp::SLe } else { CompareOp::ULe };
        let (less, more) = if matches!(op, SMin | UMin) { (hi, bound) } else { (bound, lo) };
        self.conditions.push(b.compare(order, less, more));
        Some(moving)
    }

    /// In an aligned vector, the lanes differ only in low bits that are clear at the first lane.
    fn bitwise(&mut self, b: &mut Builder, op: BinaryOp, x: Value, other: Value) -> Option<Value> {
        let (ty, shape) = (b.ty(x), self.shape(b.func, x));
        let span = self.span(shape.lane()?)?;
        let low = (span as u64 + 1).next_power_of_two() as i64 - 1;
        let constant = b.func.as_signed(other);
        if u32::from(shape.zeros) >= ty.bits() {
            return None;
        }
        if low.trailing_ones() > shape.zeros.into() {
            let divisor = constant.filter(|&mask| op == And && mask > 0)?.wrapping_add(1) as u64;
            let divisor = divisor.is_power_of_two().then(|| b.func.constant(ty, divisor))?;
            return self.divide(b, URem, x, divisor);
        }
        let low_bits = match constant {
            Some(constant) => constant & low,
            None if !self.guess => return None,
            None => {
                let is_mask = op == And
                    && b.func.op(other) == Op::Binary(Add)
                    && b.func.as_signed(b.func.args(other)[1]) == Some(-1);
                let (guess, actual) =
                    (if is_mask { low } else { 0 }, b.binary_imm(And, other, low));
                self.conditions.push(b.compare_imm(CompareOp::Eq, actual, guess));
                guess
            }
        };
        let (first, added) = self.by_lane(b, x, shape.lane()?);
        let high_bits = b.binary_imm(And, other, !low);
        let high = b.binary(op, first, high_bits);
        let rest = match (op, low_bits) {
            (And, 0) => return Some(high),
            (And, _) if low_bits == low => added,
            (Or | Xor, 0) => added,
            _ => b.binary_imm(op, added, low_bits),
        };
        Some(b.binary(Add, high, rest))
    }

    /// The lanes of most vectors share a quotient. An arithmetic shift comes as `SDiv`, to which it
    /// is equal wherever a signed guess holds.
    fn divide(&mut self, b: &mut Builder, op: BinaryOp, x: Value, divisor: Value) -> Option<Value> {
        let (ty, shape) = (b.ty(x), self.shape(b.func, x));
        let (span, signed) = (self.span(shape.lane()?)?, matches!(op, SDiv | SRem));
        let constant = b.func.as_const(divisor).filter(|&divisor| divisor != 0);
        let covers = |zeros: u32| zeros >= 63 || span < 1 << zeros;
        let aligned = !signed && covers(shape.zeros.into());
        let exact = aligned && constant.is_some_and(|divisor| covers(divisor.trailing_zeros()));
        let periodic = aligned && constant.is_some_and(u64::is_power_of_two);
        let long = constant
            .is_none_or(|divisor| i128::from(ty.signed(divisor)) >= ODDS * i128::from(span));
        if u32::from(shape.zeros) >= ty.bits() || !(exact || periodic || self.guess && long) {
            return None;
        }
        let (first, added) = self.by_lane(b, x, shape.lane()?);
        let quotient = b.binary(UDiv, first, divisor);
        let whole = b.binary(Mul, quotient, divisor);
        let remainder = b.binary(Sub, first, whole);
        let is_quotient = matches!(op, SDiv | UDiv);
        if periodic && !exact {
            let within = b.binary(op, added, divisor);
            return Some(if is_quotient { b.binary(Add, quotient, within) } else { within });
        }
        if !exact {
            let top = if signed { ty.ones() >> 1 } else { ty.ones() };
            let (limit, room) =
                (b.func.constant(ty, top - span as u64), b.binary_imm(Add, divisor, -span));
            let (order, span) =
                (if signed { CompareOp::SLt } else { CompareOp::ULt }, b.int(ty, span));
            self.conditions.push(b.compare(CompareOp::ULe, first, limit));
            self.conditions.push(b.compare(order, span, divisor));
            self.conditions.push(b.compare(CompareOp::ULt, remainder, room));
        }
        Some(if is_quotient { quotient } else { b.binary(Add, remainder, added) })
    }
}
