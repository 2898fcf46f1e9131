//! The relational functions and shuffles.

use crate::harness::{Inputs, configs};
use crate::types::{FLOATS, INTEGERS, Kind, Type};

fn check(code: &str, holds: impl Fn(Type, f64, f64) -> bool) {
    for ty in FLOATS {
        let (inputs, result) = (Inputs::new(&[ty; 2], 50), Type::integer(ty.bits, Kind::Signed));
        inputs.check(code, result, |row, width, got| {
            let [x, y, _] = inputs.reals(&inputs.rows[row]);
            let want = i128::from(holds(ty, x, y)) * if width == 1 { 1 } else { -1 };
            (result.int(got) != want).then(|| want.to_string())
        });
    }
}

#[test]
fn comparisons() {
    check("isequal(x, y)", |_, x, y| x == y);
    check("isnotequal(x, y)", |_, x, y| x != y);
    check("isgreater(x, y)", |_, x, y| x > y);
    check("isgreaterequal(x, y)", |_, x, y| x >= y);
    check("isless(x, y)", |_, x, y| x < y);
    check("islessequal(x, y)", |_, x, y| x <= y);
    check("islessgreater(x, y)", |_, x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne()));
    check("isordered(x, y)", |_, x, y| x.partial_cmp(&y).is_some());
    check("isunordered(x, y)", |_, x, y| x.partial_cmp(&y).is_none());
}

#[test]
fn classes() {
    check("isnan(x)", |_, x, _| x.is_nan());
    check("isinf(x)", |_, x, _| x.is_infinite());
    check("isfinite(x)", |_, x, _| x.is_finite());
    check("isnormal(x)", |ty, x, _| x.is_finite() && x.abs() >= ty.real(1 << ty.fraction()));
    check("signbit(x)", |_, x, _| x.is_sign_negative());
}

#[test]
fn select_tests_a_scalar_for_zero_and_a_component_for_its_top_bit() {
    for ty in INTEGERS.into_iter().chain(FLOATS) {
        for kind in [Kind::Signed, Kind::Unsigned] {
            let inputs = Inputs::new(&[ty, ty, Type::integer(ty.bits, kind)], 50);
            inputs.check("select(x, y, z)", ty, |row, width, got| {
                let row = &inputs.rows[row];
                let want =
                    row[usize::from(row[2] >> if width == 1 { 0 } else { ty.bits - 1 } != 0)];
                (!ty.same(got, want)).then(|| ty.show(want))
            });
        }
    }
    for ty in FLOATS {
        let inputs = Inputs::new(&[ty; 3], 50);
        inputs.check_bits("bitselect(x, y, z)", ty, |row| Some(row[0] & !row[2] | row[1] & row[2]));
    }
}

#[test]
fn any_and_all() {
    for ty in INTEGERS.into_iter().filter(|ty| ty.kind == Kind::Signed) {
        let inputs = Inputs::new(&[ty], 200);
        for (width, config) in [1, 3, 16, 2].into_iter().zip(configs()) {
            let got = inputs.evaluate(&format!("({ty})(2 * any(x) + all(x))"), ty, width, config);
            for (rows, got) in inputs.rows.chunks_exact(width).zip(got.chunks(width)) {
                let negative = rows.iter().filter(|row| ty.int(row[0]) < 0).count();
                assert_eq!(got[0], 2 * u64::from(negative > 0) + u64::from(negative == width));
            }
        }
    }
}

#[test]
fn shuffles() {
    for (ty, width) in INTEGERS.into_iter().chain(FLOATS).zip([2, 4, 8, 16].into_iter().cycle()) {
        let inputs = Inputs::new(&[ty, ty, Type::integer(ty.bits, Kind::Unsigned)], 100);
        for (code, sources) in [("shuffle(x, z)", 1), ("shuffle2(x, y, z)", 2)] {
            for config in configs() {
                let got = inputs.evaluate(code, ty, width, config);
                for (rows, got) in inputs.rows.chunks_exact(width).zip(got.chunks(width)) {
                    for (row, &got) in rows.iter().zip(got) {
                        let place = row[2] as usize % (sources * width);
                        assert!(
                            ty.same(got, rows[place % width][place / width]),
                            "{code} of {ty}{width}"
                        );
                    }
                }
            }
        }
    }
}
