//! Copies and fills. A task is a row, or a piece of a long one.

use std::ops::Range;
use std::sync::Arc;

use heddle_check::Definedness;

use super::Buffer;
use super::region::{Place, Region};
use crate::check::Footprint;
use crate::profile::{Event, TransferKind};

/// A multiple of every pattern's size.
const PIECE: usize = 32 << 10;
const BLOCK: usize = 128;
/// For the estimate of cost.
const BYTES_PER_NANOSECOND: usize = 16;
const NANOSECONDS_PER_ROW: usize = 8;

#[derive(Clone)]
pub(crate) struct Transfer {
    from: Origin,
    to: Place,
    extent: [usize; 3],
    /// In check mode, those of the source and of the target.
    shadows: [Option<Arc<Definedness>>; 2],
}

#[derive(Clone)]
enum Origin {
    Memory(Place),
    /// The pattern, repeated.
    Pattern(Box<[u8; BLOCK]>),
}

/// The one of these buffers in which a place lies. The host's own memory is in none.
fn owner(place: Place, buffers: &[Buffer]) -> Option<&Buffer> {
    buffers.iter().find(|it| it.addresses().contains(&(place.address as u64)))
}

impl Transfer {
    /// `None` if the bytes are already in place.
    pub fn copy(from: &Region, to: &Region) -> Option<Self> {
        assert_eq!(from.extent, to.extent);
        let extent = merge_rows(to.extent, &[from.place, to.place]);
        let shadows = [from, to].map(Region::definedness);
        let transfer = Self { from: Origin::Memory(from.place), to: to.place, extent, shadows };
        (from.place != to.place).then_some(transfer)
    }

    pub fn fill(to: &Region, pattern: &[u8]) -> Self {
        assert!(BLOCK.is_multiple_of(pattern.len()) && to.extent[0].is_multiple_of(pattern.len()));
        let block = std::array::from_fn(|index| pattern[index & (pattern.len() - 1)]);
        let extent = merge_rows(to.extent, &[to.place]);
        let shadows = [None, to.definedness()];
        Self { from: Origin::Pattern(Box::new(block)), to: to.place, extent, shadows }
    }

    /// For check mode. `buffers` are those that the command holds.
    pub fn footprints(&self, buffers: &[Buffer]) -> Vec<Footprint> {
        let footprint = |place: Place, writes: bool, command: &str| {
            let owner = owner(place, buffers).cloned();
            Region { owner, place, extent: self.extent }.footprint(writes, command)
        };
        let footprints = match self.from {
            Origin::Memory(from) => {
                [footprint(from, false, "a transfer"), footprint(self.to, true, "a transfer")]
            }
            Origin::Pattern(_) => [None, footprint(self.to, true, "a fill")],
        };
        footprints.into_iter().flatten().collect()
    }

    /// For the profile. `buffers` are those that the command holds.
    pub fn event(&self, buffers: &[Buffer]) -> Event {
        let is_hosts = |place: Place| owner(place, buffers).is_none();
        let kind = match self.from {
            Origin::Pattern(_) => TransferKind::Fill,
            Origin::Memory(from) => match (is_hosts(from), is_hosts(self.to)) {
                (true, false) => TransferKind::Write,
                (false, true) => TransferKind::Read,
                _ => TransferKind::Copy,
            },
        };
        Event::Transfer { kind, bytes: self.extent.iter().product::<usize>() as u64 }
    }

    pub fn tasks(&self) -> u64 {
        let [bytes, height, depth] = self.extent;
        (bytes.div_ceil(PIECE) * height * depth) as u64
    }

    /// In nanoseconds.
    pub fn cost(&self) -> u64 {
        let [bytes, height, depth] = self.extent;
        ((bytes / BYTES_PER_NANOSECOND + NANOSECONDS_PER_ROW) * height * depth) as u64
    }

    pub fn run(&self, tasks: Range<u64>) {
        let [bytes, height, _] = self.extent;
        let pieces = bytes.div_ceil(PIECE);
        let (mut next, end) = (tasks.start as usize, tasks.end as usize);
        while next < end {
            let (row, first) = (next / pieces, next % pieces);
            let count = (pieces - first).min(end - next);
            let offset = first * PIECE;
            let length = (count * PIECE).min(bytes - offset);
            let to = (self.to.row(row, height) + offset) as *mut u8;
            // SAFETY: both regions were checked against their buffers or vouched for by their maker,
            // and the command keeps the buffers alive.
            unsafe {
                match &self.from {
                    Origin::Memory(from) => {
                        to.copy_from((from.row(row, height) + offset) as *const u8, length);
                    }
                    Origin::Pattern(block) => fill(to, length, block),
                }
            }
            if let [source, Some(target)] = &self.shadows {
                let from = match (source, &self.from) {
                    (Some(it), Origin::Memory(from)) => {
                        Some((&**it, from.row(row, height) + offset))
                    }
                    _ => None,
                };
                target.write(to.addr(), length, from);
            }
            next += count;
        }
    }
}

/// Makes one long row of rows that follow each other without a gap in all places.
fn merge_rows([bytes, height, depth]: [usize; 3], places: &[Place]) -> [usize; 3] {
    let dense = |axis: usize, pitch| places.iter().all(|place| place.pitches[axis] == pitch);
    match (height == 1 || dense(0, bytes), dense(1, bytes * height)) {
        (true, true) => [bytes * height * depth, 1, 1],
        (true, false) => [bytes * height, 1, depth],
        (false, _) => [bytes, height, depth],
    }
}

unsafe fn fill(to: *mut u8, length: usize, block: &[u8; BLOCK]) {
    // SAFETY: writes `length` bytes, for which the caller vouches.
    unsafe {
        if block[1..] == block[..BLOCK - 1] {
            return to.write_bytes(block[0], length);
        }
        let (whole, rest, block) = (length / BLOCK, length % BLOCK, *block);
        (0..whole).for_each(|index| to.cast::<[u8; BLOCK]>().add(index).write(block));
        to.add(whole * BLOCK).copy_from_nonoverlapping(block.as_ptr(), rest);
    }
}
