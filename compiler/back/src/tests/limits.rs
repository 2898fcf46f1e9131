//! Frames and offsets at the end of 32 bits, and values that the IR leaves open.

use heddle_ir::{BinaryOp, Type, text};

use super::{INTEGERS, Random, Subject, function, targets};
use crate::{Error, Options, compile};

#[test]
fn a_frame_beyond_32_bit_displacements_is_refused() {
    let sizes: [[u64; 2]; 4] = [[(1 << 32) + 8, 8], [1 << 31, 8], [3 << 30, 1 << 30], [8, 1 << 40]];
    for target in targets() {
        for [first, second] in sizes {
            let source = format!(
                "func @f() {{
                  slot $a size {first} align 8
                  slot $b size {second} align 8
                  store i64 $a, 1
                  store i64 $b, 2
                  return
                }}"
            );
            let functions = text::parse(&source).unwrap().functions;
            let entry = functions.keys().next().unwrap();
            let outcome = compile(functions, entry, target, &Options::default());
            assert!(matches!(outcome, Err(Error::Frame)), "{target:?} took {first} and {second}");
        }
    }
}

/// Copies a vector of two registers from `base + (index + term) * 2^shift + offset`.
#[test]
fn addresses_absorb_only_the_constants_that_fit() {
    let limit = 1_i64 << 31;
    let constants = [0, limit - 1, limit - 40, limit, -limit, -limit - 1, limit / 8, i64::MIN];
    let data = Random(6).bytes(128);
    for target in targets() {
        let ty = Type::I32.with_lanes(2 * target.register_lanes());
        for (term, offset) in constants.iter().flat_map(|&a| constants.map(|b| (a, b))) {
            for shift in [0, 3] {
                let func = function(|b, [base, copy]| {
                    let index = b.load(Type::I64, copy);
                    let sum = b.binary_imm(BinaryOp::Add, index, term);
                    let bytes = b.binary_imm(BinaryOp::Shl, sum, shift);
                    let element = b.ptr_add(base, bytes);
                    let address = b.ptr_offset(element, offset);
                    let loaded = b.load(ty, address);
                    b.store(copy, loaded);
                });
                let subject = Subject::new(func, target);
                let distance = (term << shift).wrapping_add(offset);
                let base = (data.as_ptr() as i64).wrapping_sub(distance);
                let mut copy = vec![0_u8; 4 * usize::from(ty.lanes)];
                subject.run(&[base as u64, copy.as_mut_ptr() as u64]);
                assert_eq!(copy, data[..copy.len()], "{subject}");
            }
        }
    }
}

/// Were it whatever a register holds, a divisor could pass its test and still be zero.
#[test]
fn arithmetic_takes_undef_as_zero() {
    for target in targets() {
        for ty in INTEGERS.iter().flat_map(|ty| [*ty, ty.with_lanes(target.register_lanes())]) {
            let func = function(|b, [memory]| {
                let (dividend, undef) = (b.load(ty, memory), b.func.undef(ty));
                let divisor = b.binary_imm(BinaryOp::Add, undef, 1);
                let quotient = b.binary(BinaryOp::SDiv, dividend, divisor);
                let sum = b.binary(BinaryOp::Add, quotient, undef);
                b.store(memory, sum);
            });
            let (subject, before) = (Subject::new(func, target), Random(7).bytes(128));
            let mut after = before.clone();
            subject.run(&[after.as_mut_ptr() as u64]);
            assert_eq!(after, before, "{subject}");
        }
    }
}
