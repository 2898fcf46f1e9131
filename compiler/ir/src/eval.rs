//! What the arithmetic operations compute, one lane at a time.
//!
//! A lane is its bits, zero-extended to 64. The constant folder and the interpreter both call
//! this, and the back ends must agree with it in all but the payload and sign of a computed NaN.
//! The thread must be rounding to nearest.

use half::f16;

use crate::{BinaryOp, CastOp, CompareOp, Op, Scalar, Type, UnaryOp};

/// Evaluates an expression on the operands as `f32` or as `f64`.
macro_rules! on_floats {
    ($ty:expr, |$($x:ident),*| $body:expr) => {
        if $ty.scalar == Scalar::F32 {
            $(let $x = f32::from_bits($x as u32);)*
            u64::from($body.to_bits())
        } else {
            $(let $x = f64::from_bits($x);)*
            $body.to_bits()
        }
    };
}

/// The result of a lane-wise operation whose first operand has type `from`, or `None` for any
/// other operation.
pub fn lane(op: Op, ty: Type, from: Type, args: &[u64]) -> Option<u64> {
    Some(match (op, args) {
        (Op::Unary(op), &[a]) => unary(op, ty, a),
        (Op::Binary(op), &[a, b]) => binary(op, ty, a, b),
        (Op::Compare(op), &[a, b]) => compare(op, from, a, b).into(),
        (Op::Cast(op), &[a]) => cast(op, from, ty, a),
        (Op::Mad, &[a, b, c]) if !host_fuses() => on_floats!(ty, |a, b, c| a * b + c),
        (Op::Fma | Op::Mad, &[a, b, c]) => fused_multiply_add(ty, [a, b, c]),
        (Op::Select, &[condition, a, b]) => [b, a][usize::from(condition != 0)],
        (Op::PtrAdd, &[pointer, bytes]) => pointer.wrapping_add(bytes),
        _ => return None,
    })
}

/// Rust's own calls the C library, and MinGW's rounds twice.
fn fused_multiply_add(ty: Type, operands: [u64; 3]) -> u64 {
    if ty.scalar == Scalar::F32 {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        return libm::fmaf(a, b, c).to_bits().into();
    }
    let [a, b, c] = operands.map(f64::from_bits);
    libm::fma(a, b, c).to_bits()
}

/// Whether this CPU has a fused multiply-add.
pub fn host_fuses() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

pub fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    let unused = 64 - ty.bits();
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnaryOp::Abs => ty.signed(a).unsigned_abs() & ty.ones(),
        UnaryOp::Clz => (a.leading_zeros() - unused).into(),
        UnaryOp::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::Popcount => a.count_ones().into(),
        UnaryOp::Bswap => a.swap_bytes() >> unused,
        UnaryOp::FNeg => a ^ sign,
        UnaryOp::FAbs => a & !sign,
        UnaryOp::Sqrt => on_floats!(ty, |a| a.sqrt()),
        UnaryOp::Floor => on_floats!(ty, |a| a.floor()),
        UnaryOp::Ceil => on_floats!(ty, |a| a.ceil()),
        UnaryOp::FTrunc => on_floats!(ty, |a| a.trunc()),
        UnaryOp::Rint => on_floats!(ty, |a| a.round_ties_even()),
    }
}

#[inline(always)]
pub fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let (divisor, signed_divisor) = if b == 0 { (1, 1) } else { (b, signed_b) };
    let count = b as u32 % ty.bits();
    let result = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> ty.bits()) as u64,
        BinaryOp::UMulHi => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        BinaryOp::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
        BinaryOp::UDiv => a / divisor,
        BinaryOp::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
        BinaryOp::URem => a % divisor,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u64,
        BinaryOp::Rotl => a << count | a >> ((ty.bits() - count) % ty.bits()),
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FAdd => on_floats!(ty, |a, b| a + b),
        BinaryOp::FSub => on_floats!(ty, |a, b| a - b),
        BinaryOp::FMul => on_floats!(ty, |a, b| a * b),
        BinaryOp::FDiv => on_floats!(ty, |a, b| a / b),
        BinaryOp::FMin => on_floats!(ty, |a, b| if a < b { a } else { b }),
        BinaryOp::FMax => on_floats!(ty, |a, b| if a > b { a } else { b }),
    };
    result & ty.ones()
}

/// The exact value of an `f32` or `f64` lane.
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    if ty.scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The `f32` or `f64` lane nearest to `value`.
pub fn from_f64(ty: Type, value: f64) -> u64 {
    if ty.scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

#[inline(always)]
pub fn compare(op: CompareOp, ty: Type, a: u64, b: u64) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::SLt => ty.signed(a) < ty.signed(b),
        CompareOp::SLe => ty.signed(a) <= ty.signed(b),
        CompareOp::ULt => a < b,
        CompareOp::ULe => a <= b,
        CompareOp::FEq => to_f64(ty, a) == to_f64(ty, b),
        CompareOp::FNe => to_f64(ty, a) != to_f64(ty, b),
        CompareOp::FLt => to_f64(ty, a) < to_f64(ty, b),
        CompareOp::FLe => to_f64(ty, a) <= to_f64(ty, b),
    }
}

#[inline(always)]
pub fn cast(op: CastOp, from: Type, to: Type, a: u64) -> u64 {
    let single = to.scalar == Scalar::F32;
    let result = match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast => a,
        CastOp::SExt | CastOp::Index => from.signed(a) as u64,
        CastOp::FConvert => from_f64(to, to_f64(from, a)),
        CastOp::SToF if single => (from.signed(a) as f32).to_bits().into(),
        CastOp::SToF => (from.signed(a) as f64).to_bits(),
        CastOp::UToF if single => (a as f32).to_bits().into(),
        CastOp::UToF => (a as f64).to_bits(),
        CastOp::FToS => float_to_int(to_f64(from, a), to, true),
        CastOp::FToU => float_to_int(to_f64(from, a), to, false),
        CastOp::FromHalf => f16::from_bits(a as u16).to_f32().to_bits().into(),
        CastOp::ToHalf => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
    };
    result & to.ones()
}

/// As [`CastOp::FToS`] and [`CastOp::FToU`] define it, but not yet cut to the width of `to`.
fn float_to_int(value: f64, to: Type, signed: bool) -> u64 {
    let top_bit = 1_u64 << (to.bits() - 1);
    let start = -(top_bit as f64);
    let end = top_bit as f64 * if signed { 1.0 } else { 3.0 };
    if start < value && value < end { value as i128 as u64 } else { top_bit }
}
