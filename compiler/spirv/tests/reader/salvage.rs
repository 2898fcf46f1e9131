//! Modules that need more than the device has.

use heddle_front::Linkage;
use spirv::Capability::{DeviceEnqueue, Pipes};

use crate::{Instructions, read_as};

/// The kernels `a` and `b`. The second calls a function with this body. %3 is the type of a pipe,
/// and %4 that of a pointer to one.
fn two_kernels(body: Instructions) -> Instructions {
    let start = module!(Capability (Pipes as u32); Capability (DeviceEnqueue as u32); MemoryModel 2 2;
        EntryPoint 6 10 97; EntryPoint 6 20 98;
        TypeVoid 1; TypeFunction 2 1; TypePipe 3 0; TypePointer 4 7 3; TypeStruct 5 3;
        Function 1 10 0 2; Label 11; Return; FunctionEnd;
        Function 1 20 0 2; Label 21; FunctionCall 1 22 30; FunctionCall 1 23 30; Return; FunctionEnd;
        Function 1 30 0 2; Label 31;);
    [start, body, module!(Return; FunctionEnd;)].concat()
}

fn kernels_and_warnings(module: &Instructions) -> (Vec<String>, Vec<String>) {
    let translated = read_as(Linkage::WholeProgram, module).unwrap();
    (translated.module.kernels.into_iter().map(|it| it.name).collect(), translated.warnings)
}

#[test]
fn what_no_kernel_uses_does_no_harm() {
    assert_eq!(kernels_and_warnings(&two_kernels(vec![])), (vec!["a".into(), "b".into()], vec![]));
}

#[test]
fn only_the_kernel_that_needs_more_is_left_out() {
    let (kernels, warnings) = kernels_and_warnings(&two_kernels(module!(Undef 5 32;)));
    let want = "'b' is left out: OpUndef (instruction 23): it needs the result of OpTypePipe \
        (instruction 8): this instruction is not supported here; the device lacks DeviceEnqueue, Pipes";
    assert_eq!((kernels, warnings), (vec!["a".into()], vec![want.into()]));
    let (kernels, warnings) = kernels_and_warnings(&two_kernels(vec![vec![65000, 1, 32]]));
    assert_eq!(kernels, ["a"]);
    assert!(warnings[0].ends_with("Pipes, opcode 65000"), "{warnings:?}");
}

#[test]
fn a_module_without_a_kernel_left_is_one_error_that_lists_everything() {
    let mut module = two_kernels(module!(Undef 3 32;));
    module.remove(3);
    let error = read_as(Linkage::WholeProgram, &module).err().unwrap();
    assert!(error.ends_with("the device lacks DeviceEnqueue, Pipes"), "{error}");
}

#[test]
fn an_import_that_nothing_defines_takes_only_its_callers() {
    let mut module = two_kernels(module!(FunctionCall 1 32 40;));
    module.insert(5, module!(Decorate 40 41 102 1;).remove(0));
    module.extend(module!(Function 1 40 0 2; FunctionEnd;));
    let (kernels, warnings) = kernels_and_warnings(&module);
    assert_eq!(kernels, ["a"]);
    assert!(warnings[0].contains("'f' is defined in no unit"), "{warnings:?}");
}
