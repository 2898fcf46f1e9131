//! Follows which work-item runs, and whether those of a group agree on their barriers.

use std::mem::offset_of;

use heddle_ir::abi::NdRange;
use heddle_report::WorkItem;

use super::State;
use super::history::{Clock, Fences, Record};
use crate::layout::Places;

/// In a larger group, a work-item's partners are those a power of two away.
const ALL_PAIRS: u64 = 64;
/// No arrival has these operands.
const NONE_ARRIVED: [u64; 3] = [u64::MAX; 3];

/// Groups with consecutive ids that all took `phases` phases, but for the last.
struct Run {
    first_phase: u64,
    first_group: u64,
    groups: u64,
    phases: u64,
}

/// A work-item that has reached a barrier, or with site 0 its end.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub site: usize,
    pub item: u64,
}

/// Ids are linear. A local one counts by the launch's local size, also in a smaller group.
pub struct Group {
    range: NdRange,
    pub clock: Clock,
    id: Option<u64>,
    pub item: u64,
    members: Vec<u64>,
    /// Their number, for generated code.
    size: u64,
    sorted: bool,
    arrived: u64,
    /// The first to arrive, and its site, fences and iteration.
    first: u64,
    arrival: [u64; 3],
    fences: Fences,
    /// Its barriers order nothing any more, so races and unwritten data would be mere consequences.
    pub diverged: bool,
    runs: Vec<Run>,
    /// By index and then by work-item, the values for barrier invariants.
    published: Vec<Vec<Option<u64>>>,
    /// How many partners the work-item has had, and the last.
    partners: u64,
    partner: Option<u64>,
}

impl Group {
    pub fn new(range: NdRange, sub_group_size: u8, has_async_copies: bool) -> Self {
        Self {
            range,
            clock: Clock::new(range.local, sub_group_size, has_async_copies),
            id: None,
            item: 0,
            members: Vec::new(),
            size: 0,
            sorted: false,
            arrived: 0,
            first: 0,
            arrival: NONE_ARRIVED,
            fences: Fences::default(),
            diverged: false,
            runs: Vec::new(),
            published: Vec::new(),
            partners: 0,
            partner: None,
        }
    }

    pub const fn places() -> Places {
        let at = offset_of!(State, group);
        Places {
            undefined: offset_of!(State, undefined),
            exchanged: offset_of!(State, exchanged),
            changes: offset_of!(State, changes),
            item: at + offset_of!(Self, item),
            size: at + offset_of!(Self, size),
            arrived: at + offset_of!(Self, arrived),
            arrival: at + offset_of!(Self, arrival),
            times: Clock::times(at + offset_of!(Self, clock)),
        }
    }

    /// Tells whether the work-item is the first of its group.
    #[inline(always)]
    pub fn start(&mut self, group: u64, item: u64) -> bool {
        let is_first = self.id != Some(group);
        if is_first {
            self.start_group(group);
        }
        self.members.push(item);
        self.size = self.members.len() as u64;
        self.turn_to(item);
        is_first
    }

    #[cold]
    fn start_group(&mut self, group: u64) {
        (self.id, self.diverged, self.sorted) = (Some(group), false, false);
        (self.arrived, self.arrival) = (0, NONE_ARRIVED);
        self.members.clear();
        self.clock.start_group(self.size_of(group));
        let phase = self.clock.phase();
        if let Some(run) = self.runs.last_mut()
            && group == run.first_group + run.groups
            && (run.groups == 1 || phase == run.first_phase + run.groups * run.phases)
        {
            run.phases = (phase - run.first_phase) / run.groups;
            run.groups += 1;
        } else {
            self.runs.push(Run { first_phase: phase, first_group: group, groups: 1, phases: 1 });
        }
    }

    /// The last group in a dimension may be smaller.
    fn size_of(&self, group: u64) -> [u64; 3] {
        let (NdRange { global, local, .. }, id) = (self.range, split(group, self.range.groups()));
        std::array::from_fn(|dim| local[dim].min(global[dim] - id[dim] * local[dim]))
    }

    pub fn turn_to(&mut self, item: u64) {
        self.item = item;
        self.clock.turn_to(item);
    }

    /// Gives an earlier arrival that is somewhere else or in another iteration, once for each group.
    #[inline(always)]
    pub fn arrive(&mut self, site: usize, fences: u64, iteration: u64) -> Option<Arrival> {
        if self.arrived == 0 {
            (self.first, self.fences) = (self.item, Fences::new(fences));
            self.arrival = [site as u64, fences, iteration];
        }
        self.arrived += 1;
        self.fences = self.fences.weaker(Fences::new(fences));
        let first = Arrival { site: self.arrival[0] as usize, item: self.first };
        let differs = site != first.site || iteration != self.arrival[2];
        (differs && !std::mem::replace(&mut self.diverged, true)).then_some(first)
    }

    /// Tells whether the work-item is the first to go on.
    #[inline(always)]
    pub fn resume(&mut self, item: u64) -> bool {
        let is_first = self.arrived >= self.size;
        if is_first {
            (self.arrived, self.arrival) = (0, NONE_ARRIVED);
            self.clock.pass_barrier(self.fences);
        }
        self.turn_to(item);
        is_first
    }

    pub fn publish(&mut self, index: usize, value: Option<u64>) {
        if self.published.len() <= index {
            let items = self.range.local.iter().product::<u64>() as usize;
            self.published.resize(index + 1, vec![None; items]);
        }
        self.published[index][self.item as usize] = value;
    }

    /// What the partner has published.
    pub fn other(&self, index: usize) -> Option<u64> {
        *self.published.get(index)?.get(self.partner? as usize)?
    }

    pub fn partner(&self) -> Option<u64> {
        self.partner
    }

    pub fn leave_partner(&mut self) {
        self.partner = None;
    }

    /// Tells whether there is one more.
    pub fn next_partner(&mut self, restart: bool) -> bool {
        let (count, turn) = (self.size, if restart { 0 } else { self.partners });
        let distance = if count <= ALL_PAIRS { turn + 1 } else { 1 << (turn / 2) };
        let backward = count > ALL_PAIRS && turn % 2 == 1;
        if !std::mem::replace(&mut self.sorted, true) {
            self.members.sort_unstable();
        }
        let own = self.members.partition_point(|&item| item < self.item) as u64;
        self.partners = turn + 1;
        self.partner = (distance < count).then(|| {
            let step = if backward { count - distance } else { distance };
            self.members[((own + step) % count) as usize]
        });
        self.partner.is_some()
    }

    /// One of the current group.
    pub fn member(&self, item: u64) -> WorkItem {
        self.work_item(self.id.unwrap_or(0), item)
    }

    pub fn author(&self, record: Record) -> WorkItem {
        let (phase, item) = self.clock.phase_and_item(record);
        let run = &self.runs[self.runs.partition_point(|run| run.first_phase <= phase).max(1) - 1];
        let index = (phase.saturating_sub(run.first_phase) / run.phases).min(run.groups - 1);
        self.work_item(run.first_group + index, item)
    }

    fn work_item(&self, group: u64, item: u64) -> WorkItem {
        let NdRange { dims, offset, local, .. } = self.range;
        let (group, item) = (split(group, self.range.groups()), split(item, local));
        let global = std::array::from_fn(|dim| offset[dim] + group[dim] * local[dim] + item[dim]);
        let [global_id, local_id, group_id] =
            [global, item, group].map(|id: [u64; 3]| id[..dims as usize].to_vec());
        WorkItem { global_id, local_id, group_id }
    }
}

/// A linear id as one for each dimension.
fn split(id: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [id % width, id / width % height, id / width / height]
}
