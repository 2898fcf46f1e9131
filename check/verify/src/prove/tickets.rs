//! Counters that hand out slots: two additions to one of them get ranges that do not overlap.
//!
//! That holds while the counter is only added to, by amounts that are not negative, and goes less
//! than once around. The last is assumed, and the verdict says so. A counter may also be set by a
//! plain store. One between the two additions would race with one of them, which is reported, unless
//! barriers order it. So with such stores, two work-items of a group must be between the same barriers.

use heddle_ir::{MemoryScope, Space};

use super::Prover;
use super::race::{Apart, Distance, Interval};
use crate::Stop;
use crate::term::{FALSE, PARTNER, TRUE, Term};
use crate::trace::{Action, FLAGS, Goal, Ticket};

/// An addition to a counter.
pub struct Counted<'a> {
    ticket: &'a Ticket,
    /// If the counter is also stored to: each interval in which it may lie, with the condition.
    intervals: Option<Vec<(Interval, Term)>>,
}

impl<'a> Prover<'a> {
    pub(super) fn counted(&mut self) -> Result<Vec<Counted<'a>>, Stop> {
        let (trace, mut counted) = (self.trace, Vec::new());
        let mut objects: Vec<usize> =
            trace.tickets.iter().map(|it| trace.accesses[it.access].object).collect();
        objects.sort_unstable();
        objects.dedup();
        for object in objects {
            let tickets: Vec<&Ticket> = trace
                .tickets
                .iter()
                .filter(|it| trace.accesses[it.access].object == object)
                .collect();
            let actions =
                || trace.accesses.iter().filter(|it| it.object == object).map(|it| it.action);
            let updates =
                actions().filter(|it| matches!(it, Action::Atomic { writes: true, .. })).count();
            let size = |ticket: &Ticket| trace.accesses[ticket.access].size;
            if updates > tickets.len()
                || tickets.iter().any(|it| size(it) != size(tickets[0]))
                || !self.only_rises(&tickets)?
            {
                continue;
            }
            let is_stored_to = actions().filter(|it| it.writes()).count() > updates;
            for ticket in tickets {
                let (access, fence) = (
                    &trace.accesses[ticket.access],
                    trace.objects[object].fence.expect("it is shared"),
                );
                // What orders a sub-group may put a store between two of its additions.
                let intervals = is_stored_to
                    .then(|| self.intervals(&access.phases[1], access.guard, FLAGS + fence));
                counted.push(Counted { ticket, intervals: intervals.transpose()? });
            }
        }
        Ok(counted)
    }

    fn only_rises(&mut self, tickets: &[&Ticket]) -> Result<bool, Stop> {
        for ticket in tickets {
            let access = &self.trace.accesses[ticket.access];
            let zero = self.terms.constant(self.terms.width(ticket.amount), 0);
            let rises = self.terms.at_most(zero, ticket.amount, true);
            let goal = Goal { time: access.time, term: self.terms.implies(access.guard, rises) };
            if goal.term != TRUE && self.refute(|this| (this.failure(goal), vec![]))?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What holds of the additions whose results a question about two work-items mentions. Also gives
    /// the counters that it speaks of.
    pub(super) fn ticket_facts(
        &mut self,
        question: Term,
        apart: &Apart,
        distance: Distance,
    ) -> (Term, Vec<usize>) {
        let (counted, trace) = (self.counted.clone(), self.trace);
        if counted.is_empty() {
            return (TRUE, vec![]);
        }
        let symbols = self.terms.symbols_of(&[question]);
        let [own, theirs] = [0, PARTNER].map(|side| {
            let is_mentioned = |it: &&Counted| {
                let result = self.terms.as_symbol(it.ticket.result).expect("it is fresh");
                symbols.iter().any(|it| (it.index, it.side) == (result.index, side))
            };
            counted.iter().filter(is_mentioned).collect::<Vec<&Counted>>()
        });
        let (mut facts, mut counters) = (Vec::new(), Vec::new());
        for (first, second) in own.iter().flat_map(|&a| theirs.iter().map(move |&b| (a, b))) {
            let [a, b] = [first, second].map(|it| &trace.accesses[it.ticket.access]);
            let is_in_one_group = distance.common < MemoryScope::Device;
            if a.object != b.object
                || !is_in_one_group && trace.objects[a.object].space == Space::Local
            {
                continue;
            }
            let is_uninterrupted =
                if is_in_one_group { self.in_one_interval(first, second, apart) } else { TRUE };
            let [guard, offset, amount, result] =
                [b.guard, b.offset, second.ticket.amount, second.ticket.result]
                    .map(|term| self.partner(term, |it, data| apart.holds(it, data)));
            let premises = [a.guard, guard, self.terms.equal(a.offset, offset), is_uninterrupted];
            let gaps = [
                self.terms.sub(result, first.ticket.result),
                self.terms.sub(first.ticket.result, result),
            ];
            let conclusions = [
                self.terms.at_most(first.ticket.amount, gaps[0], false),
                self.terms.at_most(amount, gaps[1], false),
            ];
            // An addition of nothing may see the same value as another.
            let zero = self.terms.constant(self.terms.width(amount), 0);
            let takes = [first.ticket.amount, amount].map(|it| self.terms.differ(it, zero));
            let (premise, conclusion) =
                (self.terms.and(&[&premises[..], &takes].concat()), self.terms.and(&conclusions));
            facts.push(self.terms.implies(premise, conclusion));
            counters.push(a.object);
        }
        (self.terms.and(&facts), counters)
    }

    /// That no store can come between two additions by work-items of one group.
    fn in_one_interval(&mut self, first: &Counted, second: &Counted, apart: &Apart) -> Term {
        let (Some(own), Some(theirs)) = (&first.intervals, &second.intervals) else { return TRUE };
        let mut ways = vec![FALSE];
        for &(interval, when) in own {
            // A barrier in a loop is the same one only if the two are on the same trip.
            let nest = match interval {
                Interval::Start => &[][..],
                Interval::After(barrier) => &self.trace.barriers[barrier].nest,
                Interval::AfterSite { .. } => continue,
            };
            let mut counts = nest
                .iter()
                .filter_map(|trip| self.terms.as_symbol(self.trace.loops[trip.of].count));
            if counts.any(|count| apart.holds(count, self.terms.data(count))) {
                continue;
            }
            for &(_, also) in theirs.iter().filter(|it| it.0 == interval) {
                let also = self.partner(also, |it, data| apart.holds(it, data));
                ways.push(self.terms.and(&[when, also]));
            }
        }
        self.terms.or(&ways)
    }
}
