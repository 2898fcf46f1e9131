//! How long each operation of legal code takes. Only speed rests on it.

use heddle_ir::BinaryOp::*;
use heddle_ir::UnaryOp::{Ceil, FTrunc, Floor, Rint, Sqrt};
use heddle_target::Pipeline;

use crate::lir::{MemoryOp, Op, Shuffle, Ty};

pub fn uses_divider(op: Op) -> bool {
    matches!(op, Op::Binary(FDiv | SDiv | UDiv | SRem | URem) | Op::Unary(Sqrt))
}

/// In cycles.
pub fn of(op: Op, ty: Ty, pipeline: &Pipeline) -> u8 {
    match op {
        _ if uses_divider(op) => pipeline.division,
        Op::Memory { access: MemoryOp::Gather { .. }, .. } => pipeline.gather,
        Op::Memory { access: MemoryOp::LoadPiece { .. }, .. } => pipeline.load_piece,
        Op::Memory { .. } => pipeline.load,
        Op::PermuteWords | Op::PermuteBoth | Op::Shuffle(Shuffle::Quarters(_)) => pipeline.permute,
        Op::Fma { .. } => pipeline.fma,
        Op::Convert(_)
        | Op::Splat
        | Op::Extract(_)
        | Op::MaskBits(_)
        | Op::Test { .. }
        | Op::CompareLanes(..) => pipeline.transfer,
        Op::Binary(Mul) if ty.vector => pipeline.vector_multiply,
        Op::Binary(Mul | SMulHi | UMulHi) => pipeline.multiply,
        Op::MulEven { .. } => pipeline.widening_multiply,
        Op::Binary(FAdd | FSub | FMul) => pipeline.float_arithmetic,
        Op::Binary(FMin | FMax) => pipeline.float_compare,
        Op::Compare(_) if ty.is_float() => pipeline.float_compare,
        Op::Unary(Floor | Ceil | FTrunc | Rint) => pipeline.round,
        Op::Blend => pipeline.blend,
        _ => 1,
    }
}
