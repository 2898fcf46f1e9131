//! Executable memory, which is never writable at the same time.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

const EXECUTABLE: libc::c_int = libc::PROT_READ | libc::PROT_EXEC;

/// Machine code that any thread may run for as long as this lives.
pub struct CodePages {
    start: usize,
    length: usize,
}

impl CodePages {
    /// New pages that hold these bytes.
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let mapping = Self::writable(bytes.len())?;
        // SAFETY: the mapping is ours alone, writable, and long enough.
        unsafe { (mapping.start as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        mapping.seal()?;
        Ok(mapping)
    }

    fn writable(length: usize) -> io::Result<Self> {
        let (writable, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the system's choice disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, writable, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { start: start.expose_provenance(), length })
    }

    /// Makes the pages executable instead of writable, at the same address.
    fn seal(&self) -> io::Result<()> {
        // SAFETY: the pages are ours.
        if unsafe { libc::mprotect(self.start as *mut _, self.length, EXECUTABLE) } != 0 {
            self.replace_with_file()?;
        }
        #[cfg(target_arch = "aarch64")]
        self.synchronize_instruction_caches();
        Ok(())
    }

    /// A process may be forbidden to make memory executable that has been writable, as under
    /// systemd's `MemoryDenyWriteExecute`. It may still map a file, as it does a library.
    fn replace_with_file(&self) -> io::Result<()> {
        // SAFETY: the descriptor is new, and the new mapping replaces only our own readable pages.
        unsafe {
            let descriptor = libc::memfd_create(c"heddle-code".as_ptr(), libc::MFD_CLOEXEC);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            let mut file = File::from_raw_fd(descriptor);
            file.write_all(self.bytes())?;
            let (start, flags) = (self.start as *mut _, libc::MAP_PRIVATE | libc::MAP_FIXED);
            if libc::mmap(start, self.length, EXECUTABLE, flags, file.as_raw_fd(), 0) != start {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }

    /// Arm's cores do not see new instructions by themselves.
    #[cfg(target_arch = "aarch64")]
    fn synchronize_instruction_caches(&self) {
        use libc::{
            MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE as SYNC_CORES,
            MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE as REGISTER,
        };
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the range is mapped, and the system calls take plain numbers.
        unsafe {
            __clear_cache(self.start, self.start + self.length);
            libc::syscall(libc::SYS_membarrier, REGISTER, 0, 0);
            libc::syscall(libc::SYS_membarrier, SYNC_CORES, 0, 0);
        }
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.start as *const u8
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages are readable, and never change.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.length) }
    }

    /// Tells `perf` what to call the bytes at these offsets.
    pub fn name_for_perf(&self, names: &[(Range<usize>, String)]) -> io::Result<()> {
        let line = |(offsets, name): &(Range<usize>, String)| {
            let name = name.replace(char::is_control, " ");
            format!("{:x} {:x} {name}\n", self.start + offsets.start, offsets.len())
        };
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let lines: String = names.iter().map(line).collect();
        File::options().create(true).append(true).open(path)?.write_all(lines.as_bytes())
    }
}

impl Drop for CodePages {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and their code may only run while this lives.
        unsafe { libc::munmap(self.start as *mut libc::c_void, self.length) };
    }
}
