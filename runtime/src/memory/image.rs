//! Images: pixels in rows and slices of a buffer.

use heddle_ir::ImageKind;
use heddle_ir::abi::ImageDescriptor;

use super::{Buffer, Format, Region};
use crate::{Error, ErrorKind, device, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub kind: ImageKind,
    pub format: Format,
    /// Along the three coordinates, so an array's layers follow its last dimension. 1 where the
    /// kind has none.
    pub size: [usize; 3],
}

impl ImageShape {
    /// Fails if a size is zero or past its limit.
    pub fn check(&self) -> Result<(), Error> {
        use limits::{IMAGE_2D, IMAGE_3D, IMAGE_BUFFER, IMAGE_LAYERS};
        let limit = match self.kind {
            ImageKind::Image1d => [IMAGE_2D, 1, 1],
            ImageKind::Image1dArray => [IMAGE_2D, IMAGE_LAYERS, 1],
            ImageKind::Image1dBuffer => [IMAGE_BUFFER, 1, 1],
            ImageKind::Image2d => [IMAGE_2D, IMAGE_2D, 1],
            ImageKind::Image2dArray => [IMAGE_2D, IMAGE_2D, IMAGE_LAYERS],
            ImageKind::Image3d => [IMAGE_3D; 3],
        };
        if !(0..3).all(|axis| (1..=limit[axis]).contains(&self.size[axis])) {
            let reason = format!("the image's size {:?} is not between 1 and {limit:?}", self.size);
            return Err(ErrorKind::ImageSize.because(reason));
        }
        Ok(())
    }

    /// The steps along the second and third coordinate for OpenCL's row and slice pitch, where zero
    /// stands for "no gaps".
    pub fn steps(&self, [row, slice]: [usize; 2]) -> Result<[usize; 2], Error> {
        let at_least = |given: usize, least: Option<usize>| match least {
            None => Err(ErrorKind::Region.because("a pitch of the image passes 2^64")),
            Some(least) if given == 0 => Ok(least),
            Some(least) if given >= least => Ok(given),
            Some(least) => {
                let reason = format!("a pitch is {given} bytes, and the pixels take {least}");
                Err(ErrorKind::Region.because(reason))
            }
        };
        let row = at_least(row, self.size[0].checked_mul(self.format.pixel_bytes()))?;
        let (row, slice) = match self.kind {
            ImageKind::Image1dArray => (at_least(slice, Some(row))?, 0),
            ImageKind::Image2dArray | ImageKind::Image3d => (row, slice),
            _ => (row, 0),
        };
        Ok([row, at_least(slice, row.checked_mul(self.size[1]))?])
    }

    /// The bytes that it spans with these [`Self::steps`].
    pub fn bytes(&self, steps: [usize; 2]) -> Result<usize, Error> {
        self.check()?;
        let Some(bytes) = steps[1].checked_mul(self.size[2]) else {
            return Err(ErrorKind::ImageSize.because("the image spans 2^64 bytes or more"));
        };
        let most_pixels = limits::IMAGE_PIXELS.saturating_mul(self.format.pixel_bytes());
        let limit = device::max_allocation().min(most_pixels as u64);
        if bytes as u64 > limit {
            let reason = format!("the image spans {bytes} bytes, and the limit is {limit}");
            return Err(ErrorKind::OutOfMemory.because(reason));
        }
        Ok(bytes)
    }
}

/// Clones share the pixels.
#[derive(Clone)]
pub struct Image {
    shape: ImageShape,
    steps: [usize; 2],
    memory: Buffer,
}

impl Image {
    /// Its contents start out unspecified.
    pub fn new(shape: ImageShape) -> Result<Self, Error> {
        shape.check()?;
        let steps = shape.steps([0, 0])?;
        Ok(Self { shape, steps, memory: Buffer::new(shape.bytes(steps)?)? })
    }

    /// Shares the buffer's memory. `steps` come from [`ImageShape::steps`].
    pub fn in_buffer(shape: ImageShape, steps: [usize; 2], buffer: &Buffer) -> Result<Self, Error> {
        let (bytes, room) = (shape.bytes(steps)?, buffer.size());
        let memory = buffer.sub_buffer(0, bytes).map_err(|_| {
            ErrorKind::ImageSize
                .because(format!("the image spans {bytes} bytes of a buffer of {room}"))
        })?;
        Ok(Self { shape, steps, memory })
    }

    pub fn shape(&self) -> &ImageShape {
        &self.shape
    }

    /// In bytes, along the second and the third coordinate.
    pub fn steps(&self) -> [usize; 2] {
        self.steps
    }

    pub fn memory(&self) -> &Buffer {
        &self.memory
    }

    /// `origin` and `size` count pixels.
    pub fn region(&self, origin: [usize; 3], size: [usize; 3]) -> Result<Region, Error> {
        let inside = |axis: usize| {
            let end = origin[axis].checked_add(size[axis]);
            size[axis] > 0 && end.is_some_and(|end| end <= self.shape.size[axis])
        };
        if !(0..3).all(inside) {
            let whole = self.shape.size;
            let reason = format!(
                "the region {size:?} at {origin:?} is empty or leaves an image of {whole:?}"
            );
            return Err(ErrorKind::Region.because(reason));
        }
        let in_bytes = |[x, y, z]: [usize; 3]| [x * self.shape.format.pixel_bytes(), y, z];
        self.memory.rectangle(in_bytes(origin), in_bytes(size), self.steps)
    }

    pub(crate) fn descriptor(&self) -> ImageDescriptor {
        let [width, second, third] = self.shape.size.map(|size| size as u32);
        let (height, depth, layers, slice_pitch) = match self.shape.kind {
            ImageKind::Image1dArray => (1, 1, second, self.steps[0]),
            ImageKind::Image2dArray => (second, 1, third, self.steps[1]),
            _ => (second, third, 1, self.steps[1]),
        };
        ImageDescriptor {
            channel_order: self.shape.format.order as u32,
            channel_type: self.shape.format.channel as u32,
            data: self.memory.as_ptr() as u64,
            row_pitch: self.steps[0] as u64,
            slice_pitch: slice_pitch as u64,
            width,
            height,
            depth,
            layers,
        }
    }
}
