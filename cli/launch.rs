//! The launch that a kernel is compiled for when no program is at hand to make one.

use std::collections::BTreeMap;

use heddle_compiler::ir::abi::{NdRange, sampler};
use heddle_compiler::ir::{self, Op, ParamKind, Space};
use heddle_compiler::{Annotations, Report, Stage};
use heddle_runtime::profile::{Shape, Value};
use heddle_runtime::{
    Argument, Backend, Buffer, ChannelOrder, ChannelType, Format, Grid, Image, ImageShape, Kernel,
    Program, Settings,
};

use crate::Result;
use crate::capture::{self, Seen};
use crate::settings::CodeFlags;
use crate::source::Input;

/// The default sizes for one, two and three dimensions.
const GLOBAL: [&[u64]; 3] = [&[1 << 20], &[1024, 1024], &[128, 128, 64]];
const LOCAL: [&[u64]; 3] = [&[256], &[16, 16], &[8, 8, 4]];
const LOCAL_BYTES: u64 = 4096;

#[derive(clap::Args)]
#[command(next_help_heading = "The launch to compile for")]
pub struct LaunchFlags {
    /// Only this kernel [default: all of a file, or the one of a capture that took longest]
    #[arg(short, long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The global size, such as 1024,768 [default: about a million work-items]
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    global: Option<Sizes>,
    /// The local size, such as 16,16
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    local: Option<Sizes>,
    /// The value of an integer argument [default: unknown]
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = named_integer)]
    arguments: Vec<(String, i128)>,
    #[command(flatten)]
    code: CodeFlags,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes> {
    let size = |size: &str| size.trim().parse().ok().filter(|&size| size > 0);
    let sizes: Option<Vec<u64>> = text.split([',', 'x']).map(size).collect();
    let sizes = sizes.filter(|sizes| sizes.len() <= 3);
    Ok(Sizes(sizes.ok_or("expected one to three positive numbers, such as 1024,768")?))
}

fn named_integer(text: &str) -> Result<(String, i128)> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value = match value.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => value.parse(),
    };
    Ok((name.to_owned(), value.map_err(|_| "the value must be an integer")?))
}

pub struct Launch {
    pub kernel: Kernel,
    pub range: NdRange,
    pub settings: Settings,
    /// Each integer argument, with its value if that is known.
    pub integers: Vec<(String, Option<i128>)>,
    pub captured: Option<Seen>,
    arguments: Vec<Argument>,
    unknown: Vec<usize>,
}

/// A program, and a launch for each of its kernels that was asked for.
pub struct Subject {
    pub program: Program,
    pub launches: Vec<Launch>,
}

impl Subject {
    /// Of a capture, it takes the kernel and the launch that took longest.
    pub fn of(input: &Input, flags: &LaunchFlags) -> Result<Self> {
        let (wanted, mut launches) = (flags.kernel.as_deref(), Vec::new());
        let program = if let Some(folder) = input.capture()? {
            let hottest = &capture::kernels(folder, wanted)?[0];
            let (program, kernel) = hottest.load(folder, Annotations::Drop)?;
            let launch = flags.launch(kernel, Some(&hottest.launches[0].shape))?;
            launches.push(Launch { captured: Some(hottest.seen(folder)), ..launch });
            program
        } else {
            let program = input.load(Annotations::Drop)?;
            for kernel in input.kernels(&program, wanted)? {
                launches.push(flags.launch(kernel, None)?);
            }
            program
        };
        let taken = || launches.iter().flat_map(|launch| &launch.integers);
        match flags.arguments.iter().find(|(name, _)| taken().all(|(other, _)| other != name)) {
            Some((name, _)) => Err(format!("there is no integer argument '{name}'").into()),
            None => Ok(Self { program, launches }),
        }
    }
}

impl LaunchFlags {
    /// The flags take the place of what was `seen`.
    fn launch(&self, kernel: Kernel, seen: Option<&Shape>) -> Result<Launch> {
        let settings = self.code.settings();
        if settings.backend == Some(Backend::Interpreter) {
            return Err("the interpreter compiles nothing; pass another --backend".into());
        }
        let range = match seen.filter(|_| self.global.is_none()) {
            Some(shape) => self.captured_range(&kernel, shape)?,
            None => self.range(&kernel)?,
        };
        let (info, mut shared) = (kernel.info(), BTreeMap::new());
        let function = &kernel.module().functions[info.function];
        let (mut integers, mut arguments, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (param, &value)) in info.params.iter().zip(function.params()).enumerate() {
            let captured = seen.map(|shape| &shape.arguments[index]);
            arguments.push(stand_in(param.kind, captured, &mut shared)?);
            let ParamKind::Scalar { size } = param.kind else { continue };
            if !function.ty(value).is_int() {
                continue;
            }
            let given = self.arguments.iter().rfind(|(name, _)| *name == param.name).map(|it| it.1);
            let known = given.or_else(|| integer(param, captured?));
            match known {
                Some(value) if (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value) => {
                    arguments[index] = Argument::Bytes(value.to_le_bytes()[..size as usize].into());
                }
                Some(value) => {
                    return Err(
                        format!("{value} does not fit the argument '{}'", param.name).into()
                    );
                }
                None => unknown.push(index),
            }
            integers.push((param.name.clone(), known));
        }
        Ok(Launch { kernel, range, settings, integers, captured: None, arguments, unknown })
    }

    fn captured_range(&self, kernel: &Kernel, shape: &Shape) -> Result<NdRange> {
        let local = self.local.as_ref().map_or(&shape.local, |sizes| &sizes.0);
        if local.len() != shape.global.len() {
            return Err(format!("the captured launch has {} dimensions", shape.global.len()).into());
        }
        let mut grid = Grid::new(&shape.global, Some(local));
        grid.offset[..shape.offset.len()].copy_from_slice(&shape.offset);
        Ok(grid.resolve(kernel, 1)?)
    }

    fn range(&self, kernel: &Kernel) -> Result<NdRange> {
        let (info, global, local) = (kernel.info(), self.global.as_ref(), self.local.as_ref());
        let required = info.required_local_size;
        let last_required = required.and_then(|sizes| sizes.iter().rposition(|&size| size > 1));
        let dims = match (global, local) {
            (Some(global), Some(local)) if global.0.len() != local.0.len() => {
                return Err("--global and --local must have as many dimensions".into());
            }
            (Some(sizes), _) | (_, Some(sizes)) => sizes.0.len(),
            _ => dimensions(kernel).max(last_required.map_or(1, |dim| dim + 1)),
        };
        let local = local.map(|sizes| &sizes.0[..]).or(required.as_ref().map(|it| &it[..dims]));
        let global: Vec<u64> = match global {
            Some(sizes) => sizes.0.clone(),
            None => (GLOBAL[dims - 1].iter().zip(local.unwrap_or(&[1; 3])))
                .map(|(size, &step)| size.next_multiple_of(step))
                .collect(),
        };
        // A program that uses local memory names its local size, and seldom one flat row.
        let shares = kernel.local_bytes() > 0
            || info.params.iter().any(|param| param.kind == ParamKind::Pointer(Space::Local));
        let usual = Some(LOCAL[dims - 1])
            .filter(|usual| shares && global.iter().zip(*usual).all(|(all, one)| all % one == 0));
        Ok(Grid::new(&global, local.or(usual)).resolve(kernel, 1)?)
    }
}

impl Launch {
    pub fn compile(&self, stage: Stage) -> Result<Report> {
        let Self { kernel, range, arguments, unknown, settings, .. } = self;
        let report = kernel.inspect(*range, arguments, unknown, settings, stage);
        Ok(report.map_err(|error| format!("{}: {error}", kernel.info().name))?)
    }
}

/// The value of a captured integer.
fn integer(param: &ir::Param, value: &Value) -> Option<i128> {
    let Value::Bytes { bytes } = value else { return None };
    let is_negative = !param.type_name.starts_with('u') && *bytes.last()? >= 0x80;
    let start = if is_negative { -1 } else { 0 };
    Some(bytes.iter().rfold(start, |bits: i128, &byte| bits << 8 | i128::from(byte)))
}

/// An argument that is never read. Its memory overlaps another's only if it did in the capture:
/// `shared` has the buffer for each `memory` of that.
fn stand_in(
    kind: ParamKind,
    captured: Option<&Value>,
    shared: &mut BTreeMap<usize, Buffer>,
) -> Result<Argument> {
    Ok(match (kind, captured) {
        (ParamKind::Scalar { size } | ParamKind::Aggregate { size, .. }, _) => {
            Argument::Bytes(vec![0; size as usize])
        }
        (_, Some(&Value::Local { size })) => Argument::Local(size),
        (ParamKind::Pointer(Space::Local), _) => Argument::Local(LOCAL_BYTES),
        (_, Some(&Value::Buffer { memory, .. })) => {
            Argument::Buffer(shared.entry(memory).or_insert(Buffer::new(1)?).clone())
        }
        (ParamKind::Pointer(_), _) => Argument::Buffer(Buffer::new(1)?),
        (_, Some(&Value::Sampler { bits })) => Argument::Sampler(bits),
        (ParamKind::Sampler, _) => {
            Argument::Sampler(sampler::ADDRESS_CLAMP_TO_EDGE | sampler::FILTER_NEAREST)
        }
        (ParamKind::Image(kind, _), _) => {
            let was_seen = |it: &Format| {
                captured
                    == Some(&Value::Image { order: it.order as u32, channel: it.channel as u32 })
            };
            let usual = Format { order: ChannelOrder::Rgba, channel: ChannelType::Unorm8 };
            let format = Format::supported().find(was_seen).unwrap_or(usual);
            Argument::Image(Image::new(ImageShape { kind, format, size: [1; 3] })?)
        }
    })
}

/// How many dimensions the kernel asks about.
fn dimensions(kernel: &Kernel) -> usize {
    let functions = &kernel.module().functions;
    let (mut reached, mut next, mut highest) = (vec![kernel.info().function], 0, 0);
    while let Some(func) = reached.get(next).map(|&id| &functions[id]) {
        // SPIR-V asks for all three dimensions, and then uses some.
        let operands = func.values.values().flat_map(|inst| inst.args.iter().copied());
        for used in operands.chain(func.blocks.values().flat_map(|block| block.term.uses())) {
            if let Op::Query(_, dim) = func.op(used) {
                highest = highest.max(dim.into());
            }
        }
        for inst in func.values.values() {
            match inst.op {
                Op::Call(callee) if is_work_item_function(&functions[callee]) => {
                    let dim = inst.args.first().and_then(|&dim| func.as_const(dim));
                    highest = highest.max(dim.filter(|&dim| dim < 3).unwrap_or(0));
                }
                Op::Call(callee) if !reached.contains(&callee) => reached.push(callee),
                _ => {}
            }
        }
        next += 1;
    }
    highest as usize + 1
}

/// The library's functions query all three dimensions, and select one if they take an argument.
fn is_work_item_function(func: &ir::Function) -> bool {
    func.values.values().any(|inst| matches!(inst.op, Op::Query(_, 2)) && inst.loc == ir::Loc::NONE)
        && !func.results.is_empty()
}
