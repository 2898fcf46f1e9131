//! The host's own code: its callbacks and native kernels, and the libraries that it has loaded.

use std::os::windows::ffi::OsStrExt;
use std::path::Path;

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    GetModuleHandleW,
};

/// Whether C functions take their arguments as Microsoft's convention says, and not as System V's.
pub const HAS_WINDOWS_CONVENTION: bool = true;

crate::at_load!(stay_loaded);

/// Threads and the handler of faults run the library's code until the process ends, so `FreeLibrary`
/// must leave it in place.
extern "C" fn stay_loaded() {
    pin_own_library();
}

fn pin_own_library() -> HMODULE {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut library = std::ptr::null_mut();
    // SAFETY: with these flags the name is any address in the library.
    unsafe { GetModuleHandleExW(flags, pin_own_library as *const _, &mut library) };
    library
}

/// Whether the process has loaded the library at `path`, and that is not the one with this code.
pub fn has_other_library(path: &Path) -> bool {
    let path: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    // SAFETY: the name ends with a zero. Nothing new is loaded.
    let other = unsafe { GetModuleHandleW(path.as_ptr()) };
    !other.is_null() && other != pin_own_library()
}

/// A thread that ends unwinds nothing, so this is a plain call.
///
/// # Safety
/// As for [`call_host`](crate::call_host).
pub unsafe fn call(a: usize, b: usize, c: usize, d: usize, function: *const ()) {
    type Function = extern "C" fn(usize, usize, usize, usize);
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute::<*const (), Function>(function)(a, b, c, d) }
}
