//! Brings an item function into the form in which it runs as part of a tile.
//!
//! Assumes: a tile starts at a multiple of its lanes, which the scheduler's boxes and
//! [`sweep`](super::sweep) keep to. Saved values are loaded late, which is right since a region writes
//! their arrays only as its last step.

use std::cell::OnceCell;
use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::loops::Flow;
use heddle_ir::{
    Args, BinaryOp, Builder, Function, GlobalId, Op, Space, SubGroupUse, Type, Value, edit,
};

use super::item::{
    Arena, IDS, LANE, ROW, {self},
};
use super::plan::{Loops, Order, Plan};
use super::{cost, private, regions};
use crate::analysis::divergence::Divergence;
use crate::analysis::linear::Linear;
use crate::analysis::range::Range;
use crate::analysis::shape::Shape;
use crate::env::{Env, Home};
use crate::scalar::counted::Counted;
use crate::scalar::{
    addresses, canonical, licm, narrow, sink, {self},
};
use crate::vectorize::Tile;
use crate::vectorize::speculate::{
    Outcome, Position, {self},
};

/// The trips of an unrolled loop, and the most operations that one may have.
const UNROLL: u8 = 8;
const UNROLL_SIZE: usize = 48;

/// An item function with its private memory laid out and its addresses in their final form.
pub struct Lowered {
    pub func: Function,
    /// Gives whether the guesses hold, at the first lane of a row.
    pub guard: Option<Function>,
    /// Whether any arithmetic on ids was restated for the tile.
    pub restated: bool,
    /// Whether another width would give other shapes.
    pub depends_on_width: bool,
    pub arena: Arena,
}

/// One that is ready to be widened.
pub struct Prepared {
    pub lowered: Lowered,
    pub flow: Flow,
    pub divergence: Divergence,
    pub survey: OnceCell<cost::Survey>,
}

pub struct Preparer<'a, 'm> {
    pub env: &'a mut Env<'m>,
    pub item: &'a Function,
    pub extent: [Option<u64>; 3],
    /// Whether the extent is that of a group.
    pub grouped: bool,
    /// What is taken before the private memory of a tile.
    pub arena: Arena,
    /// The arrays of values that cross barriers.
    pub arrays: &'a [GlobalId],
    pub known: Vec<(Plan, Rc<Prepared>)>,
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

    /// Whether the item function has operations that join the work-items of a sub-group.
    pub fn joins_lanes(&self) -> bool {
        self.env.sub_groups == SubGroupUse::LockStep && self.has(|op| matches!(op, Op::SubGroup(_)))
    }

    pub fn has(&self, test: impl Fn(Op) -> bool) -> bool {
        edit::insts(self.item, &Cfg::new(self.item).order).any(|value| test(self.item.op(value)))
    }

    /// Whether the item function has arithmetic on ids that a regular tile could restate.
    pub fn may_restate(&self) -> bool {
        let (func, sources) = (self.item, item::Sources::new(self.item));
        let order = Cfg::new(func).order;
        edit::insts(func, &order).any(|value| {
            sources.of(func, value) == item::Source::Item && speculate::may_restate(func.op(value))
        })
    }

    pub fn lower(&mut self, plan: Plan) -> Lowered {
        let Plan { order, tile, split: guess, .. } = plan;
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
            let Outcome { conditions, restated, depends_on_width } = match tile.lanes {
                1 => Outcome::default(),
                _ => speculate::run(&mut func, env, &shapes(tile), at, tile, guess),
            };
            let guard = guard(&func, &conditions, env);
            if restated {
                scalar::clean(&mut func, env);
            }
            let varying = [2, 1, ROW, 0, LANE].map(|index| func.params()[index]);
            addresses::run(&mut func, env, &varying);
            scalar::clean(&mut func, env);
            licm::run(&mut func, env);
            if plan.loops == Loops::Unrolled {
                let flow = canonical::run(&mut func);
                let divergence =
                    Divergence::new(&func, &flow, env, &shapes(Tile { lanes: 8, rows: 1 }));
                walking(&func, &flow, &divergence)
                    .iter()
                    .for_each(|counted| counted.unroll(&mut func, UNROLL));
                scalar::clean(&mut func, env);
                addresses::run(&mut func, env, &varying);
                scalar::clean(&mut func, env);
                licm::run(&mut func, env);
            }
            let is_saved = |func: &Function, value: Value| {
                matches!(func.op(value), Op::Load(_))
                    && regions::is_array_element(func, this.arrays, func.args(value)[0])
            };
            sink::run(&mut func, is_saved);
            Lowered { func, guard, restated, depends_on_width, arena }
        })
    }

    pub fn prepare(&mut self, plan: Plan) -> Rc<Prepared> {
        if let Some((_, known)) = self.known.iter().find(|(other, _)| *other == plan) {
            return known.clone();
        }
        let mut lowered = self.lower(plan);
        let flow = canonical::run(&mut lowered.func);
        scalar::check(&lowered.func, "in canonical form");
        let divergence = Divergence::new(&lowered.func, &flow, self.env, &shapes(plan.tile));
        let prepared = Rc::new(Prepared { lowered, flow, divergence, survey: OnceCell::new() });
        self.known.push((plan, prepared.clone()));
        prepared
    }
}

/// The small loops in which each lane walks along a stretch of memory of its own.
pub fn walking_loops(prepared: &Prepared) -> Vec<Counted> {
    walking(&prepared.lowered.func, &prepared.flow, &prepared.divergence)
}

fn walking(func: &Function, flow: &Flow, divergence: &Divergence) -> Vec<Counted> {
    let walks = |counted: &Counted| {
        let data = &flow.loops[counted.id];
        let step = |term: Value| {
            counted.steps[func.blocks[data.header].params.iter().position(|&p| p == term)?]
        };
        let advance = |form: Linear| {
            form.terms.iter().filter_map(|&(term, factor)| step(term)?.checked_mul(factor)).next()
        };
        let is_walk = |value: Value| {
            let (Op::Load(_) | Op::Store(_), &[pointer, ..]) = (func.op(value), func.args(value))
            else {
                return false;
            };
            let form = Linear::of(func, pointer);
            let subscript =
                form.terms.iter().filter(|(term, _)| matches!(func.op(*term), Op::Cast(_)));
            let mut inner = subscript.filter_map(|&(term, factor)| {
                advance(Linear::of(func, func.args(term)[0]))?.checked_mul(factor)
            });
            let bytes = inner.next().or_else(|| advance(form.clone()));
            let apart = divergence
                .shape(func, pointer)
                .lane()
                .is_none_or(|stride| stride.unsigned_abs() > 16);
            apart && bytes.is_some_and(|bytes| (1..=16).contains(&bytes))
        };
        data.blocks.len() == 1
            && edit::size(func, &data.blocks) <= UNROLL_SIZE
            && !divergence.is_divergent_branch(data.header)
            && edit::insts(func, &data.blocks).any(is_walk)
    };
    let spread = |value: Value| {
        matches!(func.op(value), Op::Load(_) | Op::Store(_))
            && divergence
                .shape(func, func.args(value)[0])
                .lane()
                .is_none_or(|s| s.unsigned_abs() > 16)
    };
    if !flow.loops.iter().any(|data| edit::insts(func, &data.blocks).any(spread)) {
        return Vec::new();
    }
    Counted::all(func, flow).into_iter().filter(walks).collect()
}

/// The shapes of an item function's leading parameters.
pub fn shapes(tile: Tile) -> [Shape; 5] {
    let down = if tile.rows > 1 { Shape::id(1, 0) } else { Shape::UNIFORM };
    [Shape::id(0, tile.lanes.ilog2() as u8), down, Shape::UNIFORM, Shape::id(0, 64), down]
}

/// A function that tells whether all the conditions hold, unless they always do.
pub fn guard(func: &Function, conditions: &[Value], env: &Env) -> Option<Function> {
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
