//! The values of expressions.

use heddle_ir::{self as ir, Args, BinaryOp, CastOp, Op, UnaryOp, Value};
use smallvec::smallvec;

use super::memory::Place;
use super::{Lowerer, Mode};
use crate::ast::{ExprId, ExprKind, Mad};
use crate::limits;
use crate::types::{Num, Type};

impl Lowerer<'_> {
    /// Runs one step down a tree, unless a limit is passed or it is no constant where one is wanted.
    pub(super) fn descend<T>(
        &mut self,
        id: ExprId,
        step: impl FnOnce(&mut Self, ExprId) -> T,
    ) -> Option<T> {
        let expr = &self.unit.exprs[id];
        if self.depth >= limits::EXPRESSION_DEPTH {
            self.too_deep.get_or_insert(expr.pos);
            return None;
        }
        let is_full = self.func.values.len() > limits::IR_VALUES;
        if is_full || (self.mode == Mode::Evaluate && !expr.foldable) {
            return None;
        }
        let outer = std::mem::replace(&mut self.pos, expr.pos);
        self.depth += 1;
        let result = limits::with_stack(|| step(self, id));
        self.depth -= 1;
        self.pos = outer;
        Some(result)
    }

    pub(super) fn components(&self, ty: Type) -> std::iter::RepeatN<ir::Type> {
        std::iter::repeat_n(
            self.unit.types.ir(ty),
            if ty == Type::Void { 0 } else { ty.lanes().into() },
        )
    }

    /// The components of a value. An aggregate is evaluated, and has none.
    pub(super) fn value(&mut self, id: ExprId) -> Args {
        let ty = self.unit.ty(id);
        if ty.is_aggregate() {
            self.place(id);
            return Args::new();
        }
        self.descend(id, Self::value_of)
            .unwrap_or_else(|| self.components(ty).map(|ty| self.func.undef(ty)).collect())
    }

    pub(super) fn scalar(&mut self, id: ExprId) -> Value {
        self.value(id)[0]
    }

    fn value_of(&mut self, id: ExprId) -> Args {
        let (unit, ty) = (self.unit, self.unit.ty(id));
        let lane = unit.types.ir(ty);
        match unit.exprs[id].kind {
            ExprKind::Const(bits) => smallvec![self.func.constant(lane, bits); ty.lanes().into()],
            ExprKind::Load(place) => {
                let place = self.place(place);
                if ty == Type::Void { Args::new() } else { self.load(place, ty) }
            }
            ExprKind::Address(place) => {
                // An address may point anywhere, as long as nothing is accessed there.
                let marks = std::mem::take(&mut self.marks_subscripts);
                let place = self.place(place);
                self.marks_subscripts = marks;
                let address = self.address(place);
                smallvec![self.cast(CastOp::Bitcast, lane, address)]
            }
            ExprKind::Swizzle(vector, swizzle) => {
                let values = self.value(vector);
                let pick = |index: u8| {
                    values
                        .get(usize::from(index))
                        .copied()
                        .unwrap_or_else(|| self.func.constant(lane, 0))
                };
                swizzle.components().map(pick).collect()
            }
            ExprKind::Convert(operand) => {
                let values = self.value(operand).into_iter().filter(|_| ty != Type::Void);
                values.map(|value| self.convert(value, unit.ty(operand), ty)).collect()
            }
            ExprKind::Reinterpret(operand) => {
                let values = self.value(operand);
                self.reinterpret(&values, ty)
            }
            ExprKind::Splat(operand) => smallvec![self.scalar(operand); ty.lanes().into()],
            ExprKind::Vector(ref parts) => {
                parts.iter().flat_map(|&part| self.value(part)).collect()
            }
            ExprKind::FloatNegate(operand) => {
                self.value(operand).into_iter().map(|value| self.negate(value, ty)).collect()
            }
            ExprKind::Binary(op, left, right) => self.arithmetic(op, left, right),
            ExprKind::Mad(mad) => self.mad(mad),
            ExprKind::Compare { .. } => {
                let extend = if ty.is_vector() { CastOp::SExt } else { CastOp::ZExt };
                self.comparison(id)
                    .into_iter()
                    .map(|truth| self.cast(extend, lane, truth))
                    .collect()
            }
            ExprKind::Logical { .. } => {
                let truth = self.truth_of_expr(id);
                smallvec![self.cast(CastOp::ZExt, lane, truth)]
            }
            ExprKind::Offset { pointer, index, scale } => {
                let (pointer, index) = self.operands(pointer, index);
                let bytes = self.binary_imm(BinaryOp::Mul, index[0], scale as u64);
                smallvec![self.ptr_add(pointer[0], bytes)]
            }
            ExprKind::InSpace(pointer, space) => {
                let pointer = self.scalar(pointer);
                smallvec![self.is_in_space(pointer, space)]
            }
            ExprKind::Conditional(condition, yes, no) => self.conditional(condition, [yes, no]),
            ExprKind::Assign(place, value) => {
                let (values, place) = (self.value(value), self.place(place));
                self.store(place, ty, &values);
                values
            }
            ExprKind::Update { place, value, yields_old } => self.update(place, value, yields_old),
            ExprKind::Old => {
                let innermost = self.updates.len() - 1;
                self.updates[innermost].1 = self.load(self.updates[innermost].0, ty);
                self.updates[innermost].1.clone()
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            ExprKind::Block(stmt, value) => {
                self.statement(stmt);
                value.map_or_else(Args::new, |value| self.value(value))
            }
            ExprKind::Call(function, ref args) => self.call(function, args, None),
            ExprKind::Intrinsic(op, ref args) => self.intrinsic(op, args, ty),
            ExprKind::Printf(ref args) => smallvec![self.printf(args)],
            ExprKind::Transfer(transfer) => smallvec![self.transfer(transfer)],
            ExprKind::Var(_)
            | ExprKind::Literal(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..) => {
                unreachable!("the checker loads a place before its value is used")
            }
        }
    }

    /// Where the value of a struct or union lies. It must be used before anything else is evaluated.
    pub(super) fn aggregate(&mut self, id: ExprId) -> Place {
        let ty = self.unit.ty(id);
        match self.unit.exprs[id].kind {
            ExprKind::Load(operand) | ExprKind::Convert(operand) => self.place(operand),
            ExprKind::Assign(place, value) => {
                let (from, to) = (self.place(value), self.place(place));
                self.copy(to, Some(from), ty);
                to
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.place(second)
            }
            ExprKind::Block(stmt, Some(value)) => {
                self.statement(stmt);
                self.place(value)
            }
            ExprKind::Call(function, ref args) => {
                let result = self.temporary_for(ty);
                let address = self.address(result);
                self.call(function, args, Some(address));
                result
            }
            ExprKind::Conditional(condition, yes, no) => {
                let result = self.temporary_for(ty);
                self.choose(condition, [yes, no], Type::Void, |this, side| {
                    this.store_expr(result, side);
                    Args::new()
                });
                result
            }
            _ => unreachable!("no other expression gives an aggregate"),
        }
    }

    fn is_old(&self, id: ExprId) -> bool {
        match self.unit.exprs[id].kind {
            ExprKind::Convert(inner) => matches!(self.unit.exprs[inner].kind, ExprKind::Old),
            ref kind => matches!(kind, ExprKind::Old),
        }
    }

    /// Left to right, but an update reads its place last, since a call on the right may write it.
    pub(super) fn operands(&mut self, left: ExprId, right: ExprId) -> (Args, Args) {
        if self.is_old(left) {
            let right = self.value(right);
            return (self.value(left), right);
        }
        (self.value(left), self.value(right))
    }

    fn update(&mut self, place: ExprId, value: ExprId, yields_old: bool) -> Args {
        let place = self.place(place);
        self.updates.push((place, Args::new()));
        let new = self.value(value);
        let (_, old) = self.updates.pop().expect("it was just pushed");
        self.store(place, self.unit.ty(value), &new);
        if yields_old && !old.is_empty() { old } else { new }
    }

    fn negate(&mut self, value: Value, ty: Type) -> Value {
        match ty.element() {
            Some(Num::Half) => self.binary_imm(BinaryOp::Xor, value, 0x8000),
            _ => self.inst(Op::Unary(UnaryOp::FNeg), self.func.ty(value), &[value]),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Args {
        let (ty, (left, right)) = (self.unit.ty(left), self.operands(left, right));
        let component = |(a, b)| {
            let (a, b) = (self.widen(a, ty), self.widen(b, ty));
            let result = self.binary(op, a, b);
            let may_overflow = || {
                matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
                    && matches!(ty, Type::INT | Type::LONG)
                    && self.func.op(result) == Op::Binary(op)
                    && result != a
            };
            if self.marks_signed && may_overflow() {
                self.inst(Op::Annotation(ir::Annotation::Signed), ir::Type::VOID, &[result]);
            }
            self.narrow(result, ty)
        };
        left.into_iter().zip(right).map(component).collect()
    }

    fn mad(&mut self, Mad { factors, addend, addend_first, subtract }: Mad) -> Args {
        let ty = self.unit.ty(addend);
        let early = (addend_first && !self.is_old(addend)).then(|| self.value(addend));
        let (a, b) = (self.value(factors[0]), self.value(factors[1]));
        let c = early.unwrap_or_else(|| self.value(addend));
        let component = |lane: usize| {
            let mut operands = [a[lane], b[lane], c[lane]];
            if subtract {
                let negated = &mut operands[if addend_first { 0 } else { 2 }];
                *negated = self.negate(*negated, ty);
            }
            self.inst(Op::Mad, self.unit.types.ir(ty), &operands)
        };
        (0..a.len()).map(component).collect()
    }
}
