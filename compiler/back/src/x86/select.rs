//! Chooses machine instructions for legal code.
//!
//! It works from the last instruction to the first. So it knows which use of a value is the last,
//! and skips an instruction whose users have all absorbed it.
//!
//! Assumes that each definition comes before its uses in the order of the blocks. A load is
//! absorbed only by its one user, in its block, with no write between, and by an instruction that
//! reads no more bytes. A 32-bit value may have anything in the upper half of its register, unless
//! `resolve` knows that its instruction cleared it.

use cranelift_entity::{EntityRef, SecondaryMap};
use heddle_ir::{CastOp, Effect, Loc};
use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use regalloc2::{RegClass, VReg};

use super::Pool;
use super::inst::{ARGUMENTS, Arg, Base, BlockData, Form, MASK, Machine, Mem, Registers, Size};
use crate::lir::{Block, Function, MemoryOp, Op, Stashes, Terminator, Ty, Value};

pub struct Selector<'a> {
    pub func: &'a Function,
    pub uses: &'a SecondaryMap<Value, u32>,
    pub stashes: &'a Stashes,
    pub pool: &'a mut Pool,
    pub machine: Machine,
    pub block: Block,
    /// A later instruction reads the value's register.
    needed: Vec<bool>,
    /// For each instruction, the number of writes before it in its block.
    writes: Vec<u32>,
    /// The same for the current one.
    writes_here: u32,
    /// The place of a load that the current one has absorbed, which is to blame if it faults.
    absorbed_loc: Option<Loc>,
}

pub fn size_of(ty: Ty) -> Size {
    match ty {
        Ty::I32 => Size::B32,
        Ty::I64 => Size::B64,
        Ty::MASK => Size::Mask,
        _ if ty.vector => Size::Full,
        _ => Size::Xmm,
    }
}

pub fn imm8(value: impl std::convert::Into<i64>) -> Arg {
    Arg::Imm(OpKind::Immediate8, value.into())
}

fn class_of(ty: Ty) -> RegClass {
    match ty {
        Ty::MASK => MASK,
        _ if ty.in_vector_register() => RegClass::Float,
        _ => RegClass::Int,
    }
}

pub fn run(
    func: &Function,
    uses: &SecondaryMap<Value, u32>,
    stashes: &Stashes,
    pool: &mut Pool,
    registers: Registers,
) -> Machine {
    let count = func.values.len();
    let machine = Machine {
        registers,
        vregs: count,
        loops: func.loops.clone(),
        frame_bytes: stashes.frame_bytes,
        frame_align: func.frame_align,
        has_vectors: func.values.values().any(|inst| inst.ty.vector),
        insts: Vec::with_capacity(count),
        args: Vec::with_capacity(3 * count),
        operands: Vec::with_capacity(3 * count),
        ..Machine::default()
    };
    let (needed, writes) = (vec![false; count], vec![0; count]);
    let mut selector = Selector {
        func,
        uses,
        stashes,
        pool,
        machine,
        block: func.order[0],
        needed,
        writes,
        writes_here: 0,
        absorbed_loc: None,
    };
    func.order.iter().rev().for_each(|&block| selector.select_block(block));

    let mut machine = selector.machine;
    machine.insts.reverse();
    machine.blocks.reverse();
    let total = machine.insts.len();
    for index in 0..machine.blocks.len() {
        let block = &mut machine.blocks[index];
        block.insts = total - block.insts.end..total - block.insts.start;
        for succ in block.succs.clone() {
            machine.blocks[succ.index()].preds.push(regalloc2::Block::new(index));
        }
    }
    machine
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block) {
        let (func, start) = (self.func, self.machine.insts.len());
        let data = &func.blocks[block];
        self.block = block;
        self.writes_here = 0;
        for &value in &data.insts {
            self.writes[value.index()] = self.writes_here;
            self.writes_here += u32::from(func.values[value].effect == Effect::Writes);
        }
        let jump_args = self.terminator(&data.term);
        self.machine.insts[start..].reverse();
        if let Terminator::Branch(condition, _) = data.term {
            let loc = self.absorbed_loc.take().unwrap_or(func.values[condition].loc);
            self.machine.insts[start..].iter_mut().for_each(|inst| inst.loc = loc);
        }
        for &value in data.insts.iter().rev() {
            let has_effect =
                func.values[value].effect == Effect::Writes || func.ty(value) == Ty::VOID;
            if self.needed[value.index()] || has_effect {
                let first = self.machine.insts.len();
                self.writes_here = self.writes[value.index()];
                self.instruction(value);
                self.machine.insts[first..].reverse();
                let loc = self.absorbed_loc.take().unwrap_or(func.values[value].loc);
                self.machine.insts[first..].iter_mut().for_each(|inst| inst.loc = loc);
            }
        }
        let mut params: Vec<VReg> = data.params.iter().map(|&param| self.def(param)).collect();
        if data.position == 0 {
            assert!(params.len() <= ARGUMENTS.len(), "the entry has too many parameters");
            let args: Vec<Arg> =
                params.drain(..).zip(ARGUMENTS).map(|(reg, at)| Arg::Out(reg, at)).collect();
            self.machine.push(Form::Nothing, &args);
        }
        let number = |&succ: &Block| regalloc2::Block::new(func.blocks[succ].position as usize);

        self.machine.blocks.push(BlockData {
            insts: start..self.machine.insts.len(),
            params,
            jump_args,
            succs: data.term.successors().iter().map(number).collect(),
            preds: Default::default(),
            cold: data.cold,
            within: data.within,
        });
    }

    /// Gives the arguments of a jump.
    fn terminator(&mut self, term: &Terminator) -> Vec<VReg> {
        let (form, args) = match term {
            Terminator::Jump(_, args) => {
                (Form::Jump, args.iter().map(|&arg| self.reg(arg)).collect())
            }
            Terminator::Branch(condition, _) => (Form::Branch(self.flags(*condition)), Vec::new()),
            Terminator::Return => (Form::Return, Vec::new()),
        };
        self.machine.push(form, &[]);
        args
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.func.values[value];
        match inst.op {
            Op::Hold => self.materialize(self.def(value), inst.args[0]),
            Op::Memory { access, .. } => self.access(value, access),
            Op::Stash(_) | Op::Rebuild => self.stash(value),
            Op::Fence => self.emit(Mfence, &[]),
            Op::Call(callee) => {
                let exchange = self.reg(inst.args[0]);
                let form =
                    if self.func.blocks[self.block].cold { Form::ColdCall } else { Form::Call };
                self.machine.push(form(callee), &[Arg::In(exchange, ARGUMENTS[0])]);
            }
            Op::CallHost => {
                let registers = [super::inst::RAX].into_iter().chain(ARGUMENTS);
                let mut args: Vec<Arg> = inst
                    .args
                    .iter()
                    .zip(registers)
                    .map(|(&arg, at)| Arg::In(self.reg(arg), at))
                    .collect();
                args.push(Arg::Out(self.def(value), super::inst::RAX));
                self.machine.push(Form::CallHost, &args);
            }
            Op::Cast(op) => self.cast(value, op),
            Op::Extract(lane) => self.extract(value, lane),
            _ if inst.ty == Ty::MASK => self.mask(value),
            _ if inst.ty.vector && self.has_avx512() => self.avx512(value),
            _ if inst.ty.in_vector_register() => self.vector(value),
            _ => self.integer(value),
        }
    }

    pub fn has_avx512(&self) -> bool {
        self.machine.registers == Registers::Avx512
    }

    pub fn emit(&mut self, code: Code, args: &[Arg]) {
        self.machine.push(Form::Plain(code), args);
    }

    pub fn temp(&mut self, ty: Ty) -> VReg {
        self.machine.vregs += 1;
        VReg::new(self.machine.vregs - 1, class_of(ty))
    }

    pub fn def(&self, value: Value) -> VReg {
        VReg::new(value.index(), class_of(self.func.ty(value)))
    }

    /// The value as an operand that is written.
    pub fn out(&self, value: Value) -> Arg {
        Arg::Def(self.def(value), size_of(self.func.ty(value)))
    }

    /// The value whose register holds this one, past the casts that take no instruction.
    fn resolve(&self, mut value: Value) -> Value {
        loop {
            let inst = &self.func.values[value];
            // Every 32-bit instruction clears the upper half of its register, but for a `cmpxchg`
            // that succeeds.
            let is_clean = |arg| {
                let op = self.func.op(arg);
                !op.is_floating()
                    && !matches!(op, Op::Param | Op::Cast(CastOp::Trunc))
                    && !matches!(op.access(), Some(MemoryOp::Atomic(_)))
            };
            value = match inst.op {
                Op::Cast(CastOp::Trunc) => inst.args[0],
                Op::Cast(CastOp::ZExt) if is_clean(inst.args[0]) => inst.args[0],
                _ => return value,
            };
        }
    }

    /// Whether the current instruction is the last to need the value's register.
    pub fn dies(&self, value: Value) -> bool {
        let value = self.resolve(value);
        let is_local = self.func.loop_of(value) == self.func.blocks[self.block].within;
        self.func.op(value).is_floating() || is_local && !self.needed[value.index()]
    }

    /// Keeps a load from being absorbed.
    pub fn keep(&mut self, value: Value) {
        self.needed[value.index()] |= self.func.values[value].effect == Effect::Reads;
    }

    pub fn is_needed(&self, value: Value) -> bool {
        self.needed[value.index()]
    }

    /// A register that holds the value. Making a constant may change the flags.
    pub fn reg(&mut self, value: Value) -> VReg {
        let value = self.resolve(value);
        if self.func.op(value).is_floating() {
            let reg = self.temp(self.func.ty(value));
            self.materialize(reg, value);
            return reg;
        }
        self.needed[value.index()] = true;
        self.def(value)
    }

    pub fn in_reg(&mut self, value: Value, size: Size) -> Arg {
        Arg::Use(self.reg(value), size)
    }

    /// Whether the current instruction may do the work of this read, whose only user it is.
    fn can_absorb(&self, value: Value) -> bool {
        let inst = &self.func.values[value];
        let is_near = inst.block == self.block && self.writes[value.index()] == self.writes_here;
        inst.effect == Effect::Reads && self.uses[value] == 1 && !self.is_needed(value) && is_near
    }

    /// Whether the current instruction may compute this value, whose only user it is.
    pub fn can_fuse(&self, value: Value) -> bool {
        let inst = &self.func.values[value];
        let is_here = inst.block == self.block && !inst.op.is_floating();
        is_here && inst.effect == Effect::None && self.uses[value] == 1 && !self.is_needed(value)
    }

    /// Whether the value would be a memory operand.
    pub fn is_in_memory(&self, value: Value) -> bool {
        let inst = &self.func.values[value];
        match inst.op {
            Op::Const(_) | Op::Vector(_) => inst.ty.in_vector_register(),
            op => op.access() == Some(MemoryOp::Load) && self.can_absorb(value),
        }
    }

    /// An operand that may be in memory.
    pub fn anywhere(&mut self, value: Value, size: Size) -> Arg {
        match self.func.words(value) {
            _ if !self.is_in_memory(value) => Arg::Any(self.reg(value), size),
            Some(words) => self.pooled(words),
            None => {
                self.absorbed_loc = Some(self.func.values[value].loc);
                Arg::Mem(self.address(value))
            }
        }
    }

    pub fn pooled(&mut self, words: crate::lir::Words) -> Arg {
        Arg::Mem(Mem::at(Base::Pool(self.pool.add(words)), 0))
    }

    /// Orders the operands of a commutative operation so that the second suits memory better:
    /// it is there already, or it is older and so more likely to be spilled.
    pub fn commute(&self, a: Value, b: Value) -> (Value, Value) {
        let rank =
            |value: Value| (self.is_in_memory(value), !self.dies(value), std::cmp::Reverse(value));
        if rank(a) > rank(b) { (b, a) } else { (a, b) }
    }

    fn materialize(&mut self, reg: VReg, value: Value) {
        let ty = self.func.ty(value);
        let out = Arg::Def(reg, size_of(ty));
        match (self.func.op(value), self.func.words(value)) {
            (Op::Frame(offset), _) => {
                self.emit(Lea_r64_m, &[out, Arg::Mem(Mem::at(Base::Frame, offset as i32))])
            }
            (Op::Const(bits), _) if ty == Ty::MASK => self.constant_mask(out, bits as u16),
            (Op::Const(bits), _) if !ty.is_float() => {
                let low = Arg::Def(reg, Size::B32);
                if bits == 0 {
                    self.machine.push(Form::Idiom(Xor_r32_rm32, 2), &[low]);
                } else if u32::try_from(bits).is_ok() {
                    self.emit(Mov_r32_imm32, &[low, Arg::Imm(OpKind::Immediate32, bits as i64)]);
                } else if i32::try_from(bits as i64).is_ok() {
                    self.emit(
                        Mov_rm64_imm32,
                        &[out, Arg::Imm(OpKind::Immediate32to64, bits as i64)],
                    );
                } else {
                    self.emit(Mov_r64_imm64, &[out, Arg::Imm(OpKind::Immediate64, bits as i64)]);
                }
            }
            _ if self.func.is_zero(value) => self.clear(reg),
            _ if self.func.is_ones(value) && !self.has_avx512() => {
                self.machine.push(
                    Form::Idiom(VEX_Vpcmpeqd_ymm_ymm_ymmm256, 3),
                    &[Arg::Def(reg, Size::Full)],
                );
            }
            (_, Some(words)) => {
                let source = self.pooled(words);
                let code =
                    if ty.vector { VEX_Vmovaps_ymm_ymmm256 } else { VEX_Vmovaps_xmm_xmmm128 };
                self.emit(code, &[out, source]);
            }
            _ => self.machine.push(Form::Nothing, &[out]),
        }
    }

    /// Sets a vector register to zero.
    pub fn clear(&mut self, reg: VReg) {
        self.machine.push(Form::Idiom(VEX_Vxorps_xmm_xmm_xmmm128, 3), &[Arg::Def(reg, Size::Xmm)]);
    }
}
