//! Machine code generation. Internal to Heddle: nothing here is a stable interface.

mod code;
mod target;

pub use code::Code;
use heddle_ir::{FuncId, Function, PrimaryMap};
pub use target::Target;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keeps the instructions as text.
    pub disassemble: bool,
    /// Names the code in `/tmp/perf-PID.map`.
    pub perf_name: Option<String>,
    /// Leaves uniform and affine vectors to the register allocator, like any others.
    pub skip_placement: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the {0:?} back end cannot run on this CPU")]
    Unavailable(Target),
    #[error("no memory for generated code: {0}")]
    Memory(std::io::Error),
    #[error("code generation failed: {0}")]
    Failed(String),
}

/// Compiles `entry` and the group functions that it calls.
///
/// The entry takes up to six one-lane integers or pointers and returns nothing.
pub fn compile(
    functions: PrimaryMap<FuncId, Function>,
    entry: FuncId,
    target: Target,
    options: &Options,
) -> Result<Code, Error> {
    let _ = (functions, entry);
    let code: Code = Err(Error::Unavailable(target))?;
    if let Some(name) = &options.perf_name {
        code.announce(name);
    }
    Ok(code)
}
