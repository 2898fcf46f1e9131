//! The text form, the verifier and the interpreter, each driven by text.

#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::abi::NdRange;
use crate::interp::{Launch, Program};
use crate::{Module, text, verify};

const KERNEL: &str = r#"global @tile local size 32 align 4
global @text constant size 4 align 1 export init "%d\0a"
global @"a b" constant size 8 align 8 address 0 @text

func @swap(%0: i32, %1: i32) -> (i32, i32) noinline {
  barrier i32 1
  return %1, %0
}

func @reverse(%0: ptr.global, %1: i32) export {
  slot $0 size 8 align 8 name "cell"
  %2 = local_id[0] i64
  %3 = global_id[0] i64
  %4 = trunc i32 %3
  %5 = eq i32 %4, %1
  branch %5, b1, b2
b1 cold:
  store i64 $0, %3 align 1 volatile
  %6 = printf i32 @text, $0, 1
  return
b2:
  %7 = shl i64 %2, 2
  %8 = ptradd ptr.local @tile, %7
  store i32 %8, %4
  %9 = call @swap(%4, 100:i32)
  %10 = result[0] i32 %9
  %11 = local_size[0] i64
  %12 = sub i64 %11, %2
  %13 = shl i64 %12, 2
  %14 = add i64 %13, -4
  %15 = ptradd ptr.local @tile, %14
  %16 = load i32 %15
  %17 = add i32 %16, %10
  %18 = shl i64 %3, 2
  %19 = ptradd ptr.global %0, %18
  %20 = atomic.add i32 %19, %17
  return
}

kernel "reverse" @reverse local_size 4 1 1 {
  "out" "int*" pointer global restrict
  "skip" "int" scalar size 4
}
"#;

const GROUP: &str = "func @group(%0: ptr.global, %1: i32x4) -> (i64, f32x4, i1) {
  %2 = slt i32x4 <0, 1, 2, 3>, %1
  %3 = gather f32x4 %0, <3, 2, 1, 0>:i32x4, %2 scale 8 fields 2
  %4 = result[1] f32x4 %3
  jump b1(%4, 0.5:f32x4, 0:i32)
b1(%5: f32x4, %6: f32x4, %7: i32) unroll 2:
  %8 = add i32 %7, 1
  %9 = ult i32 %8, 3
  branch %9, b1(%6, %5, %8), b2
b2:
  %10 = fadd f32x4 %5, %6 relaxed
  %11 = shuffle[1, 0, 4, 3] f32x4 %10, undef
  %12 = insert[2] f32x4 %11, -inf:f32
  masked_store f32x4 %0, %5, %2
  %13 = maskbits i1x4 %2
  %14 = all i1x4 %2
  return %13, %12, %14
}
";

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
