//! Emits operations, checking their types and folding constants.
//!
//! An operation that cannot be emitted gives `Undef`, and fails the instruction that it is for.

use heddle_front::Signature;
use heddle_ir::{
    Args, BinaryOp, Block, CastOp, CompareOp, Edge, FuncId, GlobalId, Inst, Loc, Op, Terminator,
    Type, Value, eval, verify,
};
use smallvec::SmallVec;

use super::{Body, Operand};
use crate::{Checked, require, types};

/// An argument of a built-in function: its type in OpenCL C, and its components.
pub(super) type Argument<'v> = (&'v str, &'v [Value]);

impl Body<'_, '_> {
    pub(super) fn here(&mut self) -> Loc {
        *self.loc.get_or_insert_with(|| self.unit.loc(self.inst, self.line))
    }

    pub(super) fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        if self.problem.is_some() {
            return self.func.undef(ty);
        }
        if !matches!(op, Op::Result(_)) && !verify::operation(&self.func, op, ty, &types) {
            let types: Vec<String> = types.iter().map(Type::to_string).collect();
            self.problem = Some(format!("it cannot take operands of ({})", types.join(", ")));
            return self.func.undef(ty);
        }
        self.problem = self.unit.spend(1).err();
        self.fold(op, ty, args).unwrap_or_else(|| {
            let is_arithmetic = matches!(op, Op::Binary(_) | Op::Unary(_) | Op::Mad);
            let relaxed = self.relaxed && ty.is_float() && is_arithmetic;
            let inst = Inst { op, ty, relaxed, loc: self.here(), args: args.into() };
            self.func.append(self.block, inst)
        })
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let constant = |index: usize| self.func.as_const(*args.get(index)?);
        match op {
            Op::Select => return constant(0).map(|holds| args[if holds != 0 { 1 } else { 2 }]),
            Op::PtrAdd if constant(1) == Some(0) => return Some(args[0]),
            Op::Binary(BinaryOp::Mul) if constant(1) == Some(1) => return Some(args[0]),
            _ => constant(0)?,
        };
        let bits: SmallVec<[u64; 3]> = (0..args.len()).map(constant).collect::<Option<_>>()?;
        let bits = eval::lane(op, ty, self.func.ty(args[0]), &bits)?;
        Some(self.func.constant(ty, bits))
    }

    pub(super) fn int(&mut self, value: u32) -> Value {
        self.func.constant(Type::I32, value.into())
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.func.ty(a), &[a, b])
    }

    pub(super) fn binary_imm(&mut self, op: BinaryOp, a: Value, b: u64) -> Value {
        let b = self.func.constant(self.func.ty(a), b);
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, a: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, a, u64::MAX)
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op), Type::I1, &[a, b])
    }

    pub(super) fn compare_imm(&mut self, op: CompareOp, a: Value, b: u64) -> Value {
        let b = self.func.constant(self.func.ty(a), b);
        self.compare(op, a, b)
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.func.ty(yes), &[condition, yes, no])
    }

    /// Leaves a value that already has the type as it is.
    pub(super) fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        if self.func.ty(a) == to { a } else { self.emit(Op::Cast(op), to, &[a]) }
    }

    pub(super) fn resize(&mut self, to: Type, signed: bool, a: Value) -> Value {
        let widen = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if to.bits() < self.func.ty(a).bits() { CastOp::Trunc } else { widen }, to, a)
    }

    /// The same bits as an integer.
    pub(super) fn bits(&mut self, a: Value) -> Value {
        self.cast(CastOp::Bitcast, Type::int(self.func.ty(a).bits()), a)
    }

    /// The form in which a component is computed with, which differs only for a `half`.
    pub(super) fn widen(&mut self, ty: &types::Type, a: Value) -> Value {
        if ty.is_half() { self.cast(CastOp::FromHalf, Type::F32, a) } else { a }
    }

    /// The reverse of [`Self::widen`].
    pub(super) fn narrow(&mut self, ty: &types::Type, a: Value) -> Value {
        if ty.is_half() { self.cast(CastOp::ToHalf, Type::I16, a) } else { a }
    }

    pub(super) fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, self.func.ty(pointer), &[pointer, bytes])
    }

    pub(super) fn ptr_offset(&mut self, pointer: Value, bytes: u64) -> Value {
        let bytes = self.func.constant(Type::I64, bytes);
        self.ptr_add(pointer, bytes)
    }

    /// Advances a pointer by a signed number of elements.
    pub(super) fn ptr_index(&mut self, pointer: Value, index: Value, size: u64) -> Value {
        let index = self.resize(Type::I64, true, index);
        let bytes = self.binary_imm(BinaryOp::Mul, index, size);
        self.ptr_add(pointer, bytes)
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Value {
        self.func.floating(Op::Global(id), Type::ptr(self.unit.module.globals[id].space))
    }

    pub(super) fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Args {
        let call = self.emit(Op::Call(callee), Type::VOID, args);
        (0..=u16::MAX)
            .zip(results)
            .map(|(at, &ty)| self.emit(Op::Result(at), ty, &[call]))
            .collect()
    }

    /// Calls the overload of a built-in function of OpenCL C that has exactly these parameters.
    pub(super) fn library(&mut self, name: &str, args: &[Argument], results: &[Type]) -> Args {
        let params = args.iter().map(|(ty, _)| (*ty).to_owned()).collect();
        let signature = Signature { name: name.into(), params };
        let callee = self.unit.library.want(signature, self.inst, results);
        let values: Args = args.iter().flat_map(|(_, values)| values.iter().copied()).collect();
        self.call(callee, &values, results)
    }

    /// [`Self::library`] for a scalar result.
    pub(super) fn library_one(&mut self, name: &str, args: &[Argument], result: Type) -> Value {
        self.library(name, args, &[result])[0]
    }

    /// Runs `work` on each component of some scalars or vectors, which have as many as `ty`.
    pub(super) fn componentwise(
        &mut self,
        ty: &types::Type,
        operands: &[Operand],
        mut work: impl FnMut(&mut Self, &[Value]) -> Checked<Value>,
    ) -> Checked<Args> {
        ty.ir()?;
        let fits = |it: &Operand| it.parts.len() as u64 == ty.leaves && it.ty.ir().is_ok();
        require!(operands.iter().all(fits), "an operand has the wrong number of components");
        let component = |lane: usize| {
            work(self, &operands.iter().map(|operand| operand.parts[lane]).collect::<Args>())
        };
        (0..ty.leaves as usize).map(component).collect()
    }

    pub(super) fn jump(&mut self, edge: impl Into<Edge>) {
        self.func.blocks[self.block].term = Terminator::Jump(edge.into());
    }

    pub(super) fn branch(&mut self, condition: Value, yes: impl Into<Edge>, no: impl Into<Edge>) {
        let (yes, no) = (yes.into(), no.into());
        self.func.blocks[self.block].term = if yes == no {
            Terminator::Jump(yes)
        } else {
            Terminator::Branch(condition, [yes, no])
        };
    }

    /// Runs `side` with `true` where the condition holds, and with `false` elsewhere.
    pub(super) fn either(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Self, bool) -> Args,
    ) -> Args {
        let [yes, no, done]: [Block; 3] = std::array::from_fn(|_| self.func.add_block());
        self.branch(condition, yes, no);
        let mut args = Args::new();
        for (block, holds) in [(yes, true), (no, false)] {
            self.block = block;
            args = side(self, holds);
            self.jump(Edge::new(done, &args));
        }
        self.block = done;
        args.iter().map(|&arg| self.func.add_param(done, self.func.ty(arg))).collect()
    }
}
