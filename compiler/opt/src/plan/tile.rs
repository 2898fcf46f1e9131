//! The steps that fit an item function to its place in a tile.
//!
//! Assumes: a tile starts at a multiple of its lanes, which the scheduler's boxes and
//! [`Sweep`](crate::assemble::Sweep) keep to.

use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Builder, CompareOp, Function, GlobalId, Op, Type, Value};

use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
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
    drop_implied(&mut guard, env);
    scalar::clean(&mut guard, env);
    let result = guard.blocks[guard.entry].term.operands()[0];
    (guard.as_const(result) != Some(1)).then_some(guard)
}

/// A guard that holds where these two do.
pub fn both(first: Option<Function>, second: Option<Function>) -> Option<Function> {
    let (Some(first), Some(second)) = (&first, &second) else { return first.or(second) };
    Some(item::slice(first, |b, _| {
        let params = b.func.params().to_vec();
        let [x, y] = [first, second].map(|guard| heddle_ir::edit::inline(b, guard, &params)[0]);
        [b.binary(BinaryOp::And, x, y)][..].into()
    }))
}

/// Of the bounds on one sum, such as those for each tap of a filter, keeps only the tightest.
fn drop_implied(guard: &mut Function, env: &Env) {
    let ranges = Ranges::new(guard, &Flow::new(guard), env);
    // Each says that `terms + constant <= 0`.
    let mut bounds: Vec<(Linear, Value)> = Vec::new();
    let (mut pending, mut kept) = (guard.blocks[guard.entry].term.operands().to_vec(), Vec::new());
    while let Some(condition) = pending.pop() {
        if guard.op(condition) == Op::Binary(BinaryOp::And) {
            pending.extend(guard.args(condition));
        } else if let Some(excess) = excess(guard, &ranges, condition) {
            match bounds.iter_mut().find(|(known, _)| known.terms == excess.terms) {
                Some(known) if known.0.constant < excess.constant => *known = (excess, condition),
                Some(_) => {}
                None => bounds.push((excess, condition)),
            }
        } else {
            kept.push(condition);
        }
    }
    kept.extend(bounds.into_iter().map(|(_, condition)| condition));
    let mut b = Builder::at_entry(guard);
    let all = kept.into_iter().reduce(|all, condition| b.binary(BinaryOp::And, all, condition));
    b.ret(all.as_slice());
}

/// A sum that is at most zero just where a comparison of `int`s holds.
fn excess(func: &Function, ranges: &Ranges, condition: Value) -> Option<Linear> {
    let (Op::Compare(op @ (CompareOp::SLt | CompareOp::SLe)), &[a, b]) =
        (func.op(condition), func.args(condition))
    else {
        return None;
    };
    let mut excess = Linear { constant: (op == CompareOp::SLt).into(), ..Linear::default() };
    for (side, sign) in [(a, 1), (b, -1)] {
        let form = Linear::of(func, side);
        let (lo, hi) = ranges.of_form(func, &form);
        if lo < i32::MIN.into() || hi > i32::MAX.into() || func.ty(side) != Type::I32 {
            return None;
        }
        excess.add_form(&form, sign);
    }
    excess.terms.sort_unstable();
    Some(excess)
}

/// Moves work down to the side that needs it. The loads of values that crossed a barrier move too,
/// which is right since a region writes their arrays only as its last step.
pub fn sink(func: &mut Function, saved_arrays: &[GlobalId]) {
    scalar::sink::run(func, |func, value| {
        matches!(func.op(value), Op::Load(_))
            && is_array_element(func, saved_arrays, func.args(value)[0])
    });
}
