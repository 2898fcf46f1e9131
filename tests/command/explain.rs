use serde_json::{Value, json};

use super::*;

/// The same on every CPU.
const FLAGS: &str = "--backend cranelift --lanes 8";

/// Pins the annotated source. The plans follow the cost model, so the tests below check their sense.
fn snapshot(name: &str, file: &str, flags: &str) {
    let mut explain = Sandbox::new().heddle(&format!("explain kernels/{file} {flags}"));
    let report = stdout(explain.args(FLAGS.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")));
    let (source, plans) = report.split_once("\nPlans\n").unwrap();
    insta::assert_snapshot!(name, source);
    for words in ["Region 0", "8 lanes along", "Spills: ", "% constant affine"] {
        assert!(plans.contains(words), "{plans}");
    }
}

#[test]
fn fast_walsh() {
    snapshot("fast_walsh", "classic/fast_walsh.cl", "--arg step=1024");
}

#[test]
fn mandelbrot() {
    snapshot("mandelbrot", "classic/mandelbrot.cl", "--arg width=1024");
}

#[test]
fn tiled_product() {
    snapshot("tiled_product", "general/sgemm_tiled.cl", "--local 16,16");
}

fn explain(source: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", source);
    let report: Value =
        serde_json::from_str(&sandbox.succeeds(&format!("explain a.cl --json {flags}"))).unwrap();
    report["kernels"][0].clone()
}

/// One field of the notes of a kind, in the order of the source.
fn notes(kernel: &Value, kind: &str, field: &str) -> Value {
    let notes = kernel["notes"].as_array().unwrap().iter();
    notes.filter(|note| note["kind"] == kind).map(|note| note[field].clone()).collect()
}

#[test]
fn classes_branches_and_accesses() {
    let source = "kernel void k(global int *a, global int *b, global int *out, int n) {
        int one = 1;
        int twice = 2 * n;
        int odd = 4 * get_global_id(0) - 3;
        global int *p = a + get_global_id(0);
        int loaded = *p;
        int sum = a[n] + b[loaded] + b[odd];
        if (loaded > 0) out[get_global_id(0)] = sum;
        for (int i = 0; i < n; i++) atomic_inc(b + sum);
    }";
    let kernel = explain(source, FLAGS);
    assert_eq!(
        notes(&kernel, "variable", "value"),
        json!([
            "constant",
            "uniform",
            "4*id - 3",
            "4*id + uniform",
            "divergent",
            "divergent",
            "uniform"
        ])
    );
    assert_eq!(
        notes(&kernel, "load", "forms"),
        json!([["vector"], ["broadcast"], ["gather"], ["strided"]])
    );
    assert_eq!(notes(&kernel, "store", "forms"), json!([["masked vector"]]));
    assert_eq!(notes(&kernel, "branch", "divergent"), json!([true]));
    assert_eq!(notes(&kernel, "loop", "divergent"), json!([false]));
    assert_eq!(notes(&kernel, "atomic", "line"), json!([9]));
    assert_eq!(kernel["arguments"], json!([{"name": "n", "value": null}]));
    assert!(kernel["classes"].as_array().unwrap().iter().all(|share| share["values"] != 0));
}

#[test]
fn the_plan_is_the_one_that_is_compiled() {
    let source = include_str!("../../kernels/general/sgemm_tiled.cl");
    let (kernel, sandbox) = (explain(source, "--arg k=64"), Sandbox::new());
    sandbox.write("a.cl", source);
    let vector_ir = sandbox.succeeds("build a.cl --emit vector-ir --arg k=64");
    assert_eq!((&kernel["global"], &kernel["local"]), (&json!([1024, 1024]), &json!([16, 16])));
    assert_eq!(kernel["across_barriers"]["per_work_item"], 1);
    let regions = kernel["regions"].as_array().unwrap();
    assert!(regions.len() >= 3);
    for region in regions {
        let (number, lanes) = (&region["number"], &region["plan"]["lanes"]);
        assert!(vector_ir.contains(&format!("; region {number}: {lanes} lane")));
        assert_eq!(region["plan"]["cycles"], region["candidates"][0]["cycles"]);
    }
}

#[test]
fn a_spin_lock_explains_its_single_lane() {
    let source =
        "kernel void k(global int *lock) { while (atomic_xchg(lock, 1)); atomic_xchg(lock, 0); }";
    let region = &explain(source, FLAGS)["regions"][0];
    assert_eq!(region["plan"]["lanes"], 1);
    assert!(region["reason"].as_str().unwrap().contains("wait for another work-item"));
}

#[test]
fn neighbouring_kernels_are_left_out() {
    let sandbox = Sandbox::new();
    let kernel = |name| format!("kernel void {name}(global int *a) {{\n    *a = 1;\n}}\n");
    sandbox.write("a.cl", ["first", "second", "third"].map(kernel).concat());
    let report = sandbox.succeeds("explain a.cl --kernel second");
    assert!(report.contains("4 | kernel void second") && report.contains("6 | }\n"), "{report}");
    assert!(!report.contains("first") && !report.contains("third"), "{report}");
}

#[test]
fn what_the_library_does_inside_is_not_shown() {
    let source = "kernel void k(global float *a) { float s = sin(a[get_global_id(0)]); a[get_global_id(0)] = s; }";
    let kernel = explain(source, FLAGS);
    let count = |kind| notes(&kernel, kind, "line").as_array().unwrap().len();
    assert_eq!(["load", "store", "branch"].map(count), [1, 1, 0]);
}

#[test]
fn the_costliest_line_comes_first_with_what_would_help() {
    for (line, advice) in [
        ("x = a[b[i]] + a[b[i + 1]];", "address of its own"),
        ("x = a[i * 100] + a[i * 200];", "Transpose"),
        ("atomic_add(b + b[i], 1);", "Atomics"),
        ("x = b[i] / b[i + 1];", "divisor"),
        ("x = ((x * 0.1 + 0.3) * 0.7 + 0.9) * 1.1;", "0.5f"),
        ("x = sin(x);", "native_sin"),
        ("while (x < 9) x = x * x + 1;", "stay in the loop"),
    ] {
        let source = format!(
            "kernel void k(global float *a, global int *b, global float *out) {{
                int i = get_global_id(0); float x = out[i];
                {line}
                out[i] = x;
            }}"
        );
        let costs = &explain(&source, FLAGS)["costs"];
        assert_eq!(costs[0]["line"], 3, "{line}: {costs}");
        assert!(
            costs[0]["advice"].as_str().is_some_and(|it| it.contains(advice)),
            "{line}: {costs}"
        );
        let shares = costs.as_array().unwrap().iter().map(|it| it["share"].as_f64().unwrap());
        assert!((shares.sum::<f64>() - 1.0).abs() < 1e-9);
    }
}
