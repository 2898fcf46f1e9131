//! Makes pages executable, and tells the system how to unwind through their code.
//!
//! Under Windows's convention every generated function keeps a frame pointer, so one record describes
//! them all: the caller's `rbp` and the return address lie where `rbp` points. The record does not say
//! where a function saves other registers. `traps::call` has saved them all before, and says where.

use std::io;
use std::path::PathBuf;

use windows_sys::Win32::System::Diagnostics::Debug::{
    FlushInstructionCache, RtlAddFunctionTable, RtlDeleteFunctionTable,
};
use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READ, VirtualProtect};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::checked;

/// A `RUNTIME_FUNCTION` and its `UNWIND_INFO`, as in Microsoft's "x64 exception handling".
#[repr(C)]
struct Trailer {
    /// Offsets from the start of the code.
    start: u32,
    end: u32,
    info_offset: u32,
    info: [u8; 8],
}

const RBP: u8 = 5;
const SETS_FRAME_POINTER: u8 = 3;
const PUSHES_RBP: u8 = RBP << 4;
/// Version 1, an empty prologue, two steps, and the frame's register. Then the steps, the last first.
const UNWIND_INFO: [u8; 8] = [1, 0, 2, RBP, 0, SETS_FRAME_POINTER, 0, PUSHES_RBP];

/// The room that [`seal`] needs after the code.
pub const TRAILER_BYTES: usize = align_of::<Trailer>() + size_of::<Trailer>();

/// The address of a trailer that the system knows of for as long as this lives.
pub struct Sealed(usize);

/// Makes the pages of this code executable instead of writable, at the same address.
///
/// # Safety
/// The code starts a page, and its pages hold nothing else but room for the trailer. They outlive the
/// result.
pub unsafe fn seal(code: *mut [u8]) -> io::Result<Sealed> {
    let end = code.len().next_multiple_of(align_of::<Trailer>()) as u32;
    let info_offset = end + std::mem::offset_of!(Trailer, info) as u32;
    // SAFETY: the caller's promise.
    unsafe {
        let trailer = code.byte_add(end as usize).cast::<Trailer>();
        trailer.write(Trailer { start: 0, end, info_offset, info: UNWIND_INFO });
        checked(VirtualProtect(code.cast(), code.len(), PAGE_EXECUTE_READ, &mut 0))?;
        FlushInstructionCache(GetCurrentProcess(), code.cast(), code.len());
        match RtlAddFunctionTable(trailer.cast(), 1, code.addr() as u64) {
            true => Ok(Sealed(trailer.expose_provenance())),
            false => Err(io::ErrorKind::OutOfMemory.into()),
        }
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        // SAFETY: `seal` added this table.
        unsafe { RtlDeleteFunctionTable(self.0 as *const _) };
    }
}

pub fn perf_map() -> io::Result<PathBuf> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Windows has no perf"))
}
