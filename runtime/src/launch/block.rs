//! The launch block, from which compiled code reads its arguments and the sizes that it leaves open.

use std::sync::Arc;

use heddle_compiler::opt::facts::BlockLayout;
use heddle_compiler::opt::vectorize::MARGIN;
use heddle_ir::abi::NdRange;

use super::argument::descriptor_bytes;
use super::printf;
use crate::limits::ALIGNMENT;
use crate::{Argument, Kernel};

/// It is aligned by hand, as an aligned allocation is slow beside a short launch. Clones share
/// the bytes.
#[derive(Clone)]
pub struct Block {
    bytes: Arc<[u8]>,
    start: usize,
    /// What the `local` arguments take. They lie before the arena, since the code is not chosen yet,
    /// and with it the arena's size.
    pub local_bytes: u64,
}

impl Block {
    /// For the groups of size `local` in a launch of so many `groups`.
    pub fn new(
        kernel: &Kernel,
        range: &NdRange,
        groups: [u64; 3],
        local: [u64; 3],
        arguments: &[Argument],
    ) -> Self {
        let (layout, align) = (kernel.layout(), BlockLayout::ALIGN as usize);
        let size = (layout.size as usize).next_multiple_of(align) + align;
        let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, size).collect();
        let start = bytes.as_ptr().align_offset(align);
        let new_bytes = Arc::get_mut(&mut bytes).expect("nothing shares them yet");
        let mut block = Writer { bytes: &mut new_bytes[start..], local_bytes: 0 };

        let tables = [
            (BlockLayout::GLOBAL_SIZE, range.global),
            (BlockLayout::GLOBAL_OFFSET, range.offset),
            (BlockLayout::NUM_GROUPS, groups),
            (BlockLayout::LOCAL_SIZE, local),
            (BlockLayout::ENQUEUED_LOCAL_SIZE, range.local),
        ];
        for (offset, sizes) in tables {
            block.put(offset, sizes.map(u64::to_ne_bytes).as_flattened());
        }
        block.put(BlockLayout::PRINTF, &(printf::print as *const () as u64).to_ne_bytes());
        block.put(BlockLayout::VARIABLES, &kernel.globals().start().to_ne_bytes());
        for (argument, &offset) in arguments.iter().zip(&layout.arguments) {
            block.put_argument(offset, argument);
        }
        Self { local_bytes: block.local_bytes, bytes, start }
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.bytes[self.start..].as_ptr()
    }
}

struct Writer<'a> {
    bytes: &'a mut [u8],
    local_bytes: u64,
}

impl Writer<'_> {
    fn put(&mut self, offset: u32, bytes: &[u8]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put_argument(&mut self, offset: u32, argument: &Argument) {
        match argument {
            Argument::Bytes(bytes) => self.put(offset, bytes),
            Argument::Buffer(_) | Argument::Null | Argument::Shared(_) => {
                self.put(offset, &argument.bits().to_ne_bytes());
            }
            Argument::Sampler(bits) => self.put(offset, &bits.to_ne_bytes()),
            Argument::Image(image) => self.put(offset, &descriptor_bytes(image)),
            Argument::Local(size) => {
                self.local_bytes =
                    (self.local_bytes + size + MARGIN).next_multiple_of(ALIGNMENT as u64);
                self.put(offset, &self.local_bytes.wrapping_neg().to_ne_bytes());
            }
        }
    }
}
