//! What a kernel's `printf` needs of the host's C library.

use std::ffi::{CStr, c_int};

use crate::c_library::{CopyError, Operand};

pub fn stdout() -> *mut libc::FILE {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library sets it before any code of ours runs.
    unsafe { stdout }
}

/// Has the system copy this process's own memory, so that a wild address is an error and no fault.
///
/// # Safety
/// No other thread writes that memory meanwhile.
pub unsafe fn copy_checked(address: u64, to: &mut [u8]) -> Result<(), CopyError> {
    let from = libc::iovec { iov_base: address as *mut _, iov_len: to.len() };
    let to = libc::iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
    // SAFETY: writes only to `to`.
    if unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) } >= 0 {
        return Ok(());
    }
    match std::io::Error::last_os_error().raw_os_error() {
        Some(libc::EFAULT) => Err(CopyError::Unmapped),
        _ => Err(CopyError::Forbidden),
    }
}

/// `snprintf` in the C locale, since the host's may have a decimal comma. Gives the length of the
/// whole text, which is cut short unless `to` is longer.
///
/// # Safety
/// The format takes a width, a precision, and then an operand of this type.
pub unsafe fn format(
    to: &mut [u8],
    format: &CStr,
    [width, precision]: [c_int; 2],
    operand: Operand,
) -> Option<usize> {
    let _locale = CLocale::enter()?;
    let (to, room, format) = (to.as_mut_ptr().cast(), to.len(), format.as_ptr());
    // SAFETY: `to` has that much room. The rest is the caller's promise.
    let length = unsafe {
        match operand {
            Operand::Long(it) => libc::snprintf(to, room, format, width, precision, it),
            Operand::Int(it) => libc::snprintf(to, room, format, width, precision, it),
            Operand::Double(it) => libc::snprintf(to, room, format, width, precision, it),
            Operand::String(it) => libc::snprintf(to, room, format, width, precision, it.as_ptr()),
        }
    };
    usize::try_from(length).ok()
}

/// Holds the thread's earlier locale.
struct CLocale(libc::locale_t);

impl CLocale {
    fn enter() -> Option<Self> {
        // SAFETY: the name is a C string, and the locale is used only if it was made.
        unsafe {
            let locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
            (!locale.is_null()).then(|| Self(libc::uselocale(locale)))
        }
    }
}

impl Drop for CLocale {
    fn drop(&mut self) {
        // SAFETY: frees the locale that `enter` made, once it is out of use.
        unsafe { libc::freelocale(libc::uselocale(self.0)) };
    }
}
