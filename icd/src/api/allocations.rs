//! A context's allocations of shared virtual memory and of unified shared memory.

use std::collections::BTreeMap;
use std::sync::Mutex;

use heddle_runtime::{Buffer, Region};
use opencl_sys as cl;

use super::device::Device;
use crate::ffi::{ClResult, HostMemory, Ref, locked};

#[derive(Clone)]
pub(crate) struct Allocation {
    pub memory: Buffer,
    /// `None` if it came from `clSVMAlloc`.
    pub unified: Option<Unified>,
}

/// What was asked of unified shared memory. It makes no difference to the memory.
#[derive(Clone)]
pub(crate) struct Unified {
    pub kind: cl::cl_unified_shared_memory_type_intel,
    pub device: Option<Ref<Device>>,
    pub flags: cl::cl_mem_alloc_flags_intel,
}

/// By address.
#[derive(Default)]
pub(crate) struct Allocations(Mutex<BTreeMap<usize, Allocation>>);

impl Allocations {
    /// Gives its address.
    pub fn insert(&self, allocation: Allocation) -> *mut u8 {
        let pointer = allocation.memory.as_ptr();
        locked(&self.0).insert(pointer.addr(), allocation);
        pointer
    }

    /// Takes out the one that starts at the address, if it is of that family.
    pub fn remove(&self, address: usize, is_unified: bool) -> Option<Allocation> {
        let mut all = locked(&self.0);
        all.get(&address).filter(|it| it.unified.is_some() == is_unified)?;
        all.remove(&address)
    }

    /// The one that the address lies in.
    pub fn find(&self, address: usize) -> Option<Allocation> {
        let all = locked(&self.0);
        let (&start, allocation) = all.range(..=address).next_back()?;
        (address - start < allocation.memory.size()).then(|| allocation.clone())
    }

    pub fn memory_at(&self, address: usize) -> Option<Buffer> {
        self.find(address).map(|allocation| allocation.memory)
    }

    /// If the address lies in one, the bytes from there to its end.
    pub fn bytes_from(&self, address: usize) -> Option<usize> {
        Some(self.memory_at(address)?.addresses().end as usize - address)
    }

    /// Bytes that start in an allocation must end in it too, and keep it alive. Any others are the
    /// host's own.
    pub fn region(&self, pointer: HostMemory, size: usize) -> ClResult<Region> {
        let address = pointer.get().addr();
        match self.memory_at(address) {
            Some(memory) => Ok(memory.region(address - memory.as_ptr().addr(), size)?),
            None => pointer.region(size),
        }
    }
}
