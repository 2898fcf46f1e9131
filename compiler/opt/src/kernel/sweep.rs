//! Wraps a region in loops over its work-items, according to its plan.
//!
//! The unmasked code of a split plan runs only if the tile lies inside the range and its guard holds
//! in every row. All other tiles run code that assumes neither, under a mask where they stick out.

use heddle_ir::BinaryOp::{Add, And, SMax, SMin, Sub};
use heddle_ir::{Args, Builder, CastOp, CompareOp, Edge, Function, Op, Type, Value, edit};

use super::bounds;
use super::callees::Variants;
use super::item::{Arena, ROW, VARYING};
use super::plan::{Loops, Order, Plan};
use super::prepare::Preparer;
use super::turns::Rounds;
use crate::analysis::linear::Linear;
use crate::vectorize::{
    Tile, {self},
};

/// A start and an end that is not included.
pub type Span = [Value; 2];

/// The code of a region, ready to be put in loops.
pub struct Sweep {
    tile: Tile,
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
    pub fn new(
        preparer: &mut Preparer,
        plan: Plan,
        register_lanes: u8,
        callees: &mut Variants,
    ) -> Self {
        let mut sweep = Self::tiles(preparer, plan, callees);
        if plan.split && (sweep.guard.is_some() || sweep.ragged.contains(&true)) {
            let lanes = if preparer.joins_lanes() { plan.tile.lanes } else { register_lanes };
            let narrow =
                Plan { tile: Tile { lanes, rows: 1 }, split: false, loops: Loops::Plain, ..plan };
            let fallback = Self::tiles(preparer, narrow, callees);
            sweep.arena_bytes = sweep.arena_bytes.max(fallback.arena_bytes);
            sweep.fallback = Some(Box::new(fallback));
        }
        let ordered = preparer.ordered(plan.order);
        sweep.bounds =
            preparer.in_order(plan.order, |preparer| bounds::find(&ordered, preparer.env));
        sweep
    }

    /// For a region that yields. Its plan has one row, and no tiles apart.
    pub fn take_turns(&mut self, preparer: &mut Preparer, order: Order) {
        let extent = preparer.extent(order).map(|size| size.expect("the local size is known"));
        let mut arena = Arena { used: self.arena_bytes };
        let after_args = preparer.item.params().len();
        self.rounds = Some(Rounds::new(
            &mut self.body,
            after_args,
            self.tile.lanes,
            extent,
            preparer.env,
            &mut arena,
        ));
        self.arena_bytes = arena.used;
    }

    fn tiles(preparer: &mut Preparer, plan: Plan, callees: &mut Variants) -> Self {
        let Plan { order, tile, split, loops } = plan;
        let extent = preparer.extent(order);
        let sticks_out =
            |dim: usize, step: u8| step > 1 && extent[dim].is_none_or(|n| n % u64::from(step) != 0);
        let ragged = [sticks_out(0, tile.lanes), sticks_out(1, tile.rows)];
        let masked = ragged[0] && !split;
        let (body, guard, arena) = if tile.lanes == 1 {
            let mut it = preparer.lower(plan);
            vectorize::unlock_local_atomics(&mut it.func, preparer.env);
            // Linking renumbers the callees, so the loops' bodies must be copied out before it.
            let mut vector_loops = Vec::new();
            if let Loops::Vectorized(lanes) = loops {
                let flow = crate::scalar::canonical::run(&mut it.func);
                vector_loops = vectorize::loops::find(&it.func, &flow, preparer.env, lanes);
            }
            callees.link_scalar(&mut it.func);
            for found in vector_loops {
                found.apply(&mut it.func, preparer.env, callees);
            }
            (it.func, None, it.arena)
        } else {
            let it = preparer.prepare(plan);
            let wide = vectorize::widen(
                &it.lowered.func,
                &it.flow,
                &it.divergence,
                preparer.env,
                tile,
                masked,
                callees,
            );
            crate::scalar::check(&wide, "after widening");
            (wide, it.lowered.guard.clone(), it.lowered.arena)
        };
        Self {
            tile,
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

    /// Runs the work-items of a box that is not empty. `args` are those of an item function.
    pub fn emit(&self, b: &mut Builder, whole: [Span; 3], args: &[Value]) {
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
        b.func.blocks[slow].cold = true;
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
