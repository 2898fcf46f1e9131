//! Limits on what one kernel may need.

pub const MAX_INLINED_SIZE: usize = 2_000_000;
pub const MAX_ARENA: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the kernel passes the limit of {MAX_INLINED_SIZE} operations once calls are inlined")]
    InlinedSize,
    #[error("a work-group's local and private memory passes the limit of {MAX_ARENA} bytes")]
    Memory,
}

/// Runs a step that recurses once for each level of calls.
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, step)
}
