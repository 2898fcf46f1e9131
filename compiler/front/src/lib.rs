//! The OpenCL C front end. Internal to Heddle: nothing here is a stable interface.

mod diagnostic;
mod features;
mod options;

pub use diagnostic::{Diagnostic, Log, Place, Severity};
pub use features::{EXTENSIONS, FEATURES, VERSIONS, Version};
pub use options::{MacroOption, OptionError, Options};

/// A program's text or an embedded header, in whatever encoding it was saved.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// For diagnostics, and for a header the name that `#include` finds it by.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// What a unit is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// The module holds what the kernels reach, all of which must be defined.
    WholeProgram,
    /// The module also holds all that the unit exports, and declares what it lacks.
    Separate,
}

/// The log holds at least one error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{log}")]
pub struct Failure {
    pub log: Log,
}

/// A unit after preprocessing.
pub struct Preprocessed {}

impl Preprocessed {
    /// Text for [`compile_preprocessed`] that needs no header and no macro.
    pub fn text(&self) -> String {
        String::new()
    }
}

pub struct Compiled {
    pub module: heddle_ir::Module,
    /// The warnings.
    pub log: Log,
    pub preprocessed: Preprocessed,
}

pub fn preprocess(_: Source, _: &Options, _headers: &[Source]) -> Result<Preprocessed, Failure> {
    Err(unfinished())
}

pub fn compile(
    _: Source,
    _: &Options,
    _headers: &[Source],
    _: Linkage,
) -> Result<Compiled, Failure> {
    Err(unfinished())
}

/// Compiles the result of [`Preprocessed::text`], with the options that it was made with.
pub fn compile_preprocessed(_text: &str, _: &Options, _: Linkage) -> Result<Compiled, Failure> {
    Err(unfinished())
}

fn unfinished() -> Failure {
    let message = "this build of the driver cannot compile OpenCL C".into();
    let diagnostics = vec![Diagnostic { severity: Severity::Error, message, place: None }];
    Failure { log: Log { diagnostics } }
}
