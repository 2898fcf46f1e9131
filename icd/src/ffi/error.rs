//! OpenCL's error codes.

use heddle_runtime::Error;
use opencl_sys as cl;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClError(pub cl::cl_int);

pub(crate) type ClResult<T = ()> = Result<T, ClError>;

pub(crate) fn ensure(holds: bool, code: cl::cl_int) -> ClResult {
    if holds { Ok(()) } else { Err(ClError(code)) }
}

impl From<cl::cl_int> for ClError {
    fn from(code: cl::cl_int) -> Self {
        Self(code)
    }
}

impl From<Error> for ClError {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::BufferSize => cl::CL_INVALID_BUFFER_SIZE,
            Error::ImageSize => cl::CL_INVALID_IMAGE_SIZE,
            Error::OutOfMemory => cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            Error::Region => cl::CL_INVALID_VALUE,
            Error::Misaligned => cl::CL_MISALIGNED_SUB_BUFFER_OFFSET,
            Error::Arguments => cl::CL_INVALID_KERNEL_ARGS,
            Error::GlobalSize => cl::CL_INVALID_GLOBAL_WORK_SIZE,
            Error::GlobalOffset => cl::CL_INVALID_GLOBAL_OFFSET,
            Error::ItemSize => cl::CL_INVALID_WORK_ITEM_SIZE,
            Error::GroupSize => cl::CL_INVALID_WORK_GROUP_SIZE,
            Error::NotSettable => cl::CL_INVALID_OPERATION,
            Error::Resources(_) => cl::CL_OUT_OF_RESOURCES,
            Error::Failed(_) => cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        })
    }
}
