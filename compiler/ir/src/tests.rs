//! The text form, the verifier and the interpreter, each driven by text.

#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::abi::NdRange;
use crate::interp::{Launch, Program};
use crate::{Module, text, verify};

const KERNEL: &str = include_str!("../tests/kernel.ir");
const GROUP: &str = include_str!("../tests/group.ir");

fn verified(source: &str) -> Module {
    let module = text::parse(source).unwrap();
    verify::module(&module).unwrap();
    module
}

#[test]
fn text_round_trips() {
    for source in [KERNEL, GROUP] {
        assert_eq!(verified(source).to_string(), source);
    }
}

#[test]
fn births_and_padding_keep_their_released_spelling() {
    let function = |body| format!("func @f() {{\nslot $a size 4 align 4\n{body}\nreturn\n}}");
    let old = function("%0 = ptradd ptr.private $a, -2147483648:i64\nstore i32 $a, 1 relaxed");
    let new = function("birth ptr.private $a\nstore i32 $a, 1 padding");
    let text = verified(&old).to_string();
    assert_eq!(text, verified(&new).to_string());
    assert!(text.contains("birth") && text.contains("padding"), "{text}");
}

#[test]
fn damaged_text_never_panics() {
    for source in [KERNEL, GROUP] {
        for (index, _) in source.char_indices() {
            for patch in ["", "9", "\n", "é", "\"", "%"] {
                let damaged = format!("{}{patch}{}", &source[..index], &source[index + 1..]);
                if let Ok(module) = text::parse(&damaged) {
                    let _ = (verify::module(&module), module.to_string());
                }
            }
        }
    }
}

#[test]
fn errors_name_the_place_and_the_rule() {
    for (body, message) in [
        ("%1 = add i32 %0, %2\nreturn", "2:19: value `%2` is not defined"),
        ("%1 = add i32 %0, 1.5\nreturn", "2:18: `1.5` is no i32"),
        ("%1 = eq i64 %0, 1\nreturn", "2:9: this says i64, but the operand is i32"),
        ("jump nowhere", "2:6: block `nowhere` is not defined"),
        ("%1 = fadd f32 %0, 1\nreturn", "take (i32, f32) and give f32\n  %1 = fadd f32 %0, 1.0"),
        ("%1 = add i32 %1, 1\nreturn", "does not dominate"),
        ("jump b(1:i64)\nb(%1: i32):\nreturn", "expected (i32), found (i64)\n  jump b1(1:i64)"),
        ("call @f(%0)\nreturn", "recursion"),
        ("%1 = callhost i64 0\nreturn", "a kernel describes one work-item"),
    ] {
        let kernel = "kernel \"f\" @f {\n\"x\" \"int\" scalar size 4\n}";
        let error = match text::parse(&format!("func @f(%0: i32) {{\n{body}\n}}\n{kernel}")) {
            Ok(module) => verify::module(&module).unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(error.contains(message), "{body}: {error}");
    }
}

#[test]
fn barriers_leave_out_work_items_that_returned() {
    let module = verified(KERNEL);
    let mut out = [0_i32; 7];
    let printed = RefCell::new(Vec::new());
    let launch = Launch {
        range: NdRange { dims: 1, offset: [0; 3], global: [7, 1, 1], local: [4, 1, 1] },
        args: &[out.as_mut_ptr() as u64, 5],
        globals: &[0, 77, 0],
        printf: &|format, cells| {
            printed.borrow_mut().push((format, cells.to_vec()));
            0
        },
    };
    // SAFETY: the kernel writes `out` at its global ids.
    unsafe { Program::kernel(&module, &module.kernels[0]).unwrap().run(&launch, 0..2).unwrap() };
    assert_eq!(out, [103, 102, 101, 100, 106, 0, 104]);
    assert_eq!(printed.into_inner(), [(77, vec![5])]);
}

#[test]
fn group_functions_run_lane_by_lane() {
    let module = verified(GROUP);
    let mut data = [0.0_f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let args = [data.as_mut_ptr() as u64, 9, 9, 0, 9];
    let func = module.functions.values().next().unwrap();
    // SAFETY: the function stays within `data`.
    let results = unsafe { crate::interp::call(func, &args).unwrap() };
    let floats = [5.5, 7.5, f32::NEG_INFINITY, 1.5].map(|x| u64::from(x.to_bits()));
    assert_eq!(results, [&[0b1011], &floats[..], &[0]].concat());
    assert_eq!(data[..4], [7.0, 5.0, 2.0, 1.0]);
}
