//! Runs another program with Heddle as its driver.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};

use heddle_runtime::os::child;
use heddle_runtime::os::loader::Redirection;
use heddle_runtime::{Settings, profile};
use tempfile::NamedTempFile;

use crate::output::cannot;
use crate::settings::CodeFlags;
use crate::{Result, driver, loader};

const SYCL_ALLOW_LIST: &str = "SYCL_DEVICE_ALLOWLIST";
const NEVER_LOADED: &str = "the program never loaded the driver: it made no OpenCL call, or";

#[derive(clap::Args)]
pub struct Guest {
    #[command(flatten)]
    code: CodeFlags,
    /// How many threads compute at once, as HEDDLE_THREADS [default: the cores it may use]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Guest {
    /// Runs the program with more variables, and waits for its end.
    pub fn run(&self, variables: &[(&str, &OsStr)]) -> Result<ExitStatus> {
        if !loader::system_has_one() && loader::Site::active().is_none() {
            eprintln!("heddle: {}", loader::missing());
        }
        let library = driver::path()?;
        let mut command = self.command(&library);
        let redirection = redirect(&mut command, &library)?;
        command.envs(variables.iter().copied());
        // Without a place for temporary files the program still runs, and only the hint is lost.
        let loaded = Journal::new().ok();
        command.envs(loaded.as_ref().map(|journal| ("HEDDLE_LOADED", journal.path())));
        let status = match child::supervise(&mut command) {
            Ok(status) => status,
            Err(error) => return Ok(child::status_of(self.not_started(error))),
        };
        if loaded.is_some_and(|journal| journal.lines().next().is_none()) {
            let obstacle = redirection.possible_obstacle();
            // The program's status matters more than a closed stderr.
            let _ = writeln!(io::stderr(), "heddle: {NEVER_LOADED} {obstacle}");
        } else {
            // This command may itself run under another.
            profile::note_loaded();
        }
        Ok(status)
    }

    fn command(&self, library: &Path) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(self.code.variables());
        command.envs(self.threads.map(|threads| ("HEDDLE_THREADS", threads.to_string())));
        command.env("HEDDLE_DRIVER", library);
        // DPC++ hides the CPU devices of other vendors unless it has a list that admits them.
        if std::env::var_os(SYCL_ALLOW_LIST).is_none() {
            command.env(SYCL_ALLOW_LIST, "BackendName:opencl");
        }
        command
    }

    /// Says why, and gives the exit code that a shell would.
    fn not_started(&self, error: io::Error) -> u8 {
        let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        eprintln!("heddle: {}", cannot("run", self.command[0].as_ref())(error));
        code
    }
}

fn redirect(command: &mut Command, library: &Path) -> Result<Redirection> {
    let name = format!("vendors-{:08x}", crc32fast::hash(library.as_os_str().as_encoded_bytes()));
    let lasting = Settings::user_folder().map(|folder| folder.join(name));
    let redirection = Redirection::new(command, library, lasting.as_deref());
    Ok(redirection.map_err(cannot("write in", &std::env::temp_dir()))?)
}

/// A temporary file to which the program's processes append lines.
pub struct Journal(NamedTempFile);

impl Journal {
    pub fn new() -> Result<Self> {
        let folder = std::path::absolute(std::env::temp_dir())?;
        Ok(Self(
            NamedTempFile::with_prefix_in("heddle-", &folder)
                .map_err(cannot("write in", &folder))?,
        ))
    }

    pub fn path(&self) -> &OsStr {
        self.0.path().as_os_str()
    }

    pub fn records(self) -> impl Iterator<Item = profile::Record> {
        self.lines().filter_map(|line| serde_json::from_str(&line).ok())
    }

    pub fn lines(self) -> impl Iterator<Item = String> {
        BufReader::new(self.0).lines().map_while(io::Result::ok)
    }
}
