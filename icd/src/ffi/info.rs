//! The answers of the `clGet*Info` functions.

use std::ffi::{CStr, c_void};

use opencl_sys as cl;

use super::{ClResult, Out, ensure};

pub(crate) struct Info(Vec<u8>);

/// A type whose bytes are all part of its value.
pub(crate) trait Plain: Copy {}

impl Plain for u8 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for isize {}
impl Plain for usize {}
impl Plain for *mut c_void {}
impl Plain for cl::cl_image_format {}
impl Plain for cl::cl_name_version {}

impl Info {
    pub fn list<T: Plain>(values: &[T]) -> Self {
        // SAFETY: a `Plain` type has no padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        Self(bytes.to_vec())
    }

    /// Adds the final NUL.
    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    /// An array of their addresses.
    pub fn c_strings(strings: &[&'static CStr]) -> Self {
        let addresses = strings.iter().map(|string| string.as_ptr().expose_provenance());
        Self::list(&addresses.collect::<Vec<usize>>())
    }

    pub fn named_versions<'a>(items: impl IntoIterator<Item = (&'a str, cl::cl_version)>) -> Self {
        let entries = items.into_iter().map(|(text, version)| {
            let mut name = [0; cl::CL_NAME_VERSION_MAX_NAME_SIZE];
            name[..text.len()].copy_from_slice(text.as_bytes());
            cl::cl_name_version { version, name }
        });
        Self::list(&entries.collect::<Vec<_>>())
    }

    pub fn write(&self, capacity: usize, value: &Out<c_void>, size: &Out<usize>) -> ClResult {
        let needed = self.0.len();
        ensure!(
            value.is_null() || capacity >= needed,
            CL_INVALID_VALUE,
            "param_value_size is {capacity}, and the answer takes {needed} bytes"
        );
        value.cast().set_all(self.0.iter().copied());
        size.set(self.0.len());
        Ok(())
    }
}

impl<T: Plain> From<T> for Info {
    fn from(value: T) -> Self {
        Self::list(&[value])
    }
}

impl From<bool> for Info {
    fn from(value: bool) -> Self {
        cl::cl_bool::from(value).into()
    }
}
