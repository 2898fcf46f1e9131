//! Building, linking and binaries.

use std::ffi::CStr;

use crate::client::*;

const MAIN: &str = "#include \"scale.h\"
    extern constant int table[];
    kernel void k(global int *a) { int i = get_global_id(0); a[i] = scale(a[i]) + table[i]; }";
const HELPER: &str = "constant int factor = 3;
    constant int table[] = {100, 200};
    int scale(int x) { return x * factor; }";

pub fn compile(client: &Client, source: &str) -> Handle {
    let (program, header) = (client.source(source), client.source("int scale(int x);"));
    let mut name = c"scale.h".as_ptr();
    let (headers, names) = (&raw const header, &raw mut name);
    let code =
        cl!(clCompileProgram(program, 0, null(), null(), 1, headers, names, None, null_mut()));
    assert_eq!(code, CL_SUCCESS, "{}", log(program));
    program
}

/// An error is the log.
pub fn link(client: &Client, options: &CStr, inputs: &[Handle]) -> Result<Handle, String> {
    let (mut code, count, inputs) = (0, inputs.len() as u32, inputs.as_ptr());
    let (context, options, out) = (client.context, options.as_ptr(), &raw mut code);
    let program =
        cl!(clLinkProgram(context, 0, null(), options, count, inputs, None, null_mut(), out));
    assert!([CL_SUCCESS, CL_LINK_PROGRAM_FAILURE].contains(&code));
    if code == CL_SUCCESS { Ok(program) } else { Err(log(program)) }
}

pub fn save(program: Handle) -> Vec<u8> {
    let mut binary = vec![0; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))];
    let mut to = binary.as_mut_ptr();
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, output(&mut to), null_mut()));
    binary
}

pub fn load(client: &Client, binary: &[u8]) -> Result<Handle, i32> {
    let (device, length, mut bytes) = (device(), binary.len(), binary.as_ptr());
    let (devices, lengths, binaries) = (&raw const device, &raw const length, &raw mut bytes);
    create!(clCreateProgramWithBinary(client.context, 1, devices, lengths, binaries, null_mut()))
}

#[test]
fn a_failed_build_has_a_log_each_time() {
    let client = Client::new();
    let program = client.source("kernel void k(global int *a) {\n  a[0] = 1 + ;\n}");
    for _ in 0..2 {
        assert_eq!(build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        assert!(log(program).starts_with("program.cl:2:14: error:"), "{}", log(program));
    }
    assert_eq!(create!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    assert_eq!(build(program, "-cl-nonsense"), CL_INVALID_BUILD_OPTIONS);
}

#[test]
fn a_program_is_rebuilt_only_without_kernels() {
    let client = Client::new();
    let program = client.program("kernel void k(global int *a) { a[0] = N; }\0", "-DN=1");
    let kernel = kernel_of(program);
    assert_eq!(build(program, "-DN=2"), CL_INVALID_OPERATION);
    assert_eq!(client.run(kernel, &[0]), [1]);
    ok!(clReleaseKernel(kernel));
    assert_eq!(build(program, "-DN=2"), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(program), &[0]), [2]);
}

#[test]
fn objects_and_libraries_link_also_through_binaries() {
    let client = Client::new();
    let library = link(&client, c"-create-library", &[compile(&client, HELPER)]).unwrap();
    let inputs = [compile(&client, MAIN), library].map(|it| load(&client, &save(it)).unwrap());
    let linked = link(&client, c"", &inputs).unwrap();
    assert_eq!(client.run(kernel_of(linked), &[1, 2]), [103, 206]);
    let loaded = load(&client, &save(linked)).unwrap();
    assert_eq!(build(loaded, ""), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(loaded), &[1, 2]), [103, 206]);
}

#[test]
fn link_errors_name_the_symbol() {
    let client = Client::new();
    let error = |others: &[&str]| {
        let inputs: Vec<_> =
            [&[MAIN], others].concat().iter().map(|it| compile(&client, it)).collect();
        link(&client, c"", &inputs).unwrap_err()
    };
    assert!(error(&[]).contains("'scale' is used by 'k' but defined in no unit"));
    assert!(error(&["int scale(int x) { return x; }"]).contains("'table' is used by 'k'"));
    assert!(error(&[HELPER, HELPER]).contains("is defined in more than one unit"));
    assert!(error(&["float scale(float x) { return x; }"]).contains("'scale' is declared with"));
    let circle = [
        "int back(int x); int scale(int x) { return back(x); }",
        "int scale(int x); int back(int x) { return scale(x); }",
    ];
    assert!(error(&circle).contains("recursion"));
}

#[test]
fn any_damage_to_a_binary_is_noticed() {
    let client = Client::new();
    let binary = save(client.program("kernel void k(global int *a) { a[0] = 5; }", ""));
    for at in 0..binary.len() {
        let mut changed = binary.clone();
        changed[at] ^= 1;
        assert_eq!(load(&client, &changed), Err(CL_INVALID_BINARY));
        assert_eq!(load(&client, &binary[..at.max(1)]), Err(CL_INVALID_BINARY));
    }
}

/// Never regenerate these files: they stand for what users have stored.
#[test]
fn binaries_of_format_version_1_load_and_run() {
    let client = Client::new();
    let built = load(&client, include_bytes!("../fixtures/v1-built.bin")).unwrap();
    assert_eq!(build(built, ""), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(built), &[4, 9]), [52, 53]);

    let object = load(&client, include_bytes!("../fixtures/v1-object.bin")).unwrap();
    let library = load(&client, include_bytes!("../fixtures/v1-library.bin")).unwrap();
    let linked = link(&client, c"", &[object, library]).unwrap();
    assert_eq!(client.run(kernel_of(linked), &[1, 2]), [103, 206]);

    let from_ir = load(&client, include_bytes!("../fixtures/v1-ir.bin")).unwrap();
    assert_eq!(build(from_ir, ""), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(from_ir), &[0]), [7]);
}

#[test]
fn ir_text_is_an_intermediate_language() {
    let client = Client::new();
    let from_text =
        |text: &str| create!(clCreateProgramWithIL(client.context, input(text), text.len()));
    let text = "func @k(%a: ptr.global) {\n store i32 %a, 7\n return\n}\n\
        kernel \"k\" @k {\n \"a\" \"int*\" pointer global\n}\n";
    let program = from_text(text).unwrap();
    assert_eq!(build(program, ""), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(program), &[0]), [7]);
    assert_eq!(from_text(&text.replace("store", "stow")), Err(CL_INVALID_VALUE));
    assert!(client.reports.lock().unwrap()[0].contains("2:2"));
}

#[test]
fn program_scope_variables_last_between_launches_of_one_program() {
    let client = Client::new();
    let source = "global int counts[2] = {0, 10};
        global int *global counter = &counts[1];
        kernel void k(global int *a) { a[0] = ++*counter; }";
    let [first, second] = [(); 2].map(|()| client.program(source, "-cl-std=CL3.0"));
    let next = |program| client.run(kernel_of(program), &[0])[0];
    assert_eq!([next(first), next(first), next(second)], [11, 12, 11]);
}
