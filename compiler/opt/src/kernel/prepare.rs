//! Brings an item function into the form in which it runs as part of a tile.

use std::rc::Rc;

use heddle_ir::{Args, BinaryOp, Builder, Function, GlobalId, Op, Space, Type, Value};

use super::item::{self, Arena, IDS, LANE, ROW};
use super::plan::Order;
use super::{private, regions};
use crate::analysis::divergence::Divergence;
use crate::analysis::loops::Flow;
use crate::analysis::range::Range;
use crate::analysis::shape::Shape;
use crate::edit;
use crate::env::{Env, Home};
use crate::scalar::{self, addresses, canonical, licm, narrow, sink};
use crate::vectorize::Tile;
use crate::vectorize::speculate::{self, Position};

/// An item function with its private memory laid out and its addresses in their final form.
pub struct Lowered {
    pub func: Function,
    /// Gives whether the guesses hold, at the first lane of a row.
    pub guard: Option<Function>,
    /// Whether it would differ for another tile, private memory apart.
    pub restated: bool,
    pub arena: Arena,
}

/// One that is ready to be widened.
pub struct Prepared {
    pub lowered: Lowered,
    pub flow: Flow,
    pub divergence: Divergence,
}

/// An order, a tile, and whether to guess that the tile is regular.
type Key = (Order, Tile, bool);

pub struct Preparer<'a, 'm> {
    pub env: &'a mut Env<'m>,
    pub item: &'a Function,
    pub extent: [Option<u64>; 3],
    /// What is taken before the private memory of a tile.
    pub arena: Arena,
    /// The arrays of values that cross barriers.
    pub arrays: &'a [GlobalId],
    pub known: Vec<(Key, Rc<Prepared>)>,
}

impl Preparer<'_, '_> {
    /// The extents of the coordinates that the loops run over.
    pub fn extent(&self, order: Order) -> [Option<u64>; 3] {
        let [x, y, z] = self.extent;
        match order {
            Order::Rows => [x, y, z],
            Order::Columns => [y, x, z],
            Order::Linear => {
                order.extent([x, y, z].map(|size| size.expect("a known size"))).map(Some)
            }
        }
    }

    /// Runs `pass` with the ranges of the loops' coordinates in place of the ids'.
    pub fn in_order<T>(&mut self, order: Order, pass: impl FnOnce(&mut Self) -> T) -> T {
        let ids = self.env.ranges[IDS].to_vec();
        match order {
            Order::Rows => {}
            Order::Columns => self.env.ranges.swap(0, 1),
            Order::Linear => {
                self.env.ranges[0] = Range::below(self.extent(order)[0].expect("a known size"))
            }
        }
        let result = pass(self);
        self.env.ranges[IDS].copy_from_slice(&ids);
        result
    }

    /// The item function with the loops' coordinates as its first parameters.
    pub fn ordered(&self, order: Order) -> Function {
        edit::wrap(self.item, &edit::param_types(self.item), |b| {
            let mut args: Args = b.func.params().into();
            match order {
                Order::Rows => {}
                Order::Columns => args.swap(0, 1),
                Order::Linear => {
                    let mut rest = args[0];
                    for (dim, size) in self.extent.into_iter().flatten().enumerate() {
                        let higher = b.binary_imm(BinaryOp::UDiv, rest, size as i64);
                        let whole = b.binary_imm(BinaryOp::Mul, higher, size as i64);
                        let last = self.extent[dim + 1..].iter().all(|&size| size == Some(1));
                        args[dim] = if last { rest } else { b.binary(BinaryOp::Sub, rest, whole) };
                        rest = higher;
                    }
                }
            }
            args
        })
    }

    pub fn lower(&mut self, order: Order, tile: Tile, guess: bool) -> Lowered {
        let mut func = self.ordered(order);
        self.in_order(order, |this| {
            let (env, mut arena) = (&mut *this.env, this.arena);
            let at = Position { lane: func.params()[LANE], row: func.params()[ROW] };
            let item = |b: &mut Builder| {
                let above = b.binary_imm(BinaryOp::Mul, at.row, tile.lanes.into());
                b.binary(BinaryOp::Add, above, at.lane)
            };
            private::lay_out(
                &mut func,
                |_| true,
                tile.items(),
                item,
                |func, data| {
                    let object = env
                        .add_object(Space::Private, Home::Arena(arena.take(data.size, data.align)));
                    env.address(func, object)
                },
            );
            if order == Order::Linear {
                scalar::clean(&mut func, env);
                narrow::run(&mut func, env);
            }
            let before = func.values.len();
            let conditions = match tile.lanes {
                1 => Vec::new(),
                _ => speculate::run(&mut func, env, &shapes(tile), at, tile, guess),
            };
            let restated = func.values.len() != before;
            let guard = guard(&func, &conditions, env);
            if restated {
                scalar::clean(&mut func, env);
            }
            let varying = [2, 1, ROW, 0, LANE].map(|index| func.params()[index]);
            addresses::run(&mut func, env, &varying);
            scalar::clean(&mut func, env);
            licm::run(&mut func, env);
            let is_saved = |func: &Function, value: Value| {
                matches!(func.op(value), Op::Load(_))
                    && regions::is_array_element(func, this.arrays, func.args(value)[0])
            };
            sink::run(&mut func, is_saved);
            Lowered { func, guard, restated, arena }
        })
    }

    pub fn prepare(&mut self, order: Order, tile: Tile, guess: bool) -> Rc<Prepared> {
        let key = (order, tile, guess);
        if let Some((_, known)) = self.known.iter().find(|(other, _)| *other == key) {
            return known.clone();
        }
        let mut lowered = self.lower(order, tile, guess);
        let flow = canonical::run(&mut lowered.func);
        scalar::check(&lowered.func, "in canonical form");
        let divergence = Divergence::new(&lowered.func, &flow, self.env, &shapes(tile), false);
        let prepared = Rc::new(Prepared { lowered, flow, divergence });
        self.known.push((key, prepared.clone()));
        prepared
    }
}

/// The shapes of an item function's leading parameters.
fn shapes(tile: Tile) -> [Shape; 5] {
    let down = if tile.rows > 1 { Shape::id(1, 0) } else { Shape::UNIFORM };
    [Shape::id(0, tile.lanes.ilog2() as u8), down, Shape::UNIFORM, Shape::id(0, 64), down]
}

/// A function that tells whether all the conditions hold, unless they always do.
fn guard(func: &Function, conditions: &[Value], env: &Env) -> Option<Function> {
    let (&first, rest) = conditions.split_first()?;
    let mut guard = item::slice(func, |b, importer| {
        importer.bind(func.params()[LANE], b.int(Type::I64, 0));
        let first = importer.expression(b, first);
        let all = rest.iter().fold(first, |all, &condition| {
            let holds = importer.expression(b, condition);
            b.binary(BinaryOp::And, all, holds)
        });
        [all][..].into()
    });
    scalar::clean(&mut guard, env);
    narrow::run(&mut guard, env);
    scalar::clean(&mut guard, env);
    let result = guard.blocks[guard.entry].term.operands()[0];
    (guard.as_const(result) != Some(1)).then_some(guard)
}
