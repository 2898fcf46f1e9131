//! Shows that no two accesses race: first within a sub-group and within a group, between the same
//! two barriers that order those, and then between groups.
//!
//! Assumes that the obligations on barriers are proved, so that two work-items have passed the same
//! ones. The second gets its own copy of each symbol unless both must agree on it, and in a loop that
//! does not keep them in step they agree on none. Atomics order nothing, which can only add races.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_ir::{MemoryScope, Space};
use heddle_report::ScopeFault;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Prover, Question};
use crate::Stop;
use crate::term::{FALSE, PARTNER, Scope, Symbol, SymbolData, TRUE, Term};
use crate::trace::{Action, FLAGS, Fence, Ids, Nest, Phase, TracedAccess};

/// How many accesses, or pairs of them, go into one question.
pub const BATCH: usize = 8;

/// Accesses can race only if they have one of these in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Interval {
    Start,
    After(usize),
    /// After a barrier on any trip of a loop in which work-items need not keep step.
    AfterSite {
        of: usize,
        site: usize,
    },
}

/// How far apart the two work-items are.
#[derive(Clone, Copy)]
pub struct Distance {
    /// The narrowest scope that is taken to hold both.
    pub common: MemoryScope,
    /// What that says of their ids.
    holds: Term,
}

impl Distance {
    /// The symbols that they agree on.
    fn shared(self) -> Scope {
        if self.common == MemoryScope::Device { Scope::Launch } else { Scope::Group }
    }
}

/// An access as the race check sees it.
struct Party<'a> {
    access: &'a TracedAccess,
    intervals: Vec<(Interval, Term)>,
    /// The symbols of the loop in which the other party may be on another trip.
    loose: Range<u32>,
}

/// Which symbols the two work-items do not share.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Apart {
    shared: Scope,
    loose: [Range<u32>; 2],
}

impl Apart {
    pub fn holds(&self, symbol: Symbol, data: SymbolData) -> bool {
        let is_loose = self.loose.iter().any(|range| range.contains(&symbol.index));
        data.scope > self.shared || (is_loose && data.scope != Scope::Launch)
    }
}

struct Pair<'a> {
    accesses: [&'a TracedAccess; 2],
    distance: Distance,
    apart: Apart,
    /// That they race.
    conflict: Term,
    /// That they write the same value to the same bytes.
    harmless: Term,
}

/// Within a group, what follows the start of a copy is [an obligation](crate::trace::Claim::ClearOfCopy).
/// In a loop whose trips do not keep step, a later access may come from an earlier trip, though.
fn is_ordered_by_a_wait([first, second]: [&Party; 2], distance: Distance) -> bool {
    let [is_first_a_copy, is_second_a_copy] =
        [first, second].map(|it| matches!(it.access.action, Action::Copy { .. }));
    let may_come_before = !first.loose.is_empty() && first.loose == second.loose;
    distance.common < MemoryScope::Device
        && is_first_a_copy
        && (is_second_a_copy || !may_come_before)
}

impl<'a> Prover<'a> {
    pub(super) fn races(&mut self) -> Result<(), Stop> {
        let mut by_object: BTreeMap<usize, Vec<&TracedAccess>> = BTreeMap::new();
        self.trace.accesses.iter().for_each(|it| by_object.entry(it.object).or_default().push(it));
        by_object.retain(|_, accesses| accesses.iter().any(|it| it.action.writes()));
        self.counted = self.counted()?.into();
        for distance in self.distances() {
            for (&object, accesses) in &by_object {
                let is_local = self.trace.objects[object].space == Space::Local;
                if distance.common == MemoryScope::Device && is_local {
                    continue;
                }
                let (mut parties, mut seen) = (Vec::new(), FxHashSet::default());
                for access in accesses {
                    parties.extend(self.party(access, distance)?.filter(|party| {
                        let TracedAccess { action, offset, size, guard, .. } = *party.access;
                        seen.insert((
                            action,
                            offset,
                            size,
                            guard,
                            party.intervals.clone(),
                            party.loose.clone(),
                        ))
                    }));
                }
                for batch in self.pairs(&parties, distance)?.chunks(BATCH) {
                    self.refute_pairs(batch, distance)?;
                }
            }
        }
        Ok(())
    }

    /// The cases into which all pairs of work-items fall. Sub-groups get one only if they matter.
    fn distances(&mut self) -> Vec<Distance> {
        use MemoryScope::{Device, SubGroup, WorkGroup};
        let Ids { local, group, sub_group, .. } = self.ids;
        let [same_item, same_sub_group, same_group] =
            [&local[..], &[sub_group], &group].map(|ids| self.terms.same_ids(ids, PARTNER));
        let is_narrow =
            |it: &TracedAccess| matches!(it.action, Action::Atomic { scope: SubGroup, .. });
        let mut fences = self.trace.barriers.iter().flat_map(|barrier| &barrier.scopes);
        let has_sub_groups =
            self.trace.accesses.iter().any(is_narrow) || fences.any(|it| it.1 == SubGroup);
        self.knows_sub_groups |= has_sub_groups;
        let near = if has_sub_groups { same_sub_group } else { same_item };
        let mut distances = vec![
            Distance { common: SubGroup, holds: self.terms.unless(near, same_item) },
            Distance { common: WorkGroup, holds: self.terms.not(near) },
            Distance { common: Device, holds: self.terms.not(same_group) },
        ];
        distances.retain(|distance| distance.holds != FALSE);
        distances
    }

    /// Whether two accesses of one object race if they overlap and nothing orders them.
    fn conflict(&self, a: &TracedAccess, b: &TracedAccess, distance: Distance) -> bool {
        let are_inclusive = self
            .atomic_scopes([a, b])
            .is_some_and(|scopes| MemoryScope::are_inclusive(scopes, distance.common));
        (a.action.writes() || b.action.writes()) && !are_inclusive
    }

    /// `None` unless both accesses are atomic.
    fn atomic_scopes(&self, accesses: [&TracedAccess; 2]) -> Option<[MemoryScope; 2]> {
        let scope_of = |access: &TracedAccess| {
            let Action::Atomic { scope, .. } = access.action else { return None };
            let is_local = self.trace.objects[access.object].space == Space::Local;
            Some(if is_local { scope.on_local_memory() } else { scope })
        };
        Some([scope_of(accesses[0])?, scope_of(accesses[1])?])
    }

    /// Why two accesses race, if a scope is the cause.
    fn scope_fault(&self, [a, b]: [&TracedAccess; 2], common: MemoryScope) -> Option<ScopeFault> {
        if let Some(scopes) = self.atomic_scopes([a, b]) {
            return Some(ScopeFault::Narrow(scopes[0].min(scopes[1])));
        }
        let flag = self.trace.objects[a.object].fence.filter(|_| common < MemoryScope::Device)?;
        let between = self.trace.barriers.iter().filter(|it| (a.time..b.time).contains(&it.time));
        let fences = between.flat_map(|barrier| &barrier.scopes);
        let too_narrow = fences.filter(|it| it.0 == flag && it.1 < common);
        too_narrow.map(|it| it.1).max().map(ScopeFault::Barrier)
    }

    /// Whether every trip of a loop passes a barrier with this fence.
    fn keeps_step(&mut self, of: usize, fence: usize) -> Result<bool, Stop> {
        let Some(goal) = self.trace.loops[of].always_fenced[fence] else { return Ok(false) };
        if let Some(&known) = self.always_fenced.get(&(of, fence)) {
            return Ok(known);
        }
        let holds = self.refute(|this| (this.failure(goal), vec![]))?.is_none();
        self.always_fenced.insert((of, fence), holds);
        Ok(holds)
    }

    /// The depth of the outermost loop in which work-items need not keep step.
    pub(super) fn first_loose(&mut self, nest: &Nest, fence: usize) -> Result<Option<usize>, Stop> {
        for (depth, trip) in nest.iter().enumerate() {
            if !self.keeps_step(trip.of, fence)? {
                return Ok(Some(depth));
            }
        }
        Ok(None)
    }

    /// `None` for an access that another one stands for.
    fn party(
        &mut self,
        access: &'a TracedAccess,
        distance: Distance,
    ) -> Result<Option<Party<'a>>, Stop> {
        let (shared, level) =
            (distance.shared(), usize::from(distance.common == MemoryScope::SubGroup));
        let fence = level * FLAGS + self.trace.objects[access.object].fence.expect("it is shared");
        let depth =
            if shared == Scope::Launch { Some(0) } else { self.first_loose(&access.nest, fence)? };
        let loose = depth.map_or(&[][..], |depth| &access.nest[depth..]);
        if loose.iter().any(|trip| trip.is_previous) {
            return Ok(None);
        }
        if shared == Scope::Launch {
            return Ok(Some(Party {
                access,
                intervals: vec![(Interval::Start, TRUE)],
                loose: 0..0,
            }));
        }
        let intervals = self.intervals(&access.phases[level], access.guard, fence)?;
        let loose = loose.first().map_or(0..0, |trip| self.trace.loops[trip.of].symbols.clone());
        Ok(Some(Party { access, intervals, loose }))
    }

    /// Each interval in which a point may lie, with the condition for that.
    pub(super) fn intervals(
        &mut self,
        phase: &Phase,
        guard: Term,
        fence: usize,
    ) -> Result<Vec<(Interval, Term)>, Stop> {
        let (mut intervals, mut open, mut seen) = (Vec::new(), phase.clone(), Vec::new());
        while let Some((last, when)) = open.pop() {
            if seen.contains(&(last, when)) || self.terms.and(&[when, guard]) == FALSE {
                continue;
            }
            seen.push((last, when));
            match last {
                Fence::Start => intervals.push((Interval::Start, when)),
                Fence::Barrier(index) => {
                    let barrier = &self.trace.barriers[index];
                    let interval = self.first_loose(&barrier.nest, fence)?.map_or(
                        Interval::After(index),
                        |depth| Interval::AfterSite {
                            of: barrier.nest[depth].of,
                            site: barrier.site,
                        },
                    );
                    intervals.push((interval, when));
                }
                // The arbitrary trip has the same accesses before its first barrier.
                Fence::Before(of) if self.keeps_step(of, fence)? => {}
                Fence::Before(of) => {
                    open.extend(self.trace.loops[of].fences[fence].iter().map(|&it| (it, when)))
                }
            }
        }
        Ok(intervals)
    }

    /// The pairs that arithmetic alone does not settle.
    fn pairs(&mut self, parties: &[Party<'a>], distance: Distance) -> Result<Vec<Pair<'a>>, Stop> {
        let (mut pairs, mut seen) = (Vec::new(), FxHashSet::default());
        let mut renamed: FxHashMap<(Term, Apart), Term> = FxHashMap::default();
        let (shared, distinct) = (distance.shared(), distance.holds);
        for (index, first) in parties.iter().enumerate() {
            for second in &parties[index..] {
                let (a, b) = (first.access, second.access);
                if !self.conflict(a, b, distance) || is_ordered_by_a_wait([first, second], distance)
                {
                    continue;
                }
                self.mind_deadline()?;
                let apart = Apart { shared, loose: [first.loose.clone(), second.loose.clone()] };
                let mut theirs = |this: &mut Self, term: Term| {
                    let entry = renamed.entry((term, apart.clone()));
                    *entry.or_insert_with(|| this.partner(term, |it, data| apart.holds(it, data)))
                };
                let mut together = Vec::new();
                for &(interval, when) in &first.intervals {
                    for &(_, also) in second.intervals.iter().filter(|it| it.0 == interval) {
                        let also = theirs(self, also);
                        together.push(self.terms.and(&[when, also]));
                    }
                }
                if together.is_empty() {
                    continue;
                }
                let offset = theirs(self, b.offset);
                let overlap = self.terms.overlap((a.offset, a.size), (offset, b.size));
                if overlap == FALSE {
                    continue;
                }
                let mut harmless = FALSE;
                if let (Action::Write(Some(x)), Action::Write(Some(y))) = (a.action, b.action)
                    && a.size == b.size
                    && !self.options.same_value_races
                {
                    let y = theirs(self, y);
                    let equal = [self.terms.equal(x, y), self.terms.equal(a.offset, offset)];
                    harmless = self.terms.and(&equal);
                }
                let parts =
                    [distinct, a.guard, theirs(self, b.guard), self.terms.or(&together), overlap];
                let conflict = self.terms.and(&parts);
                // A later pair with the same terms knows all that this one does.
                let key = (conflict, harmless, apart.clone());
                if self.terms.unless(conflict, harmless) != FALSE && seen.insert(key) {
                    pairs.push(Pair { accesses: [a, b], distance, apart, conflict, harmless });
                }
            }
        }
        Ok(pairs)
    }

    /// That the pair conflicts, given what both work-items know. `values` excuses equal writes.
    fn race(&mut self, pair: &Pair, values: bool) -> Term {
        let harmless = if values { pair.harmless } else { FALSE };
        let race = self.terms.unless(pair.conflict, harmless);
        let known = pair.accesses.map(|access| self.own_facts(access.time, &[race]));
        let known = self.known_to_both(known, |it, data| pair.apart.holds(it, data));
        let question = self.terms.and(&[known, race]);
        let (tickets, counters) = self.ticket_facts(question, &pair.apart, pair.distance);
        self.counters.extend(counters);
        self.terms.and(&[question, tickets])
    }

    fn any_race(&mut self, pairs: &[Pair], values: bool) -> Question {
        let races: Vec<Term> = pairs.iter().map(|pair| self.race(pair, values)).collect();
        (self.terms.join(&races), vec![])
    }

    fn refute_pairs(&mut self, pairs: &[Pair], distance: Distance) -> Result<(), Stop> {
        if self.refute(|this| this.any_race(pairs, false))?.is_none() {
            return Ok(());
        }
        for pair in pairs {
            if pairs.len() > 1 && self.refute(|this| (this.race(pair, false), vec![]))?.is_none() {
                continue;
            }
            let model = self.counterexample(|this| {
                let mut wanted = this.witnesses(PARTNER, distance.shared());
                wanted.push(pair.accesses[0].offset);
                (this.race(pair, true), wanted)
            })?;
            if let Some(model) = model {
                let cause = self.scope_fault(pair.accesses, distance.common);
                return Err(self.report_race(pair.accesses, cause, &model));
            }
        }
        Ok(())
    }
}
