//! The text form, which `docs/ir.md` specifies: `Display` writes it and [`parse`] reads it.

mod lexer;
mod parse;
mod parse_function;
mod print;

pub use parse::parse;
pub(crate) use print::Printer;

use crate::{
    AtomicOp, BinaryOp, CastOp, CompareOp, Op, Query, Scalar, Space, SubGroupOp, Type, UnaryOp,
};

/// Why a text is not IR. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

const SCALARS: [(&str, Scalar); 8] = [
    ("void", Scalar::Void),
    ("i1", Scalar::I1),
    ("i8", Scalar::I8),
    ("i16", Scalar::I16),
    ("i32", Scalar::I32),
    ("i64", Scalar::I64),
    ("f32", Scalar::F32),
    ("f64", Scalar::F64),
];

/// The operations that are written as one word.
const PLAIN_OPS: [(&str, Op); 21] = [
    ("fma", Op::Fma),
    ("mad", Op::Mad),
    ("select", Op::Select),
    ("ptradd", Op::PtrAdd),
    ("fence", Op::Fence),
    ("barrier", Op::Barrier),
    ("birth", Op::Birth),
    ("printf", Op::Printf),
    ("splat", Op::Splat),
    ("any", Op::Any),
    ("all", Op::All),
    ("maskbits", Op::MaskBits),
    ("masked_load", Op::MaskedLoad),
    ("masked_store", Op::MaskedStore),
    ("prefetch", Op::Prefetch),
    ("callhost", Op::CallHost),
    ("stop", Op::Stop),
    ("permute", Op::Permute(8)),
    ("permute16", Op::Permute(16)),
    ("permute32", Op::Permute(32)),
    ("yield", Op::Yield),
];

fn type_named(name: &str) -> Option<Type> {
    let (scalar, lanes) = match name.rsplit_once('x') {
        Some((scalar, lanes)) => (scalar.trim_end_matches('.'), lanes.parse().ok()?),
        None => (name, 1),
    };
    let scalar = match scalar.strip_prefix("ptr.") {
        Some(space) => Scalar::Ptr(Space::from_name(space)?),
        None => SCALARS.iter().find(|(text, _)| *text == scalar)?.1,
    };
    Some(Type { scalar, lanes }).filter(|ty| ty.is_valid())
}

/// An operation that has nothing in brackets.
fn op_named(name: &str) -> Option<Op> {
    let atomic = || AtomicOp::from_name(name.strip_prefix("atomic.")?);
    (PLAIN_OPS.iter().find(|(text, _)| *text == name).map(|&(_, op)| op))
        .or_else(|| BinaryOp::from_name(name).map(Op::Binary))
        .or_else(|| UnaryOp::from_name(name).map(Op::Unary))
        .or_else(|| CompareOp::from_name(name).map(Op::Compare))
        .or_else(|| CastOp::from_name(name).map(Op::Cast))
        .or_else(|| atomic().map(Op::Atomic))
        .or_else(|| SubGroupOp::from_name(name.strip_prefix("sub_group.")?).map(Op::SubGroup))
        .or_else(|| (name == Query::WorkDim.name()).then_some(Op::Query(Query::WorkDim, 0)))
}

/// For an operation that is written with an operand's type and not its result's, that operand.
fn typed_operand(op: Op) -> Option<usize> {
    match op {
        Op::Compare(_) | Op::Set(_) | Op::Barrier | Op::Any | Op::All | Op::MaskBits => Some(0),
        Op::SubGroup(SubGroupOp::Ballot | SubGroupOp::Barrier) | Op::Birth => Some(0),
        Op::Store(_) | Op::MaskedStore => Some(1),
        Op::Scatter { .. } => Some(3),
        _ => None,
    }
}

/// The type of the result of an operation that is written with type `written`.
fn result_type(op: Op, written: Type) -> Type {
    match op {
        Op::Compare(_) => Type::I1.with_lanes(written.lanes),
        Op::Any | Op::All => Type::I1,
        Op::MaskBits => Type::I64,
        Op::SubGroup(SubGroupOp::Ballot) => Type::I32,
        Op::Gather { .. } => Type::VOID,
        _ if typed_operand(op).is_some() => Type::VOID,
        _ => written,
    }
}
