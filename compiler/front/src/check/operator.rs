//! Unary, binary and conditional operators on scalars, vectors and pointers.

use heddle_ir::{BinaryOp, CompareOp};

use super::Checker;
use super::convert::encloses;
use crate::ast::{ExprId, ExprKind, Mad};
use crate::context::{Reported, Result};
use crate::source::Pos;
use crate::token::Kind;
use crate::types::{Num, Qualified, Type};
use crate::warning::Warning;

/// The operation for signed, unsigned and floating-point operands.
fn arithmetic_op(operator: Kind, num: Num) -> Option<BinaryOp> {
    use BinaryOp::*;
    let (signed, unsigned, float) = match operator {
        Kind::Plus => (Add, Add, Some(FAdd)),
        Kind::Minus => (Sub, Sub, Some(FSub)),
        Kind::Star => (Mul, Mul, Some(FMul)),
        Kind::Slash => (SDiv, UDiv, Some(FDiv)),
        Kind::Percent => (SRem, URem, None),
        Kind::Amp => (And, And, None),
        Kind::Pipe => (Or, Or, None),
        Kind::Caret => (Xor, Xor, None),
        Kind::Shl => (Shl, Shl, None),
        Kind::Shr => (AShr, LShr, None),
        _ => return None,
    };
    if num.is_integer() { Some(if num.is_signed() { signed } else { unsigned }) } else { float }
}

fn compare_op(operator: Kind, num: Num) -> Option<CompareOp> {
    use CompareOp::*;
    let (signed, unsigned, float) = match operator {
        Kind::EqEq => (Eq, Eq, FEq),
        Kind::BangEq => (Ne, Ne, FNe),
        Kind::Less | Kind::Greater => (SLt, ULt, FLt),
        Kind::LessEq | Kind::GreaterEq => (SLe, ULe, FLe),
        _ => return None,
    };
    Some(if !num.is_integer() {
        float
    } else if num.is_signed() {
        signed
    } else {
        unsigned
    })
}

impl Checker<'_> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Kind, operand: ExprId, pos: Pos) -> Result<ExprId> {
        let value = self.rvalue(operand)?;
        let ty = match self.ty(value) {
            ty if operator == Kind::Bang && (ty.is_scalar() || ty.is_vector()) => {
                return Ok(self.compare_with_zero(Kind::EqEq, value, pos));
            }
            Type::Num(num) => Type::Num(num.promoted()),
            ty => ty,
        };
        let value = self.coerce(value, ty);
        let kind = match (operator, ty.element().map(Num::is_integer)) {
            (Kind::Plus, Some(_)) => return Ok(value),
            (Kind::Minus, Some(false)) => ExprKind::FloatNegate(value),
            (Kind::Minus, Some(true)) => {
                ExprKind::Binary(BinaryOp::Sub, self.constant(ty, 0, pos), value)
            }
            (Kind::Tilde, Some(true)) => {
                ExprKind::Binary(BinaryOp::Xor, value, self.constant(ty, u64::MAX, pos))
            }
            _ => {
                let operator = operator.punctuation().unwrap_or_default();
                return Err(self.type_error(pos, &format!("'{operator}' cannot take {{}}"), ty));
            }
        };
        Ok(self.node(kind, ty, pos))
    }

    fn compare_with_zero(&mut self, operator: Kind, value: ExprId, pos: Pos) -> ExprId {
        let zero = self.constant(self.ty(value), 0, pos);
        self.compare(operator, value, zero, pos).expect("the operator is a comparison")
    }

    /// Compares values of one type, if the operator is a comparison.
    fn compare(&mut self, operator: Kind, left: ExprId, right: ExprId, pos: Pos) -> Option<ExprId> {
        let ty = self.ty(left);
        let op = compare_op(operator, ty.element().unwrap_or(Num::ULong))?;
        let result = if let Type::Vector(num, lanes) = ty {
            Type::Vector(num.signed(), lanes)
        } else {
            Type::INT
        };
        let swapped = matches!(operator, Kind::Greater | Kind::GreaterEq);
        Some(self.node(ExprKind::Compare { op, left, right, swapped }, result, pos))
    }

    pub fn binary(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (left, right) = (self.rvalue(left)?, self.rvalue(right)?);
        let (a, b) = (self.ty(left), self.ty(right));
        let spelling = operator.punctuation().unwrap_or_default();
        let is_logical = matches!(operator, Kind::AmpAmp | Kind::PipePipe);
        let result = if is_logical && a.is_scalar() && b.is_scalar() {
            let any = operator == Kind::PipePipe;
            Some(self.node(ExprKind::Logical { any, left, right }, Type::INT, pos))
        } else if matches!(a, Type::Pointer(_)) || matches!(b, Type::Pointer(_)) {
            self.on_pointers(operator, left, right, pos)?
        } else if matches!(operator, Kind::Shl | Kind::Shr) {
            self.shift(operator, left, right, pos)
        } else {
            let ty = self.common_type(a, b, spelling, pos)?;
            let (left, right) = (self.coerce(left, ty), self.coerce(right, ty));
            if is_logical {
                let [left, right] =
                    [left, right].map(|side| self.compare_with_zero(Kind::BangEq, side, pos));
                self.arithmetic(
                    if operator == Kind::AmpAmp { Kind::Amp } else { Kind::Pipe },
                    left,
                    right,
                    pos,
                )
            } else {
                self.compare(operator, left, right, pos)
                    .or_else(|| self.arithmetic(operator, left, right, pos))
            }
        };
        result.ok_or_else(|| self.invalid_operands(spelling, a, b, "", pos))
    }

    fn invalid_operands(
        &mut self,
        operator: &str,
        a: Type,
        b: Type,
        reason: &str,
        pos: Pos,
    ) -> Reported {
        self.error(
            pos,
            format!("'{operator}' cannot take '{}' and '{}'{reason}", self.show(a), self.show(b)),
        )
    }

    /// The usual arithmetic conversions.
    fn common_type(&mut self, a: Type, b: Type, operator: &str, pos: Pos) -> Result<Type> {
        let reason = match (a, b) {
            (Type::Num(a), Type::Num(b)) => return Ok(Type::Num(a.max(b).promoted())),
            (Type::Vector(..), _) if a == b => return Ok(a),
            (vector @ Type::Vector(element, _), Type::Num(scalar))
            | (Type::Num(scalar), vector @ Type::Vector(element, _)) => {
                if scalar <= element || self.in_library {
                    return Ok(vector);
                }
                ": the scalar outranks the vector's elements, so it needs a cast"
            }
            _ => "",
        };
        Err(self.invalid_operands(operator, a, b, reason, pos))
    }

    /// On values of one type.
    fn arithmetic(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Option<ExprId> {
        let ty = self.ty(left);
        let op = arithmetic_op(operator, ty.element()?)?;
        // A product of constants is rounded on its own, as it is in a constant expression.
        let factors = |side: ExprId| match self.unit.exprs[side].kind {
            ExprKind::Binary(BinaryOp::FMul, a, b) if !self.unit.exprs[side].foldable => {
                Some([a, b])
            }
            _ => None,
        };
        let contracts = self.contracts
            && matches!(op, BinaryOp::FAdd | BinaryOp::FSub)
            && ty.element() != Some(Num::Half);
        let subtract = op == BinaryOp::FSub;
        let kind = if contracts && let Some(factors) = factors(left) {
            ExprKind::Mad(Mad { factors, addend: right, addend_first: false, subtract })
        } else if contracts && let Some(factors) = factors(right) {
            ExprKind::Mad(Mad { factors, addend: left, addend_first: true, subtract })
        } else {
            ExprKind::Binary(op, left, right)
        };
        Some(self.node(kind, ty, pos))
    }

    fn shift(&mut self, operator: Kind, left: ExprId, right: ExprId, pos: Pos) -> Option<ExprId> {
        let count = self.ty(right);
        let ty = match self.ty(left) {
            Type::Num(num) => Type::Num(num.promoted()),
            ty => ty,
        };
        if !count.element()?.is_integer() || (count.is_vector() && count.lanes() != ty.lanes()) {
            return None;
        }

        let (left, right) = (self.coerce(left, ty), self.coerce(right, ty));
        self.arithmetic(operator, left, right, pos)
    }

    /// The size of what a pointer points to, which is 1 for `void`.
    fn stride(&mut self, pointer: ExprId, pos: Pos) -> Result<i64> {
        let pointee = self.unit.types.pointee(self.ty(pointer)).expect("it is a pointer").ty;
        if pointee != Type::Void {
            self.require_complete(pointee, pos)?;
        }
        Ok(self.unit.types.size(pointee) as i64)
    }

    fn on_pointers(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (pointer, index) = match operator {
            Kind::Plus | Kind::Minus if b.is_integer() => (left, right),
            Kind::Plus if a.is_integer() => (right, left),
            Kind::Minus => return self.pointer_difference(left, right, pos),
            _ if compare_op(operator, Num::ULong).is_some() => {
                let Some(ty) = self.common_pointer(operator, left, right, pos) else {
                    return Ok(None);
                };
                let (left, right) = (self.coerce(left, ty), self.coerce(right, ty));
                return Ok(self.compare(operator, left, right, pos));
            }
            _ => return Ok(None),
        };
        let scale = self.stride(pointer, pos)? * if operator == Kind::Minus { -1 } else { 1 };
        let index = self.coerce(index, Type::LONG);
        Ok(Some(self.node(ExprKind::Offset { pointer, index, scale }, self.ty(pointer), pos)))
    }

    fn pointer_difference(
        &mut self,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let types = &self.unit.types;
        let (Some(a), Some(b)) = (types.pointee(self.ty(left)), types.pointee(self.ty(right)))
        else {
            return Ok(None);
        };
        let Some(ty) = types
            .compatible(a.ty, b.ty)
            .then(|| self.common_pointer(Kind::Minus, left, right, pos))
            .flatten()
        else {
            return Ok(None);
        };
        let (left, right) = (self.coerce(left, ty), self.coerce(right, ty));
        let stride = self.stride(left, pos)?.max(1) as u64;
        let (left, right) = (self.coerce(left, Type::LONG), self.coerce(right, Type::LONG));
        let bytes = self.node(ExprKind::Binary(BinaryOp::Sub, left, right), Type::LONG, pos);
        let (op, by) = if stride.is_power_of_two() {
            (BinaryOp::AShr, stride.ilog2().into())
        } else {
            (BinaryOp::SDiv, stride)
        };
        let by = self.constant(Type::LONG, by, pos);
        Ok(Some(self.node(ExprKind::Binary(op, bytes, by), Type::LONG, pos)))
    }

    /// The type in which two values, of which one is a pointer, are compared or chosen between.
    fn common_pointer(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Option<Type> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (ty, alike) = match (self.unit.types.pointee(a), self.unit.types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => (a, true),
            (_, Some(_)) if self.is_null(left) => (b, true),
            (Some(_), None) if b.is_integer() => (a, false),
            (None, Some(_)) if a.is_integer() => (b, false),
            (Some(x), Some(y)) if encloses(x.space, y.space) || encloses(y.space, x.space) => {
                let both = Qualified {
                    ty: if self.unit.types.compatible(x.ty, y.ty) { x.ty } else { Type::Void },
                    constant: x.constant || y.constant,
                    volatile: x.volatile || y.volatile,
                    space: if encloses(x.space, y.space) { x.space } else { y.space },
                    ..x
                };
                (self.pointer_to(both), self.points_alike(x.ty, y.ty))
            }
            _ => return None,
        };
        if !alike {
            let warning = match (operator == Kind::Question, a.is_integer() || b.is_integer()) {
                (true, true) => Warning::ConditionalTypeMismatch,
                (true, false) => Warning::PointerTypeMismatch,
                (false, true) => Warning::PointerIntegerCompare,
                (false, false) => Warning::CompareDistinctPointers,
            };
            self.context.warning(
                warning,
                pos,
                format!("'{}' and '{}' are different types", self.show(a), self.show(b)),
            );
        }
        Some(ty)
    }

    pub fn conditional(
        &mut self,
        condition: ExprId,
        yes: ExprId,
        no: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (condition, yes, no) = (self.rvalue(condition)?, self.rvalue(yes)?, self.rvalue(no)?);
        let (a, b) = (self.ty(yes), self.ty(no));
        let ty = match (a, b) {
            _ if self.ty(condition).is_vector() => {
                self.chosen_vector(self.ty(condition), a, b, pos)?
            }
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            _ if a == b && a.element().is_none() => a,
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) => self
                .common_pointer(Kind::Question, yes, no, pos)
                .ok_or_else(|| self.invalid_operands("?:", a, b, "", pos))?,
            _ => self.common_type(a, b, "?:", pos)?,
        };
        if !self.ty(condition).is_vector() {
            self.condition(condition)?;
        }
        let (yes, no) = (self.coerce(yes, ty), self.coerce(no, ty));
        Ok(self.node(ExprKind::Conditional(condition, yes, no), ty, pos))
    }

    /// The type of `?:` with a vector condition.
    fn chosen_vector(&mut self, condition: Type, a: Type, b: Type, pos: Pos) -> Result<Type> {
        let ty = match (a, b) {
            (Type::Num(a), Type::Num(b)) => {
                Type::Vector(a.max(b).max(Num::Char), condition.lanes())
            }
            _ => self.common_type(a, b, "?:", pos)?,
        };
        let sizes_match = condition.element().filter(|num| num.is_integer()).map(Num::size)
            == ty.element().map(Num::size);
        if !sizes_match || condition.lanes() != ty.lanes() {
            let (condition, ty) = (self.show(condition), self.show(ty));
            return Err(self
                .error(pos, format!("a condition of type '{condition}' cannot choose a '{ty}'")));
        }
        Ok(ty)
    }

    /// `value ?: otherwise`.
    pub fn or_else(&mut self, value: ExprId, otherwise: ExprId, pos: Pos) -> Result<ExprId> {
        let value = self.rvalue(value)?;
        let ty = self.ty(value);
        if let Some(number) = self.try_integer(value) {
            let value = self.constant(ty, number as u64, pos);
            return self.conditional(value, value, otherwise, pos);
        }
        let (first, again) = self.save(value, pos)?;
        self.conditional(first, again, otherwise, pos)
    }

    pub fn comma(&mut self, left: ExprId, right: ExprId, pos: Pos) -> Result<ExprId> {
        let (left, right) = (self.rvalue(left)?, self.rvalue(right)?);
        Ok(self.node(ExprKind::Comma(left, right), self.ty(right), pos))
    }
}
