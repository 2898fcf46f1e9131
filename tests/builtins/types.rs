//! The scalar types of OpenCL C, whose values the tests hold as zero-extended bits.

use std::fmt;

use half::f16;
use heddle_kernels::host::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub name: &'static str,
    pub bits: u32,
    pub kind: Kind,
}

pub const CHAR: Type = Type { name: "char", bits: 8, kind: Kind::Signed };
pub const UCHAR: Type = Type { name: "uchar", bits: 8, kind: Kind::Unsigned };
pub const SHORT: Type = Type { name: "short", bits: 16, kind: Kind::Signed };
pub const USHORT: Type = Type { name: "ushort", bits: 16, kind: Kind::Unsigned };
pub const INT: Type = Type { name: "int", bits: 32, kind: Kind::Signed };
pub const UINT: Type = Type { name: "uint", bits: 32, kind: Kind::Unsigned };
pub const LONG: Type = Type { name: "long", bits: 64, kind: Kind::Signed };
pub const ULONG: Type = Type { name: "ulong", bits: 64, kind: Kind::Unsigned };
pub const HALF: Type = Type { name: "half", bits: 16, kind: Kind::Float };
pub const FLOAT: Type = Type { name: "float", bits: 32, kind: Kind::Float };
pub const DOUBLE: Type = Type { name: "double", bits: 64, kind: Kind::Float };

pub const INTEGERS: [Type; 8] = [CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG];
pub const FLOATS: [Type; 3] = [HALF, FLOAT, DOUBLE];

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Type {
    pub fn integer(bits: u32, kind: Kind) -> Self {
        INTEGERS.into_iter().find(|ty| ty.bits == bits && ty.kind == kind).unwrap()
    }

    pub fn min(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn int(self, bits: u64) -> i128 {
        let value = i128::from(bits);
        if value > self.max() { value - (1 << self.bits) } else { value }
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn saturate(self, value: i128) -> u64 {
        self.wrap(value.clamp(self.min(), self.max()))
    }

    /// The value of a float, or of an integer that a double holds.
    pub fn real(self, bits: u64) -> f64 {
        match self {
            HALF => f16::from_bits(bits as u16).into(),
            FLOAT => f32::from_bits(bits as u32).into(),
            DOUBLE => f64::from_bits(bits),
            _ => self.int(bits) as f64,
        }
    }

    pub fn nearest(self, value: f64) -> u64 {
        match self {
            // Rounding beforehand leaves the conversion exact, however it is done.
            HALF => {
                let rounded = (value / self.ulp(value)).round_ties_even() * self.ulp(value);
                f16::from_f32(rounded as f32).to_bits().into()
            }
            FLOAT => (value as f32).to_bits().into(),
            DOUBLE => value.to_bits(),
            _ => self.saturate(value.round() as i128),
        }
    }

    /// The stored bits of a float's significand.
    pub fn fraction(self) -> i32 {
        match self {
            HALF => 10,
            FLOAT => 23,
            _ => 52,
        }
    }

    pub fn max_exponent(self) -> i32 {
        (1 << (self.bits as i32 - self.fraction() - 2)) - 1
    }

    /// The distance between floats around `value`.
    pub fn ulp(self, value: f64) -> f64 {
        let exponent = libm::ilogb(value).clamp(1 - self.max_exponent(), self.max_exponent());
        libm::ldexp(1.0, exponent - self.fraction())
    }

    /// Equal in every bit, or both NaN.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || self.kind == Kind::Float && self.real(a).is_nan() && self.real(b).is_nan()
    }

    pub fn show(self, bits: u64) -> String {
        match self.kind {
            Kind::Float => format!("{:e} ({bits:#x})", self.real(bits)),
            _ => self.int(bits).to_string(),
        }
    }

    pub fn edges(self) -> Vec<u64> {
        if self.kind != Kind::Float {
            let values = [0, 1, 2, 3, -1, -2, -3, self.min(), self.min() + 1, self.max()];
            return values.map(|value| self.wrap(value)).into();
        }
        let [one, infinity] = [1.0, f64::INFINITY].map(|value| self.nearest(value));
        let mut all = vec![1, 1 << self.fraction(), one - 1, one + 1, infinity - 1];
        all.extend([0.0, 0.5, 1.0, 2.0, 2.5, 3.0, f64::INFINITY].map(|value| self.nearest(value)));
        let negated: Vec<u64> = all.iter().map(|bits| bits | 1 << (self.bits - 1)).collect();
        [all, negated, vec![self.nearest(f64::NAN)]].concat()
    }

    /// Random bits, or a value of one of the sizes where functions change their ways.
    pub fn sample(self, rng: &mut Rng) -> u64 {
        let bits = rng.bits();
        if self.kind != Kind::Float {
            let value = match rng.below(3) {
                0 => (1 << rng.below(self.bits as usize)) + i128::from(rng.range(-2..3)),
                1 => i128::from(bits >> rng.below(64)),
                _ => i128::from(bits),
            };
            return self.wrap(if rng.percent(30) { -value } else { value });
        }
        let unit = (bits >> 11) as f64 / (1_u64 << 53) as f64;
        let reach = f64::from(self.max_exponent());
        let magnitude = match rng.below(9) {
            0 => return self.wrap(bits.into()),
            1 => unit,
            2 => 0.6 + unit,
            3 => 8.0 * unit,
            4 => 1.0 + libm::ldexp(unit - 0.5, -(rng.below(30) as i32)),
            5 => (unit * 45.0).exp2().round() * std::f64::consts::FRAC_PI_2,
            6 => libm::ldexp(1.0 + unit, rng.range(-30..66) as i32),
            7 => (unit * 400.0).round() / 2.0,
            _ => unit * reach * 1.2,
        };
        self.nearest(if rng.percent(40) { -magnitude } else { magnitude })
    }
}
