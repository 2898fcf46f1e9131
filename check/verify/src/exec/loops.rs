//! Loops: unrolled if they end soon, and otherwise cut down to one arbitrary trip.
//!
//! Each work-item of a race has a trip of its own, so no invariant about accesses is needed. If the
//! loop has a barrier the two keep step, and the trip before is run too, since its end and the
//! start of the next lie between the same barriers.
//!
//! Every real trip is an instance of the arbitrary one, since the [shape](super::shape) makes arbitrary
//! whatever a trip may change. Keeping step is an obligation. That the loop ends is not: the arbitrary
//! trip is taken as the last from then on, and the prover asks whether any launch can meet that.

use std::collections::BTreeMap;

use heddle_ir::{Loc, Op, Value, edit};

use super::shape::Header;
use super::{Arrival, Exec, Val};
use crate::Stop;
use crate::flatten::{Opaque, opaque};
use crate::term::{FALSE, Term};
use crate::trace::{Claim, FENCES, Fact, Fence, Loop, Reason, Trip};

/// How a loop is entered.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub id: usize,
    pub path: Term,
    pub args: &'a [Val],
    pub steps: &'a [Option<Term>],
}

/// The path and the arguments of the edges back to the header, and the edges out.
pub type Outcome = (Term, Vec<Val>, Vec<Arrival>);

impl Exec<'_> {
    pub(super) fn whole_loop(
        &mut self,
        id: usize,
        path: Term,
        args: &[Val],
    ) -> Result<Vec<Arrival>, Stop> {
        self.expect_no_waiting()?;
        if self.statement.is_some() {
            return Err(self.unsupported("a loop within an annotation"));
        }
        let outer = std::mem::take(&mut self.invariants);
        let exits = if self.probing {
            self.probe(id, path, args)?.0
        } else if let Some(exits) = self.unroll(id, path, args)? {
            exits
        } else {
            let before = self.checkpoint();
            self.probing = true;
            let steps = self.probe(id, path, args)?.1;
            self.probing = false;
            self.undo(before);
            self.cut(Entry { id, path, args, steps: &steps })?
        };
        self.invariants = outer;
        Ok(self.leave(path, exits))
    }

    pub(super) fn trip(&mut self, id: usize, path: Term, args: &[Val]) -> Result<Outcome, Stop> {
        let header = self.subject.flow.loops[id].header;
        let edges = self.region(Some(id), header, path, args)?;
        self.expect_no_waiting()?;
        let (back, exits): (Vec<Arrival>, _) =
            edges.into_iter().partition(|edge| edge.to == header);
        let (path, args) = self.meet(&back);
        Ok((path, args, exits))
    }

    fn unroll(
        &mut self,
        id: usize,
        mut path: Term,
        args: &[Val],
    ) -> Result<Option<Vec<Arrival>>, Stop> {
        if self.shapes[id].is_long {
            return Ok(None);
        }
        let (before, limit) = (self.checkpoint(), self.steps + self.unrolling.steps);
        let (mut args, mut exits) = (args.to_vec(), Vec::new());
        // A last run of the header finds that the loop is over.
        for _ in 0..=self.unrolling.trips {
            let more;
            (path, args, more) = self.trip(id, path, &args)?;
            exits.extend(more);
            if path == FALSE {
                return Ok(Some(exits));
            }
            if self.steps > limit || exits.len() > 64 {
                break;
            }
        }
        self.shapes[id].is_long = true;
        self.undo(before);
        Ok(None)
    }

    fn cut(&mut self, entry: Entry) -> Result<Vec<Arrival>, Stop> {
        let (of, first_symbol) = (self.trace.loops.len(), self.terms.next_symbol());
        let (count, has_barrier) = (self.trip_count(entry.id), self.shapes[entry.id].has_barrier);
        let (always_fenced, fences) = Default::default();
        self.trace.loops.push(Loop { count, symbols: 0..0, always_fenced, fences });
        let loc = self.find_in_loop(entry.id, |_| true).unwrap_or(self.loc);
        let mut previous = None;
        if has_barrier {
            self.require_in_step(entry.id, entry.path);
            previous = Some(self.previous_trip(entry, of, count)?);
        }
        let header = self.header(entry.id, entry.path, entry.args, entry.steps, count);
        if let Some((path, args)) = previous {
            self.link(entry, &header, path, &args);
        }
        let (back, _, exits) =
            self.arbitrary_trip(entry, &header, Trip { of, is_previous: false })?;
        if has_barrier {
            self.require_in_step(entry.id, back);
        }
        let paths: Vec<Term> = exits.iter().map(|exit| exit.path).collect();
        let left = self.terms.join(&paths);
        let goal = self.goal(entry.path, left);
        self.loc = loc;
        self.note_assumption(Reason::LoopEnds, entry.path, left);
        let mut about = self.links(goal.term);
        about.retain(|&symbol| symbol >= first_symbol);
        self.trace.facts.push(Fact { since: goal.time, term: goal.term, about, guess: None });
        self.trace.loops[of].symbols = first_symbol..self.terms.next_symbol();
        Ok(exits)
    }

    /// The place of the loop's first instruction of some kind.
    fn find_in_loop(&self, id: usize, is_wanted: impl Fn(Op) -> bool) -> Option<Loc> {
        let func = &self.subject.func;
        let mut insts = edit::insts(func, &self.subject.flow.loops[id].blocks);
        insts.find(|&it| is_wanted(func.op(it))).map(|it| func.values[it].loc)
    }

    /// Requires that a condition of a loop with barriers is the same throughout the group.
    fn require_in_step(&mut self, id: usize, condition: Term) {
        let is_for_group = |op: Op| match op {
            Op::Call(callee) => matches!(
                opaque(self.subject.module, callee),
                Some(Opaque::Copy | Opaque::Collective)
            ),
            _ => op == Op::Barrier,
        };
        let (claim, loc) = match self.find_in_loop(id, is_for_group) {
            Some(loc) => (Claim::Uniform, Some(loc)),
            None => (Claim::InStep, self.find_in_loop(id, |op| matches!(op, Op::SubGroup(_)))),
        };
        self.loc = loc.unwrap_or(self.loc);
        self.require(claim, condition, false);
    }

    fn arbitrary_trip(
        &mut self,
        entry: Entry,
        header: &Header,
        trip: Trip,
    ) -> Result<Outcome, Stop> {
        let start = self.tick();
        self.nest.push(trip);
        self.invariants.clear();
        let copies = self.copies.clone();
        let outcome = self.trip(entry.id, entry.path, &header.args)?;
        self.end_trip_with_copies(copies, outcome.0);
        self.nest.pop();
        // The probe knows other things of memory than this run, and so may have seen other objects.
        for (now, next) in header.args.iter().zip(&outcome.1) {
            if let Some((now, next)) = now.base.zip(next.base)
                && !self.objects_of(next).is_subset(&self.objects_of(now))
            {
                return Err(self.unsupported("a pointer whose object is not known"));
            }
        }
        self.guess_invariants(entry, header, start, &outcome);
        Ok(outcome)
    }

    /// Runs the trip before trip `count`, and leaves the phases as they are at the start of that
    /// one. Gives the path and the arguments with which it ends.
    fn previous_trip(
        &mut self,
        entry: Entry,
        of: usize,
        count: Term,
    ) -> Result<(Term, Vec<Val>), Stop> {
        let (before, entry_phases) = (self.checkpoint(), self.phases.clone());
        let zero = self.terms.constant(64, 0);
        let is_later = self.terms.differ(count, zero);
        let path = self.terms.and(&[entry.path, is_later]);
        let fenced = self.shapes[entry.id].fences;
        let fences = || (0..FENCES).filter(|&fence| fenced[fence]);
        fences().for_each(|fence| self.phases[fence] = vec![(Fence::Before(of), path)]);
        let own_count = self.trip_count(entry.id);
        let header = self.header(entry.id, path, entry.args, entry.steps, own_count);
        let (back, args, _) =
            self.arbitrary_trip(Entry { path, ..entry }, &header, Trip { of, is_previous: true })?;
        for fence in fences() {
            let mut phase = std::mem::take(&mut self.phases[fence]);
            phase.retain(|last| self.terms.and(&[last.1, back]) != FALSE);
            let open: Vec<Term> =
                phase.iter().filter(|it| matches!(it.0, Fence::Before(_))).map(|it| it.1).collect();
            let open = self.terms.or(&open);
            let closed = self.terms.not(open);
            self.trace.loops[of].always_fenced[fence] = Some(self.goal(back, closed));
            phase.extend(
                entry_phases[fence]
                    .iter()
                    .map(|&(last, when)| (last, self.terms.unless(when, path))),
            );
            phase.retain(|last| last.1 != FALSE);
            self.trace.loops[of].fences[fence] =
                phase.iter().chain(&entry_phases[fence]).map(|it| it.0).collect();
            self.phases[fence] = phase;
        }
        self.undo_memory(&before);
        let next = self.terms.offset(own_count, 1);
        let follows = self.terms.equal(count, next);
        let continued = self.terms.and(&[follows, back]);
        self.learn_about(count, path, continued);
        Ok((path, args))
    }

    fn learn_about(&mut self, subject: Term, premise: Term, conclusion: Term) {
        let (goal, about) = (self.goal(premise, conclusion), self.links(subject));
        self.trace.facts.push(Fact { since: goal.time, term: goal.term, about, guess: None });
    }

    /// States that a trip starts with the values of the entry, or if `later` with `previous`.
    fn link(&mut self, entry: Entry, header: &Header, later: Term, previous: &[Val]) {
        let is_later = self.terms.given(entry.path, later);
        for (index, (now, &last)) in header.args.iter().zip(previous).enumerate() {
            let source = self.choose(is_later, last, entry.args[index]);
            let own = entry
                .steps
                .get(index)
                .is_none_or(Option::is_none)
                .then_some((now.term, source.term));
            for (now, source) in own.into_iter().chain(now.base.zip(source.base)) {
                let equal = self.terms.equal(now, source);
                self.learn_about(now, entry.path, equal);
            }
        }
    }

    /// Sets the loop's results, and gives one arrival for each edge out. Their paths add up to
    /// `path`, which is right if the loop ends.
    fn leave(&mut self, mut path: Term, exits: Vec<Arrival>) -> Vec<Arrival> {
        let mut results: BTreeMap<Value, (Vec<Term>, Vec<Val>)> = BTreeMap::new();
        let mut edges: BTreeMap<_, Vec<Arrival>> = BTreeMap::new();
        for exit in exits {
            for &(value, val) in &exit.results {
                let cases = results.entry(value).or_default();
                cases.0.push(exit.path);
                cases.1.push(val);
            }
            edges.entry((exit.from, exit.to)).or_default().push(exit);
        }
        for (value, (paths, values)) in results {
            self.values[value] = Some(self.merge(&paths, &values));
        }
        let count = edges.len();
        let arrivals = edges.into_iter().enumerate().map(|(index, ((from, to), exits))| {
            let (own, args) = self.meet(&exits);
            let own = if index + 1 == count { path } else { self.terms.and(&[path, own]) };
            path = self.terms.unless(path, own);
            Arrival { from, to, path: own, args, results: vec![] }
        });
        arrivals.collect()
    }
}
