//! The types and operations of legal code.

use heddle_ir::{AtomicOp, BinaryOp, CastOp, CompareOp, FuncId, Scalar, Type, UnaryOp};

/// What a scalar register, or each lane of a vector register, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Void,
    I32,
    I64,
    F32,
    F64,
    /// The whole of a [mask register](Ty::MASK).
    Mask,
}

/// A scalar, or a register full of them. A vector's type only tells how its instruction reads the
/// register: any vector may be an operand of any vector instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub lane: Lane,
    pub vector: bool,
}

impl Ty {
    pub const VOID: Self = Self::scalar(Lane::Void);
    pub const I32: Self = Self::scalar(Lane::I32);
    pub const I64: Self = Self::scalar(Lane::I64);
    pub const F32: Self = Self::scalar(Lane::F32);
    pub const F64: Self = Self::scalar(Lane::F64);
    pub const I32S: Self = Self::I32.vector();
    pub const I64S: Self = Self::I64.vector();
    pub const F32S: Self = Self::F32.vector();
    pub const F64S: Self = Self::F64.vector();
    /// AVX-512 only: a mask register, with one bit for each lane. For 64-bit lanes its high eight
    /// bits are unspecified. It takes bitwise logic, and `LShr` by a constant.
    pub const MASK: Self = Self::scalar(Lane::Mask);

    const fn scalar(lane: Lane) -> Self {
        Self { lane, vector: false }
    }

    /// What carries a value of the IR.
    pub fn of(ty: Type) -> Self {
        let lane = match ty.scalar {
            Scalar::Void => Lane::Void,
            Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 => Lane::I32,
            Scalar::I64 | Scalar::Ptr(_) => Lane::I64,
            Scalar::F32 => Lane::F32,
            Scalar::F64 => Lane::F64,
        };
        Self { lane, vector: ty.is_vector() }
    }

    pub const fn vector(self) -> Self {
        Self { lane: self.lane, vector: true }
    }

    pub const fn element(self) -> Self {
        Self::scalar(self.lane)
    }

    /// Integers of the same width.
    pub fn int(self) -> Self {
        Self { lane: if self.is_64_bit() { Lane::I64 } else { Lane::I32 }, ..self }
    }

    /// The type of the IR in which constants of one lane are folded. A mask folds as its bits.
    pub const fn ir(self) -> Type {
        match self.lane {
            Lane::Void => Type::VOID,
            Lane::I32 => Type::I32,
            Lane::I64 => Type::I64,
            Lane::F32 => Type::F32,
            Lane::F64 => Type::F64,
            Lane::Mask => Type::I16,
        }
    }

    pub const fn bits(self) -> u32 {
        self.ir().bits()
    }

    pub const fn is_64_bit(self) -> bool {
        self.bits() == 64
    }

    pub const fn is_float(self) -> bool {
        self.ir().is_float()
    }

    /// Whether it lives in a vector register, as scalar floats do.
    pub const fn in_vector_register(self) -> bool {
        self.vector || self.is_float()
    }
}

/// The words of the largest register.
pub const WORDS: usize = 16;

/// A register's 32-bit words, repeated to fill the largest.
pub type Words = [u32; WORDS];

/// Lane conversions. Those that widen read the low half of the register, and those that narrow
/// leave the high half unspecified. Those to integers mean the same as `FToS`, for every input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    IntToSingle,
    SingleToInt,
    SignExtend,
    ZeroExtend,
    IntToDouble,
    SingleToDouble,
    DoubleToSingle,
    DoubleToInt,
    /// AVX-512 only.
    DoubleToLong,
    /// AVX-512 and NEON only.
    UnsignedToSingle,
    /// AVX2 only: from the 16-bit numbers of the low half.
    FromHalves,
    /// AVX2 only: to zero-extended 32-bit lanes.
    ToHalves,
    BytesToShorts {
        signed: bool,
    },
    ShortsToWords {
        signed: bool,
    },
}

/// What lanes of 8 or 16 bits can do. Without NEON, products and shifts need 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PackedOp {
    Add,
    Sub,
    Mul,
    SMin,
    SMax,
    UMin,
    UMax,
    /// These three take no sign. An average rounds up.
    Average,
    AddSaturated,
    SubSaturated,
    /// These three have one operand, and their count.
    Shl(u8),
    LShr(u8),
    AShr(u8),
    /// NEON only: all ones where it holds.
    Compare(CompareOp),
    /// NEON only: every other lane of `a` and then of `b`, from the first on.
    Even,
}

/// Rearrangements of 32-bit words that are one instruction each. The first six stay within each
/// *quad* of 128 bits; the others are for AVX2 only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    /// (a): these words.
    Within([u8; 4]),
    /// (a, b): two words of `a`, then two of `b`.
    Pairs([u8; 4]),
    /// (a, b): words of each in turn, from this one on, which is 0 or 2.
    Interleave(u8),
    /// (a, b): the words of `a` followed by `b`, from this one on.
    Slide(u8),
    /// (a, b): the words of `b` where a bit is set. Its quads may differ.
    Merge(u16),
    /// (a, b): the even or the odd words of each in turn, from this one on. NEON only.
    Transpose(u8),
    /// (a, b): this half of `a`, then that half of `b`. AVX-512 has only the low ones.
    Halves(u8, u8),
    /// (a): its high half in the low one, with the rest zero. AVX-512 only.
    High,
    /// (a): this quad in the first, with the rest zero.
    Quad(u8),
    /// (a, b): `a`, with the first quad of `b` in place of this one.
    Insert(u8),
    /// (a): these 64-bit quarters. Not for AVX-512.
    Quarters([u8; 4]),
}

impl Shuffle {
    /// In a register of `words`: which operand and which of its words goes to `word`, unless that
    /// is zero.
    pub fn source(self, word: u8, words: u8) -> Option<(u8, u8)> {
        let (quad, at, half) = (word & !3, word & 3, words / 2);
        Some(match self {
            Self::Within(picks) => (0, quad + picks[at as usize]),
            Self::Pairs(picks) => (at / 2, quad + picks[at as usize]),
            Self::Interleave(first) => (at % 2, quad + first + at / 2),
            Self::Slide(first) => ((first + at) / 4, quad + (first + at) % 4),
            Self::Merge(bits) => ((bits >> word & 1) as u8, word),
            Self::Transpose(first) => (at % 2, quad + first + (at & 2)),
            Self::Halves(a, b) => {
                (word / half, word % half + half * if word < half { a } else { b })
            }
            Self::High if word < half => (0, word + half),
            Self::Quad(number) if quad == 0 => (0, 4 * number + at),
            Self::High | Self::Quad(_) => return None,
            Self::Insert(number) if quad == 4 * number => (1, at),
            Self::Insert(_) => (0, word),
            Self::Quarters(quarters) => (0, quarters[word as usize / 2] * 2 + word % 2),
        })
    }
}

/// What an access does. Its further operands follow the base and the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOp {
    Load,
    /// Extends each lane from this many bytes.
    Extend {
        bytes: u8,
        signed: bool,
    },
    /// One element into every lane.
    Broadcast,
    /// AVX2 only: 128 bits into each quad.
    BroadcastQuad,
    /// The low 4, 8, 16 or 32 bytes of a vector. The rest are unspecified.
    LoadLow(u8),
    /// (vector): replaces piece `at` of its pieces of this size. Pieces under 16 bytes lie in the
    /// low 128 bits and leave the others unspecified.
    LoadPiece {
        bytes: u8,
        at: u8,
    },
    /// AVX2 only. (mask), with lanes of this many bytes. Only AVX-512 has fewer than 4.
    MaskedLoad(u8),
    /// AVX2 only. (mask), with a vector of indices. 64-bit indices or elements halve the lanes.
    Gather {
        wide_index: bool,
    },
    /// (value).
    Store,
    /// (value): one piece as in `LoadPiece`, or the low bytes of a scalar.
    StorePiece {
        bytes: u8,
        at: u8,
    },
    /// AVX2 only. (value, mask), with lanes as in `MaskedLoad`.
    MaskedStore(u8),
    Atomic(AtomicOp),
    /// AVX2 only.
    Prefetch,
}

/// An operation. Those that share a name with one of the IR mean the same, on the types that the
/// legalizer leaves. A scalar truth value is an `I32` 0 or 1, and a mask is a [`Ty::MASK`]
/// or else a vector whose lanes are 0 or all ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Values that stand in no block.
    Const(u64),
    /// An index into the function's vector constants.
    Vector(u32),
    /// Whatever a register holds, which may differ from use to use. No arithmetic takes it.
    Undef,
    /// The address of this byte of the frame.
    Frame(u32),

    Param,
    /// (constant): the same, in a register from here on.
    Hold,
    Unary(UnaryOp),
    /// A vector is shifted by one scalar count, or with AVX2 by a vector of counts. Those counts are
    /// in range, and a scalar's is taken modulo the width. No divisor is 0, nor -1 if signed.
    Binary(BinaryOp),
    /// On lanes of this many bytes.
    Packed(PackedOp, u8),
    /// (a, b): `!a & b`.
    AndNot,
    /// (a, b): the 64-bit products of the low words of each 64-bit lane.
    MulEven {
        signed: bool,
    },
    /// A vector comparison has the type of its operands. On integers it is `Eq` or `SLt`, or with
    /// NEON any but `Ne`.
    Compare(CompareOp),
    /// AVX-512 only: any comparison of vectors with these lanes, as a [`Ty::MASK`].
    CompareLanes(CompareOp, Lane),
    /// AVX-512 only. (integer): its low bits as a [`Ty::MASK`].
    ToMask,
    /// AVX-512 only. (a, b): the low eight bits of each [`Ty::MASK`].
    JoinMasks,
    /// (a, b, c): `a * b + c`, rounded once, with either term negated first.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    /// (truth value, a, b), on scalars.
    Select,
    /// (mask, a, b).
    Blend,
    /// On scalars, between the four types. Only signed integers convert from and to floats.
    Cast(CastOp),
    /// Extends the low 8 or 16 bits of a scalar by their sign.
    SignExtend(u8),
    Convert(Conversion),
    Splat,
    /// One of the lanes in the low 128 bits.
    Extract(u8),
    /// (mask): one bit for each lane of this many bytes.
    MaskBits(u8),
    /// NEON only. (mask): whether some lane is set, or all are.
    Test {
        all: bool,
    },
    Shuffle(Shuffle),
    /// AVX2 only. (a, indices): any word into each word.
    PermuteWords,
    /// AVX-512 only. (a, b, indices): any word of `a` followed by `b` into each word.
    PermuteBoth,
    /// (a, indices): any byte of the same 128 bits into each byte, or zero for an index of 128.
    PermuteBytes,

    /// (value): copies its low bytes, this many, to a place of their own in the frame.
    Stash(u8),

    /// (stash): its one element in every lane.
    Rebuild,

    /// (base, index, ...): an access at `base + index * scale + offset`.
    Memory {
        access: MemoryOp,
        scale: u8,
        offset: i32,
    },
    Fence,
    /// (address of the arguments and results).
    Call(FuncId),
    CallHost,
    /// (address): see [`Stops`](crate::Stops). Only Cranelift takes it.
    Stop,
}

impl Op {
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Vector(_) | Op::Undef | Op::Frame(_))
    }

    pub fn access(self) -> Option<MemoryOp> {
        match self {
            Op::Memory { access, .. } => Some(access),
            _ => None,
        }
    }
}
