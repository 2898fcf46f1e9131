//! The host's own code: its callbacks and native kernels, and the libraries that it has loaded.

use std::ffi::CString;
use std::path::Path;

/// Whether C functions take their arguments as Microsoft's convention says, and not as System V's.
pub const HAS_WINDOWS_CONVENTION: bool = false;

/// Whether the process has loaded the library at `path`, and that is not the one with this code.
pub fn has_other_library(path: &Path) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_encoded_bytes()) else { return false };
    // SAFETY: the names are C strings. Nothing new is loaded, so closing unloads nothing.
    unsafe {
        let mut own: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(has_other_library as *const _, &mut own) == 0 {
            return false;
        }
        let [own, other] = [own.dli_fname, path.as_ptr()].map(|name| {
            let handle = libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if !handle.is_null() {
                libc::dlclose(handle);
            }
            handle
        });
        !other.is_null() && other != own
    }
}

/// `pthread_exit` unwinds the stack, which would abort the process at the first Rust frame. So the
/// call is made from a frame that claims to be the thread's outermost.
///
/// # Safety
/// As for [`call_host`](crate::call_host).
#[unsafe(naked)]
pub unsafe extern "C" fn call(a: usize, b: usize, c: usize, d: usize, function: *const ()) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "push rax",
        ".cfi_adjust_cfa_offset 8",
        "call r8",
        "pop rax",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "stp x29, x30, [sp, -16]!",
        ".cfi_adjust_cfa_offset 16",
        "blr x4",
        "ldp x29, x30, [sp], 16",
        ".cfi_adjust_cfa_offset -16",
        "ret",
        ".cfi_endproc",
    );
}
