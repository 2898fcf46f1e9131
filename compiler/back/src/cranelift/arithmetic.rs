//! Cranelift's instructions for arithmetic, conversions and shuffles.
//!
//! Assumes divisors that cannot trap, whole lanes in masks, and byte indices under 16 or of 128, on which
//! x86's forms and the portable ones agree. Cranelift's minimum, maximum and conversion to integers
//! mean something else than the IR's, so those are spelled out. Without its optimizer it neither
//! fuses nor reorders float operations.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, F64X2, I8, I8X16, I16, I16X8, I32, I32X4, I64X2};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use heddle_ir::{BinaryOp, CastOp, CompareOp, UnaryOp, eval};

use super::translate::{Translator, type_of};
use crate::lir::{Conversion, Op, PackedOp, Shuffle, Ty, Value, repeat};

pub fn int_condition(op: CompareOp) -> Option<IntCC> {
    Some(match op {
        CompareOp::Eq => IntCC::Equal,
        CompareOp::Ne => IntCC::NotEqual,
        CompareOp::SLt => IntCC::SignedLessThan,
        CompareOp::SLe => IntCC::SignedLessThanOrEqual,
        CompareOp::ULt => IntCC::UnsignedLessThan,
        CompareOp::ULe => IntCC::UnsignedLessThanOrEqual,
        _ => return None,
    })
}

impl Translator<'_> {
    fn operands<const N: usize>(&mut self, value: Value, ty: clif::Type) -> [clif::Value; N] {
        std::array::from_fn(|index| self.typed(self.func.arg(value, index), ty))
    }

    pub fn arithmetic(&mut self, value: Value) -> clif::Value {
        let inst = &self.func.values[value];
        let (ty, args) = (type_of(inst.ty), &inst.args[..]);
        match inst.op {
            Op::Hold => self.typed(args[0], ty),
            Op::Unary(op) => self.unary(op, value),
            Op::Binary(op @ (BinaryOp::SMulHi | BinaryOp::UMulHi)) if inst.ty.vector => {
                let [a, b] = self.operands(value, I32X4);
                self.multiply_high(a, b, op == BinaryOp::SMulHi)
            }
            Op::Binary(op) => self.binary(op, value),
            Op::Packed(op, bytes) => self.packed(op, if bytes == 1 { I8X16 } else { I16X8 }, args),
            Op::AndNot => {
                let [a, b] = self.operands(value, ty);
                self.cursor.ins().band_not(b, a)
            }
            Op::MulEven { signed } => {
                let [a, b] = [0, 1].map(|index| {
                    let even = self.shuffle(Shuffle::Within([0, 2, 0, 2]), &args[index..=index]);
                    self.widen(even, I32X4, signed)
                });
                self.cursor.ins().imul(a, b)
            }
            Op::Compare(op) => self.compare(op, value),
            Op::Fma { negate_product, negate_addend } => {
                let [a, b, c] = self.operands(value, ty);
                let a = if negate_product { self.cursor.ins().fneg(a) } else { a };
                let c = if negate_addend { self.cursor.ins().fneg(c) } else { c };
                self.cursor.ins().fma(a, b, c)
            }
            Op::Select => {
                let [a, b] = [1, 2].map(|index| self.typed(args[index], ty));
                let condition = self.condition(args[0], false);
                self.cursor.ins().select(condition, a, b)
            }
            Op::Blend => {
                let [mask, a, b] = self.operands(value, I32X4);
                if self.x86 {
                    self.cursor.ins().blendv(mask, a, b)
                } else {
                    self.cursor.ins().bitselect(mask, a, b)
                }
            }
            Op::Cast(op) => self.cast(op, ty, args[0]),
            Op::SignExtend(bits) => {
                let word = self.scalar(args[0]);
                let narrow = self.cursor.ins().ireduce(if bits == 8 { I8 } else { I16 }, word);
                self.cursor.ins().sextend(I32, narrow)
            }
            Op::Convert(conversion) => self.convert(conversion, args[0]),
            Op::Splat => {
                let scalar = self.scalar(args[0]);
                self.cursor.ins().splat(ty, scalar)
            }
            Op::Extract(lane) => {
                let vector = self.get(args[0], inst.ty.vector());
                self.cursor.ins().extractlane(vector, lane)
            }
            Op::MaskBits(bytes) => {
                let mask = self.typed(args[0], if bytes == 4 { I32X4 } else { I64X2 });
                self.cursor.ins().vhigh_bits(I32, mask)
            }
            Op::Test { all } => {
                let [mask] = self.operands(value, I32X4);
                let ins = self.cursor.ins();
                let holds = if all { ins.vall_true(mask) } else { ins.vany_true(mask) };
                self.cursor.ins().uextend(I32, holds)
            }
            Op::Shuffle(shuffle) => self.shuffle(shuffle, args),
            Op::PermuteBytes => {
                let [a, indices] = self.operands(value, I8X16);
                if self.x86 {
                    self.cursor.ins().x86_pshufb(a, indices)
                } else {
                    self.cursor.ins().swizzle(a, indices)
                }
            }
            other => unreachable!("{other:?} is not legal without AVX2"),
        }
    }

    fn unary(&mut self, op: UnaryOp, value: Value) -> clif::Value {
        let [a] = self.operands(value, type_of(self.func.ty(value)));
        let ins = self.cursor.ins();
        match op {
            UnaryOp::Abs => ins.iabs(a),
            UnaryOp::Clz => ins.clz(a),
            UnaryOp::Ctz => ins.ctz(a),
            UnaryOp::Popcount => ins.popcnt(a),
            UnaryOp::Bswap => ins.bswap(a),
            UnaryOp::FNeg => ins.fneg(a),
            UnaryOp::FAbs => ins.fabs(a),
            UnaryOp::Sqrt => ins.sqrt(a),
            UnaryOp::Floor => ins.floor(a),
            UnaryOp::Ceil => ins.ceil(a),
            UnaryOp::FTrunc => ins.trunc(a),
            UnaryOp::Rint => ins.nearest(a),
        }
    }

    fn binary(&mut self, op: BinaryOp, value: Value) -> clif::Value {
        use BinaryOp::*;
        let (ty, second) = (self.func.ty(value), self.func.arg(value, 1));
        let a = self.get(self.func.arg(value, 0), ty);
        let b =
            if self.func.ty(second).vector { self.get(second, ty) } else { self.scalar(second) };
        let ins = self.cursor.ins();
        match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            SMulHi => ins.smulhi(a, b),
            UMulHi => ins.umulhi(a, b),
            SDiv => ins.sdiv(a, b),
            UDiv => ins.udiv(a, b),
            SRem => ins.srem(a, b),
            URem => ins.urem(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            LShr => ins.ushr(a, b),
            AShr => ins.sshr(a, b),
            Rotl => ins.rotl(a, b),
            SMin => ins.smin(a, b),
            SMax => ins.smax(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            // Cranelift's own forms return a NaN. It turns these into one instruction on x86.
            FMin | FMax => {
                let (less, greater) = if op == FMin { (a, b) } else { (b, a) };
                let takes_a = ins.fcmp(FloatCC::LessThan, less, greater);
                if !ty.vector {
                    return self.cursor.ins().select(takes_a, a, b);
                }
                let mask = self.reinterpret(takes_a, type_of(ty));
                self.cursor.ins().bitselect(mask, a, b)
            }
        }
    }

    fn packed(&mut self, op: PackedOp, ty: clif::Type, args: &[Value]) -> clif::Value {
        let [a, b] = [args[0], args[args.len() - 1]].map(|arg| self.typed(arg, ty));
        let ins = self.cursor.ins();
        match op {
            PackedOp::Add => ins.iadd(a, b),
            PackedOp::Sub => ins.isub(a, b),
            PackedOp::Mul => ins.imul(a, b),
            PackedOp::SMin => ins.smin(a, b),
            PackedOp::SMax => ins.smax(a, b),
            PackedOp::UMin => ins.umin(a, b),
            PackedOp::UMax => ins.umax(a, b),
            PackedOp::Average => ins.avg_round(a, b),
            PackedOp::AddSaturated => ins.uadd_sat(a, b),
            PackedOp::SubSaturated => ins.usub_sat(a, b),
            PackedOp::Shl(count) => ins.ishl_imm_u(a, i64::from(count)),
            PackedOp::LShr(count) => ins.ushr_imm_u(a, i64::from(count)),
            PackedOp::AShr(count) => ins.sshr_imm_u(a, i64::from(count)),
            PackedOp::Compare(op) => ins.icmp(int_condition(op).expect("it is on integers"), a, b),
            PackedOp::Even => self.even_lanes(a, b, ty.lane_type().bytes() as u8),
        }
    }

    fn compare(&mut self, op: CompareOp, value: Value) -> clif::Value {
        let ty = self.func.ty(value);
        let from: Ty = if ty.vector { ty } else { self.func.ty(self.func.arg(value, 0)) };
        let [a, b] = self.operands(value, type_of(from));
        let ins = self.cursor.ins();
        let holds = match (int_condition(op), op) {
            (Some(cc), _) => ins.icmp(cc, a, b),
            (_, CompareOp::FEq) => ins.fcmp(FloatCC::Equal, a, b),
            (_, CompareOp::FNe) => ins.fcmp(FloatCC::NotEqual, a, b),
            (_, CompareOp::FLt) => ins.fcmp(FloatCC::LessThan, a, b),
            _ => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        };
        if ty.vector { holds } else { self.cursor.ins().uextend(I32, holds) }
    }

    fn cast(&mut self, op: CastOp, to: clif::Type, a: Value) -> clif::Value {
        let a = self.scalar(a);
        let ins = self.cursor.ins();
        match op {
            CastOp::Trunc => ins.ireduce(to, a),
            CastOp::ZExt => ins.uextend(to, a),
            CastOp::SExt => ins.sextend(to, a),
            CastOp::FConvert if to.bits() == 64 => ins.fpromote(to, a),
            CastOp::FConvert => ins.fdemote(to, a),
            CastOp::SToF => ins.fcvt_from_sint(to, a),
            CastOp::FToS => self.truncate_scalar(to, a),
            CastOp::Bitcast => self.reinterpret(a, to),
            _ => unreachable!("{op:?} is not legal"),
        }
    }

    /// Doubles the width of the low lanes of a vector, read as `from`.
    pub fn widen(&mut self, a: clif::Value, from: clif::Type, signed: bool) -> clif::Value {
        let a = self.reinterpret(a, from);
        if signed { self.cursor.ins().swiden_low(a) } else { self.cursor.ins().uwiden_low(a) }
    }

    /// Cranelift's conversion saturates. That is right below the range, but gives the greatest
    /// integer above it and zero for a NaN.
    fn truncate_scalar(&mut self, to: clif::Type, a: clif::Value) -> clif::Value {
        let top_bit = 1_u64 << (to.bits() - 1);
        let end = if self.cursor.func.dfg.value_type(a) == F32 {
            self.cursor.ins().f32const(top_bit as f32)
        } else {
            self.cursor.ins().f64const(top_bit as f64)
        };
        let saturated = self.cursor.ins().fcvt_to_sint_sat(to, a);
        let least = self.cursor.ins().iconst(to, top_bit as i64);
        let is_below_end = self.cursor.ins().fcmp(FloatCC::LessThan, a, end);
        self.cursor.ins().select(is_below_end, saturated, least)
    }

    /// Converts lanes of `from` to integers of their width, for a result of 32 bits.
    fn truncate_lanes(&mut self, from: Ty, a: clif::Value) -> clif::Value {
        let (floats, ints) = (type_of(from), type_of(from.int()));
        if self.x86 {
            return self.cursor.ins().x86_cvtt2dq(ints, a);
        }
        // A NaN or a value above the range becomes the least integer before it can saturate.
        let [start, end] = [-2_f64.powi(31), 2_f64.powi(31)].map(|limit| {
            self.vector_constant(floats, &repeat(from, eval::from_f64(from.ir(), limit)))
        });
        let is_below_end = self.cursor.ins().fcmp(FloatCC::LessThan, a, end);
        let mask = self.reinterpret(is_below_end, floats);
        let limited = self.cursor.ins().bitselect(mask, a, start);
        self.cursor.ins().fcvt_to_sint_sat(ints, limited)
    }

    fn convert(&mut self, conversion: Conversion, a: Value) -> clif::Value {
        use Conversion::*;
        let from = match conversion {
            SingleToInt | SingleToDouble => F32X4,
            DoubleToSingle | DoubleToInt => F64X2,
            BytesToShorts { .. } => I8X16,
            ShortsToWords { .. } => I16X8,
            _ => I32X4,
        };
        if let Some(widened) = self.widen_high_half(conversion, a, from) {
            return widened;
        }
        let a = self.typed(a, from);
        match conversion {
            UnsignedToSingle => self.cursor.ins().fcvt_from_uint(F32X4, a),
            IntToSingle => self.cursor.ins().fcvt_from_sint(F32X4, a),
            SingleToInt => self.truncate_lanes(Ty::F32S, a),
            SignExtend | ZeroExtend => self.widen(a, from, conversion == SignExtend),
            BytesToShorts { signed } | ShortsToWords { signed } => self.widen(a, from, signed),
            IntToDouble => {
                let longs = self.widen(a, from, true);
                self.cursor.ins().fcvt_from_sint(F64X2, longs)
            }
            SingleToDouble => self.cursor.ins().fvpromote_low(a),
            DoubleToSingle => self.cursor.ins().fvdemote(a),
            DoubleToInt => {
                let (longs, zero) =
                    (self.truncate_lanes(Ty::F64S, a), self.vector_constant(I64X2, &[0; 4]));
                self.cursor.ins().snarrow(longs, zero)
            }
            DoubleToLong | FromHalves | ToHalves => {
                unreachable!("{conversion:?} is not legal without AVX2")
            }
        }
    }

    fn shuffle(&mut self, shuffle: Shuffle, args: &[Value]) -> clif::Value {
        let a = self.typed(args[0], I8X16);
        let b = args.get(1).map_or(a, |&b| self.typed(b, I8X16));
        let word = |word: u8| shuffle.source(word, 4).map_or(0, |(from, word)| 4 * from + word);
        let words = [0, 1, 2, 3].map(word);
        if self.neon { self.neon_shuffle(a, b, words) } else { self.shuffle_words(a, b, words) }
    }

    /// Picks among the words of `a` followed by `b`.
    pub fn shuffle_words(&mut self, a: clif::Value, b: clif::Value, words: [u8; 4]) -> clif::Value {
        self.shuffle_bytes(a, b, |byte| 4 * words[usize::from(byte / 4)] + byte % 4)
    }

    pub fn shuffle_bytes(
        &mut self,
        a: clif::Value,
        b: clif::Value,
        source: impl Fn(u8) -> u8,
    ) -> clif::Value {
        let [a, b] = [a, b].map(|operand| self.reinterpret(operand, I8X16));
        let pattern = self.cursor.func.dfg.immediates.push((0..16).map(source).collect());
        self.cursor.ins().shuffle(a, b, pattern)
    }
}
