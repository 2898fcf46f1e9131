//! Buffers: a range of bytes, and whatever keeps it alive.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use heddle_check::{Definedness, Tracking};
use heddle_os::memory::prefer_huge_pages;

use super::{Allocation, Region};
use crate::scheduler::unpoisoned;
use crate::{Error, ErrorKind, device, limits};

/// Clones share the memory.
#[derive(Clone)]
pub struct Buffer(Arc<Memory>);

struct Memory {
    address: usize,
    size: usize,
    on_drop: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
    tracking: OnceLock<Tracking>,
    _allocation: Option<Allocation>,
    parent: Option<Buffer>,
}

/// Tells an allocation from all others, also from a later one at its address. It keeps none alive.
#[derive(Clone)]
pub(crate) struct Root(Weak<Memory>);

impl Root {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl PartialEq for Root {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        unpoisoned(self.on_drop.get_mut()).drain(..).rev().for_each(|callback| callback());
    }
}

fn no_memory(size: usize) -> Error {
    ErrorKind::OutOfMemory.because(format!("the system has no memory for {size} bytes"))
}

impl Buffer {
    /// Its contents start out unspecified.
    pub fn new(size: usize) -> Result<Self, Error> {
        Self::aligned(size, limits::ALIGNMENT)
    }

    /// `align` is a power of two up to the size of a page.
    pub fn aligned(size: usize, align: usize) -> Result<Self, Error> {
        Self::check_size(size)?;
        let allocation = Allocation::aligned(size, align).ok_or_else(|| no_memory(size))?;
        // SAFETY: the buffer owns the allocation.
        Ok(unsafe { Self::wrap(allocation.as_ptr(), size, Some(allocation), None) })
    }

    /// Uses the host's memory in place.
    ///
    /// # Safety
    /// The memory stays valid until the last clone of the buffer is dropped.
    pub unsafe fn from_host(address: *mut u8, size: usize) -> Result<Self, Error> {
        Self::check_size(size)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::wrap(address, size, None, None) })
    }

    fn check_size(size: usize) -> Result<(), Error> {
        let limit = device::max_allocation();
        if !(1..=limit).contains(&(size as u64)) {
            let reason = format!("the size is {size} bytes, not 1 to {limit}");
            return Err(ErrorKind::BufferSize.because(reason));
        }
        Ok(())
    }

    /// # Safety
    /// The memory stays valid for as long as the buffer lives.
    pub(crate) unsafe fn wrap(
        address: *mut u8,
        size: usize,
        own: Option<Allocation>,
        parent: Option<Self>,
    ) -> Self {
        let (address, on_drop) = (address.expose_provenance(), Mutex::default());
        let tracking = OnceLock::new();
        Self(Arc::new(Memory { address, size, on_drop, tracking, _allocation: own, parent }))
    }

    /// A part of the buffer, which keeps the whole alive.
    pub fn sub_buffer(&self, offset: usize, size: usize) -> Result<Self, Error> {
        let region = self.region(offset, size)?;
        if size == 0 {
            return Err(ErrorKind::BufferSize.because("the size is 0"));
        }
        if !offset.is_multiple_of(limits::ALIGNMENT) {
            let reason = format!("the offset {offset} is no multiple of {}", limits::ALIGNMENT);
            return Err(ErrorKind::Misaligned.because(reason));
        }
        // SAFETY: the region lies in the parent, which the part keeps alive.
        Ok(unsafe { Self::wrap(region.as_ptr(), size, None, Some(self.clone())) })
    }

    /// Tells check mode about a new buffer. A sub-buffer is as defined as its parent.
    pub fn track(&self, read_only: bool, write_only: bool, undefined: bool) -> Result<(), Error> {
        let Memory { address, size, ref parent, .. } = *self.0;
        let definedness = match parent {
            Some(parent) => parent.definedness().cloned(),
            None if undefined => Some(Arc::new(
                Definedness::new(address, size, prefer_huge_pages)
                    .ok_or_else(|| no_memory(size))?,
            )),
            None => None,
        };
        self.0.tracking.get_or_init(|| Tracking { read_only, write_only, definedness });
        Ok(())
    }

    /// That of the whole, for a part.
    pub(crate) fn root(&self) -> Root {
        self.0.parent.as_ref().map_or_else(|| Root(Arc::downgrade(&self.0)), Self::root)
    }

    pub(crate) fn tracking(&self) -> Tracking {
        self.0.tracking.get().cloned().unwrap_or_default()
    }

    pub(crate) fn definedness(&self) -> Option<&Arc<Definedness>> {
        self.0.tracking.get()?.definedness.as_ref()
    }

    /// For writes that check mode cannot follow.
    pub(crate) fn assume_defined(&self) {
        self.definedness().inspect(|it| it.write(self.0.address, self.0.size, None));
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.0.address as *mut u8
    }

    pub fn size(&self) -> usize {
        self.0.size
    }

    pub fn addresses(&self) -> Range<u64> {
        self.0.address as u64..self.0.address.saturating_add(self.0.size) as u64
    }

    /// Whether they have a byte in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (own, other) = (self.addresses(), other.addresses());
        own.start < other.end && other.start < own.end
    }

    /// Runs when no owner and no command uses the buffer any more, the latest callback first.
    pub fn on_drop(&self, callback: impl FnOnce() + Send + 'static) {
        unpoisoned(self.0.on_drop.lock()).push(Box::new(callback));
    }

    pub fn region(&self, offset: usize, size: usize) -> Result<Region, Error> {
        self.rectangle([offset, 0, 0], [size, 1, 1], [size; 2])
    }

    /// `origin` and `extent` count bytes, rows and slices. The pitches are of rows and slices.
    pub fn rectangle(
        &self,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Region, Error> {
        // SAFETY: it is returned only if it lies in this buffer, which it then keeps alive.
        let region = unsafe { Region::new(self.0.address, origin, extent, pitches) }?;
        let (start, end) = (region.place.address - self.0.address, region.end() - self.0.address);
        if end > self.0.size {
            let reason =
                format!("bytes {start} to {end} pass the end of a buffer of {} bytes", self.0.size);
            return Err(ErrorKind::Region.because(reason));
        }
        Ok(Region { owner: Some(self.clone()), ..region })
    }
}
