//! Kernels under gdb and perf, and the lines in messages and in assembly.

use crate::*;

const STEPPING: &str = "-g -cl-opt-disable";
const KERNEL: &str = "\
typedef struct Node { int weight; float2 at; struct Node *next; } Node;
constant int table[3] = {10, 20, 30};

int scaled(int value, int by) {
    int product = value * by;
    if (product > 4)
        return 0;
    return product + table[1];
}

kernel void k(global int *a, int n) {
    local int tile[8];
    int i = get_global_id(0), l = get_local_id(0);
    Node node = {i, (float2)(1.5f, sin(0.0f)), 0};
    node.next = &node;
    int sum = 0;
    for (int j = 0; j < n; j++) {
        int i = j + 1;
        sum += scaled(i, 2);
    }
    tile[l] = sum + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = tile[7 - l] + sum;
}
";

/// What gdb prints for these commands, and then the program. `heddle` is its first words.
fn gdb(heddle: &str, source: &str, options: &str, commands: &[&str]) -> String {
    let sandbox = Sandbox::with_program("file");
    let mut command = sandbox.heddle(&format!("{heddle} -- gdb -q -batch"));
    for line in ["set breakpoint pending on"].iter().chain(commands) {
        command.args(["-ex", line]);
    }
    let output = command.args(["--args", "./file", source, options]).output().unwrap();
    text(output.stdout) + &text(output.stderr)
}

#[track_caller]
fn assert_in_order(printed: &str, parts: &[&str]) {
    let mut rest = printed;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {printed}")).1;
    }
}

#[test]
#[ignore = "needs gdb and the system's loader, so `make test` runs it"]
fn a_breakpoint_shows_calls_variables_and_ids() {
    let commands = [
        "break scaled if __global_id[0] == 13",
        "run",
        "backtrace",
        "print table",
        "up",
        "print i",
        "print *node.next",
        "print __local_id",
        "print __group_id[0]",
        "print a[n]",
    ];
    assert_in_order(
        &gdb("run", KERNEL, STEPPING, &commands),
        &[
            "#0  scaled (value=1, by=2) at ",
            "program.cl:5\n#1  k (a=0x",
            ", n=3) at ",
            "program.cl:19\n#2 ",
            "heddle",
            "$1 = {10, 20, 30}",
            "$2 = 1\n",
            "$3 = {weight = 13, at = {x = 1.5, y = 0}, next = 0x",
            "$4 = {5, 0, 0}",
            "$5 = 1\n",
            // The first group has stored it.
            "$6 = 96\n",
        ],
    );
}

#[test]
#[ignore = "needs gdb and the system's loader, so `make test` runs it"]
fn steps_follow_the_statements() {
    let mut commands = vec!["tbreak k", "run"];
    commands.extend(["next"; 9]);
    commands.extend(["step"; 9]);
    let printed = gdb("run", KERNEL, STEPPING, &commands);
    let lines = printed.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok());
    assert_eq!(
        lines.collect::<Vec<u32>>(),
        [13, 14, 15, 16, 17, 18, 19, 17, 18, 19, 5, 6, 8, 17, 18, 19, 5, 6, 7],
        "{printed}"
    );
}

#[test]
#[ignore = "needs gdb and the system's loader, so `make test` runs it"]
fn variables_outlive_a_barrier_and_can_be_changed() {
    let commands =
        ["break program.cl:23 if i == 5", "run", "print tile", "set var sum = 1000", "continue"];
    let printed = gdb("run", KERNEL, STEPPING, &commands);
    assert_in_order(&printed, &["$1 = {46, 47, 48, 49, 50, 51, 52, 53}"]);
    assert!(printed.lines().any(|line| line == "1048"), "{printed}");
}

/// The optimizer copies code that follows more than one barrier, and runs sub-groups as vectors.
#[test]
#[ignore = "needs gdb and the system's loader, so `make test` runs it"]
fn a_breakpoint_is_hit_once_for_each_work_item() {
    let looping = "kernel void k(global int *a, int n) {
        for (int j = 0; j < n; j++) {
            a[get_global_id(0)] += j;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
    }";
    let voting = "kernel void k(global int *a, int n) {
        int sum = sub_group_reduce_add(a[get_global_id(0)]);
        if (get_global_id(0) % 4 == 1)
            a[get_global_id(0)] = sum;
    }";
    for (source, line, hits) in [(looping, 3, 48), (voting, 4, 4)] {
        let place = format!("break program.cl:{line}");
        let commands = [&*place, "ignore 1 1000", "run", "info breakpoints"];
        let printed = gdb("run", source, &format!("{STEPPING} -cl-std=CL3.0"), &commands);
        assert_in_order(&printed, &[&format!("already hit {hits} times")]);
    }
}

#[test]
#[ignore = "needs gdb and the system's loader, so `make test` runs it"]
fn optimized_code_has_lines_and_a_finding_stops_on_its_own() {
    let source = |index: &str| {
        format!("kernel void k(global int *a, int n) {{\n a[0] = n;\n a[{index}] = n;\n}}")
    };
    let wild = gdb("run", &source("(long)n << 44"), "-g", &["run", "backtrace"]);
    assert_in_order(&wild, &["SIGSEGV", "#0 ", "k () at ", "program.cl:3\n#1 ", "heddle"]);
    let found = gdb("check --stop", &source("16"), "", &["run", "backtrace"]);
    assert_in_order(&found, &["SIGTRAP", " in k", "program.cl:3\n"]);
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn a_wild_access_names_its_line() {
    let sandbox = Sandbox::with_program("file");
    let source = "int peek(global int *a, long at) {
        return a[at];
    }
    kernel void k(global int *a, int n) {
        a[get_global_id(0)] += peek(a, ((long)n << 44) + get_global_id(0));
    }";
    for flags in ["--lanes 1", "--lanes 16", "--backend cranelift"] {
        let output =
            sandbox.heddle(&format!("run {flags} ./file")).args([source, ""]).output().unwrap();
        let message = text(output.stderr);
        assert!(message.ends_with(", in program.cl:2; `heddle check` tells more\n"), "{message}");
    }
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn perf_gets_a_name_for_each_line() {
    let sandbox = Sandbox::with_program("file");
    let script = r#"echo $$; exec ./file "$0" "" >/dev/null"#;
    let mut run = sandbox.heddle("run -- sh -c");
    let process = stdout(run.args([script, KERNEL]).env("HEDDLE_PERF", "lines"));
    let path = format!("/tmp/perf-{}.map", process.trim());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(map.contains(" k program.cl:21\n") && map.contains(" k program.cl:23\n"), "{map}");
}

#[test]
fn assembly_has_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", "kernel void k(global float *a) {\n float x = a[get_global_id(0)];\n a[get_global_id(0)] = sqrt(x);\n}");
    let assembly = sandbox.succeeds("build a.cl --emit asm");
    assert_in_order(&assembly, &["; a.cl:2\n", "; a.cl:3\n"]);
}

#[test]
fn the_ir_of_a_build_for_stepping_reads_back() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", KERNEL);
    sandbox.succeeds(&format!("build a.cl {STEPPING} --emit ir -o a.ir"));
    sandbox.succeeds("build a.ir --emit asm");
}
