//! Keeps a forked child from finding a lock taken, or a value half initialized.
//!
//! A child has only the thread that forked, so whatever another thread held stays held for ever.
//! Instead of listing every lock and once-cell, the driver uses them only *inside* this gate, and a
//! fork waits until no thread is inside. Every entry point is inside from start to end, and other
//! code takes a [`Pass`] where it needs one.
//!
//! So that a fork cannot hang, a thread steps [`outside`] for whatever may depend on the host:
//! waiting for commands, running kernels, and calling the host's functions.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// The threads inside are its readers.
static GATE: RwLock<()> = RwLock::new(());

/// It has no destructor, so it also serves a thread that is ending.
struct Place {
    needs_no_pass: Cell<bool>,
    reader: Cell<Option<ManuallyDrop<RwLockReadGuard<'static, ()>>>>,
}

thread_local! {
    static PLACE: Place =
        const { Place { needs_no_pass: Cell::new(false), reader: Cell::new(None) } };
}

impl Place {
    /// Tells whether the thread was outside.
    #[inline]
    fn enter(&self) -> bool {
        if self.needs_no_pass.get() {
            return false;
        }
        let reader = GATE.read().unwrap_or_else(PoisonError::into_inner);
        self.reader.set(Some(ManuallyDrop::new(reader)));
        self.needs_no_pass.set(true);
        true
    }

    /// Tells whether the thread was inside.
    #[inline]
    fn leave(&self) -> bool {
        let Some(reader) = self.reader.take() else { return false };
        self.needs_no_pass.set(false);
        drop(ManuallyDrop::into_inner(reader));
        true
    }
}

/// The thread is inside while this lives. Passes nest, and only the outermost costs an atomic.
#[must_use]
pub struct Pass {
    outermost: bool,
    same_thread: PhantomData<*const ()>,
}

/// Waits if a fork is under way, so the caller must hold no lock unless it is already inside.
#[inline]
pub fn enter() -> Pass {
    Pass { outermost: PLACE.with(Place::enter), same_thread: PhantomData }
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        if self.outermost {
            PLACE.with(Place::leave);
        }
    }
}

/// Lets forks happen during `body`. The caller holds no lock that another thread could want.
pub fn outside<T>(body: impl FnOnce() -> T) -> T {
    let was_inside = PLACE.with(Place::leave);
    let result = body();
    if was_inside {
        PLACE.with(Place::enter);
    }
    result
}

/// No other thread is inside while this lives.
pub struct Closed {
    writer: Option<RwLockWriteGuard<'static, ()>>,
    was_inside: bool,
}

/// For the thread that forks. It may itself go on to use the driver, as other fork handlers might.
pub fn close() -> Closed {
    let was_inside = PLACE.with(Place::leave);
    let writer = Some(GATE.write().unwrap_or_else(PoisonError::into_inner));
    PLACE.with(|place| place.needs_no_pass.set(true));
    Closed { writer, was_inside }
}

impl Drop for Closed {
    fn drop(&mut self) {
        PLACE.with(|place| place.needs_no_pass.set(false));
        self.writer = None;
        if self.was_inside {
            PLACE.with(Place::enter);
        }
    }
}
