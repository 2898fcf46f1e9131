//! The `__builtin_` functions of GCC and Clang.
//!
//! Here are those that take operands of any type or fold to constants. The library defines the
//! rest, in `gnu.cl`, and the parser reads those that take a type.

mod bits;
mod memory;
mod names;
mod overflow;

use heddle_ir::{Op, Space};

use self::names::Gnu;
use super::Checker;
use crate::ast::{ExprId, ExprKind};
use crate::context::Result;
use crate::lower;
use crate::source::Pos;
use crate::types::{Num, Qualified, Type, VECTOR_WIDTHS};

pub const PREFIX: &str = "__builtin_";

/// Whether it names a function of this module.
pub fn is_gnu_builtin(name: &str) -> bool {
    name.strip_prefix(PREFIX).and_then(names::look_up).is_some()
}

fn arity(op: Op) -> usize {
    match op {
        Op::Unary(_) => 1,
        Op::Binary(_) => 2,
        _ => 3,
    }
}

impl Checker<'_> {
    /// Takes the name without its prefix. `None` if the function cannot take these values.
    pub(super) fn gnu_builtin(
        &mut self,
        name: &str,
        args: &[ExprId],
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let builtin = names::look_up(name).expect("it is a built-in");
        Ok(Some(match (builtin, args) {
            (Gnu::Operation(op, num), _) if args.len() == arity(op) => {
                let ty = Type::Num(num);
                let args = args.iter().map(|&arg| self.convert(arg, ty)).collect::<Result<_>>()?;
                self.node(ExprKind::Intrinsic(op, args), ty, pos)
            }
            (Gnu::Count(count, Some(num)), &[value]) => self.count_bits(count, num, value, pos)?,
            (Gnu::Count(count, None), _) => return self.count_any_bits(count, args, pos),
            (Gnu::ReverseBits(num), &[value]) => self.reverse_bits(num, value, pos)?,
            (Gnu::RotateRight(num), &[value, count]) => {
                self.rotate_right(num, value, count, pos)?
            }
            (Gnu::Align(how), &[value, alignment]) => {
                return self.align(how, value, alignment, pos);
            }
            (Gnu::Overflow(operation), &[a, b, result]) => {
                return self.overflow(operation, [a, b], result, pos);
            }
            (Gnu::Transfer(kind), &[to, from, size]) => {
                return self.transfer(kind, to, from, size, pos);
            }
            (Gnu::Length, &[text]) => self.string_length(text, pos)?,
            (Gnu::ObjectSize, &[_, kind]) => {
                // The answer for "unknown": the greatest upper bound, or the least lower bound.
                let wants_lower = self.integer(kind, "the kind of size")? & 2 != 0;
                self.constant(Type::SIZE, if wants_lower { 0 } else { u64::MAX }, pos)
            }
            (Gnu::Load, &[pointer]) => {
                let place = self.deref(pointer, pos)?;
                self.rvalue(place)?
            }
            (Gnu::Store, &[value, pointer]) => {
                let place = self.deref(pointer, pos)?;
                let stored = self.assign(place, value, pos)?;
                self.coerce(stored, Type::Void)
            }
            (Gnu::Math(function, num), _) => self.math(function, num, args, pos)?,
            (Gnu::Elementwise { integer, float }, &[first, ..]) => {
                let ty = self.ty(first);
                let Some(element) = ty.element() else { return Ok(None) };
                let function = if element.is_integer() { integer } else { float };
                let Some(function) = function else { return Ok(None) };
                // The library's `abs` gives an unsigned result.
                let result = self.call_library(function, args, pos)?;
                self.coerce(result, ty)
            }
            (Gnu::Constant(num, bits), [] | [_]) => self.constant(Type::Num(num), bits, pos),
            (Gnu::Identity, &[value, ref hints @ ..]) => self.after_hints(hints, value, pos)?,
            (Gnu::Hint { evaluates }, _) => {
                let zero = self.constant(Type::INT, 0, pos);
                let last = self.after_hints(if evaluates { args } else { &[] }, zero, pos)?;
                self.coerce(last, Type::Void)
            }
            (Gnu::Trap, _) => self.trap(pos)?,
            (Gnu::IsConstant, &[value]) => {
                let known = lower::evaluate(&self.unit, value).is_some();
                self.constant(Type::INT, known.into(), pos)
            }
            (Gnu::Shuffle, &[a, b, ref indices @ ..]) => {
                return self.shuffle_vector(a, b, indices, pos);
            }
            _ => return Ok(None),
        }))
    }

    /// `value`, after the side effects of the hints.
    fn after_hints(&mut self, hints: &[ExprId], mut value: ExprId, pos: Pos) -> Result<ExprId> {
        for &hint in hints {
            if !self.unit.exprs[hint].foldable {
                value = self.comma(hint, value, pos)?;
            }
        }
        Ok(value)
    }

    /// A store to the first page, which no process maps. It fails the launch as any wild access
    /// does. It spares address 0 itself, which Rust does not let the interpreter write to.
    fn trap(&mut self, pos: Pos) -> Result<ExprId> {
        let cell = Qualified { volatile: true, ..Type::INT.into() };
        let pointer = self.pointer_to(cell.in_space(Space::Global));
        let (nowhere, zero) = (self.constant(pointer, 4, pos), self.constant(Type::INT, 0, pos));
        let place = self.deref(nowhere, pos)?;
        let stored = self.assign(place, zero, pos)?;
        Ok(self.coerce(stored, Type::Void))
    }

    /// A function of `<math.h>`, on floats of type `num` or, without one, of the arguments' type.
    fn math(&mut self, name: &str, num: Option<Num>, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let widest = args.iter().filter_map(|&arg| self.ty(arg).element()).max();
        let num = num.or(widest.filter(|num| !num.is_integer())).unwrap_or(Num::Double);
        let mut values = args.to_vec();
        for (index, value) in values.iter_mut().enumerate() {
            let is_exponent = matches!(name, "ldexp" | "pown") && index == 1;
            if !is_exponent && !matches!(self.ty(*value), Type::Pointer(_)) {
                *value = self.convert(*value, Type::Num(num))?;
            }
        }
        self.call_library(name, &values, pos)
    }

    fn shuffle_vector(
        &mut self,
        a: ExprId,
        b: ExprId,
        indices: &[ExprId],
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let ty = self.ty(a);
        let count = u8::try_from(indices.len()).ok().filter(|count| VECTOR_WIDTHS.contains(count));
        let (Type::Vector(num, lanes), Some(count), true) = (ty, count, ty == self.ty(b)) else {
            return Ok(None);
        };
        let vars = [(); 2].map(|()| self.temporary(ty.into(), pos));
        let mut parts = Vec::new();
        for &index in indices {
            let index = self.integer(index, "an index of a shuffle")?.max(0);
            let Some(&var) = vars.get((index / i128::from(lanes)) as usize) else {
                return Ok(None);
            };
            let source = self.variable(var, pos);
            parts.push(self.swizzle(
                source,
                [(index % i128::from(lanes)) as u8].into_iter().collect(),
                pos,
            ));
        }
        let mut result = self.vector(Type::Vector(num, count), &parts, false, pos)?;
        for (var, value) in vars.into_iter().zip([a, b]).rev() {
            let target = self.variable(var, pos);
            let saved = self.assign(target, value, pos)?;
            result = self.comma(saved, result, pos)?;
        }
        Ok(Some(result))
    }
}
