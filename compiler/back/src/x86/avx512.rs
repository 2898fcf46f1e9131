//! The vector instructions that AVX-512 adds or has in another form.
//!
//! Assumes that an instruction that is taken into another has no other user and no effect, which
//! `can_fuse` checks. Right because a mask is put only on an instruction with lanes of its width,
//! and a truth table is the tree itself, evaluated on all eight inputs.

use heddle_ir::BinaryOp;
use iced_x86::Code::{self, *};

use super::fma_codes::FMA;
use super::inst::{Arg, Size};
use super::integer::by_width;
use super::select::{Selector, imm8};
use super::vector::{self, by_float};
use crate::lir::{Op, Shuffle, Ty, Value, Values};

/// The truth tables of the three operands of `vpternlog`.
const TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// How many levels of bitwise logic are looked at for one instruction.
const LOGIC_DEPTH: u32 = 3;

pub fn binary_code(op: BinaryOp, ty: Ty) -> Code {
    use BinaryOp::*;
    match (op, ty.is_64_bit()) {
        (Mul, true) => EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64,
        (SMin, true) => EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64,
        (SMax, true) => EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64,
        (UMin, true) => EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64,
        (UMax, true) => EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64,
        (AShr, true) => EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64,
        (Rotl, false) => EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32,
        (Rotl, true) => EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64,
        _ => unreachable!("{op:?} is not legal on {ty:?}"),
    }
}

fn is_logic(op: Op) -> bool {
    matches!(op, Op::AndNot | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
}

/// A tree of bitwise logic on up to three values.
#[derive(Clone, Default)]
struct Logic {
    /// Each once for each of its uses in the tree.
    leaves: Values,
    inner: Values,
}

impl Logic {
    fn inputs(&self) -> Values {
        let mut inputs = self.leaves.clone();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }
}

impl Selector<'_> {
    pub fn avx512(&mut self, value: Value) {
        let (inst, out) = (&self.func.values[value], self.out(value));
        let (a, b) = (inst.args[0], inst.args[inst.args.len().min(2) - 1]);
        match inst.op {
            op if is_logic(op) => self.logic(value),
            Op::Blend => self.blend(value),
            Op::Splat if !inst.ty.is_float() && !self.is_in_memory(a) => {
                let codes = [EVEX_Vpbroadcastd_zmm_k1z_r32, EVEX_Vpbroadcastq_zmm_k1z_r64];
                let source = self.in_reg(a, by_width(inst.ty, [Size::B32, Size::B64]));
                self.emit(by_width(inst.ty, codes), &[out, source]);
            }
            Op::PermuteBoth => {
                let indices = Arg::Modify(self.def(value), self.reg(inst.args[2]), Size::Full);
                let args = [indices, self.in_reg(a, Size::Full), self.anywhere(b, Size::Full)];
                self.emit(EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32, &args);
            }
            Op::Shuffle(Shuffle::High) => {
                let args = [Arg::Def(self.def(value), Size::Half), self.in_reg(a, Size::Full)];
                self.emit(EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8, &[args[0], args[1], imm8(1)]);
            }
            Op::Shuffle(Shuffle::Halves(0, 0)) => {
                let args = [out, self.in_reg(a, Size::Full), self.anywhere(b, Size::Half), imm8(1)];
                self.emit(EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8, &args);
            }
            Op::Shuffle(Shuffle::Merge(bits)) => {
                let mask = self.temp(Ty::MASK);
                self.constant_mask(Arg::Def(mask, Size::Mask), bits);
                let under = Some(Arg::Under(mask, false));
                self.with_operands(EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, value, [a, b], under);
            }
            _ => self.vector(value),
        }
    }

    /// Where it can, runs the instruction that makes the chosen lanes under the mask.
    fn blend(&mut self, value: Value) {
        let (ty, &[mask, chosen, other]) = (self.func.ty(value), &self.func.values[value].args[..])
        else {
            unreachable!("it has three operands")
        };
        let (mask, clears, inst) =
            (self.reg(mask), self.func.is_zero(other), &self.func.values[chosen]);
        let under = Arg::Under(mask, clears);
        let code = match inst.op {
            _ if !self.can_fuse(chosen) || !inst.ty.vector || inst.ty.bits() != ty.bits() => None,
            Op::Binary(op) if !is_logic(inst.op) && self.func.ty(inst.args[1]).vector => {
                (clears || inst.args.contains(&other)).then(|| vector::binary_code(op, inst.ty))
            }
            Op::Fma { negate_product, negate_addend } if inst.args[2] == other && !clears => {
                let [.., form231] = FMA[usize::from(negate_product)][usize::from(negate_addend)];
                Some(by_float(inst.ty, form231))
            }
            _ => None,
        };
        if let Some(code) = code {
            let result = match clears {
                true => self.out(value),
                false => Arg::Modify(self.def(value), self.reg(other), Size::Full),
            };
            let [a, b] = [inst.args[0], inst.args[1]];
            let args = [result, under, self.in_reg(a, Size::Full), self.anywhere(b, Size::Full)];
            self.emit(code, &args);
        } else if clears {
            let codes = [EVEX_Vmovups_zmm_k1z_zmmm512, EVEX_Vmovupd_zmm_k1z_zmmm512];
            let args = [self.out(value), under, self.anywhere(chosen, Size::Full)];
            self.emit(by_width(ty, codes), &args);
        } else {
            let codes =
                [EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64];
            self.with_operands(by_width(ty, codes), value, [other, chosen], Some(under));
        }
    }

    /// Takes as much of the logic that leads to a value as has three inputs.
    fn logic(&mut self, value: Value) {
        let mut tree =
            self.expand(&Logic { leaves: [value][..].into(), ..Logic::default() }, value);
        for _ in 1..LOGIC_DEPTH {
            for leaf in tree.inputs() {
                if is_logic(self.func.op(leaf)) && self.can_fuse(leaf) {
                    let larger = self.expand(&tree, leaf);
                    tree = if larger.inputs().len() <= TABLES.len() { larger } else { tree };
                }
            }
        }
        let mut inputs = tree.inputs();
        if tree.inner.len() == 1 || inputs.is_empty() {
            return self.vector(value);
        }
        // The first is overwritten, and the last may be in memory.
        inputs.sort_by_key(|&input| (self.is_in_memory(input), !self.dies(input)));
        let table = self.truth_table(value, &tree, &inputs);
        let [a, b, c] = [0, 1, 2].map(|at| inputs[at.min(inputs.len() - 1)]);
        let result = Arg::Modify(self.def(value), self.reg(a), Size::Full);
        let args = [result, self.in_reg(b, Size::Full), self.anywhere(c, Size::Full), imm8(table)];
        self.emit(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, &args);
    }

    /// The tree with a leaf's operands in its place. All ones need no input.
    fn expand(&self, tree: &Logic, leaf: Value) -> Logic {
        let mut larger = tree.clone();
        larger.leaves.retain(|other| *other != leaf);
        let operands = self.func.values[leaf].args.iter();
        larger.leaves.extend(operands.copied().filter(|&operand| !self.func.is_ones(operand)));
        larger.inner.push(leaf);
        larger
    }

    fn truth_table(&self, value: Value, tree: &Logic, inputs: &[Value]) -> u8 {
        if !tree.inner.contains(&value) {
            return inputs
                .iter()
                .position(|&input| input == value)
                .map_or(u8::MAX, |at| TABLES[at]);
        }
        let [a, b] = [0, 1].map(|at| self.truth_table(self.func.arg(value, at), tree, inputs));
        match self.func.op(value) {
            Op::Binary(BinaryOp::And) => a & b,
            Op::Binary(BinaryOp::Or) => a | b,
            Op::Binary(_) => a ^ b,
            _ => !a & b,
        }
    }
}
