//! Intervals of integers.

use heddle_ir::{CompareOp, Type};

/// An inclusive interval of signed numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i64,
    pub hi: i64,
}

impl Interval {
    pub const ANY: Self = Self { lo: i64::MIN, hi: i64::MAX };

    pub fn new(lo: i64, hi: i64) -> Self {
        Self { lo, hi }
    }

    /// The numbers from zero up to but not including `end`.
    pub fn below(end: u64) -> Self {
        i64::try_from(end.saturating_sub(1)).map_or(Self::ANY, |hi| Self::new(0, hi))
    }

    pub fn of_type(ty: Type) -> Self {
        if !ty.is_int() {
            return Self::ANY;
        }
        let hi = (ty.ones() >> 1) as i64;
        Self::new(-hi - 1, hi)
    }

    /// The given bounds, or all of `ty` if a number between them would wrap.
    pub fn fitted(ty: Type, lo: i128, hi: i128) -> Self {
        let all = Self::of_type(ty);
        if lo >= all.lo.into() && hi <= all.hi.into() {
            Self::new(lo as i64, hi as i64)
        } else {
            all
        }
    }

    pub fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    pub fn is_natural(self) -> bool {
        self.lo >= 0
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// The ends, in a type in which sums and products of them do not overflow.
    pub fn ends(self) -> (i128, i128) {
        (self.lo.into(), self.hi.into())
    }

    /// The outcome of a comparison, if it is the same for all numbers in the ranges.
    pub fn decide(op: CompareOp, a: Self, b: Self) -> Option<bool> {
        let natural = a.is_natural() && b.is_natural();
        let (holds, fails) = match op {
            CompareOp::Eq => (a.lo == a.hi && a == b, a.hi < b.lo || b.hi < a.lo),
            CompareOp::Ne => return Self::decide(CompareOp::Eq, a, b).map(|equal| !equal),
            CompareOp::SLt => (a.hi < b.lo, a.lo >= b.hi),
            CompareOp::SLe => (a.hi <= b.lo, a.lo > b.hi),
            CompareOp::ULt if natural => return Self::decide(CompareOp::SLt, a, b),
            CompareOp::ULe if natural => return Self::decide(CompareOp::SLe, a, b),
            _ => return None,
        };
        (holds || fails).then_some(holds)
    }
}
