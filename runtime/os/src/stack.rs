//! Stacks for whatever needs more than a few KiB.

pub use crate::system::stack::with_room;

/// Beyond a kernel's own, for the driver's frames and for the host's handlers of signals and faults.
pub(crate) const MARGIN: usize = 256 << 10;

/// For the compiler's work on a whole program. Its recursive steps extend this stack as they need.
pub fn on_own_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(2 << 20, work)
}

/// For compiling a kernel, which recurses in more places than check how much is left.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(8 << 20, work)
}
