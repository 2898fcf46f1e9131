//! Runs another program with Heddle as its only driver.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString, c_int, c_void};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};

use heddle::Result;
use tempfile::NamedTempFile;

use crate::output::cannot;
use crate::settings::CodeFlags;
use crate::{driver, loader};

const FORWARDED: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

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
    /// Becomes the program. Returns only if it cannot start.
    pub fn exec(&self) -> Result<ExitCode> {
        let error = self.command()?.exec();
        Ok(ExitCode::from(self.not_started(error)))
    }

    /// Runs the program with more variables, passes signals on to it, and waits for its end.
    pub fn run(&self, variables: &[(&str, &OsStr)]) -> Result<ExitStatus> {
        let mut command = self.command()?;
        command.envs(variables.iter().copied());
        // SAFETY: the handler only uses atomics and calls `kill`.
        let before = FORWARDED.map(|signal| unsafe {
            let [mut action, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, std::ptr::null(), &mut before);
            // The child must inherit what is ignored, as under `nohup`.
            if before.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            (signal, before)
        });
        let status = match command.spawn() {
            Ok(mut child) => {
                CHILD.store(child.id() as i32, Ordering::SeqCst);
                // SAFETY: takes plain numbers. Signal 0 does nothing.
                unsafe { libc::kill(child.id() as i32, EARLY.swap(0, Ordering::SeqCst)) };
                child.wait()
            }
            Err(error) => Ok(ExitStatus::from_raw(i32::from(self.not_started(error)) << 8)),
        };
        CHILD.store(0, Ordering::SeqCst);
        for (signal, action) in before {
            // SAFETY: restores what was there.
            unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        }
        Ok(status?)
    }

    fn command(&self) -> Result<Command> {
        if !loader::system_has_one() && loader::Site::active().is_none() {
            eprintln!("heddle: {}", loader::MISSING);
        }
        let library = driver::path()?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).envs(self.code.variables());
        command.envs(self.threads.map(|threads| ("HEDDLE_THREADS", threads.to_string())));
        // ocl-icd takes a library in place of the folder of vendors. Khronos's loader finds no
        // folder there, and needs the second variable, with which ocl-icd would list Heddle twice.
        command.env("OCL_ICD_VENDORS", &library).env_remove("OCL_ICD_FILENAMES");
        if loader::system_has_khronos() {
            command.env("OCL_ICD_FILENAMES", &library);
        }
        Ok(command)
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

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`.
    unsafe {
        match CHILD.load(Ordering::SeqCst) {
            0 => EARLY.store(signal, Ordering::SeqCst),
            // What the terminal sends reaches the child by itself.
            _ if (*info).si_code == libc::SI_KERNEL => {}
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

/// Has the system end a helper process if this one is killed.
pub fn end_with_this_process(command: &mut Command) {
    // SAFETY: between `fork` and `exec`, the closure makes one system call on plain numbers.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
}
