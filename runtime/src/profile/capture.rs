//! Saves programs for `heddle run --capture`, each in a folder that is named by its digest.

use std::io;
use std::path::Path;

use heddle_compiler::Program;
use heddle_os::files;

use crate::complain;

/// All that the program was built from, with its headers and macros resolved.
pub const BINARY: &str = "program.bin";
/// That of the first unit, as the host gave it. If the host gave a binary, it is preprocessed.
pub const SOURCE: &str = "program.cl";
/// A line for each unit.
pub const OPTIONS: &str = "options.txt";

/// `source` is that of a program which was built from one, in a single step.
pub(crate) fn save(folder: &Path, program: &Program, source: Option<&[u8]>) {
    if let Err(error) = try_to_save(folder, program, source) {
        complain(format_args!("cannot capture a program in {}: {error}", folder.display()));
    }
}

fn try_to_save(folder: &Path, program: &Program, source: Option<&[u8]>) -> io::Result<()> {
    if source.is_none() && folder.join(BINARY).exists() {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    for (index, text) in program.preprocessed_units().enumerate() {
        let name = if index == 0 { SOURCE.into() } else { format!("program-{}.cl", index + 1) };
        files::replace_private(folder, &name, source.unwrap_or(text.as_bytes()))?;
    }
    files::replace_private(folder, OPTIONS, (program.options().join("\n") + "\n").as_bytes())?;
    files::replace_private(folder, BINARY, &program.binary())
}
