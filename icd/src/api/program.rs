//! Creating, compiling, linking and building programs.
//!
//! All devices of a context are one machine, so a program has one build for all of them.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use heddle_runtime::compiler::front::{Options, Source};
use heddle_runtime::compiler::{self, BuildError, ProgramKind, SpirvInput, spirv};
use opencl_sys as cl;

use super::context::{Callback, Context, find_device};
use super::device::Device;
use super::kind;
use crate::ffi::{ClError, ClResult, In, Kind, Out, Ref, UserData, ensure, locked};

/// What diagnostics call a program's own text.
const SOURCE_NAME: &str = "program.cl";
const SPIRV_NAME: &str = "program.spv";

pub(crate) enum Origin {
    Source(Vec<u8>),
    /// IR text, and the object that it makes.
    Il(Vec<u8>, compiler::Program),
    /// A module, and the size of each of its specialization constants.
    Spirv(Mutex<SpirvInput>, BTreeMap<u32, usize>),
    Binary(compiler::Program),
    Link,
}

pub(crate) struct Build {
    pub status: cl::cl_build_status,
    pub options: String,
    pub log: String,
    pub result: Option<compiler::Program>,
}

pub(crate) struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    pub origin: Origin,
    pub build: Mutex<Build>,
    /// How many kernel objects there are of it.
    pub kernels: AtomicUsize,
}

kind!(Program, cl::CL_INVALID_PROGRAM);

/// The error codes that tell building, compiling and linking apart.
struct Step {
    bad_options: cl::cl_int,
    failure: cl::cl_int,
}

const BUILD: Step =
    Step { bad_options: cl::CL_INVALID_BUILD_OPTIONS, failure: cl::CL_BUILD_PROGRAM_FAILURE };
const COMPILE: Step =
    Step { bad_options: cl::CL_INVALID_COMPILER_OPTIONS, failure: cl::CL_COMPILE_PROGRAM_FAILURE };
const LINK: Step =
    Step { bad_options: cl::CL_INVALID_LINKER_OPTIONS, failure: cl::CL_LINK_PROGRAM_FAILURE };

impl Program {
    fn new(context: Ref<Context>, devices: &[Ref<Device>], origin: Origin) -> Self {
        let devices = if devices.is_empty() { &context.devices } else { devices }.to_vec();
        let result = if let Origin::Binary(loaded) = &origin { Some(loaded.clone()) } else { None };
        let (options, log) = Default::default();
        let build = Mutex::new(Build { status: cl::CL_BUILD_NONE, options, log, result });
        Self { context, devices, origin, build, kernels: AtomicUsize::new(0) }
    }

    /// The binary of an executable needs no build.
    pub fn executable(&self) -> ClResult<compiler::Program> {
        let build = locked(&self.build);
        let usable = |result: &&compiler::Program| {
            build.status != cl::CL_BUILD_IN_PROGRESS && result.kind() == ProgramKind::Executable
        };
        Ok(build.result.as_ref().filter(usable).ok_or(cl::CL_INVALID_PROGRAM_EXECUTABLE)?.clone())
    }

    /// Records `work` as the program's build. Other threads may query the program meanwhile.
    fn run(
        &self,
        step: &Step,
        options: &str,
        work: impl FnOnce() -> Result<compiler::Program, BuildError>,
    ) -> ClResult {
        {
            let mut build = locked(&self.build);
            let in_use = self.kernels.load(Ordering::Relaxed) > 0;
            ensure(!in_use && build.status != cl::CL_BUILD_IN_PROGRESS, cl::CL_INVALID_OPERATION)?;
            build.status = cl::CL_BUILD_IN_PROGRESS;
        }
        let (log, result) = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(built)) => (built.log().to_string(), Ok(built)),
            Ok(Err(error @ BuildError::Options(_))) => (error.to_string(), Err(step.bad_options)),
            Ok(Err(error)) => (error.to_string(), Err(step.failure)),
            Err(_) => ("error: a bug in Heddle ended the build\n".into(), Err(step.failure)),
        };
        let outcome = result.as_ref().map(|_| ()).map_err(|&code| ClError(code));
        if outcome.is_err() {
            self.context.runtime.explain(log.trim_end());
        }
        let status = if outcome.is_ok() { cl::CL_BUILD_SUCCESS } else { cl::CL_BUILD_ERROR };
        *locked(&self.build) = Build { status, options: options.into(), log, result: result.ok() };
        outcome
    }
}

/// Builds are over when their call returns, so the callback is called just before that.
struct Notify(Option<Callback>, UserData);

impl Notify {
    fn new(callback: Option<Callback>, data: UserData) -> ClResult<Self> {
        ensure(callback.is_some() || data.get().is_null(), cl::CL_INVALID_VALUE)?;
        Ok(Self(callback, data))
    }

    fn after(self, step: &Step, outcome: ClResult, program: cl::cl_program) -> ClResult {
        if let Some(callback) = self.0
            && (outcome.is_ok() || outcome == Err(ClError(step.failure)))
        {
            // SAFETY: the user gave both for this call.
            unsafe { callback(program, self.1.get()) };
        }
        outcome
    }
}

fn read_devices(
    among: &[Ref<Device>],
    count: cl::cl_uint,
    list: In<cl::cl_device_id>,
) -> ClResult<Vec<Ref<Device>>> {
    list.list(count, cl::CL_INVALID_VALUE)?.iter().map(|&id| find_device(among, id)).collect()
}

pub(crate) fn create_with_source(
    context: cl::cl_context,
    count: cl::cl_uint,
    strings: In<*const c_char>,
    lengths: In<usize>,
) -> ClResult<cl::cl_program> {
    let context = Context::get(context)?;
    ensure(count > 0, cl::CL_INVALID_VALUE)?;
    let lengths = lengths.slice(count as usize);
    let mut source = Vec::new();
    for (index, string) in strings.pointers().list(count, cl::CL_INVALID_VALUE)?.iter().enumerate()
    {
        let piece = match lengths.map_or(0, |lengths| lengths[index]) {
            0 => string.c_bytes(),
            length => string.cast().slice(length),
        };
        let mut piece = piece.ok_or(cl::CL_INVALID_VALUE)?;
        // Many programs count the final NUL in the length.
        while let [rest @ .., 0] = piece {
            piece = rest;
        }
        source.try_reserve(piece.len()).or(Err(cl::CL_OUT_OF_HOST_MEMORY))?;
        source.extend_from_slice(piece);
    }
    Ok(Program::new(context, &[], Origin::Source(source)).publish())
}

pub(crate) fn create_with_il(
    context: cl::cl_context,
    il: In<c_void>,
    length: usize,
) -> ClResult<cl::cl_program> {
    let context = Context::get(context)?;
    let il = il.bytes(length).filter(|il| !il.is_empty()).ok_or(cl::CL_INVALID_VALUE)?;
    let origin = read_il(il).map_err(|problem| {
        context.runtime.report(problem.trim_end());
        cl::CL_INVALID_VALUE
    })?;
    Ok(Program::new(context, &[], origin).publish())
}

/// What lies within the instructions of SPIR-V is checked by the build, which has a log.
fn read_il(il: &[u8]) -> Result<Origin, String> {
    if spirv::is_spirv(il) {
        let binary =
            spirv::Binary::parse(il).map_err(|error| format!("invalid SPIR-V: {error}"))?;
        let input = SpirvInput { name: SPIRV_NAME.into(), bytes: il.into(), ..Default::default() };
        return Ok(Origin::Spirv(Mutex::new(input), binary.specialization_sizes()));
    }
    let text = str::from_utf8(il).or(Err("the module is neither SPIR-V nor IR text"))?;
    let object = compiler::Program::compile_ir(text.trim_end_matches('\0'));
    Ok(Origin::Il(il.to_vec(), object.map_err(|error| format!("invalid IR text: {error}"))?))
}

pub(crate) fn create_with_binary(
    context: cl::cl_context,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    lengths: In<usize>,
    binaries: In<*const u8>,
    statuses: Out<cl::cl_int>,
) -> ClResult<cl::cl_program> {
    let context = Context::get(context)?;
    ensure(count > 0, cl::CL_INVALID_VALUE)?;
    let devices = read_devices(&context.devices, count, devices)?;
    let lengths = lengths.list(count, cl::CL_INVALID_VALUE)?;
    let binaries = binaries.pointers().list(count, cl::CL_INVALID_VALUE)?;
    let load = |(binary, &length): (&In<u8>, &usize)| {
        let bytes = binary.slice(length).filter(|it| !it.is_empty()).ok_or(cl::CL_INVALID_VALUE)?;
        compiler::Program::from_binary(bytes).map_err(|error| {
            context.runtime.explain(&error.to_string());
            cl::CL_INVALID_BINARY
        })
    };
    let loaded: Vec<_> = binaries.iter().zip(lengths).map(load).collect();
    statuses.set_all(loaded.iter().map(|it| *it.as_ref().err().unwrap_or(&cl::CL_SUCCESS)));
    let first = loaded.into_iter().collect::<Result<Vec<_>, _>>()?.swap_remove(0);
    Ok(Program::new(context, &devices, Origin::Binary(first)).publish())
}

/// The device has no built-in kernels, so every name is invalid.
pub(crate) fn create_with_built_in_kernels(
    context: cl::cl_context,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    _names: In<c_char>,
) -> ClResult<cl::cl_program> {
    read_devices(&Context::get(context)?.devices, count, devices)?;
    Err(cl::CL_INVALID_VALUE.into())
}

pub(crate) fn build(
    handle: cl::cl_program,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    options: In<c_char>,
    callback: Option<Callback>,
    data: UserData,
) -> ClResult {
    let program = Program::get(handle)?;
    read_devices(&program.devices, count, devices)?;
    let notify = Notify::new(callback, data)?;
    let options = options.text().unwrap_or_default();
    let outcome = match &program.origin {
        Origin::Source(bytes) => program.run(&BUILD, &options, || {
            compiler::Program::build(Source { name: SOURCE_NAME, bytes }, &options)
        }),
        Origin::Spirv(input, _) => program.run(&BUILD, &options, || {
            let input = locked(input).clone();
            compiler::Program::build_spirv(input, &options)
        }),
        Origin::Il(_, object) | Origin::Binary(object) => program.run(&BUILD, &options, || {
            Options::parse(&options)?;
            object.to_executable()
        }),
        Origin::Link => Err(cl::CL_INVALID_OPERATION.into()),
    };
    notify.after(&BUILD, outcome, handle)
}

pub(crate) fn compile(
    handle: cl::cl_program,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    options: In<c_char>,
    header_count: cl::cl_uint,
    headers: In<cl::cl_program>,
    header_names: In<*const c_char>,
    callback: Option<Callback>,
    data: UserData,
) -> ClResult {
    let program = Program::get(handle)?;
    read_devices(&program.devices, count, devices)?;
    let notify = Notify::new(callback, data)?;
    let options = options.text().unwrap_or_default();
    let names = header_names.pointers().list(header_count, cl::CL_INVALID_VALUE)?;
    let mut named = Vec::new();
    for (name, &header) in names.iter().zip(headers.list(header_count, cl::CL_INVALID_VALUE)?) {
        named.push((name.text().ok_or(cl::CL_INVALID_VALUE)?, Program::get(header)?));
    }
    let headers = named.iter().map(|(name, header)| match &header.origin {
        Origin::Source(bytes) => Ok(Source { name, bytes }),
        _ => Err(cl::CL_INVALID_OPERATION),
    });
    let headers = headers.collect::<Result<Vec<_>, _>>()?;
    let outcome = match &program.origin {
        Origin::Source(bytes) => program.run(&COMPILE, &options, || {
            compiler::Program::compile(Source { name: SOURCE_NAME, bytes }, &options, &headers)
        }),
        Origin::Spirv(input, _) => program.run(&COMPILE, &options, || {
            let input = locked(input).clone();
            compiler::Program::compile_spirv(input, &options)
        }),
        Origin::Il(_, object) => program.run(&COMPILE, &options, || {
            Options::parse(&options)?;
            Ok(object.clone())
        }),
        Origin::Binary(_) | Origin::Link => Err(cl::CL_INVALID_OPERATION.into()),
    };
    notify.after(&COMPILE, outcome, handle)
}

/// A link that fails still gives a program, whose log says why.
pub(crate) fn link(
    context: cl::cl_context,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    options: In<c_char>,
    input_count: cl::cl_uint,
    inputs: In<cl::cl_program>,
    callback: Option<Callback>,
    data: UserData,
    error: Out<cl::cl_int>,
) -> cl::cl_program {
    let checked = || {
        let context = Context::get(context)?;
        let devices = read_devices(&context.devices, count, devices)?;
        let notify = Notify::new(callback, data)?;
        ensure(input_count > 0, cl::CL_INVALID_VALUE)?;
        let inputs = inputs.list(input_count, cl::CL_INVALID_VALUE)?;
        let options = options.text().unwrap_or_default();
        Options::parse_link(&options).or(Err(LINK.bad_options))?;
        let inputs = inputs.iter().map(|&it| link_input(it)).collect::<ClResult<Vec<_>>>()?;
        let program = Program::new(context, &devices, Origin::Link).register();
        let work = || compiler::Program::link(&inputs.iter().collect::<Vec<_>>(), &options);
        let outcome = program.run(&LINK, &options, work);
        let handle = program.into_handle();
        ClResult::Ok((handle, notify.after(&LINK, outcome, handle)))
    };
    let (program, outcome) = checked().unwrap_or_else(|error| (std::ptr::null_mut(), Err(error)));
    error.set(outcome.map_or_else(|error| error.0, |()| cl::CL_SUCCESS));
    program
}

fn link_input(handle: cl::cl_program) -> ClResult<compiler::Program> {
    let program = Program::get(handle)?;
    let build = locked(&program.build);
    let usable = |result: &&compiler::Program| {
        build.status != cl::CL_BUILD_IN_PROGRESS && result.kind() != ProgramKind::Executable
    };
    Ok(build.result.as_ref().filter(usable).ok_or(cl::CL_INVALID_OPERATION)?.clone())
}

/// For destructors of program-scope variables, which OpenCL 3.0 has dropped.
pub(crate) fn set_release_callback(
    program: cl::cl_program,
    _: Option<Callback>,
    _: UserData,
) -> ClResult {
    Program::get(program)?;
    Err(cl::CL_INVALID_OPERATION.into())
}

/// The value holds for later builds.
pub(crate) fn set_specialization_constant(
    program: cl::cl_program,
    id: cl::cl_uint,
    size: usize,
    value: In<c_void>,
) -> ClResult {
    let program = Program::get(program)?;
    let (input, sizes) = match &program.origin {
        Origin::Spirv(input, sizes) => (input, sizes),
        Origin::Il(..) => return Err(cl::CL_INVALID_SPEC_ID.into()),
        _ => return Err(cl::CL_INVALID_PROGRAM.into()),
    };
    ensure(size == *sizes.get(&id).ok_or(cl::CL_INVALID_SPEC_ID)?, cl::CL_INVALID_VALUE)?;
    let bytes = value.bytes(size).ok_or(cl::CL_INVALID_VALUE)?;
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    locked(input).specialization.insert(id, bits);
    Ok(())
}
