//! What a debugger gets to see.

/// Stops the calling thread as a breakpoint does. Without a debugger, that ends the process.
pub fn stop() {
    // SAFETY: every pointer is to a live local, and all-zero is the empty set.
    unsafe {
        // The driver's own threads block every signal that they can.
        let (mut trap, mut before) = std::mem::zeroed();
        libc::sigaddset(&mut trap, libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &trap, &mut before);
        libc::raise(libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
}
