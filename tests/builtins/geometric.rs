//! The geometric functions, over the whole range of exponents.

use crate::harness::{Inputs, configs};
use crate::precise::{Real, real};
use crate::types::{FLOAT, FLOATS, Type};

/// Calls `judge` with each pair of vectors and the result, which fills a vector.
fn check(code: &str, ty: Type, width: usize, judge: impl Fn(&[f64], &[f64], &[f64]) -> bool) {
    let mut inputs = Inputs::new(&[ty; 2], 200);
    inputs.rows.reverse();
    for config in configs() {
        let got = inputs.evaluate(code, ty, width, config);
        for (rows, got) in inputs.rows.chunks_exact(width).zip(got.chunks(width)) {
            let [p, q] =
                [0, 1].map(|place| rows.iter().map(|row| ty.real(row[place])).collect::<Vec<_>>());
            let got: Vec<f64> = got.iter().map(|&bits| ty.real(bits)).collect();
            assert!(judge(&p, &q, &got), "{code} of {ty} {p:?} and {q:?} is {got:?} on {config}");
        }
    }
}

fn shapes() -> impl Iterator<Item = (Type, usize)> {
    FLOATS.into_iter().flat_map(|ty| (1..=4).map(move |width| (ty, width)))
}

fn dot(p: &[f64], q: &[f64]) -> Real {
    p.iter().zip(q).fold(real(0.0), |sum, (&p, &q)| sum + real(p) * q)
}

/// Within some ulp of `scale`. An infinite result needs a `want` beyond the largest number.
fn is_near(ty: Type, got: f64, want: Real, scale: f64, ulps: f64) -> bool {
    let largest = ty.real(ty.nearest(f64::INFINITY) - 1);
    let slack = real(ulps * ty.ulp(scale));
    match got.is_infinite() {
        true => want * got.signum() + slack > real(largest),
        false => (want - got).abs() <= slack,
    }
}

fn is_length(ty: Type, p: &[f64], got: f64) -> bool {
    match p.iter().map(|x| if x.is_finite() { 0.0 } else { x.abs() }).sum::<f64>() {
        0.0 => is_near(ty, got, dot(p, p).sqrt(), got, 3.0),
        special => ty.same(ty.nearest(got), ty.nearest(special)),
    }
}

fn is_direction(ty: Type, p: &[f64], got: &[f64]) -> bool {
    if p.iter().any(|x| x.is_nan()) {
        return got.iter().all(|x| x.is_nan());
    }
    if p.iter().all(|&x| x == 0.0) {
        return p.iter().zip(got).all(|(p, got)| p.to_bits() == got.to_bits());
    }
    let mut p = p.to_vec();
    if p.iter().any(|x| x.is_infinite()) {
        p.iter_mut().for_each(|x| *x = if x.is_infinite() { x.signum() } else { 0.0 });
    }
    let length = dot(&p, &p).sqrt();
    p.iter()
        .zip(got)
        .all(|(&x, &got)| is_near(ty, got, real(x) / length.clone(), got, 2.0 + p.len() as f64))
}

/// Where no square overflows or underflows.
fn is_moderate(p: &[f64]) -> bool {
    p.iter().all(|x| (1e-2..100.0).contains(&x.abs()))
}

#[test]
fn lengths() {
    for (ty, width) in shapes() {
        check("length(x)", ty, width, |p, _, got| is_length(ty, p, got[0]));
        check("distance(x, y)", ty, width, |p, q, got| {
            let difference: Vec<f64> =
                p.iter().zip(q).map(|(p, q)| ty.real(ty.nearest(p - q))).collect();
            difference.iter().any(|x| x.is_infinite()) || is_length(ty, &difference, got[0])
        });
    }
}

#[test]
fn directions() {
    for (ty, width) in shapes() {
        check("normalize(x)", ty, width, |p, _, got| is_direction(ty, p, got));
        check("normalize(y)", ty, width, |_, q, got| is_direction(ty, q, got));
    }
}

#[test]
fn fast_forms() {
    for width in 1..=4 {
        check("fast_length(x)", FLOAT, width, |p, _, got| {
            !is_moderate(p) || is_length(FLOAT, p, got[0])
        });
        check("fast_distance(x, -x)", FLOAT, width, |p, _, got| {
            !is_moderate(p) || is_length(FLOAT, p, got[0] / 2.0)
        });
        check("fast_normalize(x)", FLOAT, width, |p, _, got| {
            !(is_moderate(p) || p.iter().all(|&x| x == 0.0)) || is_direction(FLOAT, p, got)
        });
    }
}

#[test]
fn products() {
    let near = |ty, p: &[f64], q: &[f64], got| {
        let scale = p.iter().zip(q).map(|(p, q)| (p * q).abs()).sum();
        !(is_moderate(p) && is_moderate(q)) || is_near(ty, got, dot(p, q), scale, 2.0)
    };
    for (ty, width) in shapes() {
        check("dot(x, y)", ty, width, |p, q, got| near(ty, p, q, got[0]));
        if width >= 3 {
            check("cross(x, y)", ty, width, |p, q, got| {
                let term = |(i, j, k): (usize, usize, usize)| {
                    near(ty, &[p[j], -p[k]], &[q[k], q[j]], got[i])
                };
                [(0, 1, 2), (1, 2, 0), (2, 0, 1)].into_iter().all(term)
                    && got[3..].iter().all(|&w| w == 0.0)
            });
        }
    }
}
