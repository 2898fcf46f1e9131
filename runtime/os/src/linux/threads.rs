//! The driver's threads in the host's process: their signals, their ends, and `fork`.

use std::ffi::c_void;

/// Makes the calling thread give way to those of the host, without starving it.
pub fn lower_priority() {
    const NICER_BY: libc::c_int = 5;
    // SAFETY: takes a plain number. On Linux, it concerns only this thread.
    unsafe { libc::nice(NICER_BY) };
}

pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    // SAFETY: every pointer is to a live local, and all-zero is a valid set.
    unsafe {
        let (mut blocked, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for signal in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut before);
        let result = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// Stops the calling thread as a breakpoint does. Without a debugger, that ends the process.
pub fn stop() {
    // SAFETY: every pointer is to a live local, and all-zero is the empty set.
    unsafe {
        // The driver's own threads block every signal that they can.
        let (mut trap, mut before) = std::mem::zeroed();
        libc::sigaddset(&mut trap, libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &trap, &mut before);
        libc::raise(libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}

/// Runs a function as the library is loaded.
#[macro_export]
macro_rules! at_load {
    ($function:path) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_LOAD: extern "C" fn() = $function;
    };
}

/// Has the thread that forks call these.
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Calls a function when a thread ends. The destructor of a `thread_local` would also run if the
/// thread ended the process.
#[derive(Clone, Copy)]
pub struct ExitWatch(libc::pthread_key_t);

impl ExitWatch {
    /// The function's argument is the thread's number, and no address.
    pub fn new(on_exit: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the pointer is to a live local.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(Self(key))
    }

    /// Gives the calling thread a number. With zero, it is not watched.
    pub fn set(self, number: usize) {
        // SAFETY: the key is ours, and its value is only a number.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::without_provenance(number)) };
    }
}
