//! Instructions on general registers and flags.
//!
//! Assumes truth values of 0 or 1, and divisors that cannot trap. Flags are right because each user
//! sets them anew after its operands are made, and the moves that spilling and allocation put
//! between change none. A comparison that is made more than once absorbs no load.

use heddle_ir::{BinaryOp, CastOp, CompareOp, UnaryOp};
use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use regalloc2::VReg;

use super::inst::{Arg, Base, Cc, Form, Mem, RAX, RCX, RDX, Size};
use super::select::{Selector, imm8, size_of};
use crate::lir::{Op, Ty, Value};

/// Picks the form for 32-bit or for 64-bit lanes.
pub fn by_width<T: Copy>(ty: Ty, forms: [T; 2]) -> T {
    forms[usize::from(ty.is_64_bit())]
}

/// With a register or memory, an 8-bit constant, and a 32-bit constant as the last operand.
type Forms = [[Code; 2]; 3];

const SUB: Forms = [
    [Sub_r32_rm32, Sub_r64_rm64],
    [Sub_rm32_imm8, Sub_rm64_imm8],
    [Sub_rm32_imm32, Sub_rm64_imm32],
];
const AND: Forms = [
    [And_r32_rm32, And_r64_rm64],
    [And_rm32_imm8, And_rm64_imm8],
    [And_rm32_imm32, And_rm64_imm32],
];
const OR: Forms =
    [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm8, Or_rm64_imm8], [Or_rm32_imm32, Or_rm64_imm32]];
const XOR: Forms = [
    [Xor_r32_rm32, Xor_r64_rm64],
    [Xor_rm32_imm8, Xor_rm64_imm8],
    [Xor_rm32_imm32, Xor_rm64_imm32],
];
const CMP: Forms = [
    [Cmp_r32_rm32, Cmp_r64_rm64],
    [Cmp_rm32_imm8, Cmp_rm64_imm8],
    [Cmp_rm32_imm32, Cmp_rm64_imm32],
];
const MUL: Forms = [
    [Imul_r32_rm32, Imul_r64_rm64],
    [Imul_r32_rm32_imm8, Imul_r64_rm64_imm8],
    [Imul_r32_rm32_imm32, Imul_r64_rm64_imm32],
];
pub const ADD: Forms = [
    [Add_r32_rm32, Add_r64_rm64],
    [Add_rm32_imm8, Add_rm64_imm8],
    [Add_rm32_imm32, Add_rm64_imm32],
];

/// The shortest of the forms that takes this constant, and the kind of its operand.
pub fn with_constant(forms: Forms, ty: Ty, constant: i64) -> (Code, OpKind) {
    if i8::try_from(constant).is_ok() {
        (by_width(ty, forms[1]), by_width(ty, [OpKind::Immediate8to32, OpKind::Immediate8to64]))
    } else {
        (by_width(ty, forms[2]), by_width(ty, [OpKind::Immediate32, OpKind::Immediate32to64]))
    }
}

/// The instruction that sets a byte by a condition, and those that move by it.
fn conditional(cc: Cc) -> (Code, [Code; 2]) {
    match cc {
        Cc::BELOW => (Setb_rm8, [Cmovb_r32_rm32, Cmovb_r64_rm64]),
        Cc::NOT_BELOW => (Setae_rm8, [Cmovae_r32_rm32, Cmovae_r64_rm64]),
        Cc::EQUAL => (Sete_rm8, [Cmove_r32_rm32, Cmove_r64_rm64]),
        Cc::NOT_EQUAL => (Setne_rm8, [Cmovne_r32_rm32, Cmovne_r64_rm64]),
        Cc::NOT_ABOVE => (Setbe_rm8, [Cmovbe_r32_rm32, Cmovbe_r64_rm64]),
        Cc::ABOVE => (Seta_rm8, [Cmova_r32_rm32, Cmova_r64_rm64]),
        Cc::LESS => (Setl_rm8, [Cmovl_r32_rm32, Cmovl_r64_rm64]),
        Cc::NOT_LESS => (Setge_rm8, [Cmovge_r32_rm32, Cmovge_r64_rm64]),
        Cc::NOT_GREATER => (Setle_rm8, [Cmovle_r32_rm32, Cmovle_r64_rm64]),
        _ => (Setg_rm8, [Cmovg_r32_rm32, Cmovg_r64_rm64]),
    }
}

impl Selector<'_> {
    /// A constant that fits in an instruction.
    pub fn small(&self, value: Value) -> Option<i32> {
        self.func.signed(value)?.try_into().ok()
    }

    /// The form that suits a last operand, and that operand.
    fn last_operand(&mut self, forms: Forms, ty: Ty, value: Value) -> (Code, Arg) {
        let Some(constant) = self.small(value) else {
            return (by_width(ty, forms[0]), self.anywhere(value, size_of(ty)));
        };
        let (code, kind) = with_constant(forms, ty, constant.into());
        (code, Arg::Imm(kind, constant.into()))
    }

    /// The result as an operand that starts as `a`.
    fn modify(&mut self, result: Value, a: Value) -> Arg {
        Arg::Modify(self.def(result), self.reg(a), size_of(self.func.ty(result)))
    }

    pub fn integer(&mut self, value: Value) {
        let inst = &self.func.values[value];
        let (ty, size, out, a) = (inst.ty, size_of(inst.ty), self.out(value), inst.args[0]);
        let (code, source) = match inst.op {
            Op::Unary(UnaryOp::Bswap) => {
                let operand = self.modify(value, a);
                return self.emit(by_width(ty, [Bswap_r32, Bswap_r64]), &[operand]);
            }
            Op::Unary(UnaryOp::Clz) => {
                (by_width(ty, [Lzcnt_r32_rm32, Lzcnt_r64_rm64]), self.anywhere(a, size))
            }
            Op::Unary(UnaryOp::Ctz) => {
                (by_width(ty, [Tzcnt_r32_rm32, Tzcnt_r64_rm64]), self.anywhere(a, size))
            }
            Op::Unary(UnaryOp::Popcount) => {
                (by_width(ty, [Popcnt_r32_rm32, Popcnt_r64_rm64]), self.anywhere(a, size))
            }
            Op::SignExtend(8) => (Movsx_r32_rm8, self.anywhere(a, Size::B8)),
            Op::SignExtend(_) => (Movsx_r32_rm16, self.anywhere(a, Size::B16)),
            Op::MaskBits(4) if self.has_avx512() => (VEX_Kmovw_r32_kr, self.in_reg(a, Size::Mask)),
            Op::MaskBits(_) if self.has_avx512() => (VEX_Kmovb_r32_kr, self.in_reg(a, Size::Mask)),
            Op::MaskBits(4) => (VEX_Vmovmskps_r32_ymm, self.in_reg(a, Size::Full)),
            Op::MaskBits(_) => (VEX_Vmovmskpd_r32_ymm, self.in_reg(a, Size::Full)),
            Op::Binary(op) => return self.binary(value, op, a, inst.args[1]),
            Op::AndNot => {
                let args = [out, self.in_reg(a, size), self.anywhere(inst.args[1], size)];
                return self
                    .emit(by_width(ty, [VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64]), &args);
            }
            Op::Compare(op) => {
                (Movzx_r32_rm8, Arg::Use(self.set_byte(op, a, inst.args[1]), Size::B8))
            }
            Op::Select => return self.conditional_move(value, a, inst.args[1], inst.args[2]),
            other => unreachable!("{other:?} is not legal on {ty:?}"),
        };
        self.emit(code, &[out, source]);
    }

    fn binary(&mut self, value: Value, op: BinaryOp, a: Value, b: Value) {
        let (ty, out, constant) = (self.func.ty(value), self.out(value), self.func.signed(b));
        let (a, b) =
            if op.is_commutative() && constant.is_none() { self.commute(a, b) } else { (a, b) };
        let forms = match op {
            BinaryOp::Add if !self.is_in_memory(b) => return self.add(value, a, b),
            BinaryOp::Add => ADD,
            BinaryOp::Sub if self.func.signed(a) == Some(0) => {
                let operand = self.modify(value, b);
                return self.emit(by_width(ty, [Neg_rm32, Neg_rm64]), &[operand]);
            }
            BinaryOp::Sub => SUB,
            BinaryOp::And => {
                let (code, size) = match constant {
                    Some(0xff) => (Movzx_r32_rm8, Size::B8),
                    Some(0xffff) => (Movzx_r32_rm16, Size::B16),
                    Some(0xffff_ffff) => (Mov_r32_rm32, Size::B32),
                    _ => return self.two_address(value, AND, a, b),
                };
                let source = self.anywhere(a, size);
                return self.emit(code, &[Arg::Def(self.def(value), Size::B32), source]);
            }
            BinaryOp::Or => OR,
            BinaryOp::Xor => XOR,
            BinaryOp::Mul if matches!(constant, Some(3 | 5 | 9)) => {
                let (reg, scale) = (self.reg(a), constant.unwrap_or(0) as u8 - 1);
                return self.lea(value, Base::Reg(reg), reg, scale);
            }
            BinaryOp::Mul if self.small(b).is_some() => {
                let ((code, factor), a) =
                    (self.last_operand(MUL, ty, b), self.anywhere(a, size_of(ty)));
                return self.emit(code, &[out, a, factor]);
            }
            BinaryOp::Mul => MUL,
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr | BinaryOp::Rotl => {
                return self.shift(value, op, a, b);
            }
            _ => return self.with_rax_and_rdx(value, op, a, b),
        };
        self.two_address(value, forms, a, b);
    }

    fn two_address(&mut self, value: Value, forms: Forms, a: Value, b: Value) {
        let ((code, b), a) =
            (self.last_operand(forms, self.func.ty(value), b), self.modify(value, a));
        self.emit(code, &[a, b]);
    }

    fn lea(&mut self, value: Value, base: Base, index: VReg, scale: u8) {
        let mem = Mem { base, index: Some((index, Size::B64)), scale, offset: 0 };
        self.emit(
            by_width(self.func.ty(value), [Lea_r32_m, Lea_r64_m]),
            &[self.out(value), Arg::Mem(mem)],
        );
    }

    fn add(&mut self, value: Value, a: Value, b: Value) {
        let (func, size) = (self.func, size_of(self.func.ty(value)));
        for (base, term) in [(a, b), (b, a)] {
            if func.op(term) == Op::Binary(BinaryOp::Shl)
                && let Some(count @ 1..=3) = func.signed(func.arg(term, 1))
                && func.values[term].block == self.block
                && self.small(base).is_none()
            {
                let (base, index) = (self.reg(base), self.reg(func.arg(term, 0)));
                return self.lea(value, Base::Reg(base), index, 1 << count);
            }
        }
        let term = match self.small(b) {
            Some(constant) => Arg::Imm(OpKind::Immediate32, constant.into()),
            None if self.dies(a) => return self.two_address(value, ADD, a, b),
            None => self.in_reg(b, size),
        };
        let args = [self.out(value), self.in_reg(a, size), term];
        self.machine.push(Form::Add, &args);
    }

    fn shift(&mut self, value: Value, op: BinaryOp, a: Value, b: Value) {
        let (ty, size, out) = (self.func.ty(value), size_of(self.func.ty(value)), self.out(value));
        let (by_constant, by_register) = match op {
            BinaryOp::Shl => {
                ([Shl_rm32_imm8, Shl_rm64_imm8], [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64])
            }
            BinaryOp::LShr => {
                ([Shr_rm32_imm8, Shr_rm64_imm8], [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64])
            }
            BinaryOp::AShr => {
                ([Sar_rm32_imm8, Sar_rm64_imm8], [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64])
            }
            _ => ([VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8], [Rol_rm32_CL, Rol_rm64_CL]),
        };
        let (by_constant, by_register) = (by_width(ty, by_constant), by_width(ty, by_register));
        let last = i64::from(ty.bits()) - 1;
        match (op, self.func.signed(b).map(|count| count & last)) {
            (BinaryOp::Rotl, Some(count)) => {
                let source = self.anywhere(a, size);
                self.emit(by_constant, &[out, source, imm8(-count & last)]);
            }
            (BinaryOp::Rotl, None) => {
                // A copy, so that the count can be in `cl` even if it is also the operand.
                let (count, copy) = (self.anywhere(b, Size::B32), self.temp(Ty::I32));
                self.emit(Mov_r32_rm32, &[Arg::Def(copy, Size::B32), count]);
                let operand = self.modify(value, a);
                self.machine.push(Form::Rotate(by_register), &[operand, Arg::In(copy, RCX)]);
            }
            (BinaryOp::Shl, Some(count @ 1..=3)) if !self.dies(a) => {
                let index = self.reg(a);
                let (base, scale) =
                    if count == 1 { (Base::Reg(index), 1) } else { (Base::None, 1 << count) };
                self.lea(value, base, index, scale);
            }
            (_, Some(count)) => {
                let operand = self.modify(value, a);
                self.emit(by_constant, &[operand, imm8(count)]);
            }
            (_, None) => {
                let args = [out, self.anywhere(a, size), self.in_reg(b, size)];
                self.emit(by_register, &args);
            }
        }
    }

    /// A division, or the high half of a 64-bit product.
    fn with_rax_and_rdx(&mut self, value: Value, op: BinaryOp, a: Value, b: Value) {
        let (ty, size) = (self.func.ty(value), size_of(self.func.ty(value)));
        let (low, operand) = (Arg::In(self.reg(a), RAX), self.anywhere(b, size));
        let (result, other) = (self.def(value), self.temp(ty));
        let outputs = match op {
            BinaryOp::SDiv | BinaryOp::UDiv => [Arg::Out(result, RAX), Arg::Out(other, RDX)],
            _ => [Arg::Out(other, RAX), Arg::Out(result, RDX)],
        };
        let high = self.temp(ty);
        let code = match op {
            BinaryOp::SMulHi => {
                return self.emit(Imul_rm64, &[operand, low, outputs[0], outputs[1]]);
            }
            BinaryOp::UMulHi => {
                return self.emit(Mul_rm64, &[operand, low, outputs[0], outputs[1]]);
            }
            BinaryOp::SDiv | BinaryOp::SRem => {
                self.emit(by_width(ty, [Cdq, Cqo]), &[low, Arg::Out(high, RDX)]);
                by_width(ty, [Idiv_rm32, Idiv_rm64])
            }
            BinaryOp::UDiv | BinaryOp::URem => {
                self.machine.push(Form::Idiom(Xor_r32_rm32, 2), &[Arg::Def(high, Size::B32)]);
                by_width(ty, [Div_rm32, Div_rm64])
            }
            _ => unreachable!("{op:?} is not legal on {ty:?}"),
        };
        self.emit(code, &[operand, low, Arg::In(high, RDX), outputs[0], outputs[1]]);
    }

    fn conditional_move(&mut self, value: Value, condition: Value, a: Value, b: Value) {
        let (ty, swaps) = (self.func.ty(value), self.dies(a) && !self.dies(b));
        let (moved, kept) = if swaps { (b, a) } else { (a, b) };
        let args = [self.modify(value, kept), self.anywhere(moved, size_of(ty))];
        let cc = self.flags(condition);
        self.emit(by_width(ty, conditional(if swaps { cc.inverse() } else { cc }).1), &args);
    }

    /// Sets the flags, and gives the condition under which a truth value holds.
    pub fn flags(&mut self, truth: Value) -> Cc {
        let (func, block) = (self.func, self.block);
        let is_here =
            |value: Value| func.values[value].block == block && !func.op(value).is_floating();
        let inverts = is_here(truth)
            && func.op(truth) == Op::Binary(BinaryOp::Xor)
            && func.signed(func.arg(truth, 1)) == Some(1);
        let tested = if inverts { func.arg(truth, 0) } else { truth };
        let cc = match func.op(tested) {
            Op::Compare(op) if is_here(tested) => {
                // A load can only be absorbed by an instruction that is made once.
                let operands = &func.values[tested].args;
                let is_shared = self.uses[tested] > 1 || self.uses[truth] > 1 && inverts;
                operands.iter().filter(|_| is_shared).for_each(|&operand| self.keep(operand));
                self.compare(op, operands[0], operands[1])
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or))
                if is_here(tested) && self.uses[tested] == 1 && self.uses[truth] == 1 =>
            {
                let [a, b] = [0, 1].map(|index| self.truth_byte(func.arg(tested, index)));
                if op == BinaryOp::And {
                    self.emit(Test_rm8_r8, &[Arg::Use(a, Size::B8), Arg::Use(b, Size::B8)]);
                } else {
                    let either = self.temp(Ty::I32);
                    self.emit(
                        Or_r8_rm8,
                        &[Arg::Modify(either, a, Size::B8), Arg::Any(b, Size::B8)],
                    );
                }
                Cc::NOT_EQUAL
            }
            _ => {
                let reg = self.in_reg(tested, Size::B32);
                self.emit(Test_rm32_r32, &[reg, reg]);
                Cc::NOT_EQUAL
            }
        };
        if inverts { cc.inverse() } else { cc }
    }

    /// A register whose low byte is a truth value.
    fn truth_byte(&mut self, truth: Value) -> VReg {
        let inst = &self.func.values[truth];
        match inst.op {
            Op::Compare(op) if inst.block == self.block && self.uses[truth] == 1 => {
                self.set_byte(op, inst.args[0], inst.args[1])
            }
            _ => self.reg(truth),
        }
    }

    fn set_byte(&mut self, op: CompareOp, a: Value, b: Value) -> VReg {
        let (cc, byte) = (self.compare(op, a, b), self.temp(Ty::I32));
        self.emit(conditional(cc).0, &[Arg::Def(byte, Size::B8)]);
        byte
    }

    fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Cc {
        let (ty, size) = (self.func.ty(a), size_of(self.func.ty(a)));
        let (cc, swapped) = match op {
            CompareOp::Eq => (Cc::EQUAL, Cc::EQUAL),
            CompareOp::Ne => (Cc::NOT_EQUAL, Cc::NOT_EQUAL),
            CompareOp::SLt => (Cc::LESS, Cc::GREATER),
            CompareOp::SLe => (Cc::NOT_GREATER, Cc::NOT_LESS),
            CompareOp::ULt => (Cc::BELOW, Cc::ABOVE),
            CompareOp::ULe => (Cc::NOT_ABOVE, Cc::NOT_BELOW),
            CompareOp::FLt | CompareOp::FLe => {
                let args = [self.in_reg(b, size), self.anywhere(a, size)];
                self.emit(by_width(ty, [VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64]), &args);
                return if op == CompareOp::FLt { Cc::ABOVE } else { Cc::NOT_BELOW };
            }
            CompareOp::FEq | CompareOp::FNe => {
                let (mask, word) = (self.scalar_mask(op, ty, a, b), self.temp(Ty::I32));
                let (code, size) = match self.has_avx512() {
                    true => (VEX_Kmovw_r32_kr, Size::Mask),
                    false => (VEX_Vmovd_rm32_xmm, size),
                };
                self.emit(code, &[Arg::Def(word, Size::B32), Arg::Use(mask, size)]);
                self.emit(Test_rm32_r32, &[Arg::Use(word, Size::B32); 2]);
                return Cc::NOT_EQUAL;
            }
        };
        let rank =
            |value| (self.small(value).is_some(), self.is_in_memory(value), !self.dies(value));
        let (a, b, cc) = if rank(a) > rank(b) { (b, a, swapped) } else { (a, b, cc) };
        if self.small(b) == Some(0) && !self.is_in_memory(a) {
            let reg = self.in_reg(a, size);
            self.emit(by_width(ty, [Test_rm32_r32, Test_rm64_r64]), &[reg, reg]);
            return cc;
        }
        let (code, second) = self.last_operand(CMP, ty, b);
        let first =
            if self.small(b).is_some() { self.anywhere(a, size) } else { self.in_reg(a, size) };
        self.emit(code, &[first, second]);
        cc
    }

    pub fn cast(&mut self, value: Value, op: CastOp) {
        let a = self.func.arg(value, 0);
        let (from, to, out) = (self.func.ty(a), self.func.ty(value), self.out(value));
        let source = self.anywhere(a, size_of(from));
        let code = match op {
            CastOp::ZExt => {
                return self.emit(Mov_r32_rm32, &[Arg::Def(self.def(value), Size::B32), source]);
            }
            CastOp::SExt => Movsxd_r64_rm32,
            CastOp::Bitcast if to.is_float() => {
                by_width(to, [VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64])
            }
            CastOp::Bitcast => return self.machine.push(Form::FloatBits, &[out, source]),
            CastOp::FToS => {
                let singles = [VEX_Vcvttss2si_r32_xmmm32, VEX_Vcvttss2si_r64_xmmm32];
                let doubles = [VEX_Vcvttsd2si_r32_xmmm64, VEX_Vcvttsd2si_r64_xmmm64];
                by_width(to, by_width(from, [singles, doubles]))
            }
            CastOp::SToF | CastOp::FConvert => {
                let singles = [VEX_Vcvtsi2ss_xmm_xmm_rm32, VEX_Vcvtsi2ss_xmm_xmm_rm64];
                let doubles = [VEX_Vcvtsi2sd_xmm_xmm_rm32, VEX_Vcvtsi2sd_xmm_xmm_rm64];
                let code = match op {
                    CastOp::SToF => by_width(from, by_width(to, [singles, doubles])),
                    _ => {
                        by_width(from, [VEX_Vcvtss2sd_xmm_xmm_xmmm32, VEX_Vcvtsd2ss_xmm_xmm_xmmm64])
                    }
                };
                // The upper lanes come from a register that nothing has to wait for.
                let zero = self.temp(to);
                self.clear(zero);
                return self.emit(code, &[out, Arg::Use(zero, Size::Xmm), source]);
            }
            _ => unreachable!("{op:?} is not legal"),
        };
        self.emit(code, &[out, source]);
    }
}
