//! What releases and acquires order, beyond what barriers do.
//!
//! The histories know nothing of this. A pair of accesses that they take for a race is excused here
//! if the earlier one came before a release that the present work-item knows of.
//!
//! Each atomic cell is a *channel*. A release starts a new phase, so its time tells the accesses
//! before it from those after. To acquire from a channel is to know all its releases so far, and all
//! that their makers knew. Barriers spread knowledge through the group.
//!
//! Wherever this is not exact it takes more to be ordered, so it can hide a race and invent none:
//! any write continues a release sequence, an atomic orders both kinds of memory, and when a table
//! is full everything before some time counts as known. The scope of an atomic is ignored, since two
//! that do not reach each other are a race of their own.

use heddle_ir::MemoryScope;
use heddle_ir::abi::order;
use rustc_hash::FxHashMap;

use super::{Clock, Fences, Record};
use crate::layout::UNSTATED_ORDER;

const MAX_KNOWN_CHANNELS: usize = 64;
const MAX_RELEASES: usize = 1 << 20;
/// How many releases are looked at for one pair of accesses.
const MAX_SEARCH: usize = 1 << 12;

/// An address, and for local memory the start of the group that owns it.
type Channel = (u64, Record);

#[derive(Clone, Default)]
struct Knowledge {
    /// For each channel, the time of the last release that is known. Sorted.
    channels: Vec<(Channel, Record)>,
    all_before: Record,
}

impl Knowledge {
    fn learn(&mut self, channel: Channel, time: Record) {
        match self.channels.binary_search_by_key(&channel, |known| known.0) {
            Ok(index) => self.channels[index].1 = self.channels[index].1.max(time),
            Err(index) => self.channels.insert(index, (channel, time)),
        }
        if self.channels.len() > MAX_KNOWN_CHANNELS {
            let oldest = self.channels.iter().map(|known| known.1).min().unwrap_or_default();
            self.channels.retain(|known| known.1 > oldest);
            self.all_before = self.all_before.max(oldest);
        }
    }

    fn join(&mut self, other: &Self) {
        self.all_before = self.all_before.max(other.all_before);
        for &(channel, time) in &other.channels {
            if time > self.all_before {
                self.learn(channel, time);
            }
        }
    }

    fn has(&self, release: &Release) -> bool {
        let found = self.channels.binary_search_by_key(&release.channel, |known| known.0);
        release.time <= self.all_before
            || found.is_ok_and(|index| release.time <= self.channels[index].1)
    }
}

/// The accesses that a release hands on: those before these times, for local and global memory.
#[derive(Clone, Copy, Default)]
struct Handed {
    own: [Record; 2],
    of_group: [Record; 2],
    /// Only to the same group, as by a fence of that scope.
    is_near: bool,
}

struct Release {
    channel: Channel,
    /// With the work-item that made it.
    time: Record,
    handed: Handed,
}

#[derive(Default)]
pub struct Ordering {
    channels: FxHashMap<Channel, Knowledge>,
    /// By the start of each group that has any, in order.
    releases: Vec<(Record, Vec<Release>)>,
    count: usize,
    // The rest is of the present group.
    /// By work-item, what it has acquired since the last barrier.
    acquired: FxHashMap<u64, Knowledge>,
    shared: Knowledge,
    /// What relaxed atomics have seen, which a fence then acquires.
    glimpsed: Knowledge,
    /// By work-item, what its last fence has prepared for its relaxed atomics to release.
    fenced: FxHashMap<u64, Handed>,
    /// The same for all, if members have passed a fence and then a barrier.
    group_fenced: Option<Handed>,
}

fn acquires(order: u32) -> bool {
    matches!(order, order::ACQUIRE | order::ACQ_REL | order::SEQ_CST)
}

fn releases(order: u32) -> bool {
    matches!(order, order::RELEASE | order::ACQ_REL | order::SEQ_CST)
}

impl Ordering {
    pub fn start_group(&mut self) {
        self.acquired.clear();
        self.fenced.clear();
        (self.shared, self.glimpsed, self.group_fenced) = Default::default();
    }

    /// After the clock has passed it.
    pub fn pass_barrier(&mut self, clock: &Clock) {
        for (_, knowledge) in self.acquired.drain() {
            self.shared.join(&knowledge);
        }
        for (_, fenced) in self.fenced.drain() {
            let handed =
                self.group_fenced.get_or_insert(Handed { is_near: true, ..Handed::default() });
            handed.is_near &= fenced.is_near;
            for space in (0..2).filter(|&space| fenced.own[space] != Record::default()) {
                handed.of_group[space] = clock.now();
            }
        }
    }

    /// `fences` has its flags. Programs count on those of OpenCL C 1.x between groups too, so they
    /// come with the device's scope.
    pub fn fence(
        &mut self,
        clock: &mut Clock,
        item: u64,
        fences: Fences,
        order: u32,
        scope: MemoryScope,
    ) {
        if acquires(order) && !self.glimpsed.channels.is_empty() {
            self.acquired.entry(item).or_default().join(&self.glimpsed);
        }
        if releases(order) && scope > MemoryScope::WorkItem {
            clock.split_phase(item);
            let handed = self.fenced.entry(item).or_default();
            handed.is_near = scope < MemoryScope::Device;
            for space in (0..2).filter(|&space| fences.0[space].is_some()) {
                (handed.own[space], handed.of_group[space]) =
                    (clock.now(), clock.last_barriers()[space]);
            }
        }
    }

    /// After an atomic. One of OpenCL C 1.x acquires, and releases only after a fence.
    pub fn atomic(
        &mut self,
        clock: &mut Clock,
        item: u64,
        (address, is_local): (u64, bool),
        order: u32,
        wrote: bool,
    ) {
        let channel = (address, if is_local { clock.group_start } else { Record::default() });
        if let Some(offered) = self.channels.get(&channel) {
            match acquires(order) || order == UNSTATED_ORDER {
                true => self.acquired.entry(item).or_default().join(offered),
                false => self.glimpsed.join(offered),
            }
        }
        let after_fence = self.fenced.get(&item).copied().or(self.group_fenced);
        if !wrote || !releases(order) && after_fence.is_none() {
            return;
        }
        clock.split_phase(item);
        let time = clock.now();
        let all = Handed { own: [time; 2], of_group: clock.last_barriers(), is_near: false };
        let handed = after_fence.filter(|_| !releases(order)).unwrap_or(all);

        let offered = self.channels.entry(channel).or_default();
        offered.join(&self.shared);
        self.acquired.get(&item).inspect(|own| offered.join(own));
        offered.learn(channel, time);
        if self.count == MAX_RELEASES {
            offered.all_before = time;
            return;
        }
        self.count += 1;
        let release = Release { channel, time, handed };
        match self.releases.last_mut() {
            Some((start, list)) if *start == clock.group_start => list.push(release),
            _ => self.releases.push((clock.group_start, vec![release])),
        }
    }

    /// Whether an earlier access to local or `global` memory happens before what `item` does now.
    pub fn precedes(&self, clock: &Clock, item: u64, access: Record, global: bool) -> bool {
        let known = [Some(&self.shared), self.acquired.get(&item)];
        let known = || known.iter().flatten();
        if known().any(|it| access < it.all_before) {
            return true;
        }
        let groups = &self.releases[..self.releases.partition_point(|group| group.0 <= access)];
        let Some((start, releases)) = groups.last() else { return false };
        let later = &releases[releases.partition_point(|release| release.time <= access)..];
        let (space, is_far) = (usize::from(global), *start != clock.group_start);
        let hands_on = |release: &Release| {
            let Handed { own, of_group, is_near } = release.handed;
            let is_own = clock.same_item(access, release.time) && access < own[space];
            (is_own || access < of_group[space]) && !(is_near && is_far)
        };
        let is_known = |release: &Release| known().any(|it| it.has(release));
        later.iter().take(MAX_SEARCH).any(|release| hands_on(release) && is_known(release))
            || later.get(MAX_SEARCH).is_some_and(is_known)
    }
}
