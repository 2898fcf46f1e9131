//! What each `__builtin_` name stands for.

use heddle_ir::{BinaryOp, Op, UnaryOp};

use super::bits::{Align, Count};
use crate::ast::TransferKind;
use crate::types::Num;

#[derive(Clone, Copy)]
pub(super) enum Gnu {
    /// One instruction on operands of this type.
    Operation(Op, Num),
    /// In an operand of this type, or without one of any unsigned type.
    Count(Count, Option<Num>),
    ReverseBits(Num),
    RotateRight(Num),
    Align(Align),
    /// `add`, `sub` or `mul`, on integers of any types.
    Overflow(&'static str),
    Transfer(TransferKind),
    Length,
    ObjectSize,
    Load,
    Store,
    /// The library's function, on floats of this type or without one of any.
    Math(&'static str, Option<Num>),
    /// The library's functions for either kind of component.
    Elementwise {
        integer: Option<&'static str>,
        float: Option<&'static str>,
    },
    Constant(Num, u64),
    /// Gives its first argument; the others are hints.
    Identity,
    /// Does nothing, but perhaps evaluate its arguments.
    Hint {
        evaluates: bool,
    },
    Trap,
    IsConstant,
    Shuffle,
}

/// The functions that C and OpenCL C both have, under one name.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log \
    log10 log1p log2 logb modf nextafter pow remainder remquo rint round sin sinh sqrt tan tanh \
    tgamma trunc";

const CLASSIFICATION: &str = "isfinite isgreater isgreaterequal isinf isless islessequal \
    islessgreater isnan isnormal isunordered signbit";

/// Takes a name without its `__builtin_`.
pub(super) fn look_up(name: &str) -> Option<Gnu> {
    Some(match name {
        "add_overflow" => Gnu::Overflow("add"),
        "sub_overflow" => Gnu::Overflow("sub"),
        "mul_overflow" => Gnu::Overflow("mul"),
        "abs" => Gnu::Operation(Op::Unary(UnaryOp::Abs), Num::Int),
        "labs" | "llabs" => Gnu::Operation(Op::Unary(UnaryOp::Abs), Num::Long),
        "align_down" => Gnu::Align(Align::Down),
        "align_up" => Gnu::Align(Align::Up),
        "is_aligned" => Gnu::Align(Align::Test),
        "memcpy" | "memcpy_inline" => Gnu::Transfer(TransferKind::Copy),
        "memmove" => Gnu::Transfer(TransferKind::Move),
        "memset" | "memset_inline" => Gnu::Transfer(TransferKind::Fill),
        "strlen" => Gnu::Length,
        "object_size" | "dynamic_object_size" => Gnu::ObjectSize,
        "nontemporal_load" => Gnu::Load,
        "nontemporal_store" => Gnu::Store,
        "inff16" | "huge_valf16" => Gnu::Constant(Num::Half, 0x7c00),
        "inff" | "huge_valf" => Gnu::Constant(Num::Float, f32::INFINITY.to_bits().into()),
        "inf" | "huge_val" => Gnu::Constant(Num::Double, f64::INFINITY.to_bits()),
        "nanf16" => Gnu::Constant(Num::Half, 0x7e00),
        "nanf" => Gnu::Constant(Num::Float, 0x7fc0_0000),
        "nan" => Gnu::Constant(Num::Double, 0x7ff8 << 48),
        "signbitf" => Gnu::Math("signbit", Some(Num::Float)),
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Gnu::Identity,
        "unreachable" | "assume" => Gnu::Hint { evaluates: false },
        "prefetch" => Gnu::Hint { evaluates: true },
        "trap" | "debugtrap" | "verbose_trap" => Gnu::Trap,
        "constant_p" => Gnu::IsConstant,
        "shufflevector" => Gnu::Shuffle,
        _ if let Some(stem) = name.strip_prefix("elementwise_") => elementwise(stem)?,
        _ if let Some(name) = listed(CLASSIFICATION, name) => Gnu::Math(name, None),
        _ => counting(name).or_else(|| permuting(name)).or_else(|| math(name))?,
    })
}

fn listed(list: &'static str, name: &str) -> Option<&'static str> {
    list.split(' ').find(|&entry| entry == name)
}

/// Names that end in a letter for the type, such as `clzl`.
fn counting(name: &str) -> Option<Gnu> {
    let stems = [
        ("clz", Count::LeadingZeros),
        ("ctz", Count::TrailingZeros),
        ("popcount", Count::Ones),
        ("parity", Count::Parity),
        ("ffs", Count::FirstOne),
        ("clrsb", Count::RedundantSigns),
    ];
    let (stem, count) = stems.into_iter().find(|(stem, _)| name.starts_with(stem))?;
    let num = match (&name[stem.len()..], stem) {
        ("", _) => Some(Num::UInt),
        ("l" | "ll", _) => Some(Num::ULong),
        ("s", "clz" | "ctz") => Some(Num::UShort),
        ("g", "clz" | "ctz" | "popcount") => None,
        _ => return None,
    };
    Some(Gnu::Count(count, num))
}

/// Names that end in a width, such as `bswap32`.
fn permuting(name: &str) -> Option<Gnu> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let num = match &name[stem.len()..] {
        "8" if stem != "bswap" => Num::UChar,
        "16" => Num::UShort,
        "32" => Num::UInt,
        "64" => Num::ULong,
        _ => return None,
    };
    Some(match stem {
        "bswap" => Gnu::Operation(Op::Unary(UnaryOp::Bswap), num),
        "rotateleft" => Gnu::Operation(Op::Binary(BinaryOp::Rotl), num),
        "rotateright" => Gnu::RotateRight(num),
        "bitreverse" => Gnu::ReverseBits(num),
        _ => return None,
    })
}

/// The library's name for a function of `<math.h>` on doubles.
fn math_function(name: &str) -> Option<&'static str> {
    match name {
        "nearbyint" | "roundeven" => Some("rint"),
        "powi" => Some("pown"),
        "scalbn" => Some("ldexp"),
        _ => listed(MATH, name),
    }
}

fn math(name: &str) -> Option<Gnu> {
    let suffixed = |(suffix, num)| Some((math_function(name.strip_suffix(suffix)?)?, num));
    let suffixes = [("", Num::Double), ("f", Num::Float), ("f16", Num::Half)];
    let (function, num) = suffixes.into_iter().find_map(suffixed)?;
    // Those that are one instruction fold to constants. No instruction takes a `half`.
    let op = match function {
        _ if num == Num::Half => None,
        "fabs" | "sqrt" | "floor" | "ceil" | "rint" => UnaryOp::from_name(function).map(Op::Unary),
        "trunc" => Some(Op::Unary(UnaryOp::FTrunc)),
        "fma" => Some(Op::Fma),
        _ => None,
    };
    Some(op.map_or(Gnu::Math(function, Some(num)), |op| Gnu::Operation(op, num)))
}

fn elementwise(stem: &str) -> Option<Gnu> {
    const ON_FLOATS: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 floor fma \
        fmod log log10 log2 nearbyint pow rint round roundeven sin sinh sqrt tan tanh trunc";
    let (integer, float) = match stem {
        "abs" => (Some("abs"), Some("fabs")),
        "min" => (Some("min"), Some("fmin")),
        "max" => (Some("max"), Some("fmax")),
        "bitreverse" => (Some("bit_reverse"), None),
        _ if let Some(name) = listed("add_sat sub_sat popcount", stem) => (Some(name), None),
        _ => (None, math_function(listed(ON_FLOATS, stem)?)),
    };
    Some(Gnu::Elementwise { integer, float })
}
