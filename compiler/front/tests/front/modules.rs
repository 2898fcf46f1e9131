use heddle_front::Linkage;
use heddle_ir::{
    AccessQualifier, BinaryOp, Function, ImageKind, Loc, Op, ParamKind, Space, Terminator,
};

use crate::{build, compile};

fn kernel(source: &str, options: &str) -> Function {
    let module = build(source, options).module;
    module.functions[module.kernels[0].function].clone()
}

fn count(func: &Function, wanted: impl Fn(Op) -> bool) -> usize {
    func.blocks
        .values()
        .flat_map(|block| &block.insts)
        .filter(|&&value| wanted(func.op(value)))
        .count()
}

#[test]
fn kernels_describe_themselves() {
    let source = "struct S { char c; long l; }; typedef float Real; enum E { A };
        __attribute__((vec_type_hint(uint4))) kernel void k(
            global const volatile unsigned int *restrict a, constant Real b[], local struct S *c,
            const enum E d, float3 e, struct S f, write_only image2d_t g, sampler_t h)
        __attribute__((reqd_work_group_size(4, 1 + 1, 1))) {}";
    let kernel = build(source, "").module.kernels.remove(0);
    assert_eq!(kernel.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1)");
    assert_eq!((kernel.required_local_size, kernel.uniform_groups), (Some([4, 2, 1]), true));
    assert!(!build(source, "-cl-std=CL2.0").module.kernels[0].uniform_groups);
    let params = kernel.params.iter().map(|param| {
        let qualifiers = param.qualifiers;
        let count = [qualifiers.constant, qualifiers.volatile, qualifiers.restrict].map(u8::from);
        (&*param.name, &*param.type_name, param.kind, count)
    });
    assert_eq!(
        params.collect::<Vec<_>>(),
        [
            ("a", "uint*", ParamKind::Pointer(Space::Global), [1, 1, 1]),
            ("b", "Real*", ParamKind::Pointer(Space::Constant), [1, 0, 0]),
            ("c", "struct S*", ParamKind::Pointer(Space::Local), [0; 3]),
            ("d", "enum E", ParamKind::Scalar { size: 4 }, [0; 3]),
            ("e", "float3", ParamKind::Aggregate { size: 16, align: 16 }, [0; 3]),
            ("f", "struct S", ParamKind::Aggregate { size: 16, align: 8 }, [0; 3]),
            (
                "g",
                "image2d_t",
                ParamKind::Image(ImageKind::Image2d, AccessQualifier::WriteOnly),
                [0; 3]
            ),
            ("h", "sampler_t", ParamKind::Sampler, [0; 3]),
        ]
    );
}

#[test]
fn a_unit_exports_only_for_separate_linking() {
    let source = "int missing(); extern constant int far; constant int near = 1;
        static int hidden() { return 1; } inline int shared() { return 2; }
        int unused() { return missing() + far + hidden() + shared(); }
        kernel void k() { if (0) missing(); }";
    assert_eq!(build(source, "").module.functions.len(), 1);
    let module = compile(source.as_bytes(), "", Linkage::Separate).unwrap().module;
    let functions =
        module.functions.values().map(|func| (&*func.name, func.defined, func.exported));
    let globals =
        module.globals.values().map(|global| (&*global.name, global.defined, global.exported));
    let expected = [
        ("unused", true, true),
        ("k", true, true),
        ("missing", false, false),
        ("hidden.1", true, false),
        ("shared.1", true, false),
        ("near", true, true),
        ("far", false, false),
    ];
    assert_eq!(functions.chain(globals).collect::<Vec<_>>(), expected);
}

#[test]
fn products_contract_unless_the_pragma_is_off() {
    let mads = |body: &str| {
        let func = kernel(&format!("kernel void k(float a, float b, float c) {{ {body} }}"), "");
        count(&func, |op| op == Op::Mad)
    };
    assert_eq!(mads("a * b + c; a * b - c; c - a * b; c += a * b;"), 4);
    assert_eq!(mads("float t = a * b; t + c; (float)(a * b) + c; a * b + 1.0; 2.0f * 3 + c;"), 0);
    assert_eq!(mads("{\n#pragma OPENCL FP_CONTRACT OFF\na * b + c; } a * b + c;"), 1);
}

#[test]
fn options_and_hints_reach_the_ir() {
    let source =
        "kernel void k(global float *a, int n) {\n#pragma unroll 2 * 2\nwhile (n--) *a /= 3.0;
        __attribute__((opencl_unroll_hint)) do {} while (n); }";
    let division = |options| {
        let func = kernel(source, options);
        let inst = func.values.values().find(|inst| inst.op == Op::Binary(BinaryOp::FDiv)).unwrap();
        (inst.ty.bits(), inst.relaxed)
    };
    assert_eq!(division(""), (64, false));
    assert_eq!(division("-cl-single-precision-constant -cl-unsafe-math-optimizations"), (32, true));
    let hints: Vec<_> =
        kernel(source, "").blocks.values().filter_map(|block| block.unroll).collect();
    assert_eq!(hints, [4, u32::MAX]);
}

#[test]
fn only_what_is_written_or_escapes_is_copied_to_a_slot() {
    let slots = |body: &str| {
        let source = format!(
            "struct S {{ int x[4]; }}; kernel void k(struct S s, int i) {{ int t[] = {{1, 2}}; {body} }}"
        );
        let mut names: Vec<_> =
            kernel(&source, "").slots.values().map(|slot| slot.name.clone()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(slots("i = s.x[i] + t[i] + sizeof t;"), "i");
    assert_eq!(slots("s.x[i] = *t;"), "i s t");
}

#[test]
fn accesses_touch_only_their_components() {
    let func =
        kernel("kernel void k(global float4 *a, global float3 *b) { a->xz = b->yz; *b = 0; }", "");
    let is_global = |value| func.ty(value).space() == Some(Space::Global);
    let accesses = func.values.values().filter_map(|inst| match inst.op {
        Op::Load(access) | Op::Store(access) if is_global(inst.args[0]) => Some(access.align),
        _ => None,
    });
    assert_eq!(accesses.collect::<Vec<_>>(), [4, 8, 16, 8, 16, 4, 8]);
}

#[test]
fn only_cheap_and_safe_operands_go_without_a_branch() {
    let branches = |value: &str| {
        let func = kernel(&format!("kernel void k(global int *a, int i) {{ *a = {value}; }}"), "");
        func.blocks.values().any(|block| matches!(block.term, Terminator::Branch(..)))
    };
    assert!(!branches("a[1] > 0 && i < 9 ? i + 1 : 0"));
    assert!(branches("i && a[1]") && branches("i ? i++ : 0") && branches("i || 9 / i"));
}

#[test]
fn every_instruction_of_the_program_has_a_position() {
    let source = include_str!("../../../../tests/cases/language-aggregates.cl");
    let module = build(source, "").module;
    for func in module.functions.values() {
        let mut insts = func.blocks.values().flat_map(|block| &block.insts);
        assert!(insts.all(|&value| func.values[value].loc != Loc::NONE), "{func}");
    }
    assert_eq!(&*module.files[0].text, source);
}
