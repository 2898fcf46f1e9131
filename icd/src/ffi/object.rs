//! Handles and their reference counts.
//!
//! A handle is the address of an [`Object`], and is looked up before it is used, so that a stale or
//! foreign one is an error code. Each of the user's references is one count of the `Arc`. Objects
//! that refer to each other add counts that the user does not see.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use heddle_runtime::os::fork_gate::{self, Pass};
use opencl_sys as cl;

use super::{ClError, ClResult};
use crate::dispatch::{DISPATCH, Dispatch};

/// The driver's own threads come here too, without an entry point, so the lock brings its own pass.
pub(crate) struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    _pass: Pass,
}

/// A panic under a lock is a bug that is reported where it is caught. Later calls still try.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let _pass = fork_gate::enter();
    Locked { guard: mutex.lock().unwrap_or_else(PoisonError::into_inner), _pass }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// The live objects of one kind, by address. A hash map would show as "possibly lost" when users
/// run their programs under valgrind.
pub(crate) struct Registry<T: Kind>(Mutex<BTreeMap<usize, Weak<Object<T>>>>);

impl<T: Kind> Registry<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }
}

pub(crate) trait Kind: Sized + Send + Sync + 'static {
    /// The error for a handle that is not of this kind.
    const INVALID: cl::cl_int;
    /// What the reason for that error calls it.
    const NOUN: &str;

    fn registry() -> &'static Registry<Self>;

    /// Runs when nothing refers to the object any more.
    fn destroy(&mut self, _handle: *mut c_void) {}

    fn find(handle: *mut c_void) -> Option<Ref<Self>> {
        locked(&Self::registry().0).get(&handle.addr()).and_then(Weak::upgrade)
    }

    fn get(handle: *mut c_void) -> ClResult<Ref<Self>> {
        Self::find(handle).ok_or_else(|| invalid_handle(Self::INVALID, Self::NOUN, handle))
    }

    /// The object of this kind, if there is exactly one.
    fn only() -> Option<Ref<Self>> {
        let all = locked(&Self::registry().0);
        all.values().next().filter(|_| all.len() == 1)?.upgrade()
    }

    /// Makes an object to which the user has no reference yet.
    fn register(self) -> Ref<Self> {
        let object =
            Arc::new(Object { dispatch: &DISPATCH, count: AtomicU32::new(0), value: self });
        locked(&Self::registry().0).insert(object.handle().addr(), Arc::downgrade(&object));
        object
    }

    /// Makes an object, and gives the user's first reference to it.
    fn publish(self) -> *mut c_void {
        self.register().into_handle()
    }
}

fn invalid_handle(code: cl::cl_int, noun: &str, handle: *mut c_void) -> ClError {
    if handle.is_null() {
        return ClError::new(code, format_args!("the {noun} is null"));
    }
    ClError::new(code, format_args!("{handle:p} is no {noun}, or one that has been released"))
}

#[repr(C)]
pub(crate) struct Object<T: Kind> {
    /// The loader requires this to come first.
    dispatch: &'static Dispatch,
    count: AtomicU32,
    value: T,
}

pub(crate) type Ref<T> = Arc<Object<T>>;

impl<T: Kind> Object<T> {
    pub fn handle(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// Turns this reference into one of the user's.
    pub fn into_handle(self: Arc<Self>) -> *mut c_void {
        self.count.fetch_add(1, Ordering::Release);
        Arc::into_raw(self).cast_mut().cast()
    }

    /// One for an object that only others keep alive.
    pub fn reference_count(&self) -> cl::cl_uint {
        self.count.load(Ordering::Relaxed).max(1)
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<T: Kind> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Kind> Drop for Object<T> {
    fn drop(&mut self) {
        let handle = self.handle();
        locked(&T::registry().0).remove(&handle.addr());
        self.value.destroy(handle);
    }
}

pub(crate) fn retain<T: Kind>(handle: *mut c_void) -> ClResult {
    T::get(handle)?.into_handle();
    Ok(())
}

pub(crate) fn release<T: Kind>(handle: *mut c_void) -> ClResult {
    let object = T::get(handle)?;
    let fewer = |count: u32| count.checked_sub(1);
    if object.count.fetch_update(Ordering::Acquire, Ordering::Relaxed, fewer).is_err() {
        let reason = format_args!("the {} is released more often than it was retained", T::NOUN);
        return Err(ClError::new(T::INVALID, reason));
    }
    // SAFETY: undoes one `into_handle`.
    unsafe { Arc::decrement_strong_count(Arc::as_ptr(&object)) };
    Ok(())
}
