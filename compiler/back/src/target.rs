//! The back ends, and what each offers.

/// A way to make machine code for this CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Portable, with 128-bit vectors.
    Cranelift,
    /// x86-64 with AVX2, FMA, BMI2 and F16C.
    Avx2,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::Cranelift, Self::Avx2];

    /// The fastest one that this CPU runs.
    pub fn best() -> Self {
        if Self::Avx2.is_available() { Self::Avx2 } else { Self::Cranelift }
    }

    pub fn is_available(self) -> bool {
        self == Self::Cranelift || has_avx2()
    }

    /// The 32-bit lanes in a register, which is the least that a vector may have.
    pub fn register_lanes(self) -> u8 {
        match self {
            Self::Cranelift => 4,
            Self::Avx2 => 8,
        }
    }

    pub fn vector_registers(self) -> u32 {
        if self == Self::Avx2 || cfg!(target_arch = "x86_64") { 16 } else { 32 }
    }
}

#[cfg(all(target_arch = "x86_64", unix))]
fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    let vectors = has!("avx2") && has!("fma") && has!("f16c");
    vectors && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
fn has_avx2() -> bool {
    false
}
