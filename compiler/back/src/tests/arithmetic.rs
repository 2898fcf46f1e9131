//! Each lane-wise operation on each type, against `eval`.

use heddle_ir::{BinaryOp, Builder, CastOp, CompareOp, Op, Type, UnaryOp, Value, eval};
use heddle_target::Target;

use super::{FLOATS, INTEGERS, POINTER, Random, Subject, function, targets, widths};

/// The bytes of one operand or result in memory.
const ROW: usize = 512;

fn edge_values(ty: Type) -> Vec<u64> {
    if !ty.is_float() {
        let powers =
            [0, 1, 2, 3, 4, 5, 7, 8, 10, 15, 16, 24, 31, 32, 53, 63].map(|bit| 1_u64 << bit);
        let near = powers.into_iter().flat_map(|x| [x, x - 1, x + 1, x.wrapping_neg(), !x]);
        let ties =
            [0x8000_0080_0000_0001, 0x4000_0040_0000_0001, 0x8000_0000_0000_0401, 0x7c01, 24, 56];
        return near.chain(ties).map(|bits| bits & ty.ones()).collect();
    }
    let sizes =
        [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 0.999, 65504.0, 65519.9, 65520.0, 6.1e-5, 2.99e-8, 1e-42];
    let large =
        [2147483520.0, 2147483648.0, 4294967040.0, 4294967295.5, 9.3e18, 1.8e19, 1e300, 1e-310];
    let all = sizes.into_iter().chain(large).chain([2049.0, 2051.0, f64::INFINITY, f64::NAN]);
    let mut values: Vec<u64> = all.flat_map(|x| [x, -x]).map(|x| eval::from_f64(ty, x)).collect();
    // Where conversions to integers start and stop wrapping, and the neighbours.
    for top_bit in [2_f64.powi(31), 2_f64.powi(63)] {
        for factor in [-1.0, 1.0, 2.0, 3.0] {
            let bits = eval::from_f64(ty, factor * top_bit);
            values.extend([bits - 1, bits, bits + 1]);
        }
    }
    let signaling_nan = eval::from_f64(ty, f64::INFINITY) | 0x12345;
    values.push(signaling_nan);
    values
}

fn sample(random: &mut Random, ty: Type, edges: &[u64]) -> u64 {
    match random.below(4) {
        0 if ty.is_float() => {
            eval::from_f64(ty, random.next() as i64 as f64 / (1_u128 << random.below(96)) as f64)
        }
        0 => random.next() >> random.below(64) & ty.ones(),
        _ => random.pick(edges),
    }
}

/// The type in which a value lies in memory. A narrow one has other bits above it.
fn cell(ty: Type) -> Type {
    if ty.bits() < 32 { Type::I32.with_lanes(ty.lanes) } else { ty }
}

fn load(b: &mut Builder, ty: Type, address: Value) -> Value {
    let loaded = b.load(cell(ty), address);
    if ty.is_bool() {
        let bit = b.binary_imm(BinaryOp::And, loaded, 1);
        return b.compare_imm(CompareOp::Ne, bit, 0);
    }
    if ty.bits() < 32 { b.cast(CastOp::Trunc, ty, loaded) } else { loaded }
}

/// Only the sign and payload of a NaN that arithmetic computes may differ from `eval`'s.
fn is_acceptable(op: Op, from: Type, to: Type, args: &[u64], found: u64) -> bool {
    let expected = eval::lane(op, to, from, args).unwrap();
    let is_exact = matches!(
        op,
        Op::Select
            | Op::Cast(_)
            | Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs)
            | Op::Binary(BinaryOp::FMin | BinaryOp::FMax)
    );
    let is_nan = |bits| to.is_float() && eval::to_f64(to, bits).is_nan();
    found == expected || !is_exact && is_nan(found) && is_nan(expected)
}

/// Where an operand comes from.
#[derive(Clone)]
enum Source {
    Memory,
    Splat,
    Constant(Vec<u64>),
}

fn variants(random: &mut Random, operands: &[Type], lanes: usize) -> Vec<Vec<Source>> {
    let mut variants = vec![vec![Source::Memory; operands.len()]];
    for (index, &ty) in operands.iter().enumerate() {
        let edges = edge_values(ty);
        let mut sources = vec![Source::Splat];
        sources.push(Source::Constant((0..lanes).map(|_| random.pick(&edges)).collect()));
        let mut uniform = vec![random.pick(&edges), random.pick(&edges), 0, ty.ones()];
        if index == 1 && lanes <= 8 {
            uniform.extend([1, 2, 3, 8, 24, 32, 255, 0xffff_ffff].map(|bits| bits & ty.ones()));
        }
        sources.extend(uniform.into_iter().map(|bits| Source::Constant(vec![bits; lanes])));
        for source in sources.into_iter().take(if lanes > 16 { 2 } else { usize::MAX }) {
            variants.push(variants[0].clone());
            variants.last_mut().unwrap()[index] = source;
        }
    }
    variants
}

fn check_at(op: Op, operands: &[Type], to: Type, target: Target, lanes: u8) {
    let (mut random, count) = (Random(lanes.into()), usize::from(lanes));
    let variants = variants(&mut random, operands, count);
    let func = function(|b, [input, output]| {
        for (row, variant) in variants.iter().enumerate() {
            let operand = |(index, source): (usize, &Source)| {
                let (ty, address) = (operands[index], b.ptr_offset(input, (index * ROW) as i64));
                match source {
                    Source::Constant(bits) => b.func.constant_lanes(ty.with_lanes(lanes), bits),
                    Source::Splat if lanes > 1 => {
                        let scalar = load(b, ty, address);
                        if op == Op::Select && index == 0 { scalar } else { b.splat(scalar, lanes) }
                    }
                    _ => load(b, ty.with_lanes(lanes), address),
                }
            };
            let args: Vec<Value> = variant.iter().enumerate().map(operand).collect();
            let result = b.inst(op, to.with_lanes(lanes), &args);
            let result =
                if to.bits() < 32 { b.cast(CastOp::ZExt, Type::I32, result) } else { result };
            let address = b.ptr_offset(output, (row * ROW) as i64);
            b.store(address, result);
        }
    });
    let subject = Subject::new(func, target);
    let edges: Vec<Vec<u64>> = operands.iter().map(|&ty| edge_values(ty)).collect();
    let (mut input, mut output) = (vec![0_u8; 3 * ROW], vec![0_u8; variants.len() * ROW]);
    let place = |row: usize, ty: Type, lane: usize| {
        let bytes = cell(ty).bytes() as usize;
        row * ROW + lane * bytes..row * ROW + (lane + 1) * bytes
    };
    for _ in 0..(if lanes <= 8 { 2048 } else { 256 }) / count {
        let mut values = vec![Vec::new(); operands.len()];
        for (index, &ty) in operands.iter().enumerate() {
            for lane in 0..count {
                let (bits, place) =
                    (sample(&mut random, ty, &edges[index]), place(index, ty, lane));
                values[index].push(bits);
                input[place.clone()].copy_from_slice(
                    &(bits | random.next() & !ty.ones()).to_le_bytes()[..place.len()],
                );
            }
        }
        subject.run(&[input.as_ptr() as u64, output.as_mut_ptr() as u64]);
        for (row, variant) in variants.iter().enumerate() {
            for lane in 0..count {
                let arg = |(source, values): (&Source, &Vec<u64>)| match source {
                    Source::Memory => values[lane],
                    Source::Splat => values[0],
                    Source::Constant(bits) => bits[lane],
                };
                let args: smallvec::SmallVec<[u64; 3]> =
                    variant.iter().zip(&values).map(arg).collect();
                let found = output[place(row, to, lane)]
                    .iter()
                    .rev()
                    .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let is_right = is_acceptable(op, operands[0], to, &args, found);
                assert!(
                    is_right,
                    "{op:?} {operands:?} x{lanes} of {args:x?} in row {row} gave {found:x}\n{subject}"
                );
            }
        }
    }
}

fn check(op: Op, operands: &[Type], to: Type) {
    for target in targets() {
        for lanes in [1].into_iter().chain(widths(target)) {
            check_at(op, operands, to, target, lanes);
        }
    }
}

fn types(is_float: bool) -> &'static [Type] {
    if is_float { &FLOATS } else { &INTEGERS }
}

#[test]
fn unary() {
    for &op in UnaryOp::ALL {
        types(op >= UnaryOp::FNeg).iter().for_each(|&ty| check(Op::Unary(op), &[ty], ty));
    }
}

#[test]
fn binary() {
    for &op in BinaryOp::ALL {
        types(op.is_float()).iter().for_each(|&ty| check(Op::Binary(op), &[ty, ty], ty));
    }
    for op in [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor] {
        check(Op::Binary(op), &[Type::I1; 2], Type::I1);
    }
    check(Op::PtrAdd, &[POINTER, Type::I64], POINTER);
}

#[test]
fn comparisons() {
    for &op in CompareOp::ALL {
        types(op >= CompareOp::FEq)
            .iter()
            .for_each(|&ty| check(Op::Compare(op), &[ty, ty], Type::I1));
    }
}

#[test]
fn selects_and_multiply_adds() {
    for ty in INTEGERS.into_iter().chain(FLOATS).chain([Type::I1]) {
        check(Op::Select, &[Type::I1, ty, ty], ty);
    }
    for ty in FLOATS {
        check(Op::Fma, &[ty; 3], ty);
        check(Op::Mad, &[ty; 3], ty);
    }
}

#[test]
fn casts() {
    let cast = |op, from, to| check(Op::Cast(op), &[from], to);
    for wide in INTEGERS {
        for narrow in INTEGERS.into_iter().chain([Type::I1]).filter(|ty| ty.bits() < wide.bits()) {
            cast(CastOp::ZExt, narrow, wide);
            cast(CastOp::SExt, narrow, wide);
            if !narrow.is_bool() {
                cast(CastOp::Trunc, wide, narrow);
            }
        }
    }
    for float in FLOATS {
        for int in [Type::I32, Type::I64] {
            [CastOp::SToF, CastOp::UToF].into_iter().for_each(|op| cast(op, int, float));
            [CastOp::FToS, CastOp::FToU].into_iter().for_each(|op| cast(op, float, int));
        }
        cast(CastOp::Bitcast, float, Type::int(float.bits()));
        cast(CastOp::Bitcast, Type::int(float.bits()), float);
    }
    cast(CastOp::Index, Type::I32, Type::I64);
    cast(CastOp::FConvert, Type::F32, Type::F64);
    cast(CastOp::FConvert, Type::F64, Type::F32);
    cast(CastOp::FromHalf, Type::I16, Type::F32);
    cast(CastOp::ToHalf, Type::F32, Type::I16);
}

#[test]
fn conversions_to_integers_are_defined_for_every_input() {
    let (top_32, top_64) = (1 << 31, 1 << 63);
    // A float, then `ftos` and `ftou` to 32 bits, and to 64 bits.
    let table: [(f64, [u64; 4]); 9] = [
        (2.75, [2, 2, 2, 2]),
        (-1.5, [0xffff_ffff, 0xffff_ffff, u64::MAX, u64::MAX]),
        (3e9, [top_32, 3_000_000_000, 3_000_000_000, 3_000_000_000]),
        (5e9, [top_32, 705_032_704, 5_000_000_000, 5_000_000_000]),
        (-3e9, [top_32, top_32, -3_000_000_000_i64 as u64, -3_000_000_000_i64 as u64]),
        (2_f64.powi(64), [top_32, top_32, top_64, 0]),
        (1e20, [top_32, top_32, top_64, top_64]),
        (f64::NEG_INFINITY, [top_32, top_32, top_64, top_64]),
        (f64::NAN, [top_32, top_32, top_64, top_64]),
    ];
    for from in FLOATS {
        for (value, expected) in table {
            let bits = eval::from_f64(from, value);
            let found = [Type::I32, Type::I64]
                .map(|to| [CastOp::FToS, CastOp::FToU].map(|op| eval::cast(op, from, to, bits)));
            assert_eq!(found.as_flattened(), expected, "{value} as {from:?}");
        }
    }
}
