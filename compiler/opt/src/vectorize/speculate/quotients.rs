//! Restates divisions, shifts and bitwise logic of a value that rises along the lanes.
//!
//! The *span* of such a value is what its last lane adds to its first. The value is *aligned* if the
//! span fits into the low bits that are zero at the first lane: adding a lane then never carries.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::{Builder, CompareOp, Op, Value};

use super::{MAX_STRIDE, ODDS, Speculator};

/// A value that is `first + lane * stride`.
#[derive(Clone, Copy)]
struct Ramp {
    stride: i64,
    span: i64,
    /// How many low bits of `first` are zero.
    zeros: u32,
}

impl Ramp {
    /// Whether all that the lanes add lies in so many low bits.
    fn fits_in(self, bits: u32) -> bool {
        bits >= i64::BITS - 1 || self.span < 1 << bits
    }
}

impl Speculator {
    fn ramp(&self, b: &Builder, value: Value) -> Option<Ramp> {
        let shape = self.shape(b.func, value);
        let (stride, zeros) = (shape.lane()?, u32::from(shape.zeros));
        // One that starts at zero is a multiple of the lane, which is what restating leaves.
        if !(1..=MAX_STRIDE).contains(&stride) || zeros >= b.ty(value).bits() {
            return None;
        }
        Some(Ramp { stride, span: stride * (i64::from(self.tile.lanes) - 1), zeros })
    }

    /// In an aligned value, the high bits are those of the first lane, and the low bits are what the
    /// lane adds. Logic treats the two apart.
    pub(super) fn bitwise(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        x: Value,
        other: Value,
    ) -> Option<Value> {
        let ramp = self.ramp(b, x)?;
        let constant = b.func.as_signed(other);
        if !ramp.fits_in(ramp.zeros) {
            // Without alignment, only a mask of low bits can be restated: as a remainder.
            let mask = constant.filter(|&mask| op == And && mask > 0)?;
            let divisor = Some(mask as u64 + 1).filter(|divisor| divisor.is_power_of_two())?;
            let divisor = b.func.constant(b.ty(x), divisor);
            return self.divide(b, URem, x, divisor);
        }
        let low_mask = (ramp.span as u64 + 1).next_power_of_two() as i64 - 1;
        let low_bits = match constant {
            Some(constant) => constant & low_mask,
            None if self.guess => self.guess_low_bits(b, op, other, low_mask),
            None => return None,
        };
        let (first, added) = self.split_by_lane(b, x, ramp.stride);
        let high_bits = b.binary_imm(And, other, !low_mask);
        let high = b.binary(op, first, high_bits);
        let low = match (op, low_bits) {
            (And, 0) => return Some(high),
            (And, _) if low_bits == low_mask => added,
            (Or | Xor, 0) => added,
            _ => b.binary_imm(op, added, low_bits),
        };
        Some(b.binary(Add, high, low))
    }

    /// The operand is usually a large power of two, as in a butterfly, or that less one, as a mask.
    fn guess_low_bits(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        operand: Value,
        low_mask: i64,
    ) -> i64 {
        let is_mask = op == And
            && b.func.op(operand) == Op::Binary(Add)
            && b.func.as_signed(b.func.args(operand)[1]) == Some(-1);
        let guess = if is_mask { low_mask } else { 0 };
        let actual = b.binary_imm(And, operand, low_mask);
        self.conditions.push(b.compare_imm(CompareOp::Eq, actual, guess));
        guess
    }

    /// An arithmetic shift equals a signed division wherever the guess for that holds, since the
    /// dividend is then not negative.
    pub(super) fn shift(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        x: Value,
        count: Value,
    ) -> Option<Value> {
        let ty = b.ty(x);
        let divisor = match b.func.as_const(count) {
            Some(count) => b.int(ty, 1 << (count % u64::from(ty.bits()))),
            None => {
                let one = b.int(ty, 1);
                b.binary(Shl, one, count)
            }
        };
        self.divide(b, if op == LShr { UDiv } else { SDiv }, x, divisor)
    }

    /// The lanes of most vectors share a quotient, and their remainders are then affine.
    pub(super) fn divide(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        x: Value,
        divisor: Value,
    ) -> Option<Value> {
        let (ramp, signed) = (self.ramp(b, x)?, matches!(op, SDiv | SRem));
        let constant = b.func.as_const(divisor).filter(|&divisor| divisor != 0);
        let is_aligned = !signed && ramp.fits_in(ramp.zeros);
        // No multiple of the divisor can fall inside an aligned vector, if it is as aligned.
        let always_shares =
            is_aligned && constant.is_some_and(|it| ramp.fits_in(it.trailing_zeros()));
        // A smaller power of two divides the first lane, so every vector has the same pattern.
        let repeats = is_aligned && !always_shares && constant.is_some_and(u64::is_power_of_two);
        let is_long =
            |divisor: u64| i128::from(b.ty(x).signed(divisor)) >= ODDS * i128::from(ramp.span);
        let mostly_shares = self.guess && constant.is_none_or(is_long);
        if !(always_shares || repeats || mostly_shares) {
            return None;
        }

        let (first, added) = self.split_by_lane(b, x, ramp.stride);
        let quotient = b.binary(UDiv, first, divisor);
        let whole = b.binary(Mul, quotient, divisor);
        let remainder = b.binary(Sub, first, whole);
        let wants_quotient = matches!(op, SDiv | UDiv);
        if repeats {
            let pattern = b.binary(op, added, divisor);
            return Some(if wants_quotient { b.binary(Add, quotient, pattern) } else { pattern });
        }
        if !always_shares {
            self.require_one_quotient(b, [first, divisor, remainder], ramp.span, signed);
        }
        Some(if wants_quotient { quotient } else { b.binary(Add, remainder, added) })
    }

    fn require_one_quotient(
        &mut self,
        b: &mut Builder,
        [first, divisor, remainder]: [Value; 3],
        span: i64,
        signed: bool,
    ) {
        let ty = b.ty(first);
        let top = if signed { ty.ones() >> 1 } else { ty.ones() };
        let last_start = b.func.constant(ty, top - span as u64);
        let room = b.binary_imm(Add, divisor, -span);
        let span = b.int(ty, span);
        // No lane wraps or is negative, so a signed division is an unsigned one.
        self.conditions.push(b.compare(CompareOp::ULe, first, last_start));
        // The divisor is positive, and `room` has not wrapped.
        let less = if signed { CompareOp::SLt } else { CompareOp::ULt };
        self.conditions.push(b.compare(less, span, divisor));
        // The last lane is still short of the next multiple.
        self.conditions.push(b.compare(CompareOp::ULt, remainder, room));
    }
}
