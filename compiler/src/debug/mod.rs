//! What a debugger is told of compiled code.
//!
//! Any code can be described by its functions and lines. A kernel that was built with
//! `-g -cl-opt-disable` is first made [`Steppable`], which adds statements, calls and variables.

mod dwarf;
mod elf;
mod steppable;
mod types;

use std::path::PathBuf;

use heddle_back::Places;
use heddle_ir::Module;
pub use steppable::Steppable;

/// Code in memory.
#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    /// The address of its image.
    pub address: u64,
    pub places: &'a Places,
    /// What it was compiled from.
    pub module: &'a Module,
    pub steppable: Option<&'a Steppable>,
    /// Where a debugger finds each of the module's files.
    pub paths: &'a [PathBuf],
}

/// An ELF file with the code's symbols and DWARF, but not the code, as gdb's JIT interface takes it.
pub fn symbol_file(code: Loaded) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    Ok(elf::file(code, &dwarf::sections(code)?)?)
}
