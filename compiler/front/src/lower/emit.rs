//! Emits instructions and edges, folding constants and dropping what nothing reaches.

use heddle_ir::{
    BinaryOp, Block, CastOp, CompareOp, Edge, Inst, Loc, Op, Terminator, Type, Value, eval,
};
use smallvec::SmallVec;

use super::{Lowerer, Mode};
use crate::source::Pos;

impl Lowerer<'_> {
    pub(super) fn loc_of(&mut self, pos: Pos) -> Loc {
        if self.mode == Mode::User && self.loc.0 != pos {
            self.loc = (pos, self.references.loc(pos));
        }
        self.loc.1
    }

    pub(super) fn inst(&mut self, mut op: Op, ty: Type, args: &[Value]) -> Value {
        if let Some(value) = self.fold(op, ty, args) {
            return value;
        }
        let Some(block) = self.block else { return self.func.undef(ty) };
        if let Op::Store(access) = &mut op {
            access.padding = self.copying_padding;
        }
        let is_arithmetic = matches!(op, Op::Binary(_) | Op::Unary(_) | Op::Mad);
        let relaxed = self.relaxed && is_arithmetic && ty.is_float();
        let inst = Inst { op, ty, relaxed, loc: self.loc_of(self.pos), args: args.into() };
        self.func.append(block, inst)
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        use BinaryOp::*;
        let constant = |index: usize| self.func.as_const(args[index]);
        match op {
            Op::Select => return constant(0).map(|holds| args[if holds != 0 { 1 } else { 2 }]),
            Op::PtrAdd if constant(1) == Some(0) => return Some(args[0]),
            Op::Binary(Mul) if constant(1) == Some(1) => return Some(args[0]),
            Op::Binary(SDiv | UDiv | SRem | URem) if constant(1) == Some(0) => return None,
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Cast(_)
            | Op::Fma
            | Op::Mad
            | Op::PtrAdd => {}
            _ => return None,
        }
        constant(0)?;
        let bits: SmallVec<[u64; 3]> = (0..args.len()).map(constant).collect::<Option<_>>()?;
        let bits = eval::lane(op, ty, self.func.ty(args[0]), &bits)?;
        Some(self.func.constant(ty, bits))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.inst(Op::Binary(op), self.func.ty(a), &[a, b])
    }

    pub(super) fn binary_imm(&mut self, op: BinaryOp, a: Value, b: u64) -> Value {
        let b = self.func.constant(self.func.ty(a), b);
        self.binary(op, a, b)
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.inst(Op::Compare(op), Type::I1, &[a, b])
    }

    pub(super) fn compare_imm(&mut self, op: CompareOp, a: Value, b: u64) -> Value {
        let b = self.func.constant(self.func.ty(a), b);
        self.compare(op, a, b)
    }

    /// Leaves a value that already has the type as it is.
    pub(super) fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        if self.func.ty(a) == to { a } else { self.inst(Op::Cast(op), to, &[a]) }
    }

    pub(super) fn resize(&mut self, to: Type, signed: bool, a: Value) -> Value {
        let widen = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if to.bits() < self.func.ty(a).bits() { CastOp::Trunc } else { widen }, to, a)
    }

    pub(super) fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.inst(Op::PtrAdd, self.func.ty(pointer), &[pointer, bytes])
    }

    pub(super) fn ptr_offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.func.constant(Type::I64, bytes);
        self.ptr_add(pointer, bytes)
    }

    pub(super) fn terminate(&mut self, term: Terminator) {
        if let Some(block) = self.block.take() {
            term.edges().iter().for_each(|edge| self.reached[edge.block] = true);
            self.func.blocks[block].term = term;
        }
    }

    pub(super) fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    pub(super) fn branch(&mut self, condition: Value, yes: impl Into<Edge>, no: impl Into<Edge>) {
        let (yes, no) = (yes.into(), no.into());
        match self.func.as_const(condition) {
            Some(0) => self.jump(no),
            None if yes != no => self.terminate(Terminator::Branch(condition, [yes, no])),
            _ => self.jump(yes),
        }
    }

    /// Goes on in `block`, falling into it from the current one.
    pub(super) fn enter(&mut self, block: Block) {
        self.jump(block);
        self.block = self.reached[block].then_some(block);
    }
}
