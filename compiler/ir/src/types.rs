//! Value types: a scalar kind and a lane count.

/// Declares an enum of plain variants, each with the name that the text form gives it.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|item| item.name() == name)
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// An address space. All share the host's 64-bit addresses; they differ in who sees the memory.
    Space {
        Private = "private",
        Local = "local",
        Global = "global",
        /// Memory that nothing writes while the kernel runs.
        Constant = "constant",
        Generic = "generic",
    }
}

/// The kind of one lane. Integers have no sign, and a `half` is its 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Void,
    /// A truth value, or with several lanes a mask. It is never in memory.
    I1,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Ptr(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    /// 1, or a power of two from 4 to [`Type::MAX_LANES`].
    pub lanes: u8,
}

impl Type {
    pub const VOID: Self = Self::of(Scalar::Void);
    pub const I1: Self = Self::of(Scalar::I1);
    pub const I8: Self = Self::of(Scalar::I8);
    pub const I16: Self = Self::of(Scalar::I16);
    pub const I32: Self = Self::of(Scalar::I32);
    pub const I64: Self = Self::of(Scalar::I64);
    pub const F32: Self = Self::of(Scalar::F32);
    pub const F64: Self = Self::of(Scalar::F64);
    pub const MAX_LANES: u8 = 64;

    #[inline]
    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }

    #[inline]
    pub const fn ptr(space: Space) -> Self {
        Self::of(Scalar::Ptr(space))
    }

    /// The integer type of 1, 8, 16, 32 or 64 bits.
    pub fn int(bits: u32) -> Self {
        match bits {
            1 => Self::I1,
            8 => Self::I8,
            16 => Self::I16,
            32 => Self::I32,
            64 => Self::I64,
            _ => panic!("no integer type has {bits} bits"),
        }
    }

    #[inline]
    pub const fn with_lanes(self, lanes: u8) -> Self {
        Self { scalar: self.scalar, lanes }
    }

    /// The type of one lane.
    #[inline]
    pub const fn lane(self) -> Self {
        self.with_lanes(1)
    }

    /// The bits in one lane.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::I1 => 1,
            Scalar::I8 => 8,
            Scalar::I16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr(_) => 64,
        }
    }

    /// The bytes that one lane takes in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// A lane with every bit set.
    #[inline]
    pub const fn ones(self) -> u64 {
        if self.bits() == 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// Reads a lane's bits as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    /// Whether the lane count is one that the IR has.
    pub const fn is_valid(self) -> bool {
        let wide = self.lanes.is_power_of_two() && self.lanes >= 4 && self.lanes <= Self::MAX_LANES;
        self.lanes == 1 || (wide && self.bits() > 0)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether lanes are integers, truth values included.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    #[inline]
    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::I1)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }

    #[inline]
    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr(_))
    }

    #[inline]
    pub const fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Ptr(space) => Some(space),
            _ => None,
        }
    }
}
