//! The pass that prepares a kernel for stepping.

use heddle_compiler::debug::Steppable;
use heddle_compiler::front::Source;
use heddle_compiler::ir::cfg::Cfg;
use heddle_compiler::ir::{Function, Op, Value, edit, verify};
use heddle_compiler::{Annotations, Program};

const STEPPING: &str = "-g -cl-opt-disable";

fn prepare(text: &str, options: &str) -> Option<Steppable> {
    let source = Source { name: "k.cl", bytes: text.as_bytes() };
    let program = Program::build(source.into(), options, Annotations::Drop).unwrap();
    let kernel = program.kernels().next().unwrap();
    Steppable::new(kernel.annotated_module(), kernel.info()).unwrap()
}

fn function(steppable: &Steppable) -> &Function {
    &steppable.module.functions[steppable.kernel.function]
}

fn stops(func: &Function) -> Vec<Value> {
    edit::insts(func, &Cfg::new(func).order).filter(|&it| func.op(it) == Op::Stop).collect()
}

#[test]
fn only_a_build_for_stepping_is_prepared() {
    for (options, expected) in
        [("", false), ("-g", false), ("-cl-opt-disable", false), (STEPPING, true)]
    {
        let prepared = prepare("kernel void k(global int *a) { *a = 1; }", options);
        assert_eq!(prepared.is_some(), expected, "{options}");
    }
}

#[test]
fn each_statement_stops_with_the_frame_that_holds_all_variables() {
    let source = "int twice(int x) {
            return 2 * x; }
        kernel void k(global int *a) {
            int v = *a;
            v = twice(v);
            *a = v; }";
    let steppable = prepare(source, STEPPING).unwrap();
    let func = function(&steppable);
    verify::function(func).unwrap();

    let line = |&stop: &Value| steppable.module.position(func.values[stop].loc).unwrap().line;
    let mut lines: Vec<u32> = stops(func).iter().map(line).collect();
    lines.dedup();
    assert_eq!(lines, [4, 5, 2, 5, 6]);

    let slots = edit::used_values(func, |op| matches!(op, Op::Slot(_)));
    assert_eq!(slots.len(), 1, "{func}");
    assert!(stops(func).iter().all(|&stop| func.args(stop) == slots), "{func}");
    assert!(edit::insts(func, &Cfg::new(func).order).all(|it| !matches!(func.op(it), Op::Call(_))));
}

#[test]
fn calls_share_the_frame_unless_one_is_within_the_other() {
    let frame_bytes = |body: &str| {
        let source = format!(
            "int inner(int i) {{ int t[100]; t[i] = 1; return t[0]; }}
            int outer(int i) {{ int t[100]; t[i] = inner(i); return t[0]; }}
            kernel void k(global int *a) {{ {body} }}"
        );
        let steppable = prepare(&source, STEPPING).unwrap();
        let func = function(&steppable);
        let Op::Slot(frame) = func.op(func.args(stops(func)[0])[0]) else { panic!("{func}") };
        func.slots[frame].size
    };
    let one = frame_bytes("a[0] = inner(0);");
    assert_eq!(frame_bytes("a[0] = inner(0); a[1] = inner(1);"), one);
    assert!(frame_bytes("a[0] = outer(0);") >= one + 400);
}
