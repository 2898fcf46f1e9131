//! Kernels that every back end and width must run as the interpreter does.

use std::path::Path;

use heddle::file_test::FileTest;
use heddle::{Config, Result};

pub fn run(path: &Path) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    let test = FileTest::parse(&source)?;
    let reference = test.job.run(&Config::INTERPRETER.context()?)?;
    let mut failures = Vec::new();
    for config in Config::compiled() {
        let checked = test.check(&config.context()?, &reference);
        let checked = checked.and_then(|()| crate::check_prints(path, &source, config));
        failures.extend(checked.err().map(|error| format!("{config}: {error}")));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}
