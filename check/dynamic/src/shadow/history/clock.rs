//! The time of each access, and what orders two of them.

use std::mem::offset_of;

use heddle_ir::MemoryScope;
use heddle_ir::abi::fence;

use super::{Kind, Record};
use crate::layout::record::{self, TIME_SHIFT};
use crate::layout::{SCOPE_SHIFT, Times};

/// How many asynchronous copies in a row are told apart.
const OUTSIDERS: u64 = 16;

/// How far a barrier orders local memory, and global memory. `None` if it lacks that flag.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fences(pub [Option<MemoryScope>; 2]);

impl Fences {
    /// From the operand of a hook. A local fence ignores the barrier's scope.
    pub fn new(operand: u64) -> Self {
        let has = |flag: u32| operand & u64::from(flag) != 0;
        let scope = MemoryScope::of((operand >> SCOPE_SHIFT) as u32).min(MemoryScope::WorkGroup);
        let local = has(fence::LOCAL).then_some(MemoryScope::WorkGroup);
        Self([local, has(fence::GLOBAL).then_some(scope)])
    }

    /// What holds if work-items bring different ones to a barrier.
    pub fn weaker(self, other: Self) -> Self {
        Self([0, 1].map(|space| self.0[space].min(other.0[space])))
    }
}

/// Counts phases: the stretches of each group between its barriers. Each pair of times is for local
/// and for global memory.
pub struct Clock {
    item_bits: u32,
    item_mask: u64,
    phase: u64,
    now: Record,
    phase_start: Record,
    pub(super) group_start: Record,
    /// When the last barriers ended that ordered the whole group.
    pub(super) fences: [Record; 2],
    /// By sub-group, when the last ended that ordered only that.
    meetings: Vec<[Record; 2]>,
    /// When the last ended whose global fence had the scope of a work-item, and so ordered nothing.
    empty_fence: Record,
    /// The launch's local size, by which work-items are numbered, and that of this group.
    local_size: [u64; 3],
    own_size: [u64; 3],
    sub_group_size: u8,
}

impl Clock {
    /// `has_outsiders` makes room for the ids of [`Self::outsider`].
    pub fn new(local_size: [u64; 3], sub_group_size: u8, has_outsiders: bool) -> Self {
        let items: u64 = local_size.iter().product();
        let ids = if has_outsiders { items + OUTSIDERS } else { items };
        let (item_bits, none) = (ids.next_power_of_two().ilog2(), Record::default());
        Self {
            item_bits,
            item_mask: ((1 << item_bits) - 1) << TIME_SHIFT,
            phase: 0,
            now: none,
            phase_start: none,
            group_start: none,
            fences: [none; 2],
            meetings: vec![[none; 2]; ids.div_ceil(sub_group_size.into()) as usize],
            empty_fence: none,
            local_size,
            own_size: local_size,
            sub_group_size,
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

    pub(super) fn now(&self) -> Record {
        self.now
    }

    /// An id that no member of a group has.
    pub fn outsider(&self, number: u64) -> u64 {
        self.local_size.iter().product::<u64>() + number % OUTSIDERS
    }

    pub fn is_by_outsider(&self, record: Record) -> bool {
        self.phase_and_item(record).1 >= self.outsider(0)
    }

    /// When the last barriers ended that the work-item has passed, be it with its sub-group alone.
    pub(super) fn last_barriers(&self) -> [Record; 2] {
        let meetings = self.meetings[self.sub_group(self.now)];
        [0, 1].map(|space| self.fences[space].max(meetings[space]))
    }

    /// Gives what the work-item does from now on a later time, without ordering anything.
    pub(super) fn split_phase(&mut self, item: u64) {
        self.start_phase();
        self.turn_to(item);
    }

    /// Whether records can no longer hold the time.
    pub fn has_run_out(&self) -> bool {
        self.now.0 > record::MASK
    }

    pub fn start_group(&mut self, size: [u64; 3]) {
        self.start_phase();
        (self.group_start, self.fences, self.own_size) = (self.now, [self.now; 2], size);
    }

    fn start_phase(&mut self) {
        self.phase += 1;
        self.phase_start = Record(self.phase << (self.item_bits + TIME_SHIFT));
        self.now = self.phase_start;
    }

    pub fn pass_barrier(&mut self, fences: Fences) {
        self.start_phase();
        for (space, scope) in fences.0.into_iter().enumerate() {
            match scope {
                None => {}
                Some(MemoryScope::WorkItem) => self.empty_fence = self.now,
                Some(MemoryScope::SubGroup) => {
                    self.meetings.iter_mut().for_each(|times| times[space] = self.now);
                }
                Some(_) => self.fences[space] = self.now,
            }
        }
    }

    /// It orders only its own work-items, however wide its scope.
    pub fn pass_sub_group_barrier(&mut self, sub_group: usize, fences: Fences) {
        self.start_phase();
        for (space, scope) in fences.0.into_iter().enumerate() {
            match scope {
                None => {}
                Some(MemoryScope::WorkItem) => self.empty_fence = self.now,
                Some(_) => self.meetings[sub_group][space] = self.now,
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

    pub(super) fn same_item(&self, a: Record, b: Record) -> bool {
        (a.0 ^ b.0) & self.item_mask == 0
    }

    /// For a record of this group. Sub-groups count by the group's own size.
    pub(super) fn sub_group(&self, record: Record) -> usize {
        self.sub_group_and_lane(self.phase_and_item(record).1).0
    }

    pub fn sub_group_and_lane(&self, mut item: u64) -> (usize, usize) {
        if self.own_size != self.local_size {
            let ([width, height, _], [own_width, own_height, _]) = (self.local_size, self.own_size);
            let (x, y, z) = (item % width, item / width % height, item / width / height);
            item = (z * own_height + y) * own_width + x;
        }
        // The size is a power of two.
        let size = usize::from(self.sub_group_size);
        (item as usize >> size.trailing_zeros(), item as usize & (size - 1))
    }

    /// The reverse of that.
    pub fn item_at(&self, sub_group: usize, lane: usize) -> u64 {
        let own = (sub_group * usize::from(self.sub_group_size) + lane) as u64;
        let ([width, height, _], [own_width, own_height, _]) = (self.local_size, self.own_size);
        let (x, y, z) =
            (own % own_width, own / own_width % own_height, own / own_width / own_height);
        (z * height + y) * width + x
    }

    /// A bit for each work-item that a sub-group of this group has.
    pub fn members_of(&self, sub_group: usize) -> u32 {
        let size = u64::from(self.sub_group_size);
        let rest = self.own_size.iter().product::<u64>() - sub_group as u64 * size;
        u32::MAX >> (32 - rest.min(size))
    }

    /// The narrowest scope that holds both the work-item of an access and the one that runs.
    pub fn common_scope(&self, record: Record) -> MemoryScope {
        if record < self.group_start {
            MemoryScope::Device
        } else if self.same_item(record, self.now) {
            MemoryScope::WorkItem
        } else if self.sub_group(record) == self.sub_group(self.now) {
            MemoryScope::SubGroup
        } else {
            MemoryScope::WorkGroup
        }
    }

    /// Whether an access happens before the present. Each group has its own local memory.
    pub(super) fn precedes(&self, record: Record, global: bool) -> bool {
        let space = usize::from(global);
        match self.common_scope(record) {
            MemoryScope::WorkItem => true,
            MemoryScope::SubGroup => {
                record < self.fences[space].max(self.meetings[self.sub_group(record)][space])
            }
            MemoryScope::WorkGroup => record < self.fences[space],
            _ => !global,
        }
    }

    /// For an access that races with the present, the scope of a barrier that lies between them.
    pub fn barrier_since(&self, record: Record, global: bool) -> Option<MemoryScope> {
        let (space, common) = (usize::from(global), self.common_scope(record));
        // Sub-groups run one after the other, so their times do not compare.
        let has_met = |access: Record| {
            let meeting = self.meetings[self.sub_group(access)][space];
            self.fences[space] < meeting && meeting <= access
        };
        if common == MemoryScope::WorkGroup && has_met(record) != has_met(self.now) {
            return Some(MemoryScope::SubGroup);
        }
        let is_between = global && common != MemoryScope::Device && record < self.empty_fence;
        is_between.then_some(MemoryScope::WorkItem)
    }
}
