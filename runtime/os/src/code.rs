//! Executable memory, which is never writable at the same time.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use crate::memory::Reservation;
use crate::system::code::{Sealed, TRAILER_BYTES, perf_map, seal};

/// Machine code that any thread may run for as long as this lives.
pub struct CodePages {
    /// It comes before the pages, so that the system forgets the code while that still exists.
    _sealed: Sealed,
    pages: Reservation,
    length: usize,
}

impl CodePages {
    /// New pages that hold these bytes.
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let (length, size) = (bytes.len(), bytes.len() + TRAILER_BYTES);
        let pages = Reservation::new(size).ok_or_else(io::Error::last_os_error)?;
        pages.commit(0..size, false).ok_or_else(io::Error::last_os_error)?;
        let start = pages.addresses().start as *mut u8;
        // SAFETY: the pages are ours alone, writable, and long enough.
        let sealed = unsafe {
            start.copy_from_nonoverlapping(bytes.as_ptr(), length);
            seal(std::ptr::slice_from_raw_parts_mut(start, length))?
        };
        Ok(Self { _sealed: sealed, pages, length })
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.pages.addresses().start as *const u8
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages are readable, and never change.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.length) }
    }

    /// Tells `perf` what to call the bytes at these offsets.
    pub fn name_for_perf(&self, names: &[(Range<usize>, String)]) -> io::Result<()> {
        let line = |(offsets, name): &(Range<usize>, String)| {
            let name = name.replace(char::is_control, " ");
            format!("{:x} {:x} {name}\n", self.as_ptr().addr() + offsets.start, offsets.len())
        };
        let lines: String = names.iter().map(line).collect();
        File::options().create(true).append(true).open(perf_map()?)?.write_all(lines.as_bytes())
    }
}
