//! OpenCL C's scalar types, for data that tests describe in text.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed(usize),
    Unsigned(usize),
    Float,
    Double,
}

const NAMES: [(&str, Number); 10] = [
    ("char", Number::Signed(1)),
    ("uchar", Number::Unsigned(1)),
    ("short", Number::Signed(2)),
    ("ushort", Number::Unsigned(2)),
    ("int", Number::Signed(4)),
    ("uint", Number::Unsigned(4)),
    ("long", Number::Signed(8)),
    ("ulong", Number::Unsigned(8)),
    ("float", Number::Float),
    ("double", Number::Double),
];

impl Number {
    /// The component type and the count of a name like `float3`.
    pub fn parse_type(name: &str) -> Option<(Self, usize)> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = NAMES.iter().find(|entry| entry.0 == scalar)?.1;
        Some((number, name[scalar.len()..].parse().unwrap_or(1)))
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn push_int(self, value: i64, out: &mut Vec<u8>) {
        match self.is_float() {
            true => self.push_float(value as f64, out),
            false => out.extend(&value.to_le_bytes()[..self.bytes()]),
        }
    }

    pub fn push_float(self, value: f64, out: &mut Vec<u8>) {
        match self {
            Self::Float => out.extend((value as f32).to_le_bytes()),
            Self::Double => out.extend(value.to_le_bytes()),
            _ => self.push_int(value as i64, out),
        }
    }

    /// Appends the bytes of a decimal or `0x` literal.
    pub fn push_text(self, text: &str, out: &mut Vec<u8>) -> heddle_kernels::host::Result<()> {
        let bad = || format!("`{text}` is no {self:?}");
        if self.is_float() {
            self.push_float(text.parse().map_err(|_| bad())?, out);
        } else {
            let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16));
            self.push_int(i128::from_str_radix(digits, radix).map_err(|_| bad())? as i64, out);
        }
        Ok(())
    }

    fn bits(bytes: &[u8]) -> u64 {
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn float(self, bytes: &[u8]) -> Option<f64> {
        match self {
            Self::Float => Some(f32::from_bits(Self::bits(bytes) as u32).into()),
            Self::Double => Some(f64::from_bits(Self::bits(bytes))),
            _ => None,
        }
    }

    fn show(self, bytes: &[u8]) -> String {
        let (bits, unused) = (Self::bits(bytes), 64 - 8 * bytes.len());
        match (self, self.float(bytes)) {
            (_, Some(float)) => format!("{float:?}"),
            (Self::Signed(_), _) => ((bits << unused) as i64 >> unused).to_string(),
            _ => bits.to_string(),
        }
    }

    /// Compares two arrays. NaNs are all alike, and other floats may differ by `tolerance` times
    /// the larger of 1 and the wanted magnitude.
    pub fn compare(self, got: &[u8], want: &[u8], tolerance: f64) -> Result<(), String> {
        if got == want {
            return Ok(());
        }
        if got.len() != want.len() {
            return Err(format!("has {} bytes, want {}", got.len(), want.len()));
        }
        let close = |got: &[u8], want: &[u8]| {
            self.float(got).zip(self.float(want)).is_some_and(|(got, want)| {
                (got.is_nan() && want.is_nan())
                    || (got - want).abs() < tolerance * want.abs().max(1.0)
            })
        };
        let pairs = got.chunks(self.bytes()).zip(want.chunks(self.bytes())).enumerate();
        let misses: Vec<_> =
            pairs.filter(|(_, (got, want))| got != want && !close(got, want)).collect();
        let shown = misses.iter().take(4).map(|(index, (got, want))| {
            format!("[{index}] is {}, want {}", self.show(got), self.show(want))
        });
        match misses.len() {
            0 => Ok(()),
            count => Err(format!("differs in {count}: {}", shown.collect::<Vec<_>>().join("; "))),
        }
    }
}
