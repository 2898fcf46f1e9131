//! Conversions of single components, and reinterpretation of whole values.

use heddle_ir::{self as ir, Args, BinaryOp, CastOp, CompareOp, Op, UnaryOp, Value};

use super::Lowerer;
use crate::types::{Num, Type};

impl Lowerer<'_> {
    /// An `i1` that tells whether a component of a value of this type is not zero.
    pub(super) fn truth_of(&mut self, value: Value, ty: Type) -> Value {
        let value = self.widen(value, ty);
        if self.func.ty(value).is_float() {
            return self.compare_imm(CompareOp::FNe, value, 0);
        }
        let mut narrow = value;
        while let Op::Cast(CastOp::ZExt | CastOp::SExt) = self.func.op(narrow) {
            narrow = self.func.args(narrow)[0];
        }
        if self.func.ty(narrow).is_bool() {
            narrow
        } else {
            self.compare_imm(CompareOp::Ne, value, 0)
        }
    }

    /// The form in which a component is computed with, which differs only for a `half`.
    pub(super) fn widen(&mut self, value: Value, ty: Type) -> Value {
        if ty.element() == Some(Num::Half) {
            self.cast(CastOp::FromHalf, ir::Type::F32, value)
        } else {
            value
        }
    }

    /// The reverse of [`Self::widen`].
    pub(super) fn narrow(&mut self, value: Value, ty: Type) -> Value {
        if ty.element() == Some(Num::Half) {
            self.cast(CastOp::ToHalf, ir::Type::I16, value)
        } else {
            value
        }
    }

    /// Converts one component.
    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        let target = self.unit.types.ir(to);
        // Pointers, samplers and events convert as unsigned integers do.
        let (source, result) =
            (from.element().unwrap_or(Num::ULong), to.element().unwrap_or(Num::ULong));
        if result == Num::Bool && source != result {
            let truth = self.truth_of(value, from);
            return self.cast(CastOp::ZExt, target, truth);
        }
        if let (Type::Pointer(_), Type::Pointer(_)) = (from, to) {
            return self.change_space(value, target);
        }
        if source == result && self.func.ty(value).bits() == target.bits() {
            return self.cast(CastOp::Bitcast, target, value);
        }
        let value = self.widen(value, from);
        let float = if result == Num::Double { ir::Type::F64 } else { ir::Type::F32 };
        let converted = match (source.is_integer(), result.is_integer()) {
            (true, true) => {
                let bits = self.integer_bits(value);
                let resized = self.resize(ir::Type::int(target.bits()), source.is_signed(), bits);
                return self.cast(CastOp::Bitcast, target, resized);
            }
            (false, true) => {
                let wide = result.promoted();
                let whole = self.cast(
                    if wide.is_signed() { CastOp::FToS } else { CastOp::FToU },
                    wide.ir(),
                    value,
                );
                return self.resize(target, false, whole);
            }
            // An integer that a `float` must round is far too large for a `half` anyway.
            (true, false) => {
                let wide = self.resize(source.promoted().ir(), source.is_signed(), value);
                self.cast(
                    if source.promoted().is_signed() { CastOp::SToF } else { CastOp::UToF },
                    float,
                    wide,
                )
            }
            (false, false) if (source, result) == (Num::Double, Num::Half) => {
                self.round_to_odd(value)
            }
            (false, false) => self.cast(CastOp::FConvert, float, value),
        };
        self.narrow(converted, to)
    }

    /// The `float` from which a further rounding gives what a single one of this `double` would.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let near = self.cast(CastOp::FConvert, ir::Type::F32, value);
        let back = self.cast(CastOp::FConvert, ir::Type::F64, near);
        let [exact, rounded] =
            [value, back].map(|x| self.inst(Op::Unary(UnaryOp::FAbs), ir::Type::F64, &[x]));
        let [grew, inexact] = [CompareOp::FLt, CompareOp::FNe].map(|op| {
            let truth = self.compare(op, exact, rounded);
            self.cast(CastOp::ZExt, ir::Type::I32, truth)
        });
        let bits = self.integer_bits(near);
        let toward_zero = self.binary(BinaryOp::Sub, bits, grew);
        let odd = self.binary(BinaryOp::Or, toward_zero, inexact);
        self.cast(CastOp::Bitcast, ir::Type::F32, odd)
    }

    pub(super) fn integer_bits(&mut self, value: Value) -> Value {
        self.cast(CastOp::Bitcast, ir::Type::int(self.func.ty(value).bits()), value)
    }

    /// The same bytes, in little-endian order. A 3-vector's fourth component counts as zero.
    pub(super) fn reinterpret(&mut self, values: &[Value], to: Type) -> Args {
        let (source, target) = (self.func.ty(values[0]), self.unit.types.ir(to));
        let (from_bits, to_bits, whole) =
            (source.bits() as usize, target.bits() as usize, ir::Type::int(target.bits()));
        let component = |lane: usize| {
            let first = lane * to_bits / from_bits;
            let parts = values.iter().skip(first).take(to_bits.div_ceil(from_bits));
            let mut joined = None;
            for (index, &part) in parts.enumerate() {
                let mut part = if from_bits == to_bits { part } else { self.integer_bits(part) };
                if let shift @ 1.. = lane * to_bits % from_bits {
                    part = self.binary_imm(BinaryOp::LShr, part, shift as u64);
                }
                if from_bits != to_bits {
                    part = self.resize(whole, false, part);
                }
                if let Some(lower) = joined {
                    part = self.binary_imm(BinaryOp::Shl, part, (index * from_bits) as u64);
                    part = self.binary(BinaryOp::Or, lower, part);
                }
                joined = Some(part);
            }
            let joined = joined.unwrap_or_else(|| self.func.constant(target, 0));
            self.cast(CastOp::Bitcast, target, joined)
        };
        (0..to.lanes().into()).map(component).collect()
    }
}
