//! What a kernel's `printf` needs of the host's C library.

use std::ffi::{CStr, c_int};

use crate::system::c_library::stdout;
pub use crate::system::c_library::{copy_checked, format};

pub enum CopyError {
    Unmapped,
    /// The system does not allow the call, as in some containers.
    Forbidden,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// Also for `%p`.
    Long(u64),
    Int(c_int),
    Double(f64),
    String(&'a CStr),
}

/// Writes to the C library's `stdout` at once, and tells whether all was written.
pub fn write_stdout(text: &[u8]) -> bool {
    // SAFETY: `text` has that many bytes, and the C library locks the stream.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout()) == text.len() }
}

pub fn flush_stdout() {
    // SAFETY: the C library locks the stream.
    unsafe { libc::fflush(stdout()) };
}
