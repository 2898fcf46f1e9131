//! What the device offers.

use std::sync::LazyLock;

use heddle_os::{Machine, affinity};

use crate::Settings;

/// `docs/limits.md` lists these.
pub mod limits {
    /// The work-items of a group, and of each dimension of it.
    pub const GROUP_SIZE: u64 = 4096;
    pub const LOCAL_BYTES: u64 = 1 << 20;
    /// Of every buffer and sub-buffer: that of a `long16`.
    pub const ALIGNMENT: usize = 128;
    /// What one call of `printf` prints.
    pub const PRINTF_BYTES: usize = 4 << 20;
    pub const IMAGE_2D: usize = 16384;
    pub const IMAGE_3D: usize = 2048;
    pub const IMAGE_LAYERS: usize = 2048;
    pub const IMAGE_BUFFER: usize = 1 << 27;
    /// Padding included. Kernels index pixels with an `int`.
    pub const IMAGE_PIXELS: usize = i32::MAX as usize;
}

/// How many threads compute at once: the setting, or one for each core that the process may use.
pub fn threads() -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        affinity::remember_cores();
        Settings::from_environment().threads.unwrap_or_else(Machine::cores)
    });
    *THREADS
}

pub fn max_allocation() -> u64 {
    Machine::memory_bytes() / 2
}
