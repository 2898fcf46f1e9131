//! Which bits of some memory have been given a value.

use std::cell::UnsafeCell;

use super::allocate::{self, Advise};

/// One shadow byte for each byte, with a 1 for each defined bit.
pub struct Definedness {
    start: usize,
    bytes: Box<[UnsafeCell<u8>]>,
}

// SAFETY: it is accessed through raw pointers, by whoever accesses the memory that it shadows.
unsafe impl Sync for Definedness {}

impl Definedness {
    /// With nothing defined, for the memory at `start`. `None` if memory runs out.
    pub fn new(start: usize, size: usize, advise: Advise) -> Option<Self> {
        Some(Self { start, bytes: allocate::zeroed(size, advise)? })
    }

    /// The shadow of so many bytes.
    ///
    /// # Panics
    /// Unless they lie in the memory.
    pub(super) fn at(&self, address: usize, size: usize) -> *mut u8 {
        UnsafeCell::raw_get(self.bytes[address - self.start..][..size].as_ptr())
    }

    /// Notes that bytes were written: with those at an address that has a shadow, or else with
    /// defined ones.
    pub fn write(&self, address: usize, size: usize, from: Option<(&Self, usize)>) {
        let to = self.at(address, size);
        // SAFETY: `at` has checked both ranges.
        unsafe {
            match from {
                Some((source, address)) => to.copy_from(source.at(address, size), size),
                None => to.write_bytes(u8::MAX, size),
            }
        }
    }

    pub(super) fn clear(&self) {
        // SAFETY: that is the whole shadow.
        unsafe { self.at(self.start, self.bytes.len()).write_bytes(0, self.bytes.len()) };
    }
}
