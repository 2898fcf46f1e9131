//! The `heddle` command, as a user runs it.

mod build;
mod explain;
#[cfg(target_arch = "aarch64")]
mod neon;
mod spirv;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const HEDDLE: &str = env!("CARGO_BIN_EXE_heddle");
const SCALE: &str = "kernel void scale(global int *a, int n) { a[get_global_id(0)] *= n; }\n";

/// An empty folder, which is the working folder and the home of the commands that run in it.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn confine(&self, mut command: Command) -> Command {
        // Programs need these to start at all, on Windows or under an emulator.
        let is_needed = |name: &str| {
            let name = name.to_uppercase();
            ["PATH", "SYSTEMROOT", "TEMP"].contains(&&*name)
                || name.starts_with("QEMU_")
                || name.starts_with("WINE")
        };
        command.current_dir(&self.0).env_clear().env("HOME", self.path(""));
        command.envs(std::env::vars().filter(|(name, _)| is_needed(name)));
        command
    }

    /// `words` are split at spaces.
    fn heddle(&self, words: &str) -> Command {
        let mut command = self.confine(heddle_test_support::child::command(HEDDLE));
        command.args(words.split(' '));
        command
    }

    /// The stdout of a run that succeeds without a word on stderr.
    #[track_caller]
    fn succeeds(&self, words: &str) -> String {
        stdout(&mut self.heddle(words))
    }

    /// The one line of a run that fails.
    #[track_caller]
    fn fails(&self, words: &str) -> String {
        let Output { status, stdout, stderr } = self.heddle(words).output().unwrap();
        let message = text(stderr);
        assert_eq!(
            (status.code(), stdout.len(), message.lines().count()),
            (Some(1), 0, 1),
            "{message}"
        );
        message.trim_end().strip_prefix("heddle: ").unwrap().into()
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &*text(output.stderr)), (Some(0), ""));
    text(output.stdout)
}

#[test]
fn help_version_and_completions() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.succeeds("--version"), format!("heddle {}\n", env!("CARGO_PKG_VERSION")));
    for command in ["", "run ", "check ", "install ", "build ", "explain "] {
        assert!(sandbox.succeeds(&format!("{command}--help")).contains("Examples:\n  heddle "));
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.succeeds(&format!("completions {shell}")).contains("explain"));
    }
}
