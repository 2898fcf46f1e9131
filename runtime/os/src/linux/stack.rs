//! Stacks for kernels.
//!
//! The caller's stack may be a fiber's, whose end nobody can tell: it may even be an array within
//! the thread's own stack. So the driver never asks how much is left. It takes little, or switches.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::stack::MARGIN;

/// A kernel that needs no more than this stays on the caller's stack.
const IN_PLACE_BYTES: usize = 4 << 10;
/// A multiple of every page size.
const GUARD: usize = 64 << 10;

thread_local! {
    /// Kept, so that a launch makes no system call.
    static KERNEL_STACK: Cell<Option<Stack>> = const { Cell::new(None) };
}

/// Calls `body` with room for a kernel's `bytes`. `None` if there is no memory for that.
pub fn with_room<T>(bytes: usize, body: impl FnOnce() -> T) -> Option<T> {
    if bytes <= IN_PLACE_BYTES {
        return Some(body());
    }
    let size = (bytes + MARGIN).next_multiple_of(GUARD);
    let kept = KERNEL_STACK.try_with(Cell::take).ok().flatten().filter(|stack| stack.size >= size);
    let stack = kept.or_else(|| Stack::new(size))?;
    // SAFETY: the stack is aligned, writable and ours alone, and no panic unwinds out of it.
    let result = unsafe {
        psm::on_stack(stack.guard.add(GUARD), stack.size, || catch_unwind(AssertUnwindSafe(body)))
    };
    let _ = KERNEL_STACK.try_with(|kept| kept.set(Some(stack)));
    Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
}

/// `size` usable bytes above a guard.
struct Stack {
    guard: *mut u8,
    size: usize,
}

impl Stack {
    fn new(size: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: maps new memory wherever there is room, and protects a part of it.
        unsafe {
            let guard = libc::mmap(std::ptr::null_mut(), GUARD + size, access, flags, -1, 0);
            if guard == libc::MAP_FAILED {
                return None;
            }
            let stack = Self { guard: guard.cast(), size };
            (libc::mprotect(guard, GUARD, libc::PROT_NONE) == 0).then_some(stack)
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: nothing runs on it any more.
        unsafe { libc::munmap(self.guard.cast(), GUARD + self.size) };
    }
}
