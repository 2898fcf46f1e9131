//! Storage for variables, and accesses to raw addresses of any alignment.

use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::Error;
use crate::{AtomicOp, BinaryOp, Type, eval};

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

/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub(super) unsafe fn load(address: u64, bytes: u8) -> u64 {
    let address = address as usize;
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => pointer::<u32>(address).read_unaligned().into(),
            8 => pointer::<u64>(address).read_unaligned(),
            2 => pointer::<u16>(address).read_unaligned().into(),
            _ => pointer::<u8>(address).read().into(),
        }
    }
}

/// # Safety
/// The bytes must be writable.
#[inline(always)]
pub(super) unsafe fn store(address: u64, bytes: u8, bits: u64) {
    let address = address as usize;
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => pointer::<u32>(address).write_unaligned(bits as u32),
            8 => pointer::<u64>(address).write_unaligned(bits),
            2 => pointer::<u16>(address).write_unaligned(bits as u16),
            _ => pointer::<u8>(address).write(bits as u8),
        }
    }
}

/// What an atomic operation writes over `old`, if anything.
fn update(op: AtomicOp, ty: Type, old: u64, [a, b]: [u64; 2]) -> Option<u64> {
    let op = match op {
        AtomicOp::Load => return None,
        AtomicOp::Exchange => return Some(a),
        AtomicOp::CompareExchange => return (old == a).then_some(b),
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
    };
    Some(eval::binary(op, ty, old, a))
}

/// Gives the old value. At a misaligned address the operation is not atomic.
///
/// # Safety
/// The bytes must be writable.
pub(super) unsafe fn atomic(op: AtomicOp, ty: Type, address: u64, operands: [u64; 2]) -> u64 {
    let bytes = ty.bytes() as u8;
    // SAFETY: the caller vouches for the bytes, and the atomic types see aligned addresses only.
    unsafe {
        if !address.is_multiple_of(bytes.into()) {
            let old = load(address, bytes);
            store(address, bytes, update(op, ty, old, operands).unwrap_or(old));
            old
        } else if bytes == 4 {
            let new = |old: u32| update(op, ty, old.into(), operands).map(|new| new as u32);
            let (Ok(old) | Err(old)) =
                AtomicU32::from_ptr(pointer(address as usize)).fetch_update(SeqCst, SeqCst, new);
            old.into()
        } else {
            let new = |old| update(op, ty, old, operands);
            let (Ok(old) | Err(old)) =
                AtomicU64::from_ptr(pointer(address as usize)).fetch_update(SeqCst, SeqCst, new);
            old
        }
    }
}
