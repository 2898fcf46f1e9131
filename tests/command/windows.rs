//! What differs on Windows. These leave the registry alone.

use crate::*;

#[test]
fn the_loader_is_told_of_the_driver() {
    let output = Sandbox::new().heddle("run --lanes 4 -- cmd /c set").output().unwrap();
    let variables = text(output.stdout);
    let value = |name| variables.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    assert_eq!(value("HEDDLE_LANES="), "4");
    let platform = heddle_kernels::host::cl::Platform::load(value("OCL_ICD_FILENAMES=")).unwrap();
    assert_eq!(platform.info(heddle_kernels::host::cl::sys::CL_PLATFORM_NAME).unwrap(), "Heddle");
    assert!(text(output.stderr).contains("never loaded the driver"));
}

#[test]
fn the_status_is_the_programs() {
    let status = |words: &str| Sandbox::new().heddle(words).output().unwrap().status.code();
    assert_eq!(status("run -- cmd /c exit 42"), Some(42));
    assert_eq!(status("run --profile -- cmd /c exit 70000"), Some(70_000));
    assert_eq!(status("run -- missing"), Some(127));
}

#[test]
fn folders_cannot_hold_a_registration() {
    let sandbox = Sandbox::new();
    for words in ["install --vendors new", "install --env .", "uninstall --vendors ."] {
        assert!(sandbox.fails(words).starts_with("this system's loader reads no folders"));
    }
    assert!(!sandbox.path("new").exists());
}
