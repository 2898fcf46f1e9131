use std::fmt::Write;

use heddle_front::Linkage;
use heddle_ir::abi::{fence, sampler};
use heddle_ir::{Loc, Op};

use crate::{build, compile};

/// Calls every overload with arguments of its own parameter types.
#[test]
fn every_built_in_resolves_and_compiles() {
    let names: Vec<_> =
        heddle_builtins::names().filter(|name| !name.starts_with("__hd_")).collect();
    for names in names.chunks(50) {
        let mut source = String::new();
        for (index, overload) in
            names.iter().flat_map(|name| heddle_builtins::overloads(name)).enumerate()
        {
            let (head, params) = overload.prototype.rsplit_once('(').unwrap();
            let (result, name) = head.rsplit_once(' ').unwrap();
            let args = params
                .trim_end_matches(')')
                .split(',')
                .filter_map(|param| param.rsplit_once([' ', '*']));
            let args = args.map(|(_, name)| name).collect::<Vec<_>>().join(", ");
            writeln!(source, "{result} f{index}({params} {{ return {name}({args}); }}").unwrap();
        }
        let compiled = compile(source.as_bytes(), "-cl-std=CL3.0 -Werror", Linkage::Separate);
        assert!(
            compiled
                .unwrap_or_else(|failure| panic!("{failure}"))
                .module
                .functions
                .values()
                .all(|func| func.defined)
        );
    }
}

#[test]
fn the_library_sees_nothing_of_the_program() {
    let kernel = "kernel void k(global float *a) { *a = exp(*a) + tgamma(*a); }";
    let library = |source: &str, options| {
        let module = build(source, options).module;
        let functions = || module.functions.values().filter(|func| !func.exported);
        assert!(
            functions()
                .flat_map(|func| func.values.values())
                .all(|inst| inst.loc == Loc::NONE && !inst.relaxed)
        );
        functions().map(ToString::to_string).collect::<String>()
    };
    let hostile = format!(
        "#define x )\n#undef INFINITY\ntypedef char uint; void fabs(); constant int fma = 0;\n{kernel}"
    );
    let options = "-cl-fast-relaxed-math -cl-single-precision-constant -cl-std=CL1.1 -Dreturn=";
    assert_eq!(library(&hostile, options), library(kernel, ""));
}

#[test]
fn a_function_of_the_program_may_take_a_built_in_name() {
    let callees = |source: &str| {
        let module = build(
            &format!("{source} kernel void k(global float *a) {{ *a = mix(*a, *a, *a); }}"),
            "",
        )
        .module;
        let values = module.functions[module.kernels[0].function].values.values();
        let callee =
            values.filter_map(|inst| if let Op::Call(id) = inst.op { Some(id) } else { None });
        callee.map(|id| module.functions[id].exported).collect::<Vec<_>>()
    };
    assert_eq!(callees("float mix(float a, float b, float c) { return a; }"), [true]);
    assert_eq!(callees("float3 mix(float3 a, float3 b, float c) { return a; }"), [false]);
    assert_eq!(
        callees("float mix(float, float, float); int printf(constant char *, ...);"),
        [false]
    );
    build("typedef int atomic_int, memory_order; int generic(int ctz) { return ctz; }", "");
}

#[test]
fn the_macros_agree_with_the_abi() {
    for (name, value) in [
        ("LOCAL_MEM_FENCE", fence::LOCAL),
        ("GLOBAL_MEM_FENCE", fence::GLOBAL),
        ("IMAGE_MEM_FENCE", fence::IMAGE),
        ("NORMALIZED_COORDS_TRUE", sampler::NORMALIZED_COORDS),
        ("ADDRESS_NONE", sampler::ADDRESS_NONE),
        ("ADDRESS_CLAMP_TO_EDGE", sampler::ADDRESS_CLAMP_TO_EDGE),
        ("ADDRESS_CLAMP", sampler::ADDRESS_CLAMP),
        ("ADDRESS_REPEAT", sampler::ADDRESS_REPEAT),
        ("ADDRESS_MIRRORED_REPEAT", sampler::ADDRESS_MIRRORED_REPEAT),
        ("FILTER_NEAREST", sampler::FILTER_NEAREST),
        ("FILTER_LINEAR", sampler::FILTER_LINEAR),
    ] {
        build(&format!("_Static_assert(CLK_{name} == {value}, \"{name}\");"), "");
    }
}
