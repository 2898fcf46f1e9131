//! Gives each stash its place in the frame.

use rustc_hash::FxHashMap;

use super::{Function, Op, Value};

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
