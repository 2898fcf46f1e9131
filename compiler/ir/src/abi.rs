//! Layouts and numbers that the runtime, the built-in library and generated code agree on.

/// The work-items of one launch. Dimensions past `dims` have offset 0 and sizes of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    pub dims: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// The last group of a dimension is smaller if this does not divide the global size.
    pub local: [u64; 3],
}

impl NdRange {
    pub fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|dim| self.global[dim].div_ceil(self.local[dim]))
    }
}

/// A sub-group is this many work-items with consecutive linear local ids, or the rest of its group.
/// The first size holds unless a kernel asks for another.
pub const SUB_GROUP_SIZES: [u8; 3] = [8, 16, 32];

/// What an image argument points to. Sizes that the image's kind lacks are 1.
///
/// A kernel is compiled for the channel order and type of its arguments, so code that branches on
/// those two costs nothing at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ImageDescriptor {
    /// A `cl_channel_order`.
    pub channel_order: u32,
    /// A `cl_channel_type`.
    pub channel_type: u32,
    /// The address of the first pixel.
    pub data: u64,
    /// In bytes.
    pub row_pitch: u64,
    /// In bytes, between the slices of a 3D image or the layers of an array, also of a 1D array.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
}

/// The bits of a sampler, which are the `CLK_*` constants of OpenCL C.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

/// The values of `memory_order`.
pub mod order {
    pub const RELAXED: u32 = 0;
    pub const ACQUIRE: u32 = 2;
    pub const RELEASE: u32 = 3;
    pub const ACQ_REL: u32 = 4;
    pub const SEQ_CST: u32 = 5;
}

/// The bits of a barrier's operand.
pub mod fence {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
    pub const IMAGE: u32 = 4;
}

/// The top bits of a generic pointer, in a program that may ask where one points.
pub mod generic {
    use crate::Space;

    pub const SHIFT: u64 = 62;

    /// That of a global pointer is zero, so that the host can share it.
    pub fn tag(space: Option<Space>) -> u64 {
        match space {
            Some(Space::Local) => 1,
            Some(Space::Private) => 2,
            _ => 0,
        }
    }
}
