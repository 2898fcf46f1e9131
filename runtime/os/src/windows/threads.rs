//! The driver's threads in the host's process: their priority, and their ends.

use std::ffi::c_void;

use windows_sys::Win32::System::Diagnostics::Debug::DebugBreak;
use windows_sys::Win32::System::Threading::{
    FLS_OUT_OF_INDEXES, FlsAlloc, FlsGetValue, FlsSetValue, GetCurrentThread, SetThreadPriority,
    THREAD_PRIORITY_BELOW_NORMAL,
};

/// Makes the calling thread give way to those of the host, without starving it.
pub fn lower_priority() {
    // SAFETY: takes plain numbers.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
}

/// Windows sends no signals to a thread.
pub fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}

/// Stops the calling thread as a breakpoint does. Without a debugger, that ends the process.
pub fn stop() {
    // SAFETY: takes nothing.
    unsafe { DebugBreak() };
}

/// Runs a function as the library is loaded.
#[macro_export]
macro_rules! at_load {
    ($function:path) => {
        #[used]
        #[unsafe(link_section = ".CRT$XCU")]
        static AT_LOAD: extern "C" fn() = $function;
    };
}

/// No process forks on Windows.
pub fn on_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}

/// Calls a function when a thread ends, but not when it ends the process.
#[derive(Clone, Copy)]
pub struct ExitWatch {
    slot: u32,
    on_exit: extern "C" fn(*mut c_void),
}

/// What a watched thread keeps in its slot.
struct Watched {
    on_exit: extern "C" fn(*mut c_void),
    number: usize,
}

impl ExitWatch {
    /// The function's argument is the thread's number, and no address.
    pub fn new(on_exit: extern "C" fn(*mut c_void)) -> Option<Self> {
        // SAFETY: the library is never unloaded, so the callback stays valid.
        let slot = unsafe { FlsAlloc(Some(thread_ends)) };
        (slot != FLS_OUT_OF_INDEXES).then_some(Self { slot, on_exit })
    }

    /// Gives the calling thread a number. With zero, it is not watched.
    pub fn set(self, number: usize) {
        // SAFETY: the slot is ours, and holds null or this thread's box.
        unsafe {
            let mut watched = FlsGetValue(self.slot).cast::<Watched>();
            if watched.is_null() {
                watched = Box::into_raw(Box::new(Watched { on_exit: self.on_exit, number }));
                FlsSetValue(self.slot, watched.cast());
            }
            (*watched).number = number;
        }
    }
}

unsafe extern "system" fn thread_ends(watched: *const c_void) {
    #[link(name = "ntdll", kind = "raw-dylib")]
    unsafe extern "system" {
        fn RtlDllShutdownInProgress() -> bool;
    }
    // SAFETY: the system passes what the slot held, which is a box from `set`.
    unsafe {
        // At the end of the process the other threads are gone, with whatever locks they held.
        if watched.is_null() || RtlDllShutdownInProgress() {
            return;
        }
        let Watched { on_exit, number } = *Box::from_raw(watched.cast_mut().cast());
        if number != 0 {
            on_exit(std::ptr::without_provenance_mut(number));
        }
    }
}
