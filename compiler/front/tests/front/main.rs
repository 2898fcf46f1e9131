//! Tests of the front end alone. What compiled code computes is tested by `tests/cases/language-*.cl`.

mod annotations;
mod clang;
mod errors;
mod library;
mod limits;
mod modules;
mod options;
mod preprocessor;
mod warnings;

use heddle_front::{Compiled, Failure, Linkage, Options, Source};

fn compile(bytes: &[u8], options: &str, linkage: Linkage) -> Result<Compiled, Failure> {
    let options = Options::parse(options).unwrap();
    let compiled = heddle_front::compile(Source { name: "k.cl", bytes }, &options, &[], linkage)?;
    heddle_ir::verify::module(&compiled.module).unwrap();
    Ok(compiled)
}

#[track_caller]
fn build(source: &str, options: &str) -> Compiled {
    compile(source.as_bytes(), options, Linkage::WholeProgram)
        .unwrap_or_else(|failure| panic!("{failure}"))
}

#[track_caller]
fn failure(source: impl AsRef<[u8]>, options: &str) -> heddle_front::Log {
    let result = compile(source.as_ref(), options, Linkage::WholeProgram);
    result.err().expect("the build should fail").log
}
