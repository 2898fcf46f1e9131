//! Makes a compare-and-swap loop of each atomic on floats, since CPUs have no such instruction.
//!
//! It runs after the planner, which would take that loop for a wait and allow it only one lane. The
//! loop compares bits, so a NaN in memory cannot keep it going.
//!
//! Needs: atomics on local memory unlocked. Keeps: reducible control flow.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{Function, Op};

use crate::vectorize::atomic::{retry, updated};

pub fn run(func: &mut Function) {
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| match (b.func.op(value), b.func.args(value)) {
        (Op::Atomic(op), &[address, operand]) if op.is_float() => {
            let old = retry(b, address, b.ty(value), |b, old| (old, updated(b, op, old, operand)));
            Rewrite::Replace(old)
        }
        _ => Rewrite::Keep,
    });
}
