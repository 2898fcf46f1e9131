//! Moves arithmetic, and loads of memory that has not changed, down to the block that needs them.
//!
//! Work that only one side of a branch uses can then be skipped with that side, and a value that is
//! used only after a loop takes no register during it. Nothing moves into a loop.
//! The new place dominates all uses and lies in the same loop, so the operands have the same values
//! there. The caller vouches for the loads. Keeps: the control-flow graph.

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Effect, Function, SecondaryMap, Value};

/// `is_stable` tells which loads give the same value anywhere before their uses.
pub fn run(func: &mut Function, is_stable: impl Fn(&Function, Value) -> bool) {
    let flow = Flow::new(func);
    if flow.cfg.order.len() == 1 {
        return;
    }
    // For each value, the nearest block that dominates all its uses.
    let mut needed: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let need = |needed: &mut Option<Block>, mut block: Block| {
        while needed.is_some_and(|other| !flow.dom.dominates(block, other)) {
            block = flow.dom.parent(block).expect("the entry dominates all");
        }
        *needed = Some(block);
    };
    // In reverse, the instructions that go before a block's own.
    let mut arrivals: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for &block in flow.dom.order.iter().rev() {
        func.blocks[block].term.uses().for_each(|value| need(&mut needed[value], block));
        let mut kept = Vec::new();
        for value in std::mem::take(&mut func.blocks[block].insts).into_iter().rev() {
            let movable = func.op(value).effect() == Effect::None || is_stable(func, value);
            let mut home = needed[value].filter(|_| movable).unwrap_or(block);
            while flow.loop_of(home) != flow.loop_of(block) {
                home = flow.dom.parent(home).expect("the definition dominates its uses");
            }
            func.args(value).iter().for_each(|&arg| need(&mut needed[arg], home));
            if home == block { kept.push(value) } else { arrivals[home].push(value) }
        }
        kept.reverse();
        func.blocks[block].insts = kept;
    }
    for (block, arrived) in arrivals.iter() {
        func.blocks[block].insts.splice(0..0, arrived.iter().rev().copied());
    }
}
