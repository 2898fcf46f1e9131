//! Unrolls small loops whose trip count is a constant.
//!
//! More is unrolled where the source asks for it, or where the counter indexes a private array,
//! which can then move into registers. Needs: rotated loops.
//!
//! Trips are counted by evaluating the latch's test on the real bits, trip by trip, so wrapping and a
//! missing guard need no argument. Each copy keeps the loop's other exits. A loop with a barrier is
//! never copied.

use heddle_ir::edit::ssa;
use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{Block, Function, Op, Terminator, Value, edit};

use super::canonical;
use crate::analysis::evaluate::{Known, evaluate};

/// Limits on trips times instructions.
const PLAIN: usize = 320;
const PRIVATE_ARRAY: usize = 1024;
const REQUESTED: usize = 4096;
/// A function that is this large grows no more.
const FUNCTION_SIZE: usize = 30_000;
/// How many operations deep a counter is evaluated.
const DEPTH: u32 = 6;

/// Unrolls the loops that qualify and hold no other that does. Tells whether there were any.
pub fn fully(func: &mut Function) -> bool {
    let flow = canonical::with_preheaders(func);
    let mut room = FUNCTION_SIZE.saturating_sub(edit::size(func, &flow.cfg.order));
    let mut trips = vec![None; flow.loops.len()];
    let mut waits = vec![false; flow.loops.len()];
    for (id, data) in flow.loops.iter().enumerate() {
        let size = edit::size(func, &data.blocks);
        let limit = if waits[id] { 0 } else { limit(func, &flow, id).min(room) };
        trips[id] = trip_count(func, &flow, id, (limit / size).max(1));
        room -= trips[id].map_or(0, |trips| (trips - 1) * size);
        if let Some(parent) = data.parent {
            waits[parent] |= waits[id] || trips[id].is_some();
        }
        trips[id] = trips[id].filter(|_| !waits[id]);
    }
    if trips.iter().all(Option::is_none) {
        return false;
    }
    ssa::demote(func, &flow.cfg.order, |_, def, user| {
        flow.loops_around(def).any(|id| trips[id].is_some() && !flow.contains(id, user))
    });
    for (data, trips) in flow.loops.iter().zip(trips) {
        let Some(trips) = trips else { continue };
        func.blocks[data.header].unroll = None;
        let mut copies = vec![(data.header, data.latches[0])];
        for _ in 1..trips {
            let copy = edit::clone_blocks(func, &data.blocks);
            copies.push((copy[&data.header], copy[&data.latches[0]]));
        }
        for (trip, &(header, latch)) in copies.iter().enumerate() {
            let next = copies.get(trip + 1).map(|&(next, _)| next);
            let edges = func.blocks[latch].term.edges().iter();
            let mut kept = edges.clone().find(|e| (e.block == header) == next.is_some()).cloned();
            let mut kept = kept.take().expect("a latch that also exits");
            kept.block = next.unwrap_or(kept.block);
            func.blocks[latch].term = Terminator::Jump(kept);
        }
    }
    ssa::resolve(func);
    true
}

fn limit(func: &Function, flow: &Flow, id: usize) -> usize {
    let data = &flow.loops[id];
    let any = |test: &dyn Fn(Value) -> bool| edit::insts(func, &data.blocks).any(test);
    let indexes_slot = |mut value: Value| {
        let computed = func.op(value) == Op::PtrAdd && func.as_const(func.args(value)[1]).is_none();
        while func.op(value) == Op::PtrAdd {
            value = func.args(value)[0];
        }
        computed && matches!(func.op(value), Op::Slot(_))
    };
    match func.blocks[data.header].unroll {
        _ if any(&|value| func.op(value) == Op::Barrier) => 0,
        Some(1) => 0,
        _ if !data.is_innermost && !any(&indexes_slot) => 0,
        Some(_) => REQUESTED,
        None if any(&indexes_slot) => PRIVATE_ARRAY,
        None => PLAIN,
    }
}

/// How often the latch runs unless another exit is taken, if that is known and at most `limit`.
fn trip_count(func: &Function, flow: &Flow, id: usize, limit: usize) -> Option<usize> {
    let (header, latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
    let Terminator::Branch(condition, edges) = &func.blocks[latch].term else { return None };
    if edges.iter().all(|edge| flow.contains(id, edge.block)) {
        return None;
    }
    let step = |known: &Known, from: Block| -> Known {
        let pairs = func.blocks[header].params.iter().zip(edge_args(func, from, header));
        pairs
            .filter_map(|(&param, &arg)| Some((param, evaluate(func, known, arg, DEPTH)?)))
            .collect()
    };
    let mut known = step(&Known::default(), flow.preheader(func, id)?);
    for trips in 1..=limit {
        if (evaluate(func, &known, *condition, DEPTH)? != 0) != (edges[0].block == header) {
            return Some(trips);
        }
        known = step(&known, latch);
    }
    None
}
