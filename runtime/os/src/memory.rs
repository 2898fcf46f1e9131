//! Address space and pages.

use std::ops::Range;
use std::ptr::null_mut;

pub const HUGE_PAGE: usize = 2 << 20;

/// Address space of which no byte can be accessed until it is committed.
pub struct Reservation {
    start: usize,
    size: usize,
}

impl Reservation {
    pub fn new(size: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: maps new memory wherever there is room.
        let start = unsafe { libc::mmap(null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self { start: start.expose_provenance(), size })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    /// Makes the whole pages at these offsets readable and writable. `None` if memory runs out.
    pub fn commit(&self, offsets: Range<usize>, on_huge_pages: bool) -> Option<()> {
        assert!(offsets.end <= self.size);
        let (start, access) =
            ((self.start + offsets.start) as *mut _, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: both calls stay within our own mapping.
        unsafe {
            if libc::mprotect(start, offsets.len(), access) != 0 {
                return None;
            }
            if on_huge_pages {
                libc::madvise(start, offsets.len(), libc::MADV_HUGEPAGE);
            }
        }
        Some(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}

/// Asks for huge pages wherever a whole one lies in memory that has not been touched yet.
pub fn prefer_huge_pages(memory: &[u8]) {
    let rest = memory.get(memory.as_ptr().align_offset(HUGE_PAGE)..).unwrap_or_default();
    let length = rest.len() - rest.len() % HUGE_PAGE;
    if length > 0 {
        // SAFETY: the pages lie in the slice, and the advice changes no contents.
        unsafe { libc::madvise(rest.as_ptr().cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
    }
}
