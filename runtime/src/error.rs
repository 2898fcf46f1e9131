//! Why the runtime refuses a request.

use heddle_compiler::CompileError;
use heddle_ir::interp;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the size is zero or more than one allocation may have")]
    BufferSize,
    #[error("the image is larger than the device allows")]
    ImageSize,
    #[error("there is not enough memory")]
    OutOfMemory,
    #[error("the region is empty, lies outside its memory, or has pitches that do not fit it")]
    Region,
    #[error("the offset of a sub-buffer must be a multiple of 128")]
    Misaligned,
    #[error("the arguments do not match the kernel's parameters")]
    Arguments,
    #[error("the number of work-items does not fit 64 bits")]
    GlobalSize,
    #[error("the global offset plus the global size does not fit 64 bits")]
    GlobalOffset,
    #[error("the local size is too large in one dimension")]
    ItemSize,
    #[error("the local size does not suit the kernel or the global size")]
    GroupSize,
    #[error("the event is no user event, or its status is already set")]
    NotSettable,
    /// A limit was passed, or the system refused something. The text says which.
    #[error("{0}")]
    Resources(String),
    #[error("the command failed")]
    Failed(crate::Failure),
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        Self::Resources(error.to_string())
    }
}

impl From<interp::Error> for Error {
    fn from(error: interp::Error) -> Self {
        Self::Resources(error.to_string())
    }
}
