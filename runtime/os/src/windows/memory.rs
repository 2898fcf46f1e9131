//! Virtual memory.

use std::ops::Range;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

/// Windows counts every page that is committed, so none is sparse.
pub fn reserve(size: usize, _is_sparse: bool) -> Option<usize> {
    // SAFETY: reserves new addresses wherever there is room.
    let start = unsafe { VirtualAlloc(std::ptr::null(), size, MEM_RESERVE, PAGE_NOACCESS) };
    (!start.is_null()).then(|| start.expose_provenance())
}

/// # Safety
/// The pages lie in a reservation of the caller's.
pub unsafe fn commit(pages: Range<usize>) -> bool {
    // SAFETY: the caller's promise.
    !unsafe { VirtualAlloc(pages.start as *const _, pages.len(), MEM_COMMIT, PAGE_READWRITE) }
        .is_null()
}

/// # Safety
/// It is a whole reservation, to which nothing refers any more.
pub unsafe fn release(reservation: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(reservation.start as *mut _, 0, MEM_RELEASE) };
}

/// Windows gives them only to accounts with the right to lock memory, and takes no advice.
pub fn prefer_huge_pages(_pages: Range<usize>) {}
