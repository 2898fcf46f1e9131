//! Facts about the machine, and its clock.

use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use crate::cgroup;

/// Each fact is read when it is first asked for.
pub struct Machine;

impl Machine {
    /// The physical memory, or the cgroup's limit if that is less.
    pub fn memory_bytes() -> u64 {
        static BYTES: LazyLock<u64> = LazyLock::new(|| {
            let physical = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
            cgroup::memory_limit().unwrap_or(u64::MAX).min(physical)
        });
        *BYTES
    }

    pub fn page_bytes() -> usize {
        system_value(libc::_SC_PAGESIZE) as usize
    }

    /// The size of the last level of cache.
    pub fn cache_bytes() -> u64 {
        let kibibytes = |level: u32| -> Option<u64> {
            let path = format!("/sys/devices/system/cpu/cpu0/cache/index{level}/size");
            read_to_string(path).ok()?.trim().strip_suffix('K')?.parse().ok()
        };
        static BYTES: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
        *BYTES.get_or_init(|| (0..5).filter_map(kibibytes).max().unwrap_or(1024) << 10)
    }

    pub fn cpu_name() -> &'static str {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            cpu_info("model name").unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH))
        });
        &NAME
    }

    /// The number by which the CPU's maker tells its designs apart.
    pub fn cpu_model() -> u64 {
        static MODEL: LazyLock<u64> = LazyLock::new(read_cpu_model);
        *MODEL
    }

    /// The PCI vendor id of the CPU's maker, if that is known.
    pub fn pci_vendor_id() -> Option<u32> {
        static ID: LazyLock<Option<u32>> = LazyLock::new(|| {
            // x86 has a name, and Arm the implementer's code.
            Some(match cpu_info("vendor_id").or_else(|| cpu_info("CPU implementer"))?.as_str() {
                "AuthenticAMD" => 0x1022,
                "GenuineIntel" => 0x8086,
                "HygonGenuine" => 0x1d94,
                "0x41" => 0x13b5, // Arm
                "0x46" => 0x10cf, // Fujitsu
                "0x48" => 0x19e5, // Huawei
                "0x4e" => 0x10de, // NVIDIA
                "0x51" => 0x17cb, // Qualcomm
                "0x61" => 0x106b, // Apple
                "0xc0" => 0x1def, // Ampere
                _ => return None,
            })
        });
        *ID
    }

    /// Zero if it is unknown.
    pub fn megahertz() -> u32 {
        static MEGAHERTZ: LazyLock<u32> = LazyLock::new(|| {
            let kilohertz = read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
            let current = || cpu_info("cpu MHz")?.parse::<f64>().ok();
            kilohertz.map(|rate| rate as f64 / 1000.0).or_else(current).unwrap_or(0.0) as u32
        });
        *MEGAHERTZ
    }
}

/// The clock of profiling, which is the system's `CLOCK_MONOTONIC`.
pub fn clock_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(target_arch = "x86_64")]
fn read_cpu_model() -> u64 {
    std::arch::x86_64::__cpuid(1).eax.into()
}

#[cfg(target_arch = "aarch64")]
fn read_cpu_model() -> u64 {
    let text = read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    u64::from_str_radix(text.unwrap_or_default().trim().trim_start_matches("0x"), 16).unwrap_or(0)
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
