//! Replaces a `relaxed` division by a constant with a product, which may round differently.
//!
//! ```text
//! x / 3.0f    ->    x * 0.33333334f
//! ```
//!
//! This is the only pass that changes the bits of a number, so it runs once, when a program is
//! built. The interpreter and all compiled code then start from the same operations, whatever a
//! launch makes constant later. Assumes: rounding to nearest. Keeps: the control-flow graph.

use heddle_ir::{BinaryOp, Function, Op, Type, Value, eval};

/// Whether [`run`] would change the function.
pub fn applies(func: &Function) -> bool {
    func.values.keys().any(|value| factor(func, value).is_some())
}

pub fn run(func: &mut Function) {
    for value in func.values.keys() {
        if let Some(bits) = factor(func, value) {
            let factor = func.constant(func.ty(value), bits);
            let division = &mut func.values[value];
            (division.op, division.args[1]) = (Op::Binary(BinaryOp::FMul), factor);
        }
    }
}

/// What to multiply by, if the value is a division that may be replaced.
fn factor(func: &Function, value: Value) -> Option<u64> {
    let inst = &func.values[value];
    if !inst.relaxed || inst.op != Op::Binary(BinaryOp::FDiv) {
        return None;
    }
    inverse(inst.ty, func.as_const(inst.args[1])?)
}

/// The reciprocal of a float, unless that might overflow or lose digits as a denormal.
pub(super) fn inverse(ty: Type, bits: u64) -> Option<u64> {
    let divisor = eval::to_f64(ty, bits);
    (1e-30..1e30).contains(&divisor.abs()).then(|| eval::from_f64(ty, divisor.recip()))
}
