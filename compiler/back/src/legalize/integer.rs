//! Integer arithmetic: narrow types, and the operations that vector units lack.
//!
//! Assumes nothing of the upper bits of a narrow operand. Right because only sums, products, logic
//! and left shifts take it as it is, whose low bits depend on no higher ones; the rest extend it or
//! drop those bits. No division can trap, in any lane and wherever it is hoisted to: its divisor is
//! replaced first, or it is one of floats, whose exceptions are masked.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::{CastOp, CompareOp, Type, UnaryOp};

use super::Legalizer;
use super::compose::Pick;
use crate::lir::{Conversion, MemoryOp, Op, Shuffle, Ty, Value, Values};

pub fn divides(op: BinaryOp) -> bool {
    matches!(op, SDiv | UDiv | SRem | URem)
}

impl Legalizer<'_> {
    /// An operation on integers of any width.
    pub(super) fn narrow_unary(&mut self, op: UnaryOp, ty: Type, a: Value) -> Value {
        let (legal, bits) = (Ty::of(ty), ty.bits());
        let unused = i64::from(legal.bits() - bits);
        let a = match op {
            UnaryOp::Ctz if unused > 0 => self.b.imm(Or, legal, a, 1 << bits),
            UnaryOp::Bswap => a,
            _ => self.b.extend(legal, a, bits, op == UnaryOp::Abs),
        };
        let result = self.unary(op, legal, a);
        match op {
            UnaryOp::Clz => self.b.imm(Sub, legal, result, unused),
            UnaryOp::Bswap => self.b.imm(LShr, legal, result, unused),
            _ => result,
        }
    }

    fn unary(&mut self, op: UnaryOp, ty: Ty, a: Value) -> Value {
        match op {
            UnaryOp::Abs | UnaryOp::Clz if ty.vector && self.target.has_avx512() => {
                self.b.unary(op, ty, a)
            }
            UnaryOp::Abs if ty.vector && self.target.has_neon() => self.b.unary(op, ty, a),
            UnaryOp::Abs if ty != Ty::I32S => {
                let negative = self.compare_imm(CompareOp::SLt, ty, a, 0);
                let negated = self.b.negate(ty, a);
                self.b.select(ty, negative, negated, a)
            }
            UnaryOp::Clz if ty.vector => self.leading_zeros(ty, a),
            UnaryOp::Ctz if ty.vector => {
                let below = self.b.imm(Add, ty, a, -1);
                let trailing = self.b.and_not(ty, a, below);
                self.popcount(ty, trailing)
            }
            UnaryOp::Popcount if ty.vector => self.popcount(ty, a),
            UnaryOp::Bswap if ty.vector => {
                self.b.permute_bytes(a, |byte| byte ^ (ty.bits() as usize / 8 - 1))
            }
            _ => self.b.unary(op, ty, a),
        }
    }

    /// Reads the exponent of each word as a float, after clearing a bit so that none rounds up.
    fn leading_zeros(&mut self, ty: Ty, a: Value) -> Value {
        let words = Ty::I32S;
        let lower = self.b.imm(LShr, words, a, 1);
        let thinned = self.b.and_not(words, lower, a);
        let float = self.b.convert(Conversion::IntToSingle, thinned);
        let exponent = self.b.imm(LShr, words, float, 23);
        let bias = self.b.int(words, 127 + 31);
        let count = self.b.binary(Sub, words, bias, exponent);
        let count = self.b.imm(SMax, words, count, 0);
        let count = self.b.imm(SMin, words, count, 32);
        if !ty.is_64_bit() {
            return count;
        }
        let high = self.b.imm(LShr, ty, count, 32);
        let is_empty = self.compare_imm(CompareOp::Eq, words, high, 32);
        let low = self.b.binary(And, ty, count, is_empty);
        self.b.binary(Add, ty, high, low)
    }

    /// Looks up each four bits in a table, then adds the bytes.
    fn popcount(&mut self, ty: Ty, a: Value) -> Value {
        let words = Ty::I32S;
        let counts =
            |word: usize| [0, 1, 2, 3].map(|byte| (word % 4 * 4 + byte).count_ones() as u8);
        let table = self.b.vector(std::array::from_fn(|word| u32::from_le_bytes(counts(word))));
        let [low, high] = [0, 4].map(|shift| {
            let shifted = self.b.imm(LShr, words, a, shift);
            let nibbles = self.b.imm(And, words, shifted, 0x0f0f_0f0f);
            self.b.pure(Op::PermuteBytes, words, &[table, nibbles])
        });
        let mut bytes = self.b.binary(Add, words, low, high);
        if ty.is_64_bit() {
            let upper = self.b.imm(Shl, ty, bytes, 32);
            bytes = self.b.binary(Add, words, bytes, upper);
        }
        let sums = self.b.imm(Mul, words, bytes, 0x0101_0101);
        self.b.imm(LShr, ty, sums, i64::from(ty.bits()) - 8)
    }

    /// An operation on integers of any width, other than a division of vectors of up to 32 bits.
    pub(super) fn narrow_binary(&mut self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Value {
        let (legal, bits) = (Ty::of(ty), ty.bits());
        let signed = matches!(op, SMulHi | SDiv | SRem | AShr | SMin | SMax);
        match op {
            Add | Sub | Mul | And | Or | Xor => self.binary(op, legal, a, b),
            Shl => self.shift(op, legal, bits, a, b),
            LShr | AShr | Rotl => {
                let a = self.b.extend(legal, a, bits, signed);
                self.shift(op, legal, bits, a, b)
            }
            _ => {
                let [a, b] = [a, b].map(|x| self.b.extend(legal, x, bits, signed));
                if bits >= 32 || !matches!(op, SMulHi | UMulHi) {
                    return self.binary(op, legal, a, b);
                }
                let product = self.b.binary(Mul, legal, a, b);
                self.b.imm(LShr, legal, product, bits.into())
            }
        }
    }

    /// Any operation but a shift.
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Ty, a: Value, b: Value) -> Value {
        match op {
            Mul if ty == Ty::I64S && self.target.has_avx2() => self.multiply_wide(a, b),
            SMulHi | UMulHi | SDiv | UDiv | SRem | URem if ty == Ty::I64S => {
                self.lane_by_lane(op, a, b)
            }
            SMulHi | UMulHi if ty.vector && self.target.has_neon() => self.b.binary(op, ty, a, b),
            SMulHi | UMulHi if !ty.is_64_bit() => self.multiply_high(op == SMulHi, ty, a, b),
            SDiv | UDiv | SRem | URem => self.divide_scalar(op, ty, a, b),
            SMin | SMax | UMin | UMax
                if ty != Ty::I32S && !(ty.vector && self.target.has_avx512()) =>
            {
                let less = if matches!(op, SMin | SMax) { CompareOp::SLt } else { CompareOp::ULt };
                let (x, y) = if matches!(op, SMin | UMin) { (a, b) } else { (b, a) };
                let takes_a = self.compare(less, ty, x, y);
                self.b.select(ty, takes_a, a, b)
            }
            _ => self.b.binary(op, ty, a, b),
        }
    }

    fn lane_by_lane(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let mut result = a;
        for lane in 0..self.lanes_per_part(Ty::I64S) as u8 {
            let [a, b] = [a, b].map(|x| self.b.extract(Ty::I64, x, lane));
            let scalar = self.binary(op, Ty::I64, a, b);
            let splat = self.b.splat(scalar);
            result = if lane == 0 { splat } else { self.merge_lane(Ty::I64S, result, splat, lane) };
        }
        result
    }

    fn multiply_wide(&mut self, a: Value, b: Value) -> Value {
        let ty = Ty::I64S;
        if [a, b].iter().any(|&x| self.b.constant(ty, x).is_some_and(u64::is_power_of_two)) {
            return self.b.binary(Mul, ty, a, b);
        }
        if self.b.sign_bits(ty, a) > 32 && self.b.sign_bits(ty, b) > 32 {
            return self.b.mul_even(true, a, b);
        }
        if self.target.has_avx512() && [a, b].iter().all(|&x| self.b.zero_bits(ty, x) < 32) {
            return self.b.binary(Mul, ty, a, b);
        }
        let low = self.b.mul_even(false, a, b);
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| {
            let high = self.b.imm(LShr, ty, x, 32);
            self.b.mul_even(false, high, y)
        });
        let cross = self.b.binary(Add, ty, first, second);
        let cross = self.b.imm(Shl, ty, cross, 32);
        self.b.binary(Add, ty, low, cross)
    }

    /// The high halves of 32-bit products.
    fn multiply_high(&mut self, signed: bool, ty: Ty, a: Value, b: Value) -> Value {
        if !ty.vector {
            let extension = if signed { CastOp::SExt } else { CastOp::ZExt };
            let [a, b] = [a, b].map(|x| self.b.cast(extension, Ty::I64, x));
            let product = self.b.binary(Mul, Ty::I64, a, b);
            let high = self.b.imm(LShr, Ty::I64, product, 32);
            return self.b.cast(CastOp::Trunc, ty, high);
        }
        let odd_words = Shuffle::Within([1, 1, 3, 3]);
        let [odd_a, odd_b] =
            [a, b].map(|x| if self.is_splat(ty, x) { x } else { self.b.shuffle(odd_words, &[x]) });
        let even = self.b.mul_even(signed, a, b);
        let odd = self.b.mul_even(signed, odd_a, odd_b);
        let even = self.b.shuffle(odd_words, &[even]);
        self.b.shuffle(Shuffle::Merge(0xaaaa), &[even, odd])
    }

    /// Divides by 1 in place of the divisors that would trap.
    fn divide_scalar(&mut self, op: BinaryOp, ty: Ty, a: Value, b: Value) -> Value {
        let one = self.b.int(ty, 1);
        let traps = if matches!(op, SDiv | SRem) {
            let next = self.b.imm(Add, ty, b, 1);
            self.compare(CompareOp::ULe, ty, next, one)
        } else {
            self.compare_imm(CompareOp::Eq, ty, b, 0)
        };
        let divisor = self.b.select(ty, traps, one, b);
        let dividend = if op == SDiv {
            let negates = self.compare_imm(CompareOp::Eq, ty, b, -1);
            let negated = self.b.negate(ty, a);
            self.b.select(ty, negates, negated, a)
        } else {
            a
        };
        self.b.binary(op, ty, dividend, divisor)
    }

    /// Divides lanes of up to 32 bits as floats that are wide enough to round no quotient up to
    /// the next integer.
    pub(super) fn divide_vector(&mut self, op: BinaryOp, from: Type, a: Value, b: Value) -> Value {
        let (ty, signed, part) = (Ty::I32S, matches!(op, SDiv | SRem), self.b.part);
        let [a, b] = [a, b].map(|x| self.b.extend(ty, x, from.bits(), signed));
        let is_zero = self.compare_imm(CompareOp::Eq, ty, b, 0);
        let next = self.b.imm(Add, ty, b, 1);
        let divisor = self.b.select(ty, is_zero, next, b);
        let quotient = if from.bits() < 32 {
            let [a, b] = [a, divisor].map(|x| self.b.convert(Conversion::IntToSingle, x));
            let ratio = self.b.binary(FDiv, Ty::F32S, a, b);
            self.b.convert(Conversion::SingleToInt, ratio)
        } else {
            let [a, b] = [a, divisor].map(|x| self.words_to_doubles(signed, &[x]));
            let ratios: Values =
                (0..2).map(|i| self.b.binary(FDiv, Ty::F64S, a[i], b[i])).collect();
            if signed {
                // The least integer over -1 is 2^31, which converts to the least integer.
                self.narrow(Conversion::DoubleToInt, &ratios)[0]
            } else {
                self.doubles_to_wrapped_words(&ratios)[0]
            }
        };
        self.b.part = part;
        if matches!(op, SDiv | UDiv) {
            return quotient;
        }
        let product = self.b.binary(Mul, ty, quotient, divisor);
        self.b.binary(Sub, ty, a, product)
    }

    fn is_splat(&self, ty: Ty, value: Value) -> bool {
        let op = self.b.op(value);
        let repeats = op == Op::Splat || op.access() == Some(MemoryOp::Broadcast);
        repeats && self.b.ty(value).bits() == ty.bits() || self.b.constant(ty, value).is_some()
    }

    /// Shifts or rotates lanes of `bits` bits, which have been extended as need be.
    fn shift(&mut self, op: BinaryOp, ty: Ty, bits: u32, a: Value, mut count: Value) -> Value {
        if !ty.vector && bits == ty.bits() && !self.b.op(count).is_floating() {
            return self.b.binary(op, ty, a, count);
        }
        let mut count_ty = ty;
        let is_constant = self.b.constant(ty, count).is_some();
        if ty.vector && (is_constant || !self.target.has_avx2() && self.is_splat(ty, count)) {
            count_ty = ty.element();
            count = self.b.extract(count_ty, count, 0);
        }
        let count = self.b.imm(And, count_ty, count, i64::from(bits) - 1);
        if op != Rotl || bits == ty.bits() && (!ty.vector || self.target.has_avx512()) {
            return self.shift_in_range(op, ty, a, count);
        }
        let known = self.b.signed(count).filter(|_| ty.vector && bits == ty.bits());
        if let Some(count) = known.filter(|count| count % 8 == 0) {
            let (step, size) = (count as usize / 8, bits as usize / 8);
            return match step {
                0 => a,
                4 => self.b.shuffle(Shuffle::Within([1, 0, 3, 2]), &[a]),
                _ => {
                    self.b.permute_bytes(a, |byte| byte / size * size + (byte + size - step) % size)
                }
            };
        }
        let back = self.b.negate(count_ty, count);
        let back = self.b.imm(And, count_ty, back, i64::from(bits) - 1);
        let high = self.shift_in_range(Shl, ty, a, count);
        let low = self.shift_in_range(LShr, ty, a, back);
        self.b.binary(Or, ty, high, low)
    }

    fn shift_in_range(&mut self, op: BinaryOp, ty: Ty, a: Value, count: Value) -> Value {
        if op == AShr && ty == Ty::I64S && self.target.has_avx2() && !self.target.has_avx512() {
            let sign = self.b.int(ty, i64::MIN);
            let [shifted, sign] = [a, sign].map(|x| self.b.binary(LShr, ty, x, count));
            let flipped = self.b.binary(Xor, ty, shifted, sign);
            return self.b.binary(Sub, ty, flipped, sign);
        }
        if op == Shl && ty.vector && self.b.signed(count) == Some(1) {
            return self.b.binary(Add, ty, a, a);
        }
        if self.target.has_avx2() || !self.b.ty(count).vector {
            return self.b.binary(op, ty, a, count);
        }
        if let (Shl, Ty::I32S, Some(counts)) = (op, ty, self.b.words(count)) {
            let factors = self.b.vector(counts.map(|count| 1 << count));
            return self.b.binary(Mul, ty, a, factors);
        }
        let picks: [Pick; 4] = std::array::from_fn(|word| {
            let count = self.b.extract(ty.element(), count, (word as u32 * 32 / ty.bits()) as u8);
            Some((self.b.binary(op, ty, a, count), word as u8))
        });
        self.compose(&picks)
    }
}
