//! The `__builtin_` functions for overflow and carries, against 128-bit arithmetic, and traps.

use heddle_test_support::Config;

use crate::harness::{Inputs, configs, job};
use crate::types::{CHAR, INT, INTEGERS, LONG, UCHAR, UINT, ULONG, USHORT};

#[test]
fn overflow_is_found_for_every_mix_of_types() {
    type Exact = fn(i128, i128) -> (i128, bool);
    let operations: [(&str, Exact); 3] = [
        ("add", i128::overflowing_add),
        ("sub", i128::overflowing_sub),
        ("mul", i128::overflowing_mul),
    ];
    let operands = [CHAR, INT, UINT, LONG, ULONG];
    for (a, b) in operands.into_iter().flat_map(|a| operands.map(|b| (a, b))) {
        let inputs = Inputs::new(&[a, b], 50);
        // One kernel folds all 24 results and flags into a digest.
        let mut code = String::from("ulong digest = 0;");
        for (name, _) in operations {
            for result in INTEGERS {
                code += &format!(
                    "{{ {result} r; bool o = __builtin_{name}_overflow(x, y, &r);
                    digest = (digest * 31 + (ulong)r) * 31 + o; }};"
                );
            }
        }
        let wanted = |row: &Vec<u64>| {
            let mut digest = 0_u64;
            for (_, exact) in operations {
                let (value, beyond) = exact(a.int(row[0]), b.int(row[1]));
                for result in INTEGERS {
                    let kept = result.int(result.wrap(value));
                    for part in [kept as u64, u64::from(beyond || kept != value)] {
                        digest = digest.wrapping_mul(31).wrapping_add(part);
                    }
                }
            }
            digest
        };
        for config in [Config::INTERPRETER, Config::DEFAULT] {
            let digests = inputs.evaluate(&format!("{code} digest"), ULONG, 1, config);
            for (row, digest) in inputs.rows.iter().zip(digests) {
                assert_eq!(digest, wanted(row), "{a} and {b} {row:x?} on {config}");
            }
        }
    }
}

#[test]
fn carries_come_in_and_go_out() {
    for (ty, ending) in [(UCHAR, "b"), (USHORT, "s"), (UINT, ""), (ULONG, "l")] {
        let inputs = Inputs::new(&[ty, ty, ty], 100);
        for (name, sign) in [("addc", 1), ("subc", -1)] {
            let call = format!("{ty} carry, low = __builtin_{name}{ending}(x, y, z & 1, &carry)");
            for config in configs() {
                let lows = inputs.evaluate(&format!("{call}; low"), ty, 1, config);
                let carries = inputs.evaluate(&format!("{call}; carry"), ty, 1, config);
                for (index, row) in inputs.rows.iter().enumerate() {
                    let exact = ty.int(row[0]) + sign * (ty.int(row[1]) + ty.int(row[2] & 1));
                    let wanted = (ty.wrap(exact), u64::from(exact < 0 || exact > ty.max()));
                    assert_eq!(
                        (lows[index], carries[index]),
                        wanted,
                        "{call} {row:x?} on {config}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_trap_fails_the_launch_only_if_a_work_item_reaches_it() {
    let source =
        "kernel void k(global const int *in) { if (in[get_global_id(0)]) __builtin_trap(); }";
    for config in configs() {
        for reached in [false, true] {
            let mut job = job(source);
            let flags: Vec<i32> = (0..64).map(|index| i32::from(reached && index == 37)).collect();
            let args = vec![job.input(&flags).into()];
            job.launch("k", &[64], &[], args);
            assert_eq!(job.run(&config.context().unwrap()).is_err(), reached, "{config}");
        }
    }
}
