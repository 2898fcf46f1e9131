//! What the scheduler assumes of the CPU.
//!
//! Only speed rests on it.

use std::sync::LazyLock;

use heddle_ir::{BinaryOp, UnaryOp};

use crate::lir::{Access, Function, Op, Shuffle, Value};

pub const DIVISION_LATENCY: u8 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// AMD's, which also stands for those of other makers.
    Zen,
    /// Its vector arithmetic takes longer, and its stores take nothing from that. So more chains
    /// must overlap, and spills are a fair price.
    Intel,
}

impl Core {
    pub fn host() -> Self {
        // In a virtual machine, asking is slow.
        static HOST: LazyLock<Core> =
            LazyLock::new(|| if is_intel() { Core::Intel } else { Core::Zen });
        *HOST
    }

    /// In cycles.
    pub fn latency(self, func: &Function, value: Value) -> u8 {
        use BinaryOp::*;
        use UnaryOp::{Ceil, FTrunc, Floor, Rint, Sqrt};
        let (op, ty) = (func.op(value), func.ty(value));
        let [zen, intel] = match op {
            Op::Binary(FDiv | SDiv | UDiv | SRem | URem) | Op::Unary(Sqrt) => [DIVISION_LATENCY; 2],
            Op::Memory { access: Access::Gather { .. }, .. } => [24; 2],
            Op::Memory { access: Access::LoadPiece { .. }, .. } => [2; 2],
            Op::Memory { .. }
            | Op::PermuteWords
            | Op::PermuteBoth
            | Op::Shuffle(Shuffle::Quarters(_)) => [7; 2],
            Op::Fma { .. } | Op::Convert(_) | Op::Splat | Op::Extract(_) | Op::MaskBits(_) => {
                [4; 2]
            }
            Op::Binary(Mul) if ty.vector => [3, 10],
            Op::Binary(Mul | SMulHi | UMulHi) => [3; 2],
            Op::MulEven { .. } => [3, 5],
            Op::Binary(FAdd | FSub | FMul) => [3, 4],
            Op::Binary(FMin | FMax) => [1, 4],
            Op::Compare(_) if ty.is_float() => [1, 4],
            Op::Unary(Floor | Ceil | FTrunc | Rint) => [3, 8],
            Op::CompareLanes(..) => [4; 2],
            Op::Blend => [1, 2],
            _ => [1; 2],
        };
        if self == Self::Intel { intel } else { zen }
    }
}

#[cfg(target_arch = "x86_64")]
fn is_intel() -> bool {
    // The start of "GenuineIntel".
    std::arch::x86_64::__cpuid(0).ebx == u32::from_le_bytes(*b"Genu")
}

#[cfg(not(target_arch = "x86_64"))]
fn is_intel() -> bool {
    false
}
