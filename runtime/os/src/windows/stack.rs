//! Stacks for kernels.
//!
//! Windows knows where the stack in use ends, also a fiber's. So a kernel leaves it only if it does
//! not fit, and then runs on a fiber of its own.

use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

use crate::memory::Reservation;
use crate::stack::MARGIN;

/// Calls `body` with room for a kernel's `bytes`. `None` if there is no memory for that.
pub fn with_room<T>(bytes: usize, body: impl FnOnce() -> T) -> Option<T> {
    let (size, mut lowest, mut highest) = (bytes + MARGIN, 0, 0);
    // SAFETY: writes only to the two numbers.
    unsafe { GetCurrentThreadStackLimits(&mut lowest, &mut highest) };
    if (&raw const lowest).addr().saturating_sub(lowest) >= size {
        return Some(body());
    }
    // Making the fiber would panic without this memory.
    Reservation::new(size)?.commit(0..size, false)?;
    Some(stacker::grow(size, body))
}
