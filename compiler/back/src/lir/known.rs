//! What a few steps up the graph show about the high bits of each lane.
//!
//! Assumes nothing of what it does not list, so the upper bits of a narrow parameter count as
//! unknown. Right because each rule holds for every operand, and applies only to an instruction
//! whose lanes are as wide as those asked about.

use heddle_ir::{BinaryOp, CastOp};

use super::{Conversion, Function, MemoryOp, Op, Shuffle, Ty, Value, lane};

const DEPTH: u32 = 4;

impl Function {
    /// How many of the top bits are surely zero.
    pub fn zero_bits(&self, ty: Ty, value: Value) -> u32 {
        self.top_bits(ty, value, false, DEPTH)
    }

    /// How many of the top bits surely equal the sign, which is one of them.
    pub fn sign_bits(&self, ty: Ty, value: Value) -> u32 {
        self.top_bits(ty, value, true, DEPTH).max(1)
    }

    fn top_bits(&self, ty: Ty, value: Value, signs: bool, depth: u32) -> u32 {
        if ty == Ty::MASK {
            return 0;
        }
        let bits = ty.bits();
        if let Some(words) = self.words(value) {
            let count = |index| {
                let top = lane(ty, &words, index) << (64 - bits);
                top.leading_zeros().max(if signs { top.leading_ones() } else { 0 }).min(bits)
            };
            let lanes = if ty.vector { u32::from(self.register_bytes()) * 8 / bits } else { 1 };
            return (0..lanes as usize).map(count).min().unwrap_or(0);
        }
        let inst = &self.values[value];
        if inst.ty.bits() != bits {
            return 0;
        }
        if depth == 0 || inst.zero_bits > 0 && !signs {
            return inst.zero_bits.into();
        }
        let zeros = |index: usize| self.top_bits(ty, inst.args[index], false, depth - 1);
        let alike = |index: usize| self.top_bits(ty, inst.args[index], signs, depth - 1);
        let count = || self.signed(inst.args[1]).map_or(0, |count| count as u32 % bits);
        let extended = |from: u32, signed: bool| match (signed, signs) {
            (false, _) => bits - from,
            (true, true) => bits - from + 1,
            (true, false) => 0,
        };
        match inst.op {
            Op::Binary(BinaryOp::And | BinaryOp::UMin) => zeros(0).max(zeros(1)),
            Op::Binary(
                BinaryOp::Or | BinaryOp::Xor | BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMax,
            ) => alike(0).min(alike(1)),
            Op::Binary(BinaryOp::Add) => alike(0).min(alike(1)).saturating_sub(1),
            Op::Binary(BinaryOp::LShr) => (zeros(0) + count()).min(bits),
            Op::Binary(BinaryOp::AShr) if signs => (alike(0).max(1) + count()).min(bits),
            Op::PermuteBytes if bits == 32 => {
                let cleared = |word: u32| (!word & 0x8080_8080).leading_zeros() / 8 * 8;
                self.words(inst.args[1])
                    .and_then(|words| words.into_iter().map(cleared).min())
                    .unwrap_or(0)
            }
            Op::AndNot => zeros(1),
            Op::Select | Op::Blend => alike(1).min(alike(2)),
            Op::Splat => alike(0),
            Op::Compare(_) | Op::Test { .. } if !ty.vector => 31,
            Op::MaskBits(_) => 32 - u32::from(self.register_lanes.max(8)),
            Op::Cast(CastOp::ZExt) | Op::Convert(Conversion::ZeroExtend) => 32,
            Op::Cast(CastOp::SExt) | Op::Convert(Conversion::SignExtend) => extended(32, true),
            Op::Convert(Conversion::ToHalves) => 16,
            Op::Convert(Conversion::ShortsToWords { signed }) => {
                // It reads the low half of its operand, perhaps after a shuffle.
                let is_bytes =
                    |it| self.op(it) == Op::Convert(Conversion::BytesToShorts { signed });
                let source = inst.args[0];
                let is_half =
                    matches!(self.op(source), Op::Shuffle(Shuffle::Quad(_) | Shuffle::High));
                let shorts = if is_half { self.arg(source, 0) } else { source };
                extended(if is_bytes(shorts) { 8 } else { 16 }, signed)
            }
            Op::SignExtend(from) => extended(from.into(), true),
            Op::Memory { access: MemoryOp::Extend { bytes, signed }, .. } => {
                extended(u32::from(bytes) * 8, signed)
            }
            _ => 0,
        }
    }
}
