//! Mappings.

use std::ops::Range;

pub fn reserve(size: usize, is_sparse: bool) -> Option<usize> {
    let accounting = if is_sparse { libc::MAP_NORESERVE } else { 0 };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | accounting;
    // SAFETY: maps new memory wherever there is room.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.expose_provenance())
}

/// # Safety
/// The pages lie in a reservation of the caller's.
pub unsafe fn commit(pages: Range<usize>) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the caller's promise.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), access) == 0 }
}

/// # Safety
/// It is a whole reservation, to which nothing refers any more.
pub unsafe fn release(reservation: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(reservation.start as *mut _, reservation.len()) };
}

pub fn prefer_huge_pages(pages: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_HUGEPAGE) };
}
