//! Kernels that every back end and width must run as the interpreter does.

use std::array::from_fn;
use std::path::Path;

use heddle::file_test::{FileTest, directives};
use heddle::job::{Arg, Kind, Place};
use heddle::{Config, Result};
use heddle_compiler::ir::abi::NdRange;
use heddle_compiler::{Argument, Stage};

/// What `CHECK` lines look at by default: the same on any CPU.
const CHECKED: &str = "cranelift-8";

pub fn run(path: &Path) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    let test = FileTest::parse(&source)?;
    let reference = test.job.run(&Config::INTERPRETER.context()?)?;
    let mut configs = [Config::compiled(), (1..=4).flat_map(Config::drawn).collect()].concat();
    for name in directives(&source, "ALSO-ON:").flat_map(str::split_whitespace) {
        configs.push(name.parse()?);
    }
    let mut failures = Vec::new();
    for config in configs {
        let checked = test.check(&config.context()?, &reference);
        let checked = checked.and_then(|()| crate::check_prints(path, &source, config));
        failures.extend(checked.err().map(|error| format!("{config}: {error}")));
    }
    if directives(&source, "CHECK").next().is_some() {
        let config = directives(&source, "CHECK-ON:").next().unwrap_or(CHECKED).parse()?;
        let ir = vector_ir(&test, config)?;
        let checks = directives(&source, "CHECK").filter(|check| !check.starts_with("-ON:"));
        let checked = heddle_filecheck::check(checks, &ir);
        failures.extend(checked.err().map(|error| format!("{error} in:\n{ir}")));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// For the first launch.
fn vector_ir(test: &FileTest, config: Config) -> Result<String> {
    let launch = &test.job.launches[0];
    let kernel = test.program.kernel(&launch.kernel).expect("the test has found it");
    let padded = |sizes: &[usize], rest| from_fn(|dim| sizes.get(dim).map_or(rest, |&n| n as u64));
    let (global, offset) = (padded(&launch.range.global, 1), padded(&launch.range.offset, 0));
    let local = match &launch.range.local[..] {
        [] => kernel.choose_local_size(global, 1),
        local => padded(local, 1),
    };
    let range = NdRange { dims: launch.range.global.len() as u32, offset, global, local };
    // Buffers get addresses that lie far apart.
    let address = |place: Place| ((place.buffer.0 as u64 + 1) << 36) + place.offset as u64;
    let mut arguments = Vec::new();
    for arg in &launch.args {
        arguments.push(match arg {
            Arg::Buffer(id) => {
                let buffer = &test.job.buffers[id.0];
                let start = match buffer.kind {
                    Kind::Part(place) => place,
                    _ => Place { buffer: *id, offset: 0 },
                };
                Argument::Buffer { address: address(start), size: buffer.size as u64 }
            }
            Arg::Local(size) => Argument::Local { size: *size as u64 },
            Arg::Bytes(bytes) => Argument::Bytes(bytes.clone()),
            Arg::Data(_) | Arg::Pointer(_) | Arg::Sampler(_) => {
                return Err(
                    "`CHECK` lines need a first launch without addresses or samplers".into()
                );
            }
        });
    }
    Ok(kernel.report(range, &arguments, &config.settings(), Stage::VectorIr)?.vector_ir)
}
