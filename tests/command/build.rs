use heddle_compiler::Annotations;
use heddle_runtime::Program;

use super::*;

/// The system's own words for a failure, which depend on the system and its language.
fn reason<T: std::fmt::Debug>(result: std::io::Result<T>) -> String {
    let text = result.unwrap_err().to_string().to_lowercase();
    text.split_once(" (os error").unwrap().0.into()
}

#[test]
fn bad_input_gets_one_line() {
    let sandbox = Sandbox::new();
    sandbox.write("scale.cl", SCALE);
    sandbox.write("folder/empty.cl", "");
    sandbox.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    sandbox.write("wide.cl", b"\xff\xfek\0");
    sandbox.write("bad.ir", "\nnonsense");
    let missing = reason(std::fs::read(sandbox.path("missing.cl")));
    for (arguments, message) in [
        ("missing.cl", &*format!("cannot read missing.cl: {missing}")),
        ("folder", "folder is a folder, but not one from `heddle run --capture`"),
        ("picture.png", "picture.png is a binary file, not OpenCL C, SPIR-V or IR text"),
        ("wide.cl", "wide.cl is in UTF-16; save it as UTF-8"),
        ("bad.ir", "bad.ir:2:1: "),
        ("folder/empty.cl", "folder/empty.cl has no kernel"),
        ("scale.cl --kernel shift", "scale.cl has no kernel 'shift'; it has scale"),
        ("scale.cl -cl-fast", "unknown option '-cl-fast'"),
        ("scale.cl --arg m=1", "there is no integer argument 'm'"),
        ("scale.cl --arg n=4294967296", "4294967296 does not fit the argument 'n'"),
        ("scale.cl --global 10 --local 3", "for kernel 'scale', the local size 3 does not divide"),
    ] {
        for command in ["build --emit asm", "explain"] {
            let line = sandbox.fails(&format!("{command} {arguments}"));
            assert!(line.starts_with(message), "{line}");
        }
    }
    let unwritable = sandbox.fails("build scale.cl --emit ir -o scale.cl/out");
    let no_folder = reason(std::fs::write(sandbox.path("scale.cl").join("out"), ""));
    assert_eq!(unwritable, format!("cannot write scale.cl/out: {no_folder}"));
    let in_the_way = reason(std::fs::create_dir_all(sandbox.path("scale.cl").join("x")));
    assert_eq!(
        sandbox.fails("demo -o scale.cl/x"),
        format!("cannot create scale.cl/x: {in_the_way}")
    );
    assert!(sandbox.fails("build scale.cl --emit ir -o ./scale.cl").contains("is the input"));
    assert_eq!(std::fs::read_to_string(sandbox.path("scale.cl")).unwrap(), SCALE);
}

#[test]
fn options_reach_the_front_end() {
    let sandbox = Sandbox::new();
    sandbox.write("my headers/far.h", "#include \"near.h\"\n");
    sandbox.write("my headers/near.h", "#define FOUND 1\n");
    sandbox.write(
        "a.cl",
        "#include <far.h>\n\
         _Static_assert(FOUND && SUM == 3 && sizeof(TEXT) == 4 && __FAST_RELAXED_MATH__, \"\");\n\
         _Static_assert(__OPENCL_C_VERSION__ == 300, \"\");\n",
    );
    let mut build = sandbox.heddle("build -cl-std=CL3.0 a.cl -cl-fast-relaxed-math -Werror -w -g");
    assert_eq!(stdout(build.args(["-I", "my headers", "-DSUM=1 + 2", "-D", "TEXT=\"a b\""])), "");
}

#[test]
fn piped_diagnostics_are_plain() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", "kernel void k() {\n    oops = 1;\n}\n");
    let output = sandbox.heddle("build a.cl").output().unwrap();
    let log = text(output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(log.starts_with("a.cl:2:5: error: ") && !log.contains('\x1b'), "{log}");
}

#[test]
fn each_stage_is_written() {
    let sandbox = Sandbox::new();
    // As a Windows editor saves it, and as a dump of a C string ends.
    sandbox.write("scale.cl", format!("\u{feff}{}\0", SCALE.replace('\n', "\r\n")));
    sandbox
        .write("SCALE.IR", sandbox.succeeds("build scale.cl --emit ir -o -").replace('\n', "\r"));
    sandbox.succeeds("build SCALE.IR --emit binary -o scale.bin");
    let binary = std::fs::read(sandbox.path("scale.bin")).unwrap();
    assert!(Program::from_binary(&binary, Annotations::Drop).unwrap().kernel("scale").is_some());
    for file in ["scale.cl", "SCALE.IR", "scale.bin"] {
        let flags = "--backend cranelift --lanes 8";
        let vector_ir = sandbox.succeeds(&format!("build {file} --emit vector-ir {flags}"));
        assert!(vector_ir.contains("mul i32x8"), "{vector_ir}");
    }
    assert!(sandbox.succeeds("build scale.cl --emit asm").contains("mul"));
}
