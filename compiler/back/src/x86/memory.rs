//! Instructions that access memory.
//!
//! Assumes x86's ordering of memory, and that a masked instruction does not fault on a lane that is
//! not set, whatever its address. Right because each form touches the bytes of its access and needs
//! no alignment. Every atomic write is locked, so a plain load is sequentially consistent.

use heddle_ir::AtomicOp;
use iced_x86::Code::{self, *};
use iced_x86::OpKind;

use super::inst::{Arg, Base, Form, Mem, RAX, Size};
use super::integer::by_width;
use super::select::{Selector, imm8, size_of};
use crate::lir::{MemoryOp, Op, Ty, Value};

fn load_code(ty: Ty) -> Code {
    match ty {
        Ty::I32 => Mov_r32_rm32,
        Ty::I64 => Mov_r64_rm64,
        Ty::F32 => VEX_Vmovss_xmm_m32,
        Ty::F64 => VEX_Vmovsd_xmm_m64,
        _ => VEX_Vmovups_ymm_ymmm256,
    }
}

fn broadcast_code(ty: Ty) -> Code {
    by_width(ty, [VEX_Vbroadcastss_ymm_m32, VEX_Vbroadcastsd_ymm_m64])
}

impl Selector<'_> {
    /// The address of an access.
    pub fn address(&mut self, access: Value) -> Mem {
        let inst = &self.func.values[access];
        let Op::Memory { scale, offset, .. } = inst.op else { unreachable!("it is an access") };
        let (base, index) = (inst.args[0], inst.args[1]);
        let framed = match self.func.op(base) {
            Op::Frame(start) => offset.checked_add_unsigned(start).filter(|sum| *sum < 1 << 30),
            _ => None,
        };
        let mut mem = match framed {
            Some(offset) => Mem::at(Base::Frame, offset),
            None => Mem::at(Base::Reg(self.reg(base)), offset),
        };
        if self.func.op(index) != Op::Const(0) {
            mem.index = Some((self.reg(index), size_of(self.func.ty(index))));
            mem.scale = scale;
        }
        mem
    }

    pub fn access(&mut self, value: Value, access: MemoryOp) {
        let (ty, operands) = (self.func.ty(value), &self.func.values[value].args[2..]);
        let (mem, out) = (self.address(value), self.out(value));
        let (memory, low) = (Arg::Mem(mem), Arg::Def(self.def(value), Size::Xmm));
        match access {
            MemoryOp::Load => self.emit(load_code(ty), &[out, memory]),
            MemoryOp::Extend { bytes, signed } => {
                let codes = if ty.vector {
                    [
                        [VEX_Vpmovzxbd_ymm_xmmm64, VEX_Vpmovzxwd_ymm_xmmm128],
                        [VEX_Vpmovsxbd_ymm_xmmm64, VEX_Vpmovsxwd_ymm_xmmm128],
                    ]
                } else {
                    [[Movzx_r32_rm8, Movzx_r32_rm16], [Movsx_r32_rm8, Movsx_r32_rm16]]
                };
                self.emit(codes[usize::from(signed)][usize::from(bytes) - 1], &[out, memory]);
            }
            MemoryOp::Broadcast => self.emit(broadcast_code(ty), &[out, memory]),
            MemoryOp::BroadcastQuad => self.emit(VEX_Vbroadcastf128_ymm_m128, &[out, memory]),
            MemoryOp::LoadLow(4) => self.emit(VEX_Vmovss_xmm_m32, &[low, memory]),
            MemoryOp::LoadLow(8) => self.emit(VEX_Vmovsd_xmm_m64, &[low, memory]),
            MemoryOp::LoadLow(32) => {
                self.emit(
                    EVEX_Vmovups_ymm_k1z_ymmm256,
                    &[Arg::Def(self.def(value), Size::Half), memory],
                );
            }
            MemoryOp::LoadLow(_) => self.emit(VEX_Vmovups_xmm_xmmm128, &[low, memory]),
            MemoryOp::LoadPiece { bytes, at } => {
                let (code, size) = match bytes {
                    1 => (VEX_Vpinsrb_xmm_xmm_r32m8_imm8, Size::Xmm),
                    2 => (VEX_Vpinsrw_xmm_xmm_r32m16_imm8, Size::Xmm),
                    4 => (VEX_Vpinsrd_xmm_xmm_rm32_imm8, Size::Xmm),
                    8 => (VEX_Vpinsrq_xmm_xmm_rm64_imm8, Size::Xmm),
                    _ => (VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, Size::Full),
                };
                let rest = self.in_reg(operands[0], size);
                self.emit(code, &[Arg::Def(self.def(value), size), rest, memory, imm8(at)]);
            }
            MemoryOp::MaskedLoad(bytes) if self.has_avx512() => {
                let code = match bytes {
                    1 => EVEX_Vpmovzxbd_zmm_k1z_xmmm128,
                    2 => EVEX_Vpmovzxwd_zmm_k1z_ymmm256,
                    4 => EVEX_Vmovups_zmm_k1z_zmmm512,
                    _ => EVEX_Vmovupd_zmm_k1z_zmmm512,
                };
                let under = Arg::Under(self.reg(operands[0]), true);
                self.emit(code, &[out, under, memory]);
            }
            MemoryOp::MaskedLoad(_) => {
                let mask = self.in_reg(operands[0], Size::Full);
                let code = by_width(ty, [VEX_Vmaskmovps_ymm_ymm_m256, VEX_Vmaskmovpd_ymm_ymm_m256]);
                self.emit(code, &[out, mask, memory]);
            }
            MemoryOp::Gather { wide_index } => self.gather(value, mem, wide_index),
            MemoryOp::Store => {
                let ty = self.func.ty(operands[0]);
                let bytes =
                    if ty.vector { self.func.register_bytes() } else { ty.bits() as u8 / 8 };
                self.store(mem, operands[0], bytes, 0);
            }
            MemoryOp::StorePiece { bytes, at } => self.store(mem, operands[0], bytes, at),
            MemoryOp::MaskedStore(bytes) if self.has_avx512() => {
                let code = match bytes {
                    1 => EVEX_Vpmovdb_xmmm128_k1z_zmm,
                    2 => EVEX_Vpmovdw_ymmm256_k1z_zmm,
                    4 => EVEX_Vmovups_zmmm512_k1z_zmm,
                    _ => EVEX_Vmovupd_zmmm512_k1z_zmm,
                };
                let under = Arg::Under(self.reg(operands[1]), false);
                let data = self.in_reg(operands[0], Size::Full);
                self.emit(code, &[memory, under, data]);
            }
            MemoryOp::MaskedStore(bytes) => {
                let [data, mask] = [0, 1].map(|index| self.in_reg(operands[index], Size::Full));
                let bits = Arg::Early(self.temp(Ty::I32), Size::B32);
                self.machine.push(Form::MaskedStore(bytes), &[bits, memory, mask, data]);
            }
            MemoryOp::Atomic(op) => self.atomic(value, op, memory),
            MemoryOp::Prefetch => self.emit(Prefetcht0_m8, &[memory]),
        }
    }

    fn gather(&mut self, value: Value, mut mem: Mem, wide_index: bool) {
        let (code, size, index_size) = match (self.func.ty(value).is_64_bit(), wide_index) {
            (false, false) => (VEX_Vpgatherdd_ymm_vm32y_ymm, Size::Full, Size::Full),
            (false, true) => (VEX_Vpgatherqd_xmm_vm64y_xmm, Size::Half, Size::Full),
            (true, false) => (VEX_Vpgatherdq_ymm_vm32x_ymm, Size::Full, Size::Half),
            (true, true) => (VEX_Vpgatherqq_ymm_vm64y_ymm, Size::Full, Size::Full),
        };
        mem.index = mem.index.map(|index| (index.0, index_size));
        let (mask_ty, mask_size) =
            if self.has_avx512() { (Ty::MASK, Size::Mask) } else { (Ty::I32S, size) };
        let mask = self.anywhere(self.func.arg(value, 2), mask_size);
        let outputs =
            [Arg::Early(self.def(value), size), Arg::Early(self.temp(mask_ty), mask_size)];
        self.machine.push(Form::Gather(code), &[outputs[0], outputs[1], Arg::Mem(mem), mask]);
    }

    /// Stores piece `at` of the value's pieces of this size.
    fn store(&mut self, mem: Mem, value: Value, bytes: u8, at: u8) {
        if !self.func.ty(value).in_vector_register() {
            return self.store_integer(mem, value, bytes);
        }
        let (code, size, takes_index) = match (bytes, at) {
            (1, _) => (VEX_Vpextrb_r32m8_xmm_imm8, Size::Xmm, true),
            (2, _) => (VEX_Vpextrw_r32m16_xmm_imm8, Size::Xmm, true),
            (4, 0) => (VEX_Vmovss_m32_xmm, Size::Xmm, false),
            (4, _) => (VEX_Vextractps_rm32_xmm_imm8, Size::Xmm, true),
            (8, 0) => (VEX_Vmovsd_m64_xmm, Size::Xmm, false),
            (8, _) => (VEX_Vmovhps_m64_xmm, Size::Xmm, false),
            (16, 0) => (VEX_Vmovups_xmmm128_xmm, Size::Xmm, false),
            (16, _) => (VEX_Vextractf128_xmmm128_ymm_imm8, Size::Full, true),
            _ if bytes == self.func.register_bytes() => {
                (VEX_Vmovups_ymmm256_ymm, Size::Full, false)
            }
            (_, 0) => (EVEX_Vmovups_ymmm256_k1z_ymm, Size::Half, false),
            _ => (EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8, Size::Full, true),
        };
        let source = self.in_reg(value, size);
        self.emit(code, &[Arg::Mem(mem), source, imm8(at)][..2 + usize::from(takes_index)]);
    }

    fn store_integer(&mut self, mem: Mem, value: Value, bytes: u8) {
        let (from_register, size, from_constant, kind) = match bytes {
            1 => (Mov_rm8_r8, Size::B8, Mov_rm8_imm8, OpKind::Immediate8),
            2 => (Mov_rm16_r16, Size::B16, Mov_rm16_imm16, OpKind::Immediate16),
            4 => (Mov_rm32_r32, Size::B32, Mov_rm32_imm32, OpKind::Immediate32),
            _ => (Mov_rm64_r64, Size::B64, Mov_rm64_imm32, OpKind::Immediate32to64),
        };
        let (code, source) = match self.small(value) {
            Some(constant) => (from_constant, Arg::Imm(kind, constant.into())),
            None => (from_register, self.in_reg(value, size)),
        };
        self.emit(code, &[Arg::Mem(mem), source]);
    }

    pub fn stash(&mut self, value: Value) {
        let inst = &self.func.values[value];
        let place = |stash| Mem::at(Base::Frame, self.stashes.offsets[&stash] as i32);
        match inst.op {
            Op::Stash(bytes) => self.store(place(value), inst.args[0], bytes, 0),
            _ => self
                .emit(broadcast_code(inst.ty), &[self.out(value), Arg::Mem(place(inst.args[0]))]),
        }
    }

    fn atomic(&mut self, value: Value, op: AtomicOp, memory: Arg) {
        let (ty, result) = (self.func.ty(value), self.def(value));
        if op == AtomicOp::Load {
            return self.emit(load_code(ty), &[self.out(value), memory]);
        }
        let (size, mut operand) = (size_of(ty), self.reg(self.func.arg(value, 2)));
        let (blind, step) = match op {
            AtomicOp::Exchange => {
                let code = by_width(ty, [Xchg_rm32_r32, Xchg_rm64_r64]);
                return self.emit(code, &[memory, Arg::Modify(result, operand, size)]);
            }
            AtomicOp::CompareExchange => {
                let new = self.in_reg(self.func.arg(value, 3), size);
                let form = Form::Locked(by_width(ty, [Cmpxchg_rm32_r32, Cmpxchg_rm64_r64]));
                return self
                    .machine
                    .push(form, &[memory, new, Arg::In(operand, RAX), Arg::Out(result, RAX)]);
            }
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::Load => {
                if op == AtomicOp::Sub {
                    let positive = std::mem::replace(&mut operand, self.temp(ty));
                    self.emit(
                        by_width(ty, [Neg_rm32, Neg_rm64]),
                        &[Arg::Modify(operand, positive, size)],
                    );
                }
                let form = Form::Locked(by_width(ty, [Xadd_rm32_r32, Xadd_rm64_r64]));
                return self.machine.push(form, &[memory, Arg::Modify(result, operand, size)]);
            }
            AtomicOp::And => (Some([And_rm32_r32, And_rm64_r64]), [And_r32_rm32, And_r64_rm64]),
            AtomicOp::Or => (Some([Or_rm32_r32, Or_rm64_r64]), [Or_r32_rm32, Or_r64_rm64]),
            AtomicOp::Xor => (Some([Xor_rm32_r32, Xor_rm64_r64]), [Xor_r32_rm32, Xor_r64_rm64]),
            AtomicOp::SMin => (None, [Cmovg_r32_rm32, Cmovg_r64_rm64]),
            AtomicOp::SMax => (None, [Cmovl_r32_rm32, Cmovl_r64_rm64]),
            AtomicOp::UMin => (None, [Cmova_r32_rm32, Cmova_r64_rm64]),
            AtomicOp::UMax => (None, [Cmovb_r32_rm32, Cmovb_r64_rm64]),
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => {
                unreachable!("the optimizer makes a loop of it")
            }
        };
        let operand = Arg::Use(operand, size);
        if let Some(codes) = blind.filter(|_| !self.is_needed(value)) {
            return self.machine.push(Form::Locked(by_width(ty, codes)), &[memory, operand]);
        }
        let form = Form::AtomicLoop { code: by_width(ty, step), compares: blind.is_none() };
        let new = Arg::Early(self.temp(ty), size);
        self.machine.push(form, &[new, memory, operand, Arg::Out(result, RAX)]);
    }
}
