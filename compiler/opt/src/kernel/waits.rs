//! Finds loops that may wait for another work-item. In lock-step, a lane could wait forever for one
//! that stands still.

use heddle_ir::{BinaryOp, Block, Builder, Function, Op, SecondaryMap, Terminator, Type, Value};

use crate::analysis::alias::orders_memory;
use crate::analysis::loops::{Flow, Loop};
use crate::edit;

pub fn may_wait(func: &Function) -> bool {
    !waiting_loops(func, &Flow::new(func)).is_empty()
}

/// Puts a `yield` on each back edge of those loops. Tells whether there are any.
pub fn add_yields(func: &mut Function) -> bool {
    let flow = Flow::new(func);
    let loops = waiting_loops(func, &flow);
    for data in &loops {
        let latch = edit::funnel(func, &data.latches, data.header);
        Builder::at(func, latch).inst(Op::Yield, Type::VOID, &[]);
    }
    !loops.is_empty()
}

/// The loops that have a branch that depends on what other work-items write, and could go on for as
/// long as that branch likes.
fn waiting_loops<'f>(func: &Function, flow: &'f Flow) -> Vec<&'f Loop> {
    let mut tainted: SecondaryMap<Value, bool> = SecondaryMap::new();
    for data in flow.loops.iter().filter(|data| data.parent.is_none()) {
        for &block in data.blocks.iter().chain(&data.blocks) {
            for &value in &func.blocks[block].insts {
                tainted[value] =
                    orders_memory(func.op(value)) || func.args(value).iter().any(|&a| tainted[a]);
            }
            for edge in func.blocks[block].term.edges() {
                let pairs = func.blocks[edge.block].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| tainted[param] |= tainted[arg]);
            }
        }
    }
    let is_tainted = |block: &Block| matches!(func.blocks[*block].term, Terminator::Branch(condition, _) if tainted[condition]);
    let suspects = flow.loops.iter().filter(|data| data.blocks.iter().any(is_tainted));
    suspects.filter(|data| !ends_by_count(func, data, &tainted)).collect()
}

/// Whether a loop is only left by a test that each trip makes, of a counter against a bound that no
/// atomic operation gives.
fn ends_by_count(func: &Function, data: &Loop, tainted: &SecondaryMap<Value, bool>) -> bool {
    let [latch] = data.latches[..] else { return false };
    let mut inside: SecondaryMap<Block, bool> = SecondaryMap::new();
    data.blocks.iter().for_each(|&block| inside[block] = true);
    let mut exits =
        data.blocks.iter().filter(|&&block| func.successors(block).any(|to| !inside[to]));
    let (Some(&exit), None) = (exits.next(), exits.next()) else { return false };
    let Terminator::Branch(test, _) = func.blocks[exit].term else { return false };
    if exit != latch && exit != data.header
        || tainted[test]
        || !matches!(func.op(test), Op::Compare(_))
    {
        return false;
    }
    let mut edges = func.blocks[latch].term.edges().iter();
    let Some(back) = edges.find(|edge| edge.block == data.header) else { return false };
    let is_counter = |value: Value| {
        func.blocks[data.header].params.iter().zip(&back.args).any(|(&param, &next)| {
            let steps = matches!(*func.args(next), [from, by] if from == param && func.as_const(by).is_some());
            func.op(next) == Op::Binary(BinaryOp::Add) && steps && (value == param || value == next)
        })
    };
    // A branch can choose a parameter's value without passing on any data.
    let is_chosen =
        |value: Value| data.blocks.iter().any(|&block| func.blocks[block].params.contains(&value));
    let [a, b] = *func.args(test) else { return false };
    is_counter(a) && !is_chosen(b) || is_counter(b) && !is_chosen(a)
}
