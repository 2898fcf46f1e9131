//! Conversions: from places to values, as if by assignment, and by casts.

use heddle_ir::{BinaryOp, Space};

use super::Checker;
use crate::ast::{Category, ExprId, ExprKind};
use crate::context::{Reported, Result};
use crate::source::Pos;
use crate::types::{Num, Qualified, Type};
use crate::warning::Warning;

/// Whether every pointer into `inner` is one into `outer`.
pub(super) fn encloses(outer: Option<Space>, inner: Option<Space>) -> bool {
    outer == inner || (outer == Some(Space::Generic) && inner != Some(Space::Constant))
}

impl Checker<'_> {
    /// Reads a place, or takes the address of an array's first element.
    pub fn rvalue(&mut self, expr: ExprId) -> Result<ExprId> {
        let node = &self.unit.exprs[expr];
        let (ty, pos) = (node.ty, node.pos);
        if node.category == Category::Value {
            return Ok(expr);
        }
        match ty.ty {
            Type::Array(id) => {
                let pointer = self.pointer_to(Qualified {
                    ty: self.unit.types[id].element,
                    align: None,
                    ..ty
                });
                Ok(self.node(ExprKind::Address(expr), pointer, pos))
            }
            Type::Atomic(_) => Err(self.error(pos, "an atomic variable is read with atomic_load")),
            _ => {
                if ty.ty != Type::Void {
                    self.require_complete(ty.ty, pos)?;
                }
                self.note_harmless_use(expr);
                Ok(self.node(ExprKind::Load(expr), ty.ty, pos))
            }
        }
    }

    /// Records that this use of a place neither writes it nor lets its address escape.
    pub fn note_harmless_use(&mut self, mut place: ExprId) {
        loop {
            match self.unit.exprs[place].kind {
                ExprKind::Member(base, _) | ExprKind::Swizzle(base, _) => place = base,
                ExprKind::Index(base, _) if !self.ty(base).is_vector() => place = base,
                ExprKind::Var(var) | ExprKind::Literal(var) => {
                    return self.unit.vars[var].other_uses -= 1;
                }
                _ => return,
            }
        }
    }

    /// A scalar to branch on.
    pub fn condition(&mut self, expr: ExprId) -> Result<ExprId> {
        let value = self.rvalue(expr)?;
        match self.ty(value) {
            ty if ty.is_scalar() => Ok(value),
            ty => Err(self.type_error(self.pos(expr), "a condition must be a scalar, not {}", ty)),
        }
    }

    /// Converts a value without asking whether the language allows it.
    pub fn coerce(&mut self, value: ExprId, to: Type) -> ExprId {
        let (from, pos) = (self.ty(value), self.pos(value));
        match (from, to) {
            _ if from == to => value,
            (Type::Num(_), Type::Vector(num, _)) => {
                let scalar = self.coerce(value, Type::Num(num));
                self.node(ExprKind::Splat(scalar), to, pos)
            }
            _ => self.node(ExprKind::Convert(value), to, pos),
        }
    }

    /// Converts a scalar by a cast or an assignment, where unlike in an operand `true` becomes -1.
    fn spread(&mut self, mut scalar: ExprId, vector: Type) -> ExprId {
        if self.ty(scalar) == Type::BOOL {
            let pos = self.pos(scalar);
            let (zero, one) = (self.constant(Type::INT, 0, pos), self.coerce(scalar, Type::INT));
            scalar = self.node(ExprKind::Binary(BinaryOp::Sub, zero, one), Type::INT, pos);
        }
        self.coerce(scalar, vector)
    }

    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let is_plain_void =
            |to: Qualified| to == Qualified::from(Type::Void).in_space(self.default_space());
        match self.unit.exprs[value].kind {
            ExprKind::Convert(inner)
                if self.unit.types.pointee(self.ty(value)).is_some_and(is_plain_void) =>
            {
                self.try_integer(inner) == Some(0)
            }
            _ => self.try_integer(value) == Some(0),
        }
    }

    /// Converts as an assignment does.
    pub fn convert(&mut self, expr: ExprId, to: Type) -> Result<ExprId> {
        let value = self.rvalue(expr)?;
        let (from, pos) = (self.ty(value), self.pos(value));
        match (from, to) {
            _ if from == to => {}
            (Type::Num(_), Type::Vector(..)) => return Ok(self.spread(value, to)),
            (Type::Num(_), Type::Num(to)) => self.check_conversion(value, to),
            (Type::Pointer(_), Type::BOOL) => {}
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => {}
            (_, Type::Sampler) if from.is_integer() => {}
            (Type::Pointer(a), Type::Pointer(b)) => {
                let (source, target) = (self.unit.types[a], self.unit.types[b]);
                if !encloses(target.space, source.space) {
                    return Err(self.cannot_convert(pos, from, to));
                }
                let drops = drops_qualifiers(source, target);
                if !self.points_alike(source.ty, target.ty) {
                    let warning = match (differ_in_sign(source.ty, target.ty), drops) {
                        (false, _) => Warning::IncompatiblePointers,
                        (true, false) => Warning::PointerSign,
                        (true, true) => Warning::DiscardsQualifiers,
                    };
                    self.conversion_warning(warning, value, to, "mixes pointer types");
                } else if drops {
                    self.conversion_warning(
                        Warning::DiscardsQualifiers,
                        value,
                        to,
                        "drops a qualifier",
                    );
                }
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.is_integer() => {
                self.conversion_warning(Warning::IntConversion, value, to, "needs a cast");
            }
            _ => return Err(self.cannot_convert(pos, from, to)),
        }
        Ok(self.coerce(value, to))
    }

    pub(super) fn points_alike(&self, a: Type, b: Type) -> bool {
        a == Type::Void || b == Type::Void || self.unit.types.compatible(a, b)
    }

    fn conversion_warning(&mut self, warning: Warning, value: ExprId, to: Type, problem: &str) {
        let (from, pos) = (self.ty(value), self.pos(value));
        let message = format!("converting '{}' to '{}' {problem}", self.show(from), self.show(to));
        self.context.warning(warning, pos, message);
    }

    fn cannot_convert(&mut self, pos: Pos, from: Type, to: Type) -> Reported {
        let reason = match (from, to) {
            (Type::Pointer(_), Type::Pointer(_)) => ": the address spaces differ".into(),
            (Type::Vector(_, a), Type::Vector(_, b)) if a == b => {
                format!("; use convert_{}", self.show(to))
            }
            _ => String::new(),
        };
        self.error(
            pos,
            format!("cannot convert '{}' to '{}'{reason}", self.show(from), self.show(to)),
        )
    }

    pub fn cast(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        let value = self.rvalue(expr)?;
        let from = self.ty(value);
        let allowed = match (from, to) {
            (Type::Num(_), Type::Vector(..)) => return Ok(self.spread(value, to)),
            (_, Type::Void) | (Type::Num(_), Type::Num(_)) => true,
            (Type::Pointer(a), Type::Pointer(b)) => {
                let (a, b) = (self.unit.types[a].space, self.unit.types[b].space);
                encloses(a, b) || encloses(b, a) || self.in_library || self.is_null(value)
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_) | Type::Sampler)
                if other.is_integer() =>
            {
                true
            }
            (_, Type::Event) if self.is_null(value) => true,
            _ => from == to,
        };
        if !allowed {
            return Err(self.cannot_convert(pos, from, to));
        }
        Ok(self.node(ExprKind::Convert(value), to, pos))
    }

    /// `as_TYPE`.
    pub fn reinterpret(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        let value = self.rvalue(expr)?;
        let from = self.ty(value);
        let has_bits = |ty: Type| {
            ty != Type::BOOL && (ty.is_scalar() || ty.is_vector() || ty == Type::Sampler)
        };
        if !has_bits(from)
            || !has_bits(to)
            || self.unit.types.size(from) != self.unit.types.size(to)
        {
            let (from, to) = (self.show(from), self.show(to));
            let message =
                format!("cannot reinterpret '{from}' as '{to}': it takes numbers of one size");
            return Err(self.error(pos, message));
        }
        Ok(self.node(ExprKind::Reinterpret(value), to, pos))
    }

    /// Like [`Self::reinterpret`], but also from and to structs and unions.
    pub fn bit_cast(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        let value = self.rvalue(expr)?;
        let from = self.ty(value);
        let has_record = matches!(from, Type::Record(_)) || matches!(to, Type::Record(_));
        if !has_record || self.unit.types.size(from) != self.unit.types.size(to) {
            return self.reinterpret(value, to, pos);
        }
        let var = self.temporary(from.into(), pos);
        let (target, again) = (self.variable(var, pos), self.variable(var, pos));
        let saved = self.assign(target, value, pos)?;
        let view = Qualified::from(to).in_space(Space::Private).aligned(1);
        let viewed = self.place_node(ExprKind::Member(again, 0), view, Category::Temporary, pos);
        self.comma(saved, viewed, pos)
    }

    /// A vector literal. Where it is in `braces`, missing components are zero.
    pub fn vector(&mut self, ty: Type, parts: &[ExprId], braces: bool, pos: Pos) -> Result<ExprId> {
        let element = ty.element().expect("a vector has an element type");
        let mut values = Vec::with_capacity(parts.len());
        let mut count = 0;
        for &part in parts {
            let value = self.rvalue(part)?;
            if !braces && parts.len() == 1 && matches!(self.ty(value), Type::Num(_)) {
                return Ok(self.coerce(value, ty));
            }
            let lanes = self.ty(value).lanes();
            values.push(self.convert(value, Type::of(element, lanes))?);
            count += usize::from(lanes);
        }
        let lanes = usize::from(ty.lanes());
        if count > lanes || (count < lanes && !braces) {
            return Err(
                self.error(pos, format!("'{}' has {lanes} components, not {count}", self.show(ty)))
            );
        }
        values.extend((count..lanes).map(|_| self.constant(Type::Num(element), 0, pos)));
        Ok(self.node(ExprKind::Vector(values.into()), ty, pos))
    }
}

fn differ_in_sign(a: Type, b: Type) -> bool {
    let is_number = |ty: Type| ty.is_integer() && ty != Type::BOOL;
    is_number(a) && is_number(b) && a.element().map(Num::size) == b.element().map(Num::size)
}

pub(super) fn drops_qualifiers(source: Qualified, target: Qualified) -> bool {
    (source.is_read_only() && !target.is_read_only()) || (source.volatile && !target.volatile)
}
