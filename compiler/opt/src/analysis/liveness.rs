//! Which values are live where, by a walk back from each use to its definition.

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Function, SecondaryMap, Value, edit};

/// For each of the blocks, the values that live into it, parameters of the function apart.
pub fn live_values(func: &Function, flow: &Flow, blocks: &[Block]) -> Vec<Vec<Value>> {
    let defs = edit::def_blocks(func, &flow.cfg.order);
    let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
    for &block in &flow.cfg.order {
        for value in edit::uses(func, block).filter(|&v| defs[v].is_some_and(|def| def != block)) {
            users[value].push(block);
        }
    }
    func.params().iter().for_each(|&param| users[param].clear());
    let mut number: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
    blocks.iter().enumerate().for_each(|(index, &block)| number[block] = Some(index));
    let mut live = vec![Vec::new(); blocks.len()];
    let mut visited: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    for (value, work) in users.iter_mut() {
        while let Some(block) = work.pop() {
            if defs[value] != Some(block) && visited[block].replace(value) != Some(value) {
                number[block].inspect(|&index| live[index].push(value));
                work.extend(&flow.cfg.preds[block]);
            }
        }
    }
    live
}
