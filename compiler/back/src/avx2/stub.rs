//! A way to call a function that leaves every register as it was.

use iced_x86::Code::*;
use iced_x86::OpKind;

use super::assemble::{Assembler, Label};
use super::inst::{CALLER_SAVED, Size, VECTOR_REGISTERS};
use super::operand::{Operand, RSP, Reg};

const VECTOR_BYTES: usize = 32 * VECTOR_REGISTERS;
/// The stack that a stub takes, with its return address.
pub const STUB_BYTES: usize = VECTOR_BYTES + 8 * (CALLER_SAVED.len() + 1);

/// The callee aligns the stack itself if it needs to.
pub fn saving_stub(asm: &mut Assembler, label: Label, callee: Label) {
    let scalars = CALLER_SAVED.map(|number| Operand::Reg(Reg(number as u8, Size::B64)));
    let vectors = (0..VECTOR_REGISTERS as u8).map(|number| {
        (Operand::Reg(Reg(number, Size::Ymm)), Operand::stack(32 * i32::from(number)))
    });
    let room = [Operand::Reg(RSP), Operand::Imm(OpKind::Immediate32to64, VECTOR_BYTES as i64)];
    asm.bind(label);
    scalars.iter().for_each(|&reg| asm.put(Push_r64, &[reg]));
    asm.put(Sub_rm64_imm32, &room);
    vectors.clone().for_each(|(reg, place)| asm.put(VEX_Vmovups_ymmm256_ymm, &[place, reg]));
    asm.call(callee);
    vectors.for_each(|(reg, place)| asm.put(VEX_Vmovups_ymm_ymmm256, &[reg, place]));
    asm.put(Add_rm64_imm32, &room);
    scalars.iter().rev().for_each(|&reg| asm.put(Pop_r64, &[reg]));
    asm.put(Retnq, &[]);
}
