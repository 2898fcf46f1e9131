//! The tests that are data files. `docs/internals/testing.md` describes their formats.

mod cases;
mod checks;
mod files;
mod races;
mod spirv;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use heddle_kernels::host::Result;
use heddle_test_support::file_test::{FileTest, directives};
use heddle_test_support::{Config, child};
use libtest_mimic::{Arguments, Trial};

/// Makes this program run one file on one configuration, so that its output can be captured.
const PRINT: &str = "--print";

fn main() -> ExitCode {
    if let [_, flag, config, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == PRINT
    {
        run_alone(path, config.parse().unwrap()).unwrap();
        return ExitCode::SUCCESS;
    }
    let mut trials = Vec::new();
    for (name, path) in kernel_files("cases") {
        for config in Config::all() {
            let path = path.clone();
            trials.push(trial(format!("{name}::{config}"), move || cases::run(&path, config)));
        }
    }
    for (name, path) in kernel_files("files") {
        trials.push(trial(name, move || files::run(&path)));
    }
    for (name, path) in kernel_files("check") {
        trials.push(trial(name, move || checks::pair(&path)));
    }
    for (name, path) in kernel_files("cases") {
        trials.push(trial(format!("check::{name}"), move || checks::case(&path)));
    }
    for space in ["global", "local"] {
        for element in ["uchar", "int", "long"] {
            let name = format!("check::random-races::{space}-{element}");
            trials.push(trial(name, move || races::random(space, element)));
        }
    }
    for (name, path) in kernel_files("spirv") {
        trials.push(trial(name, move || spirv::stored(&path)));
    }
    for (name, path) in ["cases", "files"].into_iter().flat_map(kernel_files) {
        for &level in spirv::levels(&name) {
            let path = path.clone();
            let test = move || spirv::through_clang(&path, level);
            trials.push(trial(format!("clang::{name}::{level}"), test).with_ignored_flag(true));
        }
    }
    for entry in heddle_kernels::all() {
        trials.push(trial(format!("workloads::{}", entry.path()), move || workload(entry)));
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    Config::report_untested();
    conclusion.exit_code()
}

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || Ok(test()?))
}

/// Checks a benchmark on the default plan and on Cranelift's.
fn workload(entry: heddle_kernels::Entry) -> Result<()> {
    let workload = entry.make();
    for config in [Config::DEFAULT, "cranelift".parse()?] {
        let checked = workload.check(&workload.job.run(&config.context()?)?);
        checked.map_err(|error| format!("{config}: {error}"))?;
    }
    Ok(())
}

/// The name and path of each `.cl` file in a folder of `tests`.
fn kernel_files(folder: &str) -> Vec<(String, PathBuf)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir();
    let paths = entries.unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "cl"))
        .map(|path| (format!("{folder}::{}", path.file_stem().unwrap().display()), path))
        .collect();
    assert!(!files.is_empty(), "tests/{folder} has no tests");
    files.sort();
    files
}

fn run_alone(path: &str, config: Config) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    if source.starts_with("/*!") {
        return cases::check(&source, config);
    }
    FileTest::parse(&source)?.job.run(&config.context()?)?;
    Ok(())
}

/// Requires the file's `// PRINTS:` lines as its output, in any order.
fn check_prints(path: &Path, source: &str, config: Config) -> Result<()> {
    let mut want: Vec<&str> = directives(source, "PRINTS:").collect();
    if want.is_empty() {
        return Ok(());
    }
    let child = child::this_program().args([PRINT, &config.to_string()]).arg(path).output()?;
    if !child.status.success() {
        return Err(format!("{}: {}", child.status, String::from_utf8_lossy(&child.stderr)).into());
    }
    let output = String::from_utf8(child.stdout)?;
    let mut got: Vec<&str> = output.lines().collect();
    got.sort_unstable();
    want.sort_unstable();
    if got == want { Ok(()) } else { Err(format!("it printed {got:#?}, want {want:#?}").into()) }
}
