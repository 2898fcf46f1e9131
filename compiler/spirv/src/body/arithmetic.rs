//! Arithmetic and bit instructions.

use heddle_ir::{self as ir, Args, BinaryOp, CompareOp, UnaryOp, Value};
use smallvec::smallvec;
use spirv::Op;

use super::{Body, Operand, Operation};
use crate::types::{Kind, Type};
use crate::{Checked, require, unsupported};

pub(super) fn direct(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::IAdd => BinaryOp::Add,
        Op::ISub => BinaryOp::Sub,
        Op::IMul => BinaryOp::Mul,
        Op::UDiv => BinaryOp::UDiv,
        Op::SDiv => BinaryOp::SDiv,
        Op::UMod => BinaryOp::URem,
        Op::SRem => BinaryOp::SRem,
        Op::FAdd => BinaryOp::FAdd,
        Op::FSub => BinaryOp::FSub,
        Op::FMul | Op::VectorTimesScalar => BinaryOp::FMul,
        Op::FDiv => BinaryOp::FDiv,
        Op::BitwiseAnd => BinaryOp::And,
        Op::BitwiseOr => BinaryOp::Or,
        Op::BitwiseXor => BinaryOp::Xor,
        Op::ShiftLeftLogical => BinaryOp::Shl,
        Op::ShiftRightLogical => BinaryOp::LShr,
        Op::ShiftRightArithmetic => BinaryOp::AShr,
        _ => return None,
    })
}

impl Operand {
    /// Repeats a scalar for each component of `ty`.
    pub(super) fn spread(mut self, ty: &Type) -> Self {
        if let (&[part], true) = (&self.parts[..], ty.is_vector()) {
            self.parts = smallvec![part; ty.leaves as usize];
        }
        self
    }
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, it: Operation) -> Checked<Args> {
        let Operation { op, ty, args, .. } = it;
        let first = self.arg(args, 0)?;
        if let Op::SNegate | Op::FNegate | Op::Not | Op::BitReverse | Op::BitCount = op {
            return self.componentwise(ty, &[first], |this, x| this.unary(op, ty, x[0]));
        }
        let second = self.arg(args, 1)?;
        let operands =
            [first, if op == Op::VectorTimesScalar { second.spread(ty) } else { second }];
        match op {
            Op::Dot => self.dot(ty, &operands),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.double_width(op, &operands)
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field(it),
            Op::SMod => self.componentwise(ty, &operands, |this, x| Ok(this.modulo(x[0], x[1]))),
            Op::FRem | Op::FMod => {
                self.componentwise(ty, &operands, |this, x| this.remainder(op, ty, x[0], x[1]))
            }
            _ => {
                let Some(op) = direct(op) else { return unsupported() };
                require!(op.is_float() == ty.is_float(), "its result has the wrong type");
                self.componentwise(ty, &operands, |this, x| {
                    let [a, b] = [x[0], x[1]].map(|it| this.widen(ty, it));
                    let result = this.idiom(op, a, b);
                    Ok(this.narrow(ty, result))
                })
            }
        }
    }

    fn unary(&mut self, op: Op, ty: &Type, x: Value) -> Checked<Value> {
        let from = self.func.ty(x);
        Ok(match op {
            Op::SNegate => {
                let zero = self.func.constant(from, 0);
                self.binary(BinaryOp::Sub, zero, x)
            }
            Op::FNegate if ty.is_half() => self.binary_imm(BinaryOp::Xor, x, 0x8000),
            Op::FNegate => self.emit(ir::Op::Unary(UnaryOp::FNeg), from, &[x]),
            Op::Not => self.not(x),
            Op::BitCount => {
                let count = self.emit(ir::Op::Unary(UnaryOp::Popcount), from, &[x]);
                self.resize(ty.ir()?, false, count)
            }
            _ => self.library_one("bit_reverse", &[(&ty.element().c_name(false)?, &[x])], from),
        })
    }

    /// The remainder that has the sign of the divisor.
    fn modulo(&mut self, a: Value, b: Value) -> Value {
        let rest = self.binary(BinaryOp::SRem, a, b);
        let signs = self.binary(BinaryOp::Xor, rest, b);
        let differs = self.compare_imm(CompareOp::SLt, signs, 0);
        let inexact = self.compare_imm(CompareOp::Ne, rest, 0);
        let moves = self.binary(BinaryOp::And, differs, inexact);
        let moved = self.binary(BinaryOp::Add, rest, b);
        self.select(moves, moved, rest)
    }

    fn remainder(&mut self, op: Op, ty: &Type, a: Value, b: Value) -> Checked<Value> {
        let (name, unit) = (ty.element().c_name(true)?, ty.ir()?);
        let rest = self.library_one("fmod", &[(&name, &[a]), (&name, &[b])], unit);
        if op == Op::FRem {
            return Ok(rest);
        }
        // This differs from the remainder just where that is not zero and has the wrong sign.
        let signed = self.library_one("copysign", &[(&name, &[rest]), (&name, &[b])], unit);
        let [rest, signed, b] = [rest, signed, b].map(|it| self.widen(ty, it));
        let (moves, moved) =
            (self.compare(CompareOp::FNe, rest, signed), self.binary(BinaryOp::FAdd, rest, b));
        let result = self.select(moves, moved, signed);
        Ok(self.narrow(ty, result))
    }

    fn dot(&mut self, ty: &Type, [a, b]: &[Operand; 2]) -> Checked<Args> {
        let fits = a.ty.is_vector() && a.parts.len() == b.parts.len() && ty.is_float();
        require!(fits, "it needs two vectors of floats");
        let mut sum = None;
        for (&a, &b) in a.parts.iter().zip(&b.parts) {
            let [a, b] = [a, b].map(|it| self.widen(ty, it));
            sum = Some(match sum {
                None => self.binary(BinaryOp::FMul, a, b),
                Some(sum) => self.emit(ir::Op::Mad, self.func.ty(a), &[a, b, sum]),
            });
        }
        Ok(sum.map(|sum| self.narrow(ty, sum)).into_iter().collect())
    }

    /// Gives the low halves, then the high halves.
    fn double_width(&mut self, op: Op, operands: &[Operand; 2]) -> Checked<Args> {
        let ty = &*operands[0].ty;
        let low = match op {
            Op::IAddCarry => BinaryOp::Add,
            Op::ISubBorrow => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let mut parts =
            self.componentwise(ty, operands, |this, x| Ok(this.binary(low, x[0], x[1])))?;
        parts.extend(self.componentwise(ty, operands, |this, x| {
            let (a, b) = match op {
                Op::UMulExtended => return Ok(this.binary(BinaryOp::UMulHi, x[0], x[1])),
                Op::SMulExtended => return Ok(this.binary(BinaryOp::SMulHi, x[0], x[1])),
                Op::IAddCarry => (this.binary(low, x[0], x[1]), x[0]),
                _ => (x[0], x[1]),
            };
            let carry = this.compare(CompareOp::ULt, a, b);
            Ok(this.resize(ty.ir()?, false, carry))
        })?);
        Ok(parts)
    }

    fn bit_field(&mut self, Operation { op, ty, args, .. }: Operation) -> Checked<Args> {
        let (name, count) = match op {
            Op::BitFieldInsert => ("bitfield_insert", 2),
            Op::BitFieldSExtract => ("bitfield_extract_signed", 1),
            _ => ("bitfield_extract_unsigned", 1),
        };
        let field = [self.scalar(args, count)?, self.scalar(args, count + 1)?];
        let field = field.map(|it| [self.resize(ir::Type::I32, false, it)]);
        let operands =
            (0..count).map(|index| self.arg(args, index)).collect::<Checked<Vec<_>>>()?;
        let (element, unit) = (ty.element().c_name(false)?, ty.ir()?);
        self.componentwise(ty, &operands, |this, x| {
            let mut args: Vec<_> = x.chunks(1).map(|it| (&*element, it)).collect();
            args.extend(field.iter().map(|it| ("uint", &it[..])));
            Ok(this.library_one(name, &args, unit))
        })
    }

    /// The instructions of `SPV_KHR_integer_dot_product`.
    pub(super) fn integer_dot(
        &mut self,
        Operation { op, ty, args, .. }: Operation,
    ) -> Checked<Args> {
        let signed = !matches!(op, Op::UDot | Op::UDotAccSat);
        let signs = [signed, matches!(op, Op::SDot | Op::SDotAccSat)];
        let (unit, mut factors) = (ty.ir()?, [Args::new(), Args::new()]);
        for (index, factor) in factors.iter_mut().enumerate() {
            let mut operand = self.arg(args, index)?;
            if let Kind::Int(32) = operand.ty.kind {
                let bytes = (0..4).map(|lane| self.component(&operand.parts, ir::Type::I8, lane));
                operand.parts = bytes.collect();
            }
            factor.extend(operand.parts.iter().map(|&it| self.resize(unit, signs[index], it)));
        }
        require!(factors[0].len() == factors[1].len(), "its vectors differ in length");
        let mut sum = self.func.constant(unit, 0);
        for (&a, &b) in factors[0].iter().zip(&factors[1]) {
            let product = self.binary(BinaryOp::Mul, a, b);
            sum = self.binary(BinaryOp::Add, sum, product);
        }
        if op >= Op::SDotAccSat {
            let (name, before) = (ty.c_name(signed)?, self.scalar(args, 2)?);
            sum = self.library_one("add_sat", &[(&name, &[sum]), (&name, &[before])], unit);
        }
        Ok(smallvec![sum])
    }
}
