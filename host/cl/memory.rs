//! Buffers and images. Reads and writes block.

use std::ptr::{null, null_mut};

use bytemuck::Pod;

use super::{Context, Object, Result, call, create, sys};

const FLAGS: sys::cl_mem_flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_COPY_HOST_PTR;

pub struct Memory {
    object: Object,
    bytes: usize,
    /// The region of an image.
    region: Option<[usize; 3]>,
}

impl Memory {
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
        Ok(Memory { object, bytes, region: None })
    }

    /// A 2D image of `CL_RGBA` and `CL_UNORM_INT8` with a copy of `pixels`.
    pub fn image(&self, width: usize, pixels: &[[u8; 4]]) -> Result<Memory> {
        let (height, host) = (pixels.len() / width, pixels.as_ptr().cast_mut().cast());
        let format = sys::cl_image_format {
            image_channel_order: sys::CL_RGBA,
            image_channel_data_type: sys::CL_UNORM_INT8,
        };
        // SAFETY: the driver only reads `width * height` pixels from `host`.
        let object = unsafe {
            create!(
                self.api,
                clCreateImage2D(self.raw(), FLAGS, &format, width, height, 0, host),
                clReleaseMemObject
            )?
        };
        Ok(Memory { object, bytes: 4 * width * height, region: Some([width, height, 1]) })
    }

    /// All of its contents, once earlier commands have finished.
    pub fn read<T: Pod>(&self, memory: &Memory) -> Result<Vec<T>> {
        assert!(memory.bytes.is_multiple_of(size_of::<T>()), "it holds whole elements");
        let mut data = vec![T::zeroed(); memory.bytes / size_of::<T>()];
        let (queue, raw, host) = (self.queue(), memory.raw(), data.as_mut_ptr().cast());
        // SAFETY: `data` is as large as the object, and the call blocks.
        unsafe {
            match memory.region {
                None => call!(
                    self.api,
                    clEnqueueReadBuffer(
                        queue,
                        raw,
                        1,
                        0,
                        memory.bytes,
                        host,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Some(region) => call!(
                    self.api,
                    clEnqueueReadImage(
                        queue,
                        raw,
                        1,
                        [0; 3].as_ptr(),
                        region.as_ptr(),
                        0,
                        0,
                        host,
                        0,
                        null(),
                        null_mut()
                    )
                ),
            }?;
        }
        Ok(data)
    }

    /// Replaces all of its contents.
    pub fn write<T: Pod>(&self, memory: &Memory, data: &[T]) -> Result<()> {
        assert_eq!(memory.bytes, size_of_val(data), "the data fills it");
        let (queue, raw, host) = (self.queue(), memory.raw(), data.as_ptr().cast_mut().cast());
        // SAFETY: `data` is as large as the object, and the call blocks and only reads it.
        unsafe {
            match memory.region {
                None => call!(
                    self.api,
                    clEnqueueWriteBuffer(
                        queue,
                        raw,
                        1,
                        0,
                        memory.bytes,
                        host,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Some(region) => call!(
                    self.api,
                    clEnqueueWriteImage(
                        queue,
                        raw,
                        1,
                        [0; 3].as_ptr(),
                        region.as_ptr(),
                        0,
                        0,
                        host,
                        0,
                        null(),
                        null_mut()
                    )
                ),
            }
        }
    }
}
