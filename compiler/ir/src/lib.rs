//! Heddle's intermediate representation. Internal to Heddle: nothing here is a stable interface.
//!
//! A [`Module`] holds functions in typed SSA form with block parameters. Front ends produce
//! *scalar* functions, which describe one work-item: every value has one lane, and a `float4` is
//! four values. The vectorizer produces *group* functions, whose values may have one lane per
//! work-item. Both use the same operations, and no operation but a memory access can trap.

pub mod abi;
mod annotation;
mod builder;
pub mod cfg;
pub mod debug;
pub mod edit;
pub mod eval;
mod function;
pub mod interp;
mod kernel;
pub mod lock_step;
pub mod loops;
mod module;
mod op;
#[cfg(test)]
mod tests;
pub mod text;
mod types;
pub mod verify;

pub use annotation::{Annotation, MemoryScope};
pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use function::{
    Args, Block, BlockData, Edge, Function, Inlining, Inst, Lanes, Slot, SlotData, Terminator,
    Value, Var,
};
pub use kernel::{AccessQualifier, ImageKind, Kernel, Param, ParamKind, TypeQualifiers};
pub use module::{
    FuncId, Global, GlobalId, Loc, Module, Position, Relocation, SourceFile, SubGroupUse,
};
pub use op::{
    Access, AtomicOp, BinaryOp, CastOp, CompareOp, Effect, Op, Query, SubGroupOp, UnaryOp,
};
pub use types::{Scalar, Space, Type};
