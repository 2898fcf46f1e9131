//! Makes C functions of Rust ones.
//!
//! Each wrapper enters the [`fork_gate`], converts the arguments, catches a panic, and turns the
//! result into what C expects.
//!
//! The type of the dispatch table's slot selects the wrapper's signature, so the compiler checks
//! every entry point against the C declaration.
#![allow(non_snake_case)]

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use heddle_runtime::os::fork_gate;
use opencl_sys as cl;

use super::pointer::FromC;
use super::{ClError, ClResult, In, Info, Out};
use crate::api::command_buffer::Record;
use crate::api::event::Events;

/// `Self` is a function that can fill a slot of the type `Slot` in the manner `Style`.
pub(crate) trait Entry<Style, Slot, Parameters> {
    const WRAPPER: Slot;
}

macro_rules! styles {
    ($($(#[$doc:meta])* $name:ident: $style:ident;)*) => {$(
        pub(crate) struct $style;

        $(#[$doc])*
        pub(crate) const fn $name<F: Entry<$style, Slot, P> + Copy, Slot, P>(_: F) -> Option<Slot> {
            Some(F::WRAPPER)
        }
    )*};
}

styles! {
    /// For a function that returns only an error code.
    status: Status;
    /// For one that returns a pointer, and its error code through a last argument.
    create: Create;
    /// For one that returns an [`Info`] through its last three arguments.
    query: Query;
    /// For one whose last three arguments are the [`Events`].
    enqueue: Enqueue;
    /// For one that adds to a command buffer. The Rust function takes the buffer's queue first and
    /// the [`Record`] last, in place of three and four arguments, like one that enqueues.
    record: Recording;
    /// For one without an error code.
    plain: Plain;
}

fn guarded<T>(body: impl FnOnce() -> ClResult<T>) -> ClResult<T> {
    let _pass = fork_gate::enter();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(ClError(cl::CL_OUT_OF_RESOURCES)))
}

fn code<T>(result: &ClResult<T>) -> cl::cl_int {
    result.as_ref().map_or_else(|error| error.0, |_| cl::CL_SUCCESS)
}

/// The function whose type is `F`.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
    // SAFETY: the type has no bytes, and the value that was passed to the style may be copied.
    unsafe { std::mem::zeroed() }
}

/// A slot of an extension that the device lacks.
pub(crate) trait Refusal<Style> {
    const WRAPPER: Self;
}

/// Fills a slot with a function that returns `CL_INVALID_OPERATION`.
pub(crate) const fn refuse<Slot: Refusal<Status>>() -> Option<Slot> {
    Some(Slot::WRAPPER)
}

/// The same for a function that would create an object.
pub(crate) const fn refuse_creation<Slot: Refusal<Create>>() -> Option<Slot> {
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
        impl<F, $($raw, $own: FromC<$raw>),*>
            Entry<Status, unsafe extern "C" fn($($raw),*) -> cl::cl_int, ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult + Copy,
        {
            const WRAPPER: unsafe extern "C" fn($($raw),*) -> cl::cl_int = {
                unsafe extern "C" fn wrapper<F, $($raw, $own: FromC<$raw>),*>($($raw: $raw),*) -> cl::cl_int
                where
                    F: Fn($($own),*) -> ClResult + Copy,
                {
                    code(&guarded(|| function::<F>()($(from_c!($own, $raw)),*)))
                }
                wrapper::<F, $($raw, $own),*>
            };
        }

        impl<F, $($raw, $own: FromC<$raw>),*>
            Entry<Create, unsafe extern "C" fn($($raw,)* *mut cl::cl_int) -> *mut c_void, ($($own,)*)>
            for F
        where
            F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
        {
            const WRAPPER: unsafe extern "C" fn($($raw,)* *mut cl::cl_int) -> *mut c_void = {
                unsafe extern "C" fn wrapper<F, $($raw, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    error: *mut cl::cl_int,
                ) -> *mut c_void
                where
                    F: Fn($($own),*) -> ClResult<*mut c_void> + Copy,
                {
                    let result = guarded(|| function::<F>()($(from_c!($own, $raw)),*));
                    from_c!(Out<_>, error).set(code(&result));
                    result.unwrap_or_default()
                }
                wrapper::<F, $($raw, $own),*>
            };
        }

        impl<F, $($raw, $own: FromC<$raw>),*> Entry<Query, query_slot!($($raw)*), ($($own,)*)> for F
        where
            F: Fn($($own),*) -> ClResult<Info> + Copy,
        {
            const WRAPPER: query_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<F, $($raw, $own: FromC<$raw>),*>(
                    $($raw: $raw,)*
                    capacity: usize,
                    value: *mut c_void,
                    size: *mut usize,
                ) -> cl::cl_int
                where
                    F: Fn($($own),*) -> ClResult<Info> + Copy,
                {
                    code(&guarded(|| {
                        let info = function::<F>()($(from_c!($own, $raw)),*)?;
                        info.write(capacity, &from_c!(Out<_>, value), &from_c!(Out<_>, size))
                    }))
                }
                wrapper::<F, $($raw, $own),*>
            };
        }

        impl<F, $($raw, $own: FromC<$raw>),*> Entry<Enqueue, enqueue_slot!($($raw)*), ($($own,)*)>
            for F
        where
            F: Fn($($own,)* Events) -> ClResult + Copy,
        {
            const WRAPPER: enqueue_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<F, $($raw, $own: FromC<$raw>),*>(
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
                    code(&guarded(|| function::<F>()($(from_c!($own, $raw),)* events)))
                }
                wrapper::<F, $($raw, $own),*>
            };
        }

        impl<F, $($raw, $own: FromC<$raw>),*> Entry<Recording, record_slot!($($raw)*), ($($own,)*)>
            for F
        where
            F: Fn(cl::cl_command_queue, $($own,)* Record) -> ClResult + Copy,
        {
            const WRAPPER: record_slot!($($raw)*) = {
                unsafe extern "C" fn wrapper<F, $($raw, $own: FromC<$raw>),*>(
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
                    code(&guarded(|| {
                        let record = Record::new(buffer, queue, properties, count, list, point, handle)?;
                        function::<F>()(record.buffer.queue.handle(), $(from_c!($own, $raw),)* record)
                    }))
                }
                wrapper::<F, $($raw, $own),*>
            };
        }

        impl<F, R: Default, $($raw, $own: FromC<$raw>),*>
            Entry<Plain, unsafe extern "C" fn($($raw),*) -> R, ($($own,)*)> for F
        where
            F: Fn($($own),*) -> R + Copy,
        {
            const WRAPPER: unsafe extern "C" fn($($raw),*) -> R = {
                unsafe extern "C" fn wrapper<F, R: Default, $($raw, $own: FromC<$raw>),*>($($raw: $raw),*) -> R
                where
                    F: Fn($($own),*) -> R + Copy,
                {
                    guarded(|| Ok(function::<F>()($(from_c!($own, $raw)),*))).unwrap_or_default()
                }
                wrapper::<F, R, $($raw, $own),*>
            };
        }

        impl<$($raw),*> Refusal<Status> for unsafe extern "C" fn($($raw),*) -> cl::cl_int {
            const WRAPPER: Self = {
                unsafe extern "C" fn wrapper<$($raw),*>($(_: $raw),*) -> cl::cl_int {
                    cl::CL_INVALID_OPERATION
                }
                wrapper::<$($raw),*>
            };
        }

        impl<$($raw),*> Refusal<Create>
            for unsafe extern "C" fn($($raw,)* *mut cl::cl_int) -> *mut c_void
        {
            const WRAPPER: Self = {
                unsafe extern "C" fn wrapper<$($raw),*>($(_: $raw,)* error: *mut cl::cl_int) -> *mut c_void {
                    from_c!(Out<_>, error).set(cl::CL_INVALID_OPERATION);
                    std::ptr::null_mut()
                }
                wrapper::<$($raw),*>
            };
        }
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
