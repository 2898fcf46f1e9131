//! Makes a loop count from zero where its start and its bound move together.
//!
//! ```text
//! for (i = x - r; i <= x + r; i++)    ->    for (k = 0; k <= 2 * r; k++) { i = x - r + k; ...
//! ```
//!
//! All work-items then make the same trips, and with a constant `r` the loop can be unrolled.
//! Needs: rotated loops. Keeps: the control-flow graph, but for preheaders.

use heddle_ir::{BinaryOp, Builder, CompareOp, Function, Op, Terminator};

use super::canonical;
use crate::analysis::linear::Linear;
use crate::analysis::loops::{Flow, edge_args};
use crate::analysis::range::oriented;
use crate::edit::{self, Substitution};

/// Tells whether it changed any loop.
pub fn run(func: &mut Function) -> bool {
    let flow = canonical::with_preheaders(func);
    if flow.loops.is_empty() {
        return false;
    }
    super::licm::hoist(func, &flow);
    let mut substitution = Substitution::default();
    let changed =
        (0..flow.loops.len()).filter_map(|id| rebase(func, &flow, id, &mut substitution)).count()
            > 0;
    substitution.apply(func);
    changed
}

fn rebase(
    func: &mut Function,
    flow: &Flow,
    id: usize,
    substitution: &mut Substitution,
) -> Option<()> {
    let (header, latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
    let Terminator::Branch(condition, edges) = func.blocks[latch].term.clone() else { return None };
    let (Op::Compare(op), &[a, b]) = (func.op(condition), func.args(condition)) else {
        return None;
    };
    let side = usize::from(edges[0].block != header);
    let (test, next, bound) = oriented(op, a, b, side == 0)?;
    let index = edges[side].args.iter().position(|&arg| arg == next)?;
    let (preheader, param, ty) =
        (flow.preheader(func, id)?, func.blocks[header].params[index], func.ty(next));
    let (start, step) = (edge_args(func, preheader, header)[index], Linear::of(func, next));
    let mut length = Linear::of(func, bound);
    length.add(func, start, -1);
    let by_count = match test {
        CompareOp::SLt | CompareOp::ULt => CompareOp::ULt,
        CompareOp::SLe | CompareOp::ULe => CompareOp::ULe,
        _ => return None,
    };
    let counts = ty.is_int() && step.terms[..] == [(param, 1)] && step.constant == 1;
    if !counts
        || !length.cancelled
        || edit::def_blocks(func, &flow.loops[id].blocks)[bound].is_some()
    {
        return None;
    }
    // The test that guards the loop is this one, so the select folds away.
    let mut b = Builder { loc: func.values[condition].loc, ..Builder::at(func, preheader) };
    let (entered, length, zero) =
        (b.compare(test, start, bound), length.emit(&mut b, ty), b.int(ty, 0));
    let length = b.select(entered, length, zero);
    b.func.blocks[preheader].term.edges_mut()[0].args[index] = zero;

    let counter = b.func.values.push(b.func.values[param].clone());
    b.func.blocks[header].params[index] = counter;
    b.block = header;
    let rest = std::mem::take(&mut b.func.blocks[header].insts);
    substitution.insert(param, b.binary(BinaryOp::Add, start, counter));
    b.func.blocks[header].insts.extend(rest);

    b.block = latch;
    let (next, mut back) = (b.binary_imm(BinaryOp::Add, counter, 1), edges[side].clone());
    back.args[index] = next;
    let again = b.compare(by_count, next, length);
    b.branch(again, back, edges[1 - side].clone());
    Some(())
}
