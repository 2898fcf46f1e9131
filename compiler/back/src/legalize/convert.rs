//! Casts, but for those from floats to integers.
//!
//! Assumes that the thread rounds to nearest, and nothing of the upper bits of a narrow integer.
//! Right because in each expansion all steps but one are exact, so the result is rounded once, as
//! `eval` rounds it. Several rest on one fact: a double from 2^52 up to 2^53 holds an integer in
//! its low bits.

use heddle_ir::BinaryOp::*;
use heddle_ir::{self as ir, CastOp, CompareOp, Scalar, Type};

use super::Legalizer;
use super::compose::Pick;
use crate::lir::Conversion::{self, *};
use crate::lir::{Shuffle, Ty, Value, Values, WORDS};

pub fn power(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Legalizer<'_> {
    pub(super) fn cast(&mut self, op: CastOp, from: Type, to: Type, value: ir::Value) -> Values {
        let signed = matches!(op, CastOp::SExt | CastOp::Index | CastOp::SToF | CastOp::FToS);
        if !to.is_vector() {
            return self.map(&[value], |this, [a]| this.cast_scalar(op, signed, from, to, a));
        }
        if from.is_bool() {
            let parts = self.mask(value, to.bits() == 64);
            return if self.target.has_avx512() {
                let [yes, no] =
                    [if signed { -1 } else { 1 }, 0].map(|it| self.b.int(Ty::of(to), it));
                self.over(&parts, |this, mask| this.b.select(Ty::of(to), mask, yes, no))
            } else if signed {
                parts
            } else {
                self.over(&parts, |this, a| this.b.negate(Ty::of(to), a))
            };
        }
        let parts = self.parts(value);
        match (op, from.bits() == 64, to.bits() == 64) {
            (CastOp::Trunc, true, _) => self.low_words(&parts),
            (CastOp::Trunc | CastOp::Bitcast, ..) => parts,
            (CastOp::ZExt | CastOp::SExt | CastOp::Index, _, wide) => {
                let words =
                    self.over(&parts, |this, a| this.b.extend(Ty::I32S, a, from.bits(), signed));
                if wide {
                    self.widen(if signed { SignExtend } else { ZeroExtend }, &words)
                } else {
                    words
                }
            }
            (CastOp::FConvert, false, _) => self.widen(SingleToDouble, &parts),
            (CastOp::FConvert, true, _) => self.narrow(DoubleToSingle, &parts),
            (CastOp::SToF | CastOp::UToF, false, false) => {
                self.over(&parts, |this, a| this.words_to_singles(signed, a))
            }
            (CastOp::SToF | CastOp::UToF, false, true) => self.words_to_doubles(signed, &parts),
            (CastOp::SToF | CastOp::UToF, true, true) => {
                self.over(&parts, |this, a| this.longs_to_doubles(signed, a))
            }
            (CastOp::SToF | CastOp::UToF, true, false) => {
                let doubles = self.over(&parts, |this, a| {
                    let exact = this.round_to_odd(signed, a);
                    this.longs_to_doubles(signed, exact)
                });
                self.narrow(DoubleToSingle, &doubles)
            }
            (CastOp::FToS | CastOp::FToU, false, false) => {
                self.over(&parts, |this, a| this.truncate(signed, Ty::F32S, Ty::I32S, a))
            }
            (CastOp::FToS, true, false) => self.narrow(DoubleToInt, &parts),
            (CastOp::FToU, true, false) => {
                let clamped = self.over(&parts, |this, a| this.clamp_for_wrapping(false, 32, a));
                self.doubles_to_wrapped_words(&clamped)
            }
            (CastOp::FToS | CastOp::FToU, wide, true) => {
                let doubles = if wide { parts } else { self.widen(SingleToDouble, &parts) };
                self.over(&doubles, |this, a| this.doubles_to_longs(signed, a))
            }
            (CastOp::FromHalf, ..) => self.over(&parts, Self::halves_to_singles),
            (CastOp::ToHalf, ..) => self.over(&parts, Self::singles_to_halves),
        }
    }

    pub(super) fn over(
        &mut self,
        parts: &[Value],
        mut make: impl FnMut(&mut Self, Value) -> Value,
    ) -> Values {
        self.each(parts.len(), |this, part| make(this, parts[part]))
    }

    fn cast_scalar(&mut self, op: CastOp, signed: bool, from: Type, to: Type, a: Value) -> Value {
        let (source, target) = (Ty::of(from), Ty::of(to));
        match op {
            CastOp::ZExt | CastOp::SExt | CastOp::Index => {
                let word = match (from.scalar, signed) {
                    (Scalar::I1, false) => a,
                    (Scalar::I1, true) => self.b.negate(source, a),
                    _ => self.b.extend(source, a, from.bits(), signed),
                };
                self.b.cast(if signed { CastOp::SExt } else { CastOp::ZExt }, target, word)
            }
            CastOp::UToF => {
                let long = self.b.cast(CastOp::ZExt, Ty::I64, a);
                self.unsigned_to_float(target, long)
            }
            CastOp::FToU if !target.is_64_bit() => self.scalar_to_unsigned_word(a),
            CastOp::FToU => self.truncate(false, source, target, a),
            CastOp::FromHalf | CastOp::ToHalf => {
                let splat = self.b.splat(a);
                let convert = if op == CastOp::ToHalf {
                    Self::singles_to_halves
                } else {
                    Self::halves_to_singles
                };
                let converted = convert(self, splat);
                self.b.extract(target, converted, 0)
            }
            _ => self.b.cast(op, target, a),
        }
    }

    /// A number of 2^63 or more is halved first, keeping its last bit for the rounding.
    fn unsigned_to_float(&mut self, to: Ty, a: Value) -> Value {
        let ty = Ty::I64;
        if self.b.zero_bits(ty, a) > 0 {
            return self.b.cast(CastOp::SToF, to, a);
        }
        let (half, last) = (self.b.imm(LShr, ty, a, 1), self.b.imm(And, ty, a, 1));
        let half = self.b.binary(Or, ty, half, last);
        let is_large = self.compare_imm(CompareOp::SLt, ty, a, 0);
        let natural = self.b.select(ty, is_large, half, a);
        let float = self.b.cast(CastOp::SToF, to, natural);
        let doubled = self.b.binary(FAdd, to, float, float);
        self.b.select(to, is_large, doubled, float)
    }

    /// Converts parts with 32-bit lanes to twice as many with 64-bit lanes.
    pub(super) fn widen(&mut self, conversion: Conversion, parts: &[Value]) -> Values {
        self.each(2 * parts.len(), |this, index| {
            let half = this.half(parts[index / 2], index % 2 == 1);
            this.b.convert(conversion, half)
        })
    }

    /// A register whose low half is one of the halves of `a`.
    pub(super) fn half(&mut self, a: Value, high: bool) -> Value {
        match self.register_lanes() {
            _ if !high => a,
            _ if self.b.ty(a) == Ty::MASK => self.b.imm(LShr, Ty::MASK, a, 8),
            4 => self.b.shuffle(Shuffle::Within([2, 3, 2, 3]), &[a]),
            8 => self.b.quad(a, 1),
            _ => self.b.shuffle(Shuffle::High, &[a]),
        }
    }

    /// The low halves of two registers.
    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        let shuffle = if self.target.has_avx2() {
            Shuffle::Halves(0, 0)
        } else {
            Shuffle::Pairs([0, 1, 0, 1])
        };
        self.b.shuffle(shuffle, &[low, high])
    }

    pub(super) fn narrow(&mut self, conversion: Conversion, parts: &[Value]) -> Values {
        self.each(parts.len() / 2, |this, index| {
            let [low, high] =
                [0, 1].map(|half| this.b.convert(conversion, parts[2 * index + half]));
            this.join(low, high)
        })
    }

    /// Truncates 64-bit lanes.
    pub(super) fn low_words(&mut self, parts: &[Value]) -> Values {
        let lanes = self.register_lanes();
        self.each(parts.len() / 2, |this, index| {
            let picks: [Pick; WORDS] = std::array::from_fn(|word| {
                Some((parts[2 * index + 2 * word / lanes % 2], (2 * word % lanes) as u8))
            });
            this.compose(&picks[..lanes])
        })
    }

    fn words_to_singles(&mut self, signed: bool, a: Value) -> Value {
        if signed || self.b.zero_bits(Ty::I32S, a) > 0 {
            return self.b.convert(IntToSingle, a);
        }
        if self.target.has_avx512() || self.target.has_neon() {
            return self.b.convert(UnsignedToSingle, a);
        }
        let halves = [self.b.imm(LShr, Ty::I32S, a, 16), self.b.imm(And, Ty::I32S, a, 0xffff)];
        let [high, low] = halves.map(|half| self.b.convert(IntToSingle, half));
        let scale = self.b.float(Ty::F32S, power(16));
        self.mad(Ty::F32S, [high, scale, low])
    }

    pub(super) fn words_to_doubles(&mut self, signed: bool, parts: &[Value]) -> Values {
        if signed || parts.iter().all(|&part| self.b.zero_bits(Ty::I32S, part) > 0) {
            return self.widen(IntToDouble, parts);
        }
        let centered = self.over(parts, |this, a| this.b.imm(Xor, Ty::I32S, a, 1 << 31));
        let doubles = self.widen(IntToDouble, &centered);
        let center = self.b.float(Ty::F64S, power(31));
        self.over(&doubles, |this, a| this.b.binary(FAdd, Ty::F64S, a, center))
    }

    /// Makes an exact double of each word, so that only their sum rounds.
    fn longs_to_doubles(&mut self, signed: bool, a: Value) -> Value {
        let (ints, doubles) = (Ty::I64S, Ty::F64S);
        let low_bias = self.b.float(doubles, power(52));
        let low = self.b.shuffle(Shuffle::Merge(0xaaaa), &[a, low_bias]);
        let high_bias = power(84) + if signed { power(63) } else { 0.0 };
        let high = self.b.imm(LShr, ints, a, 32);
        let high = self.b.imm(Xor, ints, high, high_bias.to_bits() as i64);
        let biases = self.b.float(doubles, high_bias + power(52));
        let high = self.b.binary(FSub, doubles, high, biases);
        self.b.binary(FAdd, doubles, high, low)
    }

    /// Folds the low bits of a number that no double holds into one, so that it rounds to `f32`
    /// through `f64` as it would directly.
    fn round_to_odd(&mut self, signed: bool, a: Value) -> Value {
        let ty = Ty::I64S;
        let low = self.b.imm(And, ty, a, 0x7ff);
        let carry = self.b.imm(Add, ty, low, 0x7ff);
        let sticky = self.b.binary(Or, ty, a, carry);
        let rounded = self.b.imm(And, ty, sticky, !0x7ff);
        let centered = self.b.imm(Add, ty, a, if signed { 1 << 52 } else { 0 });
        let excess = self.b.imm(LShr, ty, centered, 53);
        let fits = self.compare_imm(CompareOp::Eq, ty, excess, 0);
        self.b.select(ty, fits, a, rounded)
    }

    /// Without F16C: moves the exponent and fraction into place and corrects the bias. No step
    /// takes a subnormal float, so flushing them changes nothing.
    fn halves_to_singles(&mut self, a: Value) -> Value {
        if self.target.has_avx2() {
            let packed = self.pack(&[a], 2);
            return self.b.convert(FromHalves, packed);
        }
        let (ints, floats) = (Ty::I32S, Ty::F32S);
        let size = self.b.imm(And, ints, a, 0x7fff);
        let shifted = self.b.imm(Shl, ints, size, 13);
        let normal = self.b.imm(Add, ints, shifted, (127 - 15) << 23);
        let special = self.b.imm(Or, ints, shifted, 0xff << 23);
        // The sum leaves an infinity as it is and makes a NaN quiet, as F16C does.
        let special = self.b.binary(FAdd, floats, special, special);
        let (steps, step) = (self.b.convert(IntToSingle, size), self.b.float(floats, power(-24)));
        let subnormal = self.b.binary(FMul, floats, steps, step);
        let is_finite = self.compare_imm(CompareOp::SLt, ints, size, 0x7c00);
        let is_subnormal = self.compare_imm(CompareOp::SLt, ints, size, 0x400);
        let result = self.b.select(ints, is_finite, normal, special);
        let result = self.b.select(ints, is_subnormal, subnormal, result);
        let sign = self.b.imm(And, ints, a, 0x8000);
        let sign = self.b.imm(Shl, ints, sign, 16);
        self.b.binary(Or, ints, result, sign)
    }

    /// Without F16C: rounds a normal result by integer addition, and a subnormal one by adding
    /// 0.5, whose last place is that of a subnormal half.
    fn singles_to_halves(&mut self, a: Value) -> Value {
        if self.target.has_avx2() {
            return self.b.convert(ToHalves, a);
        }
        let (ints, floats) = (Ty::I32S, Ty::F32S);
        let size = self.b.imm(And, ints, a, 0x7fff_ffff);
        let kept = self.b.imm(LShr, ints, size, 13);
        let odd = self.b.imm(And, ints, kept, 1);
        let normal = self.b.imm(Add, ints, size, 0xfff - ((127 - 15) << 23));
        let normal = self.b.binary(Add, ints, normal, odd);
        let normal = self.b.imm(LShr, ints, normal, 13);
        let normal = self.b.imm(UMin, ints, normal, 0x7c00);
        let bias = self.b.float(floats, 0.5);
        let subnormal = self.b.binary(FAdd, floats, size, bias);
        let subnormal = self.b.binary(Sub, ints, subnormal, bias);
        let is_subnormal = self.compare_imm(CompareOp::SLt, ints, size, (127 - 14) << 23);
        let result = self.b.select(ints, is_subnormal, subnormal, normal);
        let payload = self.b.imm(And, ints, kept, 0x3ff);
        let nan = self.b.imm(Or, ints, payload, 0x7e00);
        let is_number = self.compare_imm(CompareOp::SLe, ints, size, 0xff << 23);
        let result = self.b.select(ints, is_number, result, nan);
        let sign = self.b.imm(LShr, ints, a, 16);
        let sign = self.b.imm(And, ints, sign, 0x8000);
        self.b.binary(Or, ints, result, sign)
    }
}
