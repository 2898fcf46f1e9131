//! The integer comparisons that hold whenever a block runs.
//!
//! A branch guards a block if one of its edges is the only way into that block or a dominator of
//! it, back edges apart. The operands of its condition are defined before the branch, and cannot
//! get new values without the branch being passed again.

use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Block, CompareOp, Function, Op, Terminator, Value};

/// How many conditions are looked at, the nearest first.
const BUDGET: usize = 128;

/// `(op, a, b)` says that `a op b` is true.
pub type Comparison = (CompareOp, Value, Value);

pub fn comparisons(func: &Function, flow: &Flow, block: Block) -> Vec<Comparison> {
    let mut dominators = std::iter::successors(Some(block), |&block| flow.dom.parent(block));
    let mut pending = Vec::new();
    let mut found = Vec::new();
    for _ in 0..BUDGET {
        let next = pending.pop().or_else(|| dominators.find_map(|block| guard(func, flow, block)));
        let Some((condition, holds)) = next else { break };
        // A true `and` says that both parts are true, and a false `or` that both are false.
        let both = if holds { BinaryOp::And } else { BinaryOp::Or };
        match (func.op(condition), func.args(condition)) {
            (Op::Binary(op), &[a, b]) if op == both => pending.extend([(a, holds), (b, holds)]),
            (Op::Compare(op), &[a, b]) if func.ty(a).is_int() => {
                found.extend(oriented(op, a, b, holds));
            }
            _ => {}
        }
    }
    found
}

/// The condition of the branch that alone leads into the block, and its outcome.
pub fn guard(func: &Function, flow: &Flow, block: Block) -> Option<(Value, bool)> {
    let mut forward = flow.cfg.preds[block].iter().filter(|&&it| !flow.dom.dominates(block, it));
    let (Some(&pred), None) = (forward.next(), forward.next()) else { return None };
    let Terminator::Branch(condition, edges) = &func.blocks[pred].term else { return None };
    Some((*condition, edges[0].block == block))
}

/// The integer comparison that is true when `a op b` is `holds`.
pub fn oriented(op: CompareOp, a: Value, b: Value, holds: bool) -> Option<Comparison> {
    use CompareOp::*;
    Some(match op {
        FEq | FNe | FLt | FLe => return None,
        _ if holds => (op, a, b),
        Eq => (Ne, a, b),
        Ne => (Eq, a, b),
        SLt => (SLe, b, a),
        SLe => (SLt, b, a),
        ULt => (ULe, b, a),
        ULe => (ULt, b, a),
    })
}
