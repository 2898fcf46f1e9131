//! Moves loop-invariant arithmetic to the preheader, and removes loops that do nothing.
//!
//! Arithmetic cannot trap, so it moves even if the loop might not have run it, unless it stands in
//! a cold block. Loads are left to [`promote`](super::promote).
//!
//! Assumes, as C does, that a loop without effects ends. One that reads a flag with an atomic operation
//! or a volatile load has effects.

use heddle_ir::loops::Flow;
use heddle_ir::{Effect, Function, Terminator, edit};

use super::canonical;
use crate::env::Env;

pub fn run(func: &mut Function, env: &Env) {
    let flow = canonical::with_preheaders(func);
    if flow.loops.is_empty() {
        return;
    }
    hoist(func, &flow);
    remove_idle_loops(func, &flow, env);
}

/// Needs: preheaders.
pub fn hoist(func: &mut Function, flow: &Flow) {
    let mut defs = edit::def_blocks(func, &flow.cfg.order);
    let cold = flow.cold_blocks(func);
    for &block in flow.dom.order.iter().filter(|&&block| flow.loop_of(block).is_some()) {
        for value in std::mem::take(&mut func.blocks[block].insts) {
            let invariant = |&id: &usize| {
                let inside =
                    |&arg: &heddle_ir::Value| defs[arg].is_some_and(|d| flow.contains(id, d));
                cold[flow.loops[id].header] == cold[block] && !func.args(value).iter().any(inside)
            };
            let movable = func.op(value).effect() == Effect::None;
            let outermost =
                flow.loops_around(block).take_while(|id| movable && invariant(id)).last();
            let home = outermost.and_then(|id| flow.preheader(func, id)).unwrap_or(block);
            func.blocks[home].insts.push(value);
            defs[value] = Some(home);
        }
    }
}

/// C lets a loop without effects be taken to end.
fn remove_idle_loops(func: &mut Function, flow: &Flow, env: &Env) {
    let defs = edit::def_blocks(func, &flow.cfg.order);
    let mut needed = vec![false; flow.loops.len()];
    for &block in &flow.cfg.order {
        if func.blocks[block].insts.iter().any(|&value| env.writes(func.op(value))) {
            flow.loops_around(block).for_each(|id| needed[id] = true);
        }
        for def in edit::uses(func, block).filter_map(|value| defs[value]).filter(|&d| d != block) {
            let left = flow.loops_around(def).take_while(|&id| !flow.contains(id, block));
            left.for_each(|id| needed[id] = true);
        }
    }
    for id in (0..needed.len()).filter(|&id| !needed[id]) {
        let (&[(from, index)], Some(preheader)) =
            (flow.exits(func, id).as_slice(), flow.preheader(func, id))
        else {
            continue;
        };
        let exit = func.blocks[from].term.edges()[index].clone();
        if !exit.args.iter().any(|&arg| defs[arg].is_some_and(|def| flow.contains(id, def))) {
            func.blocks[preheader].term = Terminator::Jump(exit);
        }
    }
}
