use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{Sandbox, text};

const KERNELS: &str = "\
kernel void own(global int *a, global int *b) { a[get_global_id(0)] = b[get_global_id(0) + 1]; }
kernel void shifted(global int *a, int n) {
    __requires(n >= 3 && n <= 3);
    int x = a[get_global_id(0) + n];
    a[get_global_id(0)] = x;
}
kernel void forged(global int *a) { a[get_global_id(0)] = *(global int *)(long)a[0]; }
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", KERNELS);
    sandbox
}

fn verify(sandbox: &Sandbox, words: &str) -> Command {
    sandbox.heddle(&format!("verify --local_size=4 --num_groups=1 {words}"))
}

/// The exit status, stdout and stderr.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn bad_input_exits_with_2() {
    let sandbox = sandbox();
    sandbox.write("bad.cl", "kernel void k() { oops }");
    for (words, message) in [
        ("--local_size=4 --num_groups=1 none.cl", "cannot read none.cl"),
        ("--local_size=4 --num_groups=1 bad.cl", "cannot build bad.cl"),
        ("--local_size=4 --num_groups=1 --kernel x k.cl", "no kernel 'x'; it has own, shifted"),
        ("--local_size=4 --num_groups=1 --alias a=c --kernel own k.cl", "no parameter 'c'"),
        ("--local_size=4 --global_size=6 k.cl", "local size 4 does not divide global size 6"),
        ("--local_size=0 --num_groups=1 k.cl", "positive numbers"),
        ("--local_size=[1,1,1,1] --num_groups=1 k.cl", "positive numbers"),
        ("--local_size=4294967296 --num_groups=4294967296 k.cl", "1 to 2^62 work-items"),
        ("--local_size=4 k.cl", "--num_groups"),
    ] {
        let (status, stdout, stderr) = outcome(&mut sandbox.heddle(&format!("verify {words}")));
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{words}: {stderr}");
    }
}

#[test]
fn says_how_to_get_the_solver() {
    let sandbox = sandbox();
    let mut command = verify(&sandbox, "--kernel shifted k.cl");
    let (status, _, stderr) = outcome(command.env("PATH", sandbox.path("")));
    assert!(status == 2 && stderr.contains("apt install z3"), "{stderr}");
}

fn wait_for(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "{what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_silent_solver_ends_with_the_command() {
    let sandbox = sandbox();
    sandbox.write("z3", "#!/bin/sh\necho $$ > new && /bin/mv new pid\nexec /bin/sleep 100\n");
    std::fs::set_permissions(sandbox.path("z3"), PermissionsExt::from_mode(0o755)).unwrap();
    let has_ended = || {
        let id = std::fs::read_to_string(sandbox.path("pid")).unwrap();
        let state = std::fs::read_to_string(format!("/proc/{}/stat", id.trim()));
        state.map_or(true, |state| state.contains(") Z "))
    };
    let mut command = verify(&sandbox, "--kernel shifted k.cl");
    let mut child = command.env("PATH", sandbox.path("")).spawn().unwrap();
    wait_for("the solver starts", || sandbox.path("pid").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for("the solver ends", has_ended);

    let (status, stdout, _) = outcome(command.arg("--timeout=0.5"));
    assert_eq!((status, &*stdout), (3, "shifted: timed out\n"));
    assert!(has_ended());
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn each_kernel_gets_a_verdict() {
    let sandbox = sandbox();
    let (status, stdout, stderr) = outcome(&mut verify(&sandbox, "k.cl"));
    let verdicts = "own: verified\nshifted: possible fault\nforged: unsupported: a pointer";
    assert!(status == 1 && stdout.starts_with(verdicts), "{stdout}");
    for part in ["race on global 'a[3]'", "k.cl:4:", "k.cl:5:", "n = 3"] {
        assert!(stderr.contains(part), "{stderr}");
    }
    for (words, status) in [("own", 0), ("own --alias a=b", 1), ("forged", 3)] {
        assert_eq!(outcome(&mut verify(&sandbox, &format!("k.cl --kernel {words}"))).0, status);
    }
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn json_goes_on_after_a_kernel_that_cannot_run() {
    let sandbox = sandbox();
    sandbox.write(
        "k.cl",
        format!("kernel void never(int n) {{ __requires(n * n == 2); }}\n{KERNELS}"),
    );
    let (status, stdout, _) = outcome(&mut verify(&sandbox, "--json k.cl"));
    let kernels = &serde_json::from_str::<Value>(&stdout).unwrap()["kernels"];
    let results = [0, 1, 2, 3].map(|index| kernels[index]["result"].as_str().unwrap());
    assert_eq!((status, results), (2, ["error", "verified", "possible-fault", "unsupported"]));
    let finding = &kernels[2]["findings"][0];
    assert_eq!([&finding["variable"], &finding["index"]], [&json!("a"), &json!(3)]);
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn a_proof_of_what_nothing_reaches_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "kernel void unmeetable(global int *a, int n) {
    __requires(n == 1);
    __requires(get_global_id(0) < n);
    a[0] = get_global_id(0);
}
kernel void stuck(global int *a, int n) {
    if (n < 0) for (;;) a[get_global_id(0)]++;
}",
    );
    let (status, stdout, stderr) = outcome(&mut verify(&sandbox, "k.cl"));
    assert_eq!((status, &*stdout), (2, "stuck: verified\n"));
    for part in ["k.cl:3:5: error: no launch", "k.cl:7:", "warning: nothing is proved"] {
        assert!(stderr.contains(part), "{stderr}");
    }
    let (_, stdout, _) = outcome(&mut verify(&sandbox, "--json k.cl"));
    let kernels = &serde_json::from_str::<Value>(&stdout).unwrap()["kernels"];
    assert_eq!([&kernels[0]["result"], &kernels[1]["result"]], ["error", "verified"]);
    assert_eq!([&kernels[0]["place"]["line"], &kernels[1]["warnings"][0]["place"]["line"]], [3, 7]);
}

#[test]
fn a_proof_stands_if_the_solver_is_silent_on_its_assumptions() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(int n) { __requires(n * n == 9); }");
    sandbox.write("z3", "#!/bin/sh\n: > asked\nexec /bin/sleep 100\n");
    std::fs::set_permissions(sandbox.path("z3"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = verify(&sandbox, "--timeout=30 k.cl");
    let (status, stdout, _) = outcome(command.env("PATH", sandbox.path("")));
    assert_eq!((status, &*stdout), (0, "k: verified\n"));
    assert!(sandbox.path("asked").exists());
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn scopes_count_in_source_and_in_spirv() {
    let sandbox = Sandbox::new();
    sandbox.write("scopes.cl", include_str!("../../spirv/command/scopes.cl"));
    sandbox.write("scopes.spv", include_bytes!("../../spirv/command/scopes.spv"));
    for file in ["-cl-std=CL2.0 scopes.cl", "scopes.spv"] {
        let words = format!("verify --local_size=64 --num_groups=2 {file}");
        let (status, stdout, stderr) = outcome(&mut sandbox.heddle(&words));
        let verdicts = "own_total: verified\nold_atomics: verified\n\
            shared_total: possible fault\nnarrow_barrier: possible fault\n";
        assert_eq!((status, &*stdout), (1, verdicts));
        for cause in
            ["atomic's scope, memory_scope_work_group", "barrier's scope, memory_scope_sub_group"]
        {
            assert!(stderr.contains(cause), "{stderr}");
        }
    }
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn a_verdict_states_what_it_assumes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", "kernel void k(global int *a, global int *n) { if (get_sub_group_local_id() == 0) a[get_local_id(0) / 8] = atomic_inc(n); }");
    sandbox.write(
        "b.cl",
        "kernel void k(global int *a, global int *n) { a[atomic_inc(n)] = get_local_id(0); }",
    );
    let verify = "verify -cl-std=CL3.0 --local_size=64 --num_groups=1";
    assert_eq!(
        sandbox.succeeds(&format!("{verify} a.cl")),
        "k: verified, assuming that a sub-group has 8 work-items\n"
    );
    let narrow = sandbox.heddle(&format!("{verify} --sub-group-size 4 a.cl")).output().unwrap();
    assert_eq!(text(narrow.stdout), "k: possible fault\n");
    assert!(
        sandbox
            .succeeds(&format!("{verify} b.cl"))
            .contains("the counter 'n' does not go all the way around")
    );
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn a_counterexample_is_small() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", "kernel void k(global int *a, int n, long m) { int i = get_global_id(0); if (n > 5 && i > 1) a[i / 2 + m] = i; }");
    let output =
        sandbox.heddle("verify --json --local_size=256 --num_groups=4096 a.cl").output().unwrap();
    let verdicts: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let finding = &verdicts["kernels"][0]["findings"][0];
    for index in 0..2 {
        assert!(
            finding["arguments"][index]["value"].as_str().unwrap().parse::<u8>().unwrap() <= 16
        );
        assert!(finding["events"][index]["work_item"]["global_id"][0].as_u64().unwrap() < 512);
    }
}
