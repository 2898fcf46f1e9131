//! Integer expressions with known bounds, for subscripts, guards and loops. Most are affine.

use std::fmt;

use crate::generator::Generator;

/// The types that indices are computed in, ordered as C converts them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Int,
    Uint,
    Long,
    Size,
}

impl Width {
    pub fn name(self) -> &'static str {
        ["int", "uint", "long", "size_t"][self as usize]
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint | Self::Size)
    }
}

#[derive(Clone)]
pub struct Index {
    pub text: String,
    pub width: Width,
    /// Inclusive, as is `high`.
    pub low: i64,
    pub high: i64,
    /// Equal in all work-items of a group.
    pub uniform: bool,
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<i64> for Index {
    fn from(value: i64) -> Self {
        let text = if value < 0 { format!("({value})") } else { value.to_string() };
        Self { text, width: Width::Int, low: value, high: value, uniform: true }
    }
}

/// Keeps any product of two indices within an `int`.
pub const LIMIT: i64 = 40_000;

impl Index {
    fn cast(self, width: Width) -> Self {
        if width == self.width {
            self
        } else {
            Self { text: format!("({}){self}", width.name()), width, ..self }
        }
    }

    pub fn int(self) -> Self {
        self.cast(Width::Int)
    }

    /// One of `+ - * / % min max`. A divisor must be positive.
    pub fn with(self, op: &str, other: impl Into<Self>) -> Self {
        let (a, b) = (self, other.into());
        let corners = |op: fn(i64, i64) -> i64| {
            let values =
                [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
            (
                values.into_iter().fold(i64::MAX, i64::min),
                values.into_iter().fold(i64::MIN, i64::max),
            )
        };
        let (low, high) = match op {
            "+" => corners(|a, b| a + b),
            "-" => corners(|a, b| a - b),
            "*" => corners(|a, b| a * b),
            "/" => corners(|a, b| a / b),
            "%" => (a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            "min" => corners(i64::min),
            _ => corners(i64::max),
        };
        let (mut width, uniform) = (a.width.max(b.width), a.uniform && b.uniform);
        let is_negative = low.min(a.low).min(b.low) < 0;
        let is_call = op.starts_with('m');
        if (is_negative && width.is_unsigned()) || (is_call && width == Width::Size) {
            width = Width::Int;
        }
        let [a, b] =
            [a, b].map(|side| if is_call || side.width > width { side.cast(width) } else { side });
        let text = if is_call { format!("{op}({a}, {b})") } else { format!("({a} {op} {b})") };
        Self { text, width, low, high, uniform }
    }

    fn wrapped(self, text: String, width: Width, low: i64, high: i64) -> Self {
        Self { text, width, low, high, uniform: self.uniform }
    }
}

impl Generator {
    /// An id, a size, an argument or a loop counter.
    pub fn atom(&mut self, uniform: bool) -> Index {
        let atoms: Vec<&Index> =
            self.scope.atoms.iter().filter(|atom| atom.uniform || !uniform).collect();
        let varying: Vec<&Index> = atoms.iter().copied().filter(|atom| !atom.uniform).collect();
        match self.rng.below(10) {
            0..3 if !varying.is_empty() => varying[0].clone(),
            3..6 if !varying.is_empty() => self.rng.pick(&varying).clone(),
            6..8 => atoms[atoms.len() - 1 - self.rng.below(2)].clone(),
            _ => self.rng.pick(&atoms).clone(),
        }
    }

    /// A uniform number above zero.
    pub fn positive(&mut self) -> Index {
        let atom = self.atom(true);
        if atom.low > 0 && self.rng.percent(70) {
            return atom;
        }
        self.rng.pick(&[1, 2, 2, 3, 4, 4, 5, 7, 8, 12, 16, 32, 50]).into()
    }

    pub fn index(&mut self, uniform: bool) -> Index {
        let mut index = self.atom(uniform);
        for _ in 0..self.rng.pick(&[0, 0, 1, 1, 1, 2, 2, 3, 4]) {
            let longer = self.extend(index.clone(), uniform);
            if -LIMIT < longer.low && longer.high < LIMIT {
                index = longer;
            }
        }
        index
    }

    fn extend(&mut self, a: Index, uniform: bool) -> Index {
        let small = self.rng.pick(&[1, 1, 2, 3, 4, 5, 8, 16, 33]);
        match self.rng.below(24) {
            0..2 => a.with("+", small),
            2..4 => a.with("-", small),
            4..7 => a.with("+", self.atom(uniform)),
            7 => a.with("-", self.atom(uniform)),
            8 => self.atom(true).with("-", a),
            9..11 => a.with("*", self.rng.pick(&[2, 2, 3, 4, 8, -1, -1, -2, -3, 0])),
            11 => a.with("*", self.atom(true)),
            12 => self.atom(true).with("*", self.positive()).with("+", a),
            13..15 => a.with("/", self.positive()),
            15..17 => a.with("%", self.positive()),
            17 => a.with("max", small - 1),
            18 => a.with("min", self.positive().with("-", 1)),
            19 => a.with("-", small).with("max", 0).with("min", self.positive()),
            20 => a.cast(self.rng.pick(&[Width::Int, Width::Long])),
            _ => self.wrap(a),
        }
    }

    /// Passes an index through bit operations or a type in which it wraps.
    fn wrap(&mut self, a: Index) -> Index {
        let (bias, mask) =
            (self.rng.pick(&[100, 120, 250, 253]), self.rng.pick(&[1, 3, 7, 15, 31, 63]));
        let (text, width, low, high) = match self.rng.below(7) {
            0 => (format!("(int)(uchar)({a} + {bias})"), Width::Int, 0, 255),
            1 => (format!("(int)(char)({a} + {bias})"), Width::Int, -128, 127),
            2 => (format!("({a} & {mask})"), a.width, 0, mask),
            3 => (format!("({a} >> 1)"), a.width, a.low >> 1, a.high >> 1),
            4 => (format!("({a} ^ {mask})"), a.width, a.low & !mask, a.high | mask),
            5 => (format!("(int)((uint){a} - {bias}u)"), Width::Int, a.low - bias, a.high - bias),
            _ => (format!("((ushort)({a} - {mask}) / 256)"), Width::Int, 0, 255),
        };
        a.wrapped(text, width, low, high)
    }

    /// An index in `0..len`.
    pub fn index_below(&mut self, len: i64, uniform: bool) -> Index {
        let index = self.index(uniform);
        self.confine(index, len)
    }

    pub fn confine(&mut self, mut index: Index, len: i64) -> Index {
        if index.low < 0 {
            let low = index.low;
            index = if self.rng.percent(70) { index.with("+", -low) } else { index.with("max", 0) };
        }
        if index.high >= len {
            index = if self.rng.percent(60) {
                index.with("%", len)
            } else {
                index.with("min", len - 1)
            };
        }
        index
    }

    /// A test of ids against sizes, in any mix of signs and types.
    pub fn guard(&mut self, uniform: bool) -> String {
        let op = self.rng.pick(&["<", "<", "<", "<=", ">", ">=", "==", "!="]);
        let index = if self.rng.percent(50) { self.atom(uniform) } else { self.index(uniform) };
        let within = Index::from(self.rng.range(index.low..index.high + 1));
        let bound = match self.rng.below(8) {
            0..3 => within,
            3 => self.rng.pick(&[0, 0, 1]).into(),
            4..6 => self.atom(true),
            6 => self.index(true),
            _ => self.index(uniform),
        };
        let (left, right) = match self.rng.below(16) {
            0 => (format!("{index} - {}u", self.rng.range(1..20)), bound.text),
            1 => (format!("-{index}"), format!("-{bound}")),
            2 => {
                let scale =
                    self.rng.pick(&["0x10000000u", "0x7fffffffu", "0xfffffffdu", "0x4000001u"]);
                let cast = self.rng.pick(&["", "(int)"]);
                (format!("{cast}((uint){index} * {scale})"), format!("{cast}((uint){bound} << 26)"))
            }
            3 => (format!("(int)((uint){index} + 0x7ffffff5u)"), bound.int().text),
            4 if !uniform => ("(int)get_global_id(0)".to_owned(), bound.text),
            5..8 => (bound.text, index.text),
            _ => (index.text, bound.text),
        };
        format!("{left} {op} {right}")
    }
}
