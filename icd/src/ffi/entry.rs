//! Makes C functions of Rust ones.
//!
//! Each wrapper enters the [`fork_gate`], converts the arguments, catches a panic, explains an
//! error, and turns the result into what C expects.
//!
//! The type of the dispatch table's slot selects the wrapper's signature, so the compiler checks
//! every entry point against the C declaration.
#![allow(non_snake_case)]

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use heddle_runtime::os::fork_gate;
use opencl_sys as cl;

use super::pointer::FromC;
use super::{ClError, ClResult, In, Info, Out, cl_error};
use crate::api::command_buffer::Record;
use crate::api::event::Events;
use crate::explain::explain;

/// A type that stands for the name of an entry point, since a C function captures nothing.
pub(crate) trait Named {
    const NAME: &str;
}

/// The wrapper of this style for an entry point of this name, as in
/// `entry!(clFlush: status(queue::flush))`.
macro_rules! entry {
    ($name:ident: $style:ident($($function:expr)?)) => {{
        struct Name;
        impl crate::ffi::Named for Name {
            const NAME: &str = stringify!($name);
        }
        crate::ffi::$style(&Name $(, $function)?)
    }};
}
pub(crate) use entry;

/// `Self` is a function that can fill a slot of the type `Slot` in the manner `Style`.
pub(crate) trait Entry<Name, Style, Slot, Parameters> {
    const WRAPPER: Slot;
}

macro_rules! styles {
    ($($(#[$doc:meta])* $name:ident: $style:ident;)*) => {$(
        pub(crate) struct $style;

        $(#[$doc])*
        pub(crate) const fn $name<N, F, Slot, P>(_: &N, _: F) -> Option<Slot>
        where
            F: Entry<N, $style, Slot, P> + Copy,
        {
            Some(F::WRAPPER)
        }
    )*};
}

styles! {
    /// For a function that returns only an error code.
    status: Status;
    /// For one that returns a pointer, and its error code through a last argument.
    create: Create;
    /// The same for one that may fail and still give an object.
    create_anyway: CreateAnyway;
    /// For one that returns a pointer, and for an error only null.
    create_or_null: CreateOrNull;
    /// For one that returns an [`Info`] through its last three arguments.
    query: Query;
    /// For one whose last three arguments are the [`Events`].
    enqueue: Enqueue;
    /// For one that adds to a command buffer. The Rust function takes the buffer's queue first and
    /// the [`Record`] last, in place of three and four arguments, like one that enqueues.
    record: Recording;
    /// For one that cannot fail.
    plain: Plain;
}

/// `pointers` has the arguments that may be handles, which tell whose callback hears of an error.
fn guarded<N: Named, T>(
    pointers: &[*mut c_void],
    body: impl FnOnce() -> ClResult<T>,
) -> ClResult<T> {
    let _pass = fork_gate::enter();
    let bug = |_| Err(cl_error!(CL_OUT_OF_RESOURCES, "a bug in Heddle ended the call"));
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(bug);
    if let Err(error) = &result {
        let _ = catch_unwind(AssertUnwindSafe(|| explain(N::NAME, pointers, error)));
    }
    result
}

/// Null unless the argument has the type of a handle.
fn as_handle(argument: &dyn Any) -> *mut c_void {
    argument.downcast_ref().copied().unwrap_or_default()
}

fn lacking_extension<N: Named>(pointers: &[*mut c_void]) -> cl::cl_int {
    let refuse =
        || Err(cl_error!(CL_INVALID_OPERATION, "the device lacks this function's extension"));
    code(&guarded::<N, ()>(pointers, refuse))
}

fn code<T>(result: &ClResult<T>) -> cl::cl_int {
    result.as_ref().map_or_else(ClError::code, |_| cl::CL_SUCCESS)
}

/// The function whose type is `F`.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
    // SAFETY: the type has no bytes, and the value that was passed to the style may be copied.
    unsafe { std::mem::zeroed() }
}

/// A slot of an extension that the device lacks.
pub(crate) trait Refusal<Name, Style> {
    const WRAPPER: Self;
}

/// Fills a slot with a function that returns `CL_INVALID_OPERATION`.
pub(crate) const fn refuse<N, Slot: Refusal<N, Status>>(_: &N) -> Option<Slot> {
    Some(Slot::WRAPPER)
}

/// The same for a function that would create an object.
pub(crate) const fn refuse_creation<N, Slot: Refusal<N, Create>>(_: &N) -> Option<Slot> {
    Some(Slot::WRAPPER)
}

/// Converts an argument of a wrapper.
macro_rules! from_c {
    ($own:ty, $raw:ident) => {
        // SAFETY: whoever calls a wrapper promises what the specification requires.
        unsafe { <$own>::from_c($raw) }
    };
}

/// `$raw` names the C type of an argument, and the argument too. `$own` is its Rust type.
macro_rules! wrappers {
    ($($raw:ident $own:ident)*) => {
        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Status, slot!($($raw)* => cl::cl_int), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult + Copy,
        {
            const WRAPPER: slot!($($raw)* => cl::cl_int) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw),*
                ) -> cl::cl_int
                where
                    F: Fn($($own),*) -> ClResult + Copy,
                {
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || function::<F>()($(from_c!($own, $raw)),*);
                    code(&guarded::<N, _>(&pointers, call))
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Create, create_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
        {
            const WRAPPER: create_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    error: *mut cl::cl_int,
                ) -> *mut c_void
                where
                    F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
                {
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || function::<F>()($(from_c!($own, $raw)),*);
                    let result = guarded::<N, _>(&pointers, call);
                    from_c!(Out<_>, error).set(code(&result));
                    result.unwrap_or_default()
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, CreateAnyway, create_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn($($own,)* &mut *mut c_void) -> ClResult + Copy,
        {
            const WRAPPER: create_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    error: *mut cl::cl_int,
                ) -> *mut c_void
                where
                    F: Fn($($own,)* &mut *mut c_void) -> ClResult + Copy,
                {
                    let mut object = std::ptr::null_mut();
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || function::<F>()($(from_c!($own, $raw),)* &mut object);
                    let result = guarded::<N, _>(&pointers, call);
                    from_c!(Out<_>, error).set(code(&result));
                    object
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, CreateOrNull, slot!($($raw)* => *mut c_void), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
        {
            const WRAPPER: slot!($($raw)* => *mut c_void) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw),*
                ) -> *mut c_void
                where
                    F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
                {
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || function::<F>()($(from_c!($own, $raw)),*);
                    guarded::<N, _>(&pointers, call).unwrap_or_default()
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Query, query_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult<Info> + Copy,
        {
            const WRAPPER: query_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    capacity: usize,
                    value: *mut c_void,
                    size: *mut usize,
                ) -> cl::cl_int
                where
                    F: Fn($($own),*) -> ClResult<Info> + Copy,
                {
                    let pointers = [$(as_handle(&$raw)),*];
                    code(&guarded::<N, _>(&pointers, || {
                        let info = function::<F>()($(from_c!($own, $raw)),*)?;
                        info.write(capacity, &from_c!(Out<_>, value), &from_c!(Out<_>, size))
                    }))
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Enqueue, enqueue_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn($($own,)* Events) -> ClResult + Copy,
        {
            const WRAPPER: enqueue_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    count: cl::cl_uint,
                    list: *const cl::cl_event,
                    event: *mut cl::cl_event,
                ) -> cl::cl_int
                where
                    F: Fn($($own,)* Events) -> ClResult + Copy,
                {
                    let (list, event) = (from_c!(In<_>, list), from_c!(Out<_>, event));
                    let events = Events { count, list, event };
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || function::<F>()($(from_c!($own, $raw),)* events);
                    code(&guarded::<N, _>(&pointers, call))
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Recording, record_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn(cl::cl_command_queue, $($own,)* Record) -> ClResult + Copy,
        {
            const WRAPPER: record_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<N: Named, F, $($raw: Any, $own: FromC<$raw>),*>(
                    buffer: cl::cl_command_buffer_khr,
                    queue: cl::cl_command_queue,
                    properties: *const cl::cl_command_properties_khr,
                    $($raw: $raw,)*
                    count: cl::cl_uint,
                    list: *const cl::cl_sync_point_khr,
                    point: *mut cl::cl_sync_point_khr,
                    handle: *mut cl::cl_mutable_command_khr,
                ) -> cl::cl_int
                where
                    F: Fn(cl::cl_command_queue, $($own,)* Record) -> ClResult + Copy,
                {
                    let (properties, list) = (from_c!(In<_>, properties), from_c!(In<_>, list));
                    let (point, handle) = (from_c!(Out<_>, point), from_c!(Out<_>, handle));
                    code(&guarded::<N, _>(&[buffer], || {
                        let record = Record::new(buffer, queue, properties, count, list, point, handle)?;
                        function::<F>()(record.buffer.queue.handle(), $(from_c!($own, $raw),)* record)
                    }))
                }
                wrapper::<N, F, $($raw, $own),*>
            };
        }

        impl<N: Named, F, R: Default, $($raw: Any, $own: FromC<$raw>),*>
            Entry<N, Plain, slot!($($raw)* => R), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> R + Copy,
        {
            const WRAPPER: slot!($($raw)* => R) = {
                unsafe extern "C" fn wrapper<N: Named, F, R: Default, $($raw: Any, $own: FromC<$raw>),*>(
                    $($raw: $raw),*
                ) -> R
                where
                    F: Fn($($own),*) -> R + Copy,
                {
                    let pointers = [$(as_handle(&$raw)),*];
                    let call = || Ok(function::<F>()($(from_c!($own, $raw)),*));
                    guarded::<N, _>(&pointers, call).unwrap_or_default()
                }
                wrapper::<N, F, R, $($raw, $own),*>
            };
        }

        impl<N: Named, $($raw: Any),*> Refusal<N, Status> for slot!($($raw)* => cl::cl_int) {
            const WRAPPER: Self = {
                unsafe extern "C" fn wrapper<N: Named, $($raw: Any),*>(
                    $($raw: $raw),*
                ) -> cl::cl_int {
                    lacking_extension::<N>(&[$(as_handle(&$raw)),*])
                }
                wrapper::<N, $($raw),*>
            };
        }

        impl<N: Named, $($raw: Any),*> Refusal<N, Create>
            for create_slot!($($raw)*)
        {
            const WRAPPER: Self = {
                unsafe extern "C" fn wrapper<N: Named, $($raw: Any),*>(
                    $($raw: $raw,)*
                    error: *mut cl::cl_int,
                ) -> *mut c_void {
                    from_c!(Out<_>, error).set(lacking_extension::<N>(&[$(as_handle(&$raw)),*]));
                    std::ptr::null_mut()
                }
                wrapper::<N, $($raw),*>
            };
        }
    };
}

macro_rules! slot {
    ($($raw:ident)* => $result:ty) => {
        unsafe extern "C" fn($($raw),*) -> $result
    };
}

macro_rules! create_slot {
    ($($raw:ident)*) => {
        unsafe extern "C" fn($($raw,)* *mut cl::cl_int) -> *mut c_void
    };
}

macro_rules! query_slot {
    ($($raw:ident)*) => {
        unsafe extern "C" fn($($raw,)* usize, *mut c_void, *mut usize) -> cl::cl_int
    };
}

macro_rules! enqueue_slot {
    ($($raw:ident)*) => {
        unsafe extern "C" fn($($raw,)* cl::cl_uint, *const cl::cl_event, *mut cl::cl_event) -> cl::cl_int
    };
}

macro_rules! record_slot {
    ($($raw:ident)*) => {
        unsafe extern "C" fn(
            cl::cl_command_buffer_khr,
            cl::cl_command_queue,
            *const cl::cl_command_properties_khr,
            $($raw,)*
            cl::cl_uint,
            *const cl::cl_sync_point_khr,
            *mut cl::cl_sync_point_khr,
            *mut cl::cl_mutable_command_khr,
        ) -> cl::cl_int
    };
}

macro_rules! every_arity {
    () => { wrappers!(); };
    ($raw:ident $own:ident $($rest:ident)*) => {
        wrappers!($raw $own $($rest)*);
        every_arity!($($rest)*);
    };
}

every_arity!(C0 P0 C1 P1 C2 P2 C3 P3 C4 P4 C5 P5 C6 P6 C7 P7 C8 P8 C9 P9 C10 P10);
