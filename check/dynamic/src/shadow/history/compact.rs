//! Finds races, from a record of the strongest access to each granule of memory.
//!
//! Accesses come in order, so a record's time tells how it relates to the present: it is from an
//! earlier group, or from before this group's last barrier with the right fence, or neither.
//!
//! A weaker access matters only to its own group, as when a work-item reads what was written before
//! the barrier. Two of those are kept for each granule, in a table of bounded size.
//!
//! Assumes that the memory is not [scoped](crate::instrument::Object::scoped): only the group's
//! barriers order its accesses, and its atomics never race with each other.

use super::{Clock, Kind, Record};
use crate::layout::record::{self, CROWDED, SHARED, stride};
use crate::shadow::allocate::{self, Advise};

const MAX_WEAKER: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
struct Weaker {
    granule: usize,
    records: [Record; 2],
}

pub struct Compact {
    /// Whether other groups see the memory.
    global: bool,
    shift: u32,
    stride: usize,
    strongest: Box<[u8]>,
    /// By the low bits of the granule. Empty until needed.
    weaker: Vec<Weaker>,
}

impl Compact {
    /// `None` if memory runs out.
    pub fn new(size: usize, granule: u8, global: bool, advise: Advise) -> Option<Self> {
        let stride = stride(granule.into());
        let bytes = size.div_ceil(granule.into()).checked_mul(stride)? + 1;
        let strongest = allocate::zeroed(bytes, advise)?;
        Some(Self { global, shift: granule.ilog2(), stride, strongest, weaker: Vec::new() })
    }

    /// The address of a byte's record, if the byte starts a granule of this size.
    pub fn address(&mut self, at: usize, granule: u8) -> Option<u64> {
        let cells = self.strongest.as_mut_ptr().wrapping_add((at >> self.shift) * self.stride);
        let fits = granule.ilog2() == self.shift && at.is_multiple_of(granule.into());
        fits.then(|| cells.expose_provenance() as u64)
    }

    /// Notes an access if it is one of the common ones that plainly have no race, and tells
    /// whether it did.
    #[inline(always)]
    pub fn try_access(&mut self, clock: &Clock, at: usize, size: usize, new: Record) -> bool {
        let (granule, stride) = (at / size, stride(size));
        let cell = self.strongest.get_mut(granule * stride..).and_then(<[u8]>::first_chunk_mut);
        let Some(cell) = cell.filter(|_| size.ilog2() == self.shift && at.is_multiple_of(size))
        else {
            return false;
        };
        let (bits, fence) = (u64::from_le_bytes(*cell), clock.fences[usize::from(self.global)]);
        let old = Record(bits & record::MASK);
        let reads = new.kind() == Kind::Read;
        if old >= fence {
            let is_own = clock.same_item(old, new);
            if reads {
                // Two readers are enough to race with any writer.
                let is_read = old.kind() == Kind::Read;
                return is_own && old.kind() == Kind::Write
                    || is_read && (is_own || old.has(SHARED));
            }
            if !is_own || old.has(CROWDED) || new.kind() != Kind::Write {
                return false;
            }
        } else if self.global && old.0 != 0 {
            return reads && old.kind() == Kind::Read && old < clock.group_start;
        }
        *cell = (bits & !record::MASK | new.0).to_le_bytes();
        true
    }

    /// Notes an access, and gives one that it races with.
    pub fn access(&mut self, clock: &Clock, at: usize, size: usize, new: Record) -> Option<Record> {
        let (first, last) = (at >> self.shift, (at + size - 1) >> self.shift);
        (first..=last).fold(None, |found, granule| self.visit(clock, granule, new).or(found))
    }

    #[inline(always)]
    fn visit(&mut self, clock: &Clock, granule: usize, new: Record) -> Option<Record> {
        let (global, fence) = (self.global, clock.fences[usize::from(self.global)]);
        let old = Record(u64::from_le_bytes(*self.cell(granule)?) & record::MASK);
        if old < if global { Record(1) } else { fence } {
            self.replace(granule, new.0);
            return None;
        }
        let is_foreign = |record: Record| global && record.0 != 0 && record < clock.group_start;
        let is_unordered =
            |record: Record| is_foreign(record) || record >= fence && !clock.same_item(record, new);
        let races =
            |record: &Record| record.kind().conflicts_with(new.kind()) && is_unordered(*record);
        let stays = old.kind() > new.kind() || old.kind() == new.kind() && is_unordered(old);
        let (kept, dropped) = if stays { (old, new) } else { (new, old) };
        let mut found = Some(old).filter(races);
        if kept.kind() > Kind::Read
            && let Some(weaker) = self.weaker.get(granule & self.weaker.len().wrapping_sub(1))
            && weaker.granule == granule
        {
            // Of two races, one with a write may be the milder.
            let all = weaker.records.into_iter().filter(races).chain(found);
            found = all.min_by_key(|record| record.kind());
        }
        let covers = kept.kind() == Kind::Write || kept.kind() == dropped.kind();
        let is_own = kept >= fence && clock.same_item(kept, new);
        let mut flags = old.0 & CROWDED;
        if !(covers && (is_own || is_foreign(kept))) && self.keep_weaker(clock, granule, dropped) {
            let is_shared = stays && old.kind() == Kind::Read && new.kind() == Kind::Read;
            flags |= if is_shared { CROWDED | SHARED } else { CROWDED };
        }
        self.replace(granule, kept.0 | flags);
        found
    }

    #[inline(always)]
    fn cell(&mut self, granule: usize) -> Option<&mut [u8; 8]> {
        self.strongest.get_mut(granule * self.stride..)?.first_chunk_mut()
    }

    #[inline(always)]
    fn replace(&mut self, granule: usize, record: u64) {
        if let Some(cell) = self.cell(granule) {
            *cell = (u64::from_le_bytes(*cell) & !record::MASK | record).to_le_bytes();
        }
    }

    /// Tells whether there was room for it.
    #[inline(always)]
    fn keep_weaker(&mut self, clock: &Clock, granule: usize, new: Record) -> bool {
        if self.weaker.is_empty() {
            self.add_table();
        }
        let (index, fence) =
            (granule & (self.weaker.len() - 1), clock.fences[usize::from(self.global)]);
        let weaker = &mut self.weaker[index];
        if weaker.granule != granule {
            *weaker = Weaker { granule, ..Weaker::default() };
        }
        let is_covered = |record: &Record| {
            let is_alike = record.kind() == new.kind();
            record.0 == 0 || is_alike && (*record < fence || clock.same_item(*record, new))
        };
        let records = &mut weaker.records;
        let spare = records.iter().position(is_covered);
        let spare = spare.or_else(|| records.iter().position(|&record| record < fence));
        spare.inspect(|&index| records[index] = new).is_some()
    }

    #[cold]
    fn add_table(&mut self) {
        let granules = self.strongest.len() / self.stride;
        self.weaker = vec![Weaker::default(); granules.next_power_of_two().min(MAX_WEAKER)];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_takes_seven_bytes_at_most() {
        for granule in [1, 2, 4, 8] {
            assert!(Compact::new(1000, granule, true, |_| {}).unwrap().strongest.len() <= 7001);
        }
    }
}
