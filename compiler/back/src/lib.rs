//! Machine code generation. Internal to Heddle: nothing here is a stable interface.
//!
//! Each function is legalized, scheduled and placed in the same way for both back ends, which then
//! only map operations to instructions. `docs/back-ends.md` has the overview.

mod avx2;
mod code;
mod cranelift;
mod disassemble;
mod legalize;

mod lir;
mod pages;
mod place;
mod program;
mod schedule;
mod target;
#[cfg(test)]
mod tests;

pub use code::Code;
use heddle_ir::{FuncId, Function, PrimaryMap};
use legalize::Isa;
use program::Program;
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
    #[error("a function's private memory passes the limit of {} bytes", lir::MAX_FRAME_BYTES)]
    Frame,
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
    if !target.is_available() {
        return Err(Error::Unavailable(target));
    }
    let isa = Isa::new(target, heddle_ir::eval::host_fuses(), schedule::Core::host());
    let program = Program::new(functions, entry, isa, options)?;
    let code = match target {
        Target::Avx2 | Target::Avx512 => avx2::compile(&program, options)?,
        Target::Cranelift => cranelift::compile(&program, options)?,
    };
    if let Some(name) = &options.perf_name {
        code.announce(name);
    }
    Ok(code)
}
