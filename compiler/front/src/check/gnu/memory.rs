//! `__builtin_memcpy` and its like, between any address spaces.

use heddle_ir::{self as ir, BinaryOp, Space};

use crate::ast::{ExprId, ExprKind, Transfer, TransferKind};
use crate::check::Checker;
use crate::context::Result;
use crate::source::Pos;
use crate::types::{Num, Qualified, Type};

impl Checker<'_> {
    /// For a fill, `from` is the byte.
    pub(super) fn transfer(
        &mut self,
        kind: TransferKind,
        to: ExprId,
        from: ExprId,
        size: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let target = self.unit.types.pointee(self.ty(to));
        let Some(target) = target.filter(|target| target.space != Some(Space::Constant)) else {
            return Ok(None);
        };
        let (from, source) = match (kind, self.unit.types.pointee(self.ty(from))) {
            (TransferKind::Fill, _) => (self.convert(from, Type::Num(Num::UChar))?, target),
            (_, Some(source)) => (from, source),
            (_, None) => return Ok(None),
        };
        let result = self.pointer_to(Qualified { space: target.space, ..Type::Void.into() });
        let (to, size) = (self.convert(to, result)?, self.convert(size, Type::SIZE)?);

        // Moving the scalars that the objects are made of lets the optimizer keep them in registers.
        let [a, b] = [target, source].map(|object| self.unit.types.layout(object.ty).unit);
        let mut unit = if b.bytes() > a.bytes() { b } else { a };
        let granule = self.known_factor(size);
        if granule < unit.bytes() {
            unit = ir::Type::int(8 * granule);
        }
        let transfer = Transfer { kind, to, from, size, unit };
        Ok(Some(self.node(ExprKind::Transfer(transfer), result, pos)))
    }

    /// A power of two up to 8 that surely divides a size, as 4 does `n * sizeof(float)`.
    fn known_factor(&self, size: ExprId) -> u32 {
        let of_constant = |value: ExprId| {
            self.try_integer(value).map_or(1, |number| 1 << (number | 8).trailing_zeros())
        };
        let mut product = size;
        if let ExprKind::Convert(narrow) = self.unit.exprs[size].kind {
            product = narrow;
        }
        match self.unit.exprs[product].kind {
            ExprKind::Binary(BinaryOp::Mul, a, b) => of_constant(a).max(of_constant(b)),
            _ => of_constant(size),
        }
    }

    /// That of a literal is a constant.
    pub(super) fn string_length(&mut self, text: ExprId, pos: Pos) -> Result<ExprId> {
        if let ExprKind::Address(array) = self.unit.exprs[text].kind
            && let Some(bytes) = self.string_bytes(array)
        {
            let length = bytes.iter().take_while(|&&byte| byte != 0).count();
            return Ok(self.constant(Type::SIZE, length as u64, pos));
        }
        self.call_library("__hd_strlen", &[text], pos)
    }
}
