//! Gives a loop that leads to many places one block to exit to, which then dispatches.
//!
//! [Canonical form](super::canonical) passes each value that outlives a loop through its latch, on
//! every edge there. With many exits that each have values of their own, that is quadratic. But a
//! work-item takes only one exit, so here all share the same few parameters. Sharing makes a uniform
//! value divergent along with the others, so a loop with few exits is left alone.
//!
//! Each work-item runs the same instructions as before. Needs: a reducible graph, which its caller
//! makes, and the `flow` of that graph. Keeps: reducibility.

use heddle_ir::edit::{self, reducible, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{Args, Block, Builder, Edge, Function, Type, Value};

use crate::analysis::liveness::live_values;

const MANY: usize = 12;

/// Tells whether anything changed.
pub fn share(func: &mut Function, flow: &Flow, id: usize) -> bool {
    let exits = flow.exits(func, id);
    let target_of = |func: &Function, (from, index): (Block, usize)| {
        func.blocks[from].term.edges()[index].block
    };
    let mut targets: Vec<Block> = exits.iter().map(|&exit| target_of(func, exit)).collect();
    targets.sort_unstable();
    targets.dedup();
    if targets.len() < MANY {
        return false;
    }

    let defs = edit::def_blocks(func, &flow.cfg.order);
    let mut live = live_values(func, flow, &targets);
    for values in &mut live {
        values.retain(|&value| defs[value].is_some_and(|def| flow.contains(id, def)));
    }
    let vars = ssa::demote(func, &flow.cfg.order, |_, def, user| {
        flow.contains(id, def) && !flow.contains(id, user)
    });

    // What goes to a target is its arguments, and then the values that are live there.
    let shared = func.add_block();
    let choice = func.add_param(shared, Type::I32);
    let (mut places, mut arrivals) = (Vec::new(), Vec::new());
    for (&target, values) in targets.iter().zip(&live) {
        let passed = func.blocks[target].params.iter().chain(values);
        let types: Vec<Type> = passed.map(|&value| func.ty(value)).collect();
        let own = take_params(func, shared, &types);
        let received: Vec<Value> =
            own.iter().map(|&place| func.blocks[shared].params[place]).collect();
        let (args, rest) = received.split_at(types.len() - values.len());
        let arrival = func.add_block();
        let mut b = Builder::at(func, arrival);
        for (&value, &param) in values.iter().zip(rest) {
            b.set(vars[value].expect("it is used after the loop"), param);
        }
        b.jump(Edge::new(target, args));
        places.push(own);
        arrivals.push(Edge::from(arrival));
    }
    reducible::dispatch(&mut Builder::at(func, shared), choice, arrivals.into_iter());

    let params = func.blocks[shared].params.clone();
    for (from, index) in exits {
        let edge = func.blocks[from].term.edges()[index].clone();
        let number = targets.binary_search(&edge.block).expect("a target");
        let mut args: Args = params.iter().map(|&param| func.undef(func.ty(param))).collect();
        args[0] = func.constant(Type::I32, number as u64);
        for (&place, &value) in places[number].iter().zip(edge.args.iter().chain(&live[number])) {
            args[place] = value;
        }
        func.blocks[from].term.edges_mut()[index] = Edge { block: shared, args };
    }
    ssa::resolve(func);
    true
}

/// The places of distinct parameters with these types, after the first. Adds those that are lacking.
fn take_params(func: &mut Function, block: Block, types: &[Type]) -> Vec<usize> {
    let mut free: Vec<usize> = (1..func.blocks[block].params.len()).collect();
    let mut taken = Vec::new();
    for &ty in types {
        match free.iter().position(|&place| func.ty(func.blocks[block].params[place]) == ty) {
            Some(index) => taken.push(free.remove(index)),
            None => {
                taken.push(func.blocks[block].params.len());
                func.add_param(block, ty);
            }
        }
    }
    taken
}
