//! Runs another program as if it were this one: signals go on to it, and its end becomes ours.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};

const FROM_TERMINAL: [c_int; 3] = [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the child's id was known.
static EARLY: AtomicI32 = AtomicI32::new(0);

/// Starts the program, passes signals on to it, and waits for its end.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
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
    let status = spawn_tied(command).and_then(|mut child| {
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

unsafe extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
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

/// Starts a process that the system ends if this one is killed.
pub fn spawn_tied(command: &mut Command) -> io::Result<Child> {
    // SAFETY: between `fork` and `exec`, the closure makes one system call on plain numbers.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
    command.spawn()
}

/// That of a program that has given this exit code.
pub fn status_of(code: u8) -> ExitStatus {
    ExitStatus::from_raw(i32::from(code) << 8)
}
