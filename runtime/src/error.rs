//! Why the runtime refuses a request.

use heddle_compiler::CompileError;
use heddle_ir::interp;

use crate::Failure;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Error {
    pub kind: ErrorKind,
    /// For the user, with the names and numbers that matter.
    pub reason: String,
}

/// Each has an error code of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    BufferSize,
    ImageSize,
    OutOfMemory,
    /// A region is empty, lies outside its memory, or has pitches that do not fit it.
    Region,
    /// Of a sub-buffer's offset.
    Misaligned,
    Arguments,
    GlobalSize,
    GlobalOffset,
    /// The local size is too large in one dimension.
    ItemSize,
    GroupSize,
    /// Of an event's status.
    NotSettable,
    /// A limit of Heddle's was passed, or the system refused something.
    Resources,
    /// A command that was waited for did not succeed.
    Failed,
}

impl ErrorKind {
    #[cold]
    pub fn because(self, reason: impl Into<String>) -> Error {
        Error { kind: self, reason: reason.into() }
    }
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        ErrorKind::Resources.because(error.to_string())
    }
}

impl From<interp::Error> for Error {
    fn from(error: interp::Error) -> Self {
        ErrorKind::Resources.because(error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        ErrorKind::Failed.because(failure.to_string())
    }
}
