//! The steps that fit an item function to its place in a tile.
//!
//! Assumes: a tile starts at a multiple of its lanes, which the scheduler's boxes and
//! [`Sweep`](crate::assemble::Sweep) keep to.

use heddle_ir::{BinaryOp, Function, GlobalId, Op, Type, Value};

use crate::analysis::shape::Shape;
use crate::env::Env;
use crate::item::{self, LANE, ROW};
use crate::regions::split::is_array_element;
use crate::scalar::{self, narrow};
use crate::vectorize::Tile;
use crate::vectorize::speculate::{self, Position, Speculation};

/// The shapes of an item function's leading parameters: x, y, z, the lane and the row.
pub fn shapes(tile: Tile) -> [Shape; 5] {
    let down = if tile.rows > 1 { Shape::id(1, 0) } else { Shape::UNIFORM };
    [Shape::id(0, tile.lanes.ilog2() as u8), down, Shape::UNIFORM, Shape::id(0, 64), down]
}

/// The parameters that differ between work-items, from the one that changes least often.
pub fn varying_params(func: &Function) -> [Value; 5] {
    [2, 1, ROW, 0, LANE].map(|index| func.params()[index])
}

/// Restates the arithmetic on ids. Without `guess`, only in ways that hold in every tile.
pub fn speculate(func: &mut Function, env: &Env, tile: Tile, guess: bool) -> Speculation {
    if tile.lanes == 1 {
        return Speculation::default();
    }
    let at = Position { lane: func.params()[LANE], row: func.params()[ROW] };
    speculate::run(func, env, &shapes(tile), at, tile, guess)
}

/// A function that tells whether all the conditions hold at the first lane, unless they always do.
pub fn guard(func: &Function, conditions: &[Value], env: &Env) -> Option<Function> {
    let (&first, rest) = conditions.split_first()?;
    let mut guard = item::slice(func, |b, importer| {
        importer.bind(func.params()[LANE], b.int(Type::I64, 0));
        let mut all = importer.expression(b, first);
        for &condition in rest {
            let holds = importer.expression(b, condition);
            all = b.binary(BinaryOp::And, all, holds);
        }
        [all][..].into()
    });
    scalar::clean(&mut guard, env);
    narrow::run(&mut guard, env);
    scalar::clean(&mut guard, env);
    let result = guard.blocks[guard.entry].term.operands()[0];
    (guard.as_const(result) != Some(1)).then_some(guard)
}

/// Moves work down to the side that needs it. The loads of values that crossed a barrier move too,
/// which is right since a region writes their arrays only as its last step.
pub fn sink(func: &mut Function, saved_arrays: &[GlobalId]) {
    scalar::sink::run(func, |func, value| {
        matches!(func.op(value), Op::Load(_))
            && is_array_element(func, saved_arrays, func.args(value)[0])
    });
}
