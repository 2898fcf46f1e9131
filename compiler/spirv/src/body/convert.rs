//! Conversions of numbers, and reinterpretation of bits.

use heddle_ir::{self as ir, Args, BinaryOp, CastOp, Value};
use smallvec::smallvec;
use spirv::{FPRoundingMode, Op};

use super::{Body, Operand, Operation};
use crate::types::{Kind, Type};
use crate::{Checked, require, unsupported};

/// How the names of OpenCL C's conversions end.
pub(super) fn suffix(rounding: FPRoundingMode) -> &'static str {
    match rounding {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    }
}

impl Body<'_, '_> {
    pub(super) fn conversion(&mut self, it: Operation) -> Checked<Args> {
        let source = self.arg(it.args, 0)?;
        let (from, to, target) = (source.ty.element(), it.ty.element(), it.ty.ir()?);
        // Whether each side is signed, or `None` for a float.
        let signs = match it.op {
            Op::ConvertPtrToU => {
                let bits = self.bits(source.scalar()?);
                return Ok(smallvec![self.resize(target, false, bits)]);
            }
            Op::ConvertUToPtr => {
                let bits = self.resize(ir::Type::I64, false, source.scalar()?);
                return Ok(smallvec![self.cast(CastOp::Bitcast, target, bits)]);
            }
            Op::ConvertFToU | Op::ConvertFToS => [None, Some(it.op == Op::ConvertFToS)],
            Op::ConvertUToF | Op::ConvertSToF => [Some(it.op == Op::ConvertSToF), None],
            Op::UConvert | Op::SConvert => [Some(it.op == Op::SConvert); 2],
            Op::SatConvertSToU => [Some(true), Some(false)],
            Op::SatConvertUToS => [Some(false), Some(true)],
            Op::FConvert => [None; 2],
            _ => return unsupported(),
        };
        let fits = |ty: &Type, sign: Option<bool>| {
            if sign.is_some() { ty.is_int() } else { ty.is_float() }
        };
        require!(
            fits(from, signs[0]) && fits(to, signs[1]),
            "it cannot convert between these types"
        );
        let [signed_source, signed_result] = signs.map(|sign| sign == Some(true));
        let notes = self.unit.notes.of(it.id);
        let saturates = matches!(it.op, Op::SatConvertSToU | Op::SatConvertUToS);
        let saturation = if (notes.saturated || saturates) && to.is_int() { "_sat" } else { "" };
        let rounding = notes.rounding.map_or("", suffix);
        let rounds_twice = matches!((&from.kind, &to.kind), (Kind::Float(64), Kind::Float(16)));
        if saturation.is_empty() && rounding.is_empty() && !rounds_twice {
            let signed = signed_source || signed_result;
            let convert =
                |this: &mut Self, x: &[Value]| Ok(this.convert(x[0], from, to, target, signed));
            return self.componentwise(it.ty, std::slice::from_ref(&source), convert);
        }
        let name = format!("convert_{}{saturation}{rounding}", to.c_name(signed_result)?);
        let param = from.c_name(signed_source)?;
        let convert =
            |this: &mut Self, x: &[Value]| Ok(this.library_one(&name, &[(&param, x)], target));
        self.componentwise(it.ty, std::slice::from_ref(&source), convert)
    }

    /// With the default rounding. `signed` describes the side that is an integer.
    fn convert(
        &mut self,
        x: Value,
        from: &Type,
        to: &Type,
        target: ir::Type,
        signed: bool,
    ) -> Value {
        let x = self.widen(from, x);
        let float = if to.is_half() { ir::Type::F32 } else { target };
        // The IR converts only integers of 32 and 64 bits, and a narrower one fits in an `int`.
        let promoted = |ty: ir::Type| match ty.bits() {
            ..32 => (ir::Type::I32, true),
            _ => (ty, signed),
        };
        let converted = match (from.is_int(), to.is_int()) {
            (true, true) => self.resize(target, signed, x),
            (false, true) => {
                let (wide, signed) = promoted(target);
                let whole = self.cast(if signed { CastOp::FToS } else { CastOp::FToU }, wide, x);
                self.resize(target, false, whole)
            }
            // An integer that a `float` must round is far too large for a `half` anyway.
            (true, false) => {
                let (wide, has_sign) = promoted(self.func.ty(x));
                let wide = self.resize(wide, signed, x);
                self.cast(if has_sign { CastOp::SToF } else { CastOp::UToF }, float, wide)
            }
            (false, false) => self.cast(CastOp::FConvert, float, x),
        };
        self.narrow(to, converted)
    }

    /// `OpBitcast`, `OpCopyObject`, and the casts between address spaces that cannot fail.
    pub(super) fn reinterpret(&mut self, it: Operation) -> Checked<Operand> {
        let source = self.arg(it.args, 0)?;
        let ty = it.ty.clone();
        if it.op == Op::CopyObject {
            return Ok(Operand { ty, ..source });
        }
        let (&Kind::Pointer(from, _), &Kind::Pointer(to, _)) = (&source.ty.kind, &ty.kind) else {
            require!(it.op == Op::Bitcast, "it needs pointers");
            let (from, to) = (source.ty.ir()?, ty.ir()?);
            let bits = |unit: ir::Type, ty: &Type| u64::from(unit.bits()) * ty.leaves;
            let fits = bits(from, &source.ty) == bits(to, &ty) && !from.is_bool() && !to.is_bool();
            require!(fits, "the types differ in size");
            let parts = (0..ty.leaves as usize).map(|lane| self.component(&source.parts, to, lane));
            return Ok(Operand::new(it.ty.clone(), parts.collect()));
        };
        let mut pointer = source.scalar()?;
        if from != to {
            pointer = self.change_space(pointer, ir::Type::ptr(to));
        }
        let origin = source.origin.or(self.unit.pointee(&source.ty).ok());
        Ok(Operand { ty, parts: smallvec![pointer], origin })
    }

    /// One component of the same bytes, in little-endian order.
    pub(super) fn component(&mut self, parts: &[Value], ty: ir::Type, lane: usize) -> Value {
        let (from, to) = (self.func.ty(parts[0]).bits() as usize, ty.bits() as usize);
        if from == to {
            return self.cast(CastOp::Bitcast, ty, parts[lane]);
        }
        let whole = ir::Type::int(ty.bits());
        let mut joined = None;
        for (index, &part) in parts[lane * to / from..][..to.div_ceil(from)].iter().enumerate() {
            let mut part = self.bits(part);
            if let shift @ 1.. = lane * to % from {
                part = self.binary_imm(BinaryOp::LShr, part, shift as u64);
            }
            part = self.resize(whole, false, part);
            if let Some(lower) = joined {
                part = self.binary_imm(BinaryOp::Shl, part, (index * from) as u64);
                part = self.binary(BinaryOp::Or, lower, part);
            }
            joined = Some(part);
        }
        self.cast(CastOp::Bitcast, ty, joined.expect("a component has bits"))
    }
}
