//! Integers of odd widths, against Rust's of 128 bits.
#![allow(unsafe_code)]

use heddle_ir::interp;
use spirv::Op;

use crate::{Instructions, read};

const WIDTHS: [u32; 9] = [1, 3, 24, 33, 63, 65, 96, 127, 128];

/// Runs a body on the parameters %7 and %8, whose type is %1. It must leave %10, of the same type.
/// %2 is `bool`, %3 is `int`, and %4 is a private pointer to %1.
fn run(bits: u32, body: Instructions) -> impl Fn(u128, u128) -> u128 {
    let start = module!(MemoryModel 2 2; Decorate 6 41 102 0; TypeInt 1 bits 0; TypeBool 2;
        TypeInt 3 32 0; TypePointer 4 7 1; TypeFunction 5 1 1 1;
        Function 1 6 0 5; FunctionParameter 1 7; FunctionParameter 1 8; Label 9;);
    let module =
        read(&[start, body, module!(ReturnValue 10; FunctionEnd;)].concat()).unwrap().module;
    move |a, b| {
        let args = [a, a >> 64, b, b >> 64].map(|half| half as u64);
        // SAFETY: it accesses only its own variables.
        let halves =
            unsafe { interp::call(module.functions.values().next().unwrap(), &args) }.unwrap();
        u128::from(halves[1]) << 64 | u128::from(halves[0])
    }
}

fn signed(bits: u32, value: u128) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// `want` gives `None` where the result is undefined.
fn check(bits: u32, body: Instructions, want: impl Fn(u128, u128) -> Option<u128>) {
    let (got, ones) = (run(bits, body.clone()), u128::MAX >> (128 - bits));
    let mut rng = fastrand::Rng::with_seed(bits.into());
    let mut values = vec![0, 1, 2, 63, 64, 65, u128::from(bits) - 1, ones, ones >> 1, !(ones >> 1)];
    values.extend((0..12).map(|_| rng.u128(..) >> rng.u32(..64)));
    for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a & ones, b & ones))) {
        if let Some(want) = want(a, b) {
            assert_eq!(got(a, b), want & ones, "{body:?} of {a:#x} and {b:#x} in {bits} bits");
        }
    }
}

#[test]
fn arithmetic_wraps_at_the_width() {
    for bits in WIDTHS {
        let binary = |op: Op, want: &dyn Fn(u128, u128) -> Option<u128>| {
            check(bits, vec![vec![op as u32, 1, 10, 7, 8]], want);
        };
        let count = |b: u128| (b < bits.into()).then_some(b as u32);
        binary(Op::IAdd, &|a, b| Some(a.wrapping_add(b)));
        binary(Op::ISub, &|a, b| Some(a.wrapping_sub(b)));
        binary(Op::IMul, &|a, b| Some(a.wrapping_mul(b)));
        binary(Op::BitwiseXor, &|a, b| Some(a ^ b));
        binary(Op::ShiftLeftLogical, &|a, b| Some(a << count(b)?));
        binary(Op::ShiftRightLogical, &|a, b| Some(a >> count(b)?));
        binary(Op::ShiftRightArithmetic, &|a, b| Some((signed(bits, a) >> count(b)?) as u128));
        check(bits, module!(SNegate 1 10 7;), |a, _| Some(a.wrapping_neg()));
        check(bits, module!(Not 1 10 7;), |a, _| Some(!a));
        if bits < 64 {
            binary(Op::UMod, &u128::checked_rem);
            binary(Op::SDiv, &|a, b| Some(signed(bits, a).checked_div(signed(bits, b))? as u128));
        }
    }
}

#[test]
fn comparisons_and_conversions_see_the_sign() {
    for bits in WIDTHS {
        let chosen = |op: Op, holds: &dyn Fn(u128, u128) -> bool| {
            let body =
                [vec![vec![op as u32, 2, 11, 7, 8]], module!(Not 1 12 7; Select 1 10 11 7 12;)];
            check(bits, body.concat(), |a, b| Some(if holds(a, b) { a } else { !a }));
        };
        chosen(Op::IEqual, &|a, b| a == b);
        chosen(Op::INotEqual, &|a, b| a != b);
        chosen(Op::UGreaterThan, &|a, b| a > b);
        chosen(Op::SLessThan, &|a, b| signed(bits, a) < signed(bits, b));
        chosen(Op::SGreaterThanEqual, &|a, b| signed(bits, a) >= signed(bits, b));
        check(bits, module!(SConvert 3 11 7; SConvert 1 10 11;), |a, _| {
            Some(signed(bits, a) as i32 as u128)
        });
        check(bits, module!(UConvert 3 11 7; UConvert 1 10 11;), |a, _| Some((a as u32).into()));
    }
}

#[test]
fn a_value_comes_back_from_memory() {
    for bits in WIDTHS {
        check(bits, module!(Variable 4 11 7; Store 11 8; Store 11 7; Load 1 10 11;), |a, _| {
            Some(a)
        });
    }
}
