//! The entry points, by the chapters of the specification.

pub(crate) mod allocations;
pub(crate) mod arguments;
pub(crate) mod buffer_commands;
pub(crate) mod command_buffer;
pub(crate) mod context;
pub(crate) mod device;
pub(crate) mod device_info;
pub(crate) mod event;
pub(crate) mod image;
pub(crate) mod image_commands;
pub(crate) mod kernel;
pub(crate) mod launch;
pub(crate) mod memory;
pub(crate) mod mutable_dispatch;
pub(crate) mod platform;
pub(crate) mod program;
pub(crate) mod program_build;
pub(crate) mod program_info;
pub(crate) mod queue;
pub(crate) mod sampler;
pub(crate) mod sub_group;
pub(crate) mod svm;
pub(crate) mod usm;

/// Declares a type to be a [`Kind`](crate::ffi::Kind) of object.
macro_rules! kind {
    ($type:ty, $noun:literal, $invalid:expr $(, $destroy:item)?) => {
        impl crate::ffi::Kind for $type {
            const INVALID: opencl_sys::cl_int = $invalid;
            const NOUN: &str = $noun;

            fn registry() -> &'static crate::ffi::Registry<Self> {
                static REGISTRY: crate::ffi::Registry<$type> = crate::ffi::Registry::new();
                &REGISTRY
            }

            $($destroy)?
        }
    };
}
use kind;
