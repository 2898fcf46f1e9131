//! Instructions on vector registers, which also hold scalar floats.
//!
//! Assumes constants and spill slots of at least 16 bytes, and nothing of the other lanes of a
//! scalar's register. Right because operands change places only where that keeps the value: a
//! minimum or maximum keeps their order, a comparison takes the mirrored predicate, and all forms
//! of a fused multiply-add round alike. Which of two NaNs comes out does depend on their order.

use heddle_ir::{BinaryOp, CompareOp, UnaryOp};
use iced_x86::Code::{self, *};
use regalloc2::VReg;

use super::fma_codes::FMA;
use super::inst::{Arg, Form, Size};
use super::integer::by_width;
use super::masks::predicates;
use super::select::{Selector, imm8, size_of};
use crate::lir::{self, Conversion, Op, Shuffle, Ty, Value};

/// Picks among the forms for vectors of `f32` and `f64` and for scalars of each.
pub fn by_float(ty: Ty, forms: [Code; 4]) -> Code {
    forms[usize::from(ty.is_64_bit()) + if ty.vector { 0 } else { 2 }]
}

pub fn binary_code(op: BinaryOp, ty: Ty) -> Code {
    use BinaryOp::*;
    let floats = match op {
        FAdd => [
            VEX_Vaddps_ymm_ymm_ymmm256,
            VEX_Vaddpd_ymm_ymm_ymmm256,
            VEX_Vaddss_xmm_xmm_xmmm32,
            VEX_Vaddsd_xmm_xmm_xmmm64,
        ],
        FSub => [
            VEX_Vsubps_ymm_ymm_ymmm256,
            VEX_Vsubpd_ymm_ymm_ymmm256,
            VEX_Vsubss_xmm_xmm_xmmm32,
            VEX_Vsubsd_xmm_xmm_xmmm64,
        ],
        FMul => [
            VEX_Vmulps_ymm_ymm_ymmm256,
            VEX_Vmulpd_ymm_ymm_ymmm256,
            VEX_Vmulss_xmm_xmm_xmmm32,
            VEX_Vmulsd_xmm_xmm_xmmm64,
        ],
        FDiv => [
            VEX_Vdivps_ymm_ymm_ymmm256,
            VEX_Vdivpd_ymm_ymm_ymmm256,
            VEX_Vdivss_xmm_xmm_xmmm32,
            VEX_Vdivsd_xmm_xmm_xmmm64,
        ],
        FMin => [
            VEX_Vminps_ymm_ymm_ymmm256,
            VEX_Vminpd_ymm_ymm_ymmm256,
            VEX_Vminss_xmm_xmm_xmmm32,
            VEX_Vminsd_xmm_xmm_xmmm64,
        ],
        FMax => [
            VEX_Vmaxps_ymm_ymm_ymmm256,
            VEX_Vmaxpd_ymm_ymm_ymmm256,
            VEX_Vmaxss_xmm_xmm_xmmm32,
            VEX_Vmaxsd_xmm_xmm_xmmm64,
        ],
        _ => return integer_code(op, ty),
    };
    by_float(ty, floats)
}

fn integer_code(op: BinaryOp, ty: Ty) -> Code {
    use BinaryOp::*;
    match (op, ty.is_64_bit()) {
        (And, _) => VEX_Vpand_ymm_ymm_ymmm256,
        (Or, _) => VEX_Vpor_ymm_ymm_ymmm256,
        (Xor, _) => VEX_Vpxor_ymm_ymm_ymmm256,
        (Add, false) => VEX_Vpaddd_ymm_ymm_ymmm256,
        (Add, true) => VEX_Vpaddq_ymm_ymm_ymmm256,
        (Sub, false) => VEX_Vpsubd_ymm_ymm_ymmm256,
        (Sub, true) => VEX_Vpsubq_ymm_ymm_ymmm256,
        (Mul, false) => VEX_Vpmulld_ymm_ymm_ymmm256,
        (SMin, false) => VEX_Vpminsd_ymm_ymm_ymmm256,
        (SMax, false) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        (UMin, false) => VEX_Vpminud_ymm_ymm_ymmm256,
        (UMax, false) => VEX_Vpmaxud_ymm_ymm_ymmm256,
        (Shl, false) => VEX_Vpsllvd_ymm_ymm_ymmm256,
        (Shl, true) => VEX_Vpsllvq_ymm_ymm_ymmm256,
        (LShr, false) => VEX_Vpsrlvd_ymm_ymm_ymmm256,
        (LShr, true) => VEX_Vpsrlvq_ymm_ymm_ymmm256,
        (AShr, false) => VEX_Vpsravd_ymm_ymm_ymmm256,
        _ => super::avx512::binary_code(op, ty),
    }
}

/// Four numbers of two bits each.
fn selector(picks: [u8; 4]) -> Arg {
    imm8(picks[0] | picks[1] << 2 | picks[2] << 4 | picks[3] << 6)
}

impl Selector<'_> {
    pub fn vector(&mut self, value: Value) {
        let inst = &self.func.values[value];
        let (ty, out, args) = (inst.ty, self.out(value), &inst.args[..]);
        match inst.op {
            Op::Unary(op) => self.vector_unary(value, op),
            Op::Binary(op) if ty.vector && !self.func.ty(args[1]).vector => {
                let codes = match op {
                    BinaryOp::Shl => [VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8],
                    BinaryOp::LShr => [VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8],
                    BinaryOp::AShr => {
                        [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8]
                    }
                    _ => [EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8],
                };
                let count = self.func.signed(args[1]).expect("a scalar count is constant");
                let source = self.in_reg(args[0], Size::Full);
                self.emit(by_width(ty, codes), &[out, source, imm8(count)]);
            }
            Op::Binary(op) => self.three_address(value, binary_code(op, ty), op.is_commutative()),
            Op::Packed(op, bytes) => self.packed(value, op, bytes),
            Op::AndNot => self.three_address(value, VEX_Vpandn_ymm_ymm_ymmm256, false),
            Op::MulEven { signed: true } => {
                self.three_address(value, VEX_Vpmuldq_ymm_ymm_ymmm256, true)
            }
            Op::MulEven { signed: false } => {
                self.three_address(value, VEX_Vpmuludq_ymm_ymm_ymmm256, true)
            }
            Op::Compare(CompareOp::Eq) => {
                self.three_address(
                    value,
                    by_width(ty, [VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256]),
                    true,
                );
            }
            Op::Compare(CompareOp::SLt) => {
                let code =
                    by_width(ty, [VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256]);
                self.with_operands(code, value, [args[1], args[0]], None);
            }
            Op::Compare(op) => self.compare_floats(self.def(value), op, ty, args[0], args[1]),
            Op::Fma { negate_product, negate_addend } => {
                self.fma(value, FMA[usize::from(negate_product)][usize::from(negate_addend)]);
            }
            Op::Blend => {
                let mask = self.in_reg(args[0], Size::Full);
                self.with_operands(
                    VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                    value,
                    [args[2], args[1]],
                    Some(mask),
                );
            }
            Op::Select => self.select_float(value),
            Op::Convert(conversion) => self.convert(value, conversion),
            Op::Splat => self.splat(value),
            Op::Shuffle(shuffle) => self.shuffle(value, shuffle),
            Op::PermuteWords => {
                self.with_operands(VEX_Vpermd_ymm_ymm_ymmm256, value, [args[1], args[0]], None)
            }
            Op::PermuteBytes => self.three_address(value, VEX_Vpshufb_ymm_ymm_ymmm256, false),
            other => unreachable!("{other:?} is not legal on {ty:?}"),
        }
    }

    pub fn with_operands(
        &mut self,
        code: Code,
        value: Value,
        [a, b]: [Value; 2],
        last: Option<Arg>,
    ) {
        let (size, out) = (size_of(self.func.ty(value)), self.out(value));
        let args = [out, self.in_reg(a, size), self.anywhere(b, size), last.unwrap_or(out)];
        self.emit(code, &args[..3 + usize::from(last.is_some())]);
    }

    pub fn three_address(&mut self, value: Value, code: Code, commutes: bool) {
        let (a, b) = (self.func.arg(value, 0), self.func.arg(value, 1));
        if !commutes {
            return self.with_operands(code, value, [a, b], None);
        }
        self.with_either_order(code, self.out(value), a, b, size_of(self.func.ty(value)));
    }

    fn with_either_order(&mut self, code: Code, first: Arg, a: Value, b: Value, size: Size) {
        let (a, b) = self.commute(a, b);
        let args = [first, self.in_reg(a, size), self.anywhere(b, size)];
        let form = if matches!(args[2], Arg::Any(..)) { Form::Commutative } else { Form::Plain };
        self.machine.push(form(code), &args);
    }

    fn vector_unary(&mut self, value: Value, op: UnaryOp) {
        let (ty, a, out) = (self.func.ty(value), self.func.arg(value, 0), self.out(value));
        let size = size_of(ty);
        let (code, mode) = match op {
            UnaryOp::FNeg | UnaryOp::FAbs => {
                let sign = 1 << (ty.bits() - 1);
                let (bits, codes) = match op {
                    UnaryOp::FNeg => {
                        (sign, [VEX_Vxorps_xmm_xmm_xmmm128, VEX_Vxorps_ymm_ymm_ymmm256])
                    }
                    _ => (sign - 1, [VEX_Vandps_xmm_xmm_xmmm128, VEX_Vandps_ymm_ymm_ymmm256]),
                };
                let args = [out, self.in_reg(a, size), self.pooled(lir::repeat(ty, bits))];
                return self.emit(codes[usize::from(ty.vector)], &args);
            }
            UnaryOp::Abs => {
                (by_width(ty, [VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsq_zmm_k1z_zmmm512b64]), None)
            }
            UnaryOp::Clz => {
                let codes = [EVEX_Vplzcntd_zmm_k1z_zmmm512b32, EVEX_Vplzcntq_zmm_k1z_zmmm512b64];
                (by_width(ty, codes), None)
            }
            UnaryOp::Sqrt => {
                let codes = [
                    VEX_Vsqrtps_ymm_ymmm256,
                    VEX_Vsqrtpd_ymm_ymmm256,
                    VEX_Vsqrtss_xmm_xmm_xmmm32,
                    VEX_Vsqrtsd_xmm_xmm_xmmm64,
                ];
                (by_float(ty, codes), None)
            }
            _ => {
                let modes = [UnaryOp::Rint, UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::FTrunc];
                let mode = modes.iter().position(|&mode| mode == op).expect("the rest round");
                let codes = [
                    VEX_Vroundps_ymm_ymmm256_imm8,
                    VEX_Vroundpd_ymm_ymmm256_imm8,
                    VEX_Vroundss_xmm_xmm_xmmm32_imm8,
                    VEX_Vroundsd_xmm_xmm_xmmm64_imm8,
                ];
                (by_float(ty, codes), Some(imm8(8 | mode as u8)))
            }
        };
        let mut args = smallvec::SmallVec::<[Arg; 4]>::from_elem(out, 1);
        if ty.vector {
            args.push(self.anywhere(a, size));
        } else {
            args.extend([self.in_reg(a, size); 2]);
        }
        args.extend(mode);
        self.emit(code, &args);
    }

    /// The comparison of two scalar floats, as a mask in a register.
    pub fn scalar_mask(&mut self, op: CompareOp, ty: Ty, a: Value, b: Value) -> VReg {
        let mask = self.temp(if self.has_avx512() { Ty::MASK } else { ty });
        if self.has_avx512() {
            self.compare_to_mask(mask, None, (op, false), ty, [a, b]);
        } else {
            self.compare_floats(mask, op, ty, a, b);
        }
        mask
    }

    fn compare_floats(&mut self, mask: VReg, op: CompareOp, ty: Ty, a: Value, b: Value) {
        let (predicate, swapped) = predicates(op);
        let (size, (first, second)) = (size_of(ty), self.commute(a, b));
        let predicate = imm8(if first == a { predicate } else { swapped });
        let args = [
            Arg::Def(mask, size),
            self.in_reg(first, size),
            self.anywhere(second, size),
            predicate,
        ];
        let codes = [
            VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
            VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
            VEX_Vcmpss_xmm_xmm_xmmm32_imm8,
            VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
        ];
        self.emit(by_float(ty, codes), &args);
    }

    /// Overwrites an operand that is not needed afterwards, and takes another from memory.
    fn fma(&mut self, value: Value, [form132, form213, form231]: [[Code; 4]; 3]) {
        let (ty, args) = (self.func.ty(value), &self.func.values[value].args);
        let rank = |arg: Value| {
            let is_free = self.dies(arg);
            // A parameter is most likely what the result replaces in the next iteration.
            (is_free && !self.is_in_memory(arg), is_free, self.func.op(arg) == Op::Param)
        };
        let ((a, b), c) = (self.commute(args[0], args[1]), args[2]);
        let (a, b) = if rank(b) > rank(a) { (b, a) } else { (a, b) };
        let (size, takes_addend) = (size_of(ty), rank(c) >= rank(a));
        let (forms, second, third) =
            if self.commute(b, c).1 == c { (form213, b, c) } else { (form132, c, b) };
        let written =
            Arg::Modify(self.def(value), self.reg(if takes_addend { c } else { a }), size);
        if takes_addend {
            return self.with_either_order(by_float(ty, form231), written, a, b, size);
        }
        let args = [written, self.in_reg(second, size), self.anywhere(third, size)];
        self.emit(by_float(ty, forms), &args);
    }

    fn select_float(&mut self, value: Value) {
        let (ty, args) = (self.func.ty(value), &self.func.values[value].args);
        let condition = &self.func.values[args[0]];
        let mask = match condition.op {
            Op::Compare(op)
                if self.func.ty(condition.args[0]) == ty && condition.block == self.block =>
            {
                condition.args.iter().for_each(|&operand| self.keep(operand));
                self.scalar_mask(op, ty, condition.args[0], condition.args[1])
            }
            _ if self.has_avx512() => {
                let (truth, mask) = (self.in_reg(args[0], Size::B32), self.temp(Ty::MASK));
                self.emit(VEX_Kmovw_kr_r32, &[Arg::Def(mask, Size::Mask), truth]);
                mask
            }
            _ => {
                let truth = self.anywhere(args[0], Size::B32);
                let [moved, mask] = [self.temp(ty), self.temp(ty)];
                self.emit(VEX_Vmovd_xmm_rm32, &[Arg::Def(moved, Size::Xmm), truth]);
                let shift =
                    [Arg::Def(mask, Size::Xmm), Arg::Use(moved, Size::Xmm), imm8(ty.bits() - 1)];
                self.emit(VEX_Vpsllq_xmm_xmm_imm8, &shift);
                mask
            }
        };
        // The instruction reads 16 bytes, which a scalar in memory does not have.
        self.keep(args[1]);
        let (codes, mask) = if self.has_avx512() {
            let codes =
                [EVEX_Vblendmps_xmm_k1z_xmm_xmmm128b32, EVEX_Vblendmpd_xmm_k1z_xmm_xmmm128b64];
            (codes, Arg::Under(mask, false))
        } else {
            let codes = [VEX_Vblendvps_xmm_xmm_xmmm128_xmm, VEX_Vblendvpd_xmm_xmm_xmmm128_xmm];
            (codes, Arg::Use(mask, Size::Xmm))
        };
        self.with_operands(by_width(ty, codes), value, [args[2], args[1]], Some(mask));
    }

    fn convert(&mut self, value: Value, conversion: Conversion) {
        use Size::{Full, Half};
        let (code, to, from) = match conversion {
            Conversion::IntToSingle => (VEX_Vcvtdq2ps_ymm_ymmm256, Full, Full),
            Conversion::UnsignedToSingle => (EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er, Full, Full),
            Conversion::SingleToInt => (VEX_Vcvttps2dq_ymm_ymmm256, Full, Full),
            Conversion::SignExtend => (VEX_Vpmovsxdq_ymm_xmmm128, Full, Half),
            Conversion::ZeroExtend => (VEX_Vpmovzxdq_ymm_xmmm128, Full, Half),
            Conversion::BytesToShorts { signed: true } => (VEX_Vpmovsxbw_ymm_xmmm128, Full, Half),
            Conversion::BytesToShorts { signed: false } => (VEX_Vpmovzxbw_ymm_xmmm128, Full, Half),
            Conversion::ShortsToWords { signed: true } => (VEX_Vpmovsxwd_ymm_xmmm128, Full, Half),
            Conversion::ShortsToWords { signed: false } => (VEX_Vpmovzxwd_ymm_xmmm128, Full, Half),
            Conversion::IntToDouble => (VEX_Vcvtdq2pd_ymm_xmmm128, Full, Half),
            Conversion::SingleToDouble => (VEX_Vcvtps2pd_ymm_xmmm128, Full, Half),
            Conversion::DoubleToSingle => (VEX_Vcvtpd2ps_xmm_ymmm256, Half, Full),
            Conversion::DoubleToInt => (VEX_Vcvttpd2dq_xmm_ymmm256, Half, Full),
            Conversion::DoubleToLong => (EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae, Full, Full),
            Conversion::FromHalves => (VEX_Vcvtph2ps_ymm_xmmm128, Full, Half),
            Conversion::ToHalves => {
                let (source, packed) =
                    (self.in_reg(self.func.arg(value, 0), Full), self.temp(Ty::I32S));
                self.emit(
                    VEX_Vcvtps2ph_xmmm128_ymm_imm8,
                    &[Arg::Def(packed, Half), source, imm8(0)],
                );
                return self
                    .emit(VEX_Vpmovzxwd_ymm_xmmm128, &[self.out(value), Arg::Use(packed, Half)]);
            }
        };
        let source = self.anywhere(self.func.arg(value, 0), from);
        self.emit(code, &[Arg::Def(self.def(value), to), source]);
    }

    fn splat(&mut self, value: Value) {
        let (ty, a) = (self.func.ty(value), self.func.arg(value, 0));
        let mut source = self.anywhere(a, size_of(ty.element()));
        if !ty.is_float() && !matches!(source, Arg::Mem(_)) {
            let moved = self.temp(ty);
            self.emit(
                by_width(ty, [VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64]),
                &[Arg::Def(moved, Size::Xmm), source],
            );
            source = Arg::Use(moved, Size::Xmm);
        }
        let code = by_width(ty, [VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64]);
        self.emit(code, &[self.out(value), source]);
    }

    pub fn extract(&mut self, value: Value, lane: u8) {
        let (ty, out) = (self.func.ty(value), self.out(value));
        let source = self.in_reg(self.func.arg(value, 0), Size::Xmm);
        match (ty.is_float(), lane) {
            (true, 0) => self.emit(VEX_Vmovaps_xmm_xmmm128, &[out, source]),
            (true, _) => {
                let picks = if ty.is_64_bit() { [2, 3, 2, 3] } else { [lane; 4] };
                self.emit(VEX_Vpshufd_xmm_xmmm128_imm8, &[out, source, selector(picks)]);
            }
            (false, 0) => {
                self.emit(by_width(ty, [VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm]), &[out, source])
            }
            (false, _) => {
                let code = by_width(ty, [VEX_Vpextrd_rm32_xmm_imm8, VEX_Vpextrq_rm64_xmm_imm8]);
                self.emit(code, &[out, source, imm8(lane)]);
            }
        }
    }

    fn shuffle(&mut self, value: Value, shuffle: Shuffle) {
        let (args, out) = (&self.func.values[value].args, self.out(value));
        let (a, b) = (args[0], args[args.len() - 1]);
        let (code, operands, last) = match shuffle {
            Shuffle::Within(picks) | Shuffle::Quarters(picks) => {
                let is_within = matches!(shuffle, Shuffle::Within(_));
                let code = if is_within {
                    VEX_Vpshufd_ymm_ymmm256_imm8
                } else {
                    VEX_Vpermq_ymm_ymmm256_imm8
                };
                let source = self.anywhere(a, Size::Full);
                return self.emit(code, &[out, source, selector(picks)]);
            }
            Shuffle::High | Shuffle::Transpose(_) => unreachable!("AVX2 lacks {shuffle:?}"),
            Shuffle::Quad(number) => {
                let args = [
                    Arg::Def(self.def(value), Size::Xmm),
                    self.in_reg(a, Size::Full),
                    imm8(number),
                ];
                return self.emit(VEX_Vextractf128_xmmm128_ymm_imm8, &args);
            }
            Shuffle::Halves(0, 0) => return self.shuffle(value, Shuffle::Insert(1)),
            Shuffle::Insert(at) => {
                let args = [out, self.in_reg(a, Size::Full), self.anywhere(b, Size::Xmm), imm8(at)];
                return self.emit(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &args);
            }
            Shuffle::Halves(low, high) => {
                (VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, [a, b], Some(imm8(low | (2 + high) << 4)))
            }
            Shuffle::Pairs(picks) => {
                (VEX_Vshufps_ymm_ymm_ymmm256_imm8, [a, b], Some(selector(picks)))
            }
            Shuffle::Interleave(0) => (VEX_Vunpcklps_ymm_ymm_ymmm256, [a, b], None),
            Shuffle::Interleave(_) => (VEX_Vunpckhps_ymm_ymm_ymmm256, [a, b], None),
            Shuffle::Slide(first) => {
                (VEX_Vpalignr_ymm_ymm_ymmm256_imm8, [b, a], Some(imm8(4 * first)))
            }
            Shuffle::Merge(bits) => {
                (VEX_Vblendps_ymm_ymm_ymmm256_imm8, [a, b], Some(imm8(bits as u8)))
            }
        };
        self.with_operands(code, value, operands, last);
    }
}
