//! Makes pages executable.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::PathBuf;

const EXECUTABLE: libc::c_int = libc::PROT_READ | libc::PROT_EXEC;

/// The room that [`seal`] needs after the code.
pub const TRAILER_BYTES: usize = 0;

/// The system keeps nothing of its own about code.
pub struct Sealed;

/// Makes the pages of this code executable instead of writable, at the same address.
///
/// # Safety
/// The code starts a page, and its pages hold nothing else.
pub unsafe fn seal(code: *mut [u8]) -> io::Result<Sealed> {
    // SAFETY: the caller's promise.
    unsafe {
        if libc::mprotect(code.cast(), code.len(), EXECUTABLE) != 0 {
            replace_with_file(code)?;
        }
        #[cfg(target_arch = "aarch64")]
        synchronize_instruction_caches(code);
    }
    Ok(Sealed)
}

/// A process may be forbidden to make memory executable that has been writable, as under
/// systemd's `MemoryDenyWriteExecute`. It may still map a file, as it does a library.
unsafe fn replace_with_file(code: *mut [u8]) -> io::Result<()> {
    // SAFETY: the descriptor is new, and the new mapping replaces only the code's readable pages.
    unsafe {
        let descriptor = libc::memfd_create(c"heddle-code".as_ptr(), libc::MFD_CLOEXEC);
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        let mut file = File::from_raw_fd(descriptor);
        file.write_all(&*code)?;
        let (start, flags) = (code.cast(), libc::MAP_PRIVATE | libc::MAP_FIXED);
        if libc::mmap(start, code.len(), EXECUTABLE, flags, file.as_raw_fd(), 0) != start {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Arm's cores do not see new instructions by themselves. The caches are cleaned, and then every core
/// that runs a thread of ours drops what it has already fetched.
#[cfg(target_arch = "aarch64")]
unsafe fn synchronize_instruction_caches(code: *mut [u8]) {
    use libc::{
        MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE as SYNC_CORES,
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE as REGISTER,
    };
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped, and the system calls take plain numbers.
    unsafe {
        __clear_cache(code.addr(), code.addr() + code.len());
        libc::syscall(libc::SYS_membarrier, REGISTER, 0, 0);
        libc::syscall(libc::SYS_membarrier, SYNC_CORES, 0, 0);
    }
}

/// Where `perf` looks for the names of generated code.
pub fn perf_map() -> io::Result<PathBuf> {
    Ok(format!("/tmp/perf-{}.map", std::process::id()).into())
}
