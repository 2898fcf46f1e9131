//! Starts programs that were built for the same target as the tests.

use std::ffi::OsStr;
use std::process::Command;

/// The runner that Cargo was given for a Linux target, with its arguments. Wine needs none, since it
/// starts the children of its programs by itself.
pub fn emulator() -> Option<String> {
    let architecture = std::env::consts::ARCH.to_uppercase();
    std::env::var(format!("CARGO_TARGET_{architecture}_UNKNOWN_LINUX_GNU_RUNNER")).ok()
}

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let runner = emulator().unwrap_or_default();
    let mut words = runner.split_whitespace();
    let Some(emulator) = words.next() else { return Command::new(program) };
    // A test may give its child another `PATH`.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&path).map(|folder| folder.join(emulator));
    let mut command = Command::new(places.find(|it| it.is_file()).expect("the runner exists"));
    command.args(words).arg(program);
    command
}

pub fn this_program() -> Command {
    command(std::env::current_exe().expect("the running program has a path"))
}
