//! Storage for variables, and atomic operations.

use std::sync::atomic::{Ordering, fence};

use super::Error;
use super::access::compare_and_swap;
pub(super) use super::access::{load, store};
use crate::{AtomicOp, CompareOp, Type, eval};

/// Variables laid out one after another.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    size: u64,
    align: u64,
}

impl Layout {
    /// Adds a variable and gives its offset.
    pub fn place(&mut self, size: u64, align: u32) -> u64 {
        let offset = self.size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        *self = Self { size: offset.saturating_add(size), align: self.align.max(align.into()) };
        offset
    }
}

/// Zeroed memory for a [`Layout`].
pub(super) struct Arena {
    _bytes: Vec<u8>,
    address: u64,
}

impl Arena {
    pub fn new(layout: Layout) -> Result<Self, Error> {
        let mut bytes = zeroed::<u8>(layout.size.saturating_add(layout.align) as usize)?;
        let start = bytes.as_mut_ptr().expose_provenance() as u64;
        Ok(Self { _bytes: bytes, address: start.next_multiple_of(layout.align.max(1)) })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

pub(super) fn zeroed<T: Clone + Default>(len: usize) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| Error::OutOfMemory)?;
    items.resize(len, T::default());
    Ok(items)
}

/// What an atomic operation writes over `old`, if anything.
fn update(op: AtomicOp, ty: Type, old: u64, [a, b]: [u64; 2]) -> Option<u64> {
    match op {
        AtomicOp::Exchange => Some(a),
        AtomicOp::CompareExchange => (old == a).then_some(b),
        AtomicOp::FMin | AtomicOp::FMax if eval::compare(CompareOp::FNe, ty, a, a) => None,
        _ => Some(eval::binary(op.arithmetic()?, ty, old, a)),
    }
}

/// Gives the old value. At a misaligned address the operation is not atomic.
///
/// # Safety
/// The bytes must be writable.
pub(super) unsafe fn atomic(op: AtomicOp, ty: Type, address: u64, operands: [u64; 2]) -> u64 {
    let bytes = ty.bytes() as u8;
    // SAFETY: the caller vouches for the bytes, and only aligned ones are swapped.
    unsafe {
        let mut old = load(address, bytes);
        if !address.is_multiple_of(bytes.into()) {
            store(address, bytes, update(op, ty, old, operands).unwrap_or(old));
            return old;
        }
        while let Some(new) = update(op, ty, old, operands) {
            match compare_and_swap(address, bytes, old, new) {
                found if found == old => break,
                found => old = found,
            }
        }
        // For an operation that only read.
        fence(Ordering::Acquire);
        old
    }
}
