//! Programs from SPIR-V.

use crate::client::*;
use crate::programs::{compile, link, load, save};

const SPECIAL: &[u8] = include_bytes!("../../../tests/spirv/api/special.spv");

fn from_il(client: &Client, module: &[u8]) -> Result<Handle, i32> {
    create!(clCreateProgramWithIL(client.context, input(module), module.len()))
}

fn specialize<T>(program: Handle, id: u32, value: T) -> i32 {
    cl!(clSetProgramSpecializationConstant(program, id, size_of::<T>(), input(&value)))
}

/// What the kernel makes of 100.
fn result(client: &Client, program: Handle) -> i32 {
    let kernel = kernel_of(program);
    let result = client.run(kernel, &[100])[0];
    ok!(clReleaseKernel(kernel));
    result
}

fn built(client: &Client, program: Handle) -> i32 {
    assert_eq!(build(program, ""), CL_SUCCESS, "{}", log(program));
    result(client, program)
}

#[test]
fn the_device_lists_its_versions() {
    let versions = text!(clGetDeviceInfo(device(), CL_DEVICE_IL_VERSION));
    assert_eq!(
        versions,
        "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4 SPIR-V_1.5 SPIR-V_1.6"
    );
    assert!(!cl!(clGetExtensionFunctionAddress(c"clCreateProgramWithILKHR".as_ptr())).is_null());
}

#[test]
fn the_device_lists_its_extensions_and_capabilities() {
    let (mut names, mut size) = ([null::<std::ffi::c_char>(); 100], 0);
    ok!(clGetDeviceInfo(
        device(),
        CL_DEVICE_SPIRV_EXTENSIONS,
        800,
        output(&mut names),
        &raw mut size
    ));
    let mut names = names[..size / 8].iter().map(|&name| unsafe { std::ffi::CStr::from_ptr(name) });
    assert!(names.any(|name| name == c"SPV_KHR_uniform_group_instructions"));
    let mut numbers = [0_u32; 100];
    ok!(clGetDeviceInfo(
        device(),
        CL_DEVICE_SPIRV_CAPABILITIES,
        400,
        output(&mut numbers),
        null_mut()
    ));
    let [kernel, pipes] = [6, 17];
    assert!(numbers.contains(&kernel) && !numbers.contains(&pipes));
}

#[test]
fn a_module_may_have_either_byte_order() {
    let client = Client::new();
    let swapped: Vec<u8> = SPECIAL.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    for module in [SPECIAL, &swapped] {
        let (program, mut back) = (from_il(&client, module).unwrap(), vec![0; module.len()]);
        assert_eq!(built(&client, program), 208);
        ok!(clGetProgramInfo(
            program,
            CL_PROGRAM_IL,
            back.len(),
            output(&mut back[..]),
            null_mut()
        ));
        assert_eq!(back, module);
    }
}

#[test]
fn specialization_holds_for_later_builds_and_their_binaries() {
    let client = Client::new();
    let program = from_il(&client, SPECIAL).unwrap();
    assert_eq!(specialize(program, 3, 1_i32), CL_INVALID_SPEC_ID);
    assert_eq!(specialize(program, 1, 1_i64), CL_INVALID_VALUE);
    assert_eq!(specialize(client.source("int x;"), 1, 1_i32), CL_INVALID_PROGRAM);
    assert_eq!(specialize(program, 1, 5_i32), CL_SUCCESS);
    assert_eq!(built(&client, program), 220);
    assert_eq!(specialize(program, 2, 0_u8), CL_SUCCESS);
    assert_eq!(built(&client, load(&client, &save(program)).unwrap()), 220);
    assert_eq!(built(&client, program), 0);
}

#[test]
fn a_definition_in_opencl_c_replaces_a_link_once_one() {
    let client = Client::new();
    let object = from_il(&client, SPECIAL).unwrap();
    ok!(clCompileProgram(object, 0, null(), null(), 0, null(), null_mut(), None, null_mut()));
    assert_eq!(result(&client, link(&client, c"", &[object]).unwrap()), 208);
    let other = compile(&client, "int scale(int x) { return 3 * x; }");
    assert_eq!(result(&client, link(&client, c"", &[object, other]).unwrap()), 308);
}

#[test]
fn damage_fails_the_creation_or_the_build() {
    let client = Client::new();
    assert_eq!(from_il(&client, &SPECIAL[..24]), Err(CL_INVALID_VALUE));
    assert!(client.reports.lock().unwrap()[0].contains("OpCapability (instruction 1)"));
    // Its `OpMemoryModel` says `Physical32`.
    let mut narrow = SPECIAL.to_vec();
    let model = narrow.windows(4).position(|word| word == [14, 0, 3, 0]).unwrap();
    narrow[model + 4] = 1;
    let program = from_il(&client, &narrow).unwrap();
    assert_eq!(build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    let want = "the device needs Physical64 addressing, not Physical32\n";
    assert!(log(program).starts_with("error: OpMemoryModel") && log(program).ends_with(want));
}

/// Never regenerate this file: it stands for what users have stored.
#[test]
fn a_binary_of_format_version_1_with_spirv_loads_and_runs() {
    let client = Client::new();
    let program = load(&client, include_bytes!("../fixtures/v1-spirv.bin")).unwrap();
    assert_eq!(built(&client, program), 220);
}
