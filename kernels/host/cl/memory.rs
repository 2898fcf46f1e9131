//! Buffers, and the reads and writes of buffers and images, which block.

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use bytemuck::Pod;

use super::{Context, Object, Result, Shared, call, create, sys};

pub(super) const FLAGS: sys::cl_mem_flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    object: Object,
    bytes: usize,
    /// The region of an image.
    region: Option<[usize; 3]>,
    /// Keeps alive the host's memory that it lies in.
    pub(super) host: Option<Arc<Shared>>,
}

impl Memory {
    pub(super) fn new(object: Object, bytes: usize, region: Option<[usize; 3]>) -> Self {
        Self { object, bytes, region, host: None }
    }

    pub fn raw(&self) -> sys::cl_mem {
        self.object.raw
    }
}

impl Context {
    /// A buffer with a copy of `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Memory> {
        let (bytes, host) = (size_of_val(data), data.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads `bytes` from `host`.
        let object = unsafe {
            create!(self.api, clCreateBuffer(self.raw(), FLAGS, bytes, host), clReleaseMemObject)?
        };
        Ok(Memory::new(object, bytes, None))
    }

    /// A buffer with unspecified contents.
    pub fn blank_buffer(&self, bytes: usize) -> Result<Memory> {
        let flags = sys::CL_MEM_READ_WRITE;
        // SAFETY: the context is alive.
        let object = unsafe {
            create!(
                self.api,
                clCreateBuffer(self.raw(), flags, bytes, null_mut()),
                clReleaseMemObject
            )?
        };
        Ok(Memory::new(object, bytes, None))
    }

    pub fn sub_buffer(&self, parent: &Memory, part: Range<usize>) -> Result<Memory> {
        let region = sys::cl_buffer_region { origin: part.start, size: part.len() };
        let (kind, region) = (sys::CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the parent is alive, and the region is of the stated kind.
        let object = unsafe {
            create!(self.api, clCreateSubBuffer(parent.raw(), 0, kind, region), clReleaseMemObject)?
        };
        Ok(Memory { host: parent.host.clone(), ..Memory::new(object, part.len(), None) })
    }

    /// A buffer that uses a part of the host's memory in place.
    pub fn buffer_over(&self, memory: &Arc<Shared>, part: Range<usize>) -> Result<Memory> {
        let (flags, host) = (sys::CL_MEM_USE_HOST_PTR, memory.pointer(part.clone()).cast());
        // SAFETY: the part lies in the memory, which the buffer keeps alive.
        let object = unsafe {
            create!(
                self.api,
                clCreateBuffer(self.raw(), flags, part.len(), host),
                clReleaseMemObject
            )?
        };
        Ok(Memory { host: Some(memory.clone()), ..Memory::new(object, part.len(), None) })
    }

    /// All of its contents, once earlier commands have finished.
    pub fn read<T: Pod>(&self, memory: &Memory) -> Result<Vec<T>> {
        assert!(memory.bytes.is_multiple_of(size_of::<T>()), "it holds whole elements");
        let mut data = vec![T::zeroed(); memory.bytes / size_of::<T>()];
        self.read_at(memory, 0, bytemuck::cast_slice_mut(&mut data))?;
        Ok(data)
    }

    /// Replaces all of its contents.
    pub fn write<T: Pod>(&self, memory: &Memory, data: &[T]) -> Result<()> {
        assert_eq!(memory.bytes, size_of_val(data), "the data fills it");
        self.write_at(memory, 0, bytemuck::cast_slice(data))
    }

    /// Reads a part of a buffer, or the whole of an image.
    pub fn read_at(&self, memory: &Memory, offset: usize, data: &mut [u8]) -> Result<()> {
        let (queue, raw, bytes) = (self.queue(), memory.raw(), data.len());
        let (host, origin) = (data.as_mut_ptr().cast(), [0; 3]);
        let Some(region) = memory.region else {
            // SAFETY: `data` is as long as stated, and the call blocks.
            return unsafe {
                call!(
                    self.api,
                    clEnqueueReadBuffer(queue, raw, 1, offset, bytes, host, 0, null(), null_mut())
                )
            };
        };
        assert_eq!((offset, bytes), (0, memory.bytes), "an image is read whole");
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: `data` is as large as the image, and the call blocks.
        unsafe {
            call!(
                self.api,
                clEnqueueReadImage(
                    queue,
                    raw,
                    1,
                    origin,
                    region,
                    0,
                    0,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    /// Writes a part of a buffer, or the whole of an image.
    pub fn write_at(&self, memory: &Memory, offset: usize, data: &[u8]) -> Result<()> {
        let (queue, raw, bytes) = (self.queue(), memory.raw(), data.len());
        let (host, origin) = (data.as_ptr().cast_mut().cast(), [0; 3]);
        let Some(region) = memory.region else {
            // SAFETY: `data` is as long as stated, and the call blocks and only reads it.
            return unsafe {
                call!(
                    self.api,
                    clEnqueueWriteBuffer(queue, raw, 1, offset, bytes, host, 0, null(), null_mut())
                )
            };
        };
        assert_eq!((offset, bytes), (0, memory.bytes), "an image is written whole");
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: `data` is as large as the image, and the call blocks and only reads it.
        unsafe {
            call!(
                self.api,
                clEnqueueWriteImage(
                    queue,
                    raw,
                    1,
                    origin,
                    region,
                    0,
                    0,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }
}
