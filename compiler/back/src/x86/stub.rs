//! A way to call a function that leaves every register as it was.
//!
//! Assumes that no flags are live across a call, and that the callee keeps the registers that C
//! does. It saves all the others whole.

use iced_x86::Code::*;
use iced_x86::OpKind;

use super::assemble::{Assembler, Label};
use super::inst::{CALLER_SAVED, Registers, Size};
use super::operand::{Operand, RSP, Reg};

/// The room for the vector and mask registers, with a vector's for each.
fn vector_bytes(registers: Registers) -> usize {
    registers.vector_bytes() * (registers.vectors().len() + registers.masks().len())
}

/// The stack that a stub takes, with its return address.
pub fn stub_bytes(registers: Registers) -> usize {
    vector_bytes(registers) + 8 * (CALLER_SAVED.len() + 1)
}

/// The callee aligns the stack itself if it needs to.
pub fn saving_stub(asm: &mut Assembler, label: Label, callee: Label) {
    let registers = asm.registers;
    let scalars = CALLER_SAVED.map(|number| Operand::Reg(Reg(number as u8, Size::B64)));
    let vectors = registers.vectors().map(|reg| {
        (Reg(reg.hw_enc() as u8, Size::Full), VEX_Vmovups_ymmm256_ymm, VEX_Vmovups_ymm_ymmm256)
    });
    let masks = registers
        .masks()
        .map(|reg| (Reg(reg.hw_enc() as u8, Size::Mask), VEX_Kmovw_m16_kr, VEX_Kmovw_kr_km16));
    let places = (0..).step_by(registers.vector_bytes()).map(Operand::stack);
    let saved = vectors.chain(masks).zip(places);
    let bytes = Operand::Imm(OpKind::Immediate32to64, vector_bytes(registers) as i64);
    asm.bind(label);
    scalars.iter().for_each(|&reg| asm.put(Push_r64, &[reg]));
    asm.put(Sub_rm64_imm32, &[Operand::Reg(RSP), bytes]);
    saved.clone().for_each(|((reg, store, _), place)| asm.put(store, &[place, Operand::Reg(reg)]));
    asm.call(callee);
    saved.for_each(|((reg, _, load), place)| asm.put(load, &[Operand::Reg(reg), place]));
    asm.put(Add_rm64_imm32, &[Operand::Reg(RSP), bytes]);
    scalars.iter().rev().for_each(|&reg| asm.put(Pop_r64, &[reg]));
    asm.put(Retnq, &[]);
}
