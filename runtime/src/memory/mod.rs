//! Buffers and images. Host and device share all memory, so nothing is ever migrated.
#![allow(unsafe_code)]

mod allocation;
mod buffer;
mod format;
mod image;
mod region;
mod transfer;

pub(crate) use allocation::Allocation;
pub use buffer::Buffer;
pub(crate) use buffer::Root;
pub use format::{ChannelOrder, ChannelType, Format};
pub use image::{Image, ImageShape};
pub use region::Region;
pub(crate) use transfer::Transfer;
