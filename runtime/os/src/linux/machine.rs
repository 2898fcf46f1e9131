//! Facts about the machine, and its clock.

use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::cgroup;
pub use super::cgroup::cpu_quota;

pub fn memory_bytes() -> u64 {
    let physical = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
    cgroup::memory_limit().unwrap_or(u64::MAX).min(physical)
}

pub fn page_bytes() -> usize {
    system_value(libc::_SC_PAGESIZE) as usize
}

pub fn cache_bytes() -> Option<u64> {
    let kibibytes = |level: u32| -> Option<u64> {
        let path = format!("/sys/devices/system/cpu/cpu0/cache/index{level}/size");
        read_to_string(path).ok()?.trim().strip_suffix('K')?.parse().ok()
    };
    (0..5).filter_map(kibibytes).max().map(|size| size << 10)
}

pub fn cpu_name() -> Option<String> {
    cpu_info("model name")
}

/// x86 has a name, and Arm the implementer's code.
pub fn cpu_maker() -> Option<String> {
    cpu_info("vendor_id").or_else(|| cpu_info("CPU implementer"))
}

#[cfg(target_arch = "aarch64")]
pub fn cpu_model() -> Option<u64> {
    let text = read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok()?;
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

pub fn megahertz() -> Option<u32> {
    let kilohertz = read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    let current = || cpu_info("cpu MHz")?.parse::<f64>().ok();
    kilohertz.map(|rate| rate as f64 / 1000.0).or_else(current).map(|rate| rate as u32)
}

/// The clock of profiling, which is the system's `CLOCK_MONOTONIC`.
pub fn clock_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn clock_resolution_nanos() -> u64 {
    1
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: takes and returns plain numbers.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

fn read_number(path: impl AsRef<Path>) -> Option<u64> {
    read_to_string(path).ok()?.trim().parse().ok()
}

fn cpu_info(key: &str) -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == key).then(|| value.trim().into())
    })
}
