//! Masks, comparisons and selects.
//!
//! Assumes that each lane of a mask is all zeros or all ones, and that a truth value is 0 or 1.
//! Right because comparisons, constants and `spread` make only those, logic keeps them, and a mask
//! is brought to the width of the lanes that it selects. With AVX-512, whatever reads a mask for
//! 64-bit lanes ignores its high eight bits.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::CompareOp::{self, *};
use heddle_ir::{self as ir, CastOp, Type};

use super::Legalizer;
use crate::lir::{Conversion, Op, Ty, Value, Values};

impl Legalizer<'_> {
    /// The type of a mask's parts.
    pub(super) fn mask_type(&self, wide: bool) -> Ty {
        match (self.target.has_avx512(), wide) {
            (true, _) => Ty::MASK,
            (_, true) => Ty::I64S,
            (_, false) => Ty::I32S,
        }
    }

    pub(super) fn has_64_bit_lanes(&self, mask: ir::Value) -> bool {
        self.ranges[mask].1 as usize > self.count(self.source.ty(mask))
    }

    /// Whether a mask is a constant with every lane set.
    pub(super) fn is_full(&self, mask: ir::Value) -> bool {
        self.source.as_const(mask) == Some(1)
    }

    /// The parts of a mask with lanes of the given width.
    pub(super) fn mask(&mut self, mask: ir::Value, wide: bool) -> Values {
        let ty = self.source.ty(mask);
        if wide && self.source.op(mask).is_floating() {
            return self.floating(mask, Type::I64.with_lanes(ty.lanes));
        }
        let mut parts = self.parts(mask);
        if wide == self.has_64_bit_lanes(mask) {
            return parts;
        }
        if self.source.op(mask) == ir::Op::Splat {
            return Values::from_elem(parts[0], 2 * parts.len());
        }
        let inverted = self.strip_inversion(&mut parts);
        let parts = match (self.target.has_avx512(), wide) {
            (false, true) => self.widen(Conversion::SignExtend, &parts),
            (false, false) => self.low_words(&parts),
            (true, true) => {
                self.each(2 * parts.len(), |this, at| this.half(parts[at / 2], at % 2 == 1))
            }
            (true, false) => self.each(parts.len() / 2, |this, at| {
                this.b.pure(Op::JoinMasks, Ty::MASK, &parts[2 * at..][..2])
            }),
        };
        let ty = self.mask_type(wide);
        self.each(
            parts.len(),
            |this, part| {
                if inverted { this.b.not(ty, parts[part]) } else { parts[part] }
            },
        )
    }

    /// If every part is an inversion, takes it off.
    fn strip_inversion(&self, parts: &mut Values) -> bool {
        let inverses: Option<Values> = parts.iter().map(|&part| self.b.inverse(part)).collect();
        inverses.map(|inverses| *parts = inverses).is_some()
    }

    /// The width at which to combine masks: theirs if they agree.
    fn common_width(&mut self, result: ir::Value, operands: &[ir::Value]) -> bool {
        let has_width = |&&arg: &&ir::Value| {
            let op = self.source.op(arg);
            !op.is_floating() && op != ir::Op::Splat && self.source.ty(arg).is_vector()
        };
        let mut widths = operands.iter().filter(has_width).map(|&arg| self.has_64_bit_lanes(arg));
        match widths.next() {
            Some(wide) if widths.all(|other| other == wide) => wide,
            _ => self.usage.prefers_64_bit_lanes(result),
        }
    }

    pub(super) fn mask_logic(&mut self, op: BinaryOp, value: ir::Value) -> Values {
        let args = self.source.args(value);
        let wide = self.common_width(value, args);
        let (a, b) = (self.mask(args[0], wide), self.mask(args[1], wide));
        self.each(a.len(), |this, part| this.b.binary(op, this.mask_type(wide), a[part], b[part]))
    }

    /// A mask with a truth value in every lane.
    pub(super) fn spread(&mut self, truth: Value) -> Value {
        let lane = self.b.negate(Ty::I32, truth);
        if self.target.has_avx512() {
            self.b.pure(Op::ToMask, Ty::MASK, &[lane])
        } else {
            self.b.splat(lane)
        }
    }

    pub(super) fn select(&mut self, value: ir::Value) -> Values {
        let (args, ty) = (self.source.args(value), self.source.ty(value));
        if !ty.is_vector() {
            let condition = self.scalar(args[0]);
            let [a, b] = [args[1], args[2]].map(|arg| self.parts_or_undef(arg)[0]);
            return [self.b.select(Ty::of(ty), condition, a, b)][..].into();
        }
        let (legal, wide, a, b) = if ty.is_bool() {
            let wide = self.common_width(value, args);
            (self.mask_type(wide), wide, self.mask(args[1], wide), self.mask(args[2], wide))
        } else {
            (
                Ty::of(ty),
                ty.bits() == 64,
                self.parts_or_undef(args[1]),
                self.parts_or_undef(args[2]),
            )
        };
        let masks = if self.source.ty(args[0]).is_vector() {
            self.mask(args[0], wide)
        } else {
            let truth = self.scalar(args[0]);
            Values::from_elem(self.spread(truth), a.len())
        };
        self.each(a.len(), |this, part| this.b.select(legal, masks[part], a[part], b[part]))
    }

    /// Whether some lane is set, or all are.
    pub(super) fn test(&mut self, mask: ir::Value, all: bool) -> Value {
        let mut parts = self.parts(mask);
        let wide = self.has_64_bit_lanes(mask);
        let ty = self.mask_type(wide);
        let inverted = self.strip_inversion(&mut parts);
        let needs_all = all != inverted;
        while parts.len() > 1 {
            let op = if needs_all { And } else { Or };
            parts = self.each(parts.len() / 2, |this, pair| {
                this.b.binary(op, ty, parts[2 * pair], parts[2 * pair + 1])
            });
        }
        if self.target.has_neon() {
            let truth = self.b.pure(Op::Test { all: needs_all }, Ty::I32, &[parts[0]]);
            return if inverted { self.b.imm(Xor, Ty::I32, truth, 1) } else { truth };
        }
        let bytes = if wide && self.target.has_avx512() { 8 } else { 4 };
        let bits = self.b.pure(Op::MaskBits(bytes), Ty::I32, &[parts[0]]);
        let lanes = self.b.register_bytes() / bytes;
        let bound = self.b.int(Ty::I32, if needs_all { (1 << lanes) - 1 } else { 0 });
        self.b.compare(if all { Eq } else { Ne }, Ty::I32, bits, bound)
    }

    pub(super) fn mask_bits(&mut self, mask: ir::Value) -> Value {
        let parts = self.parts(mask);
        let ty = if self.has_64_bit_lanes(mask) { Ty::I64S } else { Ty::I32S };
        let mut all = self.b.int(Ty::I64, 0);
        for (index, &part) in parts.iter().enumerate() {
            let bits = self.b.pure(Op::MaskBits(ty.bits() as u8 / 8), Ty::I32, &[part]);
            let bits = self.b.cast(CastOp::ZExt, Ty::I64, bits);
            let bits = self.b.imm(Shl, Ty::I64, bits, (index * self.lanes_per_part(ty)) as i64);
            all = self.b.binary(Or, Ty::I64, all, bits);
        }
        all
    }

    /// One lane of a mask, as a truth value.
    pub(super) fn mask_lane(&mut self, mask: ir::Value, lane: u8) -> Value {
        let (parts, bytes) = (self.parts(mask), if self.has_64_bit_lanes(mask) { 8 } else { 4 });
        let per_part = self.b.register_bytes() / bytes;
        let part = parts[usize::from(lane / per_part)];
        let bits = self.b.pure(Op::MaskBits(bytes), Ty::I32, &[part]);
        let shifted = self.b.imm(LShr, Ty::I32, bits, (lane % per_part).into());
        self.b.imm(And, Ty::I32, shifted, 1)
    }

    /// A mask with a truth value in one lane.
    pub(super) fn with_mask_lane(&mut self, mask: ir::Value, lane: u8, truth: Value) -> Values {
        let (mut parts, wide) = (self.parts(mask), self.has_64_bit_lanes(mask));
        let ty = if wide { Ty::I64S } else { Ty::I32S };
        let (lane, per_part) = (usize::from(lane), self.lanes_per_part(ty));
        let (only, spread) = (self.b.mask(ty, |at| at == lane % per_part), self.spread(truth));
        let part = &mut parts[lane / per_part];
        *part = self.b.select(self.mask_type(wide), only, spread, *part);
        parts
    }

    /// Compares lanes of any type of the IR.
    pub(super) fn narrow_compare(&mut self, op: CompareOp, ty: Type, a: Value, b: Value) -> Value {
        let legal = Ty::of(ty);
        let [a, b] = [a, b].map(|x| self.b.extend(legal, x, ty.bits(), matches!(op, SLt | SLe)));
        self.compare(op, legal, a, b)
    }

    pub(super) fn compare(&mut self, op: CompareOp, ty: Ty, a: Value, b: Value) -> Value {
        if !ty.vector || self.target.has_avx512() || self.target.has_neon() && op != Ne {
            return self.b.compare(op, ty, a, b);
        }
        let is_natural = |this: &Self| this.b.zero_bits(ty, a) > 0 && this.b.zero_bits(ty, b) > 0;
        let inverse = match op {
            Ne => self.b.compare(Eq, ty, a, b),
            SLe => self.b.compare(SLt, ty, b, a),
            ULt if is_natural(self) => return self.b.compare(SLt, ty, a, b),
            ULe if is_natural(self) => self.b.compare(SLt, ty, b, a),
            ULe if !ty.is_64_bit() => {
                let least = self.b.binary(UMin, ty, a, b);
                return self.b.compare(Eq, ty, least, a);
            }
            ULt if !ty.is_64_bit() => {
                let greatest = self.b.binary(UMax, ty, a, b);
                self.b.compare(Eq, ty, greatest, a)
            }
            ULt | ULe => {
                let [a, b] = [a, b].map(|x| self.b.imm(Xor, ty, x, i64::MIN));
                return self.compare(if op == ULt { SLt } else { SLe }, ty, a, b);
            }
            _ => return self.b.compare(op, ty, a, b),
        };
        self.b.not(ty, inverse)
    }

    pub(super) fn compare_imm(&mut self, op: CompareOp, ty: Ty, a: Value, b: i64) -> Value {
        let b = self.b.int(ty, b);
        self.compare(op, ty, a, b)
    }
}
