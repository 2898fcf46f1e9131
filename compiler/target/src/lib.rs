//! What the compiler knows of a CPU. Internal to Heddle: nothing here is a stable interface.
//!
//! A [`Target`] has an instruction set, registers, and two tables: [`Costs`] for the planner, and a
//! [`Pipeline`] for the instruction scheduler. The optimizer assumes nothing else. Results never
//! depend on the tables; only speed does.

mod costs;
mod host;
mod neoverse;
mod pipeline;

pub use costs::{Control, Costs, Latencies, Memory, Operation, Operations, Throughput};
pub use pipeline::Pipeline;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InstructionSet {
    /// x86-64 with 128-bit vectors.
    Sse,
    /// x86-64 with AVX2, FMA, BMI2 and F16C.
    Avx2,
    /// The same, with the F, CD, VL, DQ and BW parts of AVX-512.
    Avx512,
    /// aarch64 with 128-bit vectors.
    Neon,
}

/// Whose timings to assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Core {
    /// AMD's, which also stands for x86-64 cores of other makers.
    Zen,
    Intel,
    /// Arm's N1, which stands for all aarch64 cores.
    Neoverse,
}

/// How C functions take their arguments, and which registers they keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    /// System V's on x86-64, and Arm's own on aarch64.
    #[default]
    Standard,
    /// Microsoft's for x86-64. Every function also keeps a frame pointer, by which the system unwinds.
    Windows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub instruction_set: InstructionSet,
    pub core: Core,
}

impl Target {
    pub const fn new(instruction_set: InstructionSet, core: Core) -> Self {
        Self { instruction_set, core }
    }

    /// The 32-bit lanes of a vector register, which is the least that a vector may have.
    pub fn register_lanes(self) -> u8 {
        match self.instruction_set {
            InstructionSet::Sse | InstructionSet::Neon => 4,
            InstructionSet::Avx2 => 8,
            InstructionSet::Avx512 => 16,
        }
    }

    pub fn vector_registers(self) -> u8 {
        match self.instruction_set {
            InstructionSet::Sse | InstructionSet::Avx2 => 16,
            InstructionSet::Avx512 | InstructionSet::Neon => 32,
        }
    }

    /// Those that can hold a value, so without the stack and frame pointers.
    pub fn general_registers(self) -> u8 {
        match self.instruction_set {
            InstructionSet::Sse | InstructionSet::Avx2 | InstructionSet::Avx512 => 14,
            InstructionSet::Neon => 26,
        }
    }

    pub fn has_avx2(self) -> bool {
        matches!(self.instruction_set, InstructionSet::Avx2 | InstructionSet::Avx512)
    }

    /// Masks then live in registers of their own.
    pub fn has_avx512(self) -> bool {
        self.instruction_set == InstructionSet::Avx512
    }

    pub fn has_neon(self) -> bool {
        self.instruction_set == InstructionSet::Neon
    }

    pub fn costs(self) -> &'static Costs {
        match self.core {
            Core::Zen | Core::Intel => &costs::ZEN_3,
            Core::Neoverse => &neoverse::COSTS,
        }
    }

    pub fn pipeline(self) -> &'static Pipeline {
        match self.core {
            Core::Zen => &pipeline::ZEN,
            Core::Intel => &pipeline::INTEL,
            Core::Neoverse => &neoverse::PIPELINE,
        }
    }
}
