//! Puts a function in the form that divergence analysis and the vectorizer need:
//!
//! - It has one return, and every cycle is a natural loop.
//! - A loop has a preheader and one latch, whose branch is the only way out.
//! - A value that a loop defines is used after it only as a parameter of its exit block.
//! - Any other branch leads to two blocks that have no parameters and no other predecessor.
//!
//! A work-item that would have left a loop elsewhere goes to the latch with a flag, and with the
//! number of its exit for a dispatch after the loop.
//!
//! Each work-item still runs the same instructions in the same order: the new blocks only pass values
//! on. What it does not need on its path is `undef`, so later passes may not rely on those values.

use heddle_ir::edit::{reducible, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{Args, Block, Builder, Edge, Function, Inst, Op, Terminator, Type, Value, edit};
use rustc_hash::FxHashMap;

use super::exits;

pub fn run(func: &mut Function) -> Flow {
    reducible::run(func);
    let mut flow = with_preheaders(func);
    while unify_exits(func, &flow) {
        flow = Flow::new(func);
    }
    unify_returns(func, &flow);
    split_branch_edges(func, &flow);
    let flow = Flow::new(func);
    close_loops(func, &flow);
    flow
}

/// Gives each loop a preheader, and one edge back to its header, which is from no inner loop.
pub fn with_preheaders(func: &mut Function) -> Flow {
    let flow = Flow::new(func);
    let before = func.blocks.len();
    for (id, data) in flow.loops.iter().enumerate() {
        if flow.preheader(func, id).is_none() {
            edit::funnel(func, &flow.entries(id).collect::<Vec<Block>>(), data.header);
        }
        let back_edges = flow.cfg.preds[data.header].len() - flow.entries(id).count();
        if back_edges > 1 || flow.loop_of(data.latches[0]) != Some(id) {
            edit::funnel(func, &data.latches, data.header);
        }
    }
    if func.blocks.len() == before { flow } else { Flow::new(func) }
}

/// Repairs the loops in which no loop needs repair. Tells whether there were any.
fn unify_exits(func: &mut Function, flow: &Flow) -> bool {
    let mut chosen = vec![false; flow.loops.len()];
    let mut waits = vec![false; flow.loops.len()];
    for (id, data) in flow.loops.iter().enumerate() {
        let exits = flow.exits(func, id);
        let fine = matches!(exits.as_slice(), [(from, _)]
            if *from == data.latches[0] && flow.loop_of(*from) == Some(id));
        chosen[id] = !waits[id] && !fine;
        if let Some(parent) = data.parent {
            waits[parent] |= waits[id] || chosen[id];
        }
    }
    if !chosen.contains(&true) {
        return false;
    }
    if (0..chosen.len()).any(|id| chosen[id] && exits::share(func, flow, id)) {
        with_preheaders(func);
        return true;
    }
    let chosen_around = |block: Block| flow.loops_around(block).find(|&id| chosen[id]);
    let defs = edit::def_blocks(func, &flow.cfg.order);
    let vars = ssa::demote(func, &flow.cfg.order, |_, def, user| {
        chosen_around(def).is_some_and(|id| !flow.contains(id, user))
    });
    // Such a value is from the trip on which the work-item left, never from an earlier one.
    for (value, var) in vars.iter().filter_map(|(value, var)| Some((value, (*var)?))) {
        let id = defs[value].and_then(chosen_around).expect("it leaves a chosen loop");
        let undef = func.undef(func.ty(value));
        let reset = func.values.push(Inst::new(Op::Set(var), Type::VOID, &[undef]));
        func.blocks[flow.loops[id].header].insts.insert(0, reset);
    }
    for id in (0..chosen.len()).filter(|&id| chosen[id]) {
        exit_at_latch(func, flow, id);
    }
    ssa::resolve(func);
    with_preheaders(func);
    true
}

fn exit_at_latch(func: &mut Function, flow: &Flow, id: usize) {
    let (header, old_latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
    let back = func.successors(old_latch).position(|to| to == header).expect("a back edge");
    let mut sources = vec![(old_latch, back)];
    sources.extend(flow.exits(func, id));

    let (latch, after) = (func.add_block(), func.add_block());
    let [again, choice] = [Type::I1, Type::I32].map(|ty| func.add_param(latch, ty));
    // One edge onward for each target, the header first. Their arguments are the latch's parameters.
    let mut onward: Vec<Edge> = Vec::new();
    let mut incoming = Vec::new();
    for &(from, index) in &sources {
        let edge = func.blocks[from].term.edges()[index].clone();
        let target =
            onward.iter().position(|known| known.block == edge.block).unwrap_or_else(|| {
                let args =
                    edge.args.iter().map(|&arg| func.add_param(latch, func.ty(arg))).collect();
                onward.push(Edge { block: edge.block, args });
                onward.len() - 1
            });
        incoming.push((target, edge.args));
    }
    for (&(from, index), (target, own)) in sources.iter().zip(incoming) {
        let mut args = Args::new();
        args.push(func.constant(Type::I1, (target == 0).into()));
        args.push(match target {
            0 => func.undef(Type::I32),
            _ => func.constant(Type::I32, target as u64 - 1),
        });
        for (number, edge) in onward.iter().enumerate() {
            if number == target {
                args.extend(own.iter().copied());
            } else {
                args.extend(edge.args.iter().map(|&param| func.undef(func.ty(param))));
            }
        }
        func.blocks[from].term.edges_mut()[index] = Edge { block: latch, args };
    }
    let undefined = func.results.clone().into_iter().map(|ty| func.undef(ty)).collect();
    func.blocks[after].term = Terminator::Return(undefined);
    let mut b = Builder::at(func, latch);
    b.branch(again, onward.remove(0), after);
    b.block = after;
    reducible::dispatch(&mut b, choice, onward.into_iter());
}

fn unify_returns(func: &mut Function, flow: &Flow) {
    let returns = |block: &Block| matches!(func.blocks[*block].term, Terminator::Return(_));
    let returning: Vec<Block> = flow.cfg.order.iter().copied().filter(returns).collect();
    if returning.len() == 1 {
        return;
    }
    let exit = func.add_block();
    let results = func.results.clone().into_iter().map(|ty| func.add_param(exit, ty)).collect();
    func.blocks[exit].term = Terminator::Return(results);
    for block in returning {
        let args = func.blocks[block].term.operands().into();
        func.blocks[block].term = Terminator::Jump(Edge { block: exit, args });
    }
}

fn split_branch_edges(func: &mut Function, flow: &Flow) {
    for &block in &flow.cfg.order {
        if !matches!(func.blocks[block].term, Terminator::Branch(..)) {
            continue;
        }
        put_empty_side_first(func, flow, block);
        for index in 0..2 {
            let edge = &func.blocks[block].term.edges()[index];
            let shared = flow.cfg.preds[edge.block].len() > 1 || !edge.args.is_empty();
            if shared && !flow.dom.dominates(edge.block, block) {
                edit::split_edge(func, block, index);
            }
        }
    }
}

/// The later side blends its values over the earlier one's. In an `if` without `else`, that work
/// should be skipped together with the `if`'s body.
fn put_empty_side_first(func: &mut Function, flow: &Flow, block: Block) {
    let Terminator::Branch(condition, [yes, no]) = func.blocks[block].term.clone() else { return };
    let forward = |edge: &Edge| !flow.dom.dominates(edge.block, block);
    if forward(&yes) && forward(&no) && yes.args.is_empty() && !no.args.is_empty() {
        let mut b = Builder { loc: func.values[condition].loc, ..Builder::at(func, block) };
        let inverse = b.not(condition);
        b.branch(inverse, no, yes);
    }
}

/// Passes each value that is used after its loop through the exit block of that loop.
fn close_loops(func: &mut Function, flow: &Flow) {
    if flow.loops.is_empty() {
        return;
    }
    let defs = edit::def_blocks(func, &flow.cfg.order);
    let mut carried: FxHashMap<(Value, usize), Value> = FxHashMap::default();
    let mut outside = |func: &mut Function, value: Value, user: Block| {
        let left = defs[value].into_iter().flat_map(|def| flow.loops_around(def));
        left.take_while(|&id| !flow.contains(id, user)).fold(value, |value, id| {
            *carried.entry((value, id)).or_insert_with(|| {
                let (header, latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
                let mut edges = func.blocks[latch].term.edges_mut().iter_mut();
                let exit = edges.find(|edge| edge.block != header).expect("an exit");
                exit.args.push(value);
                let exit = exit.block;
                func.add_param(exit, func.ty(value))
            })
        })
    };
    for &block in &flow.dom.order {
        for value in func.blocks[block].insts.clone() {
            for index in 0..func.args(value).len() {
                func.values[value].args[index] = outside(func, func.args(value)[index], block);
            }
        }
        // Only the latches of loops that end before this block gain arguments meanwhile.
        let mut term = std::mem::take(&mut func.blocks[block].term);
        term.map_uses(|value| outside(func, value, block));
        func.blocks[block].term = term;
    }
}
