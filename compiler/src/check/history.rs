//! Finds races, from a record of the strongest access to each granule of memory.
//!
//! Accesses come in order, so a record's time tells how it relates to the present: it is from an
//! earlier group, or from before this group's last barrier with the right fence, or neither.
//!
//! A weaker access matters only to its own group, as when a work-item reads what was written before
//! the barrier. Two of those are kept for each granule, in a table of bounded size.

use std::mem::offset_of;

use heddle_opt::check::layout::Times;
use heddle_opt::check::layout::record::{self, CROWDED, SHARED, SITE_SHIFT, TIME_SHIFT, stride};

use super::shadow;

const MAX_WEAKER: usize = 1 << 15;

/// Each conflicts with more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    AtomicRead = 0,
    Read = record::READ as isize,
    Atomic = 2,
    Write = record::WRITE as isize,
}

impl Kind {
    fn conflicts_with(self, other: Self) -> bool {
        self.max(other) == Self::Write || self as u8 + other as u8 == Self::Write as u8
    }
}

/// As [`record`] lays it out. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Record(u64);

impl Record {
    pub fn kind(self) -> Kind {
        match self.0 & record::KIND {
            0 => Kind::AtomicRead,
            1 => Kind::Read,
            2 => Kind::Atomic,
            _ => Kind::Write,
        }
    }

    pub fn site(self) -> usize {
        (self.0 % (1 << TIME_SHIFT)) as usize >> SITE_SHIFT
    }

    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

/// Counts phases: the stretches of each group between its barriers.
pub struct Clock {
    item_bits: u32,
    item_mask: u64,
    phase: u64,
    now: Record,
    phase_start: Record,
    group_start: Record,
    /// When the last barriers with a local and with a global fence ended.
    fences: [Record; 2],
    /// By work-item, the first of its sub-group, and the same for that sub-group's own barriers.
    /// Empty until there is one.
    sub_groups: Vec<(u64, [Record; 2])>,
    /// When the last barrier of any sub-group ended.
    last_meeting: Record,
}

impl Clock {
    pub fn new(group_size: u64) -> Self {
        let (item_bits, none) = (group_size.next_power_of_two().ilog2(), Record::default());
        let item_mask = ((1 << item_bits) - 1) << TIME_SHIFT;
        Self {
            item_bits,
            item_mask,
            phase: 0,
            now: none,
            phase_start: none,
            group_start: none,
            fences: [none; 2],
            sub_groups: Vec::new(),
            last_meeting: none,
        }
    }

    /// For a clock that lies this far into the state.
    pub const fn times(at: usize) -> Times {
        let fences = at + offset_of!(Self, fences);
        Times {
            now: at + offset_of!(Self, now),
            phase: at + offset_of!(Self, phase_start),
            group_start: at + offset_of!(Self, group_start),
            fences: [fences, fences + size_of::<Record>()],
        }
    }

    pub fn phase(&self) -> u64 {
        self.phase
    }

    /// Whether records can no longer hold the time.
    pub fn has_run_out(&self) -> bool {
        self.now.0 > record::MASK
    }

    pub fn start_group(&mut self) {
        self.pass_barrier([true; 2]);
        self.group_start = self.now;
    }

    pub fn pass_barrier(&mut self, fences: [bool; 2]) {
        self.phase += 1;
        self.phase_start = Record(self.phase << (self.item_bits + TIME_SHIFT));
        self.now = self.phase_start;
        for (time, _) in self.fences.iter_mut().zip(fences).filter(|&(_, fenced)| fenced) {
            *time = self.now;
        }
    }

    pub fn pass_sub_group_barrier(&mut self, members: &[u64], fences: [bool; 2]) {
        self.pass_barrier([false; 2]);
        self.last_meeting = self.now;
        self.sub_groups.resize(1 << self.item_bits, Default::default());
        for &member in members {
            let (first, times) = &mut self.sub_groups[member as usize];
            *first = members[0];
            for (time, _) in times.iter_mut().zip(fences).filter(|&(_, fenced)| fenced) {
                *time = self.now;
            }
        }
    }

    pub fn turn_to(&mut self, item: u64) {
        self.now.0 = self.phase_start.0 | item << TIME_SHIFT;
    }

    pub fn record(&self, site: usize, kind: Kind) -> Record {
        Record(self.now.0 | record::stamp(site, kind as u64))
    }

    pub fn phase_and_item(&self, record: Record) -> (u64, u64) {
        (record.0 >> (self.item_bits + TIME_SHIFT), (record.0 & self.item_mask) >> TIME_SHIFT)
    }

    fn same_item(&self, a: Record, b: Record) -> bool {
        (a.0 ^ b.0) & self.item_mask == 0
    }

    /// Whether an access since the group's last barrier is ordered before the present.
    fn precedes(&self, record: Record, global: bool) -> bool {
        let of = |record: Record| self.sub_groups[self.phase_and_item(record).1 as usize];
        let has_met = || {
            let ((first, times), (own, own_times)) = (of(record), of(self.now));
            first == own && record < times[usize::from(global)].min(own_times[usize::from(global)])
        };
        self.same_item(record, self.now) || record < self.last_meeting && has_met()
    }
}

#[derive(Clone, Copy, Default)]
struct Weaker {
    granule: usize,
    records: [Record; 2],
}

pub struct History {
    /// Whether other groups see the memory.
    global: bool,
    shift: u32,
    stride: usize,
    strongest: Box<[u8]>,
    /// By the low bits of the granule. Empty until needed.
    weaker: Vec<Weaker>,
}

impl History {
    /// `None` if memory runs out.
    pub fn new(size: usize, granule: u8, global: bool) -> Option<Self> {
        let stride = stride(granule.into());
        let bytes = size.div_ceil(granule.into()).checked_mul(stride)? + 1;
        let strongest = shadow::zeroed(bytes)?;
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
                let is_read = old >= clock.last_meeting && old.kind() == Kind::Read;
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
        let is_unordered = |record: Record| {
            is_foreign(record) || record >= fence && !clock.precedes(record, global)
        };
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
        let (global, is_present) = (self.global, new >= clock.now);
        let weaker = &mut self.weaker[index];
        if weaker.granule != granule {
            *weaker = Weaker { granule, ..Weaker::default() };
        }
        let is_covered = |record: &Record| {
            let is_alike = record.kind() == new.kind();
            record.0 == 0
                || is_alike
                    && (*record < fence
                        || clock.same_item(*record, new)
                        || is_present && clock.precedes(*record, global))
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

    struct Access {
        group: u32,
        epoch: u32,
        item: u64,
        kind: Kind,
    }

    /// Every sequence of five steps on one byte has a race reported if it has one, up to the first.
    #[test]
    fn it_agrees_with_a_list_of_all_accesses() {
        let kinds = [Kind::Read, Kind::Atomic, Kind::Write];
        for (global, mut steps) in (0..11_u32.pow(5)).flat_map(|it| [(false, it), (true, it)]) {
            let (mut clock, mut history) = (Clock::new(3), History::new(1, 1, global).unwrap());
            let (mut seen, mut group, mut epoch) = (Vec::<Access>::new(), 0, 0);
            let all = steps;
            clock.start_group();
            for _ in 0..5 {
                let step = steps % 11;
                steps /= 11;
                if step == 9 {
                    epoch += 1;
                    clock.pass_barrier([true; 2]);
                    continue;
                } else if step == 10 {
                    (group, epoch) = (group + 1, epoch + 1);
                    clock.start_group();
                    continue;
                }
                let (item, kind) = (u64::from(step / 3), kinds[step as usize % 3]);
                clock.turn_to(item);
                let record = clock.record(1, kind);
                let is_plain = history.try_access(&clock, 0, 1, record);
                let found = if is_plain { None } else { history.access(&clock, 0, 1, record) };
                let races = seen.iter().any(|old| {
                    let apart =
                        global && old.group != group || old.epoch == epoch && old.item != item;
                    apart && (old.kind != kind || kind == Kind::Write)
                });
                assert_eq!(found.is_some(), races, "steps {all}, global: {global}");
                if races {
                    break;
                }
                seen.push(Access { group, epoch, item, kind });
            }
        }
    }

    #[test]
    fn a_byte_takes_seven_bytes_at_most() {
        for granule in [1, 2, 4, 8] {
            assert!(History::new(1000, granule, true).unwrap().strongest.len() <= 7001);
        }
    }
}
