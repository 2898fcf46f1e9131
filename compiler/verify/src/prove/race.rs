//! Shows that no two accesses race: first within a group, between the same two barriers, and then
//! between groups.

use std::collections::BTreeMap;
use std::ops::Range;

use heddle_ir::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Prover, Question};
use crate::Stop;
use crate::term::{FALSE, PARTNER, Scope, Symbol, SymbolData, TRUE, Term};
use crate::trace::{Access, Action, Fence, Nest, Phase};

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

/// An access as the race check sees it.
struct Party<'a> {
    access: &'a Access,
    intervals: Vec<(Interval, Term)>,
    /// The symbols of the loop in which the other party may be on another trip.
    loose: Range<u32>,
}

/// Which symbols the two work-items do not share.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Apart {
    shared: Scope,
    loose: [Range<u32>; 2],
}

impl Apart {
    fn holds(&self, symbol: Symbol, data: SymbolData) -> bool {
        let is_loose = self.loose.iter().any(|range| range.contains(&symbol.index));
        data.scope > self.shared || (is_loose && data.scope != Scope::Launch)
    }
}

struct Pair<'a> {
    accesses: [&'a Access; 2],
    apart: Apart,
    /// That they race.
    conflict: Term,
    /// That they write the same value to the same bytes.
    harmless: Term,
}

impl<'a> Prover<'a> {
    pub(super) fn races(&mut self) -> Result<(), Stop> {
        let mut by_object: BTreeMap<usize, Vec<&Access>> = BTreeMap::new();
        self.trace.accesses.iter().for_each(|it| by_object.entry(it.object).or_default().push(it));
        by_object.retain(|_, accesses| accesses.iter().any(|it| it.action != Action::Read));
        for (shared, ids) in [(Scope::Group, self.ids.local), (Scope::Launch, self.ids.group)] {
            let same = self.terms.same_ids(&ids, PARTNER);
            for (&object, accesses) in by_object.iter().filter(|_| same != TRUE) {
                if shared == Scope::Launch && self.trace.objects[object].space == Space::Local {
                    continue;
                }
                let (mut parties, mut seen) = (Vec::new(), FxHashSet::default());
                for access in accesses {
                    parties.extend(self.party(access, shared)?.filter(|party| {
                        let Access { action, offset, size, guard, .. } = *party.access;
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
                for batch in self.pairs(&parties, shared, same)?.chunks(BATCH) {
                    self.refute_pairs(batch, shared)?;
                }
            }
        }
        Ok(())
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
    fn party(&mut self, access: &'a Access, shared: Scope) -> Result<Option<Party<'a>>, Stop> {
        let fence = self.trace.objects[access.object].fence.expect("it is shared");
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
        let intervals = self.intervals(&access.phase, access.guard, fence)?;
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

    /// The pairs that arithmetic alone does not settle. `same` says that the work-items are one.
    fn pairs(
        &mut self,
        parties: &[Party<'a>],
        shared: Scope,
        same: Term,
    ) -> Result<Vec<Pair<'a>>, Stop> {
        let (mut pairs, mut seen) = (Vec::new(), FxHashSet::default());
        let mut renamed: FxHashMap<(Term, Apart), Term> = FxHashMap::default();
        let distinct = self.terms.not(same);
        for (index, first) in parties.iter().enumerate() {
            for second in &parties[index..] {
                let (a, b) = (first.access, second.access);
                if a.action == b.action && matches!(a.action, Action::Read | Action::Atomic) {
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
                    pairs.push(Pair { accesses: [a, b], apart, conflict, harmless });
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
        self.terms.and(&[known, race])
    }

    fn any_race(&mut self, pairs: &[Pair], values: bool) -> Question {
        let races: Vec<Term> = pairs.iter().map(|pair| self.race(pair, values)).collect();
        (self.terms.join(&races), vec![])
    }

    fn refute_pairs(&mut self, pairs: &[Pair], shared: Scope) -> Result<(), Stop> {
        if self.refute(|this| this.any_race(pairs, false))?.is_none() {
            return Ok(());
        }
        for pair in pairs {
            if pairs.len() > 1 && self.refute(|this| (this.race(pair, false), vec![]))?.is_none() {
                continue;
            }
            let model = self.refute(|this| {
                let mut wanted = this.witnesses(PARTNER, shared);
                wanted.push(pair.accesses[0].offset);
                (this.race(pair, true), wanted)
            })?;
            if let Some(model) = model {
                return Err(self.report_race(pair.accesses, &model));
            }
        }
        Ok(())
    }
}
