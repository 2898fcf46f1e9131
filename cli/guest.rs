//! Runs another program with Heddle as its only driver.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString, c_int, c_void};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};

use heddle::Result;
use heddle_compiler::profile;
use tempfile::NamedTempFile;

use crate::driver;
use crate::loader::{self, Vendors};
use crate::output::cannot;
use crate::settings::CodeFlags;

const NEVER_LOADED: &str = "the program never loaded the driver: it made no OpenCL call, or its \
    loader did not see OCL_ICD_VENDORS";

const FROM_TERMINAL: [c_int; 3] = [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the child's id was known.
static EARLY: AtomicI32 = AtomicI32::new(0);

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
            eprintln!("heddle: {}", loader::MISSING);
        }
        let library = driver::path()?;
        let vendors = Vendors::of(&library)?;
        let mut command = self.command(&library, vendors.folder());
        command.envs(variables.iter().copied());
        // Without a place for temporary files the program still runs, and only the hint is lost.
        let loaded = Journal::new().ok();
        command.envs(loaded.as_ref().map(|journal| ("HEDDLE_LOADED", journal.path())));
        let status = match supervise(&mut command) {
            Ok(status) => status,
            Err(error) => return Ok(ExitStatus::from_raw(i32::from(self.not_started(error)) << 8)),
        };
        if loaded.is_some_and(|journal| journal.lines().next().is_none()) {
            // The program's status matters more than a closed stderr.
            let _ = writeln!(io::stderr(), "heddle: {NEVER_LOADED}");
        } else {
            // This command may itself run under another.
            profile::note_loaded();
        }
        Ok(status)
    }

    fn command(&self, library: &Path, vendors: &Path) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(self.code.variables());
        command.envs(self.threads.map(|threads| ("HEDDLE_THREADS", threads.to_string())));
        // Older versions of Khronos's loader need the final slash.
        command.env("OCL_ICD_VENDORS", vendors.join("")).env_remove("OCL_ICD_FILENAMES");
        command.env("HEDDLE_DRIVER", library);
        end_with_this_process(&mut command);
        command
    }

    /// Says why, and gives the exit code that a shell would.
    fn not_started(&self, error: io::Error) -> u8 {
        let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        eprintln!("heddle: {}", cannot("run", self.command[0].as_ref())(error));
        code
    }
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

    pub fn lines(self) -> impl Iterator<Item = String> {
        BufReader::new(self.0).lines().map_while(io::Result::ok)
    }
}

/// Starts the program, passes signals on to it, and waits for its end.
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    use libc::{SIGALRM, SIGHUP, SIGINT, SIGPWR, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    let usual = [SIGALRM, SIGHUP, SIGINT, SIGPWR, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];
    let mut replaced = Vec::new();
    // SAFETY: every pointer is to a live local. The handler only uses atomics and calls `kill`.
    unsafe {
        // If this were ignored, the child's status would be lost.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        for signal in usual.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX()) {
            let [mut action, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, std::ptr::null(), &mut before);
            // The child must inherit what is ignored, as under `nohup`.
            if before.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &action, std::ptr::null_mut());
                replaced.push((signal, before));
            }
        }
    }
    let status = command.spawn().and_then(|mut child| {
        CHILD.store(child.id() as i32, Ordering::SeqCst);
        // SAFETY: takes plain numbers. Signal 0 does nothing.
        unsafe { libc::kill(child.id() as i32, EARLY.swap(0, Ordering::SeqCst)) };
        child.wait()
    });
    CHILD.store(0, Ordering::SeqCst);
    for (signal, action) in replaced {
        // SAFETY: restores what was there.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
    status
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`.
    unsafe {
        match CHILD.load(Ordering::SeqCst) {
            0 => EARLY.store(signal, Ordering::SeqCst),
            // What the terminal sends reaches the child by itself.
            _ if (*info).si_code == libc::SI_KERNEL && FROM_TERMINAL.contains(&signal) => {}
            child => _ = libc::kill(child, signal),
        }
    }
}

/// Gives the exit code that a program gave, or ends this process by the signal that ended it.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: plain system calls. The limit keeps our core file from replacing the program's.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}

/// Has the system end another process if this one is killed.
pub fn end_with_this_process(command: &mut Command) {
    // SAFETY: between `fork` and `exec`, the closure makes one system call on plain numbers.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
}
