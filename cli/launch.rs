//! The launch that a kernel is compiled for when no program is at hand to make one.

use heddle_compiler::ir::abi::{NdRange, sampler};
use heddle_compiler::ir::{self, Op, ParamKind, Space};
use heddle_compiler::{Report, Stage};
use heddle_runtime::{
    Argument, Backend, Buffer, ChannelOrder, ChannelType, Format, Grid, Image, ImageShape, Kernel,
    Settings,
};

use crate::Result;
use crate::settings::CodeFlags;

/// The default sizes for one, two and three dimensions.
const GLOBAL: [&[u64]; 3] = [&[1 << 20], &[1024, 1024], &[128, 128, 64]];
const LOCAL: [&[u64]; 3] = [&[256], &[16, 16], &[8, 8, 4]];
const LOCAL_BYTES: u64 = 4096;

#[derive(clap::Args)]
#[command(next_help_heading = "The launch to compile for")]
pub struct LaunchFlags {
    /// Only this kernel [default: all]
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
    arguments: Vec<Argument>,
    unknown: Vec<usize>,
}

impl LaunchFlags {
    pub fn launches(&self, kernels: Vec<Kernel>) -> Result<Vec<Launch>> {
        let launches: Vec<Launch> =
            kernels.into_iter().map(|kernel| self.launch(kernel)).collect::<Result<_>>()?;
        let taken = || launches.iter().flat_map(|launch| &launch.integers);
        match self.arguments.iter().find(|(name, _)| taken().all(|(other, _)| other != name)) {
            Some((name, _)) => Err(format!("there is no integer argument '{name}'").into()),
            None => Ok(launches),
        }
    }

    fn launch(&self, kernel: Kernel) -> Result<Launch> {
        let settings = self.code.settings();
        if settings.backend == Some(Backend::Interpreter) {
            return Err("the interpreter compiles nothing; pass another --backend".into());
        }
        let (info, range) = (kernel.info(), self.range(&kernel)?);
        let function = &kernel.module().functions[info.function];
        let (mut integers, mut arguments, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (param, &value)) in info.params.iter().zip(function.params()).enumerate() {
            arguments.push(stand_in(param.kind)?);
            let ParamKind::Scalar { size } = param.kind else { continue };
            if !function.ty(value).is_int() {
                continue;
            }
            let given = self.arguments.iter().rfind(|(name, _)| *name == param.name).map(|it| it.1);
            match given {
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
            integers.push((param.name.clone(), given));
        }
        Ok(Launch { kernel, range, settings, integers, arguments, unknown })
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

/// An argument that is never read. Its memory overlaps no other's.
fn stand_in(kind: ParamKind) -> Result<Argument> {
    Ok(match kind {
        ParamKind::Scalar { size } | ParamKind::Aggregate { size, .. } => {
            Argument::Bytes(vec![0; size as usize])
        }
        ParamKind::Pointer(Space::Local) => Argument::Local(LOCAL_BYTES),
        ParamKind::Pointer(_) => Argument::Buffer(Buffer::new(1)?),
        ParamKind::Sampler => {
            Argument::Sampler(sampler::ADDRESS_CLAMP_TO_EDGE | sampler::FILTER_NEAREST)
        }
        ParamKind::Image(kind, _) => {
            let format = Format { order: ChannelOrder::Rgba, channel: ChannelType::Unorm8 };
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
