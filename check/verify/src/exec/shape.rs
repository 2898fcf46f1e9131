//! Finds out what a loop changes, by running its body on arbitrary values until nothing new shows.
//!
//! It is an induction over trips: if a trip that starts in the shape ends in it, all do. A value is
//! shared by the group only if it is so on entry and after a trip, and a step is used only if it holds
//! no symbol that arose in the loop.

use std::collections::{BTreeMap, BTreeSet};

use super::group::AsyncCopy;
use super::memory::Event;
use super::{Arrival, Exec, Val};
use crate::Stop;
use crate::term::{Scope, Symbol, TRUE, Term};
use crate::trace::{FENCES, Phase};

/// It starts optimistic, and only grows.
#[derive(Clone, Default, PartialEq)]
pub struct Shape {
    /// The parameters of the header that differ among work-items on the same trip.
    varying: BTreeSet<usize>,
    /// The objects of each parameter that is a pointer.
    bases: BTreeMap<usize, BTreeSet<usize>>,
    /// The objects that change, and whether work-items may see them differently at the header.
    changed: BTreeMap<usize, bool>,
    /// Work-items may leave on different trips.
    diverges: bool,
    /// Or anything else that the whole group must reach.
    pub has_barrier: bool,
    pub fences: [bool; FENCES],
    /// Unrolling it has failed.
    pub is_long: bool,
}

/// The state at the start of an arbitrary trip.
pub struct Header {
    /// The number of trips so far.
    pub count: Term,
    pub args: Vec<Val>,
    /// The first symbol that is its own.
    pub first_symbol: u32,
    /// Each object that the loop changes, with its contents and the length of its log before.
    pub contents: Vec<(usize, Symbol, usize)>,
}

/// What to undo after a trial.
pub struct Checkpoint {
    lengths: [usize; 9],
    copies: Vec<AsyncCopy>,
    logs: Vec<usize>,
    phases: [Phase; FENCES],
    invariants: usize,
}

impl Exec<'_> {
    pub(super) fn checkpoint(&self) -> Checkpoint {
        let t = &self.trace;
        Checkpoint {
            lengths: [
                t.facts.len(),
                t.guesses.len(),
                t.loops.len(),
                t.barriers.len(),
                t.accesses.len(),
                t.obligations.len(),
                t.histories.len(),
                t.assumptions.len(),
                t.tickets.len(),
            ],
            copies: self.copies.clone(),
            logs: self.memory.iter().map(Vec::len).collect(),
            phases: self.phases.clone(),
            invariants: self.invariants.len(),
        }
    }

    pub(super) fn undo_memory(&mut self, checkpoint: &Checkpoint) {
        self.memory
            .iter_mut()
            .zip(&checkpoint.logs)
            .for_each(|(log, &length)| log.truncate(length));
        self.copies = checkpoint.copies.clone();
    }

    pub(super) fn undo(&mut self, checkpoint: Checkpoint) {
        self.undo_memory(&checkpoint);
        let [
            facts,
            guesses,
            loops,
            barriers,
            accesses,
            obligations,
            histories,
            assumptions,
            tickets,
        ] = checkpoint.lengths;
        self.trace.facts.truncate(facts);
        self.trace.guesses.truncate(guesses);
        self.trace.loops.truncate(loops);
        self.trace.barriers.truncate(barriers);
        self.trace.accesses.truncate(accesses);
        self.trace.obligations.truncate(obligations);
        self.trace.histories.truncate(histories);
        self.trace.assumptions.truncate(assumptions);
        self.trace.tickets.truncate(tickets);
        self.invariants.truncate(checkpoint.invariants);
        self.phases = checkpoint.phases;
    }

    /// The narrowest scope of what a trip of the loop has in common.
    pub(super) fn trip_scope(&self, id: usize) -> Scope {
        // That a loop with a barrier does not diverge is an obligation.
        if self.shapes[id].diverges && !self.shapes[id].has_barrier {
            Scope::Item
        } else {
            Scope::Group
        }
    }

    pub(super) fn trip_count(&mut self, id: usize) -> Term {
        let data = crate::term::SymbolData {
            scope: self.trip_scope(id),
            most: Some((1 << 62) - 1),
            is_id: false,
        };
        let symbol = self.terms.declare(data);
        self.terms.apply(symbol, 64, &[])
    }

    /// A parameter that has a step gets a closed form, and any other a symbol.
    pub(super) fn header(
        &mut self,
        id: usize,
        path: Term,
        initial: &[Val],
        steps: &[Option<Term>],
        count: Term,
    ) -> Header {
        let (shape, common) = (self.shapes[id].clone(), self.trip_scope(id));
        let first_symbol = self.terms.next_symbol();
        let args = initial.iter().enumerate().map(|(index, start)| {
            let scope = if shape.varying.contains(&index) { Scope::Item } else { common };
            let width = self.terms.width(start.term);
            let term = match steps.get(index).copied().flatten() {
                Some(step) => {
                    let count = self.terms.resize(count, width, false);
                    let distance = self.terms.binary(crate::term::Binary::Mul, count, step);
                    self.terms.add(start.term, distance)
                }
                None => self.terms.fresh(scope, width),
            };
            let objects = shape.bases.get(&index).into_iter().flatten();
            let bases: Vec<Term> =
                objects.map(|&object| self.terms.constant(32, object as u64)).collect();
            let base = bases.into_iter().reduce(|rest, base| {
                let choice = self.terms.fresh(scope, 1);
                self.terms.ite(choice, base, rest)
            });
            Val { term, base }
        });
        let args = args.collect();
        let contents = shape.changed.iter().map(|(&object, &varies)| {
            let before = self.memory[object].len();
            (object, self.reset(object, path, if varies { Scope::Item } else { common }), before)
        });
        Header { count, args, first_symbol, contents: contents.collect() }
    }

    /// Whether the whole group sees the same contents after `events` of the object's log.
    fn is_settled(&mut self, object: usize, events: usize, path: Term) -> bool {
        let Event::Reset { guard, contents } = self.memory[object][events - 1] else {
            return false;
        };
        self.terms.data(contents).scope != Scope::Item && self.terms.given(path, guard) == TRUE
    }

    fn widen(&self, shape: &mut Shape, args: &[Val]) {
        for (index, arg) in args.iter().enumerate() {
            if [arg.term].iter().chain(&arg.base).any(|&it| self.terms.scope(it) == Scope::Item) {
                shape.varying.insert(index);
            }
            if let Some(base) = arg.base {
                shape.bases.entry(index).or_default().extend(self.objects_of(base));
            }
        }
    }

    /// Leaves the state as after an arbitrary last trip. Gives the edges out, and for each
    /// parameter the amount by which every trip changes it, if there is one.
    pub(super) fn probe(
        &mut self,
        id: usize,
        path: Term,
        initial: &[Val],
    ) -> Result<(Vec<Arrival>, Vec<Option<Term>>), Stop> {
        let mut shape = self.shapes[id].clone();
        self.widen(&mut shape, initial);
        loop {
            self.shapes[id] = shape.clone();
            let (before, meetings) = (self.checkpoint(), self.meetings);
            let count = self.trip_count(id);
            let header = self.header(id, path, initial, &[], count);
            let (back, next, exits) = self.trip(id, path, &header.args)?;
            self.widen(&mut shape, &next);
            for edge in exits.iter().map(|exit| exit.path).chain([back]) {
                let condition = self.terms.given(path, edge);
                shape.diverges |= self.terms.scope(condition) == Scope::Item;
            }
            for (object, &length) in before.logs.iter().enumerate() {
                let now = self.memory[object].len();
                if now > length {
                    let settled =
                        self.is_settled(object, length, path) && self.is_settled(object, now, back);
                    *shape.changed.entry(object).or_default() |= !settled;
                }
            }
            shape.has_barrier |=
                self.trace.barriers.len() > before.lengths[3] || self.meetings > meetings;
            (0..FENCES).for_each(|it| shape.fences[it] |= self.phases[it] != before.phases[it]);
            if shape == self.shapes[id] {
                let steps = header
                    .args
                    .iter()
                    .zip(&next)
                    .map(|(now, next)| self.step(&header, now.term, next.term));
                return Ok((exits, steps.collect()));
            }
            self.undo(before);
        }
    }

    fn step(&mut self, header: &Header, now: Term, next: Term) -> Option<Term> {
        let step = (self.terms.width(now) > 1).then(|| self.terms.sub(next, now))?;
        self.links(step).iter().all(|&symbol| symbol < header.first_symbol).then_some(step)
    }
}
