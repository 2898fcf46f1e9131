//! The scalar and vector types of generated values.

use std::fmt;

use heddle_kernels::host::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty {
    pub scalar: &'static str,
    pub len: usize,
}

pub const UINT: Ty = Ty::of("uint");
pub const FLOAT: Ty = Ty::of("float");

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.len == 1 {
            f.write_str(self.scalar)
        } else {
            write!(f, "{}{}", self.scalar, self.len)
        }
    }
}

impl Ty {
    pub const fn of(scalar: &'static str) -> Self {
        Self { scalar, len: 1 }
    }

    pub fn random_scalar(rng: &mut Rng) -> Self {
        let rare = ["char", "uchar", "uchar", "short", "ushort", "long", "ulong", "double"];
        Self::of(if rng.percent(50) {
            rng.pick(&["uint", "int", "float"])
        } else {
            rng.pick(&rare)
        })
    }

    pub fn random_vector(rng: &mut Rng) -> Self {
        let scalar = if rng.percent(40) { "float" } else { Self::random_scalar(rng).scalar };
        Self { scalar, len: rng.pick(&[4, 4, 4, 4, 2, 2, 3, 8]) }
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, "float" | "double")
    }

    pub fn bits(self) -> u32 {
        match self.scalar.trim_start_matches('u') {
            "char" => 8,
            "short" => 16,
            "int" | "float" => 32,
            _ => 64,
        }
    }

    pub fn component(self) -> Self {
        Self::of(self.scalar)
    }

    /// The type in which its integer arithmetic wraps.
    pub fn wrapping(self) -> Self {
        let bits = if self.len == 1 { self.bits().max(32) } else { self.bits() };
        Self { scalar: ["uchar", "ushort", "uint", "ulong"][bits.ilog2() as usize - 3], ..self }
    }

    /// Converts the text of an operand of type `from`. A float saturates.
    pub fn convert(self, from: Self, operand: &str) -> String {
        if from == self {
            operand.to_owned()
        } else if self.len > from.len {
            format!("(({self})({}))", self.component().convert(from, operand))
        } else if from.is_float() && !self.is_float() {
            format!("convert_{self}_sat({operand})")
        } else if from.len > 1 {
            format!("convert_{self}({operand})")
        } else {
            format!("({self}){operand}")
        }
    }

    pub fn literal(self, value: i64) -> String {
        let value =
            if self.len == 1 && value < 0 { format!("({value})") } else { value.to_string() };
        match (self.scalar, self.len) {
            (_, 2..) => {
                format!("(({self})({}))", self.component().convert(Self::of("int"), &value))
            }
            ("int", _) => value,
            ("uint", _) if !value.starts_with('(') => value + "u",
            _ => format!("({self}){value}"),
        }
    }
}
