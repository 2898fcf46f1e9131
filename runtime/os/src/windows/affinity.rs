//! Which cores the driver's threads run on.
//!
//! A new thread gets the cores of its process, whatever the thread that starts it has been bound to.
//! Windows also gives each thread a core and a node of its own to prefer. So only the count is needed,
//! and the placing that Linux needs is left to the system.

use windows_sys::Win32::System::Threading::{
    ALL_PROCESSOR_GROUPS, GetActiveProcessorCount, GetCurrentProcess, GetProcessAffinityMask,
};

/// Counts the cores that the process may use.
pub fn remember_cores() -> usize {
    let (mut allowed, mut all) = (0, 0);
    // SAFETY: writes only to the two masks.
    unsafe {
        GetProcessAffinityMask(GetCurrentProcess(), &mut allowed, &mut all);
        // The masks cover one group of up to 64 cores. A process that is not bound has all groups.
        match allowed == all {
            true => GetActiveProcessorCount(ALL_PROCESSOR_GROUPS).max(1) as usize,
            false => allowed.count_ones().max(1) as usize,
        }
    }
}

pub fn use_the_devices_cores() {}

pub fn use_the_node_of(_index: usize, _count: usize) {}

pub struct Affinity;

impl Affinity {
    pub fn of_this_thread() -> Self {
        Self
    }

    pub fn avoid_this_core(&mut self) {}

    pub fn restore(&mut self) {}
}
