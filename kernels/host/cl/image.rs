//! Images and samplers.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::memory::FLAGS;
use super::{Context, Memory, Object, Result, create, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub kind: sys::cl_mem_object_type,
    pub order: sys::cl_channel_order,
    pub channel: sys::cl_channel_type,
    pub pixel_bytes: usize,
    /// As a region gives it: the layers of an array follow its last side.
    pub size: [usize; 3],
}

impl ImageShape {
    /// A 2D image of `CL_RGBA` and `CL_UNORM_INT8`.
    pub fn rgba_bytes(width: usize, height: usize) -> Self {
        Self {
            kind: sys::CL_MEM_OBJECT_IMAGE2D,
            order: sys::CL_RGBA,
            channel: sys::CL_UNORM_INT8,
            pixel_bytes: 4,
            size: [width, height, 1],
        }
    }

    pub fn bytes(&self) -> usize {
        self.pixel_bytes * self.size.iter().product::<usize>()
    }
}

/// What a sampler does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    pub normalized: bool,
    pub addressing: sys::cl_addressing_mode,
    pub filter: sys::cl_filter_mode,
}

pub struct Sampler(Object);

impl Sampler {
    pub fn raw(&self) -> sys::cl_sampler {
        self.0.raw
    }
}

impl Context {
    /// An image with a copy of `pixels`.
    pub fn image(&self, shape: ImageShape, pixels: &[u8]) -> Result<Memory> {
        assert_eq!(pixels.len(), shape.bytes(), "the pixels fill it");
        // SAFETY: the pixels fill the image, and with these flags the driver only copies them.
        unsafe { self.create_image(shape, FLAGS, null_mut(), pixels.as_ptr().cast_mut().cast()) }
    }

    /// An image whose pixels are the first bytes of a buffer.
    pub fn image_over(&self, shape: ImageShape, buffer: &Memory) -> Result<Memory> {
        // SAFETY: the buffer is alive, and there is no host pointer.
        let mut image = unsafe { self.create_image(shape, 0, buffer.raw(), null_mut())? };
        image.host = buffer.host.clone();
        Ok(image)
    }

    /// # Safety
    /// `buffer` and `host` must be as `clCreateImage` wants them with these flags.
    unsafe fn create_image(
        &self,
        shape: ImageShape,
        flags: sys::cl_mem_flags,
        buffer: sys::cl_mem,
        host: *mut c_void,
    ) -> Result<Memory> {
        let format = sys::cl_image_format {
            image_channel_order: shape.order,
            image_channel_data_type: shape.channel,
        };
        let [width, height, depth] = shape.size;
        let is_1d_array = shape.kind == sys::CL_MEM_OBJECT_IMAGE1D_ARRAY;
        let description = sys::cl_image_desc {
            image_type: shape.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: if is_1d_array { height } else { depth },
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer,
        };
        // SAFETY: the context is alive, and the caller vouches for the rest.
        let object = unsafe {
            create!(
                self.api,
                clCreateImage(self.raw(), flags, &format, &description, host),
                clReleaseMemObject
            )?
        };
        Ok(Memory::new(object, shape.bytes(), Some(shape.size)))
    }

    pub fn sampler(&self, sampling: Sampling) -> Result<Sampler> {
        let Sampling { normalized, addressing, filter } = sampling;
        // SAFETY: the context is alive.
        let object = unsafe {
            create!(
                self.api,
                clCreateSampler(self.raw(), normalized.into(), addressing, filter),
                clReleaseSampler
            )
        };
        object.map(Sampler)
    }
}
