//! Real numbers of 128 bits, the reference for functions of doubles.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use astro_float_num::{BigFloat, Consts, RoundingMode};

const BITS: usize = 128;
const NEAREST: RoundingMode = RoundingMode::ToEven;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap());
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct Real(BigFloat);

pub fn real(value: f64) -> Real {
    // Scaled by hand, since the crate misreads subnormal numbers.
    let (fraction, exponent) = libm::frexp(value);
    let mut big = BigFloat::from_f64(fraction, BITS);
    if value != 0.0 && value.is_finite() {
        big.set_exponent(exponent);
    }
    Real(big)
}

pub fn pi() -> Real {
    Real(CONSTANTS.with_borrow_mut(|constants| constants.pi(BITS, NEAREST)))
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Real {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(BigFloat::$method(&self.0, &other.0, BITS, NEAREST))
            }
        }
        impl $trait<f64> for Real {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(real(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Real {
    type Output = Self;
    fn neg(self) -> Self {
        Self(BigFloat::neg(&self.0))
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Self {
            Self(CONSTANTS.with_borrow_mut(|constants| self.0.$name(BITS, NEAREST, constants)))
        }
    )*};
}

impl Real {
    functions!(exp ln sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh);

    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(BITS, NEAREST))
    }
}

/// |x|^y.
pub fn power(x: f64, y: Real) -> Real {
    (real(x.abs()).ln() * y).exp()
}

pub fn expm1(x: f64) -> Real {
    if x.abs() < 1e-12 { (real(x) / 2.0 + 1.0) * x } else { real(x.max(-100.0)).exp() - 1.0 }
}

pub fn log1p(x: f64) -> Real {
    if x.abs() < 1e-12 { (real(x) / -2.0 + 1.0) * x } else { (real(x) + 1.0).ln() }
}

pub fn sinpi(x: f64) -> Real {
    (pi() * (x % 2.0)).sin()
}

pub fn cospi(x: f64) -> Real {
    (pi() * (x % 2.0)).cos()
}

pub fn atan2(y: f64, x: f64) -> Real {
    let angle = (real(y) / x).atan();
    if x < 0.0 { angle + pi() * y.signum() } else { angle }
}

/// By the series of positive terms up to 3, and from `erfc` beyond.
pub fn erf(x: f64) -> Real {
    if x.abs() > 3.0 {
        return (real(1.0) - erfc(x.abs().min(10.0))) * x.signum();
    }
    let square = real(x) * x;
    let step = |sum: Real, n: u8| sum * square.clone() / (f64::from(n) + 0.5) + 1.0;
    (1..70).rev().fold(real(1.0), step) * x * 2.0 * (-square).exp() / pi().sqrt()
}

/// By Laplace's continued fraction beyond 3.
pub fn erfc(x: f64) -> Real {
    if x <= 3.0 {
        return real(1.0) - erf(x);
    }
    let fraction = (1..100).rev().fold(real(x), |rest, n| real(f64::from(n) / 2.0) / rest + x);
    (real(-x) * x).exp() / pi().sqrt() / fraction
}

/// By reflection, the recurrence and Stirling's series.
pub fn lgamma(x: f64) -> Real {
    if x < 0.0 {
        return (pi() / sinpi(x) / x).abs().ln() - lgamma(-x);
    }
    let product = (0..40).fold(real(1.0), |product, n| product * (real(x) + f64::from(n)));
    let z = real(x) + 40.0;
    let terms = [
        (1.0, 12.0),
        (-1.0, 360.0),
        (1.0, 1260.0),
        (-1.0, 1680.0),
        (1.0, 1188.0),
        (-691.0, 360_360.0),
    ];
    let step = |sum: Real, &(over, under)| sum / z.clone() / z.clone() + real(over) / real(under);
    let series = terms.iter().rev().fold(real(0.0), step) / z.clone();
    (z.clone() - 0.5) * z.clone().ln() - z + (pi() * 2.0).ln() / 2.0 + series - product.ln()
}
