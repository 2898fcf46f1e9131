//! Creating, compiling, linking and building programs.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use heddle_runtime as runtime;
use heddle_runtime::compiler::front::{Options, Source};
use heddle_runtime::compiler::{Annotations, ProgramKind, SpirvInput, UnitSource, spirv};
use heddle_runtime::os::call_host;
use heddle_runtime::os::stack::on_own_stack;
use opencl_sys as cl;

use super::context::{Callback, Context, find_device};
use super::device::Device;
use super::kind;
use super::program_build::{BUILD, Build, Built, COMPILE, FailureCodes, LINK, Target};
use crate::ffi::{ClError, ClResult, In, Kind, Out, Ref, UserData, ensure, locked};

/// What diagnostics call a program's own text.
const SOURCE_NAME: &str = "program.cl";
const SPIRV_NAME: &str = "program.spv";

pub(crate) enum Origin {
    Source(Vec<u8>),
    /// IR text, and the object that it makes.
    Il(Vec<u8>, runtime::Program),
    /// A module, and the size of each of its specialization constants.
    Spirv(Mutex<SpirvInput>, BTreeMap<u32, usize>),
    /// One for each device.
    Binary(Vec<Built>),
    Link,
}

pub(crate) struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    pub origin: Origin,
    /// One for each device.
    pub builds: Mutex<Vec<Build>>,
    /// How many kernel objects there are of it.
    pub kernels: AtomicUsize,
}

kind!(Program, cl::CL_INVALID_PROGRAM);

impl Program {
    fn new(context: Ref<Context>, devices: &[Ref<Device>], origin: Origin) -> Self {
        let devices = if devices.is_empty() { &context.devices } else { devices }.to_vec();
        let builds = (0..devices.len()).map(|index| Build::none(origin.binary(index))).collect();
        Self { context, devices, origin, builds: Mutex::new(builds), kernels: AtomicUsize::new(0) }
    }

    /// Reads the list of devices to build for. An empty one stands for all.
    fn targets(&self, count: cl::cl_uint, list: In<cl::cl_device_id>) -> ClResult<Vec<Target>> {
        let listed = read_devices(&self.devices, count, list)?;
        let mut targets = Vec::new();
        for (index, device) in self.devices.iter().enumerate() {
            if listed.is_empty() || find_device(&listed, device.handle()).is_ok() {
                targets.push(Target { index, inputs: Vec::from_iter(self.origin.binary(index)) });
            }
        }
        Ok(targets)
    }
}

impl Origin {
    /// The binary that was given for the device with this index.
    fn binary(&self, index: usize) -> Option<Built> {
        if let Self::Binary(binaries) = self { Some(binaries[index].clone()) } else { None }
    }
}

/// Builds are over when their call returns, so the callback is called just before that.
struct Notify(Option<Callback>, UserData);

impl Notify {
    fn new(callback: Option<Callback>, data: UserData) -> ClResult<Self> {
        ensure(callback.is_some() || data.get().is_null(), cl::CL_INVALID_VALUE)?;
        Ok(Self(callback, data))
    }

    fn after(self, codes: &FailureCodes, outcome: ClResult, program: cl::cl_program) -> ClResult {
        if let Some(callback) = self.0
            && (outcome.is_ok() || outcome == Err(ClError(codes.failure)))
        {
            // SAFETY: the user gave both for this call.
            unsafe { call_host(callback as _, &[program as usize, self.1.address()]) };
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
    let origin =
        on_own_stack(|| read_il(il, context.runtime.annotations())).map_err(|problem| {
            context.runtime.report(problem.trim_end());
            cl::CL_INVALID_VALUE
        })?;
    Ok(Program::new(context, &[], origin).publish())
}

/// What lies within the instructions of SPIR-V is checked by the build, which has a log.
fn read_il(il: &[u8], annotations: Annotations) -> Result<Origin, String> {
    if spirv::is_spirv(il) {
        let binary =
            spirv::Binary::parse(il).map_err(|error| format!("invalid SPIR-V: {error}"))?;
        let input = SpirvInput { name: SPIRV_NAME.into(), bytes: il.into(), ..Default::default() };
        return Ok(Origin::Spirv(Mutex::new(input), binary.specialization_sizes()));
    }
    let text = str::from_utf8(il).or(Err("the module is neither SPIR-V nor IR text"))?;
    let object =
        runtime::Program::compile(UnitSource::Ir(text.trim_end_matches('\0')), "", annotations);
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
    let binaries: Vec<&[u8]> = binaries
        .iter()
        .zip(lengths)
        .map(|(it, &size)| it.slice(size).unwrap_or_default())
        .collect();
    let mut loaded: Vec<Result<Built, cl::cl_int>> = Vec::new();
    for (index, bytes) in binaries.iter().enumerate() {
        match binaries[..index].iter().position(|earlier| earlier == bytes) {
            Some(same) => loaded.push(loaded[same].clone()),
            None => loaded.push(load_binary(&context, bytes)),
        }
    }
    statuses.set_all(loaded.iter().map(|it| *it.as_ref().err().unwrap_or(&cl::CL_SUCCESS)));
    let origin = Origin::Binary(loaded.into_iter().collect::<Result<_, _>>()?);
    Ok(Program::new(context, &devices, origin).publish())
}

fn load_binary(context: &Context, bytes: &[u8]) -> Result<Built, cl::cl_int> {
    if bytes.is_empty() {
        return Err(cl::CL_INVALID_VALUE);
    }
    let annotations = context.runtime.annotations();
    let load =
        || runtime::Program::from_binary(bytes, annotations).map_err(|error| error.to_string());
    on_own_stack(load).map(Arc::new).map_err(|problem| {
        context.runtime.explain(&problem);
        cl::CL_INVALID_BINARY
    })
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
    let targets = program.targets(count, devices)?;
    let notify = Notify::new(callback, data)?;
    let options = options.text().unwrap_or_default();
    let annotations = program.context.runtime.annotations();
    let outcome = match &program.origin {
        Origin::Source(bytes) => program.run(&BUILD, &options, targets, |_| {
            runtime::Program::build(
                Source { name: SOURCE_NAME, bytes }.into(),
                &options,
                annotations,
            )
        }),
        Origin::Spirv(input, _) => program.run(&BUILD, &options, targets, |_| {
            let input = locked(input).clone();
            runtime::Program::build(UnitSource::Spirv(input), &options, annotations)
        }),
        Origin::Binary(_) => program.run(&BUILD, &options, targets, |binary| {
            Options::parse(&options)?;
            binary[0].to_executable()
        }),
        Origin::Il(_, object) => program.run(&BUILD, &options, targets, |_| {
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
    let targets = program.targets(count, devices)?;
    let notify = Notify::new(callback, data)?;
    let options = options.text().unwrap_or_default();
    let names = header_names.pointers().list(header_count, cl::CL_INVALID_VALUE)?;
    let mut named = Vec::new();
    for (name, &header) in names.iter().zip(headers.list(header_count, cl::CL_INVALID_VALUE)?) {
        let (name, header) = (name.text().ok_or(cl::CL_INVALID_VALUE)?, Program::get(header)?);
        ensure(header.context.is(&program.context), cl::CL_INVALID_CONTEXT)?;
        named.push((name, header));
    }
    let headers = named.iter().map(|(name, header)| match &header.origin {
        Origin::Source(bytes) => Ok(Source { name, bytes }),
        _ => Err(cl::CL_INVALID_OPERATION),
    });
    let headers = headers.collect::<Result<Vec<_>, _>>()?;
    let annotations = program.context.runtime.annotations();
    let outcome = match &program.origin {
        Origin::Source(bytes) => program.run(&COMPILE, &options, targets, |_| {
            let source = Source { name: SOURCE_NAME, bytes };
            runtime::Program::compile(
                UnitSource::OpenClC { source, headers: &headers },
                &options,
                annotations,
            )
        }),
        Origin::Spirv(input, _) => program.run(&COMPILE, &options, targets, |_| {
            let input = locked(input).clone();
            runtime::Program::compile(UnitSource::Spirv(input), &options, annotations)
        }),
        Origin::Il(_, object) => program.run(&COMPILE, &options, targets, |_| {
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
        let inputs = inputs.iter().map(|&it| Program::get(it)).collect::<ClResult<Vec<_>>>()?;
        ensure(inputs.iter().all(|it| it.context.is(&context)), cl::CL_INVALID_CONTEXT)?;
        let program = Program::new(context, &devices, Origin::Link).register();
        let targets = link_targets(&program.devices, &inputs)?;
        let outcome = program.run(&LINK, &options, targets, |objects| {
            runtime::Program::link(&objects.iter().map(Arc::as_ref).collect::<Vec<_>>(), &options)
        });
        let handle = program.into_handle();
        ClResult::Ok((handle, notify.after(&LINK, outcome, handle)))
    };
    let (program, outcome) = checked().unwrap_or_else(|error| (std::ptr::null_mut(), Err(error)));
    error.set(outcome.map_or_else(|error| error.0, |()| cl::CL_SUCCESS));
    program
}

/// Either all inputs have an object or a library for a device, or none has and it is left out.
fn link_targets(devices: &[Ref<Device>], programs: &[Ref<Program>]) -> ClResult<Vec<Target>> {
    let mut targets = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        let results = programs.iter().filter_map(|it| it.build_for(device).finished_result());
        let inputs: Vec<Built> =
            results.filter(|it| it.kind() != ProgramKind::Executable).collect();
        if !inputs.is_empty() {
            ensure(inputs.len() == programs.len(), cl::CL_INVALID_OPERATION)?;
            targets.push(Target { index, inputs });
        }
    }
    ensure(!targets.is_empty(), cl::CL_INVALID_OPERATION).map(|()| targets)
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
