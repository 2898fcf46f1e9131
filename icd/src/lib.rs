//! Heddle's OpenCL entry points. Programs reach them through the ICD loader; the Rust items here
//! are internal to Heddle.
//!
//! `api` has one function for each entry point. It checks the arguments, in the terms of the
//! specification, and calls the runtime. `ffi` turns those functions into C ones.
#![allow(unsafe_code)]
// The specification fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod api;
mod by_name;
mod dispatch;
mod explain;
mod ffi;

use std::ffi::{c_char, c_void};

#[doc(hidden)]
pub use dispatch::DISPATCH;
use heddle_runtime::Settings;
use opencl_sys as cl;

const FILLED: &str = "every slot of the dispatch table is filled";

/// # Safety
/// The arguments are as `cl_khr_icd` requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    capacity: cl::cl_uint,
    platforms: *mut cl::cl_platform_id,
    count: *mut cl::cl_uint,
) -> cl::cl_int {
    // SAFETY: the caller's promise.
    unsafe { DISPATCH.clGetPlatformIDs.expect(FILLED)(capacity, platforms, count) }
}

/// # Safety
/// The arguments are as OpenCL requires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: cl::cl_platform_id,
    name: cl::cl_platform_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl::cl_int {
    // SAFETY: the caller's promise.
    unsafe { DISPATCH.clGetPlatformInfo.expect(FILLED)(platform, name, capacity, value, size) }
}

/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { DISPATCH.clGetExtensionFunctionAddress.expect(FILLED)(name) }
}

/// A context on the device that ignores the environment's settings, for tests that compare several.
#[doc(hidden)]
pub fn context_with_settings(settings: Settings) -> cl::cl_context {
    api::context::with_settings(settings)
}
