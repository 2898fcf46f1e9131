//! The commands that take a SPIR-V module.

use crate::Sandbox;

const SHIFT: &[u8] = include_bytes!("../spirv/command/shift.spv");

#[test]
fn a_module_is_built_and_explained_by_its_source_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("shift.spv", SHIFT);
    let ir = sandbox.succeeds("build shift.spv --emit ir");
    assert!(ir.contains("\"data\" \"int*\" pointer global"), "{ir}");
    sandbox.write("shift.ir", ir);
    sandbox.succeeds("build shift.ir");
    sandbox.write("command/shift.cl", include_str!("../spirv/command/shift.cl"));
    let explained = sandbox.succeeds("explain shift.spv");
    for part in ["--global 1048576 --local 256,", "4 |     tile[i] = data[", "^ i: id"] {
        assert!(explained.contains(part), "{explained}");
    }
}

#[test]
fn an_invalid_module_is_an_error_that_names_the_instruction() {
    let sandbox = Sandbox::new();
    sandbox.write("cut.spv", &SHIFT[..24]);
    let output = sandbox.heddle("build cut.spv").output().unwrap();
    let want = "error: OpCapability (instruction 1): the module ends within it\n\
        heddle: cannot build cut.spv\n";
    assert_eq!((output.status.code(), &*crate::text(output.stderr)), (Some(1), want));
}

#[test]
#[ignore = "needs z3, so `make test` runs it"]
fn a_race_is_reported_with_the_names_and_lines_of_the_source() {
    let sandbox = Sandbox::new();
    sandbox.write("shift.spv", SHIFT);
    let output =
        sandbox.heddle("verify --local_size=64 --num_groups=2 shift.spv").output().unwrap();
    let report = crate::text(output.stderr);
    assert_eq!(output.status.code(), Some(1), "{report}");
    for part in ["race on local 'tile[", "shift.cl:4:", "shift.cl:5:"] {
        assert!(report.contains(part), "{report}");
    }
}
