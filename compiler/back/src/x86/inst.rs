//! Machine instructions on virtual registers, as the register allocator sees them.

use std::ops::Range;

use heddle_ir::{FuncId, Loc, PrimaryMap};
use iced_x86::{Code, OpKind};
use regalloc2::{Block, Inst as InstIndex, InstRange, Operand, PReg, PRegSet, RegClass, VReg};

use crate::lir::{Loop, LoopData};

/// How much of a register an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    B8,
    B16,
    B32,
    B64,
    Mask,
    Xmm,
    /// Of a vector register.
    Half,
    Full,
}

/// The class of the mask registers.
pub const MASK: RegClass = RegClass::Vector;

/// The vector and mask registers that code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Registers {
    #[default]
    Avx2,
    Avx512,
}

impl Registers {
    pub fn vector_bytes(self) -> usize {
        if self == Self::Avx512 { 64 } else { 32 }
    }

    pub fn vectors(self) -> impl ExactSizeIterator<Item = PReg> + Clone {
        let count = if self == Self::Avx512 { 32 } else { 16 };
        (0..count).map(|number| PReg::new(number, RegClass::Float))
    }

    /// The first cannot mask an instruction, and is left out.
    pub fn masks(self) -> impl ExactSizeIterator<Item = PReg> + Clone {
        (1..if self == Self::Avx512 { 8 } else { 1 }).map(|number| PReg::new(number, MASK))
    }
}

pub const fn gpr(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub const RAX: PReg = gpr(0);
pub const RCX: PReg = gpr(1);
pub const RDX: PReg = gpr(2);
pub const FRAME_POINTER: usize = 5;
/// The registers of a C function's integer arguments.
pub const ARGUMENTS: [PReg; 6] = [gpr(7), gpr(6), RDX, RCX, gpr(8), gpr(9)];
pub const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 6] = [3, 5, 12, 13, 14, 15];

#[derive(Clone, Copy, Debug)]
pub enum Base {
    Reg(VReg),
    /// The function's own memory, apart from spills.
    Frame,
    /// An entry of the constant pool.
    Pool(u32),
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Mem {
    pub base: Base,
    pub index: Option<(VReg, Size)>,
    pub scale: u8,
    pub offset: i32,
}

impl Mem {
    pub fn at(base: Base, offset: i32) -> Self {
        Self { base, index: None, scale: 1, offset }
    }
}

/// An operand, in the order of Intel's syntax.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    Def(VReg, Size),
    /// Written while the inputs are still needed.
    Early(VReg, Size),
    /// Read as the second register and written as the first.
    Modify(VReg, VReg, Size),
    Use(VReg, Size),
    /// A register or its spill slot.
    Any(VReg, Size),
    /// The mask register that an instruction runs under, and whether it clears the other lanes.
    Under(VReg, bool),
    Mem(Mem),
    Imm(OpKind, i64),
    /// An input that the instruction does not name, and likewise an output.
    In(VReg, PReg),
    Out(VReg, PReg),
}

/// A condition, by its number in the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc(pub u8);

impl Cc {
    pub const BELOW: Self = Self(2);
    pub const NOT_BELOW: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const NOT_ABOVE: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const NOT_LESS: Self = Self(13);
    pub const NOT_GREATER: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// What an instruction becomes once it has registers.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Plain(Code),
    /// The same, where the last two operands may change places.
    Commutative(Code),
    /// (result): the instruction with that register as each of this many operands.
    Idiom(Code, u8),
    /// (result, a, b): an `add` if the result has an operand's register, else a `lea`.
    Add,
    /// (operand): the instruction with `cl` as its count.
    Rotate(Code),
    /// (result, float): the bits of a float in a register or in memory.
    FloatBits,
    /// Has no arguments, but two operands: one to write and one to read.
    Copy,
    /// Only defines its operands.
    Nothing,
    /// (result, temporary, address, mask).
    Gather(Code),
    /// (temporary, address, mask, value), with lanes of this many bytes.
    MaskedStore(u8),
    /// (temporary, address, value, result in `rax`): retries until it has stored the outcome of
    /// this instruction, which for a minimum or maximum is a conditional move.
    AtomicLoop {
        code: Code,
        compares: bool,
    },
    /// An instruction with the `lock` prefix.
    Locked(Code),
    Call(FuncId),
    /// A call that saves every register, so that the hot code around it need not.
    ColdCall(FuncId),
    /// Calls the address in `rax`.
    CallHost,
    Jump,
    Branch(Cc),
    Return,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub form: Form,
    pub args: Range<u32>,
    pub operands: Range<u32>,
    pub loc: Loc,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Range<usize>,
    pub params: Vec<VReg>,
    pub jump_args: Vec<VReg>,
    pub succs: smallvec::SmallVec<[Block; 2]>,
    pub preds: smallvec::SmallVec<[Block; 2]>,
    pub cold: bool,
    pub within: Loop,
}

#[derive(Default)]
pub struct Machine {
    pub registers: Registers,
    pub blocks: Vec<BlockData>,
    pub loops: PrimaryMap<Loop, LoopData>,
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    pub operands: Vec<Operand>,
    pub vregs: usize,
    pub frame_bytes: u32,
    pub frame_align: u32,
    /// Some value is a vector, so that vector registers are moved whole.
    pub has_vectors: bool,
    /// `rbp` links the frames, and holds no value.
    pub has_frame_pointer: bool,
}

impl Machine {
    pub fn push(&mut self, form: Form, args: &[Arg]) {
        let (first_arg, first) = (self.args.len() as u32, self.operands.len());
        self.args.extend_from_slice(args);
        let operands = &mut self.operands;
        for &arg in args {
            match arg {
                Arg::Def(reg, _) => operands.push(Operand::reg_def(reg)),
                Arg::Early(reg, _) => operands.push(Operand::reg_temp(reg)),
                Arg::Modify(new, old, _) => {
                    let input = operands.len() - first + 1;
                    operands.extend([Operand::reg_reuse_def(new, input), Operand::reg_use(old)]);
                }
                Arg::Use(reg, _) | Arg::Under(reg, _) => operands.push(Operand::reg_use(reg)),
                Arg::Any(reg, _) => operands.push(Operand::any_use(reg)),
                Arg::Mem(mem) => {
                    if let Base::Reg(base) = mem.base {
                        operands.push(Operand::reg_use(base));
                    }
                    operands.extend(mem.index.map(|index| Operand::reg_use(index.0)));
                }
                Arg::Imm(..) => {}
                Arg::In(reg, fixed) => operands.push(Operand::reg_fixed_use(reg, fixed)),
                Arg::Out(reg, fixed) if matches!(form, Form::AtomicLoop { .. }) => {
                    operands.push(Operand::reg_fixed_def_at_start(reg, fixed));
                }
                Arg::Out(reg, fixed) => operands.push(Operand::reg_fixed_def(reg, fixed)),
            }
        }
        let (args, operands) =
            (first_arg..self.args.len() as u32, first as u32..operands.len() as u32);
        self.insts.push(Inst { form, args, operands, loc: Loc::NONE });
    }
}

impl regalloc2::Function for Machine {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(InstIndex::new(insts.start), InstIndex::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: InstIndex) -> bool {
        matches!(self.insts[inst.index()].form, Form::Return)
    }

    fn is_branch(&self, inst: InstIndex) -> bool {
        matches!(self.insts[inst.index()].form, Form::Jump | Form::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: InstIndex, _: usize) -> &[VReg] {
        &self.blocks[block.index()].jump_args
    }

    fn inst_operands(&self, inst: InstIndex) -> &[Operand] {
        let range = &self.insts[inst.index()].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    fn inst_clobbers(&self, inst: InstIndex) -> PRegSet {
        // A call's result takes `rax`, the first of them.
        let scalars = match self.insts[inst.index()].form {
            Form::Call(_) => &CALLER_SAVED[..],
            Form::CallHost => &CALLER_SAVED[1..],
            _ => return PRegSet::empty(),
        };
        let vectors = self.registers.vectors().chain(self.registers.masks());
        scalars.iter().map(|&number| gpr(number)).chain(vectors).collect()
    }

    fn num_vregs(&self) -> usize {
        self.vregs
    }

    /// In units of 8 bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class != RegClass::Float {
            1
        } else if self.has_vectors {
            self.registers.vector_bytes() / 8
        } else {
            2
        }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
