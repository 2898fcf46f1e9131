use std::path::Path;

use crate::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        paths.flat_map(|it| if it.is_dir() { files(&it) } else { vec![it] }).collect();
    all.sort();
    all
}

#[test]
#[ignore = "needs the system's loader, so `make test` runs it"]
fn the_loader_finds_it_until_it_is_uninstalled() {
    let sandbox = Sandbox::new();
    sandbox.write("vendors/other.icd", "libother.so\n");
    let before = files(&sandbox.path(""));
    let info = || stdout(sandbox.heddle("info").env("OCL_ICD_VENDORS", sandbox.path("vendors")));
    assert!(info().contains("does not find Heddle") && info().contains("heddle install --vendors"));

    for _ in 0..2 {
        sandbox.succeeds("install --vendors vendors");
    }
    assert!(info().contains("the system's finds Heddle"), "{}", info());

    sandbox.succeeds("uninstall --vendors vendors");
    assert_eq!(files(&sandbox.path("")), before);
    assert!(sandbox.succeeds("uninstall --vendors vendors").starts_with("Nothing to remove"));
}

#[test]
fn the_active_environment_is_the_default() {
    for (variable, marker, entry) in [
        ("CONDA_PREFIX", "conda-meta/history", "etc/OpenCL/vendors"),
        (
            "VIRTUAL_ENV",
            "lib/python3.12/site-packages/pyopencl/.libs/a.so",
            "lib/python3.12/site-packages/pyopencl/.libs",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(marker, "");
        let run = |words| stdout(sandbox.heddle(words).env(variable, sandbox.path("")));
        // This also shows that the commands below will stay in the sandbox.
        assert!(
            run("info").contains(&format!("{entry}/heddle.icd is missing; run `heddle install`"))
        );
        run("install");
        let named = std::fs::read_to_string(sandbox.path(entry).join("heddle.icd")).unwrap();
        assert_eq!(Path::new(named.trim_end()), sandbox.path("lib/heddle/libheddle_icd.so"));
        assert!(run("info").contains("registers this driver"));
        run("uninstall");
        assert_eq!(files(&sandbox.path("")), [sandbox.path(marker)]);
    }
}

#[test]
fn packages_with_another_loader_are_named() {
    let sandbox = Sandbox::new();
    let add = |path: &str, contents: &str| {
        sandbox.write(&format!("lib/python3.12/site-packages/{path}"), contents);
    };
    // The name lies across two of the pieces in which a library is read.
    add("linked/lib/lib_linked.so", &("x".repeat((1 << 20) - 4) + "OCL_ICD_VENDORS"));
    add("bundled.libs/libOpenCL-1a2b.so.1.0.0", "OCL_ICD_VENDORS");
    add("opens.cpython-312.so", "libOpenCL.so.1");
    add("plain/core.so", "libm.so.6");
    add("plain/notes.txt", "OCL_ICD_VENDORS");
    let named = "reach bundled, linked, opens; use `heddle run";
    assert!(sandbox.fails("install --env .").contains(named));
    add("pyopencl/.libs/libOpenCL-3c4d.so.1.0.0", "OCL_ICD_VENDORS");
    for _ in 0..2 {
        assert!(sandbox.succeeds("install --env .").contains(named));
    }
}

#[test]
fn what_others_wrote_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("vendors/heddle.icd", "/opt/libheddle_icd.so\n");
    sandbox.write("vendors/heddle/notes.txt", "mine");
    let before = files(&sandbox.path(""));
    assert!(sandbox.fails("install --vendors vendors").contains("registers another copy"));
    assert!(sandbox.succeeds("uninstall --vendors vendors").contains("Kept "));
    assert_eq!(files(&sandbox.path("")), before);
}

#[test]
fn a_bad_target_gets_one_line_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    sandbox.write("conda/conda-meta/history", "");
    sandbox.write("conda/etc", "");
    let before = files(&sandbox.path(""));
    assert_eq!(sandbox.fails("install --vendors file/x"), "cannot create file/x: not a directory");
    assert!(sandbox.fails("install --env conda").ends_with("heddle.icd: not a directory"));
    assert!(sandbox.fails("install --env .").contains("install pyopencl"));
    assert!(sandbox.fails("install --env missing").starts_with("cannot open missing"));
    assert_eq!(files(&sandbox.path("")), before);
}
