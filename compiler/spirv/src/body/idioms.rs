//! Undoes LLVM's spellings of 32-bit arithmetic, which would hide indices from the optimizer.
//!
//! ```text
//! ashr (shl x, 32) + (c << 32), 32  ->  sext (trunc x + c)
//! and x, 0xffffffff                 ->  zext (trunc x)
//! ```
//!
//! Each is an identity for all operands. The one for funnel shifts differs only at a count of the whole
//! width, which SPIR-V leaves undefined.

use heddle_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::Body;

/// How many operations a pattern may look through.
const DEPTH: u32 = 4;
/// A smaller mask is likely to be the source's own.
const LEAST_MASK: u64 = 1 << 24;

impl Body<'_, '_> {
    /// Emits a binary operation. A shift's count may have any width.
    pub(super) fn idiom(&mut self, op: BinaryOp, a: Value, mut b: Value) -> Value {
        use BinaryOp::{AShr, And, LShr, Shl};
        let ty = self.func.ty(a);
        if matches!(op, Shl | LShr | AShr) {
            b = self.resize(ty, false, b);
        }
        let constant = self.func.as_const(b).filter(|_| ty == Type::I64 && self.func.ty(b) == ty);
        match (op, constant) {
            (AShr | LShr, Some(count @ 1..64)) if let Some(high) = self.high_half(a, DEPTH) => {
                let narrow = self.binary_imm(op, high, count.saturating_sub(32));
                let wide = self.resize(ty, op == AShr, narrow);
                self.binary_imm(Shl, wide, 32_u64.saturating_sub(count))
            }
            (And, Some(mask @ LEAST_MASK..=0xffff_ffff)) => {
                let low = self.cast(CastOp::Trunc, Type::I32, a);
                let masked = self.binary_imm(And, low, mask);
                self.cast(CastOp::ZExt, ty, masked)
            }
            // The translator's funnel shifts rely on a shift by the whole width to give zero.
            (Shl | LShr, _) if self.is_rest_of_width(b) => {
                let (once, rest) =
                    (self.binary_imm(op, a, 1), self.binary_imm(BinaryOp::Sub, b, 1));
                self.binary(op, once, rest)
            }
            _ => self.binary(op, a, b),
        }
    }

    /// Whether a count is `width - n % width`, which lies between 1 and the width.
    fn is_rest_of_width(&self, count: Value) -> bool {
        let width = Some(self.func.ty(count).bits().into());
        let (Op::Binary(BinaryOp::Sub), &[whole, part]) =
            (self.func.op(count), self.func.args(count))
        else {
            return false;
        };
        self.func.as_const(whole) == width
            && self.func.op(part) == Op::Binary(BinaryOp::URem)
            && self.func.as_const(self.func.args(part)[1]) == width
    }

    /// The upper 32 bits of an `i64` whose lower ones are zero.
    fn high_half(&mut self, value: Value, depth: u32) -> Option<Value> {
        if let Some(bits) = self.func.as_const(value) {
            return (bits as u32 == 0).then(|| self.int((bits >> 32) as u32));
        }
        let (Op::Binary(op), &[a, b]) = (self.func.op(value), self.func.args(value)) else {
            return None;
        };
        let depth = depth.checked_sub(1)?;
        let (a, b) = match op {
            BinaryOp::Shl => {
                let count = self.func.as_const(b).filter(|count| (32..64).contains(count))?;
                (self.cast(CastOp::Trunc, Type::I32, a), self.int(count as u32 - 32))
            }
            BinaryOp::Mul => {
                let found = self.high_half(b, depth).map(|high| (high, a));
                let (high, other) = found.or_else(|| Some((self.high_half(a, depth)?, b)))?;
                (self.cast(CastOp::Trunc, Type::I32, other), high)
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor => {
                (self.high_half(a, depth)?, self.high_half(b, depth)?)
            }
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }
}
