//! Every `convert_` function, and the half forms of loads and stores, which round alike.

use std::cmp::Ordering;

use crate::harness::Inputs;
use crate::types::{DOUBLE, FLOAT, FLOATS, HALF, INTEGERS, Kind, Type, USHORT};

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// The value rounded to an integer, or `None` for a NaN.
fn to_integer(from: Type, bits: u64, rounding: &str) -> Option<i128> {
    if from.kind != Kind::Float {
        return Some(from.int(bits));
    }
    let round = match rounding {
        "_rte" => f64::round_ties_even,
        "_rtp" => f64::ceil,
        "_rtn" => f64::floor,
        _ => f64::trunc,
    };
    Some(from.real(bits)).filter(|value| !value.is_nan()).map(|value| round(value) as i128)
}

fn to_float(to: Type, from: Type, bits: u64, rounding: &str) -> u64 {
    let nearest = match (to, from.kind) {
        (FLOAT, Kind::Signed | Kind::Unsigned) => (from.int(bits) as f32).to_bits().into(),
        _ => to.nearest(from.real(bits)),
    };
    let order = match from.kind {
        Kind::Float => to.real(nearest).abs().partial_cmp(&from.real(bits).abs()),
        _ => Some((to.real(nearest).abs() as i128).cmp(&from.int(bits).abs())),
    };
    let outward = if to.real(nearest).is_sign_negative() { "_rtn" } else { "_rtp" };
    match order {
        _ if rounding.is_empty() || rounding == "_rte" => nearest,
        Some(Ordering::Greater) if rounding != outward => nearest - 1,
        Some(Ordering::Less) if rounding == outward => nearest + 1,
        _ => nearest,
    }
}

/// Each row stands once for each rounding, whose number is its second argument.
fn inputs(from: Type, selector: Type) -> Inputs {
    let mut values = Inputs::new(&[from], 150).rows.concat();
    if from.kind == Kind::Float {
        let limits = INTEGERS.iter().flat_map(|ty| [ty.min() - 1, ty.max()]);
        let limits = limits.map(|limit| from.nearest(limit as f64));
        values.extend(limits.flat_map(|bits| [bits - 1, bits, bits + 1]));
    }
    let rows = values.into_iter().flat_map(|bits| (0..5).map(move |mode| vec![bits, mode]));
    Inputs { types: vec![from, selector], rows: rows.collect() }
}

/// Checks all five roundings of a name in one kernel.
fn check(name: &str, to: Type, from: Type, reference: impl Fn(u64, &str) -> Option<u64>) {
    let selector = Type::integer(to.bits, Kind::Signed);
    let choose = |rest, mode| {
        format!(
            "select({rest}, {name}{}(x), ({selector}#)(y == ({selector}){mode}))",
            ROUNDINGS[mode]
        )
    };
    let code = (1..5).fold(format!("{name}(x)"), choose);
    inputs(from, selector)
        .check_bits(&code, to, |row| reference(row[0], ROUNDINGS[row[1] as usize]));
}

fn all_types() -> impl Iterator<Item = Type> {
    INTEGERS.into_iter().chain(FLOATS)
}

#[test]
fn to_integers() {
    for (to, from) in INTEGERS.into_iter().flat_map(|to| all_types().map(move |from| (to, from))) {
        check(&format!("convert_{to}#"), to, from, |bits, rounding| {
            let defined =
                |value: &i128| from.kind != Kind::Float || (to.min()..=to.max()).contains(value);
            to_integer(from, bits, rounding).filter(defined).map(|value| to.wrap(value))
        });
    }
}

#[test]
fn to_integers_with_saturation() {
    for (to, from) in INTEGERS.into_iter().flat_map(|to| all_types().map(move |from| (to, from))) {
        check(&format!("convert_{to}#_sat"), to, from, |bits, rounding| {
            Some(to.saturate(to_integer(from, bits, rounding).unwrap_or(0)))
        });
    }
}

#[test]
fn to_floats() {
    for (to, from) in FLOATS.into_iter().flat_map(|to| all_types().map(move |from| (to, from))) {
        check(&format!("convert_{to}#"), to, from, |bits, rounding| {
            Some(to_float(to, from, bits, rounding))
        });
    }
}

#[test]
fn halves_in_memory() {
    for form in ["", "a"] {
        let load = format!("ushort# bits = x; vload{form}_half#(0, (half *)&bits)");
        Inputs::new(&[USHORT], 500)
            .check_bits(&load, FLOAT, |row| Some(FLOAT.nearest(HALF.real(row[0]))));
        for (from, rounding) in
            [FLOAT, DOUBLE].into_iter().flat_map(|ty| ROUNDINGS.map(|r| (ty, r)))
        {
            let mut inputs = Inputs::new(&[from], 200);
            // Just past a tie, where rounding twice goes wrong.
            inputs.rows.push(vec![from.nearest(1.0 + 1.0 / 2048.0) + 1]);
            let store = format!("half# h; vstore{form}_half#{rounding}(x, 0, (half *)&h); h");
            inputs.check_bits(&store, HALF, |row| Some(to_float(HALF, from, row[0], rounding)));
        }
    }
}
