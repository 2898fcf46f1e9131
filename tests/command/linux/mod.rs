//! What needs a shell, signals, gdb or folders of `.icd` files.

mod capture;
mod check;
mod debug;
mod install;
mod run;
mod verify;

use crate::*;

impl Sandbox {
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        self.confine(Command::new(program))
    }

    /// With one of the C programs of the folder above built in it.
    fn with_program(name: &str) -> Self {
        let (sandbox, source) =
            (Self::new(), format!("{}/tests/command/{name}.c", env!("CARGO_MANIFEST_DIR")));
        stdout(sandbox.command("cc").args([&source, "-o", name, "-lOpenCL"]));
        sandbox
    }
}
