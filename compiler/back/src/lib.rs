//! Machine code generation. Internal to Heddle: nothing here is a stable interface.
//!
//! Each function is legalized, scheduled and placed in the same way for both back ends, which then
//! only map operations to instructions. `docs/internals/back-ends.md` has the overview.

mod cranelift;
mod disassemble;
mod legalize;
mod lir;
mod place;
mod places;
mod program;
mod schedule;
#[cfg(test)]
mod tests;
mod x86;

use heddle_ir::{FuncId, Function, Loc, PrimaryMap};
use heddle_target::{Convention, InstructionSet, Target};
pub use places::{Places, Stops, Symbol};
use program::Program;

/// Compiled functions. They run at any address that is a multiple of 64.
pub struct Code {
    /// Constants, and then instructions.
    pub image: Vec<u8>,
    /// Where in the image the instructions start.
    pub text: usize,
    /// Where the entry starts: a C function that returns nothing.
    pub entry: usize,
    /// The stack that the deepest chain of calls takes, apart from host functions.
    pub stack_bytes: usize,
    /// The stack that holds values for want of registers, over all functions.
    pub spilled_bytes: usize,
    /// Whether it holds the address of a function of this process, and so runs in no other.
    pub is_bound_to_process: bool,
    /// The instructions as text, if the options asked for it.
    pub disassembly: Option<Vec<TextLine>>,
    pub places: Places,
}

/// An instruction as text.
pub struct TextLine {
    pub loc: Loc,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keeps the instructions as text.
    pub disassemble: bool,
    /// Leaves uniform and affine vectors to the register allocator, like any others.
    pub skip_placement: bool,
    /// Links each frame to its caller's, which Cranelift's code does in any case.
    pub frame_pointers: bool,
    /// That of the entry, and of the host's functions.
    pub convention: Convention,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a function's private memory passes the limit of {} bytes", lir::MAX_FRAME_BYTES)]
    Frame,
    #[error("code generation failed: {0}")]
    Failed(String),
}

/// Names what code for the target assumes of this CPU, beyond the target itself.
pub fn host_features(target: Target) -> String {
    if target.has_avx2() {
        return String::new();
    }
    let flags = cranelift::isa_for(target).map(|isa| isa.isa_flags()).unwrap_or_default();
    flags.iter().map(ToString::to_string).collect()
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
    let program = Program::new(functions, entry, target, options)?;
    match target.instruction_set {
        InstructionSet::Avx2 | InstructionSet::Avx512 => x86::compile(&program, options),
        InstructionSet::Sse | InstructionSet::Neon => {
            cranelift::compile(&program, &*cranelift::isa_for(target)?, options)
        }
    }
}
