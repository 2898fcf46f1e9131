//! Operands once registers are allocated, and their encoding.

use iced_x86::{Code, Instruction, OpKind, Register};

use super::assemble::Assembler;
use super::evex;
use super::inst::{Registers, Size};

/// A register by its number in the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u8, pub Size);

pub const RSP: Reg = Reg(4, Size::B64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    /// As [`Arg::Under`](super::inst::Arg::Under). It takes no place among the operands.
    Under(Reg, bool),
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
    fn register(self, registers: Registers) -> Register {
        let has_avx512 = registers == Registers::Avx512;
        let first = match self.1 {
            // The four high bytes come between `bl` and `spl`.
            Size::B8 if self.0 >= 4 => Register::AH,
            Size::B8 => Register::AL,
            Size::B16 => Register::AX,
            Size::B32 => Register::EAX,
            Size::B64 => Register::RAX,
            Size::Mask => Register::K0,
            Size::Half if has_avx512 => Register::YMM0,
            Size::Xmm | Size::Half => Register::XMM0,
            Size::Full if has_avx512 => Register::ZMM0,
            Size::Full => Register::YMM0,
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
        let registers = self.registers;
        let register = |reg: Reg| reg.register(registers);
        let is_beyond_vex = |operand: &Operand| {
            operand.reg().is_some_and(|reg| reg.0 >= 16 || matches!(reg.1, Size::Half | Size::Full))
        };
        let widens = registers == Registers::Avx512 && operands.iter().any(is_beyond_vex);
        instruction.set_code(if widens { evex::of(code) } else { code });
        instruction.set_has_lock_prefix(locked);
        let mut at = 0;
        for &operand in operands {
            match operand {
                Operand::Under(mask, clears) => {
                    instruction.set_op_mask(register(mask));
                    instruction.set_zeroing_masking(clears);
                    continue;
                }
                Operand::Reg(reg) => {
                    instruction.set_op_kind(at, OpKind::Register);
                    instruction.set_op_register(at, register(reg));
                }
                Operand::Mem { base, index, scale, offset } => {
                    instruction.set_op_kind(at, OpKind::Memory);
                    instruction.set_memory_base(base.map_or(Register::None, register));
                    instruction.set_memory_index(index.map_or(Register::None, register));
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
            at += 1;
        }
        self.encode(&instruction, constant);
    }
}
