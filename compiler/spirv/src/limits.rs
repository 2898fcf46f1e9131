//! The limits of `docs/limits.md`. They bound the time and memory that any module can take.

/// That of the SPIR-V specification.
pub const ID_BOUND: u32 = 4_194_303;
/// Composite types inside one another.
pub const NESTING: u32 = 256;
/// The parts of a value that is not in memory, at all levels, and the scalars that a call passes.
pub const VALUE_PARTS: u64 = u16::MAX as u64;
/// Operations made and parts of values handled, in all functions and initial values together.
pub const WORK: u64 = 16_000_000;
pub const TYPE_BYTES: u64 = 1 << 40;
pub const VARIABLE_BYTES: u64 = 256 << 20;
/// All variables outside private memory together.
pub const DATA_BYTES: u64 = 1 << 30;
/// The private variables of one function, or a kernel's parameter.
pub const PRIVATE_BYTES: u64 = 16 << 20;
pub const ALIGNMENT: u32 = 32 << 10;
/// Bytes of a name that are kept for reports.
pub const NAME_BYTES: usize = 256;
