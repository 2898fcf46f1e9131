//! What a kernel's `printf` needs of the host's C library.

use std::ffi::{CStr, c_int};

use fish_printf::ToArg;
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::c_library::{CopyError, Operand};

pub fn stdout() -> *mut libc::FILE {
    unsafe extern "C" {
        fn __acrt_iob_func(stream: u32) -> *mut libc::FILE;
    }
    // SAFETY: C's `stdout` is a macro for this call.
    unsafe { __acrt_iob_func(1) }
}

/// Has the system copy this process's own memory, so that a wild address is an error and no fault.
///
/// # Safety
/// No other thread writes that memory meanwhile.
pub unsafe fn copy_checked(address: u64, to: &mut [u8]) -> Result<(), CopyError> {
    let (from, length, to) = (address as *const _, to.len(), to.as_mut_ptr().cast());
    // SAFETY: writes only to `to`.
    match unsafe { ReadProcessMemory(GetCurrentProcess(), from, to, length, std::ptr::null_mut()) }
    {
        0 => Err(CopyError::Unmapped),
        _ => Ok(()),
    }
}

/// C99's `snprintf`, which Microsoft's libraries do not follow in `%a`, in exponents and in NaNs.
/// Gives the length of the whole text, which is cut short unless `to` is longer.
///
/// # Safety
/// The format takes a width, a precision, and then an operand of this type.
pub unsafe fn format(
    to: &mut [u8],
    format: &CStr,
    [width, precision]: [c_int; 2],
    operand: Operand,
) -> Option<usize> {
    let format = format.to_str().ok()?;
    let operand = match operand {
        Operand::Long(bits) if format.ends_with(['d', 'i']) => (bits as i64).to_arg(),
        Operand::Long(bits) => bits.to_arg(),
        Operand::Double(number) => number.to_arg(),
        // C counts bytes, of any encoding. So each byte passes through as a character of its own.
        Operand::Int(byte) => (byte as u8).to_arg(),
        Operand::String(text) => {
            fish_printf::Arg::String(text.to_bytes().iter().copied().map(char::from).collect())
        }
    };
    let (mut text, mut operands) = (String::new(), [width.to_arg(), precision.to_arg(), operand]);
    fish_printf::printf_c_locale(&mut text, format, &mut operands).ok()?;
    for (byte, character) in to.iter_mut().zip(text.chars()) {
        *byte = character as u8;
    }
    Some(text.chars().count())
}
