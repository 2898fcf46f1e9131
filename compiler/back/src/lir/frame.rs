//! Gives each stash its place in the frame.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Function, Op, Value};

pub struct Stashes {
    pub offsets: FxHashMap<Value, u32>,
    /// The size of the frame with them.
    pub frame_bytes: u32,
    /// How much of it holds scalars in place of vectors.
    pub scalar_bytes: u32,
}

impl Stashes {
    /// A stashed vector that only its own block reads leaves its place to later ones.
    pub fn new(func: &Function, uses: &SecondaryMap<Value, u32>) -> Self {
        let mut stashes =
            Self { offsets: FxHashMap::default(), frame_bytes: func.frame_bytes, scalar_bytes: 0 };
        let mut unread: FxHashMap<Value, u32> = FxHashMap::default();
        let mut free = Vec::new();
        for &block in &func.order {
            // A place is only reused within a block, since a loop may come back to any other.
            free.clear();
            for &value in &func.blocks[block].insts {
                match func.op(value) {
                    Op::Stash(bytes) => {
                        let is_vector = bytes == func.register_bytes();
                        let reused = if is_vector { free.pop() } else { None };
                        let offset = reused.unwrap_or_else(|| stashes.grow(bytes.into()));
                        stashes.scalar_bytes += if is_vector { 0 } else { u32::from(bytes) };
                        stashes.offsets.insert(value, offset);
                        unread.insert(value, uses[value]);
                    }
                    _ => {}
                }
            }
        }
        stashes
    }

    fn grow(&mut self, bytes: u32) -> u32 {
        let offset = self.frame_bytes.next_multiple_of(bytes);
        self.frame_bytes = offset + bytes;
        offset
    }
}
