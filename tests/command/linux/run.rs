use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::*;

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn the_command_alone_brings_the_driver() {
    let sandbox = Sandbox::new();
    std::fs::hard_link(HEDDLE, sandbox.path("heddle")).unwrap();
    let mut run = sandbox.command(sandbox.path("heddle"));
    let listed = stdout(run.args(["run", "--", "clinfo", "--list"]));
    assert!(listed.starts_with("Platform #0: Heddle\n") && !listed.contains("#1"), "{listed}");
    assert!(sandbox.path(".cache/heddle").is_dir());
}

#[test]
fn flags_become_variables() {
    let sandbox = Sandbox::new();
    let output = sandbox.heddle("run --lanes 4 --threads 3 --backend cranelift env").output();
    let variables = text(output.unwrap().stdout);
    for line in ["HEDDLE_LANES=4", "HEDDLE_THREADS=3", "HEDDLE_BACKEND=cranelift"] {
        assert!(variables.lines().any(|other| other == line));
    }
}

#[test]
fn sycl_is_told_to_accept_the_device_unless_the_user_has_said_otherwise() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.heddle("run printenv SYCL_DEVICE_ALLOWLIST");
    let mut given = |value: Option<&str>| {
        command
            .env_remove("SYCL_DEVICE_ALLOWLIST")
            .envs(value.map(|it| ("SYCL_DEVICE_ALLOWLIST", it)));
        text(command.output().unwrap().stdout)
    };
    assert_eq!(given(None), "BackendName:opencl\n");
    assert_eq!(given(Some("DeviceType:cpu")), "DeviceType:cpu\n");
}

/// Khronos's loader takes nothing else, and older versions add no slash.
#[test]
fn loaders_get_a_folder_with_one_icd_file() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    let script = r#"ls "$OCL_ICD_VENDORS"; test -f "$(cat "$OCL_ICD_VENDORS"heddle.icd)""#;
    for run in ["run -- sh -c", "check -- sh -c"] {
        // The second cannot be written to.
        for cache in ["cache", "file"] {
            let mut command = sandbox.heddle(run);
            let output = command.arg(script).env("XDG_CACHE_HOME", sandbox.path(cache)).output();
            let Output { status, stdout, .. } = output.unwrap();
            assert_eq!((status.code(), &*text(stdout)), (Some(0), "heddle.icd\n"));
        }
    }
}

#[test]
fn a_program_that_never_loads_the_driver_is_pointed_out() {
    let sandbox = Sandbox::new();
    for run in ["run --", "run --profile --", "check --"] {
        for (program, is_told) in [("true", true), ("false", true), ("./missing", false)] {
            let stderr = text(sandbox.heddle(run).arg(program).output().unwrap().stderr);
            assert_eq!(stderr.contains("never loaded the driver"), is_told, "{stderr}");
        }
    }
}

#[test]
fn killing_the_command_ends_the_program() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.heddle("run -- sh -c");
    command.arg("echo ready; read line; echo survived").env("TMPDIR", sandbox.path(""));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let input = child.stdin.take();
    lines.next().unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    drop(input);
    assert!(lines.next().is_none());
}

#[test]
fn the_status_is_the_programs() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "");
    for run in ["run --", "run --profile --"] {
        let status = |words: &[&str]| sandbox.heddle(run).args(words).output().unwrap().status;
        assert_eq!(status(&["sh", "-c", "exit 42"]).code(), Some(42));
        assert_eq!(status(&["sh", "-c", "kill -TERM $$"]).signal(), Some(libc::SIGTERM));
        assert_eq!(status(&["./missing"]).code(), Some(127));
        assert_eq!(status(&["./data"]).code(), Some(126));
    }
}

#[test]
fn signals_reach_the_program() {
    let sandbox = Sandbox::new();
    let script = "trap 'exit 7' TERM; echo ready; for i in $(seq 600); do sleep 0.1; done";
    for run in ["run -- sh -c", "run --profile -- sh -c"] {
        let mut command = sandbox.heddle(run);
        let mut child =
            command.arg(script).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        stdout(sandbox.command("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
        assert_eq!(child.wait().unwrap().code(), Some(7));
    }
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn the_profile_sums_up_all_processes() {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/saxpy.c");
    stdout(sandbox.command("cc").args([source, "-o", "saxpy", "-lOpenCL"]));
    let mut run = sandbox.heddle("run --profile --lanes 16 -- sh -c");
    let output = run.arg("./saxpy; ./saxpy").output().unwrap();
    assert_eq!(text(output.stdout), "y[1000] = 2001\n".repeat(2));
    let table = text(output.stderr);
    let rows: Vec<Vec<&str>> =
        table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["kernel", "launches", "time", "build", "width"]);
    assert!(
        matches!(rows[1][..], ["saxpy", "2", _, "ms", build, "ms", "16"] if build != "0.000"),
        "{table}"
    );
    assert!(table.contains("Programs built: 2, in "), "{table}");
}
