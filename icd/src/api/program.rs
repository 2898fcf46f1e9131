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

use super::context::{Callback, Context, check_user_data, find_device};
use super::device::Device;
use super::kind;
use super::program_build::{BUILD, Build, Built, COMPILE, FailureCodes, LINK, Target};
use crate::ffi::{
    ClError, ClResult, In, Kind, Out, Ref, UserData, Volume, bail, cl_error, ensure, locked,
};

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

kind!(Program, "program", cl::CL_INVALID_PROGRAM);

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
        check_user_data(callback.is_some(), data)?;
        Ok(Self(callback, data))
    }

    fn after(self, codes: &FailureCodes, outcome: ClResult, program: cl::cl_program) -> ClResult {
        if let Some(callback) = self.0
            && outcome.as_ref().err().is_none_or(|error| error.code() == codes.failure)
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
    list.list(count, "device_list")?.iter().map(|&id| find_device(among, id)).collect()
}

pub(crate) fn create_with_source(
    context: cl::cl_context,
    count: cl::cl_uint,
    strings: In<*const c_char>,
    lengths: In<usize>,
) -> ClResult<cl::cl_program> {
    let context = Context::get(context)?;
    let strings = strings.pointers().filled_list(count, "strings")?;
    let lengths = lengths.slice(count as usize);
    let mut source = Vec::new();
    for (index, string) in strings.iter().enumerate() {
        let piece = match lengths.map_or(0, |lengths| lengths[index]) {
            0 => string.c_bytes(),
            length => string.cast().slice(length),
        };
        let Some(mut piece) = piece else { bail!(CL_INVALID_VALUE, "string {index} is null") };
        // Many programs count the final NUL in the length.
        while let [rest @ .., 0] = piece {
            piece = rest;
        }
        ensure!(
            source.try_reserve(piece.len()).is_ok(),
            CL_OUT_OF_HOST_MEMORY,
            "there is no memory for the {} bytes of string {index}",
            piece.len()
        );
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
    let il = il.bytes(length).unwrap_or_default();
    ensure!(!il.is_empty(), CL_INVALID_VALUE, "il is null or empty");
    let origin =
        on_own_stack(|| read_il(il, context.runtime.annotations())).map_err(|problem| {
            cl_error!(CL_INVALID_VALUE, "{}", problem.trim_end()).with_volume(Volume::Loud)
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
    ensure!(count > 0, CL_INVALID_VALUE, "num_devices is 0");
    let devices = read_devices(&context.devices, count, devices)?;
    let lengths = lengths.list(count, "lengths")?;
    let binaries = binaries.pointers().list(count, "binaries")?;
    let binaries: Vec<&[u8]> = binaries
        .iter()
        .zip(lengths)
        .map(|(it, &size)| it.slice(size).unwrap_or_default())
        .collect();
    let mut loaded: Vec<ClResult<Built>> = Vec::new();
    for (index, bytes) in binaries.iter().enumerate() {
        match binaries[..index].iter().position(|earlier| earlier == bytes) {
            Some(same) => loaded.push(loaded[same].clone()),
            None => loaded.push(load_binary(&context, bytes)),
        }
    }
    statuses
        .set_all(loaded.iter().map(|it| it.as_ref().err().map_or(cl::CL_SUCCESS, ClError::code)));
    let origin = Origin::Binary(loaded.into_iter().collect::<Result<_, _>>()?);
    Ok(Program::new(context, &devices, origin).publish())
}

fn load_binary(context: &Context, bytes: &[u8]) -> ClResult<Built> {
    ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is null or empty");
    let annotations = context.runtime.annotations();
    let load =
        || runtime::Program::from_binary(bytes, annotations).map_err(|error| error.to_string());
    on_own_stack(load).map(Arc::new).map_err(|problem| cl_error!(CL_INVALID_BINARY, "{problem}"))
}

pub(crate) fn create_with_built_in_kernels(
    context: cl::cl_context,
    count: cl::cl_uint,
    devices: In<cl::cl_device_id>,
    _names: In<c_char>,
) -> ClResult<cl::cl_program> {
    read_devices(&Context::get(context)?.devices, count, devices)?;
    bail!(CL_INVALID_VALUE, "the device has no built-in kernels")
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
        Origin::Link => bail!(CL_INVALID_OPERATION, "the program was made by clLinkProgram"),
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
    let names = header_names.pointers().list(header_count, "header_include_names")?;
    let mut named = Vec::new();
    for (name, &header) in names.iter().zip(headers.list(header_count, "input_headers")?) {
        let name = name.text().ok_or_else(|| ClError::null("a header's name"))?;
        let header = Program::get(header)?;
        program.context.check_owns(&header.context, "header")?;
        named.push((name, header));
    }
    let headers = named.iter().map(|(name, header)| match &header.origin {
        Origin::Source(bytes) => Ok(Source { name, bytes }),
        _ => bail!(CL_INVALID_OPERATION, "the header '{name}' was not made from source"),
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
        Origin::Binary(_) | Origin::Link => {
            bail!(CL_INVALID_OPERATION, "the program has neither source nor IL")
        }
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
    made: &mut cl::cl_program,
) -> ClResult {
    let context = Context::get(context)?;
    let devices = read_devices(&context.devices, count, devices)?;
    let notify = Notify::new(callback, data)?;
    let inputs = inputs.filled_list(input_count, "input_programs")?;
    let options = options.text().unwrap_or_default();
    Options::parse_link(&options)
        .map_err(|error| cl_error!(CL_INVALID_LINKER_OPTIONS, "{error}"))?;
    let inputs = inputs.iter().map(|&it| Program::get(it)).collect::<ClResult<Vec<_>>>()?;
    for input in &inputs {
        context.check_owns(&input.context, Program::NOUN)?;
    }
    let program = Program::new(context, &devices, Origin::Link).register();
    let targets = link_targets(&program.devices, &inputs)?;
    let outcome = program.run(&LINK, &options, targets, |objects| {
        runtime::Program::link(&objects.iter().map(Arc::as_ref).collect::<Vec<_>>(), &options)
    });
    *made = program.into_handle();
    notify.after(&LINK, outcome, *made)
}

/// Either all inputs have an object or a library for a device, or none has and it is left out.
fn link_targets(devices: &[Ref<Device>], programs: &[Ref<Program>]) -> ClResult<Vec<Target>> {
    let mut targets = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        let results = programs.iter().filter_map(|it| it.build_for(device).finished_result());
        let inputs: Vec<Built> =
            results.filter(|it| it.kind() != ProgramKind::Executable).collect();
        if !inputs.is_empty() {
            ensure!(
                inputs.len() == programs.len(),
                CL_INVALID_OPERATION,
                "only {} of the {} inputs are compiled objects or libraries",
                inputs.len(),
                programs.len()
            );
            targets.push(Target { index, inputs });
        }
    }
    ensure!(
        !targets.is_empty(),
        CL_INVALID_OPERATION,
        "no input is a compiled object or a library"
    );
    Ok(targets)
}

/// For destructors of program-scope variables, which OpenCL 3.0 has dropped.
pub(crate) fn set_release_callback(
    program: cl::cl_program,
    _: Option<Callback>,
    _: UserData,
) -> ClResult {
    Program::get(program)?;
    bail!(CL_INVALID_OPERATION, "programs have no destructors since OpenCL 3.0")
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
        Origin::Il(..) => bail!(CL_INVALID_SPEC_ID, "IR text has no specialization constants"),
        _ => bail!(CL_INVALID_PROGRAM, "the program was not made from IL"),
    };
    let Some(&wanted) = sizes.get(&id) else {
        bail!(CL_INVALID_SPEC_ID, "the module has no specialization constant {id}")
    };
    ensure!(
        size == wanted,
        CL_INVALID_VALUE,
        "constant {id} takes {wanted} bytes, and spec_size is {size}"
    );
    let bytes = value.bytes(size).ok_or_else(|| ClError::null("spec_value"))?;
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    locked(input).specialization.insert(id, bits);
    Ok(())
}
