//! The driver's threads in the host's process: their start, their ends, and `fork`.

use std::io;
use std::thread::{self, Thread};

use crate::system::threads::with_signals_blocked;
pub use crate::system::threads::{ExitWatch, lower_priority, on_fork};

/// Starts a thread that takes none of the signals that the host expects on its own.
pub fn spawn(
    name: &str,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<Thread> {
    let builder = thread::Builder::new().name(name.into()).stack_size(stack_bytes);
    with_signals_blocked(|| builder.spawn(body)).map(|handle| handle.thread().clone())
}
