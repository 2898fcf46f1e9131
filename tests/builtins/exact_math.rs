//! The math and common functions whose result is prescribed to the last bit.

use crate::harness::Inputs;
use crate::types::{FLOAT, FLOATS, HALF, INT, Kind, Type};

/// `code` calls the float type `T`. `None` stands for an argument type or result of that type.
fn check(
    code: &str,
    args: &[Option<Type>],
    result: Option<Type>,
    reference: impl Fn(Type, [f64; 3]) -> f64,
) {
    for ty in FLOATS {
        let types: Vec<Type> = args.iter().map(|arg| arg.unwrap_or(ty)).collect();
        let (inputs, result) = (Inputs::new(&types, 500), result.unwrap_or(ty));
        inputs.check_bits(&code.replace('T', ty.name), result, |row| {
            Some(result.nearest(reference(ty, inputs.reals(row))))
        });
    }
}

fn unary(code: &str, reference: impl Fn(f64) -> f64) {
    check(code, &[None], None, |_, [x, ..]| reference(x));
}

fn binary(code: &str, reference: impl Fn(f64, f64) -> f64) {
    check(code, &[None; 2], None, |_, [x, y, _]| reference(x, y));
}

#[test]
fn rounding() {
    unary("floor(x)", f64::floor);
    unary("ceil(x)", f64::ceil);
    unary("trunc(x)", f64::trunc);
    unary("round(x)", f64::round);
    unary("rint(x)", f64::round_ties_even);
}

#[test]
fn arithmetic() {
    unary("sqrt(x)", f64::sqrt);
    unary("pow(x, (T#)2)", |x| x * x);
    binary("fdim(x, y)", libm::fdim);
    check("fma(x, y, z)", &[None; 3], None, |ty, [x, y, z]| match ty {
        FLOAT => libm::fmaf(x as f32, y as f32, z as f32).into(),
        _ => libm::fma(x, y, z),
    });
}

#[test]
fn signs() {
    unary("fabs(x)", f64::abs);
    binary("copysign(x, y)", f64::copysign);
    unary("sign(x)", |x| match x {
        _ if x.is_nan() => 0.0,
        0.0 => x,
        _ => x.signum(),
    });
}

/// Either zero may come of comparing the two, so these add zero to the result.
#[test]
fn extremes() {
    let by_magnitude = |x: f64, y: f64, tie: f64, larger: bool| match x.abs().partial_cmp(&y.abs())
    {
        Some(order) if order.is_ne() && order.is_gt() == larger => x,
        Some(order) if order.is_ne() => y,
        _ => tie,
    };
    binary("fmin(x, y) + (T#)0", |x, y| libm::fmin(x, y) + 0.0);
    binary("fmax(x, y) + (T#)0", |x, y| libm::fmax(x, y) + 0.0);
    binary("minmag(x, y) + (T#)0", |x, y| by_magnitude(x, y, libm::fmin(x, y), false) + 0.0);
    binary("maxmag(x, y) + (T#)0", |x, y| by_magnitude(x, y, libm::fmax(x, y), true) + 0.0);
    unary("min(x, (T)2)", |x| libm::fmin(x, 2.0));
    unary("max(x, (T)2)", |x| libm::fmax(x, 2.0));
    unary("clamp(x, (T)-1, (T)2)", |x| libm::fmin(libm::fmax(x, -1.0), 2.0));
    binary("step(x, y)", |edge, x| if x < edge { 0.0 } else { 1.0 });
}

/// On eighths, every step of these is exact.
#[test]
fn interpolation() {
    let eighths = |x: f64| (libm::fmin(libm::fmax(x, -2.0), 2.0) * 8.0).floor() / 8.0;
    let prepare = "x = floor(clamp(x, (T)-2, (T)2) * (T)8) / (T)8;";
    unary(&format!("{prepare} mix((T#)3, (T#)10, x)"), |x| 3.0 + 7.0 * eighths(x));
    unary(&format!("{prepare} mad(x, (T#)5, (T#)3)"), |x| 5.0 * eighths(x) + 3.0);
    unary(&format!("{prepare} smoothstep((T)-0.5f, (T)0.5f, x)"), |x| {
        let t = (eighths(x) + 0.5).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    });
}

#[test]
fn remainders() {
    binary("fmod(x, y)", libm::fmod);
    binary("remainder(x, y)", libm::remainder);
    binary("int# q; remquo(x, y, &q)", libm::remainder);
    check("int# q; remquo(x, y, &q); q", &[None; 2], Some(INT), |_, [x, y, _]| {
        (libm::remquo(x, y).1 % 128).into()
    });
}

#[test]
fn parts() {
    unary("T# w; modf(x, &w)", |x| libm::modf(x).0);
    unary("T# w; modf(x, &w); w", f64::trunc);
    unary("T# w; fract(x, &w); w", f64::floor);
    check("T# w; fract(x, &w)", &[None], None, |ty, [x, ..]| match x {
        _ if x == 0.0 || x.is_infinite() => 0_f64.copysign(x),
        _ => (x - x.floor()).clamp(0.0, ty.real(ty.nearest(1.0) - 1)),
    });
}

#[test]
fn exponents() {
    let ordinary = |x: f64| x != 0.0 && x.is_finite();
    unary("int# e; frexp(x, &e)", |x| libm::frexp(x).0);
    check("int# e; frexp(x, &e); e", &[None], Some(INT), |_, [x, ..]| libm::frexp(x).1.into());
    unary("logb(x)", |x| if ordinary(x) { libm::ilogb(x).into() } else { x.abs().ln() });
    let code = "int# e = ilogb(x); convert_int#(x != x) ? e - FP_ILOGBNAN : convert_int#(x == 0) ? e - FP_ILOGB0 : e";
    check(
        code,
        &[None],
        Some(INT),
        |_, [x, ..]| if x.abs() > 0.0 { libm::ilogb(x).into() } else { 0.0 },
    );
    check("ldexp(x, y)", &[None, Some(INT)], None, |_, [x, n, _]| libm::ldexp(x, n as i32));
    check("ldexp(x, y % 1200)", &[None, Some(INT)], None, |_, [x, n, _]| {
        libm::ldexp(x, n as i32 % 1200)
    });
}

#[test]
fn sign_of_gamma() {
    check("int# s; lgamma_r(x, &s); s", &[None], Some(INT), |_, [x, ..]| match x {
        _ if x <= 0.0 && x == x.floor() => 0.0,
        _ => libm::lgamma_r(x).1.into(),
    });
}

#[test]
fn neighbours_and_nans() {
    check("nextafter(x, y)", &[None; 2], None, |ty, [x, y, _]| match ty {
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ if x == y => y,
        HALF if x == 0.0 => ty.real(1).copysign(y),
        HALF if (x < y) == (x > 0.0) => ty.real(ty.nearest(x) + 1),
        HALF => ty.real(ty.nearest(x) - 1),
        FLOAT => libm::nextafterf(x as f32, y as f32).into(),
        _ => libm::nextafter(x, y),
    });
    for ty in FLOATS {
        let inputs = Inputs::new(&[Type::integer(ty.bits, Kind::Unsigned)], 20);
        inputs.check_bits("nan(x)", ty, |_| Some(ty.nearest(f64::NAN)));
    }
}
