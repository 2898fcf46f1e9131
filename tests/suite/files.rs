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
    let reference = test.job.run(&test.reference.context()?)?;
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
        failures.extend(check_lines(&source, &ir).err().map(|error| format!("{error} in:\n{ir}")));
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

/// Whether the line holds the pattern, in which `...` stands for any text.
fn holds(line: &str, pattern: &str) -> bool {
    pattern.split("...").try_fold(line, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

fn check_lines(source: &str, ir: &str) -> Result<()> {
    let mut rest = ir.lines();
    let mut has_found_a_line = false;
    for directive in directives(source, "CHECK") {
        let count = |pattern| ir.lines().filter(|line| holds(line, pattern)).count();
        let is_met = match directive.split_once(": ").unwrap_or((directive, "")) {
            ("", pattern) => {
                has_found_a_line = true;
                rest.any(|line| holds(line, pattern))
            }
            ("-NOT", pattern) => count(pattern) == 0,
            ("-COUNT", counted) => {
                let (wanted, pattern) = counted.split_once(' ').ok_or("CHECK-COUNT: N TEXT")?;
                has_found_a_line |= count(pattern) > 0;
                count(pattern) == wanted.parse::<usize>()?
            }
            ("-ON", _) => true,
            _ => return Err(format!("`CHECK{directive}` means nothing").into()),
        };
        if !is_met {
            return Err(format!("`CHECK{directive}` does not hold").into());
        }
    }
    if !has_found_a_line {
        return Err("empty output would pass: add a `CHECK:` for a line that must be there".into());
    }
    Ok(())
}

/// Lines that only rule things out are an error, however the output looks.
pub fn negative_checks_alone_fail() -> Result<()> {
    let ir = "%1 = load i32x8 %0";
    for negative in ["// CHECK-NOT: gather\n", "// CHECK-COUNT: 0 gather\n"] {
        assert!(check_lines(negative, ir).is_err_and(|it| it.to_string().contains("empty output")));
        check_lines(&format!("{negative}// CHECK: load\n"), ir)?;
    }
    Ok(())
}
