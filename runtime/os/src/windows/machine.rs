//! Facts about the machine, and its clock.

use windows_registry::{Key, LOCAL_MACHINE};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, GlobalMemoryStatusEx, MEMORYSTATUSEX, RelationCache,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION,
};

use super::checked;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub fn memory_bytes() -> u64 {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: writes only to `status`.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

/// Windows has no cgroups, and the limits of a job object are not read.
pub fn cpu_quota() -> Option<f64> {
    None
}

pub fn page_bytes() -> usize {
    4096
}

pub fn cache_bytes() -> Option<u64> {
    type Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
    let mut bytes = 0;
    // SAFETY: the first call only tells the size, and the second writes no more than that. A record
    // of a cache holds that member of its union.
    unsafe {
        GetLogicalProcessorInformation(std::ptr::null_mut(), &mut bytes);
        let mut records = vec![Record::default(); (bytes as usize).div_ceil(size_of::<Record>())];
        checked(GetLogicalProcessorInformation(records.as_mut_ptr(), &mut bytes)).ok()?;
        let caches = records.iter().filter(|record| record.Relationship == RelationCache);
        caches.map(|record| record.Anonymous.Cache.Size.into()).max()
    }
}

fn first_processor() -> Option<Key> {
    LOCAL_MACHINE.open(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0").ok()
}

pub fn cpu_name() -> Option<String> {
    Some(first_processor()?.get_string("ProcessorNameString").ok()?.trim().into())
}

pub fn cpu_maker() -> Option<String> {
    first_processor()?.get_string("VendorIdentifier").ok()
}

pub fn megahertz() -> Option<u32> {
    first_processor()?.get_u32("~MHz").ok()
}

/// The clock of profiling, which is the system's performance counter.
pub fn clock_nanos() -> u64 {
    let mut ticks = 0;
    // SAFETY: writes only to `ticks`.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    let (ticks, rate) = (ticks as u64, ticks_per_second());
    // The plain product would overflow after half an hour.
    ticks / rate * NANOS_PER_SECOND + ticks % rate * NANOS_PER_SECOND / rate
}

pub fn clock_resolution_nanos() -> u64 {
    NANOS_PER_SECOND.div_ceil(ticks_per_second())
}

fn ticks_per_second() -> u64 {
    let mut rate = 1;
    // SAFETY: writes only to `rate`.
    unsafe { QueryPerformanceFrequency(&mut rate) };
    rate as u64
}
