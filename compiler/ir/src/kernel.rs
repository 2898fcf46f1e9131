//! What the host can learn about a kernel, and how its arguments reach its function.

use crate::abi::SUB_GROUP_SIZES;
use crate::types::named_enum;
use crate::{FuncId, Space};

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// Takes one value for each of `params` and returns nothing.
    pub function: FuncId,
    pub params: Vec<Param>,
    pub required_local_size: Option<[u64; 3]>,
    /// One of the [`SUB_GROUP_SIZES`].
    pub required_sub_group_size: Option<u8>,
    /// How many sub-groups a work-group must have.
    pub required_sub_groups: Option<u32>,
    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: String,
    /// The local size must divide the global size.
    pub uniform_groups: bool,
}

impl Kernel {
    pub fn sub_group_size(&self) -> u8 {
        self.required_sub_group_size.unwrap_or(SUB_GROUP_SIZES[0])
    }
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// As `CL_KERNEL_ARG_TYPE_NAME` gives it.
    pub type_name: String,
    pub kind: ParamKind,
    pub qualifiers: TypeQualifiers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// An integer or a float of the function parameter's type.
    Scalar { size: u32 },
    /// A vector, struct or union. The function gets a `constant` pointer to its bytes.
    Aggregate { size: u32, align: u32 },
    /// A pointer to global, constant or local memory.
    Pointer(Space),
    /// The function gets a `constant` pointer to an [`ImageDescriptor`](crate::abi::ImageDescriptor).
    Image(ImageKind, AccessQualifier),
    /// An `i32` of the bits in [`abi::sampler`](crate::abi::sampler).
    Sampler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeQualifiers {
    pub constant: bool,
    pub restrict: bool,
    pub volatile: bool,
}

named_enum! {
    ImageKind {
        Image1d = "image1d_t",
        Image1dArray = "image1d_array_t",
        Image1dBuffer = "image1d_buffer_t",
        Image2d = "image2d_t",
        Image2dArray = "image2d_array_t",
        Image3d = "image3d_t",
    }
}

named_enum! {
    AccessQualifier {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}
