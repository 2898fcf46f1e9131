//! Tests of single passes: IR in, the named passes, checks on the IR that comes out, and the
//! interpreter's results equal before and after. `docs/internals/testing.md` describes the files.
#![allow(unsafe_code)]

mod function;
mod kernel;
mod memory;
mod test;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::test::{Result, Test};

fn main() -> ExitCode {
    let mut trials = Vec::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    for folder in entries(&root).into_iter().filter(|path| path.is_dir()) {
        for path in entries(&folder) {
            let [pass, behaviour] = [&folder, &path].map(|it| it.file_stem().unwrap().display());
            trials.push(Trial::test(format!("{pass}::{behaviour}"), move || Ok(run(&path)?)));
        }
    }
    assert!(!trials.is_empty());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn run(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let test = Test::parse(&text)?;
    let (output, results) =
        if test.module.kernels.is_empty() { function::run(&test)? } else { kernel::run(&test)? };
    let checked = heddle_filecheck::check(test.directives("CHECK"), &output);
    let failures = [results.map_err(|error| error.to_string()).err(), checked.err()];
    let failures: Vec<String> = failures.into_iter().flatten().collect();
    if failures.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n{output}", failures.join("\n")).into())
    }
}
