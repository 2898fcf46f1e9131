//! Adapters between Microsoft's calling convention and System V's, which generated functions use on
//! every system. One goes around the entry, and one around each call of the host.
//!
//! Assumes up to six integer arguments, and a stack that is aligned at a call. Right because
//! Microsoft's callee keeps all that System V's does, and the entry's adapter saves the rest: `rsi`,
//! `rdi` and the low halves of ten vector registers. Both keep a frame pointer, for unwinding.

use iced_x86::Code::*;
use iced_x86::OpKind;

use super::assemble::{Assembler, Label};
use super::inst::Size;
use super::operand::{Operand, RSP, Reg};

/// Where a caller leaves the fifth argument, past the room that the callee may use for the first four.
const FIFTH_ARGUMENT: i32 = 32;
const KEPT_VECTORS: std::ops::Range<u8> = 6..16;
const ENTRY_FRAME: i32 = 16 * (KEPT_VECTORS.end - KEPT_VECTORS.start) as i32 + 16;
const HOST_FRAME: i32 = FIFTH_ARGUMENT + 16;
/// A return address and a frame pointer.
const LINKAGE: i32 = 16;

/// The stack that the two take together.
pub const STACK_BYTES: usize = (ENTRY_FRAME + HOST_FRAME + 2 * LINKAGE) as usize;

const RAX: Operand = register(0);
const RCX: Operand = register(1);
const RDX: Operand = register(2);
const RBP: Operand = register(5);
const RSI: Operand = register(6);
const RDI: Operand = register(7);
const R8: Operand = register(8);
const R9: Operand = register(9);

/// For each of the first four arguments, System V's register and Microsoft's. Either way, no copy
/// overwrites what a later one reads: in this order towards System V, and in reverse towards Microsoft.
const ARGUMENTS: [[Operand; 2]; 4] = [[RDI, RCX], [RSI, RDX], [RDX, R8], [RCX, R9]];
/// System V has these for the fifth and the sixth.
const LAST_ARGUMENTS: [(Operand, i32); 2] = [(R8, FIFTH_ARGUMENT), (R9, FIFTH_ARGUMENT + 8)];

const fn register(number: u8) -> Operand {
    Operand::Reg(Reg(number, Size::B64))
}

fn enter(asm: &mut Assembler, frame: i32) {
    asm.put(Push_r64, &[RBP]);
    asm.put(Mov_rm64_r64, &[RBP, Operand::Reg(RSP)]);
    let bytes = Operand::Imm(OpKind::Immediate32to64, frame.into());
    asm.put(Sub_rm64_imm32, &[Operand::Reg(RSP), bytes]);
}

fn leave(asm: &mut Assembler) {
    asm.put(Leaveq, &[]);
    asm.put(Retnq, &[]);
}

/// Takes a call from the host, and passes it on to `entry`.
pub fn entry_adapter(asm: &mut Assembler, entry: Label) {
    let vectors = KEPT_VECTORS.map(|number| {
        let register = Operand::Reg(Reg(number, Size::Xmm));
        (register, 16, VEX_Vmovups_xmmm128_xmm, VEX_Vmovups_xmm_xmmm128)
    });
    let mut saved = Vec::new();
    let mut offset = 0;
    for (register, bytes, store, load) in
        vectors.chain([RSI, RDI].map(|register| (register, 8, Mov_rm64_r64, Mov_r64_rm64)))
    {
        saved.push((register, Operand::stack(offset), store, load));
        offset += bytes;
    }

    enter(asm, ENTRY_FRAME);
    for &(register, place, store, _) in &saved {
        asm.put(store, &[place, register]);
    }
    for [own, microsofts] in ARGUMENTS {
        asm.put(Mov_r64_rm64, &[own, microsofts]);
    }
    // A caller with fewer arguments has some other part of its frame there.
    for (own, offset) in LAST_ARGUMENTS {
        asm.put(Mov_r64_rm64, &[own, Operand::stack(ENTRY_FRAME + LINKAGE + offset)]);
    }
    asm.call(entry);
    for &(register, place, _, load) in &saved {
        asm.put(load, &[register, place]);
    }
    leave(asm);
}

/// Takes a call from generated code, and passes it on to the address in `rax`.
pub fn host_adapter(asm: &mut Assembler) {
    enter(asm, HOST_FRAME);
    for (own, offset) in LAST_ARGUMENTS {
        asm.put(Mov_rm64_r64, &[Operand::stack(offset), own]);
    }
    for [own, microsofts] in ARGUMENTS.into_iter().rev() {
        asm.put(Mov_r64_rm64, &[microsofts, own]);
    }
    asm.put(Call_rm64, &[RAX]);
    leave(asm);
}
