//! Widens a loop's body, and wraps it in loops over its work-items, according to its plan.
//!
//! The unmasked code of a split plan runs only if the tile lies inside the range and its guard holds
//! in every row. All other tiles run code that assumes neither, under a mask where they stick out.

use heddle_ir::BinaryOp::{Add, And, SMax, SMin, Sub};
use heddle_ir::{Args, Builder, CastOp, CompareOp, Edge, Function, Op, Type, Value, edit};

use super::bounds;
use super::callees::Variants;
use super::turns::{Rounds, Tiles};
use crate::analysis::linear::Linear;
use crate::env::Env;
use crate::item::{Arena, GroupSize, ROW, VARYING};
use crate::plan::{Loops, Order, Planned, TileCode, TileForm};
use crate::regions::ItemLoop;
use crate::scalar::{self, canonical};
use crate::vectorize::{self, Tile};

/// A start and an end that is not included.
pub type Span = [Value; 2];

/// The code of a loop over work-items, ready to be emitted.
pub struct Sweep {
    tile: Tile,
    /// How many values each coordinate of the loops takes.
    extent: [Option<u64>; 3],
    order: Order,
    group: GroupSize,
    /// Runs a tile. It takes a mask if `masked`.
    pub body: Function,
    masked: bool,
    /// Whether a tile may stick out, along the lanes and along the rows.
    ragged: [bool; 2],
    guard: Option<Function>,
    /// Runs the tiles that `body` cannot.
    fallback: Option<Box<Sweep>>,
    bounds: Option<Function>,
    rounds: Option<Rounds>,
    pub arena_bytes: u64,
}

impl Sweep {
    /// Adds the private memory of its tiles to `env`.
    pub fn new<'m>(
        item_loop: &ItemLoop,
        planned: Planned<'m>,
        env: &mut Env<'m>,
        callees: &mut Variants,
    ) -> Self {
        let order = planned.main.plan.order;
        let forms = std::iter::once(planned.main).chain(planned.fallbacks);
        let sweeps: Vec<Self> =
            forms.map(|it| Self::of_tiles(item_loop, it, env, callees)).collect();
        let chain = sweeps.into_iter().rev().reduce(|fallback, mut sweep| {
            sweep.arena_bytes = sweep.arena_bytes.max(fallback.arena_bytes);
            sweep.fallback = Some(Box::new(fallback));
            sweep
        });
        let mut sweep = chain.expect("there is a main form");
        sweep.bounds = bounds::find(&order.reorder(item_loop), &order.environment(item_loop, env));
        if item_loop.yields {
            sweep.take_turns(item_loop, env);
        }
        sweep
    }

    /// The plan has one row, and is not split.
    fn take_turns(&mut self, item_loop: &ItemLoop, env: &mut Env) {
        let mut arena = Arena { used: self.arena_bytes };
        let after_args = item_loop.func.params().len();
        let tiles = Tiles { lanes: self.tile.lanes, order: self.order, group: self.group };
        self.rounds = Some(Rounds::new(&mut self.body, after_args, tiles, env, &mut arena));
        self.arena_bytes = arena.used;
    }

    fn of_tiles<'m>(
        item_loop: &ItemLoop,
        TileForm { plan, ragged, code }: TileForm<'m>,
        env: &mut Env<'m>,
        callees: &mut Variants,
    ) -> Self {
        let masked = ragged[0] && !plan.split;
        let (body, guard, arena) = match code {
            TileCode::Scalar(mut it) => {
                finish_scalar(&mut it.func, plan.loops, &it.env, callees);
                env.adopt(&it.env, &it.own_objects, &mut it.func);
                (it.func, None, it.arena)
            }
            TileCode::Vector(prepared) => {
                let (it, flow, shapes) = (&prepared.lowered, &prepared.flow, &prepared.divergence);
                let mut wide =
                    vectorize::widen(&it.func, flow, shapes, &it.env, plan.tile, masked, callees);
                scalar::check(&wide, "after widening");
                env.adopt(&it.env, &it.own_objects, &mut wide);
                (wide, it.guard.clone(), it.arena)
            }
        };
        Self {
            tile: plan.tile,
            extent: plan.order.known_extent(item_loop),
            order: plan.order,
            group: item_loop.group,
            body,
            masked,
            ragged,
            guard,
            fallback: None,
            bounds: None,
            rounds: None,
            arena_bytes: arena.used,
        }
    }

    /// Runs the work-items of a box that is not empty, or else of the whole group. `args` are those
    /// of an item function.
    pub fn emit(&self, b: &mut Builder, given: Option<[Span; 3]>, args: &[Value]) {
        let zero = b.int(Type::I64, 0);
        let whole: [Span; 3] = std::array::from_fn(|dim| match (given, self.extent[dim]) {
            (None, Some(size)) | (_, Some(size @ 1)) => [zero, b.func.constant(Type::I64, size)],
            (None, None) => [zero, self.order.extent_of_group(b, self.group, args)[dim]],
            (Some(given), _) => given[dim],
        });
        let mut spans = whole;
        let after = b.func.add_block();
        if let Some(bounds) = &self.bounds {
            let ends = edit::inline(b, bounds, args);
            for (dim, step) in [self.tile.lanes, self.tile.rows, 1].into_iter().enumerate() {
                let [start, end] = &mut spans[dim];
                if b.func.op(ends[2 * dim]) != Op::Undef {
                    let corner = b.binary_imm(And, ends[2 * dim], -i64::from(step));
                    *start = b.binary(SMax, *start, corner);
                }
                if b.func.op(ends[2 * dim + 1]) != Op::Undef {
                    *end = b.binary(SMin, *end, ends[2 * dim + 1]);
                }
                if spans[dim] != whole[dim] {
                    let (some, inside) = (
                        b.compare(CompareOp::SLt, spans[dim][0], spans[dim][1]),
                        b.func.add_block(),
                    );
                    b.branch(some, inside, after);
                    b.block = inside;
                }
            }
        }
        let edges = [whole[0][1], whole[1][1]];
        match self.rounds {
            Some(rounds) => rounds
                .emit(b, |b, is_first| self.loops(b, spans, edges, &[args, &[is_first]].concat())),
            None => self.loops(b, spans, edges, args),
        }
        b.jump(after);
        b.block = after;
    }

    /// No work-item at or beyond `edges` may run. One beyond `spans` need not.
    fn loops(&self, b: &mut Builder, spans: [Span; 3], edges: [Value; 2], args: &[Value]) {
        counted(b, spans[2], 1, |b, z| {
            counted(b, spans[1], self.tile.rows, |b, y| {
                counted(b, spans[0], self.tile.lanes, |b, x| {
                    let (mut args, zero) = (Args::from_slice(args), b.int(Type::I64, 0));
                    args[VARYING].copy_from_slice(&[x, y, z, zero, zero]);
                    self.tile_at(b, spans, edges, args);
                });
            });
        });
    }

    fn tile_at(&self, b: &mut Builder, spans: [Span; 3], edges: [Value; 2], mut args: Args) {
        let Some(fallback) = &self.fallback else {
            args.extend(self.masked.then(|| lanes_before(b, args[0], edges[0], self.tile.lanes)));
            edit::inline(b, &self.body, &args);
            return;
        };
        let steps = [self.tile.lanes, self.tile.rows];
        let ends = [0, 1].map(|dim| b.binary_imm(Add, args[dim], steps[dim].into()));
        let mut regular = b.int(Type::I1, 1);
        for dim in (0..2).rev().filter(|&dim| self.ragged[dim]) {
            let inside = b.compare(CompareOp::SLe, ends[dim], edges[dim]);
            regular = b.binary(And, regular, inside);
        }
        for (guard, row) in
            self.guard.iter().flat_map(|g| (0..self.tile.rows).map(move |row| (g, row)))
        {
            let mut args = args.clone();
            (args[1], args[ROW]) =
                (b.binary_imm(Add, args[1], row.into()), b.int(Type::I64, row.into()));
            let holds = edit::inline(b, guard, &args)[0];
            regular = b.binary(And, regular, holds);
        }
        let [fast, slow, after] = [(); 3].map(|()| b.func.add_block());
        b.branch(regular, fast, slow);
        b.block = fast;
        edit::inline(b, &self.body, &args);
        b.jump(after);
        b.block = slow;
        b.func.blocks[slow].cold = fallback.fallback.is_none();
        let next_plane = b.binary_imm(Add, args[2], 1);
        let [across, down] = [0, 1].map(|dim| match steps[dim] == [fallback.tile.lanes, 1][dim] {
            true => [args[dim], ends[dim]],
            false => [args[dim], b.binary(SMin, ends[dim], spans[dim][1])],
        });
        fallback.loops(b, [across, down, [args[2], next_plane]], edges, &args);
        b.jump(after);
        b.block = after;
    }
}

/// For a body that runs one work-item at a time.
fn finish_scalar(func: &mut Function, loops: Loops, env: &Env, callees: &mut Variants) {
    vectorize::atomic::unlock_local_atomics(func, env);
    // Linking renumbers the callees, so the loops' bodies must be copied out before it.
    let mut vector_loops = Vec::new();
    if let Loops::Vectorized(lanes) = loops {
        let flow = canonical::run(func);
        vector_loops = vectorize::loops::find(func, &flow, env, lanes);
    }
    callees.link_scalar(func);
    for found in vector_loops {
        found.apply(func, env, callees);
    }
}

/// The mask of the lanes from `start` on that lie before `end`.
fn lanes_before(b: &mut Builder, start: Value, end: Value, lanes: u8) -> Value {
    let left = b.binary(Sub, end, start);
    let left = b.binary_imm(SMin, left, lanes.into());
    let left = b.cast(CastOp::Trunc, Type::I32, left);
    let (left, numbers) = (b.splat(left, lanes), (0..lanes.into()).collect::<Vec<u64>>());
    let numbers = b.func.constant_lanes(b.ty(left), &numbers);
    b.compare(CompareOp::SLt, numbers, left)
}

/// Emits a loop over a span that is not empty.
pub fn counted(
    b: &mut Builder,
    [start, end]: Span,
    step: u8,
    body: impl FnOnce(&mut Builder, Value),
) {
    let mut length = Linear::of(b.func, end);
    length.add(b.func, start, -1);
    if length.terms.is_empty() && length.constant <= step.into() {
        return body(b, start);
    }
    let (head, after) = (b.func.add_block(), b.func.add_block());
    let counter = b.func.add_param(head, Type::I64);
    b.jump(Edge::new(head, &[start]));
    b.block = head;
    body(b, counter);
    let next = b.binary_imm(Add, counter, step.into());
    let more = b.compare(CompareOp::ULt, next, end);
    b.branch(more, Edge::new(head, &[next]), after);
    b.block = after;
}
