//! Works out how the addresses of an access lie across the lanes.
//!
//! Parts of an address are taken at the first lane, which may be inactive. That is exact for sums in 64
//! bits. An `Index` is split only if the lanes' offsets are small, so that the first lane is within a
//! short step of one that promises not to wrap. Guesses at a stride are tested before they are used.

use heddle_ir::{BinaryOp, CastOp, Function, Op, Type, Value, eval};
use smallvec::SmallVec;

use crate::analysis::divergence::Divergence;
use crate::analysis::linear::{self, Linear};

/// How many operations a guess may look through.
const BUDGET: u32 = 64;

/// A pointer as a scalar part plus an offset for each lane.
pub struct Address {
    /// Terms with a stride along the lanes, taken at the first lane. The base, if it is among them,
    /// comes first.
    pub shared: Linear,
    /// A 32-bit subscript whose value at the first lane is added too, with its factor.
    pub subscript: Option<(Linear, i64)>,
    pub offsets: Offsets,
}

pub enum Offsets {
    /// These bytes.
    Constant(Vec<i64>),
    /// `lane * stride * factor` bytes, for a uniform `stride`, beyond the first lane's `term`.
    Strided { term: Value, step: i64, stride: Value, factor: i64 },
    /// A 32-bit index times a scale.
    Index(Value, u32),
    /// A sum of 64-bit terms, plus a stride.
    Bytes(Linear, i64),
}

pub struct Lanes<'a> {
    pub func: &'a Function,
    pub divergence: &'a Divergence,
    pub count: u8,
}

impl Lanes<'_> {
    fn stride(&self, value: Value) -> Option<i64> {
        self.divergence.shape(self.func, value).lane()
    }

    /// Splits a form into the terms with a stride, their total stride, and the others.
    fn split(&self, form: Linear) -> (Linear, i64, Linear) {
        let (mut shared, mut varying) =
            (Linear { constant: form.constant, ..Linear::default() }, Linear::default());
        let mut total = 0_i64;
        for (term, factor) in form.terms {
            let stride = self.stride(term);
            total = total.wrapping_add(stride.unwrap_or(0).wrapping_mul(factor));
            if stride.is_some() { &mut shared } else { &mut varying }.terms.push((term, factor));
        }
        (shared, total, varying)
    }

    /// With `full`, every lane makes the access.
    pub fn address(&self, pointer: Value, full: bool) -> Address {
        let (shared, stride, varying) = self.split(Linear::of(self.func, pointer));
        let address = |subscript, offsets| Address { shared: shared.clone(), subscript, offsets };
        if let Some(bytes) = self.pattern(&varying, stride, Type::I64) {
            return address(None, Offsets::Constant(bytes));
        }
        let (&[(term, factor)], 0) = (varying.terms.as_slice(), stride) else {
            return address(None, Offsets::Bytes(varying, stride));
        };
        if let Some((step, stride)) = self.product(term) {
            return address(None, Offsets::Strided { term, step, stride, factor });
        }
        let source = match (self.func.op(term), u32::try_from(factor)) {
            (Op::Cast(CastOp::Index | CastOp::SExt), Ok(_)) => self.func.args(term)[0],
            _ => term,
        };
        if self.func.ty(source) != Type::I32 {
            return address(None, Offsets::Bytes(varying, 0));
        }
        if self.func.op(term) == Op::Cast(CastOp::Index) {
            let (mut first, stride, rest) = self.split(Linear::of(self.func, source));
            let small = |indices: &Vec<i64>| indices.iter().all(|index| index.abs() < 1 << 24);
            if let Some(indices) = self.pattern(&rest, stride, Type::I32).filter(small) {
                let bytes = indices.iter().map(|index| index * factor).collect();
                return address(Some((first, factor)), Offsets::Constant(bytes));
            }
            // The first two lanes are in bounds, so their distance has not wrapped.
            if let (true, 0, &[(term, 1)]) = (full, stride, rest.terms.as_slice())
                && let Some((1, stride)) = self.product(term)
            {
                first.terms.insert(0, (term, 1));
                return address(
                    Some((first, factor)),
                    Offsets::Strided { term, step: 1, stride, factor },
                );
            }
        }
        address(None, Offsets::Index(source, factor as u32))
    }

    /// The stride of one factor and the other factor, for an affine value times a uniform one.
    fn product(&self, value: Value) -> Option<(i64, Value)> {
        let (Op::Binary(BinaryOp::Mul), &[a, b]) = (self.func.op(value), self.func.args(value))
        else {
            return None;
        };
        match (self.stride(a)?, self.stride(b)?) {
            (step, 0) => Some((step, b)),
            (0, step) => Some((step, a)),
            _ => None,
        }
    }

    /// The form plus `lane * stride` in each lane, if that depends on nothing but the lane.
    fn pattern(&self, form: &Linear, stride: i64, ty: Type) -> Option<Vec<i64>> {
        let lane = |lane: i64| {
            let sum =
                form.terms.iter().try_fold(stride.wrapping_mul(lane), |sum, &(term, factor)| {
                    let bits = self.at_lane(term, lane, &mut { BUDGET })?;
                    Some(sum.wrapping_add((bits as i64).wrapping_mul(factor)))
                });
            sum.map(|sum| ty.signed(sum as u64))
        };
        (0..self.count.into()).map(lane).collect()
    }

    fn at_lane(&self, value: Value, lane: i64, budget: &mut u32) -> Option<u64> {
        let (ty, shape) = (self.func.ty(value), self.divergence.shape(self.func, value));
        // A value that is zero at the first lane of every row is a multiple of the lane.
        if let (Some(stride), true) =
            (shape.lane(), ty.is_int() && u32::from(shape.zeros) >= ty.bits())
        {
            return Some(stride.wrapping_mul(lane) as u64 & ty.ones());
        }
        if let Some(bits) = self.func.as_const(value) {
            return Some(bits);
        }
        *budget = budget.checked_sub(1)?;
        let args = self.func.args(value);
        let bits: Option<SmallVec<[u64; 3]>> =
            args.iter().map(|&a| self.at_lane(a, lane, budget)).collect();
        eval::lane(self.func.op(value), ty, self.func.ty(*args.first()?), &bits?)
    }

    /// The stride that a value has in most vectors, such as one that is clamped or wraps around.
    pub fn likely_stride(&self, value: Value) -> Option<i64> {
        self.guess(value, &mut { BUDGET })
    }

    fn guess(&self, value: Value, budget: &mut u32) -> Option<i64> {
        if let Some(stride) = self.stride(value) {
            return Some(stride);
        }
        *budget = budget.checked_sub(1)?;
        if let Some(parts) = linear::parts(self.func, value) {
            return parts.iter().try_fold(0_i64, |sum, &(part, factor)| {
                Some(sum.wrapping_add(self.guess(part, budget)?.wrapping_mul(factor)))
            });
        }
        let args = self.func.args(value);
        let long = |at_least: u64| self.func.as_const(args[1]).is_none_or(|c| c >= at_least);
        let period = 2 * u64::from(self.count);
        let mut arg = |index: usize| self.guess(args[index], budget);
        use BinaryOp::*;
        match self.func.op(value) {
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Index) => arg(0),
            Op::Select => Some(arg(1)?.max(arg(2)?)),
            Op::Unary(heddle_ir::UnaryOp::Abs) => arg(0),
            Op::Binary(op) => match (op, arg(0)?, arg(1)?) {
                (_, 0, 0) => Some(0),
                (SMin | SMax | UMin | UMax, a, b) if a == 0 || b == 0 => Some(a + b),
                (SRem | URem | And | Xor, 1, 0) if long(period - 1) => Some(1),
                (And | Xor, 0, 1) => Some(1),
                (SDiv | UDiv, 1, 0) if long(period) => Some(0),
                (LShr | AShr, 1, 0) if long(period.ilog2().into()) => Some(0),
                _ => None,
            },
            _ => None,
        }
    }
}
