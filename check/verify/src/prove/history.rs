//! Proves the annotations that speak of the accesses so far, as `__write_implies` does.
//!
//! They need not be inductive, since each is put to every access that can come before it. One from
//! an earlier trip of a loop gets a copy of that loop's symbols. No other proof uses them.

use heddle_ir::Space;

use super::Prover;
use super::race::BATCH;
use crate::Stop;
use crate::term::{FALSE, OTHER, PARTNER, Scope, TRUE, Term};
use crate::trace::{Action, Goal, History, Pick, Time, TracedAccess};

/// One way in which an access can come before an annotation.
struct Case {
    time: Time,
    guard: Term,
    offset: Term,
    /// The loop of which it has its own trip.
    copied: Option<usize>,
    /// That it is on record at the annotation. Its own symbols are on the pick's side already.
    counts: Term,
}

fn side_of(pick: usize) -> u8 {
    PARTNER * (1 + pick as u8)
}

impl Prover<'_> {
    pub(super) fn history(&mut self, history: &History) -> Result<(), Stop> {
        let mut cases = Vec::new();
        for (index, pick) in history.picks.iter().enumerate() {
            cases.push(self.cases(history, pick, side_of(index))?);
        }
        // The cases of the first pick are put in its place, which lets arithmetic settle most.
        let firsts: Vec<Option<&Case>> = cases[0].iter().map(Some).chain([None]).collect();
        for batch in firsts.chunks(BATCH) {
            let model = self.counterexample(|this| {
                let failures: Vec<Term> =
                    batch.iter().map(|&first| this.breach(history, first, &cases)).collect();
                (this.terms.join(&failures), this.witnesses(OTHER, Scope::Launch))
            })?;
            if let Some(model) = model {
                return Err(self.report_obligation(&history.obligation, false, &model));
            }
        }
        Ok(())
    }

    /// That the annotation fails if its first pick is `first`.
    fn breach(&mut self, history: &History, first: Option<&Case>, cases: &[Vec<Case>]) -> Term {
        let (Goal { time, term }, pick) = (history.obligation.goal, history.picks[0]);
        let (mut premises, mut values) = (vec![], vec![(pick.happened, FALSE)]);
        if let Some(case) = first {
            let (occurs, offset) = self.occurrence(case, side_of(0));
            premises.push(occurs);
            values = vec![(pick.happened, TRUE), (pick.offset, offset)];
        }
        let term = self.terms.substitute(term, &values);
        if term == TRUE {
            return FALSE;
        }
        for (index, pick) in history.picks.iter().enumerate().skip(1) {
            let ways = cases[index].iter().map(|case| {
                let (occurs, offset) = self.occurrence(case, side_of(index));
                let is_there = self.terms.equal(pick.offset, offset);
                self.terms.and(&[occurs, is_there])
            });
            let ways: Vec<Term> = ways.collect();
            let any = self.terms.or(&ways);
            premises.push(self.terms.implies(pick.happened, any));
        }
        let premise = self.terms.and(&premises);
        let term = self.terms.implies(premise, term);
        self.failure(Goal { time, term })
    }

    /// That a case comes about, with what was known then; and the offset of its access.
    fn occurrence(&mut self, case: &Case, side: u8) -> (Term, Term) {
        let known = self.own_facts(case.time, &[case.guard, case.offset, case.counts]);
        let [known, guard, offset] =
            [known, case.guard, case.offset].map(|it| self.copy(it, case.copied, side));
        (self.terms.and(&[known, guard, case.counts]), offset)
    }

    /// A term on another trip of a loop.
    pub(super) fn copy(&mut self, term: Term, of: Option<usize>, side: u8) -> Term {
        let Some(own) = of.map(|of| &self.trace.loops[of].symbols) else { return term };
        self.terms.rename(term, |it, data| {
            let moves = own.contains(&it.index) && data.scope != Scope::Launch;
            if moves { it.side | side } else { it.side }
        })
    }

    fn cases(&mut self, history: &History, pick: &Pick, side: u8) -> Result<Vec<Case>, Stop> {
        let (trace, mut cases) = (self.trace, Vec::new());
        let object = &trace.objects[pick.object];
        let fence = object.fence.expect("it is shared");
        // A barrier clears the record only for a work-item of the same group.
        let together = match object.space {
            _ if history.phases.is_none() => FALSE,
            Space::Local => TRUE,
            _ => self.terms.same_ids(&self.ids.group, OTHER),
        };
        let apart = self.terms.not(together);
        let here = match &history.phases {
            Some(phases) => self.intervals(&phases[fence], TRUE, fence)?,
            None => vec![],
        };
        let is_picked = |access: &&TracedAccess| {
            let writes = matches!(access.action, Action::Write(_));
            let is_plain = writes || access.action == Action::Read;
            access.object == pick.object && is_plain && writes == pick.writes
        };
        for access in trace.accesses.iter().filter(is_picked) {
            self.mind_deadline()?;
            let TracedAccess { time, guard, offset, .. } = *access;
            for (copied, earlier) in self.trips(history, access, 0, side) {
                let counts = self.terms.and(&[earlier, apart]);
                cases.push(Case { time, guard, offset, copied, counts });
            }
            if together == FALSE {
                continue;
            }
            let loose = self.first_loose(&access.nest, fence)?.unwrap_or(access.nest.len());
            let there = self.intervals(&access.phases[0], guard, fence)?;
            for (copied, earlier) in self.trips(history, access, loose, side) {
                let mut unfenced = Vec::new();
                for &(interval, when) in &there {
                    let when = self.copy(when, copied, side);
                    let alike = here.iter().filter(|it| it.0 == interval);
                    unfenced.extend(alike.map(|it| self.terms.and(&[when, it.1])));
                }
                let unfenced = self.terms.or(&unfenced);
                let counts = self.terms.and(&[earlier, together, unfenced]);
                cases.push(Case { time, guard, offset, copied, counts });
            }
        }
        cases.retain(|case| case.counts != FALSE);
        Ok(cases)
    }

    /// The loops of which an access can be on a trip of its own, each with the condition that this
    /// one comes before the annotation. The outermost `in_step` loops are taken as they stand.
    fn trips(
        &mut self,
        history: &History,
        access: &TracedAccess,
        in_step: usize,
        side: u8,
    ) -> Vec<(Option<usize>, Term)> {
        if access.nest[in_step..].iter().any(|trip| trip.is_previous) {
            return vec![];
        }
        let common = access.nest.iter().zip(&history.nest).take_while(|(a, b)| a == b).count();
        let mut earlier = |depth: usize, is_over: bool| {
            let of = access.nest[depth].of;
            let count = self.trace.loops[of].count;
            let (then, limit) =
                (self.copy(count, Some(of), side), self.terms.offset(count, is_over.into()));
            (Some(of), self.terms.less(then, limit, false))
        };
        let mut trips: Vec<(Option<usize>, Term)> =
            (in_step..common).map(|depth| earlier(depth, false)).collect();
        if access.time < history.obligation.goal.time {
            let depth = common.max(in_step);
            trips.push(if depth < access.nest.len() { earlier(depth, true) } else { (None, TRUE) });
        }
        trips
    }
}
