//! `heddle verify`: proves the kernels of a file free of races and barrier divergence.

mod captured;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use heddle_compiler::Annotations;
use heddle_compiler::front::{self, Linkage, Source};
use heddle_compiler::ir::Module;
use heddle_runtime::os::child::spawn_tied;
use heddle_verify::{Known, Launch};
use report::{BAD_INPUT, Report};

use crate::Result;
use crate::output::cannot;
use crate::source::{Input, show};

pub const EXAMPLES: &str = "\
Examples:
  heddle verify --local_size=256 --num_groups=64 reduce.cl
  heddle verify --local_size=[16,16] --global_size=[1024,1024] -DTILE=16 --kernel gemm gemm.cl
  heddle run --capture seen -- ./program && heddle verify seen

Exit status: 0 verified, 1 possible fault, 2 bad input, 3 time-out or unsupported construct.";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("extent").requires("local_size"))]
#[command(mut_arg("file", |arg| arg.help("OpenCL C source, SPIR-V, or a folder from `run --capture`")))]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Work-items in a group, as N, [X,Y] or [X,Y,Z]
    #[arg(long = "local_size", alias = "local-size", value_name = "SIZE", value_parser = sizes)]
    #[arg(requires = "extent")]
    local_size: Option<Sizes>,
    /// Groups in the launch
    #[arg(long = "num_groups", alias = "num-groups", value_name = "SIZE", value_parser = sizes)]
    #[arg(group = "extent")]
    num_groups: Option<Sizes>,
    /// Work-items in the launch, a multiple of the local size
    #[arg(long = "global_size", alias = "global-size", value_name = "SIZE", value_parser = sizes)]
    #[arg(group = "extent")]
    global_size: Option<Sizes>,
    /// Verify only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Of a captured kernel's different launches, verify this many, which took longest
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..))]
    launches: u16,
    /// The device's, for kernels that do not require one [default: Heddle's, 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=128))]
    sub_group_size: Option<u8>,
    /// Give up on a kernel after this long
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    /// Count two writes of the same value as a race
    #[arg(long)]
    same_value: bool,
    /// Also prove that accesses stay within arrays of known size
    #[arg(long)]
    check_array_bounds: bool,
    /// These two parameters are given the same buffer
    #[arg(long, value_name = "NAME=NAME", value_parser = names)]
    alias: Vec<[String; 2]>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> std::result::Result<Sizes, &'static str> {
    let list = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
    let numbers = list.split(',').map(|it| it.trim().parse::<u64>().ok().filter(|&size| size > 0));
    let numbers = numbers.collect::<Option<Vec<u64>>>().filter(|list| list.len() <= 3);
    numbers.map(Sizes).ok_or("expected N, [X,Y] or [X,Y,Z], with positive numbers")
}

fn names(text: &str) -> std::result::Result<[String; 2], &'static str> {
    text.split_once('=').map(|(a, b)| [a.into(), b.into()]).ok_or("expected NAME=NAME")
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse::<f64>().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a positive number of seconds")
}

impl Options {
    fn launch(&self) -> Result<Launch> {
        let no_sizes = "pass --local_size, and --num_groups or --global_size";
        let local = &self.local_size.as_ref().ok_or(no_sizes)?.0;
        let mut groups = self.num_groups.clone().map_or_else(Vec::new, |sizes| sizes.0);
        if let Some(Sizes(global)) = &self.global_size {
            for dim in 0..global.len().max(local.len()) {
                let [all, group] = [global, local].map(|list| *list.get(dim).unwrap_or(&1));
                if !all.is_multiple_of(group) {
                    return Err(
                        format!("local size {group} does not divide global size {all}").into()
                    );
                }
                groups.push(all / group);
            }
        }
        Ok(Launch::new(local, &groups)?)
    }

    fn for_proof(&self, launch: Launch, arguments: Vec<Known>) -> heddle_verify::Options {
        heddle_verify::Options {
            launch,
            timeout: self.timeout,
            same_value_races: self.same_value,
            bounds: self.check_array_bounds,
            aliases: self.alias.clone(),
            arguments,
            sub_group_size: self.sub_group_size,
            spawn_solver: spawn_tied,
        }
    }
}

pub fn run(options: &Options) -> ExitCode {
    ExitCode::from(verify(options).unwrap_or_else(|error| {
        eprintln!("heddle: {error}");
        BAD_INPUT
    }))
}

/// The module keeps its annotations.
fn read(input: &Input) -> Result<Module> {
    let file = &input.file;
    let (name, bytes) =
        (file.to_string_lossy(), std::fs::read(file).map_err(cannot("read", file))?);
    if input.is_spirv(&bytes) {
        return Ok(input.quotable(&input.load(Annotations::Keep)?));
    }
    let build = front::Options { annotations: true, ..front::Options::parse(&input.options())? };
    let compiled =
        front::compile(Source { name: &name, bytes: &bytes }, &build, &[], Linkage::WholeProgram)
            .map_err(|failure| {
            show(&failure.log);
            format!("cannot build {name}")
        })?;
    show(&compiled.log);
    Ok(compiled.module)
}

/// Gives the exit status.
fn verify(options: &Options) -> Result<u8> {
    let mut report = Report::new(options.json);
    match options.input.capture()? {
        Some(folder) => captured::verify(folder, options, &mut report)?,
        None => verify_file(options, &mut report)?,
    }
    report.finish()
}

fn verify_file(options: &Options, report: &mut Report) -> Result<()> {
    let (launch, file) = (options.launch()?, &options.input.file);
    let (name, module) = (file.to_string_lossy(), read(&options.input)?);
    let mut kernels: Vec<_> = module.kernels.iter().collect();
    kernels.retain(|kernel| options.kernel.as_ref().is_none_or(|wanted| *wanted == kernel.name));
    if kernels.is_empty() {
        let names: Vec<&str> = module.kernels.iter().map(|it| &*it.name).collect();
        let wanted = options.kernel.as_ref().filter(|_| !names.is_empty());
        let rest = wanted.map(|it| format!(" '{it}'; it has {}", names.join(", ")));
        return Err(format!("{name} has no kernel{}", rest.unwrap_or_default()).into());
    }
    for kernel in kernels {
        let outcome =
            heddle_verify::verify(&module, kernel, &options.for_proof(launch, Vec::new()));
        report.add(&kernel.name, outcome, None)?;
    }
    Ok(())
}
