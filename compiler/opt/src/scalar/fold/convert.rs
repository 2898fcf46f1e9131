//! Rules for conversions.
//!
//! A truncation moves into an operation only if that one's low bits depend on low bits alone. No rule
//! joins two roundings into one.

use heddle_ir::CastOp::{self, *};
use heddle_ir::{BinaryOp, Op, Type, Value};

use super::Folder;

impl Folder<'_> {
    pub(super) fn fold_cast(&mut self, op: CastOp, ty: Type, a: Value) -> Option<Value> {
        if self.func.ty(a) == ty {
            return Some(a);
        }
        match self.func.op(a) {
            Op::Undef if matches!(op, Bitcast | Trunc) => Some(self.func.undef(ty)),
            Op::Cast(inner) => self.fold_casts(inner, op, ty, self.func.args(a)[0]),
            Op::Binary(inner) if op == Trunc && ty.bits() == 32 => self.narrow(inner, ty, a),
            _ => None,
        }
    }

    fn fold_casts(&mut self, first: CastOp, second: CastOp, ty: Type, x: Value) -> Option<Value> {
        let from = self.func.ty(x);
        let both = match (first, second) {
            (Bitcast, Bitcast) | (Trunc, Trunc) | (SExt, SExt) => second,
            (ZExt, ZExt | SExt) => ZExt,
            (ZExt | SExt | Index, Trunc) if from.bits() > ty.bits() => Trunc,
            (ZExt | SExt | Index, Trunc) => first,
            (SExt | Index, SToF) if from.bits() == 32 => SToF,
            (ZExt, SToF | UToF) if from.bits() == 32 => UToF,
            (FConvert, FConvert) if from.bits() == 32 => return Some(x),
            _ => return None,
        };
        Some(if from == ty { x } else { self.emit(Op::Cast(both), ty, &[x]) })
    }

    /// Does 64-bit arithmetic in 32 bits where only those are wanted, as with `int i = size_t`.
    fn narrow(&mut self, op: BinaryOp, ty: Type, wide: Value) -> Option<Value> {
        use BinaryOp::*;
        let (a, b) = (self.func.args(wide)[0], self.func.args(wide)[1]);
        let count = self.func.as_const(b).filter(|_| op == Shl).map(|count| count % 64);
        if count.is_some_and(|count| count >= 32) {
            return Some(self.int(ty, 0));
        }
        // Otherwise a 64-bit hash would be computed a second time for its low half.
        let cheap = |value: Value| match self.func.op(value) {
            Op::Binary(op) => matches!(op, Add | Sub | Mul | Shl),
            op => op.is_floating() || matches!(op, Op::Cast(ZExt | SExt | Index)),
        };
        let linear = matches!(op, Add | Sub | Mul) || count.is_some();
        if !(linear || matches!(op, And | Or | Xor) && cheap(a) && cheap(b)) {
            return None;
        }
        let [a, b] = [a, b].map(|value| self.emit(Op::Cast(Trunc), ty, &[value]));
        Some(self.binary(op, a, b))
    }
}
