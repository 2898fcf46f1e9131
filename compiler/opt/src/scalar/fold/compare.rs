//! Rules for comparisons and selects.
//!
//! A constant moves across `==` and `!=` only, since wrapping changes order but not equality. A float
//! comparison is never inverted, and becomes a minimum only in the form that gives the same for a NaN.

use heddle_ir::CompareOp::{self, *};
use heddle_ir::{BinaryOp, CastOp, Op, Type, Value, eval};

use super::Folder;

pub(super) fn is_symmetric(op: CompareOp) -> bool {
    matches!(op, Eq | Ne | FEq | FNe)
}

impl Folder<'_> {
    pub(super) fn fold_compare(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.func.ty(a);
        let result = Type::I1.with_lanes(ty.lanes);
        if a == b && !ty.is_float() {
            return Some(self.int(result, matches!(op, Eq | SLe | ULe).into()));
        }
        for (choice, constant, swapped) in [(a, b, false), (b, a, true)] {
            if let (Some((condition, arms)), Some(constant)) =
                (self.two_constants(choice), self.func.as_const(constant))
                && self.func.ty(condition) == result
            {
                let outcomes = arms.map(|arm| {
                    let (x, y) = if swapped { (constant, arm) } else { (arm, constant) };
                    self.int(result, eval::compare(op, ty.lane(), x, y).into())
                });
                return Some(self.emit(Op::Select, result, &[condition, outcomes[0], outcomes[1]]));
            }
        }
        if let [Some(x), Some(y)] =
            [a, b].map(|value| self.operand_of(Op::Cast(CastOp::ZExt), value))
            && self.func.ty(x) == self.func.ty(y)
            && !self.func.ty(x).is_bool()
        {
            let op = match op {
                SLt => ULt,
                SLe => ULe,
                _ => op,
            };
            return Some(self.emit(Op::Compare(op), result, &[x, y]));
        }
        if let Some(words) = self.as_words(a, b) {
            return Some(self.emit(Op::Compare(op), result, &words));
        }
        if !matches!(op, Eq | Ne) {
            return None;
        }
        let constant = self.func.as_signed(b)?;
        if let Some((x, offset)) = self.with_constant(BinaryOp::Add, a)
            && self.func.op(x) != Op::Param
        {
            let b = self.int(ty, constant.wrapping_sub(offset));
            return Some(self.emit(Op::Compare(op), result, &[x, b]));
        }
        let (x, y) = self.operands_of(BinaryOp::Sub, a).or(self.operands_of(BinaryOp::Xor, a))?;
        (constant == 0).then(|| self.emit(Op::Compare(op), result, &[x, y]))
    }

    /// An `int` that is extended by its sign, and a constant that could be. That keeps both orders.
    fn as_words(&mut self, a: Value, b: Value) -> Option<[Value; 2]> {
        let words = Type::I32.with_lanes(self.func.ty(a).lanes);
        let [x, y] = [a, b].map(|value| match (self.func.op(value), self.func.as_signed(value)) {
            (Op::Cast(CastOp::SExt), _) => {
                Some(self.func.args(value)[0]).filter(|&it| self.func.ty(it) == words)
            }
            (_, Some(number)) if self.func.ty(value).scalar == Type::I64.scalar => {
                i32::try_from(number).ok().map(|_| self.int(words, number))
            }
            _ => None,
        });
        Some([x?, y?])
    }

    /// The condition of a value that is one of two constants, and those for true and for false.
    fn two_constants(&self, value: Value) -> Option<(Value, [u64; 2])> {
        match (self.func.op(value), self.func.args(value)) {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[c]) if self.func.ty(c).is_bool() => {
                Some((c, [eval::cast(op, Type::I1, self.func.ty(value), 1), 0]))
            }
            (Op::Select, &[c, a, b]) => Some((c, [self.func.as_const(a)?, self.func.as_const(b)?])),
            _ => None,
        }
    }

    pub(super) fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.func.ty(a);
        let decided = self.func.as_const(condition);
        if a == b || decided == Some(1) || self.func.op(b) == Op::Undef {
            return Some(a);
        }
        if decided == Some(0) || self.func.op(a) == Op::Undef {
            return Some(b);
        }
        if let Some(inverse) = self.negated(condition) {
            return Some(self.emit(Op::Select, ty, &[inverse, b, a]));
        }
        let arm = |value: Value, index: usize| match (self.func.op(value), self.func.args(value)) {
            (Op::Select, inner) if inner[0] == condition => inner[index],
            _ => value,
        };
        if (arm(a, 1), arm(b, 2)) != (a, b) {
            return Some(self.emit(Op::Select, ty, &[condition, arm(a, 1), arm(b, 2)]));
        }
        if self.func.ty(condition).lanes != ty.lanes {
            return None;
        }
        if ty.is_bool() {
            return self.fold_logic(condition, a, b);
        }
        match (self.func.as_signed(a), self.func.as_signed(b)) {
            (Some(one @ (1 | -1)), Some(0)) if ty.is_int() => {
                let extend = if one == 1 { CastOp::ZExt } else { CastOp::SExt };
                Some(self.emit(Op::Cast(extend), ty, &[condition]))
            }
            _ => self
                .fold_extremum(condition, a, b)
                .or_else(|| self.fold_nested(condition, a, b))
                .or_else(|| self.fold_flag(condition, a, b)),
        }
    }

    /// `c ? (d ? x : y) : y` is `c & d ? x : y`, and likewise for the other arms.
    fn fold_nested(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        [(a, b, true), (b, a, false)].into_iter().find_map(|(inner, shared, is_first)| {
            let (Op::Select, &[second, x, y]) = (self.func.op(inner), self.func.args(inner)) else {
                return None;
            };
            if self.func.ty(second) != self.func.ty(condition) || x != shared && y != shared {
                return None;
            }
            let first = if is_first { condition } else { self.not(condition) };
            let (second, other) = if y == shared { (second, x) } else { (self.not(second), y) };
            let both = self.binary(BinaryOp::And, first, second);
            Some(self.emit(Op::Select, self.func.ty(a), &[both, other, shared]))
        })
    }

    /// A choice between integers that are 0 or 1 is one between truth values.
    fn fold_flag(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (ty, truth) = (self.func.ty(a), self.func.ty(condition));
        let [a, b] = [a, b].map(|value| match self.func.as_const(value) {
            Some(bit @ (0 | 1)) if ty.is_int() => Some(self.func.constant(truth, bit)),
            _ => self.operand_of(Op::Cast(CastOp::ZExt), value),
        });
        let (a, b) = a.zip(b).filter(|&(a, b)| [a, b].map(|it| self.func.ty(it)) == [truth; 2])?;
        let chosen = self.emit(Op::Select, truth, &[condition, a, b]);
        Some(self.emit(Op::Cast(CastOp::ZExt), ty, &[chosen]))
    }

    fn fold_logic(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, inverted, other) = match (self.func.as_const(a), self.func.as_const(b)) {
            (_, Some(0)) => (BinaryOp::And, false, a),
            (Some(1), _) => (BinaryOp::Or, false, b),
            (Some(0), _) => (BinaryOp::And, true, b),
            (_, Some(1)) => (BinaryOp::Or, true, a),
            _ => return self.fold_raised(condition, a, b),
        };
        let condition = if inverted { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    /// `c ? x | y : y` is `c & x | y`: a flag that is raised under a condition.
    fn fold_raised(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        [(a, b, true), (b, a, false)].into_iter().find_map(|(raised, old, is_first)| {
            let (x, y) = self.operands_of(BinaryOp::Or, raised)?;
            let cause = [(x, y), (y, x)].into_iter().find(|pair| pair.1 == old)?.0;
            let condition = if is_first { condition } else { self.not(condition) };
            let cause = self.binary(BinaryOp::And, condition, cause);
            Some(self.binary(BinaryOp::Or, cause, old))
        })
    }

    fn fold_extremum(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (Op::Compare(op), &[x, y]) = (self.func.op(condition), self.func.args(condition))
        else {
            return None;
        };
        let (least, greatest) = match op {
            _ if self.func.ty(a).is_ptr() => return None,
            SLt | SLe => (BinaryOp::SMin, BinaryOp::SMax),
            ULt | ULe => (BinaryOp::UMin, BinaryOp::UMax),
            FLt => (BinaryOp::FMin, BinaryOp::FMax),
            _ => return None,
        };
        if (x, y) == (a, b) {
            return Some(self.binary(least, a, b));
        }
        if (x, y) == (b, a) {
            return Some(self.binary(greatest, a, b));
        }
        // `v < lo ? lo : min(v, hi)`, with `lo <= hi`, is a clamp.
        let (v, hi) = self.with_constant(BinaryOp::SMin, b)?;
        let clamps = op == SLt && (x, y) == (v, a) && self.func.as_signed(a)? <= hi;
        clamps.then(|| self.binary(BinaryOp::SMax, b, a))
    }
}
