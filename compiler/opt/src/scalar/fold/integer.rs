//! Rules for integer and pointer arithmetic.
//!
//! All are identities modulo the width, with shift counts taken modulo the width too. A pointer may
//! leave its object between two reordered offsets; only the last is accessed.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::{CastOp, Op, Type, Value, eval};

use super::Folder;
use crate::analysis::guards::oriented;

impl Folder<'_> {
    pub(super) fn fold_integer(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.func.ty(a);
        if let Some(c) = self.func.as_signed(b) {
            return self.fold_immediate(op, ty, a, c);
        }
        match op {
            Sub | Xor if a == b => Some(self.int(ty, 0)),
            And | Or | SMin | SMax | UMin | UMax if a == b => Some(a),
            Shl | LShr | AShr | Rotl | SDiv | UDiv if self.func.as_const(a) == Some(0) => Some(a),
            Shl | LShr | AShr | Rotl => {
                let (count, mask) = self.with_constant(And, b)?;
                let all = i64::from(ty.bits()) - 1;
                (mask & all == all).then(|| self.binary(op, a, count))
            }
            And | Or | Xor
                if let Some(extend) =
                    self.extends_truth(a).filter(|&op| self.extends_truth(b) == Some(op)) =>
            {
                let both = self.binary(op, self.func.args(a)[0], self.func.args(b)[0]);
                Some(self.emit(extend, ty, &[both]))
            }
            Sub => self.fold_difference(a, b),
            _ if op.is_commutative() => {
                self.fold_pair(op, a, b).or_else(|| self.fold_pair(op, b, a))
            }
            _ => None,
        }
    }

    /// The cast, if `value` is a truth value made an integer.
    fn extends_truth(&self, value: Value) -> Option<Op> {
        let op = self.func.op(value);
        (matches!(op, Op::Cast(_)) && self.func.ty(self.func.args(value)[0]).is_bool())
            .then_some(op)
    }

    fn fold_difference(&mut self, a: Value, b: Value) -> Option<Value> {
        match (self.operands_of(Add, a), self.operands_of(Sub, b)) {
            (Some((x, y)), _) if y == b => Some(x),
            (Some((x, y)), _) if x == b => Some(y),
            (_, Some((x, y))) if x == a => Some(y),
            _ => None,
        }
    }

    /// Rules of commutative operations, tried with the operands in both orders.
    fn fold_pair(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.func.ty(a);
        let holds_b = |inner| self.operands_of(inner, a).is_some_and(|(x, y)| x == b || y == b);
        match op {
            Add if let Some((x, y)) = self.operands_of(Sub, a)
                && (y == b || self.func.as_const(x) == Some(0)) =>
            {
                Some(if y == b { x } else { self.binary(Sub, b, y) })
            }
            And | Or if holds_b(op) => Some(a),
            And if holds_b(Or) => Some(b),
            Or if holds_b(And) => Some(b),
            Xor if holds_b(Xor) => {
                self.operands_of(Xor, a).map(|(x, y)| if x == b { y } else { x })
            }
            And | Or if self.are_complements(a, b) => Some(self.int(ty, -i64::from(op == Or))),
            Or if let Some(mask) = self.rejoined(a, b) => Some(mask),
            Or | Xor | Add => self.fold_rotation(op, a, b),
            _ => None,
        }
    }

    fn are_complements(&self, a: Value, b: Value) -> bool {
        if let (Op::Compare(op), &[x, y]) = (self.func.op(a), self.func.args(a))
            && let Some((inverse, x, y)) = oriented(op, x, y, false)
        {
            return self.func.op(b) == Op::Compare(inverse) && self.func.args(b) == [x, y];
        }
        self.negated(a) == Some(b)
    }

    /// `m`, for `m & c` and `m & !c`: the two sides of a branch meet again.
    fn rejoined(&self, a: Value, b: Value) -> Option<Value> {
        let ((w, x), (y, z)) = (self.operands_of(And, a)?, self.operands_of(And, b)?);
        let orders = [(w, x, y, z), (w, x, z, y), (x, w, y, z), (x, w, z, y)];
        let found = orders.into_iter().find(|&(m, c, n, d)| m == n && self.are_complements(c, d));
        found.map(|(mask, ..)| mask)
    }

    fn fold_rotation(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ((x, left), (y, right)) = (self.operands_of(Shl, a)?, self.operands_of(LShr, b)?);
        let bits = u64::from(self.func.ty(a).bits());
        let rest_of = |count: Value, other: Value| {
            let whole = |value| self.func.as_const(value).is_some_and(|c| c % bits == 0);
            self.operands_of(Sub, count).is_some_and(|(c, n)| whole(c) && n == other)
        };
        let rotates = match (self.func.as_const(left), self.func.as_const(right)) {
            (Some(left), Some(right)) => left % bits + right % bits == bits,
            // A count of zero gives `x op x`, which only `Or` leaves alone.
            _ => op == Or && (rest_of(left, right) || rest_of(right, left)),
        };
        (x == y && rotates).then(|| self.binary(Rotl, x, left))
    }

    fn fold_immediate(&mut self, op: BinaryOp, ty: Type, a: Value, c: i64) -> Option<Value> {
        let unsigned = c as u64 & ty.ones();
        let count = i64::from(c as u32 % ty.bits());
        match (op, c) {
            (Add | Sub | Or | Xor | UMax, 0) | (Mul | SDiv | UDiv, 1) | (And | UMin, -1) => Some(a),
            (Mul | And | UMin | SMulHi | UMulHi, 0) | (Or | UMax, -1) => Some(self.int(ty, c)),
            (SRem | URem, 1) => Some(self.int(ty, 0)),
            (Shl | LShr | AShr | Rotl, _) if count == 0 => Some(a),
            (Shl | LShr | AShr | Rotl, _) if count != c => Some(self.binary_imm(op, a, count)),
            (Shl | LShr | AShr, _) => self.fold_shift(op, ty, a, count),
            (Sub, _) => Some(self.binary_imm(Add, a, c.wrapping_neg())),
            (Mul, -1) => {
                let zero = self.int(ty, 0);
                Some(self.binary(Sub, zero, a))
            }
            (Mul | UDiv, _) if unsigned.is_power_of_two() => {
                let shift = if op == Mul { Shl } else { LShr };
                Some(self.binary_imm(shift, a, unsigned.ilog2().into()))
            }
            (URem, _) if unsigned.is_power_of_two() => {
                Some(self.binary_imm(And, a, c.wrapping_sub(1)))
            }
            (Mul, _) if let Some((x, count)) = self.with_constant(Shl, a) => {
                Some(self.binary_imm(Mul, x, c.wrapping_shl(count as u32 % ty.bits())))
            }
            (Xor, -1)
                if let (Op::Compare(inner), &[x, y]) = (self.func.op(a), self.func.args(a)) =>
            {
                let (inverse, x, y) = oriented(inner, x, y, false)?;
                Some(self.emit(Op::Compare(inverse), ty, &[x, y]))
            }
            (And, _) if let Some(x) = self.operand_of(Op::Cast(CastOp::ZExt), a) => {
                let ones = self.func.ty(x).ones();
                (unsigned & ones == ones).then_some(a)
            }
            (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax, _) => {
                let (x, first) = self.with_constant(op, a)?;
                let both = eval::binary(op, ty.lane(), first as u64 & ty.ones(), unsigned);
                Some(self.binary_imm(op, x, both as i64))
            }
            _ => None,
        }
    }

    fn fold_shift(&mut self, op: BinaryOp, ty: Type, a: Value, count: i64) -> Option<Value> {
        let bits = i64::from(ty.bits());
        if let Some((x, first)) = self.with_constant(op, a) {
            let total = (first & (bits - 1)) + count;
            return Some(match op {
                Shl | LShr if total >= bits => self.int(ty, 0),
                _ => self.binary_imm(op, x, total.min(bits - 1)),
            });
        }
        match op {
            Shl => {
                let (x, factor) = self.with_constant(Mul, a)?;
                Some(self.binary_imm(Mul, x, factor << count))
            }
            LShr => self.high_half(a, count).map(|x| self.emit(Op::Cast(CastOp::ZExt), ty, &[x])),
            _ => None,
        }
    }

    /// `x`, if `a` is `x << count` with nothing else at or above that bit.
    fn high_half(&self, a: Value, count: i64) -> Option<Value> {
        let narrow = |value| self.operand_of(Op::Cast(CastOp::ZExt), value);
        let width = |value| i64::from(self.func.ty(value).bits());
        let placed = |value| {
            let (wide, shift) = self.with_constant(Shl, value)?;
            narrow(wide).filter(|&x| shift == count && width(x) + count <= width(a))
        };
        let below = |value| narrow(value).is_some_and(|x| width(x) <= count);
        match self.operands_of(Or, a) {
            Some((x, y)) if below(x) => placed(y),
            Some((x, y)) if below(y) => placed(x),
            _ => placed(a),
        }
    }

    /// Moves constant offsets and changes of address space outward.
    pub(super) fn fold_ptr_add(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        let ty = self.func.ty(pointer);
        if self.func.as_const(bytes) == Some(0) {
            return Some(pointer);
        }
        if let Some(inner) = self.operand_of(Op::Cast(CastOp::Bitcast), pointer)
            && self.func.ty(inner).is_ptr()
        {
            let moved = self.emit(Op::PtrAdd, self.func.ty(inner), &[inner, bytes]);
            return Some(self.emit(Op::Cast(CastOp::Bitcast), ty, &[moved]));
        }
        let (Op::PtrAdd, &[base, first]) = (self.func.op(pointer), self.func.args(pointer)) else {
            return None;
        };
        self.func.as_const(first)?;
        if self.func.as_const(bytes).is_some() {
            let both = self.binary(Add, first, bytes);
            return Some(self.emit(Op::PtrAdd, ty, &[base, both]));
        }
        let moved = self.emit(Op::PtrAdd, ty, &[base, bytes]);
        Some(self.emit(Op::PtrAdd, ty, &[moved, first]))
    }
}
