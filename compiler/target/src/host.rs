//! The targets that the CPU of this process runs.

use std::sync::LazyLock;

use crate::{Core, InstructionSet, Target};

/// Every launch asks for these, and in a virtual machine asking the CPU is slow.
struct Host {
    core: Core,
    has_avx2: bool,
    has_avx512: bool,
}

static HOST: LazyLock<Host> = LazyLock::new(|| Host {
    core: cpu::core(),
    has_avx2: cpu::has(InstructionSet::Avx2),
    has_avx512: cpu::has(InstructionSet::Avx512),
});

impl Target {
    /// The one with 128-bit vectors, which every CPU of this architecture runs.
    #[inline]
    pub fn host_baseline() -> Self {
        Self::new(cpu::BASELINE, HOST.core)
    }

    /// `None` if this CPU lacks the instructions.
    #[inline]
    pub fn host_with(instruction_set: InstructionSet) -> Option<Self> {
        let has_them = match instruction_set {
            InstructionSet::Avx2 => HOST.has_avx2,
            InstructionSet::Avx512 => HOST.has_avx512,
            _ => instruction_set == cpu::BASELINE,
        };
        has_them.then(|| Self::new(instruction_set, HOST.core))
    }
}

#[cfg(target_arch = "x86_64")]
mod cpu {
    use std::arch::is_x86_feature_detected as detected;

    use crate::{Core, InstructionSet};

    pub const BASELINE: InstructionSet = InstructionSet::Sse;

    pub fn has(instruction_set: InstructionSet) -> bool {
        match instruction_set {
            InstructionSet::Sse => true,
            InstructionSet::Avx2 => {
                let vectors = detected!("avx2") && detected!("fma") && detected!("f16c");
                let counts = detected!("lzcnt") && detected!("popcnt");
                vectors && counts && detected!("bmi1") && detected!("bmi2")
            }
            InstructionSet::Avx512 => {
                let base = detected!("avx512f") && detected!("avx512cd") && detected!("avx512vl");
                has(InstructionSet::Avx2) && base && detected!("avx512dq") && detected!("avx512bw")
            }
            InstructionSet::Neon => false,
        }
    }

    pub fn core() -> Core {
        // The start of "GenuineIntel".
        let is_intel = std::arch::x86_64::__cpuid(0).ebx == u32::from_le_bytes(*b"Genu");
        if is_intel { Core::Intel } else { Core::Zen }
    }
}

#[cfg(target_arch = "aarch64")]
mod cpu {
    use crate::{Core, InstructionSet};

    pub const BASELINE: InstructionSet = InstructionSet::Neon;

    pub fn has(instruction_set: InstructionSet) -> bool {
        instruction_set == InstructionSet::Neon
    }

    pub fn core() -> Core {
        Core::Neoverse
    }
}
