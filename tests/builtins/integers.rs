//! The integer functions, against 128-bit arithmetic.

use crate::harness::Inputs;
use crate::types::{INT, INTEGERS, Kind, Type, UINT, ULONG};

/// `code` calls the type `T`. The result is wrapped to it.
fn check(code: &str, arity: usize, reference: impl Fn(Type, [i128; 3]) -> i128) {
    for ty in INTEGERS {
        let inputs = Inputs::new(&vec![ty; arity], 200);
        let code = format!("as_T#({code})").replace('T', ty.name);
        inputs.check_bits(&code, ty, |row| {
            let args = std::array::from_fn(|place| row.get(place).map_or(0, |&bits| ty.int(bits)));
            Some(ty.wrap(reference(ty, args)))
        });
    }
}

fn saturated(ty: Type, value: i128) -> i128 {
    value.clamp(ty.min(), ty.max())
}

#[test]
fn sums() {
    check("abs(x)", 1, |_, [x, ..]| x.abs());
    check("abs_diff(x, y)", 2, |_, [x, y, _]| (x - y).abs());
    check("add_sat(x, y)", 2, |ty, [x, y, _]| saturated(ty, x + y));
    check("sub_sat(x, y)", 2, |ty, [x, y, _]| saturated(ty, x - y));
    check("hadd(x, y)", 2, |_, [x, y, _]| (x + y) >> 1);
    check("rhadd(x, y)", 2, |_, [x, y, _]| (x + y + 1) >> 1);
}

#[test]
fn extremes() {
    check("min(x, y)", 2, |_, [x, y, _]| x.min(y));
    check("max(x, y)", 2, |_, [x, y, _]| x.max(y));
    check("clamp(x, min(y, z), max(y, z))", 3, |_, [x, y, z]| x.clamp(y.min(z), y.max(z)));
    check("clamp(x, (T)2, (T)90)", 1, |_, [x, ..]| x.clamp(2, 90));
}

#[test]
fn products() {
    check("mul_hi(x, y)", 2, |ty, [x, y, _]| x.wrapping_mul(y) >> ty.bits);
    check("mad_hi(x, y, z)", 3, |ty, [x, y, z]| (x.wrapping_mul(y) >> ty.bits) + z);
    check("mad_sat(x, y, z)", 3, |ty, [x, y, z]| {
        saturated(ty, x.saturating_mul(y).saturating_add(z))
    });
    for ty in [INT, UINT] {
        let inputs = Inputs::new(&[ty; 3], 200);
        let product = |row: &[u64]| (ty.int(row[0]) >> 8) * (ty.int(row[1]) >> 8);
        inputs.check_bits("mul24(x >> 8, y >> 8)", ty, |row| Some(ty.wrap(product(row))));
        inputs.check_bits("mad24(x >> 8, y >> 8, z)", ty, |row| {
            Some(ty.wrap(product(row) + ty.int(row[2])))
        });
    }
}

#[test]
fn bits() {
    check("clz(x)", 1, |ty, [x, ..]| (ty.wrap(x).leading_zeros() + ty.bits - 64).into());
    check("ctz(x)", 1, |ty, [x, ..]| x.trailing_zeros().min(ty.bits).into());
    check("popcount(x)", 1, |ty, [x, ..]| ty.wrap(x).count_ones().into());
    check("bit_reverse(x)", 1, |ty, [x, ..]| (ty.wrap(x).reverse_bits() >> (64 - ty.bits)).into());
    check("bitselect(x, y, z)", 3, |_, [x, y, z]| x & !z | y & z);
    check("rotate(x, y)", 2, |ty, [x, y, _]| {
        let shifted = i128::from(ty.wrap(x)) << y.rem_euclid(ty.bits.into());
        shifted | shifted >> ty.bits
    });
    for ty in INTEGERS.into_iter().filter(|ty| ty.bits < 64) {
        let inputs = Inputs::new(&[ty, Type::integer(ty.bits, Kind::Unsigned)], 50);
        let wide = Type::integer(2 * ty.bits, ty.kind);
        inputs.check_bits("upsample(x, y)", wide, |row| Some(row[0] << ty.bits | row[1]));
    }
}

#[test]
fn bit_fields() {
    // In eighths of the type.
    for (offset, count) in [(0, 8), (8, 0), (3, 4)] {
        let field = format!("(uint)sizeof(T) * {offset}, (uint)sizeof(T) * {count}");
        let place = |ty: Type| (ty.bits / 8 * offset, (1_i128 << (ty.bits / 8 * count)) - 1);
        check(&format!("bitfield_insert(x, y, {field})"), 2, |ty, [x, y, _]| {
            let (shift, ones) = place(ty);
            x & !(ones << shift) | (y & ones) << shift
        });
        let extract = |ty, x: i128| x >> place(ty).0 & place(ty).1;
        check(&format!("bitfield_extract_unsigned(x, {field})"), 1, |ty, [x, ..]| extract(ty, x));
        check(&format!("bitfield_extract_signed(x, {field})"), 1, |ty, [x, ..]| {
            let (value, ones) = (extract(ty, x), place(ty).1);
            if value > ones / 2 { value | !ones } else { value }
        });
    }
}

#[test]
fn dot_products() {
    let kind = |letter| if letter == b'u' { Kind::Unsigned } else { Kind::Signed };
    for signs in ["uu", "ss", "us", "su"] {
        let [a, b] = [0, 1].map(|place| Type::integer(8, kind(signs.as_bytes()[place])));
        let ty = if signs == "uu" { UINT } else { INT };
        let inputs = Inputs::new(&[UINT, UINT, ty], 300);
        let code = format!(
            "upsample((uint)dot_4x8packed_{signs}_{ty}(x, y), (uint)dot_acc_sat_4x8packed_{signs}_{ty}(x, y, z))"
        );
        for config in crate::harness::configs() {
            for (row, got) in inputs.rows.iter().zip(inputs.evaluate(&code, ULONG, 1, config)) {
                let term = |i: u32| a.int(row[0] >> (8 * i) & 255) * b.int(row[1] >> (8 * i) & 255);
                let dot: i128 = (0..4).map(term).sum();
                assert_eq!(
                    got,
                    ty.wrap(dot) << 32 | ty.saturate(dot + ty.int(row[2])),
                    "{signs} {row:x?}"
                );
            }
        }
    }
}
