//! The limits of `docs/limits.md`. They bound the time and memory that any source can take.

/// Bytes of source, with each header counted every time it is included.
pub const SOURCE_BYTES: u64 = 256 << 20;
pub const INCLUDES: usize = 100_000;
pub const INCLUDE_DEPTH: usize = 200;
/// Tokens that one use of a macro may produce, with all that it expands to in turn.
pub const MACRO_TOKENS: usize = 4_000_000;
/// Tokens that all uses of macros may produce together.
pub const ALL_MACRO_TOKENS: usize = 64_000_000;
/// Tokens after preprocessing.
pub const TOKENS: usize = 16_000_000;
/// Brackets, statements, declarators or macro arguments inside one another.
pub const NESTING: u32 = 2_000;
/// Operations in a chain such as `a + b + c`, each of which takes the result of the last.
pub const EXPRESSION_DEPTH: u32 = 30_000;
pub const TYPE_BYTES: u64 = 1 << 40;
pub const VARIABLE_BYTES: u64 = 256 << 20;
/// The initial values of all variables together.
pub const DATA_BYTES: u64 = 1 << 30;
/// The private variables of one work-item, along the deepest chain of calls.
pub const PRIVATE_BYTES: u64 = 16 << 20;
pub const ALIGNMENT: u64 = 32 << 10;
/// IR values in all functions before optimization.
pub const IR_VALUES: usize = 16_000_000;
/// What one value that a string or a range puts in an initializer counts toward [`DATA_BYTES`].
pub const ITEM_BYTES: u64 = 64;
pub const ERRORS: usize = 20;
pub const WARNINGS: usize = 100;

/// Runs one step of a recursion, on a further stack if this one is nearly full.
#[inline]
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}

/// Runs a whole build, on a further stack if this one is small. The driver has left the host's stack
/// by now, so the end of this one is known.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 2 << 20, work)
}
