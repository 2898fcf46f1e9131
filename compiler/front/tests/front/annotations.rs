use heddle_front::{Linkage, Options, Source};

use crate::{build, failure};

const ANNOTATED: &str = "kernel void k(global int *a, int n) {
    __requires(a[1] > 0);
    for (int i = 0; __invariant(__implies(__write(a), __uniform_int(i))), i < n; i++)
        __barrier_invariant_binary_1(a[i] != a[__other_int(i)], 0, 1);
}";

#[test]
fn a_normal_build_drops_them_with_their_operands() {
    let text = build(ANNOTATED, "").module.to_string();
    assert!(!text.contains("annotation") && !text.contains("ptradd"), "{text}");
}

#[test]
fn they_are_kept_on_request() {
    let options = Options { annotations: true, ..Options::default() };
    let source = Source { name: "k.cl", bytes: ANNOTATED.as_bytes() };
    let module =
        heddle_front::compile(source, &options, &[], Linkage::WholeProgram).unwrap().module;
    heddle_ir::verify::module(&module).unwrap();
    let text = module.to_string();
    assert_eq!(text.matches("annotation.begin").count(), 3);
    for name in ["requires", "invariant", "accesses", "other", "barrier_invariant_binary"] {
        assert!(text.contains(&format!("annotation.{name} ")), "{name} in {text}");
    }
}

#[test]
fn a_program_may_define_their_names() {
    let source = "void __assert(global int *a) { *a = 1; }
        kernel void k(global int *a) { int __read = 2; __assert(a + __read); }";
    assert!(build(source, "").module.to_string().contains("call @__assert"));
}

#[test]
fn operands_must_not_assign() {
    let log = failure("kernel void k(int n) { __assert(n++); }", "");
    assert!(log.to_string().contains("the operands of '__assert' must not assign"));
}
