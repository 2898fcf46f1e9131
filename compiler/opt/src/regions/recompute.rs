//! Computes an index or an address again after a barrier, from values that the group shares.
//!
//! ```text
//! p = &t[lid ^ step]; barrier(); *p = x;    ->    barrier(); t[lid ^ step] = x;
//! ```
//!
//! Kept for each work-item, it would take memory, and would hide how the lanes lie.
//!
//! Each block that uses the value gets a copy of its arithmetic. The operands of that dominate the
//! value, so they cannot have changed since. Keeps: canonical form.

use heddle_ir::edit;
use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Block, CastOp, Effect, Function, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::analysis::divergence::Divergence;
use crate::analysis::liveness::live_values;

/// The most operations for each work-item that computing a value again may take, and an address.
const BUDGET: u32 = 10;
const ADDRESS_BUDGET: u32 = 64;
/// How many of those a division counts as.
const DIVISION: u32 = 5;

/// Tells whether it changed the function. `resumes` are the blocks that follow barriers.
pub fn run(func: &mut Function, flow: &Flow, divergence: &Divergence, resumes: &[Block]) -> bool {
    let mut recipes: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for value in live_values(func, flow, resumes).into_iter().flatten() {
        let mut budget = if func.ty(value).is_ptr() { ADDRESS_BUDGET } else { BUDGET };
        let mut steps = Vec::new();
        if recipes[value].is_empty() && collect(func, divergence, value, &mut budget, &mut steps) {
            recipes[value] = steps;
        }
    }
    let (defs, mut changed) = (edit::def_blocks(func, &flow.cfg.order), false);
    // A recipe names instructions as they are now.
    let original = func.values.clone();
    for &block in &flow.cfg.order {
        let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
        let mut at_hand = |func: &mut Function, value: Value| {
            if recipes[value].is_empty() || defs[value] == Some(block) {
                return value;
            }
            for &step in &recipes[value] {
                if !copies.contains_key(&step) {
                    let mut inst = original[step].clone();
                    inst.args
                        .iter_mut()
                        .for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
                    copies.insert(step, func.append(block, inst));
                }
            }
            changed = true;
            copies[&value]
        };
        for value in std::mem::take(&mut func.blocks[block].insts) {
            for index in 0..func.args(value).len() {
                func.values[value].args[index] = at_hand(func, func.args(value)[index]);
            }
            func.blocks[block].insts.push(value);
        }
        let mut term = std::mem::take(&mut func.blocks[block].term);
        term.map_uses(|value| at_hand(func, value));
        func.blocks[block].term = term;
    }
    changed
}

/// Lists the divergent steps to a value, operands first. Tells whether all are arithmetic.
fn collect(
    func: &Function,
    divergence: &Divergence,
    value: Value,
    budget: &mut u32,
    steps: &mut Vec<Value>,
) -> bool {
    if divergence.shape(func, value).is_affine() || steps.contains(&value) {
        return true;
    }
    use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
    let cost = match func.op(value) {
        op if op.effect() != Effect::None || op.is_floating() => return false,
        Op::Binary(SDiv | UDiv | SRem | URem | FDiv) => DIVISION,
        Op::Cast(CastOp::Trunc | CastOp::Index) => 0,
        _ => 1,
    };
    let Some(left) = budget.checked_sub(cost) else { return false };
    *budget = left;
    let is_cheap =
        func.args(value).iter().all(|&arg| collect(func, divergence, arg, budget, steps));
    steps.push(value);
    is_cheap
}
