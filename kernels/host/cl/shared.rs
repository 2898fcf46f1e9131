//! Memory that the host and kernels both reach by its address. No kernel may be running while the
//! host reads, writes or drops it.

use std::ffi::c_void;
use std::ops::Range;

use heddle_runtime::os::memory::Reservation;

use super::{Api, Context, Error, Object, Result, call, sys};

pub struct Shared {
    address: usize,
    bytes: usize,
    owner: Owner,
}

enum Owner {
    /// It came from `clSVMAlloc` on this one.
    Context(&'static Api, Object),
    Host {
        _pages: Reservation,
    },
}

impl Context {
    /// Fine-grained shared virtual memory, which needs no mapping.
    pub fn svm(&self, bytes: usize) -> Result<Shared> {
        let (api, raw) = (self.api, self.raw());
        let flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_SVM_FINE_GRAIN_BUFFER;
        // SAFETY: the context is alive.
        unsafe { call!(api, clRetainContext(raw))? };
        let context = Object { raw, release: api.clReleaseContext.expect("clReleaseContext") };
        // SAFETY: as before.
        let start = unsafe { api.clSVMAlloc.expect("clSVMAlloc")(raw, flags, bytes, 0) };
        if start.is_null() {
            return Err(Error::Call { call: "clSVMAlloc", code: sys::CL_OUT_OF_RESOURCES });
        }
        Ok(Shared {
            address: start.expose_provenance(),
            bytes,
            owner: Owner::Context(api, context),
        })
    }
}

impl Shared {
    /// Memory that no driver knows. It may be far larger than what is touched of it.
    pub fn host(bytes: usize) -> Result<Self> {
        let pages = Reservation::sparse(bytes)
            .filter(|pages| pages.commit(0..bytes, false).is_some())
            .ok_or(Error::Call {
                call: "the system's allocator",
                code: sys::CL_OUT_OF_HOST_MEMORY,
            })?;
        Ok(Self { address: pages.addresses().start, bytes, owner: Owner::Host { _pages: pages } })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// To the start of a part, which must lie within it.
    pub(super) fn pointer(&self, part: Range<usize>) -> *mut u8 {
        assert!(part.start <= part.end && part.end <= self.bytes, "the part lies within it");
        (self.address + part.start) as *mut u8
    }

    pub fn read_at(&self, offset: usize, data: &mut [u8]) {
        let start = self.pointer(offset..offset + data.len());
        // SAFETY: the part lies within the memory, to which there are no references.
        unsafe { start.copy_to_nonoverlapping(data.as_mut_ptr(), data.len()) };
    }

    pub fn write_at(&self, offset: usize, data: &[u8]) {
        let start = self.pointer(offset..offset + data.len());
        // SAFETY: the part lies within the memory, to which there are no references.
        unsafe { start.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Owner::Context(api, context) = &self.owner {
            // SAFETY: this value owns the memory, which came from that context.
            unsafe { api.clSVMFree.expect("clSVMFree")(context.raw, self.address as *mut c_void) };
        }
    }
}
