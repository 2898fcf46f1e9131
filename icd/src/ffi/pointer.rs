//! Pointers that a C caller passed.
//!
//! Only the wrappers in `entry` make these, so each carries the caller's promise that it is null or
//! valid for as many elements as the specification says. Their methods are given that count.

use std::ffi::{CStr, c_char, c_void};

use heddle_runtime::{Buffer, Region};
use opencl_sys as cl;

use super::{ClError, ClResult, bail, ensure};

/// Converts a C argument to the type that an entry point declares.
pub(crate) trait FromC<Raw> {
    /// # Safety
    /// The argument is as the specification requires of its entry point.
    unsafe fn from_c(raw: Raw) -> Self;
}

impl<T> FromC<T> for T {
    unsafe fn from_c(raw: T) -> Self {
        raw
    }
}

#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> FromC<*const T> for In<T> {
    unsafe fn from_c(raw: *const T) -> Self {
        Self(raw)
    }
}

impl<T> FromC<*mut T> for In<T> {
    unsafe fn from_c(raw: *mut T) -> Self {
        Self(raw)
    }
}

impl<T> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> *const T {
        self.0
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub fn read(self) -> Option<T> {
        // SAFETY: the caller's promise.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The slice is valid until the entry point returns.
    pub fn slice<'call>(self, count: usize) -> Option<&'call [T]> {
        let possible = count.checked_mul(size_of::<T>()).is_some_and(|n| n <= isize::MAX as usize);
        // SAFETY: the caller's promise.
        (!self.is_null() && possible).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// The value of a parameter that must not be null.
    pub fn required(self, parameter: &str) -> ClResult<T> {
        self.read().ok_or_else(|| ClError::null(parameter))
    }

    /// A parameter that must be null exactly if its count is zero.
    pub fn list<'call>(self, count: cl::cl_uint, parameter: &str) -> ClResult<&'call [T]> {
        match (self.is_null(), count) {
            (true, 1..) => bail!(CL_INVALID_VALUE, "{parameter} is null, but its count is {count}"),
            (false, 0) => bail!(CL_INVALID_VALUE, "{parameter} is not null, but its count is 0"),
            _ => Ok(self.slice(count as usize).unwrap_or_default()),
        }
    }

    /// A list that must not be empty.
    pub fn filled_list<'call>(self, count: cl::cl_uint, parameter: &str) -> ClResult<&'call [T]> {
        ensure!(count > 0, CL_INVALID_VALUE, "the count of {parameter} is 0");
        self.list(count, parameter)
    }

    /// The elements, for a list whose end only they can tell. Empty if the pointer is null.
    pub fn unbounded(self) -> impl Iterator<Item = T> {
        let elements = (0..).map(move |index| Self(self.0.wrapping_add(index)));
        elements.map_while(move |element| element.read()).take(if self.is_null() { 0 } else { !0 })
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Pairs of a name and a value, with the zero that ends them. Empty if the pointer is null.
    pub fn properties(self) -> Vec<T> {
        let mut words = Vec::new();
        for word in self.unbounded() {
            words.push(word);
            if word == T::default() && words.len() % 2 == 1 {
                break;
            }
        }
        words
    }
}

impl<T> In<*const T> {
    pub fn pointers(self) -> In<In<T>> {
        self.cast()
    }
}

impl In<c_void> {
    pub fn bytes<'call>(self, count: usize) -> Option<&'call [u8]> {
        self.cast().slice(count)
    }
}

impl In<c_char> {
    pub fn c_bytes<'call>(self) -> Option<&'call [u8]> {
        // SAFETY: the caller's promise.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn text<'call>(self) -> Option<std::borrow::Cow<'call, str>> {
        self.c_bytes().map(String::from_utf8_lossy)
    }
}

/// A `cl_mutable_dispatch_config_khr`. The caller's promise covers the pointers in it too.
#[repr(C)]
pub(crate) struct Update {
    pub command: cl::cl_mutable_command_khr,
    /// Of the values, the pointers and the infos.
    pub counts: [cl::cl_uint; 3],
    pub dims: cl::cl_uint,
    pub values: In<Setting>,
    pub pointers: In<Setting>,
    pub infos: In<Setting>,
    pub offset: In<usize>,
    pub global: In<usize>,
    pub local: In<usize>,
}

/// A `cl_mutable_dispatch_arg_khr` or a `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
pub(crate) struct Setting {
    /// An argument's index, or the name of an info.
    pub key: cl::cl_uint,
    pub size: usize,
    pub value: In<c_void>,
}

#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> FromC<*mut T> for Out<T> {
    unsafe fn from_c(raw: *mut T) -> Self {
        Self(raw)
    }
}

impl<T> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    /// For a parameter that must not be null.
    pub fn require(&self, parameter: &str) -> ClResult {
        if self.is_null() { Err(ClError::null(parameter)) } else { Ok(()) }
    }

    /// For an argument that is both read and written.
    pub fn as_in(&self) -> In<T> {
        In(self.0)
    }

    /// Does nothing if the pointer is null, as does [`Self::set_all`].
    pub fn set(&self, value: T) {
        self.set_all([value]);
    }

    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            for (index, value) in values.into_iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { self.0.add(index).write_unaligned(value) };
            }
        }
    }
}

/// Memory of the caller's that a command or a memory object goes on to use. The specification has
/// the caller keep it for that long.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory(*mut c_void);

impl FromC<*mut c_void> for HostMemory {
    unsafe fn from_c(raw: *mut c_void) -> Self {
        Self(raw)
    }
}

impl FromC<*const c_void> for HostMemory {
    unsafe fn from_c(raw: *const c_void) -> Self {
        Self(raw.cast_mut())
    }
}

impl HostMemory {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> *const c_void {
        self.0
    }

    pub fn region(self, size: usize) -> ClResult<Region> {
        ensure!(!self.is_null(), CL_INVALID_VALUE, "a pointer to the host's memory is null");
        // SAFETY: the caller's promise.
        Ok(unsafe { Region::host(self.0.cast(), size) })
    }

    pub fn rectangle(
        self,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: [usize; 2],
    ) -> ClResult<Region> {
        ensure!(!self.is_null(), CL_INVALID_VALUE, "a pointer to the host's memory is null");
        // SAFETY: the caller's promise.
        Ok(unsafe { Region::host_rectangle(self.0.cast(), origin, extent, pitches) }?)
    }

    pub fn as_buffer(self, size: usize) -> ClResult<Buffer> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Buffer::from_host(self.0.cast(), size) }?)
    }
}

/// A pointer that is only handed back to the caller's own callback, on whichever thread.
#[derive(Clone, Copy)]
pub(crate) struct UserData(usize);

impl FromC<*mut c_void> for UserData {
    unsafe fn from_c(raw: *mut c_void) -> Self {
        Self(raw.expose_provenance())
    }
}

impl UserData {
    pub fn get(self) -> *mut c_void {
        self.0 as *mut c_void
    }

    pub fn address(self) -> usize {
        self.0
    }
}
