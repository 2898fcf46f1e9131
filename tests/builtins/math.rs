//! The math functions that have an error bound.
//!
//! Halves and floats are held against the `libm` crate's doubles, and doubles against 128-bit
//! arithmetic. `libm` also settles the special cases, which must match in every bit.

use std::f64::consts::PI;

use heddle_test_support::Config;

use crate::harness::Inputs;
use crate::precise::{self, Real, pi, power, real};
use crate::types::{DOUBLE, FLOAT, FLOATS, HALF, INT, Type};

#[derive(Clone, Copy)]
struct Function {
    code: &'static str,
    /// The specification's bounds for a half, and for a float or a double.
    ulps: [f64; 2],
    rough: fn(f64, f64) -> f64,
    /// For finite arguments and results other than zero. It need not get the sign right.
    precise: fn(f64, f64) -> Real,
}

impl Function {
    fn inputs(self, ty: Type) -> Inputs {
        let mut types = vec![ty];
        if self.code.contains("n(x, y)") {
            types.push(INT);
        } else if self.code.contains("y)") {
            types.push(ty);
        }
        let mut inputs = Inputs::new(&types, if ty == DOUBLE { 400 } else { 4000 });
        if self.code.starts_with("pow") {
            // The hard cases are those whose result is near the ends of the range.
            for (number, row) in inputs.rows.iter_mut().enumerate().skip(625).step_by(2) {
                let exponent = f64::from(ty.max_exponent()) * (number as f64).sin();
                row[1] = types[1].nearest(exponent / ty.real(row[0]).abs().log2());
            }
        }
        inputs
    }

    fn check(self, ty: Type) {
        let (inputs, ulps) = (self.inputs(ty), self.ulps[usize::from(ty != HALF)]);
        let wants: Vec<Want> = inputs.rows.iter().map(|row| self.want(&inputs, row)).collect();
        // The specification has no bound for lgamma, whose error is absolute near its zeros.
        let floor = if self.code.contains("lgamma") { 4.0 } else { 0.0 };
        inputs.check(&self.code.replace('T', ty.name), ty, |row, _, bits| {
            let (want, got) = (&wants[row], ty.real(bits));
            let slack = ulps * ty.ulp(want.rough.abs().max(floor));
            let right = match &want.precise {
                None if ty.same(bits, ty.nearest(want.rough)) => true,
                _ if want.is_special || !got.is_finite() => false,
                Some(precise) if precise > &real(0.0) && got * want.rough.signum() < -slack => {
                    false
                }
                Some(precise) => (precise.clone() - got.abs()).abs() <= real(slack),
                None => (got - want.rough).abs() <= slack,
            };
            (!right).then(|| format!("{:e} within {ulps} ulp", want.rough))
        });
    }

    fn want(self, inputs: &Inputs, row: &[u64]) -> Want {
        let args @ [x, y, _] = inputs.reals(row);
        let rough = (self.rough)(x, y);
        let is_special =
            args[..row.len()].iter().chain([&rough]).any(|v| *v == 0.0 || !v.is_finite());
        let is_precise = inputs.types[0] == DOUBLE && !is_special;
        Want { rough, is_special, precise: is_precise.then(|| (self.precise)(x, y).abs()) }
    }
}

struct Want {
    rough: f64,
    is_special: bool,
    /// The magnitude.
    precise: Option<Real>,
}

macro_rules! functions {
    ($($name:ident: $code:literal, $ulps:expr, |$x:ident, $y:pat_param| $rough:expr, $precise:expr;)*) => {$(
        #[test]
        fn $name() {
            let function =
                Function { code: $code, ulps: $ulps, rough: |$x, $y| $rough, precise: |$x, $y| $precise };
            FLOATS.into_iter().for_each(|ty| function.check(ty));
        }
    )*};
}

functions! {
    exp: "exp(x)", [2.0, 3.0], |x, _| libm::exp(x), real(x).exp();
    exp2: "exp2(x)", [2.0, 3.0], |x, _| libm::exp2(x), power(2.0, real(x));
    exp10: "exp10(x)", [2.0, 3.0], |x, _| libm::pow(10.0, x), power(10.0, real(x));
    expm1: "expm1(x)", [2.0, 3.0], |x, _| libm::expm1(x), precise::expm1(x);
    log: "log(x)", [2.0, 3.0], |x, _| libm::log(x), real(x).ln();
    log2: "log2(x)", [2.0, 3.0], |x, _| libm::log2(x), real(x).ln() / real(2.0).ln();
    log10: "log10(x)", [2.0, 3.0], |x, _| libm::log10(x), real(x).ln() / real(10.0).ln();
    log1p: "log1p(x)", [2.0, 2.0], |x, _| libm::log1p(x), precise::log1p(x);
    cbrt: "cbrt(x)", [2.0, 2.0], |x, _| libm::cbrt(x), power(x, real(1.0) / 3.0);
    rsqrt: "rsqrt(x)", [1.0, 2.0], |x, _| 1.0 / x.sqrt(), real(1.0) / real(x).sqrt();
    hypot: "hypot(x, y)", [2.0, 4.0], |x, y| libm::hypot(x, y), (real(x) * x + real(y) * y).sqrt();
    pow: "pow(x, y)", [4.0, 16.0], |x, y| libm::pow(x, y), power(x, real(y));
    pown: "pown(x, y)", [4.0, 16.0], |x, y| libm::pow(x, y), power(x, real(y));
    powr: "powr(x, y)", [4.0, 16.0], |x, y| rough_powr(x, y), power(x, real(y));
    rootn: "rootn(x, y)", [4.0, 16.0], |x, y| rough_rootn(x, y), power(x, real(1.0) / y);
    sin: "sin(x)", [2.0, 4.0], |x, _| libm::sin(x), real(x).sin();
    cos: "cos(x)", [2.0, 4.0], |x, _| libm::cos(x), real(x).cos();
    tan: "tan(x)", [2.0, 5.0], |x, _| libm::tan(x), real(x).tan();
    sincos_sine: "T# c; sincos(x, &c)", [2.0, 4.0], |x, _| libm::sin(x), real(x).sin();
    sincos_cosine: "T# c; sincos(x, &c); c", [2.0, 4.0], |x, _| libm::cos(x), real(x).cos();
    sinpi: "sinpi(x)", [2.0, 4.0], |x, _| rough_sinpi(x), precise::sinpi(x);
    cospi: "cospi(x)", [2.0, 4.0], |x, _| rough_cospi(x), precise::cospi(x);
    tanpi: "tanpi(x)", [2.0, 6.0], |x, _| rough_sinpi(x) / rough_cospi(x),
        precise::sinpi(x) / precise::cospi(x);
    asin: "asin(x)", [2.0, 4.0], |x, _| libm::asin(x), real(x).asin();
    acos: "acos(x)", [2.0, 4.0], |x, _| libm::acos(x), real(x).acos();
    atan: "atan(x)", [2.0, 5.0], |x, _| libm::atan(x), real(x).atan();
    atan2: "atan2(x, y)", [2.0, 6.0], |x, y| libm::atan2(x, y), precise::atan2(x, y);
    asinpi: "asinpi(x)", [2.0, 5.0], |x, _| libm::asin(x) / PI, real(x).asin() / pi();
    acospi: "acospi(x)", [2.0, 5.0], |x, _| libm::acos(x) / PI, real(x).acos() / pi();
    atanpi: "atanpi(x)", [2.0, 5.0], |x, _| libm::atan(x) / PI, real(x).atan() / pi();
    atan2pi: "atan2pi(x, y)", [2.0, 6.0], |x, y| libm::atan2(x, y) / PI, precise::atan2(x, y) / pi();
    sinh: "sinh(x)", [2.0, 4.0], |x, _| libm::sinh(x), real(x).sinh();
    cosh: "cosh(x)", [2.0, 4.0], |x, _| libm::cosh(x), real(x).cosh();
    tanh: "tanh(x)", [2.0, 5.0], |x, _| libm::tanh(x), real(x.abs().min(50.0)).tanh();
    asinh: "asinh(x)", [2.0, 4.0], |x, _| libm::asinh(x), real(x).asinh();
    acosh: "acosh(x)", [2.0, 4.0], |x, _| rough_acosh(x), real(x).acosh();
    atanh: "atanh(x)", [2.0, 5.0], |x, _| libm::atanh(x), real(x).atanh();
    erf: "erf(x)", [4.0, 16.0], |x, _| libm::erf(x), precise::erf(x);
    erfc: "erfc(x)", [4.0, 16.0], |x, _| libm::erfc(x), precise::erfc(x);
    tgamma: "tgamma(x)", [4.0, 16.0], |x, _| libm::tgamma(x), precise::lgamma(x).exp();
    lgamma: "lgamma(x)", [4.0, 16.0], |x, _| libm::lgamma(x), precise::lgamma(x);
    lgamma_r: "int# s; lgamma_r(x, &s)", [4.0, 16.0], |x, _| libm::lgamma(x), precise::lgamma(x);
    degrees: "degrees(x)", [2.0, 2.0], |x, _| x.to_degrees(), real(x) * 180.0 / pi();
    radians: "radians(x)", [2.0, 2.0], |x, _| x.to_radians(), real(x) / 180.0 * pi();
}

fn rough_acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn rough_sinpi(x: f64) -> f64 {
    let a = x.abs() % 2.0;
    let reduced = if a > 1.5 { a - 2.0 } else { a.min(1.0 - a) };
    libm::sin(PI * reduced) * x.signum()
}

fn rough_cospi(x: f64) -> f64 {
    libm::sin(PI * ((x.abs() % 2.0 - 1.0).abs() - 0.5))
}

fn rough_powr(x: f64, y: f64) -> f64 {
    if (libm::log(x) * y).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rough_rootn(x: f64, n: f64) -> f64 {
    let root = libm::pow(x.abs(), 1.0 / n);
    match n % 2.0 == 0.0 {
        true if n == 0.0 || x < 0.0 => f64::NAN,
        true => root,
        false => root.copysign(x),
    }
}

#[test]
fn the_half_prefix_stays_within_its_bound() {
    type Case = (&'static str, fn(f64, f64) -> f64);
    let functions: [Case; 14] = [
        // MinGW's own are wrong for large angles.
        ("half_sin(x)", |x, _| libm::sin(x)),
        ("half_cos(x)", |x, _| libm::cos(x)),
        ("half_tan(x)", |x, _| libm::tan(x)),
        ("half_exp(x)", |x, _| x.exp()),
        ("half_exp2(x)", |x, _| x.exp2()),
        ("half_exp10(x)", |x, _| libm::pow(10.0, x)),
        ("half_log(x)", |x, _| x.ln()),
        ("half_log2(x)", |x, _| x.log2()),
        ("half_log10(x)", |x, _| x.log10()),
        ("half_sqrt(x)", |x, _| x.sqrt()),
        ("half_rsqrt(x)", |x, _| 1.0 / x.sqrt()),
        ("half_recip(x)", |x, _| 1.0 / x),
        ("half_divide(x, y)", |x, y| x / y),
        ("half_powr(x, y)", rough_powr),
    ];
    for (code, rough) in functions {
        Function { code, ulps: [8192.0; 2], rough, precise: |_, _| unreachable!() }.check(FLOAT);
    }
}

#[test]
fn native_functions_have_twenty_one_bits() {
    // Each with its range, and the size of result under which the error is absolute.
    type Case = (&'static str, fn(f64) -> f64, std::ops::Range<f64>, f64);
    let cases: [Case; 13] = [
        ("native_sin(x)", f64::sin, -1e6..1e6, 1e-30),
        ("native_cos(x)", f64::cos, -1e6..1e6, 1e-30),
        ("native_tan(x)", f64::tan, -1e6..1e6, 1e-30),
        ("native_exp(x)", f64::exp, -1e30..88.0, 1e-31),
        ("native_exp2(x)", f64::exp2, -1e30..127.0, 1e-31),
        ("native_exp10(x)", |x| libm::pow(10.0, x), -1e30..38.0, 1e-31),
        ("native_log(x)", f64::ln, 1e-37..1e38, 0.0),
        ("native_log2(x)", f64::log2, 1e-37..1e38, 0.0),
        ("native_log10(x)", f64::log10, 1e-37..1e38, 0.0),
        ("native_sqrt(x)", f64::sqrt, 0.0..1e38, 0.0),
        ("native_rsqrt(x)", |x| 1.0 / x.sqrt(), 1e-37..1e38, 0.0),
        ("native_recip(x)", f64::recip, 1e-37..1e37, 0.0),
        ("native_divide(x, (float#)3)", |x| x / 3.0, 1e-37..1e38, 0.0),
    ];
    let mut inputs = Inputs::new(&[FLOAT], 2000);
    // The angles of a Fourier transform.
    inputs.rows.extend((-1024..1024).map(|i| vec![FLOAT.nearest(f64::from(i) * PI / 512.0)]));
    for (code, reference, range, floor) in cases {
        inputs.check(code, FLOAT, |row, _, got| {
            let x = FLOAT.real(inputs.rows[row][0]);
            let want = reference(x);
            let right = (FLOAT.real(got) - want).abs() <= want.abs().max(floor) * 0.5_f64.powi(21);
            (range.contains(&x) && !right).then(|| want.to_string())
        });
    }
}

#[test]
fn the_error_of_native_powr_grows_with_the_exponent_of_its_result() {
    let inputs = Inputs::new(&[FLOAT], 2000);
    inputs.check("native_powr(x, (float#)2.5f)", FLOAT, |row, _, got| {
        let x = FLOAT.real(inputs.rows[row][0]);
        let want = x.powf(2.5);
        let size = want.max(1e-31);
        let right = (FLOAT.real(got) - want).abs() <= size * (2.0 + size.log2().abs()) * 2e-7;
        ((0.0..1e15).contains(&x) && !right).then(|| want.to_string())
    });
}

#[test]
fn sines_never_exceed_one() {
    for ty in [FLOAT, DOUBLE] {
        let around =
            |k: i32| (0..500).map(move |i| vec![ty.nearest(f64::from(k) * PI / 2.0) + i * 7]);
        let inputs = Inputs { types: vec![ty], rows: (1..9).flat_map(around).collect() };
        let results = inputs.evaluate("fmax(fabs(sin(x)), fabs(cos(x)))", ty, 1, Config::DEFAULT);
        assert!(results.into_iter().all(|bits| ty.real(bits) <= 1.0));
    }
}

#[test]
fn exp_of_a_float_is_within_one_ulp_where_products_are_fused() {
    let ulps = [if heddle_runtime::compiler::ir::eval::host_fuses() { 1.0 } else { 3.0 }; 2];
    let (rough, precise) = (|x, _| libm::exp(x), |x, _| real(x).exp());
    Function { code: "exp(x)", ulps, rough, precise }.check(FLOAT);
}
