//! The back ends, and what each offers.

/// A way to make machine code for this CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Portable, with 128-bit vectors.
    Cranelift,
    /// x86-64 with AVX2, FMA, BMI2 and F16C.
    Avx2,
    /// The same back end on the registers of AVX-512, with its F, CD, VL, DQ and BW parts.
    Avx512,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::Cranelift, Self::Avx2, Self::Avx512];

    /// The fastest one that this CPU runs and that serves every kernel.
    pub fn best() -> Self {
        if Self::Avx2.is_available() { Self::Avx2 } else { Self::Cranelift }
    }

    pub fn is_available(self) -> bool {
        self == Self::Cranelift || has_extensions(self)
    }

    /// The 32-bit lanes in a register, which is the least that a vector may have.
    pub fn register_lanes(self) -> u8 {
        match self {
            Self::Cranelift => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    pub fn vector_registers(self) -> u32 {
        match self {
            Self::Cranelift if cfg!(target_arch = "x86_64") => 16,
            Self::Avx2 => 16,
            Self::Cranelift | Self::Avx512 => 32,
        }
    }
}

#[cfg(all(target_arch = "x86_64", unix))]
fn has_extensions(target: Target) -> bool {
    use std::arch::is_x86_feature_detected as has;
    let vectors = has!("avx2") && has!("fma") && has!("f16c");
    let scalars = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    let wide = has!("avx512f") && has!("avx512cd") && has!("avx512vl");
    vectors && scalars && (target == Target::Avx2 || wide && has!("avx512dq") && has!("avx512bw"))
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
fn has_extensions(_: Target) -> bool {
    false
}
