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

/// The cores that the process may use, and its quota in cores, as they were at the first call.
fn allowance() -> (usize, Option<f64>) {
    static ALLOWANCE: LazyLock<(usize, Option<f64>)> =
        LazyLock::new(|| (affinity::remember_cores(), Machine::cpu_quota()));
    *ALLOWANCE
}

/// How many threads can run at once. A fraction of a core counts, as it would else go unused.
pub(crate) fn cores() -> usize {
    if cfg!(feature = "tally") {
        return Settings::from_environment().threads.unwrap_or(1);
    }
    let (cores, quota) = allowance();
    quota.map_or(cores, |quota| cores.min(quota.ceil() as usize))
}

/// Whether the quota grants less time than [`cores`] threads would use.
pub(crate) fn is_rationed() -> bool {
    allowance().1.is_some_and(|quota| quota < cores() as f64)
}

/// How many threads may compute at once: the setting, or one for each core.
pub fn threads() -> usize {
    let cores = cores();
    Settings::from_environment().threads.unwrap_or(cores)
}

pub fn max_allocation() -> u64 {
    Machine::memory_bytes() / 2
}
