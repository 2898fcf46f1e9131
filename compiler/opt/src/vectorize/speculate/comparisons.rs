//! Restates comparisons, minima and maxima by the least and the greatest value in the tile.
//!
//! Those two speak for all between them only if nothing wraps there. That is one more condition,
//! unless a range that holds on every path rules it out.

use heddle_ir::BinaryOp::{self, Add, Or, SMax, SMin, Sub, UMin};
use heddle_ir::{Builder, CompareOp, Function, Op, Type, Value};

use super::{MAX_STRIDE, ODDS, Speculator, times};
use crate::env::INDEX_LIMIT;
use crate::interval::Interval;

/// An edge holds no more than one in this many values of a range.
const EDGE_ODDS: i128 = 64;

/// The values that an affine value takes in a tile.
#[derive(Clone, Copy)]
struct Spread {
    value: Value,
    /// What it is at the first work-item.
    first: Value,
    /// The least and the most that the others add.
    least: i64,
    most: i64,
}

impl Speculator {
    /// Guesses that a comparison has one outcome in the whole tile.
    pub(super) fn compare(
        &mut self,
        b: &mut Builder,
        op: CompareOp,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (x_shape, y_shape) = (self.shape(b.func, x), self.shape(b.func, y));
        let usual = self.usual_outcome(b.func, op, x, y);
        if !self.guess || usual.is_none() && x_shape.is_uniform() && y_shape.is_uniform() {
            return None;
        }
        let (left, right) = (self.spread(b, x, true)?, self.spread(b, y, true)?);
        let signed = !matches!(op, CompareOp::ULt | CompareOp::ULe);
        let [x_least, x_most] = self.ends(b, left, signed);
        let [y_least, y_most] = self.ends(b, right, signed);

        if let Some(outcome) = usual {
            let worst = if outcome { [x_most, y_least] } else { [x_least, y_most] };
            let holds = b.compare(op, worst[0], worst[1]);
            self.conditions.push(if outcome { holds } else { b.not(holds) });
            return Some(b.int(Type::I1, outcome.into()));
        }
        // Values that move in step compare alike everywhere.
        if x_shape.strides == y_shape.strides {
            return Some(b.compare(op, x_least, y_least));
        }
        // Others are equal in few lanes, so the guess is that their spreads do not meet.
        if matches!(op, CompareOp::Eq | CompareOp::Ne) {
            let below = b.compare(CompareOp::SLt, x_most, y_least);
            let above = b.compare(CompareOp::SLt, y_most, x_least);
            self.conditions.push(b.binary(Or, below, above));
            return Some(b.int(Type::I1, (op == CompareOp::Ne).into()));
        }
        let holds_for_all = b.compare(op, x_most, y_least);
        let may_hold = b.compare(op, x_least, y_most);
        let holds_for_none = b.not(may_hold);
        self.conditions.push(b.binary(Or, holds_for_all, holds_for_none));
        Some(holds_for_all)
    }

    /// The outcome of a comparison with a constant, if it is another only at an edge of the range.
    fn usual_outcome(&self, func: &Function, op: CompareOp, x: Value, y: Value) -> Option<bool> {
        let has_constant = func.as_const(x).or(func.as_const(y)).is_some();
        if !self.knows_range || !has_constant || !matches!(op, CompareOp::SLt | CompareOp::SLe) {
            return None;
        }
        let [(x_lo, x_hi), (y_lo, y_hi)] = [x, y].map(|it| self.ranges.get(func, it).ends());
        let equal = i128::from(op == CompareOp::SLe);
        let (holding, failing) = (y_hi - x_lo + equal, x_hi - y_lo + 1 - equal);
        // Such a range is that of an argument, whose values are not spread evenly.
        if holding + failing > INDEX_LIMIT.into() {
            return None;
        }
        (holding.min(failing) * EDGE_ODDS <= holding + failing).then_some(holding > failing)
    }

    /// Guesses that a minimum or maximum of a moving value and a bound is the moving one.
    pub(super) fn clamp(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        if !self.guess {
            return None;
        }
        let (x_shape, y_shape) = (self.shape(b.func, x), self.shape(b.func, y));
        let x_motion = (x_shape.lane() != Some(0), x_shape.row() != Some(0));
        let y_motion = (y_shape.lane() != Some(0), y_shape.row() != Some(0));
        // The bound is the one that moves less, and it may not move along the lanes.
        if x_motion == y_motion || x_motion.0 && y_motion.0 {
            return None;
        }
        let (moving, bound) = if x_motion > y_motion { (x, y) } else { (y, x) };
        // One that moves along the lanes is tested row by row, so its bound may differ between rows.
        let over_rows = !x_motion.0 && !y_motion.0;
        let spread = self.spread(b, moving, over_rows)?;
        let signed = matches!(op, SMin | SMax);
        let [least, most] = self.ends(b, spread, signed);
        let (less, more) = if matches!(op, SMin | UMin) { (most, bound) } else { (bound, least) };
        self.conditions.push(b.compare(at_most(signed), less, more));
        Some(moving)
    }

    /// A value's spread over its row, or with `over_rows`, over the tile. `None` if a guess about it
    /// would fail too often.
    fn spread(&self, b: &mut Builder, value: Value, over_rows: bool) -> Option<Spread> {
        let shape = self.shape(b.func, value);
        let (lane, row) = (shape.lane()?, if over_rows { shape.row()? } else { 0 });
        if lane.unsigned_abs().max(row.unsigned_abs()) > MAX_STRIDE as u64 {
            return None;
        }
        let across = lane * (i64::from(self.tile.lanes) - 1);
        let down = row * (i64::from(self.tile.rows) - 1);

        // A bound falls inside one tile, so the value's range must hold several.
        let covered =
            |span: i64, stride: i64| if span == 0 { 0 } else { span.abs() + stride.abs() };
        let per_tile = i128::from(covered(across, lane) + covered(down, row));
        let (lo, hi) = self.ranges.get(b.func, value).ends();
        if hi - lo + 1 < ODDS * (per_tile - 1) {
            return None;
        }
        let (in_first_lane, _) = self.split_by_lane(b, value, lane);
        let added_by_row = times(b, b.ty(value), self.at.row, row);
        let first = b.binary(Sub, in_first_lane, added_by_row);
        Some(Spread {
            value,
            first,
            least: across.min(0) + down.min(0),
            most: across.max(0) + down.max(0),
        })
    }

    /// The least and the greatest value, on the condition that nothing wraps between them.
    fn ends(&mut self, b: &mut Builder, spread: Spread, signed: bool) -> [Value; 2] {
        let ends = [spread.least, spread.most].map(|added| b.binary_imm(Add, spread.first, added));
        if spread.least != spread.most && self.may_wrap(b.func, spread.value, signed) {
            self.conditions.push(b.compare(at_most(signed), ends[0], ends[1]));
        }
        ends
    }

    fn may_wrap(&self, func: &Function, value: Value, signed: bool) -> bool {
        // A range that rests on a branch says nothing of the work-items that go the other way.
        let holds_everywhere =
            func.op(value) == Op::Param || func.blocks[func.entry].insts.contains(&value);
        // Small steps cannot leave a range under half of the type, and come back into it by wrapping.
        let (lo, hi) = self.ranges.get(func, value).ends();
        let is_short = hi - lo < Interval::of_type(func.ty(value)).hi.into();
        !(holds_everywhere && is_short && (signed || lo >= 0))
    }
}

fn at_most(signed: bool) -> CompareOp {
    if signed { CompareOp::SLe } else { CompareOp::ULe }
}
