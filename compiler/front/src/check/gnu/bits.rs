//! The `__builtin_` functions on bits. Each is spelled out in operators, so that with constant
//! operands it is a constant expression.

use heddle_ir::{BinaryOp, Op, UnaryOp};

use crate::ast::{ExprId, ExprKind};
use crate::check::Checker;
use crate::context::Result;
use crate::lower;
use crate::source::Pos;
use crate::token::Kind;
use crate::types::{Num, Qualified, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    /// Zero has as many as its type has bits. So it has of `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    Ones,
    Parity,
    /// The place of the lowest one, counted from 1, or 0 if there is none.
    FirstOne,
    /// The bits after the sign that are equal to it.
    RedundantSigns,
}

#[derive(Clone, Copy)]
pub(super) enum Align {
    Down,
    Up,
    Test,
}

impl Checker<'_> {
    /// Evaluates `value` once for an expression that uses it several times. A constant stays one.
    fn sharing(
        &mut self,
        value: ExprId,
        pos: Pos,
        build: impl FnOnce(&mut Self, ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        if let Some(bits) = lower::evaluate(&self.unit, value) {
            let constant = self.constant(self.ty(value), bits, pos);
            return build(self, constant);
        }
        let (saved, again) = self.save(value, pos)?;
        let result = build(self, again)?;
        self.comma(saved, result, pos)
    }

    fn apply(&mut self, op: UnaryOp, value: ExprId, pos: Pos) -> ExprId {
        self.node(ExprKind::Intrinsic(Op::Unary(op), [value].into()), self.ty(value), pos)
    }

    /// An operation without promotions, on values of one type.
    fn combine(&mut self, op: BinaryOp, a: ExprId, b: ExprId, pos: Pos) -> ExprId {
        self.node(ExprKind::Binary(op, a, b), self.ty(a), pos)
    }

    fn combine_with(&mut self, op: BinaryOp, a: ExprId, b: u64, pos: Pos) -> ExprId {
        let b = self.constant(self.ty(a), b, pos);
        self.combine(op, a, b, pos)
    }

    pub(super) fn count_bits(
        &mut self,
        count: Count,
        num: Num,
        value: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        // A float must be converted to the signed type that these two are declared with.
        let is_signed = matches!(count, Count::FirstOne | Count::RedundantSigns);
        let value = self.convert(value, Type::Num(if is_signed { num.signed() } else { num }))?;
        let result = match count {
            Count::LeadingZeros => self.apply(UnaryOp::Clz, value, pos),
            Count::TrailingZeros => self.apply(UnaryOp::Ctz, value, pos),
            Count::Ones => self.apply(UnaryOp::Popcount, value, pos),
            Count::Parity => {
                let ones = self.apply(UnaryOp::Popcount, value, pos);
                self.combine_with(BinaryOp::And, ones, 1, pos)
            }
            Count::FirstOne => self.sharing(value, pos, |this, value| {
                let zeros = this.apply(UnaryOp::Ctz, value, pos);
                let place = this.combine_with(BinaryOp::Add, zeros, 1, pos);
                this.conditional(value, place, value, pos)
            })?,
            Count::RedundantSigns => self.sharing(value, pos, |this, value| {
                let sign = this.combine_with(BinaryOp::AShr, value, 8 * num.size() - 1, pos);
                let differing = this.combine(BinaryOp::Xor, value, sign, pos);
                let signs = this.apply(UnaryOp::Clz, differing, pos);
                Ok(this.combine_with(BinaryOp::Sub, signs, 1, pos))
            })?,
        };
        Ok(self.coerce(result, Type::INT))
    }

    /// `clzg` and its like, whose second argument, if any, is the result for zero.
    pub(super) fn count_any_bits(
        &mut self,
        count: Count,
        args: &[ExprId],
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let num = match args.first().map(|&first| self.ty(first)) {
            Some(Type::Num(num @ (Num::UChar | Num::UShort | Num::UInt | Num::ULong))) => num,
            _ => return Ok(None),
        };
        match *args {
            [value] => self.count_bits(count, num, value, pos).map(Some),
            [value, for_zero] if count != Count::Ones => {
                let for_zero = self.convert(for_zero, Type::INT)?;
                let result = self.sharing(value, pos, |this, value| {
                    let counted = this.count_bits(count, num, value, pos)?;
                    let operands = [value, counted, for_zero].into();
                    Ok(this.node(ExprKind::Intrinsic(Op::Select, operands), Type::INT, pos))
                });
                result.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Reverses the bytes, and then swaps the nibbles, the pairs and the bits within each.
    pub(super) fn reverse_bits(&mut self, num: Num, value: ExprId, pos: Pos) -> Result<ExprId> {
        let mut value = self.convert(value, Type::Num(num))?;
        if num.size() > 1 {
            value = self.apply(UnaryOp::Bswap, value, pos);
        }
        for (distance, lower_halves) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            let mask = u64::from_ne_bytes([lower_halves; 8]);
            value = self.sharing(value, pos, |this, value| {
                let low = this.combine_with(BinaryOp::And, value, mask, pos);
                let raised = this.combine_with(BinaryOp::Shl, low, distance, pos);
                let high = this.combine_with(BinaryOp::LShr, value, distance, pos);
                let lowered = this.combine_with(BinaryOp::And, high, mask, pos);
                Ok(this.combine(BinaryOp::Or, raised, lowered, pos))
            })?;
        }
        Ok(value)
    }

    /// A rotation takes its count modulo the width, so a negated count turns the other way.
    pub(super) fn rotate_right(
        &mut self,
        num: Num,
        value: ExprId,
        count: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let ty = Type::Num(num);
        let (value, count) = (self.convert(value, ty)?, self.convert(count, ty)?);
        let zero = self.constant(ty, 0, pos);
        let negated = self.combine(BinaryOp::Sub, zero, count, pos);
        Ok(self.combine(BinaryOp::Rotl, value, negated, pos))
    }

    /// Aligns an integer or a pointer to a power of two, or tests whether it is aligned.
    pub(super) fn align(
        &mut self,
        how: Align,
        value: ExprId,
        alignment: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let ty = self.ty(value);
        let pointee = self.unit.types.pointee(ty);
        if !(ty.is_integer() || pointee.is_some()) || !self.ty(alignment).is_integer() {
            return Ok(None);
        }
        let alignment = self.coerce(alignment, Type::SIZE);
        let mask = self.combine_with(BinaryOp::Sub, alignment, 1, pos);
        let result = self.sharing(value, pos, |this, value| {
            let mut bits = this.coerce(value, Type::SIZE);
            if let Align::Up = how {
                bits = this.unary(Kind::Minus, bits, pos)?;
            }
            let distance = this.combine(BinaryOp::And, bits, mask, pos);
            let operator = match how {
                Align::Up => Kind::Plus,
                Align::Down => Kind::Minus,
                Align::Test => {
                    let is_aligned = this.unary(Kind::Bang, distance, pos)?;
                    return Ok(this.coerce(is_aligned, Type::BOOL));
                }
            };
            // A pointer moves by bytes, and so stays one into the same object.
            let bytes = pointee.map(|to| this.pointer_to(Qualified { ty: Type::Void, ..to }));
            let start = this.coerce(value, bytes.unwrap_or(ty));
            let moved = this.binary(operator, start, distance, pos)?;
            Ok(this.coerce(moved, ty))
        });
        result.map(Some)
    }
}
