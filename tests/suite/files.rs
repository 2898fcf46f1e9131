//! Kernels that every back end and width must run as the interpreter does.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use heddle_compiler::Stage;
use heddle_kernels::host::Result;
use heddle_kernels::host::job::{Arg, Kind, Place};
use heddle_runtime::{Argument, Buffer, Grid};
use heddle_test_support::Config;
use heddle_test_support::file_test::{FileTest, directives};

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
    let local = (!launch.range.local.is_empty()).then(|| padded(&launch.range.local, 1));
    let grid = Grid { dims: launch.range.global.len() as u32, offset, global, local };
    let mut buffers = BTreeMap::new();
    let mut arguments = Vec::new();
    for arg in &launch.args {
        arguments.push(match arg {
            Arg::Buffer(id) => {
                let buffer = &test.job.buffers[id.0];
                let start = match buffer.kind {
                    Kind::Part(place) => place,
                    _ => Place { buffer: *id, offset: 0 },
                };
                let parent = match buffers.entry(start.buffer.0) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(Buffer::new(test.job.buffers[start.buffer.0].size)?)
                    }
                };
                Argument::Buffer(parent.sub_buffer(start.offset, buffer.size)?)
            }
            Arg::Local(size) => Argument::Local(*size as u64),
            Arg::Bytes(bytes) => Argument::Bytes(bytes.clone()),
            Arg::Data(_) | Arg::Pointer(_) | Arg::Sampler(_) => {
                return Err(
                    "`CHECK` lines need a first launch without addresses or samplers".into()
                );
            }
        });
    }
    Ok(kernel
        .inspect(grid.resolve(&kernel, 1)?, &arguments, &[], &config.settings(), Stage::VectorIr)?
        .vector_ir)
}
