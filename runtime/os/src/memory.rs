//! Address space and pages.

use std::ops::Range;

use crate::system::memory as system;

pub const HUGE_PAGE: usize = 2 << 20;

/// Address space of which no byte can be accessed until it is committed.
pub struct Reservation {
    start: usize,
    size: usize,
}

impl Reservation {
    pub fn new(size: usize) -> Option<Self> {
        system::reserve(size, false).map(|start| Self { start, size })
    }

    /// Where the system allows it, only the pages that are touched will count against its memory.
    pub fn sparse(size: usize) -> Option<Self> {
        system::reserve(size, true).map(|start| Self { start, size })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    /// Makes the whole pages at these offsets readable and writable. `None` if memory runs out.
    pub fn commit(&self, offsets: Range<usize>, on_huge_pages: bool) -> Option<()> {
        assert!(offsets.end <= self.size);
        let addresses = self.start + offsets.start..self.start + offsets.end;
        // SAFETY: the pages lie in our own reservation.
        unsafe { system::commit(addresses.clone()) }.then_some(())?;
        if on_huge_pages {
            system::prefer_huge_pages(addresses);
        }
        Some(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the reservation is ours, and nothing refers to it any more.
        unsafe { system::release(self.addresses()) };
    }
}

/// Asks for huge pages wherever a whole one lies in memory that has not been touched yet.
pub fn prefer_huge_pages(memory: &[u8]) {
    let start = memory.as_ptr().addr().next_multiple_of(HUGE_PAGE);
    let end = memory.as_ptr_range().end.addr() / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        system::prefer_huge_pages(start..end);
    }
}
