//! Executable memory, which is never writable at the same time.
#![allow(unsafe_code)]

use std::io;

pub struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    /// New pages that hold these bytes.
    pub fn executable(bytes: &[u8]) -> io::Result<Self> {
        let (writable, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the system's choice disturbs nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes.len(), writable, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mapping = Self { start: start as usize, length: bytes.len() };
        // SAFETY: the mapping is ours alone, writable, and long enough.
        let status = unsafe {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len());
            libc::mprotect(start, bytes.len(), libc::PROT_READ | libc::PROT_EXEC)
        };
        if status == 0 { Ok(mapping) } else { Err(io::Error::last_os_error()) }
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl crate::code::Pages for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and their code may only run while its `Code` lives.
        unsafe { libc::munmap(self.start as *mut libc::c_void, self.length) };
    }
}
