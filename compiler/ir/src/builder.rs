//! Appends instructions to a function, as given: nothing is folded.

use crate::{
    Access, Args, BinaryOp, Block, CastOp, CompareOp, Edge, FuncId, Function, Inst, Loc, Op,
    Terminator, Type, UnaryOp, Value, Var,
};

pub struct Builder<'f> {
    pub func: &'f mut Function,
    /// Where instructions go.
    pub block: Block,
    /// Given to each new instruction, as is `relaxed`.
    pub loc: Loc,
    pub relaxed: bool,
}

impl<'f> Builder<'f> {
    pub fn at(func: &'f mut Function, block: Block) -> Self {
        Self { func, block, loc: Loc::NONE, relaxed: false }
    }

    pub fn at_entry(func: &'f mut Function) -> Self {
        let entry = func.entry;
        Self::at(func, entry)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = Inst { op, ty, relaxed: self.relaxed, loc: self.loc, args: args.into() };
        self.func.append(self.block, inst)
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.func.constant(ty, value as u64)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.inst(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.inst(Op::Binary(op), self.ty(a), &[a, b])
    }

    pub fn binary_imm(&mut self, op: BinaryOp, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, a, -1)
    }

    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.inst(Op::Compare(op), Type::I1.with_lanes(self.ty(a).lanes), &[a, b])
    }

    pub fn compare_imm(&mut self, op: CompareOp, a: Value, b: i64) -> Value {
        let b = self.int(self.ty(a), b);
        self.compare(op, a, b)
    }

    /// Converts each lane of `a` to the lane type of `to`.
    pub fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        self.inst(Op::Cast(op), to.with_lanes(self.ty(a).lanes), &[a])
    }

    /// Truncates or extends an integer, or leaves it as it is.
    pub fn resize(&mut self, to: Type, signed: bool, a: Value) -> Value {
        match to.bits().cmp(&self.ty(a).bits()) {
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Less => self.cast(CastOp::Trunc, to, a),
            std::cmp::Ordering::Greater if signed => self.cast(CastOp::SExt, to, a),
            std::cmp::Ordering::Greater => self.cast(CastOp::ZExt, to, a),
        }
    }

    /// Reinterprets `a`, unless it already has that lane type.
    pub fn bitcast(&mut self, to: Type, a: Value) -> Value {
        if self.ty(a).scalar == to.scalar { a } else { self.cast(CastOp::Bitcast, to, a) }
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.inst(Op::Select, self.ty(a), &[condition, a, b])
    }

    pub fn splat(&mut self, a: Value, lanes: u8) -> Value {
        self.inst(Op::Splat, self.ty(a).with_lanes(lanes), &[a])
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.inst(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64.with_lanes(self.ty(pointer).lanes), bytes);
        self.ptr_add(pointer, bytes)
    }

    /// A load that is aligned to its lane type.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.inst(Op::Load(Access::aligned(ty.bytes())), ty, &[address])
    }

    /// A store that is aligned to its lane type.
    pub fn store(&mut self, address: Value, value: Value) {
        let access = Access::aligned(self.ty(value).bytes());
        self.inst(Op::Store(access), Type::VOID, &[address, value]);
    }

    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Args {
        let call = self.inst(Op::Call(callee), Type::VOID, args);
        (0..).zip(results).map(|(index, &ty)| self.inst(Op::Result(index), ty, &[call])).collect()
    }

    pub fn get(&mut self, var: Var) -> Value {
        self.inst(Op::Get(var), self.func.vars[var], &[])
    }

    pub fn set(&mut self, var: Var, value: Value) {
        self.inst(Op::Set(var), Type::VOID, &[value]);
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.func.blocks[self.block].term = Terminator::Jump(edge.into());
    }

    pub fn branch(&mut self, condition: Value, yes: impl Into<Edge>, no: impl Into<Edge>) {
        self.func.blocks[self.block].term = Terminator::Branch(condition, [yes.into(), no.into()]);
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.func.blocks[self.block].term = Terminator::Return(values.into());
    }
}
