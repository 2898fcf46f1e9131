//! OpenCL's error codes, each with its reason.

use std::fmt;

use heddle_runtime::{Error, ErrorKind};
use opencl_sys as cl;

/// It is boxed so that a result fits the registers.
#[derive(Clone, Debug)]
pub(crate) struct ClError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: cl::cl_int,
    reason: String,
    volume: Volume,
}

/// When it goes to stderr, other than with the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Volume {
    /// Never. Programs cause it on purpose, to learn what the driver has.
    Probe,
    /// In check mode.
    Mistake,
    /// Always. No reading of the specification would explain it.
    Loud,
}

pub(crate) type ClResult<T = ()> = Result<T, ClError>;

/// The error with the code of this name, and a reason that is formatted from the rest.
macro_rules! cl_error {
    ($code:ident, $($reason:tt)+) => {
        crate::ffi::ClError::new(opencl_sys::$code, format_args!($($reason)+))
    };
}
pub(crate) use cl_error;

/// Returns such an error.
macro_rules! bail {
    ($($error:tt)+) => { return Err(crate::ffi::cl_error!($($error)+)) };
}
pub(crate) use bail;

/// Returns such an error unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($error:tt)+) => {
        if !$holds {
            crate::ffi::bail!($($error)+);
        }
    };
}
pub(crate) use ensure;

impl ClError {
    /// The reason has the names and numbers that matter, and the specification's names of parameters.
    #[cold]
    pub fn new(code: cl::cl_int, reason: fmt::Arguments) -> Self {
        Self(Box::new(Details { code, reason: reason.to_string(), volume: Volume::Mistake }))
    }

    /// For a parameter that must not be null.
    pub fn null(parameter: &str) -> Self {
        cl_error!(CL_INVALID_VALUE, "{parameter} is null")
    }

    /// For a `clGet*Info` function.
    pub fn unknown_query(name: cl::cl_uint) -> Self {
        cl_error!(CL_INVALID_VALUE, "param_name {name:#x} is no query that Heddle answers here")
            .with_volume(Volume::Probe)
    }

    pub fn with_code(mut self, code: cl::cl_int) -> Self {
        self.0.code = code;
        self
    }

    /// Puts what the reason speaks of before it.
    pub fn about(mut self, subject: fmt::Arguments) -> Self {
        self.0.reason = format!("{subject}: {}", self.0.reason);
        self
    }

    pub fn with_volume(mut self, volume: Volume) -> Self {
        self.0.volume = volume;
        self
    }

    pub fn code(&self) -> cl::cl_int {
        self.0.code
    }

    pub fn volume(&self) -> Volume {
        self.0.volume
    }
}

impl fmt::Display for ClError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Details { code, reason, .. } = &*self.0;
        match NAMES.iter().find(|known| known.0 == *code) {
            Some((_, name)) => write!(f, "{name}: {reason}"),
            None => write!(f, "{code}: {reason}"),
        }
    }
}

impl From<Error> for ClError {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::BufferSize => cl::CL_INVALID_BUFFER_SIZE,
            ErrorKind::ImageSize => cl::CL_INVALID_IMAGE_SIZE,
            ErrorKind::OutOfMemory => cl::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            ErrorKind::Region => cl::CL_INVALID_VALUE,
            ErrorKind::Misaligned => cl::CL_MISALIGNED_SUB_BUFFER_OFFSET,
            ErrorKind::Arguments => cl::CL_INVALID_KERNEL_ARGS,
            ErrorKind::GlobalSize => cl::CL_INVALID_GLOBAL_WORK_SIZE,
            ErrorKind::GlobalOffset => cl::CL_INVALID_GLOBAL_OFFSET,
            ErrorKind::ItemSize => cl::CL_INVALID_WORK_ITEM_SIZE,
            ErrorKind::GroupSize => cl::CL_INVALID_WORK_GROUP_SIZE,
            ErrorKind::NotSettable => cl::CL_INVALID_OPERATION,
            ErrorKind::Resources => cl::CL_OUT_OF_RESOURCES,
            ErrorKind::Failed => cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        };
        let volume =
            if error.kind == ErrorKind::Resources { Volume::Loud } else { Volume::Mistake };
        Self(Box::new(Details { code, reason: error.reason, volume }))
    }
}

macro_rules! named {
    ($($code:ident)*) => { &[$((cl::$code, stringify!($code))),*] };
}

const NAMES: &[(cl::cl_int, &str)] = named! {
    CL_BUILD_PROGRAM_FAILURE CL_COMPILE_PROGRAM_FAILURE CL_DEVICE_NOT_FOUND
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_IMAGE_FORMAT_MISMATCH
    CL_IMAGE_FORMAT_NOT_SUPPORTED CL_INVALID_ARG_INDEX CL_INVALID_ARG_SIZE CL_INVALID_ARG_VALUE
    CL_INVALID_BINARY CL_INVALID_BUFFER_SIZE CL_INVALID_BUILD_OPTIONS CL_INVALID_COMMAND_BUFFER_KHR
    CL_INVALID_COMMAND_QUEUE CL_INVALID_COMPILER_OPTIONS CL_INVALID_CONTEXT CL_INVALID_DEVICE
    CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_DEVICE_TYPE CL_INVALID_EVENT
    CL_INVALID_EVENT_WAIT_LIST CL_INVALID_GLOBAL_OFFSET CL_INVALID_GLOBAL_WORK_SIZE
    CL_INVALID_HOST_PTR CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
    CL_INVALID_IMAGE_SIZE CL_INVALID_KERNEL CL_INVALID_KERNEL_ARGS CL_INVALID_KERNEL_DEFINITION
    CL_INVALID_KERNEL_NAME CL_INVALID_LINKER_OPTIONS CL_INVALID_MEM_OBJECT
    CL_INVALID_MUTABLE_COMMAND_KHR CL_INVALID_OPERATION CL_INVALID_PLATFORM CL_INVALID_PROGRAM
    CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_PROPERTY CL_INVALID_QUEUE_PROPERTIES CL_INVALID_SAMPLER
    CL_INVALID_SPEC_ID CL_INVALID_SYNC_POINT_WAIT_LIST_KHR CL_INVALID_VALUE
    CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE CL_MEM_COPY_OVERLAP
    CL_MEM_OBJECT_ALLOCATION_FAILURE CL_MISALIGNED_SUB_BUFFER_OFFSET CL_OUT_OF_HOST_MEMORY
    CL_OUT_OF_RESOURCES CL_PLATFORM_NOT_FOUND_KHR CL_PROFILING_INFO_NOT_AVAILABLE
};
