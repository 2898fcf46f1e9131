//! A small OpenCL host library, for any driver.
//!
//! Every call goes through the dispatch table that the driver's handles point to, so the same code
//! drives Heddle linked into this process, a driver loaded from a file, and the loader's platforms.
//! Kernels are trusted to stay within their buffers.

#![allow(unsafe_code)]

mod image;
mod memory;
mod platform;
mod program;
mod shared;

use std::ffi::c_void;
use std::ptr::null_mut;

pub use image::{ImageShape, Sampler, Sampling};
pub use memory::Memory;
pub use opencl_sys as sys;
pub use opencl_sys::cl_icd::cl_icd_dispatch as Api;
pub use platform::{Context, Platform};
pub use program::{Arg, Kernel, NdRange, Program};
pub use shared::Shared;

#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{call} failed with error {code}")]
    Call { call: &'static str, code: i32 },
    #[error("the build failed with error {code}:\n{log}")]
    Build { code: i32, log: String },
    #[error("{0}")]
    Load(String),
}

/// As `Display`, so that `unwrap` shows a build log on its own lines.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self}")
    }
}

pub type Result<T> = std::result::Result<T, Error>;

fn check(call: &'static str, code: i32) -> Result<()> {
    if code == sys::CL_SUCCESS { Ok(()) } else { Err(Error::Call { call, code }) }
}

/// Calls an entry point that returns a status.
macro_rules! call {
    ($api:expr, $name:ident($($arg:expr),* $(,)?)) => {
        super::check(stringify!($name), $api.$name.expect(stringify!($name))($($arg),*))
    };
}
use call;

/// Calls an entry point that returns an object, and whose last parameter takes the status.
macro_rules! create {
    ($api:expr, $name:ident($($arg:expr),* $(,)?), $release:ident) => {{
        let mut code = 0;
        let raw = $api.$name.expect(stringify!($name))($($arg,)* &mut code);
        let release = $api.$release.expect(stringify!($release));
        super::check(stringify!($name), code).map(|()| super::Object { raw, release })
    }};
}
use create;

/// One reference to an OpenCL object.
struct Object {
    raw: *mut c_void,
    release: unsafe extern "C" fn(*mut c_void) -> i32,
}

// SAFETY: OpenCL calls are thread-safe but for setting a kernel's arguments, which takes `&mut`.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this value owns the reference.
        unsafe { (self.release)(self.raw) };
    }
}

/// Reads a string through a `clGet*Info` call, which gets the size, the value and the size's place.
fn info_string(get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<String> {
    let mut size = 0;
    get(0, null_mut(), &mut size)?;
    let mut bytes = vec![0_u8; size];
    get(size, bytes.as_mut_ptr().cast(), null_mut())?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
}
