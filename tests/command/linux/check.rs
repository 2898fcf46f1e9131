use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use crate::*;

/// The output, and the findings in the JSON.
fn check(sandbox: &Sandbox, flags: &str, program: &[&str]) -> (Output, Vec<Value>) {
    let mut command = sandbox.heddle(&format!("check --json found.json {flags}--"));
    let output = command.args(program).output().unwrap();
    let json = std::fs::read(sandbox.path("found.json")).unwrap();
    let document: Value = serde_json::from_slice(&json).unwrap();
    (output, document["findings"].as_array().unwrap().clone())
}

#[test]
fn without_findings_the_status_is_the_programs() {
    let sandbox = Sandbox::new();
    sandbox.write("found.json", "stale");
    let run = |program: &[&str]| {
        let (output, findings) = check(&sandbox, "", program);
        assert!(findings.is_empty());
        output
    };
    assert_eq!(run(&["sh", "-c", "exit 42"]).status.code(), Some(42));
    assert_eq!(run(&["sh", "-c", "kill -TERM $$"]).status.signal(), Some(libc::SIGTERM));
    assert_eq!(run(&["./missing"]).status.code(), Some(127));
    let idle = run(&["true"]);
    assert_eq!(idle.status.code(), Some(0));
    assert!(text(idle.stderr).ends_with("heddle: no kernel ran, so nothing was checked\n"));
}

#[test]
fn an_unwritable_report_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    let line = sandbox.fails("check --json missing/found.json -- touch ran");
    assert_eq!(line, "cannot write missing/found.json: no such file or directory");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn findings_set_the_status_and_fill_the_report() {
    let sandbox = Sandbox::with_program("launch");
    for (status, code) in [("0", 0), ("5", 5)] {
        let (clean, findings) = check(&sandbox, "", &["./launch", "a[i] += 3;", "plain", status]);
        assert_eq!((clean.status.code(), findings.len()), (Some(code), 0));
        assert_eq!((&*text(clean.stdout), &*text(clean.stderr)), ("6\n", ""));
    }

    let script = "./launch 'a[i + 25] = 1;' plain 0; ./launch 'a[i + 25] = 1;' plain 5";
    let (faulty, findings) = check(&sandbox, "", &["sh", "-c", script]);
    assert_eq!((faulty.status.code(), &*text(faulty.stdout)), (Some(1), "0\n0\n"));
    let printed = text(faulty.stderr);
    assert_eq!(printed.matches("error: out-of-bounds write").count(), 2, "one for each process");
    assert!(printed.contains("heddle: 1 finding\n") && printed.contains("status: 5"), "{printed}");
    let place = json!({"file": "program.cl", "line": 2, "column": 11, "source": "a[i + 25] = 1;"});
    let item = json!({"global_id": [7], "local_id": [7], "group_id": [0]});
    let want = json!({
        "kind": "out-of-bounds",
        "kernel": "k",
        "message": "out-of-bounds write of global 'a[32]' (byte 128 of 128)",
        "variable": "a",
        "index": 32,
        "events": [{"action": "write", "place": place, "work_item": item}],
        "count": 4,
    });
    assert_eq!(findings, [want]);

    let same = ["./launch", "a[0] = 1;", "plain", "0"];
    assert_eq!(check(&sandbox, "", &same).0.status.code(), Some(0));
    let (strict, findings) = check(&sandbox, "--same-value ", &same);
    assert_eq!((strict.status.code(), &findings[0]["kind"]), (Some(1), &json!("same-value-race")));
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn what_the_host_did_with_the_memory_counts() {
    let sandbox = Sandbox::with_program("launch");
    for (memory, correct, faulty, kind, index) in [
        ("sub-buffer", "a[i + 24] = 1;", "a[i + 25] = 1;", "out-of-bounds", 32),
        ("sub-buffer", "a[i] = 1;", "a[i - 1] = 1;", "out-of-bounds", -1),
        ("read-only", "if (a[i]) a[i] = 1;", "if (!a[i]) a[i] = 1;", "read-only", 0),
        ("half-filled", "a[i] = a[i + 8];", "a[i] = a[i + 9];", "uninitialized", 16),
        ("half-spoiled", "a[i] = a[i + 8];", "a[i] = a[i + 9];", "uninitialized", 16),
        ("mid-svm", "a[i + 8] = a[i - 16];", "a[i + 9] = a[i - 16];", "out-of-bounds", 16),
        ("mid-svm", "a[i] = a[i - 16];", "a[i] = a[i - 17];", "out-of-bounds", -17),
        ("mid-svm", "a[i - 2] = i;", "a[i / 2 - 2] = i;", "data-race", -2),
    ] {
        let findings = |body| check(&sandbox, "", &["./launch", body, memory, "0"]);
        let (clean, _) = findings(correct);
        assert_eq!((clean.status.code(), &*text(clean.stderr)), (Some(0), ""), "{memory}");
        let found: Vec<Value> =
            findings(faulty).1.iter().map(|it| json!([it["kind"], it["index"]])).collect();
        assert_eq!(found, [json!([kind, index])], "{memory}: {faulty}");
    }
}

/// It ends the kernel early, to define a helper that the kernel declares.
const TWO_CALLS: &str = "int at(global int *, int);
    int before = at(a, i - 8);
    int after = at(a, i + 32);
}
int at(global int *p, int i) {
    return p[i];";

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn findings_have_their_calls_and_are_grouped_by_cause() {
    let sandbox = Sandbox::with_program("launch");
    let (output, findings) = check(&sandbox, "", &["./launch", TWO_CALLS, "plain", "0"]);
    let lines =
        |it: &Value| json!([it["events"][0]["place"]["line"], it["events"][0]["calls"][0]["line"]]);
    assert_eq!(findings.iter().map(lines).collect::<Vec<_>>(), [json!([7, 3]), json!([7, 4])]);
    let printed = text(output.stderr);
    assert!(
        printed.contains("program.cl:4:17: note: called from here\n    int after"),
        "{printed}"
    );
    assert!(printed.contains("these 2 may have one cause: [out-of-bounds] on 'a' in kernel 'k'"));
    let json = std::fs::read(sandbox.path("found.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&json).unwrap()["causes"], json!([[0, 1]]));
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn findings_can_be_suppressed_filtered_and_stopped_at() {
    let sandbox = Sandbox::with_program("launch");
    let run = |flags: &str| check(&sandbox, flags, &["./launch", TWO_CALLS, "plain", "0"]);
    sandbox.write("one.txt", "kind=out-of-bounds line=3  # the first call\n");
    assert_eq!(run("--suppress one.txt ").1.len(), 1);
    sandbox.write("all.txt", "kernel=k variable=a\n");
    let (quiet, _) = run("--suppress all.txt ");
    assert_eq!((quiet.status.code(), &*text(quiet.stderr)), (Some(0), ""));

    assert_eq!(run("--kernel blur,? ").1.len(), 2);
    let (idle, _) = check(&sandbox, "--kernel blur ", &["./launch", "a[0] = i;", "plain", "0"]);
    assert_eq!(text(idle.stderr), "heddle: no kernel of those names ran, so nothing was checked\n");

    let (stopped, findings) = run("--stop ");
    assert_eq!((stopped.status.code(), findings.len()), (Some(1), 1));
    assert!(text(stopped.stderr).contains("SIGTRAP"));
}

#[test]
fn a_bad_file_of_suppressions_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("known.txt", "kind=data-race\nblur\n");
    let line = sandbox.fails("check --suppress known.txt -- touch ran");
    assert!(line.starts_with("known.txt, line 2: expected kind="), "{line}");
    assert!(!sandbox.path("ran").exists());
}
