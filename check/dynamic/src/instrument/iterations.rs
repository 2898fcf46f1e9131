//! Counts the iterations of each loop that holds a barrier, since work-items must reach it in the
//! same ones.
//!
//! A counter is 0 on each edge into its loop's header, and one more on each edge back. A cycle with
//! several entries has no header and gets none, so a divergence there shows only once the work-items
//! reach different barriers, or some end.

use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Block, Builder, Function, Op, SecondaryMap, Type, Value};

/// Gives the counters of the loops around each block that has a barrier.
pub fn count(func: &mut Function) -> SecondaryMap<Block, Vec<Value>> {
    let flow = Flow::new(func);
    let mut counters: Vec<Option<Value>> = vec![None; flow.loops.len()];
    let mut around = SecondaryMap::new();
    for &block in &flow.cfg.order {
        if func.blocks[block].insts.iter().any(|&value| func.op(value) == Op::Barrier) {
            let counter =
                |id: usize| *counters[id].get_or_insert_with(|| add_counter(func, &flow, id));
            around[block] = flow.loops_around(block).map(counter).collect();
        }
    }
    around
}

fn add_counter(func: &mut Function, flow: &Flow, id: usize) -> Value {
    let header = flow.loops[id].header;
    let counter = func.add_param(header, Type::I64);
    let mut preds = flow.cfg.preds[header].clone();
    preds.dedup();
    for pred in preds {
        let mut b = Builder::at(func, pred);
        let next = match flow.contains(id, pred) {
            true => b.binary_imm(BinaryOp::Add, counter, 1),
            false => b.int(Type::I64, 0),
        };
        for edge in func.blocks[pred].term.edges_mut() {
            if edge.block == header {
                edge.args.push(next);
            }
        }
    }
    counter
}
