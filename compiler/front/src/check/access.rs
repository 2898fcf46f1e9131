//! Places: variables, members, elements, components, and writes to them.

use heddle_ir::Space;

use super::Checker;
use crate::ast::{Category, Data, ExprId, ExprKind, Swizzle, Var, VarId};
use crate::context::Result;
use crate::source::Pos;
use crate::suggest::did_you_mean;
use crate::token::{Kind, Symbol};
use crate::types::{Num, Qualified, Type, VECTOR_WIDTHS};

impl Checker<'_> {
    pub fn variable(&mut self, var: VarId, pos: Pos) -> ExprId {
        self.unit.vars[var].other_uses += 1;
        self.place_node(ExprKind::Var(var), self.unit.vars[var].ty, Category::Lvalue, pos)
    }

    pub fn compound_literal(&mut self, var: VarId, pos: Pos) -> ExprId {
        self.unit.vars[var].other_uses += 1;
        self.place_node(ExprKind::Literal(var), self.unit.vars[var].ty, Category::Lvalue, pos)
    }

    pub fn string(&mut self, mut bytes: Vec<u8>, pos: Pos) -> ExprId {
        bytes.push(0);
        let ty = self.unit.types.array(Type::Num(Num::Char), Some(bytes.len() as u64));
        let var = Var::new(None, Qualified::from(ty).in_space(Space::Constant), pos);
        let var = self.unit.vars.push(Var { data: Some(Data { bytes, ..Data::default() }), ..var });
        self.variable(var, pos)
    }

    /// The bytes of a string literal, with the final zero.
    pub fn string_bytes(&self, expr: ExprId) -> Option<&[u8]> {
        let ExprKind::Var(var) = self.unit.exprs[expr].kind else { return None };
        let var = &self.unit.vars[var];
        Some(&var.data.as_ref().filter(|_| var.name.is_none())?.bytes)
    }

    pub fn deref(&mut self, expr: ExprId, pos: Pos) -> Result<ExprId> {
        let pointer = self.rvalue(expr)?;
        let Some(pointee) = self.unit.types.pointee(self.ty(pointer)) else {
            return Err(self.type_error(pos, "{} is not a pointer", self.ty(pointer)));
        };
        Ok(self.place_node(ExprKind::Deref(pointer), pointee, Category::Lvalue, pos))
    }

    /// What a place is, if that keeps it from having an address.
    fn without_address(&self, place: ExprId) -> Option<&'static str> {
        let node = &self.unit.exprs[place];
        Some(match node.kind {
            ExprKind::Swizzle(..) => "a vector's components",
            _ if node.category != Category::Lvalue => "a temporary value",
            _ if matches!(node.ty.ty, Type::Image(..) | Type::Sampler) => "an image or a sampler",
            _ => return None,
        })
    }

    pub fn is_addressable(&self, place: ExprId) -> bool {
        self.without_address(place).is_none()
    }

    pub fn address(&mut self, place: ExprId, pos: Pos) -> Result<ExprId> {
        if let Some(problem) = self.without_address(place) {
            return Err(self.error(pos, format!("cannot take the address of {problem}")));
        }
        let pointer = self.pointer_to(Qualified { align: None, ..self.unit.exprs[place].ty });
        Ok(self.node(ExprKind::Address(place), pointer, pos))
    }

    /// A part of `base`, which has the qualifiers of both. `offset` is a multiple of its offset.
    fn part(
        &mut self,
        kind: ExprKind,
        base: ExprId,
        part: Qualified,
        offset: u64,
        pos: Pos,
    ) -> ExprId {
        let (whole, category) = (self.unit.exprs[base].ty, self.unit.exprs[base].category);
        let mut ty = Qualified {
            constant: whole.constant || part.constant,
            volatile: whole.volatile || part.volatile,
            space: whole.space.or(Some(Space::Private)),
            ..part
        };
        let known = 1 << (offset | u64::from(self.unit.types.align(whole))).trailing_zeros();
        if known < self.unit.types.align(ty) {
            ty = ty.aligned(known);
        }
        let category = if category == Category::Lvalue { category } else { Category::Temporary };
        self.place_node(kind, ty, category, pos)
    }

    pub fn index(&mut self, base: ExprId, index: ExprId, pos: Pos) -> Result<ExprId> {
        let (base, index) = if self.ty(base).is_integer() && !self.ty(index).is_integer() {
            (index, base)
        } else {
            (base, index)
        };
        let index = self.rvalue(index)?;
        if !self.ty(index).is_integer() {
            return Err(self.type_error(
                self.pos(index),
                "an index must be an integer, not {}",
                self.ty(index),
            ));
        }
        let (base, element) = match self.ty(base) {
            Type::Array(id) => (base, self.unit.types[id].element),
            Type::Vector(num, lanes) => {
                if let Some(component) =
                    self.try_integer(index).filter(|i| (0..lanes.into()).contains(i))
                {
                    return Ok(self.swizzle(base, [component as u8].into_iter().collect(), pos));
                }
                let scattered = matches!(self.unit.exprs[base].kind, ExprKind::Swizzle(..));
                (if scattered { self.rvalue(base)? } else { base }, Type::Num(num))
            }
            Type::Pointer(_) => {
                let pointer = self.binary(Kind::Plus, base, index, pos)?;
                return self.deref(pointer, pos);
            }
            ty => {
                return Err(self.type_error(pos, "{} is not an array, a pointer or a vector", ty));
            }
        };
        let index = self.coerce(index, Type::LONG);
        let stride = self.unit.types.size(element);
        Ok(self.part(ExprKind::Index(base, index), base, element.into(), stride, pos))
    }

    pub fn member(&mut self, mut base: ExprId, name: Symbol, pos: Pos) -> Result<ExprId> {
        let ty = self.ty(base);
        if let Type::Vector(_, lanes) = ty {
            let Some(swizzle) = components(self.name(name), lanes) else {
                return Err(self.error(
                    pos,
                    format!("'{}' has no components '{}'", self.show(ty), self.name(name)),
                ));
            };
            return Ok(self.swizzle(base, swizzle, pos));
        }
        while let Type::Record(id) = self.ty(base) {
            self.require_complete(ty, pos)?;
            let record = &self.unit.types.records[id];
            let Some(&index) = record.members.get(&name) else { break };
            let field = record.fields[index];
            base =
                self.part(ExprKind::Member(base, field.offset), base, field.ty, field.offset, pos);
            if field.name.is_some() {
                return Ok(base);
            }
        }
        let hint = match ty {
            Type::Pointer(_) => "; use '->'".into(),
            Type::Record(id) => {
                let members = self.unit.types.records[id].members.keys();
                did_you_mean(self.name(name), members.map(|&member| self.name(member)))
            }
            _ => String::new(),
        };
        Err(self
            .error(pos, format!("'{}' has no member '{}'{hint}", self.show(ty), self.name(name))))
    }

    pub fn swizzle(&mut self, mut base: ExprId, mut swizzle: Swizzle, pos: Pos) -> ExprId {
        let node = &self.unit.exprs[base];
        let (whole, mut category) = (node.ty, node.category);
        if let ExprKind::Swizzle(vector, inner) = node.kind {
            let outer = |component: u8| inner.components().nth(component.into());
            if swizzle.components().all(|component| outer(component).is_some()) {
                (base, swizzle) = (vector, swizzle.components().filter_map(outer).collect());
            } else if category != Category::Value {
                self.note_harmless_use(base);
                (base, category) =
                    (self.node(ExprKind::Load(base), whole.ty, pos), Category::Value);
            }
        }
        let named = swizzle.components().fold(0_u32, |set, component| set | 1 << component);
        let count = swizzle.components().len();
        if category == Category::Lvalue && named.count_ones() as usize != count {
            category = Category::Temporary;
        }
        let ty = Type::of(whole.ty.element().expect("only vectors have components"), count as u8);
        self.place_node(
            ExprKind::Swizzle(base, swizzle),
            Qualified { ty, align: None, ..whole },
            category,
            pos,
        )
    }

    fn require_writable(&mut self, place: ExprId, pos: Pos) -> Result<Type> {
        let node = &self.unit.exprs[place];
        let ty = node.ty;
        let problem = match (node.category, &node.kind, ty.ty) {
            (Category::Temporary, ExprKind::Swizzle(..), Type::Vector(..)) => {
                "components that repeat"
            }
            (Category::Value | Category::Temporary, ..) => "a temporary value",
            (.., Type::Array(_)) => "an array",
            (.., Type::Image(..) | Type::Sampler) => "an image or a sampler",
            (.., Type::Atomic(_)) => "an atomic variable; use atomic_store",
            _ if ty.space == Some(Space::Constant) => "the constant address space",
            _ if ty.constant => "a const object",
            _ => return self.require_complete(ty.ty, pos).map(|()| ty.ty),
        };
        Err(self.error(pos, format!("cannot assign to {problem}")))
    }

    pub fn assign(&mut self, place: ExprId, value: ExprId, pos: Pos) -> Result<ExprId> {
        let ty = self.require_writable(place, pos)?;
        let value = self.convert(value, ty)?;
        Ok(self.node(ExprKind::Assign(place, value), ty, pos))
    }

    /// Stores in a place what `change` makes of its old value.
    pub fn modify(
        &mut self,
        place: ExprId,
        yields_old: bool,
        pos: Pos,
        change: impl FnOnce(&mut Self, ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let ty = self.require_writable(place, pos)?;
        let old = self.node(ExprKind::Old, ty, self.pos(place));
        let value = change(self, old)?;
        let value = self.convert(value, ty)?;
        Ok(self.node(ExprKind::Update { place, value, yields_old }, ty, pos))
    }

    /// `place operator= operand`.
    pub fn update(
        &mut self,
        operator: Kind,
        place: ExprId,
        operand: ExprId,
        yields_old: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        self.check_divisor(operator, place, operand, pos);
        self.modify(place, yields_old, pos, |this, old| this.binary(operator, old, operand, pos))
    }

    /// `++` or `--`.
    pub fn step(
        &mut self,
        operator: Kind,
        place: ExprId,
        postfix: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let one = self.constant(Type::Num(Num::Char), 1, pos);
        let operator = if operator == Kind::PlusPlus { Kind::Plus } else { Kind::Minus };
        self.update(operator, place, one, postfix, pos)
    }
}

/// Reads a selector such as `xyz`, `s01` or `hi`.
fn components(selector: &str, lanes: u8) -> Option<Swizzle> {
    let half = lanes.div_ceil(2);
    let letters = |set: &str| selector.chars().map(|c| Some(set.find(c)? as u8)).collect();
    let list: Option<Vec<u8>> = match selector {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|index| 2 * index).collect()),
        "odd" => return Some((0..half).map(|index| 2 * index + 1).collect()),
        _ if let Some(digits) = selector.strip_prefix(['s', 'S']) => {
            digits.chars().map(|c| Some(c.to_digit(16)? as u8)).collect()
        }
        _ if selector.starts_with(['r', 'g', 'b', 'a']) => letters("rgba"),
        _ => letters("xyzw"),
    };
    let list = list?;
    let fits =
        list.len() == 1 || VECTOR_WIDTHS.iter().any(|&width| usize::from(width) == list.len());
    (fits && list.iter().all(|&component| component < lanes)).then(|| list.into_iter().collect())
}
