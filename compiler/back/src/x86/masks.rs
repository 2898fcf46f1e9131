//! Instructions that write AVX-512's mask registers.
//!
//! Assumes that no user reads the high eight bits of a mask for 64-bit lanes. An inverted
//! comparison is right for NaNs too, because bit 2 of a predicate gives the exact complement.

use heddle_ir::{BinaryOp, CompareOp};
use iced_x86::Code::*;
use regalloc2::VReg;

use super::inst::{Arg, Form, Size};
use super::integer::by_width;
use super::select::{Selector, imm8, size_of};
use super::vector::by_float;
use crate::lir::{Op, Ty, Value};

/// The number of a comparison in the instruction, and that with its operands swapped. In both,
/// bit 2 inverts the result.
pub fn predicates(op: CompareOp) -> (u8, u8) {
    use CompareOp::*;
    match op {
        Eq | FEq => (0, 0),
        Ne | FNe => (4, 4),
        SLt | ULt => (1, 6),
        SLe | ULe => (2, 5),
        FLt => (1, 14),
        FLe => (2, 13),
    }
}

impl Selector<'_> {
    pub fn mask(&mut self, value: Value) {
        let (inst, out) = (&self.func.values[value], self.out(value));
        let (a, b) = (inst.args[0], inst.args[inst.args.len() - 1]);
        let (code, operands) = match inst.op {
            Op::CompareLanes(..) => return self.comparison(value, value, None, false),
            Op::ToMask => {
                let bits = self.in_reg(a, Size::B32);
                return self.emit(VEX_Kmovw_kr_r32, &[out, bits]);
            }
            Op::Binary(BinaryOp::LShr) => {
                let count = imm8(self.func.signed(b).expect("the count is constant"));
                let source = self.in_reg(a, Size::Mask);
                return self.emit(VEX_Kshiftrw_kr_kr_imm8, &[out, source, count]);
            }
            Op::Binary(BinaryOp::Xor) if self.func.is_ones(b) => {
                if self.is_own_comparison(a) {
                    return self.comparison(value, a, None, true);
                }
                let source = self.in_reg(a, Size::Mask);
                return self.emit(VEX_Knotw_kr_kr, &[out, source]);
            }
            Op::Binary(BinaryOp::And) | Op::AndNot if self.is_own_comparison(a) => {
                return self.comparison(value, a, Some(b), inst.op == Op::AndNot);
            }
            Op::Binary(BinaryOp::And) if self.is_own_comparison(b) => {
                return self.comparison(value, b, Some(a), false);
            }
            Op::Binary(BinaryOp::And) => (VEX_Kandw_kr_kr_kr, [a, b]),
            Op::Binary(BinaryOp::Or) => (VEX_Korw_kr_kr_kr, [a, b]),
            Op::Binary(BinaryOp::Xor) => (VEX_Kxorw_kr_kr_kr, [a, b]),
            Op::AndNot => (VEX_Kandnw_kr_kr_kr, [a, b]),
            Op::JoinMasks => (VEX_Kunpckbw_kr_kr_kr, [b, a]),
            other => unreachable!("{other:?} is not legal on masks"),
        };
        let [a, b] = operands.map(|operand| self.in_reg(operand, Size::Mask));
        self.emit(code, &[out, a, b]);
    }

    pub fn constant_mask(&mut self, out: Arg, bits: u16) {
        match bits {
            0 => self.machine.push(Form::Idiom(VEX_Kxorw_kr_kr_kr, 3), &[out]),
            _ => {
                let source = self.pooled([bits.into(); _]);
                self.emit(VEX_Kmovw_kr_km16, &[out, source]);
            }
        }
    }

    fn is_own_comparison(&self, value: Value) -> bool {
        matches!(self.func.op(value), Op::CompareLanes(..)) && self.can_fuse(value)
    }

    /// Makes `result` of a comparison or its inverse, in the lanes of a further mask if given.
    fn comparison(&mut self, result: Value, compared: Value, within: Option<Value>, inverts: bool) {
        let inst = &self.func.values[compared];
        let Op::CompareLanes(op, lane) = inst.op else { unreachable!("it is a comparison") };
        let (ty, operands) = (Ty { lane, vector: true }, [inst.args[0], inst.args[1]]);
        let within = within.map(|mask| self.reg(mask));
        self.compare_to_mask(self.def(result), within, (op, inverts), ty, operands);
    }

    pub fn compare_to_mask(
        &mut self,
        result: VReg,
        within: Option<VReg>,
        (op, inverts): (CompareOp, bool),
        ty: Ty,
        [a, b]: [Value; 2],
    ) {
        let code = match op {
            _ if ty.is_float() => by_float(
                ty,
                [
                    EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
                    EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
                    EVEX_Vcmpss_kr_k1_xmm_xmmm32_imm8_sae,
                    EVEX_Vcmpsd_kr_k1_xmm_xmmm64_imm8_sae,
                ],
            ),
            CompareOp::ULt | CompareOp::ULe => by_width(
                ty,
                [EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8],
            ),
            _ => by_width(
                ty,
                [EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8],
            ),
        };
        let ((given, swapped), (first, second)) = (predicates(op), self.commute(a, b));
        let args = [
            Arg::Def(result, Size::Mask),
            self.in_reg(first, size_of(ty)),
            self.anywhere(second, size_of(ty)),
            imm8(if first == a { given } else { swapped } ^ (4 * u8::from(inverts))),
        ];
        match within {
            Some(mask) => self.emit(code, &[&args[..], &[Arg::Under(mask, false)]].concat()),
            None => self.emit(code, &args),
        }
    }
}
