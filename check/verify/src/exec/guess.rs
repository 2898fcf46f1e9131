//! Guesses the invariants of a loop: bounds, shifts, powers of two, and what the source states.
//!
//! Strides and uniformity need no guess, as they are in the header's terms.
//!
//! A guess may be wrong: it becomes a fact only once it is proved on entry and after a trip.

use super::loops::{Entry, Outcome};
use super::shape::Header;
use super::{Exec, Val};
use crate::term::{Binary, FALSE, Kind, OTHER, Scope, Symbol, TRUE, Term, signed};
use crate::trace::{Fact, Goal, Guess, Time};

impl Exec<'_> {
    /// `start` is the time at which the trip began.
    pub(super) fn guess_invariants(
        &mut self,
        entry: Entry,
        header: &Header,
        start: Time,
        (back, next, _): &Outcome,
    ) {
        let (count, end) = (header.count, self.tick());
        let zero = self.terms.constant(64, 0);
        let following = self.terms.offset(count, 1);
        let on_entry = self.bindings(header, zero, entry.args);
        let after_trip = self.bindings(header, following, next);
        let is_own = |this: &Self, symbol: u32| {
            on_entry
                .iter()
                .any(|it| this.terms.as_symbol(it.0).is_some_and(|it| it.index == symbol))
                || header.contents.iter().any(|it| it.1.index == symbol)
        };
        let mut guesses: Vec<Term> =
            std::mem::take(&mut self.invariants).iter().map(|it| it.term).collect();
        for (index, now) in header.args.iter().enumerate() {
            let (first, next) =
                (entry.args[index].term, next.get(index).map_or(now.term, |it| it.term));
            match entry.steps.get(index).copied().flatten() {
                Some(step) => self.guess_for_counter(count, first, now.term, step, &mut guesses),
                None => self.guess_for_variable(count, first, now.term, next, &mut guesses),
            }
        }
        self.guess_for_pointers(&header.args, &mut guesses);
        guesses.sort_unstable();
        guesses.dedup();
        let keeps_pace = self.keeps_pace(entry, count, *back);
        for guess in guesses {
            let is_others = |it: &Symbol| it.side == OTHER && is_own(self, it.index);
            if !keeps_pace && self.terms.symbols_of(&[guess]).iter().any(is_others) {
                continue;
            }
            let (mut about, term) = (self.links(guess), self.terms.implies(entry.path, guess));
            // What arose during the trip has no meaning at its start.
            if term == TRUE
                || about.iter().any(|&it| it >= header.first_symbol && !is_own(self, it))
            {
                continue;
            }
            about.retain(|&symbol| is_own(self, symbol));
            if about.len() > 1 && !header.contents.iter().any(|it| about.contains(&it.1.index)) {
                about.retain(|&symbol| symbol >= header.first_symbol);
            }
            let first = self.instance(guess, header, &on_entry, entry.path, true);
            let later = self.instance(guess, header, &after_trip, *back, false);
            let (on_entry, after_trip) =
                (Goal { time: start, term: first }, Goal { time: end, term: later });
            self.trace.facts.push(Fact {
                since: start,
                term,
                about,
                guess: Some(self.trace.guesses.len()),
            });
            self.trace.guesses.push(Guess { on_entry, after_trip });
        }
        self.learn_from_earlier_trips(entry.path, header, start, *back);
    }

    /// Whether all work-items of the launch make the same trips, so that the other one can be taken
    /// to be on this one.
    fn keeps_pace(&self, entry: Entry, count: Term, back: Term) -> bool {
        let symbols = self.terms.symbols_of(&[entry.path, back]);
        let is_alone = self.subject.launch.num_groups == [1; 3];
        symbols.into_iter().all(|symbol| match self.terms.data(symbol).scope {
            Scope::Launch => true,
            Scope::Group => is_alone || Some(symbol) == self.terms.as_symbol(count),
            Scope::Item => false,
        }) && self.trip_scope(entry.id) == Scope::Group
    }

    /// The value of each of the header's symbols on trip `count`, which starts with `args`.
    fn bindings(&mut self, header: &Header, count: Term, args: &[Val]) -> Vec<(Term, Term)> {
        let mut pairs = vec![(header.count, count)];
        for (own, arg) in header.args.iter().zip(args) {
            let is_new = |it: Symbol| it.index >= header.first_symbol;
            if self.terms.as_symbol(own.term).is_some_and(is_new) {
                pairs.push((own.term, arg.term));
            }
            // A base is a chain of choices, each of one object.
            let Some((mut chain, base)) = own.base.zip(arg.base) else { continue };
            while let [choice, object, rest] = *self.terms.node(chain).args {
                pairs.push((choice, self.terms.equal(base, object)));
                chain = rest;
            }
        }
        pairs
    }

    /// That a guess holds with these values, in the memory on entry or else in that of now.
    fn instance(
        &mut self,
        guess: Term,
        header: &Header,
        pairs: &[(Term, Term)],
        path: Term,
        on_entry: bool,
    ) -> Term {
        if path == FALSE {
            return TRUE;
        }
        let mut values: Vec<(Symbol, Term)> =
            pairs.iter().filter_map(|it| Some((self.terms.as_symbol(it.0)?, it.1))).collect();
        if self.terms.symbols_of(&[guess]).iter().any(|symbol| symbol.side == OTHER) {
            let others = values
                .clone()
                .into_iter()
                .map(|(it, value)| (Symbol { side: OTHER, ..it }, self.other(value)));
            values.extend(others.collect::<Vec<(Symbol, Term)>>());
        }
        let term = self.replace_symbols(guess, |this, symbol, args, ty| {
            let Some(&(object, _, before)) =
                header.contents.iter().find(|it| it.1.index == symbol.index)
            else {
                return values.iter().find(|it| it.0 == symbol).map(|it| it.1);
            };
            let events = if on_entry { before } else { this.memory[object].len() };
            if symbol.side == 0 {
                return Some(this.contents(object, events, path, args[0], ty).term);
            }
            let together = this.terms.same_ids(&this.ids.group, OTHER);
            let [near, far] = [Scope::Group, Scope::Launch]
                .map(|shared| this.others_contents(object, events, args[0], ty, shared));
            Some(this.terms.ite(together, near, far))
        });
        self.terms.implies(path, term)
    }

    /// The trip before this one, and the first, did not leave the loop.
    fn learn_from_earlier_trips(&mut self, path: Term, header: &Header, since: Time, back: Term) {
        let stays = self.terms.given(path, back);
        let mut parts = self.terms.conjuncts(stays);
        parts.retain(|&part| self.links(part).iter().all(|&it| it < header.first_symbol));
        let (stays, count) = (self.terms.and(&parts), header.count);
        let (zero, last) = (self.terms.constant(64, 0), self.terms.offset(count, -1));
        let stayed = [zero, last].map(|trip| self.terms.substitute(stays, &[(count, trip)]));
        let (is_first, stayed) = (self.terms.equal(count, zero), self.terms.and(&stayed));
        let premise = self.terms.unless(path, is_first);
        let (term, about) = (self.terms.implies(premise, stayed), self.links(count));
        self.trace.facts.push(Fact { since, term, about, guess: None });
    }

    /// That `now`, which is `first + count * step`, has not wrapped.
    fn guess_for_counter(
        &mut self,
        count: Term,
        first: Term,
        now: Term,
        step: Term,
        guesses: &mut Vec<Term>,
    ) {
        let (width, range) = (self.terms.width(now), self.terms.range(step));
        let (low, high) = if range.1 < 0 { (now, first) } else { (first, now) };
        for is_signed in [true, false] {
            guesses.push(self.terms.at_most(low, high, is_signed));
        }
        if let Some(step) = self.terms.as_const(step).filter(|&step| step != 0) {
            let trips = (1 << width) / signed(width, step).abs();
            for trips in [trips - 1, trips / 2].into_iter().filter(|&trips| trips < 1 << 62) {
                let limit = self.terms.constant(64, trips as u64);
                guesses.push(self.terms.at_most(count, limit, false));
            }
        }
    }

    fn guess_for_variable(
        &mut self,
        count: Term,
        first: Term,
        now: Term,
        next: Term,
        guesses: &mut Vec<Term>,
    ) {
        let width = self.terms.width(now);
        guesses.push(self.terms.equal(now, first));
        if width == 1 {
            return;
        }
        let zero = self.terms.constant(width, 0);
        guesses.extend(
            [(zero, now), (first, now), (now, first)].map(|(a, b)| self.terms.at_most(a, b, true)),
        );
        if self.terms.as_const(first).is_some_and(|it| it < 2) {
            let two = self.terms.constant(width, 2);
            guesses.push(self.terms.less(now, two, false));
        }
        let Some((op, bits)) = self.as_shift(now, next) else { return };
        let (most, all) =
            (self.terms.constant(64, width.into()), self.terms.constant(width, width.into()));
        let (is_few, trips) =
            (self.terms.less(count, most, false), self.terms.resize(count, width, false));
        let distance = self.terms.sum(width, 0, &[(trips, bits)]);
        let distance = self.terms.ite(is_few, distance, all);
        let shifted = self.terms.binary(op, first, distance);
        guesses.extend([self.terms.equal(now, shifted), self.terms.differ(now, zero), is_few]);
    }

    /// The shift that takes `now` to `next`, at least where it is not negative.
    fn as_shift(&self, now: Term, next: Term) -> Option<(Binary, u64)> {
        let node = self.terms.node(next);
        let by = node.args.get(1).and_then(|&by| self.terms.as_const(by));
        let log = |factor: u64| factor.is_power_of_two().then(|| factor.ilog2().into());
        match &node.kind {
            _ if node.args.first() != Some(&now) => None,
            Kind::Sum(0, factors) if factors.len() == 1 => Some((Binary::Shl, log(factors[0])?)),
            Kind::Binary(op @ (Binary::LShr | Binary::AShr)) => Some((*op, by?)),
            Kind::Binary(Binary::SDiv) => Some((Binary::LShr, log(by?)?)),
            _ => None,
        }
    }

    /// Pointers that change places stay apart.
    fn guess_for_pointers(&mut self, args: &[Val], guesses: &mut Vec<Term>) {
        let mut bases: Vec<Term> = args.iter().filter_map(|arg| arg.base).collect();
        bases.retain(|&base| self.terms.as_const(base).is_none());
        for (index, &base) in bases.iter().enumerate() {
            guesses.extend(bases[..index].iter().map(|&other| self.terms.differ(base, other)));
        }
    }
}
