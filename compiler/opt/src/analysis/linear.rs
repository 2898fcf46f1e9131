//! Integers and pointers as sums of multiples of other values.
//!
//! A form holds modulo the width of its value's type, so it stays true when arithmetic wraps.
//! It never looks through a cast, which would change the modulus. To take a form for a whole
//! number, the caller must show that it fits its type, as with [`Ranges::of_form`](super::range::Ranges::of_form).

use heddle_ir::{BinaryOp, Builder, Function, Op, Type, Value};
use smallvec::SmallVec;

/// How many operations one form may look through.
const BUDGET: u32 = 48;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// No value stands twice, and no factor is zero. A pointer's form starts with its base.
    pub terms: SmallVec<[(Value, i64); 6]>,
    pub constant: i64,
    /// Whether some term dropped out.
    pub cancelled: bool,
}

impl Linear {
    pub fn of(func: &Function, value: Value) -> Self {
        let mut form = Self::default();
        form.add(func, value, 1);
        form
    }

    /// Adds `factor * value`, modulo the width of `value`.
    pub fn add(&mut self, func: &Function, value: Value, factor: i64) {
        self.expand(func, value, factor, &mut { BUDGET });
        self.wrap(func.ty(value));
    }

    fn expand(&mut self, func: &Function, value: Value, factor: i64, budget: &mut u32) {
        if let Some(constant) = func.as_signed(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        if *budget > 0
            && let Some(parts) = parts(func, value)
        {
            *budget -= 1;
            for (part, scale) in parts {
                self.expand(func, part, factor.wrapping_mul(scale), budget);
            }
        } else {
            self.add_term(value, factor);
        }
    }

    pub fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.iter_mut().find(|(term, _)| *term == value) {
            Some((_, sum)) => *sum = sum.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }

    /// Adds `factor * other`, modulo 2^64.
    pub fn add_form(&mut self, other: &Self, factor: i64) {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(term, own) in &other.terms {
            self.add_term(term, own.wrapping_mul(factor));
        }
        self.wrap(Type::I64);
    }

    pub fn times(&self, factor: i64) -> Self {
        let mut product = Self::default();
        product.add_form(self, factor);
        product
    }

    /// Each of its numbers must be a multiple of the divisor.
    pub fn divided_by(mut self, divisor: i64) -> Self {
        self.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
        Self { constant: self.constant / divisor, ..self }
    }

    /// Reduces the numbers to the width of `ty`.
    pub fn wrap(&mut self, ty: Type) {
        let before = self.terms.len();
        self.constant = ty.signed(self.constant as u64);
        self.terms.retain(|(_, factor)| {
            *factor = ty.signed(*factor as u64);
            *factor != 0
        });
        self.cancelled |= self.terms.len() < before;
    }

    /// The greatest common divisor of the factors, or 0 if there are none.
    pub fn divisor(&self) -> u64 {
        self.terms.iter().fold(0, |divisor, (_, factor)| gcd(divisor, factor.unsigned_abs()))
    }

    /// Computes the form as an integer of type `ty`, adding the terms in order. Wider ones are cut.
    pub fn emit(&self, b: &mut Builder, ty: Type) -> Value {
        let mut sum = b.int(ty, 0);
        for &(term, factor) in &self.terms {
            let term = b.resize(ty, true, term);
            let op = if factor < 0 { BinaryOp::Sub } else { BinaryOp::Add };
            let product = b.binary_imm(BinaryOp::Mul, term, factor.wrapping_abs());
            sum = b.binary(op, sum, product);
        }
        b.binary_imm(BinaryOp::Add, sum, self.constant)
    }
}

/// The operands of a linear operation, each with its factor.
pub fn parts(func: &Function, value: Value) -> Option<SmallVec<[(Value, i64); 2]>> {
    let &[a, b] = func.args(value) else { return None };
    Some(match (func.op(value), func.as_signed(b)) {
        (Op::PtrAdd | Op::Binary(BinaryOp::Add), _) => [(a, 1), (b, 1)].into(),
        (Op::Binary(BinaryOp::Sub), _) => [(a, 1), (b, -1)].into(),
        (Op::Binary(BinaryOp::Mul), Some(factor)) => smallvec::smallvec![(a, factor)],
        (Op::Binary(BinaryOp::Shl), Some(count)) => {
            smallvec::smallvec![(a, 1 << (count as u32 % func.ty(value).bits()))]
        }
        _ => return None,
    })
}

pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// A pointer as another one plus a constant.
pub fn split_offset(func: &Function, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0_i64;
    while func.op(pointer) == Op::PtrAdd
        && let Some(bytes) = func.as_signed(func.args(pointer)[1])
    {
        offset = offset.wrapping_add(bytes);
        pointer = func.args(pointer)[0];
    }
    (pointer, offset)
}
