//! Rewrites a function for a tile in which the arithmetic on ids is regular.
//!
//! In most tiles all work-items pass `x < n` or none does, `min(x + 1, w - 1)` is `x + 1`, and
//! `x / w` is one number. Each such operation is *restated* in terms of its operand's value at the
//! first lane, which makes it uniform or affine. With 8 lanes, where `x` is `first + lane`:
//!
//! | Operation | Becomes | If |
//! |---|---|---|
//! | `x < n` | `first + 7 < n` | That holds, or `first < n` fails |
//! | `x < 1919`, for `x` below 1920 | `true` | `first + 7 < 1919` |
//! | `min(x, n)` | `x` | `first + 7 <= n` |
//! | `x / w` | `first / w` | `first % w < w - 7` |
//! | `x & 15` | `(first & 15) + lane` | Always, where `first` is a multiple of 8 |
//!
//! A restatement with a condition is a *guess*. The conditions are tested before the tile starts,
//! and a tile that fails runs other code.
//!
//! The conditions are computed from parameters alone, so they can be tested
//! outside whatever branches they stand under. Assumes: the given shapes and alignment; and with
//! guesses, that every work-item of the tile exists. Keeps: the control-flow graph.

mod comparisons;
mod quotients;
mod windows;

use heddle_ir::BinaryOp::*;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{Builder, Effect, Function, Op, SecondaryMap, Type, Value};

use super::Tile;
use crate::analysis::range::Ranges;
use crate::analysis::shape::Shape;
use crate::env::Env;

/// A guess is made only where it can hold in all but one of this many tiles.
const ODDS: i128 = 4;
/// With a longer stride, the ends of a tile are too far apart for a guess to pay.
const MAX_STRIDE: i64 = 1 << 16;
/// In a range shorter than this, the odds of a guess may be too poor for a wider tile.
const SHORT_RANGE: u64 = 1024;

/// The parameters that place a work-item in its tile.
#[derive(Clone, Copy)]
pub struct Position {
    pub lane: Value,
    pub row: Value,
}

#[derive(Default)]
pub struct Speculation {
    /// Each must hold at the first lane of every row.
    pub conditions: Vec<Value>,
    pub restated: bool,
    /// Whether another width might restate other operations, or in another way.
    pub depends_on_width: bool,
}

pub fn may_restate(op: Op) -> bool {
    matches!(op, Op::Compare(_) | Op::Binary(SMin | SMax | UMin | UMax)) || is_periodic(op)
}

/// The restatement of such an operation depends on how its period compares with the width.
fn is_periodic(op: Op) -> bool {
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
) -> Speculation {
    let flow = Flow::new(func);
    let mut speculator = Speculator {
        shapes: SecondaryMap::new(),
        ranges: Ranges::new(func, &flow, env),
        counters: windows::counters(func, &flow),
        at,
        tile,
        guess,
        knows_range: env.knows_range,
        conditions: Vec::new(),
        depends_on_width: false,
    };
    for (index, &param) in func.params().iter().enumerate() {
        speculator.shapes[param] = Some(shapes.get(index).copied().unwrap_or(Shape::UNIFORM));
    }
    let restated = edit::rewrite(func, &flow.dom.order, |b, value| speculator.visit(b, value));
    let Speculator { conditions, depends_on_width, .. } = speculator;
    Speculation { conditions, restated, depends_on_width }
}

struct Speculator {
    /// Of the values that are computed from parameters alone.
    shapes: SecondaryMap<Value, Option<Shape>>,
    ranges: Ranges,
    counters: SecondaryMap<Value, Option<windows::Counter>>,
    at: Position,
    tile: Tile,
    guess: bool,
    knows_range: bool,
    conditions: Vec<Value>,
    depends_on_width: bool,
}

impl Speculator {
    fn visit(&mut self, b: &mut Builder, value: Value) -> Rewrite {
        if !self.define(b.func, value) {
            let restated = self.restate_in_loop(b, value);
            self.depends_on_width |= restated.is_some();
            return restated.map_or(Rewrite::Keep, Rewrite::Replace);
        }
        let first_new = b.func.blocks[b.block].insts.len();
        let restated = self.restate(b, value);
        // Later operations build on these, as `y < h` does on `y = x / w`.
        for &new in &b.func.blocks[b.block].insts[first_new..] {
            self.define(b.func, new);
            self.ranges.define(b.func, new);
        }
        let Some(restated) = restated else { return Rewrite::Keep };
        self.depends_on_width |= is_periodic(b.func.op(value));
        for &arg in b.func.args(value) {
            let range = self.ranges.get(b.func, arg);
            self.depends_on_width |= (1..SHORT_RANGE).contains(&range.hi.abs_diff(range.lo));
        }
        Rewrite::Replace(restated)
    }

    /// Notes the shape of a value that is computed from parameters alone, and tells whether it is.
    fn define(&mut self, func: &Function, value: Value) -> bool {
        let takes_part = func.op(value).effect() == Effect::None
            && func.args(value).iter().all(|&arg| self.known_shape(func, arg).is_some());
        self.shapes[value] =
            takes_part.then(|| Shape::of_inst(func, value, |arg| self.shape(func, arg)));
        takes_part
    }

    fn known_shape(&self, func: &Function, value: Value) -> Option<Shape> {
        func.as_const(value).map(|_| Shape::of_floating(func, value)).or(self.shapes[value])
    }

    fn shape(&self, func: &Function, value: Value) -> Shape {
        self.known_shape(func, value).unwrap_or(Shape::DIVERGENT)
    }

    fn restate(&mut self, b: &mut Builder, value: Value) -> Option<Value> {
        let &[x, y] = b.func.args(value) else { return None };
        if !matches!(b.ty(x), Type::I32 | Type::I64) {
            return None;
        }
        // Both must be affine along the lanes.
        let x_moves = self.shape(b.func, x).lane()? != 0;
        let y_moves = self.shape(b.func, y).lane()? != 0;
        match b.func.op(value) {
            Op::Compare(op) => self.compare(b, op, x, y),
            Op::Binary(op @ (SMin | SMax | UMin | UMax)) => self.clamp(b, op, x, y),
            Op::Binary(op @ (And | Or | Xor)) if y_moves && !x_moves => self.bitwise(b, op, y, x),
            // The rest need a first operand that moves, and a second that does not.
            _ if y_moves || !x_moves => None,
            Op::Binary(op @ (And | Or | Xor)) => self.bitwise(b, op, x, y),
            Op::Binary(op @ (SDiv | UDiv | SRem | URem)) => self.divide(b, op, x, y),
            Op::Binary(op @ (LShr | AShr)) => self.shift(b, op, x, y),
            _ => None,
        }
    }

    /// Splits a value into what it is at the first lane of its row, and what the lane adds.
    fn split_by_lane(&self, b: &mut Builder, value: Value, stride: i64) -> (Value, Value) {
        let added = times(b, b.ty(value), self.at.lane, stride);
        (b.binary(Sub, value, added), added)
    }
}

/// `stride` times a parameter that counts lanes or rows.
fn times(b: &mut Builder, ty: Type, counter: Value, stride: i64) -> Value {
    let counter = b.resize(ty, true, counter);
    b.binary_imm(Mul, counter, stride)
}
