//! The platform.

use std::ffi::{c_char, c_void};

use heddle_runtime::compiler::DRIVER_VERSION;
use heddle_runtime::os::{clock_resolution_nanos, has_other_library};
use heddle_runtime::{Settings, profile};
use opencl_sys as cl;

use crate::by_name;
use crate::dispatch::{DISPATCH, Dispatch};
use crate::ffi::{ClError, ClResult, In, Info, Out, Volume, cl_error, ensure};

pub(crate) const NAME: &str = "Heddle";
pub(crate) const PROFILE: &str = "FULL_PROFILE";
pub(crate) const NUMERIC_VERSION: cl::cl_version = version(3, 1);

pub(crate) const fn version(major: u32, minor: u32) -> cl::cl_version {
    major << (cl::CL_VERSION_MINOR_BITS + cl::CL_VERSION_PATCH_BITS)
        | minor << cl::CL_VERSION_PATCH_BITS
}

pub(crate) fn version_text() -> Info {
    Info::text(format!("OpenCL 3.1 {NAME} {DRIVER_VERSION}"))
}

/// The platform has no state, so its object is only the pointer that the loader needs.
static PLATFORM: &Dispatch = &DISPATCH;

pub(crate) fn handle() -> cl::cl_platform_id {
    (&raw const PLATFORM).cast_mut().cast()
}

/// Null stands for the one platform there is.
pub(crate) fn check(platform: cl::cl_platform_id) -> ClResult {
    if platform.is_null() { Ok(()) } else { check_exactly(platform) }
}

pub(crate) fn check_exactly(platform: cl::cl_platform_id) -> ClResult {
    ensure!(platform == handle(), CL_INVALID_PLATFORM, "{platform:p} is not Heddle's platform");
    Ok(())
}

/// Checks the arguments of a call that lists things into an array of `capacity`, or counts them.
pub(crate) fn check_listing<T>(
    capacity: cl::cl_uint,
    items: &Out<T>,
    count: &Out<cl::cl_uint>,
) -> ClResult {
    ensure!(
        !items.is_null() || !count.is_null(),
        CL_INVALID_VALUE,
        "the list and its count are both null"
    );
    ensure!(items.is_null() || capacity > 0, CL_INVALID_VALUE, "num_entries is 0");
    Ok(())
}

pub(crate) fn get_ids(
    capacity: cl::cl_uint,
    platforms: Out<cl::cl_platform_id>,
    count: Out<cl::cl_uint>,
) -> ClResult {
    check_listing(capacity, &platforms, &count)?;
    // pyopencl's loader adds the copy that `heddle install` gave it to the one of `heddle run`.
    if Settings::from_environment().driver.as_deref().is_some_and(has_other_library) {
        count.set(0);
        let error = cl_error!(
            CL_PLATFORM_NOT_FOUND_KHR,
            "this copy of the driver yields to that of `heddle run`"
        );
        return Err(error.with_volume(Volume::Probe));
    }
    profile::note_loaded();
    platforms.set(handle());
    count.set(1);
    Ok(())
}

pub(crate) fn get_info(platform: cl::cl_platform_id, name: cl::cl_platform_info) -> ClResult<Info> {
    check(platform)?;
    Ok(match name {
        cl::CL_PLATFORM_PROFILE => Info::text(PROFILE),
        cl::CL_PLATFORM_VERSION => version_text(),
        cl::CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION.into(),
        cl::CL_PLATFORM_NAME | cl::CL_PLATFORM_VENDOR => Info::text(NAME),
        cl::CL_PLATFORM_EXTENSIONS => super::device_info::extensions_text(),
        cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => super::device_info::extensions_with_version(),
        cl::CL_PLATFORM_HOST_TIMER_RESOLUTION => clock_resolution_nanos().into(),
        cl::CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("HEDDLE"),
        _ => return Err(ClError::unknown_query(name)),
    })
}

pub(crate) fn get_function(name: In<c_char>) -> *mut c_void {
    name.c_bytes().and_then(by_name::find).unwrap_or_default()
}

pub(crate) fn get_function_for(platform: cl::cl_platform_id, name: In<c_char>) -> *mut c_void {
    check(platform).map(|()| get_function(name)).unwrap_or_default()
}

/// The compiler holds nothing between builds that is worth unloading.
pub(crate) fn unload_compiler() -> ClResult {
    Ok(())
}

pub(crate) fn unload_compiler_of(platform: cl::cl_platform_id) -> ClResult {
    check_exactly(platform)
}
