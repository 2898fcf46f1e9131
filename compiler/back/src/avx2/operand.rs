//! Operands once registers are allocated, and their encoding.

use iced_x86::{Code, Instruction, OpKind, Register};

use super::assemble::Assembler;
use super::inst::Size;

/// A register by its number in the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u8, pub Size);

pub const RSP: Reg = Reg(4, Size::B64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Mem {
        base: Option<Reg>,
        index: Option<Reg>,
        scale: u8,
        offset: i32,
    },
    /// An entry of the constant pool.
    Constant(u32),
    Imm(OpKind, i64),
}

impl Reg {
    fn register(self) -> Register {
        let first = match self.1 {
            // The four high bytes come between `bl` and `spl`.
            Size::B8 if self.0 >= 4 => Register::AH,
            Size::B8 => Register::AL,
            Size::B16 => Register::AX,
            Size::B32 => Register::EAX,
            Size::B64 => Register::RAX,
            Size::Xmm => Register::XMM0,
            Size::Ymm => Register::YMM0,
        };
        first + u32::from(self.0)
    }
}

impl Operand {
    pub fn stack(offset: i32) -> Self {
        Self::Mem { base: Some(RSP), index: None, scale: 1, offset }
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    /// The same register under another size, or the same memory.
    pub fn resized(self, size: Size) -> Self {
        self.reg().map_or(self, |reg| Self::Reg(Reg(reg.0, size)))
    }
}

impl Assembler {
    pub fn put(&mut self, code: Code, operands: &[Operand]) {
        self.put_locked(code, operands, false);
    }

    pub fn put_locked(&mut self, code: Code, operands: &[Operand], locked: bool) {
        let (mut instruction, mut constant) = (Instruction::default(), None);
        instruction.set_code(code);
        instruction.set_has_lock_prefix(locked);
        for (at, &operand) in (0..).zip(operands) {
            match operand {
                Operand::Reg(reg) => {
                    instruction.set_op_kind(at, OpKind::Register);
                    instruction.set_op_register(at, reg.register());
                }
                Operand::Mem { base, index, scale, offset } => {
                    instruction.set_op_kind(at, OpKind::Memory);
                    instruction.set_memory_base(base.map_or(Register::None, Reg::register));
                    instruction.set_memory_index(index.map_or(Register::None, Reg::register));
                    instruction.set_memory_index_scale(scale.into());
                    instruction.set_memory_displacement64(i64::from(offset) as u64);
                    // A size of 1 asks for the shortest that holds it.
                    instruction.set_memory_displ_size(if base.is_none() {
                        8
                    } else {
                        (offset != 0).into()
                    });
                }
                Operand::Constant(index) => {
                    instruction.set_op_kind(at, OpKind::Memory);
                    instruction.set_memory_base(Register::RIP);
                    instruction.set_memory_displ_size(8);
                    constant = Some(index);
                }
                Operand::Imm(kind, value) => {
                    instruction.set_op_kind(at, kind);
                    instruction.set_immediate_i64(at, value);
                }
            }
        }
        self.encode(&instruction, constant);
    }
}
