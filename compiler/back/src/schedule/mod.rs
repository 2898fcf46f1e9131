//! Orders the instructions of each block.
//!
//! The legalizer's order interleaves the parts of each vector, which overlaps independent chains
//! and is kept when it fits in the registers. Otherwise a few other orders are tried, from the
//! widest to the one that holds the fewest values, and the best by [`estimate`] wins.
//!
//! Assumes that the accesses of one phase may run in any order: they are all reads, or writes of
//! one instruction of the IR. Calls, fences, atomics and volatile loads are writes. Right because
//! no instruction leaves its block and no access its phase, so nothing rests on telling addresses
//! apart. Debug builds check each order.

mod estimate;
mod graph;
mod latency;
mod strands;

use cranelift_entity::SecondaryMap;
use estimate::{Estimate, estimate};
use graph::{Graph, Id, Users};
use heddle_ir::Effect;
use heddle_target::Target;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::lir::{Block, Function, Loop, Terminator, Value};

pub fn run(func: &mut Function, uses: &SecondaryMap<Value, u32>, target: Target) {
    let registers = usize::from(target.vector_registers());
    let (mut graph, mut ids) =
        (Graph::new(target.pipeline()), SecondaryMap::with_capacity(func.values.len()));
    for position in 0..func.order.len() {
        let block = func.order[position];
        if func.blocks[block].insts.len() < 2 {
            continue;
        }
        graph.read(func, uses, block, &mut ids);
        let mut order = graph.sink(0..graph.insts as Id, |node| node.is_lazy);
        let vectors = graph.nodes.iter().filter(|node| node.is_vector).count();
        if vectors > registers && !func.blocks[block].cold {
            // One register is left for constants and reloads.
            let within = func.blocks[block].within;
            let is_inner =
                within == Loop::ROOT && func.loops.len() == 1 || func.loops[within].innermost;
            order = improve(&graph, order, registers - 1, is_inner);
        }
        let mut insts: Vec<Value> =
            order.into_iter().map(|id| graph.nodes[id as usize].value).collect();
        follow_parameters(func, block, &mut insts);
        debug_assert!(keeps_dependences(func, block, &insts));
        func.blocks[block].insts = insts;
    }
}

/// Whether a new order holds each instruction of a block once, with operands before their users
/// and accesses in the order of their phases.
fn keeps_dependences(func: &Function, block: Block, order: &[Value]) -> bool {
    let mut waiting: FxHashSet<Value> = func.blocks[block].insts.iter().copied().collect();
    let mut phase = 0;
    for value in order {
        let inst = &func.values[*value];
        if inst.args.iter().any(|arg| waiting.contains(arg)) || !waiting.remove(value) {
            return false;
        }
        if inst.effect != Effect::None {
            if inst.phase < phase {
                return false;
            }
            phase = inst.phase;
        }
    }
    waiting.is_empty()
}

/// Moves the next value of a loop's parameter below the last use of the current one, if that is
/// near and nothing between needs it. The two can then share a register.
fn follow_parameters(func: &Function, block: Block, insts: &mut [Value]) {
    const NEAR: usize = 12;
    let data = &func.blocks[block];
    let jumps = data.term.successors().iter().chain([&block]).map(|&from| &func.blocks[from].term);
    for term in jumps {
        let Terminator::Jump(header, args) = term else { continue };
        let header = &func.blocks[*header];
        if header.position > data.position || args.len() * insts.len() > EFFORT {
            continue;
        }
        for (&param, &next) in header.params.iter().zip(args) {
            let uses = |value: Value| move |&user: &Value| func.values[user].args.contains(&value);
            if let Some(def) = insts.iter().position(|&value| value == next)
                && let Some(last) = insts.iter().rposition(uses(param))
                && (def + 1..=def + NEAR).contains(&last)
                && func.values[next].effect == Effect::None
                && !insts[def..=last].iter().any(uses(next))
            {
                insts[def..=last].rotate_left(1);
            }
        }
    }
}

/// An order is good enough if it waits for no more than one in this many slots.
const TOLERATED_STALLS: u32 = 8;
/// A later order must be faster by one in this many.
const CLEAR_GAIN: u32 = 32;

/// Outside the innermost loops only spills are worth the search.
fn improve(graph: &Graph, given: Vec<Id>, registers: usize, is_inner: bool) -> Vec<Id> {
    let window = graph.pipeline.window;
    let is_good = |guess: Estimate| {
        guess.spills == 0
            && (!is_inner
                || graph.insts <= window
                || guess.time <= guess.work + guess.work / TOLERATED_STALLS + window as u32)
    };
    let mut best = (estimate(graph, &given, registers), given);
    if is_good(best.0) {
        return best.1;
    }
    let (users, ranks) = (Users::new(graph), Ranks::new(graph));
    let mut tried = 0;
    for strategy in strategies(&ranks, is_inner && graph.insts > window) {
        let order = users.order(graph, |id| ranks.key(strategy, id));
        let guess = estimate(graph, &order, registers);
        // The model is rough, so a later strategy must be clearly better.
        if guess.time + guess.time / CLEAR_GAIN < best.0.time
            || guess.time <= best.0.time && guess.spills < best.0.spills
        {
            best = (guess, order);
        }
        tried += graph.insts;
        if is_good(best.0) || tried > EFFORT + 2 * graph.insts {
            break;
        }
    }
    best.1
}

/// Roughly how many instructions may be ordered for one block, beyond the first strategies.
const EFFORT: usize = 20_000;

#[derive(Clone, Copy)]
enum Strategy {
    /// Finishes the groups of strands whose numbers agree above this bit before the next ones.
    Strands(u8),
    /// The same, with the longest chains first.
    Chains(u8),
    /// Computes what this many results need before the next ones.
    Results(u32),
    /// Computes each value just before its first user, deepest operands first.
    Demand,
}

fn strategies(ranks: &Ranks, overlaps_chains: bool) -> Vec<Strategy> {
    let present = ranks.groups.iter().fold(0_u8, |all, group| all | 1 << group);
    // A bit counts if it parts groups that the higher ones leave together.
    let distinct = |bit: u8| {
        (0..8_u8)
            .filter(|group| present >> group & 1 == 1)
            .fold(0_u8, |all, group| all | 1 << (group >> bit))
            .count_ones()
    };
    let bits = (0..3).rev().filter(|&bit| distinct(bit) > distinct(bit + 1));
    let mut strategies = vec![Strategy::Demand];
    strategies.extend(bits.clone().map(Strategy::Strands));
    strategies.extend(
        [8, 4, 2].into_iter().filter(|&count| count < ranks.results).map(Strategy::Results),
    );
    if overlaps_chains {
        strategies.extend([3].into_iter().chain(bits).map(Strategy::Chains));
    }
    strategies
}

struct Ranks {
    groups: Vec<u8>,
    /// The cycles from each instruction to the end of the longest chain through it.
    heights: Vec<u32>,
    /// For each instruction, the first result that needs it, and its place in the order of demand.
    demands: Vec<(u32, u32)>,
    /// The number of writes and values that are needed elsewhere.
    results: u32,
}

impl Ranks {
    fn new(graph: &Graph) -> Self {
        let (insts, nodes) = (0..graph.insts as Id, &graph.nodes);
        let (mut depths, mut heights) = (vec![0; graph.insts], vec![0; graph.insts]);
        for id in insts.clone() {
            let deepest = graph.inner_operands(id).map(|operand| depths[operand as usize]).max();
            depths[id as usize] = deepest.unwrap_or(0) + u32::from(nodes[id as usize].latency);
        }
        for id in insts.clone().rev() {
            heights[id as usize] += u32::from(nodes[id as usize].latency);
            for operand in graph.inner_operands(id) {
                heights[operand as usize] = heights[id as usize].max(heights[operand as usize]);
            }
        }
        let is_result =
            |&id: &Id| nodes[id as usize].escapes || nodes[id as usize].effect == Effect::Writes;
        let mut roots: Vec<Id> = insts.filter(is_result).collect();
        let groups = strands::groups(graph);
        roots.sort_by_key(|&id| groups[id as usize]);
        let (mut demands, mut seen) = (vec![(0, 0); graph.insts], vec![false; graph.insts]);
        let (mut results, mut placed, mut stack) = (0, 0, Vec::new());
        for root in roots {
            results += u32::from(
                !seen[root as usize]
                    && (nodes[root as usize].is_vector || !nodes[root as usize].escapes),
            );
            stack.push((root, false));
            while let Some((id, has_operands)) = stack.pop() {
                if has_operands {
                    demands[id as usize] = (results.saturating_sub(1), placed);
                    placed += 1;
                } else if !std::mem::replace(&mut seen[id as usize], true) {
                    let mut operands: SmallVec<[Id; 4]> = graph.inner_operands(id).rev().collect();
                    operands.sort_by_key(|&operand| depths[operand as usize]);
                    stack.push((id, true));
                    stack.extend(operands.into_iter().map(|operand| (operand, false)));
                }
            }
        }
        Self { groups, heights, demands, results }
    }

    /// Instructions with equal keys keep their given order.
    fn key(&self, strategy: Strategy, id: Id) -> u64 {
        let (group, (result, place)) = (self.groups[id as usize], self.demands[id as usize]);
        match strategy {
            Strategy::Strands(bit) => (group >> bit).into(),
            Strategy::Chains(bit) => {
                u64::from(group >> bit) << 32 | u64::from(!self.heights[id as usize])
            }
            Strategy::Results(count) => (result / count).into(),
            Strategy::Demand => place.into(),
        }
    }
}
