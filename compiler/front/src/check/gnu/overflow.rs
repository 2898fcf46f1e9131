//! `__builtin_add_overflow` and its like, whose operands and result may have three integer types.
//!
//! Each stores the low bits of the exact result, and tells whether they are another number.

use crate::ast::ExprId;
use crate::check::Checker;
use crate::context::Result;
use crate::source::Pos;
use crate::types::{Num, Qualified, Type};

impl Checker<'_> {
    pub(super) fn overflow(
        &mut self,
        operation: &str,
        operands: [ExprId; 2],
        result: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let target = match self.unit.types.pointee(self.ty(result)) {
            Some(target) if target.ty.is_integer() && !target.is_read_only() => target,
            _ => return Ok(None),
        };
        if !operands.iter().all(|&operand| self.ty(operand).is_integer()) {
            return Ok(None);
        }
        let plain = self.pointer_to(Qualified { volatile: false, ..target });
        let result = self.coerce(result, plain);

        // Where the result's type holds both operands, the function for that type is cheaper.
        let typed = match target.ty {
            Type::Num(num @ (Num::Int | Num::UInt | Num::Long | Num::ULong)) => Some(num),
            _ => None,
        };
        if let Some(num) = typed.filter(|&num| operands.iter().all(|&it| self.fits_in(it, num))) {
            let sign = if num.is_signed() { "s" } else { "u" };
            let length = if num.size() == 8 { "l" } else { "" };
            let name = format!("__builtin_{sign}{operation}{length}_overflow");
            let [a, b] = operands.map(|operand| self.coerce(operand, target.ty));
            return self.call_library(&name, &[a, b, result], pos).map(Some);
        }
        let widened = operands.map(|operand| {
            let wide = if self.fits_in(operand, Num::Long) { Type::LONG } else { Type::SIZE };
            self.coerce(operand, wide)
        });
        let exact = self.call_library(&format!("__hd_exact_{operation}"), &widened, pos)?;
        self.call_library("__hd_store_low_bits", &[exact, result], pos).map(Some)
    }

    /// Whether `num` holds every value that an integer expression can have.
    fn fits_in(&self, value: ExprId, num: Num) -> bool {
        match (self.try_integer(value), self.ty(value).element()) {
            (Some(constant), _) => num.holds(constant),
            (None, own) => own.is_some_and(|own| {
                let range = own.range();
                num.holds(*range.start()) && num.holds(*range.end())
            }),
        }
    }
}
