//! `heddle run --capture`, `--profile` and `--timeline`.

use serde_json::{Value, json};

use crate::*;

const STRIDED: &str = "#include \"step.h\"
kernel void k(global int *a, int n) {
    a[get_global_id(0) * (n - STEP) % 16] += get_global_id(0);
}";
/// Runs the source with two sets of options, the second twice.
const THREE_RUNS: &str =
    r#"./file "$0" "-I. -DS=2"; ./file "$0" "-I. -DS=1"; ./file "$0" "-I. -DS=1""#;

/// The sandbox in which the program has run, and what the command said.
fn run(flags: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_program("file");
    sandbox.write("step.h", "#define STEP S\n");
    let output =
        sandbox.heddle(&format!("run {flags} -- sh -c")).args([THREE_RUNS, STRIDED]).output();
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(0));
    (sandbox, text(output.stderr))
}

fn read_json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(sandbox.path(name)).unwrap()).unwrap()
}

/// The label of the kernel that ran so often.
fn label(sandbox: &Sandbox, count: u32) -> String {
    let capture = read_json(sandbox, "seen/launches.json");
    let mut kernels = capture["kernels"].as_array().unwrap().iter();
    kernels.find(|it| it["count"] == count).unwrap()["label"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn the_profile_keeps_namesakes_apart() {
    let (_, table) = run("--profile --lanes 8");
    let rows: Vec<Vec<&str>> = table.lines().map(|it| it.split_whitespace().collect()).collect();
    let count = |name: &str| rows.iter().find(|row| row.first() == Some(&name)).unwrap()[1];
    let mut launches = [count("k#1"), count("k#2")];
    launches.sort();
    assert_eq!((launches, count("write"), count("read")), (["1", "2"], "3", "3"), "{table}");
    for words in [
        ", with -DS=1\n",
        ", with -DS=2\n",
        "16 in groups of 8: 2 of the launches, 100% of the time",
        "compiles  2 for a launch",
        "8 lanes along",
        "the width was asked for",
    ] {
        assert!(table.contains(words), "{table}");
    }
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn the_timeline_has_a_slice_for_each_command_and_compile() {
    let (sandbox, _) = run("--timeline trace.json");
    let trace = read_json(&sandbox, "trace.json");
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X");
    let (kinds, starts): (Vec<&str>, Vec<f64>) =
        slices.map(|it| (it["cat"].as_str().unwrap(), it["ts"].as_f64().unwrap())).unzip();
    let count = |kind: &str| kinds.iter().filter(|&&it| it == kind).count();
    assert_eq!(["compiler", "kernels", "transfers"].map(count), [6, 3, 6]);
    assert!(starts[0] == 0.0 && starts.is_sorted());
}

#[test]
#[ignore = "needs z3 and the system's loader, so `make test` runs it"]
fn explain_and_verify_take_all_from_the_capture() {
    let (sandbox, _) = run("--capture seen");
    let (sound, racy) = (label(&sandbox, 1), label(&sandbox, 2));
    let explained = sandbox.succeeds(&format!("explain seen --kernel {sound}"));
    for words in ["--global 16 --local 8", "Known: n = 3.", "(n - STEP)", "Captured: 1 launches"] {
        assert!(explained.contains(words), "{explained}");
    }

    // The capture does not need the header.
    std::fs::remove_file(sandbox.path("step.h")).unwrap();
    assert!(sandbox.succeeds("explain seen").contains("Costliest lines"));
    let verified = sandbox.succeeds(&format!("verify seen --check-array-bounds --kernel {sound}"));
    assert_eq!(verified, format!("{sound}: verified for its captured launch\n"));
    let output = sandbox.heddle("verify seen --json").output().unwrap();
    let verdicts: Value = serde_json::from_slice(&output.stdout).unwrap();
    let fault =
        verdicts["kernels"].as_array().unwrap().iter().find(|it| it["name"] == racy).unwrap();
    assert_eq!((output.status.code(), &fault["result"]), (Some(1), &json!("possible-fault")));
    assert_eq!(fault["findings"][0]["arguments"], json!([{"name": "n", "value": "3"}]));
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn a_name_from_the_program_never_becomes_a_path() {
    let sandbox = Sandbox::with_program("file");
    let source = "#line 1 \"../../escaped.cl\"\nkernel void k(global int *a, int n) { a[5] = n; }";
    assert_eq!(
        stdout(sandbox.heddle("run --capture deep/er/seen ./file").args([source, ""])),
        "3\n"
    );
    let mut files = Vec::new();
    for entry in std::fs::read_dir(sandbox.path("deep/er/seen")).unwrap().map(Result::unwrap) {
        files.extend(
            std::fs::read_dir(entry.path()).into_iter().flatten().map(|it| it.unwrap().file_name()),
        );
    }
    files.sort();
    assert_eq!(files, ["options.txt", "program.bin", "program.cl"]);
    assert_eq!(
        ["deep", "deep/er"].map(|it| std::fs::read_dir(sandbox.path(it)).unwrap().count()),
        [1, 1]
    );
}

#[test]
fn a_folder_that_is_no_capture_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/launches.json", "[1]");
    sandbox.write("empty/a", "");
    assert!(
        sandbox
            .fails("run --capture mine -- touch ran")
            .contains("is not a list of captured launches")
    );
    assert_eq!(read_json(&sandbox, "mine/launches.json"), json!([1]));
    assert!(!sandbox.path("ran").exists());
    assert_eq!(
        sandbox.fails("explain empty"),
        "empty is a folder, but not one from `heddle run --capture`"
    );

    let launch = json!({"count": 1, "nanos": 1, "global": [1], "local": [1], "offset": [0], "arguments": []});
    let kernel = json!({"name": "k", "label": "k", "program": "../mine", "count": 1, "nanos": 1, "distinct": 1, "launches": [launch]});
    sandbox.write(
        "edited/launches.json",
        json!({"heddle_capture": 1, "kernels": [kernel]}).to_string(),
    );
    assert!(sandbox.fails("explain edited").ends_with("the entry of \"k\" is damaged"));
}
