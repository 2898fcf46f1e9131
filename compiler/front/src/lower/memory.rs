//! Places, and the loads, stores and copies on them.

use heddle_ir::{self as ir, Access, Args, BinaryOp, CompareOp, Edge, Op, SlotData, Space, Value};

use super::{Binding, Lowerer, Mode};
use crate::ast::{Category, ExprId, ExprKind, Swizzle, Var, VarId};
use crate::types::{Qualified, Type};

/// An aggregate of more scalars than this is copied or zeroed by a loop.
pub(super) const UNROLLED_LEAVES: u64 = 64;

#[derive(Clone, Copy)]
pub(super) enum Base {
    /// It gets an address only if one is needed.
    Var(VarId),
    Address(Value),
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub base: Base,
    /// It wraps.
    pub offset: u64,
    /// Of the base plus the offset.
    align: u32,
    volatile: bool,
    /// Some components of the vector there, and how many that has.
    components: Option<(Swizzle, u8)>,
}

impl Place {
    pub fn at(self, offset: u64) -> Self {
        let align = 1 << (offset | u64::from(self.align)).trailing_zeros();
        Self { offset: self.offset.wrapping_add(offset), align, ..self }
    }

    /// Where each component of a value lies, if it lies anywhere.
    fn lanes(self, ty: Type, unit: ir::Type) -> impl Iterator<Item = Option<Self>> {
        let (swizzle, count) =
            self.components.unwrap_or_else(|| ((0..ty.lanes()).collect(), ty.lanes()));
        swizzle.components().map(move |lane| {
            (lane < count).then(|| self.at(u64::from(lane) * u64::from(unit.bytes())))
        })
    }

    fn access(self) -> Access {
        Access { align: self.align as u16, volatile: self.volatile, padding: false }
    }
}

impl Lowerer<'_> {
    pub(super) fn place_at(&self, base: Base, ty: Qualified) -> Place {
        Place {
            base,
            offset: 0,
            align: self.unit.types.align(ty),
            volatile: ty.volatile,
            components: None,
        }
    }

    pub(super) fn var_place(&self, var: VarId) -> Place {
        self.place_at(Base::Var(var), self.unit.vars[var].ty)
    }

    pub(super) fn temporary(&mut self, size: u64, align: u32) -> Value {
        let loc = self.loc_of(self.pos);
        self.func.add_slot(SlotData { name: String::new(), size, align, loc })
    }

    pub(super) fn temporary_for(&mut self, ty: Type) -> Place {
        let layout = self.unit.types.layout(ty);
        let slot = self.temporary(layout.size, layout.align);
        self.place_at(Base::Address(slot), ty.into())
    }

    /// Whether a private variable is always its constant initial value, and so needs no slot.
    fn lives_in_data(&self, var: &Var) -> bool {
        self.mode != Mode::Evaluate && var.data.is_some() && var.is_only_read()
    }

    /// Whether the variable's data is what a load from it gives.
    pub(super) fn is_frozen(&self, var: &Var) -> bool {
        let read_only = var.ty.is_read_only() || var.ty.ty == Type::Sampler;
        let is_literal = var.name.is_none() && self.mode == Mode::Evaluate;
        ((read_only || is_literal) && !var.ty.volatile) || self.lives_in_data(var)
    }

    /// The address of a variable outside private memory, or of a private one's data.
    pub(super) fn global_address(&mut self, id: VarId) -> Value {
        let space = super::module::global_space(&self.unit.vars[id]);
        self.func.floating(Op::Global(self.references.global(id)), ir::Type::ptr(space))
    }

    pub(super) fn var_address(&mut self, id: VarId) -> Value {
        let var = &self.unit.vars[id];
        if var.space() != Space::Private || self.lives_in_data(var) {
            return self.global_address(id);
        }
        if let Some(&Binding::Address(address)) = self.vars.get(&id) {
            return address;
        }
        let (size, align) = (self.unit.types.size(var.ty.ty), self.unit.types.align(var.ty));
        let loc = self.loc_of(var.pos);
        let slot = self.func.add_slot(SlotData { name: String::new(), size, align, loc });
        self.vars.insert(id, Binding::Address(slot));
        slot
    }

    pub(super) fn address(&mut self, place: Place) -> Value {
        let base = match place.base {
            Base::Var(var) => self.var_address(var),
            Base::Address(address) => address,
        };
        self.ptr_offset(base, place.offset)
    }

    /// Computes the address once, so that all parts are reached from one pointer.
    fn anchored(&mut self, place: Place) -> Place {
        match place.base {
            Base::Var(_) => place,
            Base::Address(_) => {
                Place { base: Base::Address(self.address(place)), offset: 0, ..place }
            }
        }
    }

    /// Where an expression lies. A value is put in memory first.
    pub(super) fn place(&mut self, id: ExprId) -> Place {
        let ty = self.unit.exprs[id].ty;
        self.descend(id, Self::place_of).unwrap_or_else(|| {
            let nowhere = self.func.undef(ir::Type::ptr(Space::Private));
            self.place_at(Base::Address(nowhere), ty)
        })
    }

    fn place_of(&mut self, id: ExprId) -> Place {
        let expr = &self.unit.exprs[id];
        let part = |this: &Self, whole: Place, offset: u64| Place {
            offset: whole.offset.wrapping_add(offset),
            ..this.place_at(whole.base, expr.ty)
        };
        match expr.kind {
            ExprKind::Var(var) => self.place_at(Base::Var(var), expr.ty),
            ExprKind::Literal(var) => {
                if self.mode != Mode::Evaluate {
                    self.initialize(var);
                }
                self.var_place(var)
            }
            ExprKind::Deref(pointer) => {
                let address = self.scalar(pointer);
                match (self.mode == Mode::Evaluate).then(|| self.static_address(address)).flatten()
                {
                    Some((var, offset)) => {
                        Place { offset, ..self.place_at(Base::Var(var), expr.ty) }
                    }
                    None => self.place_at(Base::Address(address), expr.ty),
                }
            }
            ExprKind::Member(record, offset) => {
                let whole = self.place(record);
                part(self, whole, offset)
            }
            ExprKind::Index(array, index) => {
                let (whole, index) = (self.place(array), self.scalar(index));
                let bytes = self.binary_imm(BinaryOp::Mul, index, self.unit.types.size(expr.ty.ty));
                let element = if let Some(offset) = self.func.as_const(bytes) {
                    part(self, whole, offset)
                } else {
                    let first = self.address(whole);
                    let address = self.ptr_add(first, bytes);
                    self.place_at(Base::Address(address), expr.ty)
                };
                if self.marks_subscripts {
                    self.mark_subscript(array, index, element);
                }
                element
            }
            ExprKind::Swizzle(vector, swizzle) if expr.category != Category::Value => Place {
                components: Some((swizzle, self.unit.ty(vector).lanes())),
                ..self.place(vector)
            },
            _ if expr.ty.ty.is_aggregate() => self.aggregate(id),
            _ => {
                let (values, place) = (self.value(id), self.temporary_for(expr.ty.ty));
                self.store(place, expr.ty.ty, &values);
                place
            }
        }
    }

    /// Check mode knows the bounds of whole variables, and learns those of their parts from this.
    fn mark_subscript(&mut self, array: ExprId, index: Value, element: Place) {
        let (Type::Array(id), kind) = (self.unit.ty(array), &self.unit.exprs[array].kind) else {
            return;
        };
        // Old code ends a struct with a tiny array, and allocates more.
        let Some(length) = self.unit.types[id].length.filter(|&length| length > 1) else { return };
        if matches!(kind, ExprKind::Var(_))
            || self.func.as_const(index).is_some_and(|it| it < length)
        {
            return;
        }
        let (address, length) = (self.address(element), self.func.constant(ir::Type::I64, length));
        let operands = [self.untagged(address), index, length];
        self.inst(Op::Annotation(ir::Annotation::Subscript), ir::Type::VOID, &operands);
    }

    fn load_scalar(&mut self, place: Place, ty: ir::Type) -> Value {
        if let Base::Var(var) = place.base {
            if let Some(Binding::Values(values)) = self.vars.get(&var) {
                return values[place.offset as usize / ty.bytes() as usize];
            }
            if let Some(value) = self.known_value(var, place.offset, ty) {
                if self.has_stops {
                    // A debugger is told of the variables whose address the function has.
                    self.var_address(var);
                }
                return value;
            }
        }
        let address = self.address(place);
        let address = self.untagged(address);
        self.inst(Op::Load(place.access()), ty, &[address])
    }

    pub(super) fn store_scalar(&mut self, place: Place, value: Value) {
        let address = self.address(place);
        let address = self.untagged(address);
        self.inst(Op::Store(place.access()), ir::Type::VOID, &[address, value]);
    }

    /// Of a type that is no aggregate.
    pub(super) fn load(&mut self, place: Place, ty: Type) -> Args {
        let (place, unit) = (self.anchored(place), self.unit.types.ir(ty));
        let lane = |lane| match lane {
            Some(lane) => self.load_scalar(lane, unit),
            None => self.func.constant(unit, 0),
        };
        place.lanes(ty, unit).map(lane).collect()
    }

    /// Of a type that is no aggregate.
    pub(super) fn store(&mut self, place: Place, ty: Type, values: &[Value]) {
        let lanes = self.anchored(place).lanes(ty, self.unit.types.ir(ty));
        for (lane, &value) in lanes.zip(values) {
            if let Some(lane) = lane {
                self.store_scalar(lane, value);
            }
        }
    }

    /// Evaluates an expression into a place.
    pub(super) fn store_expr(&mut self, to: Place, id: ExprId) {
        let expr = &self.unit.exprs[id];
        if expr.ty.ty.is_aggregate() {
            let from = (!matches!(expr.kind, ExprKind::Const(_))).then(|| self.place(id));
            self.copy(to, from, expr.ty.ty);
        } else {
            let values = self.value(id);
            self.store(to, expr.ty.ty, &values);
        }
    }

    /// Copies an object, or without a source makes it zero.
    pub(super) fn copy(&mut self, to: Place, from: Option<Place>, ty: Type) {
        let fetch = |this: &mut Self, from: Option<Place>, unit| match from {
            Some(from) => this.load_scalar(from, unit),
            None => this.func.constant(unit, 0),
        };
        let layout = self.unit.types.layout(ty);
        if layout.leaves <= UNROLLED_LEAVES {
            let (to, from) = (self.anchored(to), from.map(|from| self.anchored(from)));
            let leaves = self.unit.types.leaves(ty);
            let values: Args = leaves
                .iter()
                .map(|&(offset, unit)| fetch(self, from.map(|from| from.at(offset)), unit))
                .collect();
            self.copying_padding = self.unit.types.holds_union(ty);
            for (leaf, value) in leaves.iter().zip(values) {
                self.store_scalar(to.at(leaf.0), value);
            }
            self.copying_padding = false;
            return;
        }
        let step = u64::from(layout.unit.bytes());
        let [body, done] = [(); 2].map(|()| self.func.add_block());
        let (index, zero) =
            (self.func.add_param(body, ir::Type::I64), self.func.constant(ir::Type::I64, 0));
        self.jump(Edge::new(body, &[zero]));
        self.enter(body);
        let bytes = self.binary_imm(BinaryOp::Mul, index, step);
        let mut element = |place: Place| {
            let first = self.address(place);
            Place { base: Base::Address(self.ptr_add(first, bytes)), offset: 0, ..place.at(step) }
        };
        let (from, to) = (from.map(&mut element), element(to));
        let value = fetch(self, from, layout.unit);
        self.store_scalar(to, value);
        let next = self.binary_imm(BinaryOp::Add, index, 1);
        let more = self.compare_imm(CompareOp::ULt, next, layout.size / step);
        self.branch(more, Edge::new(body, &[next]), done);
        self.enter(done);
    }

    /// Gives a variable that is no aggregate its first value.
    pub(super) fn bind(&mut self, id: VarId, values: Args) {
        let var = &self.unit.vars[id];
        if self.mode == (Mode::Library { jumps: false }) && var.is_only_read() {
            self.vars.insert(id, Binding::Values(values));
        } else {
            self.store(self.var_place(id), var.ty.ty, &values);
        }
    }

    /// A variable that is declared in a loop loses its value in each iteration.
    pub(super) fn mark_birth(&mut self, id: VarId) {
        let may_repeat = self.mode == Mode::User && self.block != Some(self.func.entry);
        if may_repeat && self.unit.vars[id].space() == Space::Private {
            let address = self.var_address(id);
            self.inst(Op::Birth, ir::Type::VOID, &[address]);
        }
    }

    pub(super) fn initialize(&mut self, id: VarId) {
        let var = &self.unit.vars[id];
        let Some(init) = var.init.as_ref().filter(|_| !self.lives_in_data(var)) else { return };
        let (place, ty) = (self.var_place(id), var.ty.ty);
        self.pos = var.pos;
        if let (&[(_, value)], false) = (&init.items[..], ty.is_aggregate()) {
            let values = self.value(value);
            return self.bind(id, values);
        }
        if var.data.is_some() && init.items.len() as u64 > UNROLLED_LEAVES {
            let data = Base::Address(self.global_address(id));
            return self.copy(place, Some(Place { base: data, volatile: false, ..place }), ty);
        }
        let covered: u64 =
            init.items.iter().map(|item| self.unit.types.size(self.unit.ty(item.1))).sum();
        if init.designated || covered < self.unit.types.size(ty) {
            self.copy(place, None, ty);
        }
        for &(offset, value) in &init.items {
            self.store_expr(place.at(offset), value);
        }
    }
}
