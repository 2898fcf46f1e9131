//! Limits the frame, and gives each stash its place in it.
//!
//! Assumes a frame that fits. Right because each stash has bytes of its own, after all others.

use rustc_hash::FxHashMap;

use super::{Function, Op, Value};

/// Both back ends reach the frame by signed 32-bit displacements. This leaves 16 MiB of their
/// reach to stashes and spills.
pub const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 24);

impl Function {
    /// Aligning takes room twice: for the stack pointer, and above the spills.
    pub fn frame_fits(&self) -> bool {
        u64::from(self.frame_bytes) + 2 * u64::from(self.frame_align) <= MAX_FRAME_BYTES
    }
}

pub struct Stashes {
    pub offsets: FxHashMap<Value, u32>,
    /// The size of the frame with them.
    pub frame_bytes: u32,
    /// How much of it they take.
    pub scalar_bytes: u32,
}

impl Stashes {
    pub fn new(func: &Function) -> Self {
        let (mut offsets, mut end) = (FxHashMap::default(), func.frame_bytes);
        for &value in func.order.iter().flat_map(|&block| &func.blocks[block].insts) {
            if let Op::Stash(bytes) = func.op(value) {
                let offset = end.next_multiple_of(bytes.into());
                offsets.insert(value, offset);
                end = offset + u32::from(bytes);
            }
        }
        Self { offsets, frame_bytes: end, scalar_bytes: end - func.frame_bytes }
    }
}
