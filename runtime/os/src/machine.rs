//! Facts about the machine.

use std::sync::LazyLock;

use crate::system::machine as system;

/// Each fact is read when it is first asked for.
pub struct Machine;

impl Machine {
    /// The physical memory, or the cgroup's limit if that is less.
    pub fn memory_bytes() -> u64 {
        static BYTES: LazyLock<u64> = LazyLock::new(system::memory_bytes);
        *BYTES
    }

    /// The time that the cgroup grants, in cores, of which it may be a fraction.
    pub fn cpu_quota() -> Option<f64> {
        system::cpu_quota()
    }

    pub fn page_bytes() -> usize {
        system::page_bytes()
    }

    /// The size of the last level of cache.
    pub fn cache_bytes() -> u64 {
        static BYTES: LazyLock<u64> = LazyLock::new(|| system::cache_bytes().unwrap_or(1 << 20));
        *BYTES
    }

    pub fn cpu_name() -> &'static str {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            system::cpu_name().unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH))
        });
        &NAME
    }

    /// The number by which the CPU's maker tells its designs apart.
    pub fn cpu_model() -> u64 {
        #[cfg(target_arch = "x86_64")]
        static MODEL: LazyLock<u64> = LazyLock::new(|| std::arch::x86_64::__cpuid(1).eax.into());
        #[cfg(target_arch = "aarch64")]
        static MODEL: LazyLock<u64> = LazyLock::new(|| system::cpu_model().unwrap_or(0));
        *MODEL
    }

    /// The PCI vendor id of the CPU's maker, if that is known.
    pub fn pci_vendor_id() -> Option<u32> {
        static ID: LazyLock<Option<u32>> = LazyLock::new(|| {
            Some(match system::cpu_maker()?.as_str() {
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
        static MEGAHERTZ: LazyLock<u32> = LazyLock::new(|| system::megahertz().unwrap_or(0));
        *MEGAHERTZ
    }
}
