//! Finds the races on memory that sub-groups order on their own, or that has atomics of a narrow
//! scope. There a few of the strongest accesses do not stand for all, so each granule has a list.
//!
//! Two accesses are *alike* if they have one kind and one scope. An access leaves the list, or
//! never joins it, only if whatever races with it later also races with a like one that stays:
//!
//! - One from another group stands for all, since nothing to come is ordered after it, and a scope
//!   that reaches it reaches everyone.
//! - An access stands for those that happen before it, as that order is transitive.
//! - Two unordered ones stand for a third in the narrowest scope that holds all three, if no
//!   narrower scope holds those two. Any later work-item is as far from one of them as from the
//!   third, and a barrier that orders both before it orders the third too.
//!
//! So a list holds at most three like accesses.

use heddle_ir::MemoryScope;
use rustc_hash::FxHashMap;

use super::{Clock, Kind, Record};
use crate::instrument::Site;
use crate::layout::record::CROWDED;
use crate::shadow::allocate::{self, Advise};

pub struct Scoped {
    /// Whether other groups see the memory.
    global: bool,
    shift: u32,
    /// By granule, its only record, or else `CROWDED` if it has a list.
    cells: Box<[u64]>,
    lists: FxHashMap<usize, Vec<Record>>,
    /// Saves an allocation for each access.
    spare: Vec<Record>,
}

impl Scoped {
    /// `None` if memory runs out.
    pub fn new(size: usize, granule: u8, global: bool, advise: Advise) -> Option<Self> {
        let cells = allocate::zeroed(size.div_ceil(granule.into()), advise)?;
        let (lists, spare) = Default::default();
        Some(Self { global, shift: granule.ilog2(), cells, lists, spare })
    }

    /// Notes an access, and gives one that it races with.
    pub fn access(
        &mut self,
        clock: &Clock,
        sites: &[Site],
        at: usize,
        size: usize,
        new: Record,
    ) -> Option<Record> {
        let (access, mut found) = (Incoming { clock, sites, global: self.global, new }, None);
        for granule in at >> self.shift..=(at + size - 1) >> self.shift {
            let cell = &mut self.cells[granule];
            if *cell == CROWDED {
                let list = self.lists.entry(granule).or_default();
                found = found.or(access.race(list));
                access.join(list);
                continue;
            }
            self.spare.clear();
            self.spare.extend((*cell != 0).then_some(Record(*cell)));
            found = found.or(access.race(&self.spare));
            access.join(&mut self.spare);
            if let [only] = self.spare[..] {
                *cell = only.0;
            } else {
                *cell = CROWDED;
                self.lists.insert(granule, self.spare.clone());
            }
        }
        found
    }
}

/// The present access.
struct Incoming<'a> {
    clock: &'a Clock,
    sites: &'a [Site],
    global: bool,
    new: Record,
}

impl Incoming<'_> {
    fn scope(&self, record: Record) -> MemoryScope {
        let scope = self.sites[record.site()].scope;
        if self.global { scope } else { scope.on_local_memory() }
    }

    fn is_alike(&self, old: Record) -> bool {
        old.kind() == self.new.kind() && self.scope(old) == self.scope(self.new)
    }

    fn conflicts_with(&self, old: Record) -> bool {
        let kinds = [old.kind(), self.new.kind()];
        if kinds.iter().all(|kind| kind.is_atomic()) && kinds.contains(&Kind::Atomic) {
            let scopes = [self.scope(old), self.scope(self.new)];
            return !MemoryScope::are_inclusive(scopes, self.clock.common_scope(old));
        }
        kinds[0].conflicts_with(kinds[1])
    }

    /// Of several races, one with a write may be the mildest: the values may be the same.
    fn race(&self, list: &[Record]) -> Option<Record> {
        let races =
            |old: &Record| self.conflicts_with(*old) && !self.clock.precedes(*old, self.global);
        list.iter().copied().filter(races).min_by_key(|old| old.kind())
    }

    fn join(&self, list: &mut Vec<Record>) {
        let Self { clock, global, new, .. } = *self;
        let is_write = new.kind() == Kind::Write;
        list.retain(|&old| !((is_write || self.is_alike(old)) && clock.precedes(old, global)));
        let (mut near, mut far) = (0, None);
        for &old in list.iter().filter(|&&old| self.is_alike(old)) {
            match clock.common_scope(old) {
                MemoryScope::SubGroup => near += 1,
                MemoryScope::WorkGroup if far.is_none_or(|it| it == clock.sub_group(old)) => {
                    far = Some(clock.sub_group(old));
                }
                // It is from another group, or from a second other sub-group.
                _ => return,
            }
        }
        if near < 2 && !(near == 1 && far.is_some()) {
            list.push(new);
        }
    }
}
