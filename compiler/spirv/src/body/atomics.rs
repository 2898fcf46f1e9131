//! Atomic instructions. All are sequentially consistent, whatever scope and semantics they have.

use heddle_ir::abi::order;
use heddle_ir::{
    self as ir, Annotation, Args, AtomicOp, BinaryOp, CastOp, CompareOp, Space, Value,
};
use smallvec::smallvec;
use spirv::{MemorySemantics, Op, Scope};

use super::{Body, Operation};
use crate::binary::Operands;
use crate::{Checked, unsupported};

/// The index of the value, after the pointer, the scope and the semantics.
const VALUE: usize = 3;

impl Body<'_, '_> {
    pub(super) fn atomic(&mut self, Operation { op, ty, args, .. }: Operation) -> Checked<Args> {
        if op == Op::AtomicFlagTestAndSet {
            let one = self.int(1);
            let old = self.update(AtomicOp::Exchange, ir::Type::I32, args, &[one])?;
            return Ok(smallvec![self.compare_imm(CompareOp::Ne, old, 0)]);
        }
        let ty = ty.ir()?;
        let operation = match op {
            Op::AtomicLoad => AtomicOp::Load,
            Op::AtomicExchange => AtomicOp::Exchange,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
            Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOp::Add,
            Op::AtomicISub | Op::AtomicIDecrement => AtomicOp::Sub,
            Op::AtomicSMin => AtomicOp::SMin,
            Op::AtomicUMin => AtomicOp::UMin,
            Op::AtomicSMax => AtomicOp::SMax,
            Op::AtomicUMax => AtomicOp::UMax,
            Op::AtomicAnd => AtomicOp::And,
            Op::AtomicOr => AtomicOp::Or,
            Op::AtomicXor => AtomicOp::Xor,
            Op::AtomicFAddEXT => AtomicOp::FAdd,
            Op::AtomicFMinEXT => AtomicOp::FMin,
            Op::AtomicFMaxEXT => AtomicOp::FMax,
            _ => return unsupported(),
        };
        let values: Args = match (op, operation) {
            (_, AtomicOp::Load) => Args::new(),
            (Op::AtomicIIncrement | Op::AtomicIDecrement, _) => {
                smallvec![self.func.constant(ty, 1)]
            }
            // It has two semantics, and its comparator comes last.
            (_, AtomicOp::CompareExchange) => {
                smallvec![self.scalar(args, VALUE + 2)?, self.scalar(args, VALUE + 1)?]
            }
            _ => smallvec![self.scalar(args, VALUE)?],
        };
        Ok(smallvec![self.update(operation, ty, args, &values)?])
    }

    pub(super) fn atomic_store(&mut self, op: Op, args: Operands) -> Checked {
        let value = if op == Op::AtomicStore { self.scalar(args, VALUE)? } else { self.int(0) };
        self.update(AtomicOp::Exchange, self.func.ty(value), args, &[value]).map(drop)
    }

    /// The pointer is the first of `args`.
    fn update(
        &mut self,
        op: AtomicOp,
        ty: ir::Type,
        args: Operands,
        values: &[Value],
    ) -> Checked<Value> {
        let pointer = self.scalar(args, 0)?;
        self.check_writable(pointer)?;
        let moves = matches!(op, AtomicOp::Load | AtomicOp::Exchange | AtomicOp::CompareExchange);
        let unit = if moves { ir::Type::int(ty.bits()) } else { ty };
        let mut operands: Args = smallvec![self.untagged(pointer)];
        operands.extend(values.iter().map(|&value| self.cast(CastOp::Bitcast, unit, value)));
        if self.unit.request.options.annotations && !self.is_old_atomic(pointer, args)? {
            let scope = self.memory_scope(args)?;
            self.emit(ir::Op::Annotation(Annotation::Scope), ir::Type::VOID, &[scope]);
            let order = self.memory_order(args)?;
            self.emit(ir::Op::Annotation(Annotation::Order), ir::Type::VOID, &[order]);
        }
        let old = self.emit(ir::Op::Atomic(op), unit, &operands);
        Ok(self.cast(CastOp::Bitcast, ty, old))
    }

    /// The semantics, as a `memory_order`.
    fn memory_order(&mut self, args: Operands) -> Checked<Value> {
        let orders = [
            (MemorySemantics::ACQUIRE, order::ACQUIRE),
            (MemorySemantics::RELEASE, order::RELEASE),
            (MemorySemantics::ACQUIRE_RELEASE, order::ACQ_REL),
            (MemorySemantics::SEQUENTIALLY_CONSISTENT, order::SEQ_CST),
        ];
        let (semantics, mut chosen) = (self.uint(args, 2)?, self.int(order::RELAXED));
        for (bit, order) in orders {
            let masked = self.binary_imm(BinaryOp::And, semantics, bit.bits().into());
            let (is_set, order) = (self.compare_imm(CompareOp::Ne, masked, 0), self.int(order));
            chosen = self.emit(ir::Op::Select, ir::Type::I32, &[is_set, order, chosen]);
        }
        Ok(chosen)
    }

    /// Whether it stands for an atomic of OpenCL C 1.x, which states no scope. The translator
    /// makes those relaxed and of `Workgroup` scope. Those of C11 differ by their generic pointer.
    fn is_old_atomic(&mut self, pointer: Value, args: Operands) -> Checked<bool> {
        let (scope, semantics) = (self.scalar(args, 1)?, self.scalar(args, 2)?);
        Ok(self.unit.notes.may_have_old_atomics
            && self.func.ty(pointer).space() != Some(Space::Generic)
            && self.func.as_const(scope) == Some(Scope::Workgroup as u64)
            && self.func.as_const(semantics) == Some(0))
    }
}
