//! Makes legal instructions, in the simplest form that their operands allow.
//!
//! An inversion is an `Xor` with all ones, pushed outward until a user absorbs it.
//!
//! Assumes masks whose lanes are as wide as those that they select, and a thread that rounds to
//! nearest. Right because constants go through `eval`, integer rules hold modulo the width, and
//! float rules change no rounding: `x * 2` is `x + x`, and a negation is exact. Absorbing a
//! negation or swapping operands may change which NaN results, which the IR leaves open.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::{CastOp, CompareOp, UnaryOp, eval};

use super::{Builder, Conversion, Op, Shuffle, Ty, Value, lane};

impl Builder {
    /// The operands of `value` if it is `op` on lanes of `ty`.
    fn matches(&self, op: BinaryOp, ty: Ty, value: Value) -> Option<(Value, Value)> {
        let inst = &self.values[value];
        (inst.op == Op::Binary(op) && inst.ty == ty).then(|| (inst.args[0], inst.args[1]))
    }

    /// What `value` is the inverse of.
    pub fn inverse(&self, value: Value) -> Option<Value> {
        (self.op(value) == Op::Binary(Xor) && self.is_ones(self.arg(value, 1)))
            .then(|| self.arg(value, 0))
    }

    fn negation(&self, ty: Ty, value: Value) -> Option<Value> {
        (self.op(value) == Op::Unary(UnaryOp::FNeg) && self.ty(value) == ty)
            .then(|| self.arg(value, 0))
    }

    fn evaluate(
        &mut self,
        ty: Ty,
        (a, b): (Value, Value),
        eval: impl Fn(u64, u64) -> u64,
    ) -> Option<Value> {
        if !self.op(a).is_floating() {
            return None;
        }
        let (a, b) = (self.words(a)?, self.words(b)?);
        let result = |index| eval(lane(ty, &a, index), lane(ty, &b, index));
        Some(if ty.vector { self.lanes(ty, result) } else { self.bits(ty, result(0)) })
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Ty, a: Value) -> Value {
        let folded = self.evaluate(ty, (a, a), |a, _| eval::unary(op, ty.ir(), a));
        folded.unwrap_or_else(|| self.pure(Op::Unary(op), ty, &[a]))
    }

    /// A binary operation with a constant, which for a shift is one scalar count.
    pub fn imm(&mut self, op: BinaryOp, ty: Ty, a: Value, b: i64) -> Value {
        let is_shift = matches!(op, Shl | LShr | AShr | Rotl);
        let b = self.int(if is_shift { ty.element() } else { ty }, b);
        self.binary(op, ty, a, b)
    }

    pub fn not(&mut self, ty: Ty, a: Value) -> Value {
        self.imm(Xor, ty, a, -1)
    }

    pub fn negate(&mut self, ty: Ty, a: Value) -> Value {
        let zero = self.int(ty, 0);
        self.binary(Sub, ty, zero, a)
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Ty, mut a: Value, mut b: Value) -> Value {
        if let Some(folded) = self.evaluate(ty, (a, b), |a, b| eval::binary(op, ty.ir(), a, b)) {
            return folded;
        }
        if op.is_commutative() && matches!(self.op(a), Op::Const(_) | Op::Vector(_)) {
            std::mem::swap(&mut a, &mut b);
        }
        let simpler = match self.constant(ty, b) {
            Some(bits) => self.with_constant(op, ty, a, bits),
            None if matches!(op, And | Or | Xor) => self.logic(op, ty, a, b),
            None => self.absorb_negation(op, ty, a, b),
        };
        simpler.unwrap_or_else(|| self.pure(Op::Binary(op), ty, &[a, b]))
    }

    fn with_constant(&mut self, op: BinaryOp, ty: Ty, a: Value, bits: u64) -> Option<Value> {
        let (number, ones) = (ty.ir().signed(bits), ty.ir().ones());
        let may_be_set = |this: &Self| ones.checked_shr(this.zero_bits(ty, a)).unwrap_or(0);
        Some(match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl if bits == 0 => a,
            And | Mul if bits == 0 => self.int(ty, 0),
            Or if bits == ones => self.int(ty, -1),
            And if may_be_set(self) & !bits == 0 => a,
            LShr if may_be_set(self) >> (bits % u64::from(ty.bits())) == 0 => self.int(ty, 0),
            Sub => self.imm(Add, ty, a, number.wrapping_neg()),
            Mul if bits.is_power_of_two() => self.imm(Shl, ty, a, bits.ilog2().into()),
            FMul if eval::to_f64(ty.ir(), bits) == 2.0 => self.binary(FAdd, ty, a, a),
            Xor if bits == ones && self.inverse(a).is_some() => self.arg(a, 0),
            Add | Xor if !ty.vector => {
                let (inner, constant) = self.matches(op, ty, a)?;
                // A loop's counter should not outlive its own increment.
                let other = self.constant(ty, constant).filter(|_| self.op(inner) != Op::Param)?;
                self.imm(op, ty, inner, eval::binary(op, ty.ir(), bits, other) as i64)
            }
            _ => return None,
        })
    }

    fn logic(&mut self, op: BinaryOp, ty: Ty, a: Value, b: Value) -> Option<Value> {
        if a == b && op != Xor {
            return Some(a);
        }
        let inverted = match (op, self.inverse(a), self.inverse(b)) {
            (And, Some(a), Some(b)) => self.pure(Op::Binary(Or), ty, &[a, b]),
            (And, Some(a), None) => return Some(self.pure(Op::AndNot, ty, &[a, b])),
            (And, None, Some(b)) => return Some(self.pure(Op::AndNot, ty, &[b, a])),
            (Or, Some(a), Some(b)) => self.pure(Op::Binary(And), ty, &[a, b]),
            _ => return None,
        };
        Some(self.not(ty, inverted))
    }

    fn absorb_negation(&mut self, op: BinaryOp, ty: Ty, a: Value, b: Value) -> Option<Value> {
        let negated = |value| match op {
            Add | Sub => self.matches(Sub, ty, value).filter(|x| self.is_zero(x.0)).map(|x| x.1),
            _ => self.negation(ty, value),
        };
        let (op, a, b) = match (op, negated(a), negated(b)) {
            (Add, _, Some(b)) => (Sub, a, b),
            (Add, Some(a), _) => (Sub, b, a),
            (Sub, _, Some(b)) => (Add, a, b),
            (FAdd, _, Some(b)) => (FSub, a, b),
            (FAdd, Some(a), _) => (FSub, b, a),
            (FSub, _, Some(b)) => (FAdd, a, b),
            _ => return None,
        };
        Some(self.pure(Op::Binary(op), ty, &[a, b]))
    }

    /// `!a & b`.
    pub fn and_not(&mut self, ty: Ty, a: Value, b: Value) -> Value {
        let a = self.not(ty, a);
        self.binary(And, ty, a, b)
    }

    pub fn mul_even(&mut self, signed: bool, a: Value, b: Value) -> Value {
        if self.is_zero(a) || self.is_zero(b) {
            return self.int(Ty::I64S, 0);
        }
        self.pure(Op::MulEven { signed }, Ty::I64S, &[a, b])
    }

    pub fn fma(&mut self, ty: Ty, args: [Value; 3]) -> Value {
        let negated = args.map(|arg| self.negation(ty, arg));
        let negate_product = negated[0].is_some() != negated[1].is_some();
        let op = Op::Fma { negate_product, negate_addend: negated[2].is_some() };
        self.pure(op, ty, &[0, 1, 2].map(|index| negated[index].unwrap_or(args[index])))
    }

    /// A comparison that the target has.
    pub fn compare(&mut self, op: CompareOp, ty: Ty, a: Value, b: Value) -> Value {
        let holds = |a, b| u64::from(eval::compare(op, ty.ir(), a, b));
        if ty.vector && self.has_mask_registers {
            let Some((x, y)) = self.words(a).zip(self.words(b)) else {
                return self.pure(Op::CompareLanes(op, ty.lane), Ty::MASK, &[a, b]);
            };
            let holds = |index| holds(lane(ty, &x, index), lane(ty, &y, index)) == 1;
            return self.mask(ty, holds);
        }
        if ty.vector {
            let folded = self.evaluate(ty, (a, b), |a, b| holds(a, b).wrapping_neg());
            return folded.unwrap_or_else(|| self.pure(Op::Compare(op), ty, &[a, b]));
        }
        match (self.constant(ty, a), self.constant(ty, b)) {
            (Some(a), Some(b)) => self.bits(Ty::I32, holds(a, b)),
            _ => self.pure(Op::Compare(op), Ty::I32, &[a, b]),
        }
    }

    /// Chooses by a truth value between scalars, or by a mask between vectors.
    pub fn select(&mut self, ty: Ty, condition: Value, a: Value, b: Value) -> Value {
        let in_bits = self.ty(condition) == Ty::MASK;
        if let Some(bits) = self.constant(Ty::I32, condition)
            && (!in_bits || bits == 0 || self.is_ones(condition))
        {
            return if bits == 0 { b } else { a };
        }
        if a == b || self.op(b) == Op::Undef {
            return a;
        }
        if self.op(a) == Op::Undef {
            return b;
        }
        if ty == Ty::MASK {
            let (taken, left) =
                (self.binary(And, ty, condition, a), self.and_not(ty, condition, b));
            return self.binary(Or, ty, taken, left);
        }
        if !ty.vector {
            return self.pure(Op::Select, ty, &[condition, a, b]);
        }
        let (mask, a, b) = self.inverse(condition).map_or((condition, a, b), |mask| (mask, b, a));
        let step = self.matches(Add, ty, a).filter(|sum| sum.0 == b);
        match step.and_then(|sum| self.constant(ty, sum.1)).map(|bits| ty.ir().signed(bits)) {
            _ if in_bits => self.pure(Op::Blend, ty, &[mask, a, b]),
            Some(1) => self.binary(Sub, ty, b, mask),
            Some(-1) => self.binary(Add, ty, b, mask),
            _ if self.is_zero(b) => self.binary(And, ty.int(), mask, a),
            _ if self.is_zero(a) => self.and_not(ty.int(), mask, b),
            _ if self.is_ones(a) => self.binary(Or, ty.int(), mask, b),
            _ => self.pure(Op::Blend, ty, &[mask, a, b]),
        }
    }

    /// Converts a scalar.
    pub fn cast(&mut self, op: CastOp, to: Ty, a: Value) -> Value {
        let from = self.ty(a);
        if from == to {
            return a;
        }
        match (op, self.op(a)) {
            (_, Op::Const(bits)) => self.bits(to, eval::cast(op, from.ir(), to.ir(), bits)),
            (CastOp::Trunc, Op::Cast(CastOp::SExt | CastOp::ZExt)) => self.arg(a, 0),
            (CastOp::SExt, _) if self.zero_bits(from, a) > 0 => {
                self.pure(Op::Cast(CastOp::ZExt), to, &[a])
            }
            _ => self.pure(Op::Cast(op), to, &[a]),
        }
    }

    /// The low `bits` bits of each 32-bit lane, extended to fill it.
    pub fn extend(&mut self, ty: Ty, a: Value, bits: u32, signed: bool) -> Value {
        if bits >= 32 || signed && self.sign_bits(ty, a) > 32 - bits {
            return a;
        }
        if !signed {
            return self.imm(And, ty, a, (1 << bits) - 1);
        }
        if !ty.vector && !self.op(a).is_floating() {
            return self.pure(Op::SignExtend(bits as u8), ty, &[a]);
        }
        let high = self.imm(Shl, ty, a, (32 - bits).into());
        self.imm(AShr, ty, high, (32 - bits).into())
    }

    /// Reinterprets a scalar. A vector needs nothing.
    pub fn bitcast(&mut self, to: Ty, a: Value) -> Value {
        if to.vector { a } else { self.cast(CastOp::Bitcast, to, a) }
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value) -> Value {
        use Conversion::*;
        let ty = match conversion {
            SingleToInt | DoubleToInt | ToHalves => Ty::I32S,
            Conversion::BytesToShorts { .. } | Conversion::ShortsToWords { .. } => Ty::I32S,
            SignExtend | ZeroExtend | DoubleToLong => Ty::I64S,
            IntToSingle | UnsignedToSingle | DoubleToSingle | FromHalves => Ty::F32S,
            IntToDouble | SingleToDouble => Ty::F64S,
        };
        match (conversion, self.words(a)) {
            (SignExtend, Some(words)) => self.lanes(ty, |lane| words[lane] as i32 as u64),
            (ZeroExtend, Some(words)) => self.lanes(ty, |lane| words[lane].into()),
            _ => self.pure(Op::Convert(conversion), ty, &[a]),
        }
    }

    pub fn splat(&mut self, a: Value) -> Value {
        let ty = self.ty(a).vector();
        match self.op(a) {
            Op::Const(bits) => self.bits(ty, bits),
            _ => self.pure(Op::Splat, ty, &[a]),
        }
    }

    pub fn extract(&mut self, ty: Ty, a: Value, index: u8) -> Value {
        if let Some(words) = self.words(a) {
            return self.bits(ty, lane(ty, &words, index.into()));
        }
        if self.op(a) == Op::Splat && self.ty(a).bits() == ty.bits() {
            return self.bitcast(ty, self.arg(a, 0));
        }
        let per_quad = (128 / ty.bits()) as u8;
        let quad = self.quad(a, index / per_quad);
        self.pure(Op::Extract(index % per_quad), ty, &[quad])
    }

    /// A register that starts with one of the quads of `a`.
    pub fn quad(&mut self, a: Value, number: u8) -> Value {
        if number == 0 { a } else { self.shuffle(Shuffle::Quad(number), &[a]) }
    }

    pub fn shuffle(&mut self, shuffle: Shuffle, args: &[Value]) -> Value {
        if let (Some(a), Some(b)) = (self.words(args[0]), self.words(args[args.len() - 1])) {
            let count = self.register_lanes;
            let word = |(operand, word): (u8, u8)| [a, b][operand as usize][word as usize];
            let source = |to: usize| shuffle.source(to as u8 % count, count);
            return self.vector(std::array::from_fn(|to| source(to).map_or(0, word)));
        }
        self.pure(Op::Shuffle(shuffle), Ty::I32S, args)
    }

    /// Gives each byte of each 128 bits the one that `source` names.
    pub fn permute_bytes(&mut self, a: Value, source: impl Fn(usize) -> usize) -> Value {
        let word = |word: usize| std::array::from_fn(|byte| source(word * 4 + byte) as u8 % 16);
        let indices = self.vector(std::array::from_fn(|index| u32::from_le_bytes(word(index))));
        self.pure(Op::PermuteBytes, Ty::I32S, &[a, indices])
    }
}
