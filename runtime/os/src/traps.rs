//! Turns a kernel's access to unmapped memory into an error.
//!
//! One handler sees every fault of the process. If the thread is inside [`catch`] and the faulting
//! instruction is the kernel's, it resumes at the end of `catch`. Any other fault stays the host's.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Once;

use crate::system::traps as system;
pub use crate::system::traps::Unblocked;

pub struct Fault {
    /// The processor names none if the address is outside what it can map.
    pub(crate) address: Option<usize>,
    /// The address of the instruction.
    pub instruction: usize,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.address {
            Some(address) => write!(out, "invalid memory access at address {address:#x}"),
            None => write!(out, "invalid memory access at an address outside the address space"),
        }
    }
}

/// What the handler knows of a thread inside [`catch`].
pub(crate) struct Frame<'a> {
    pub exit: system::Exit,
    pub is_kernels: &'a dyn Fn(usize) -> bool,
    pub fault: Option<Fault>,
}

pub(crate) type Entry = extern "C" fn(&mut &mut dyn FnMut());

/// The first call installs the handler.
pub fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(system::install_handler);
}

/// Calls `body`, and stops it at a fault of an instruction whose address `is_kernels` accepts. The
/// handler calls that function, so it must only read.
///
/// # Safety
/// It must be sound to abandon the frames that are live at such a fault, without unwinding.
pub unsafe fn catch<T>(
    is_kernels: &dyn Fn(usize) -> bool,
    body: &mut dyn FnMut() -> T,
) -> Result<T, Fault> {
    extern "C" fn enter(call: &mut &mut dyn FnMut()) {
        call();
    }
    let mut frame = Frame { exit: system::Exit::default(), is_kernels, fault: None };
    let mut result = None;
    let mut call = || result = Some(catch_unwind(AssertUnwindSafe(&mut *body)));
    // SAFETY: the caller's promise, and the frame is this thread's.
    unsafe { system::watch(&raw mut frame, enter, &mut (&mut call as &mut dyn FnMut())) };
    match frame.fault {
        Some(fault) => Err(fault),
        None => Ok(result.expect("the body ended").unwrap_or_else(|panic| resume_unwind(panic))),
    }
}
