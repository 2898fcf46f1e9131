//! Bounds on floats that are made from integers and constants, such as random numbers and
//! coordinates.
//!
//! Each operation here is monotonic in each operand, rounding included, so its extremes lie at the
//! corners of its operands' intervals.
//!
//! Assumes: rounding to nearest, as in all of Heddle. An interval exists only if all corners are
//! finite, so no value in one is a NaN. A divisor's must not hold zero, and `mad` may round either way.

use heddle_ir::{
    BinaryOp, CastOp, CompareOp, Function, Op, SecondaryMap, Type, UnaryOp, Value, eval,
};
use smallvec::SmallVec;

use super::range::Ranges;

/// An inclusive interval of finite numbers, in which -0 lies below +0.
#[derive(Clone, Copy, Debug)]
pub struct FloatRange {
    lo: f64,
    hi: f64,
}

impl FloatRange {
    /// `None` unless all are finite.
    fn around(numbers: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut all: SmallVec<[f64; 8]> = numbers.into_iter().collect();
        all.sort_unstable_by(f64::total_cmp);
        let (&lo, &hi) = (all.first()?, all.last()?);
        (lo.is_finite() && hi.is_finite()).then_some(Self { lo, hi })
    }

    fn union(self, other: Self) -> Option<Self> {
        Self::around([self.lo, self.hi, other.lo, other.hi])
    }

    /// Whether the sign bit is clear.
    pub fn is_natural(self) -> bool {
        self.lo.is_sign_positive()
    }

    /// The outcome of a comparison, if it is the same for all numbers in the ranges.
    pub fn decide(op: CompareOp, a: Self, b: Self) -> Option<bool> {
        let apart = a.hi < b.lo || b.hi < a.lo;
        let (holds, fails) = match op {
            CompareOp::FEq => (false, apart),
            CompareOp::FNe => (apart, false),
            CompareOp::FLt => (a.hi < b.lo, a.lo >= b.hi),
            CompareOp::FLe => (a.hi <= b.lo, a.lo > b.hi),
            _ => return None,
        };
        (holds || fails).then_some(holds)
    }

    fn at_corners(op: Op, ty: Type, from: Type, operands: &[Self]) -> Option<Self> {
        let corner = |index: usize| {
            let end = |(at, range): (usize, &Self)| [range.lo, range.hi][index >> at & 1];
            let bits: SmallVec<[u64; 3]> =
                operands.iter().enumerate().map(|it| eval::from_f64(from, end(it))).collect();
            eval::lane(op, ty, from, &bits).map_or(f64::NAN, |bits| eval::to_f64(ty, bits))
        };
        Self::around((0..1 << operands.len()).map(corner))
    }
}

#[derive(Default)]
pub struct FloatRanges {
    known: SecondaryMap<Value, Option<FloatRange>>,
}

impl FloatRanges {
    /// `None` if it might be anything, also a NaN.
    pub fn get(&self, func: &Function, value: Value) -> Option<FloatRange> {
        match func.as_const(value) {
            Some(bits) => FloatRange::around([eval::to_f64(func.ty(value), bits)]),
            None => self.known[value],
        }
    }

    /// Call it in dominator order, with the bounds that integers have there.
    pub fn define(&mut self, func: &Function, integers: &Ranges, value: Value) {
        let ty = func.ty(value);
        if ty.is_float()
            && !ty.is_vector()
            && let Some(range) = self.derive(func, integers, value)
        {
            self.known[value] = Some(range);
        }
    }

    fn derive(&self, func: &Function, integers: &Ranges, value: Value) -> Option<FloatRange> {
        use BinaryOp::{FAdd, FDiv, FMul, FSub};
        use UnaryOp::{Ceil, FAbs, FNeg, FTrunc, Floor, Rint, Sqrt};
        let (op, ty, args) = (func.op(value), func.ty(value), func.args(value));
        let from = func.ty(*args.first()?);
        let arg = |index: usize| self.get(func, args[index]);
        let apply =
            |op: Op, operands: &[FloatRange]| FloatRange::at_corners(op, ty, from, operands);
        match op {
            Op::Cast(cast @ (CastOp::SToF | CastOp::UToF)) => {
                let range = integers.get(func, args[0]);
                let is_exact = cast == CastOp::SToF || range.is_natural();
                let ends = if is_exact { [range.lo, range.hi] } else { [0, -1] };
                let convert = |end: i64| eval::cast(cast, from, ty, end as u64 & from.ones());
                FloatRange::around(ends.map(|end| eval::to_f64(ty, convert(end))))
            }
            Op::Cast(CastOp::FConvert) | Op::Unary(FNeg | Sqrt | Floor | Ceil | FTrunc | Rint) => {
                apply(op, &[arg(0)?])
            }
            Op::Unary(FAbs) => apply(op, &[arg(0)?])?.union(FloatRange::around([0.0])?),
            Op::Binary(FAdd | FSub | FMul) => apply(op, &[arg(0)?, arg(1)?]),
            Op::Binary(FDiv) => {
                apply(op, &[arg(0)?, arg(1).filter(|range| range.lo > 0.0 || range.hi < 0.0)?])
            }
            Op::Fma => apply(op, &[arg(0)?, arg(1)?, arg(2)?]),
            Op::Mad => {
                let [a, b, c] = [arg(0)?, arg(1)?, arg(2)?];
                let unfused = apply(Op::Binary(FAdd), &[apply(Op::Binary(FMul), &[a, b])?, c])?;
                apply(Op::Fma, &[a, b, c])?.union(unfused)
            }
            Op::Select => arg(1)?.union(arg(2)?),
            _ => None,
        }
    }
}
