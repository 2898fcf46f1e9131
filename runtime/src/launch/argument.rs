//! The arguments of a kernel.
#![allow(unsafe_code)]

use std::ops::Range;

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::{ParamKind, Space};

use crate::{Buffer, Error, ErrorKind, Image, Kernel};

#[derive(Clone)]
pub enum Argument {
    /// A scalar, vector, struct or union.
    Bytes(Vec<u8>),
    Buffer(Buffer),
    Null,
    Shared(SharedPointer),
    /// A size in bytes.
    Local(u64),
    Image(Image),
    /// The bits of [`abi::sampler`](heddle_ir::abi::sampler).
    Sampler(u32),
}

/// A pointer into shared virtual memory. It reaches all of its allocation, before it as well as
/// after it.
#[derive(Clone)]
pub struct SharedPointer {
    pub(crate) address: u64,
    /// Unknown for a pointer from the host's own allocator.
    pub(crate) allocation: Option<Buffer>,
}

impl Argument {
    /// # Safety
    /// The address lies in the allocation. Without one, the memory stays valid for every launch that
    /// takes this argument, until that has ended.
    pub unsafe fn shared(address: u64, allocation: Option<Buffer>) -> Self {
        if address == 0 { Self::Null } else { Self::Shared(SharedPointer { address, allocation }) }
    }

    /// Fails unless there is one of the right kind for each parameter.
    pub(crate) fn check_all(arguments: &[Self], kernel: &Kernel) -> Result<(), Error> {
        let params = &kernel.info().params;
        let fit = arguments.iter().zip(params).all(|(value, param)| value.fits(param.kind));
        if !fit || arguments.len() != params.len() {
            return Err(ErrorKind::Arguments.because("the arguments do not match its parameters"));
        }
        Ok(())
    }

    fn fits(&self, kind: ParamKind) -> bool {
        match (self, kind) {
            (
                Self::Bytes(bytes),
                ParamKind::Scalar { size } | ParamKind::Aggregate { size, .. },
            ) => bytes.len() == size as usize,
            (Self::Buffer(_) | Self::Null | Self::Shared(_), ParamKind::Pointer(space)) => {
                space != Space::Local
            }
            (Self::Local(_), ParamKind::Pointer(Space::Local))
            | (Self::Image(_), ParamKind::Image(..))
            | (Self::Sampler(_), ParamKind::Sampler) => true,
            _ => false,
        }
    }

    /// The value of one that fits a register, zero-extended. For `local` memory it is the size.
    pub(crate) fn bits(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            Self::Buffer(buffer) => buffer.as_ptr() as u64,
            Self::Shared(pointer) => pointer.address,
            Self::Local(size) => *size,
            Self::Sampler(bits) => u64::from(*bits),
            Self::Null | Self::Image(_) => 0,
        }
    }

    /// The global memory that a kernel may reach through it.
    pub(crate) fn extent(&self) -> Option<Range<u64>> {
        match self {
            Self::Buffer(buffer) => Some(buffer.addresses()),
            Self::Null => Some(0..0),
            Self::Shared(pointer) => {
                Some(pointer.allocation.as_ref().map_or(0..u64::MAX, Buffer::addresses))
            }
            Self::Image(image) => {
                let image = image.descriptor();
                let slices = image.slice_pitch * u64::from(image.depth.max(image.layers));
                Some(
                    image.data
                        ..image.data + slices.max(image.row_pitch * u64::from(image.height.max(1))),
                )
            }
            Self::Bytes(_) | Self::Local(_) | Self::Sampler(_) => None,
        }
    }

    /// What a launch must keep alive for it.
    pub(crate) fn into_memory(self) -> Option<Buffer> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            Self::Shared(pointer) => pointer.allocation,
            Self::Image(image) => Some(image.memory().clone()),
            _ => None,
        }
    }
}

pub(super) fn descriptor_bytes(image: &Image) -> [u8; size_of::<ImageDescriptor>()] {
    // SAFETY: the descriptor is integers without padding.
    unsafe { std::mem::transmute(image.descriptor()) }
}
