//! Conversions from floats to integers, with the IR's result for every input.
//!
//! Assumes that each back end's signed conversion gives the least integer for a NaN or a value out
//! of range. Right because every other form either is built from that one, or first clamps its
//! operand to limits that themselves convert to the top bit alone.

use heddle_ir::BinaryOp::*;
use heddle_ir::{CastOp, CompareOp, UnaryOp};

use super::Legalizer;
use super::convert::power;
use crate::lir::{Conversion, Shuffle, Ty, Value, Values};

impl Legalizer<'_> {
    /// Between types for which the target has a signed conversion, with integers that have more
    /// bits than the floats have digits.
    pub(super) fn truncate(&mut self, signed: bool, from: Ty, to: Ty, a: Value) -> Value {
        let direct = self.truncate_signed(to, a);
        if signed {
            return direct;
        }
        // From 2^(N-1) on, `direct` is the least integer and the difference is exact. Below that,
        // the difference is out of range. So the greater result is the one that counts.
        let modulus = self.b.float(from, power(to.bits() as i32));
        let lowered = self.b.binary(FSub, from, a, modulus);
        let wrapped = self.truncate_signed(to, lowered);
        self.binary(SMax, to, direct, wrapped)
    }

    fn truncate_signed(&mut self, to: Ty, a: Value) -> Value {
        match to {
            Ty::I32S => self.b.convert(Conversion::SingleToInt, a),
            Ty::I64S => self.b.convert(Conversion::DoubleToLong, a),
            _ => self.b.cast(CastOp::FToS, to, a),
        }
    }

    /// Takes the low half of a 64-bit conversion, if that lies from -2^31 up to 3 * 2^31.
    pub(super) fn scalar_to_unsigned_word(&mut self, a: Value) -> Value {
        let long = self.b.cast(CastOp::FToS, Ty::I64, a);
        let from_start = self.b.imm(Add, Ty::I64, long, 1 << 31);
        let excess = self.b.imm(LShr, Ty::I64, from_start, 33);
        let wraps = self.compare_imm(CompareOp::Eq, Ty::I64, excess, 0);
        let (word, top_bit) =
            (self.b.cast(CastOp::Trunc, Ty::I32, long), self.b.int(Ty::I32, 1 << 31));
        self.b.select(Ty::I32, wraps, word, top_bit)
    }

    /// Limits doubles to the range in which a conversion to `bits` bits wraps around.
    pub(super) fn clamp_for_wrapping(&mut self, signed: bool, bits: i32, a: Value) -> Value {
        let top_bit = power(bits - 1);
        let start = self.b.float(Ty::F64S, -top_bit);
        let end = self.b.float(Ty::F64S, if signed { top_bit } else { 3.0 * top_bit });
        // The maximum of a NaN is its second operand.
        let raised = self.b.binary(FMax, Ty::F64S, a, start);
        self.b.binary(FMin, Ty::F64S, raised, end)
    }

    /// The integers in `a`, which are less than 2^51 in size, modulo 2^32 in the low words.
    fn integers_to_low_words(&mut self, a: Value) -> Value {
        let bias = self.b.float(Ty::F64S, power(52) + power(51));
        self.b.binary(FAdd, Ty::F64S, a, bias)
    }

    /// Doubles that are less than 2^51 in size, toward zero and modulo 2^32.
    pub(super) fn doubles_to_wrapped_words(&mut self, parts: &[Value]) -> Values {
        let biased = self.over(parts, |this, a| {
            let whole = this.b.unary(UnaryOp::FTrunc, Ty::F64S, a);
            this.integers_to_low_words(whole)
        });
        self.low_words(&biased)
    }

    /// Without AVX-512, splits each integer into its two words while it is still a double.
    pub(super) fn doubles_to_longs(&mut self, signed: bool, a: Value) -> Value {
        let ty = Ty::F64S;
        if self.target.has_avx512() {
            return self.truncate(signed, ty, Ty::I64S, a);
        }
        let clamped = self.clamp_for_wrapping(signed, 64, a);
        let whole = self.b.unary(UnaryOp::FTrunc, ty, clamped);
        let (down, up) = (self.b.float(ty, power(-32)), self.b.float(ty, -power(32)));
        let scaled = self.b.binary(FMul, ty, whole, down);
        let high = self.b.unary(UnaryOp::Floor, ty, scaled);
        let low = self.mad(ty, [high, up, whole]);
        let [low, high] = [low, high].map(|word| self.integers_to_low_words(word));
        let high = self.b.imm(Shl, Ty::I64S, high, 32);
        self.b.shuffle(Shuffle::Merge(0xaaaa), &[low, high])
    }
}
