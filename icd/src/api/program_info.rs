//! The queries of programs.

use std::ffi::c_void;

use heddle_runtime::compiler::ProgramKind;
use heddle_runtime::os::stack::on_own_stack;
use opencl_sys as cl;

use super::context::{device_list, find_device};
use super::device::Device;
use super::program::{Origin, Program};
use crate::ffi::{ClError, ClResult, Info, Kind, Out, ensure, locked};

/// Empty if there is none.
fn binary(program: &Program, device: &Device) -> Vec<u8> {
    let result = program.build_for(device).result;
    result.map(|built| on_own_stack(|| built.binary())).unwrap_or_default()
}

pub(crate) fn get_info(
    program: cl::cl_program,
    name: cl::cl_program_info,
    capacity: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> ClResult {
    let program = Program::get(program)?;
    let info = match name {
        cl::CL_PROGRAM_REFERENCE_COUNT => program.reference_count().into(),
        cl::CL_PROGRAM_CONTEXT => program.context.handle().into(),
        cl::CL_PROGRAM_NUM_DEVICES => (program.devices.len() as u32).into(),
        cl::CL_PROGRAM_DEVICES => device_list(&program.devices),
        cl::CL_PROGRAM_SOURCE => match &program.origin {
            Origin::Source(bytes) => Info::text(bytes),
            _ => Info::text(""),
        },
        cl::CL_PROGRAM_IL => match &program.origin {
            Origin::Il(bytes, _) => Info::list(bytes),
            Origin::Spirv(input, _) => Info::list(&locked(input).bytes),
            _ => Info::list::<u8>(&[]),
        },
        cl::CL_PROGRAM_BINARY_SIZES => {
            let sizes = program.devices.iter().map(|device| binary(&program, device).len());
            Info::list(&sizes.collect::<Vec<_>>())
        }
        cl::CL_PROGRAM_BINARIES => return write_binaries(&program, capacity, &value, &size),
        cl::CL_PROGRAM_NUM_KERNELS => program.executable()?.kernels().count().into(),
        cl::CL_PROGRAM_KERNEL_NAMES => {
            let executable = program.executable()?;
            let names: Vec<_> = executable.kernels().map(|it| it.info().name.clone()).collect();
            Info::text(names.join(";"))
        }
        cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.executable().map(|_| false.into())?
        }
        _ => return Err(ClError::unknown_query(name)),
    };
    info.write(capacity, &value, &size)
}

/// Here the user's array is an input: it says where each device's binary goes.
fn write_binaries(
    program: &Program,
    capacity: usize,
    value: &Out<c_void>,
    size: &Out<usize>,
) -> ClResult {
    let needed = program.devices.len() * size_of::<*mut u8>();
    ensure!(
        value.is_null() || capacity >= needed,
        CL_INVALID_VALUE,
        "param_value_size is {capacity}, and the pointers to the binaries take {needed} bytes"
    );
    if let Some(targets) = value.as_in().cast::<Out<u8>>().slice(program.devices.len()) {
        for (target, device) in targets.iter().zip(&program.devices) {
            target.set_all(binary(program, device));
        }
    }
    size.set(needed);
    Ok(())
}

pub(crate) fn get_build_info(
    program: cl::cl_program,
    device: cl::cl_device_id,
    name: cl::cl_program_build_info,
) -> ClResult<Info> {
    let program = Program::get(program)?;
    let device = find_device(&program.devices, device)?;
    let build = program.build_for(&device);
    let result = build.result.as_deref();
    Ok(match name {
        cl::CL_PROGRAM_BUILD_STATUS => build.status.into(),
        cl::CL_PROGRAM_BUILD_OPTIONS => Info::text(&build.options),
        cl::CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
        cl::CL_PROGRAM_BINARY_TYPE => Info::from(match result.map(|it| it.kind()) {
            None => cl::CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => cl::CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            result.map_or(0, |it| it.global_variable_bytes()).into()
        }
        _ => return Err(ClError::unknown_query(name)),
    })
}
