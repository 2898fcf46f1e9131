//! Whole-function vectorization: one function that does the work of a tile of work-items.
//!
//! After Karrenberg and Hack, "Whole-function vectorization", with the partial linearization of
//! Moll and Hack. It works on any function in [canonical form](crate::scalar::canonical) and knows
//! nothing of OpenCL.

mod access;
pub mod address;
pub mod atomic;
mod call;
mod carried;
pub mod components;
mod emit;
pub mod interleave;
mod linearize;
pub mod loops;
mod packed;
mod per_lane;
pub mod speculate;
mod sub_group;
mod widen;

pub use access::rows_are_fields;
pub use call::{in_memory, load, store};
pub use emit::form_count;
use serde::{Deserialize, Serialize};
pub use sub_group::MAX_SUB_GROUP_LANES;
pub use widen::{CallTargets, widen};

/// The free bytes on each side of an object in the arena: those of the longest run of records, and a
/// few lines more, so that objects do not start in the same cache set.
pub const MARGIN: u64 = 64 * 8 * 8 + 192;

/// The work-items that run together: `rows` vectors of `lanes` each.
///
/// The rows lie along a second dimension. They share every value that does not depend on it, and
/// give the CPU independent chains of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tile {
    pub lanes: u8,
    pub rows: u8,
}

impl Tile {
    pub const SCALAR: Self = Self { lanes: 1, rows: 1 };

    pub fn items(self) -> u64 {
        u64::from(self.lanes) * u64::from(self.rows)
    }
}
