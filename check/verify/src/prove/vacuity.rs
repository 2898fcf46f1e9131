//! Looks for assumptions that nothing meets, from which anything could be proved.
//!
//! An assumption is a `__requires`, an `__assume`, or that a loop ends. There are two questions:
//!
//! - Does some input let *all* work-items meet all of them? If a few chosen work-items cannot, the
//!   launch cannot. The choice starts with the first and the last, and takes in each one that fails
//!   on the arguments that the solver offers.
//! - For each one in a branch, is there such an input among those that lead to it? No input leads to
//!   dead code, so that is never in question.
//!
//! Both complain only when the solver shows a formula impossible that every real launch would
//! satisfy. So a time-out, or a symbol that is left arbitrary, can only lose a complaint.

use std::time::Instant;

use heddle_ir::Loc;
use heddle_report::Place;
use rustc_hash::FxHashMap;

use super::Prover;
use super::report::IDS;
use crate::solver::Answer;
use crate::term::{OTHER, PARTNER, Scope, Symbol, TRUE, Term};
use crate::trace::{Assumption, Reason};
use crate::{Error, Remark, Stop};

/// How many work-items may be added to the first choice.
const MAX_ROUNDS: usize = 256;

/// A work-item's local ids, then its group ids.
type Item = [u64; IDS];

/// The work-items that stand for the launch.
struct Sample {
    /// Each with one that is its "other".
    pairs: Vec<[Item; 2]>,
    /// What each has in place of the symbols that it does not share with all.
    symbols: FxHashMap<(Symbol, Item), Symbol>,
}

impl Prover<'_> {
    /// For a trace that is not proved, whose facts may therefore be false.
    pub(super) fn examine_annotations(&mut self) -> Result<(), Stop> {
        self.deadline = Instant::now() + self.options.patience();
        let stated = self.trace.assumptions.iter().filter(|it| it.reason != Reason::LoopEnds);
        self.require_a_launch(&stated.collect::<Vec<&Assumption>>(), false)
    }

    /// Gives the warnings.
    pub(super) fn examine_proof(&mut self) -> Result<Vec<Remark>, Stop> {
        self.deadline = Instant::now() + self.options.patience();
        let all: Vec<&Assumption> = self.trace.assumptions.iter().collect();
        self.require_a_launch(&all, true)?;

        // Unrolling and inlining make copies, of which one that is met is enough.
        let mut places: Vec<Vec<&Assumption>> = Vec::new();
        for assumption in all {
            let is_same =
                |it: &Assumption| (it.loc, it.reason) == (assumption.loc, assumption.reason);
            match places.iter_mut().find(|copies| is_same(copies[0])) {
                Some(copies) => copies.push(assumption),
                None => places.push(vec![assumption]),
            }
        }
        let (mut warnings, mut sample, mut all_meet) = (Vec::new(), self.first_sample(), TRUE);
        for copies in places {
            let Assumption { reason, loc, .. } = *copies[0];
            let (all_meet_earlier, demand) = (all_meet, self.demand(&copies, false));
            let all_meet_this = self.for_sample(demand, &mut sample);
            all_meet = self.terms.and(&[all_meet_earlier, all_meet_this]);
            // An assumption that guards nothing just rules out the inputs that lead to it.
            let matters =
                reason == Reason::LoopEnds || copies.iter().any(|it| self.guards_code(it));
            if !matters || !self.is_never_met(&copies, [all_meet_earlier, all_meet])? {
                continue;
            }
            if reason != Reason::LoopEnds {
                return Err(self.vacuous(loc, "no input that leads here meets this assumption of"));
            }
            let text = "nothing is proved of the inputs that reach this endless loop of";
            warnings.push(self.remark(loc, text));
        }
        Ok(warnings)
    }

    /// The text reads well before "kernel 'k'".
    fn remark(&self, loc: Loc, text: &str) -> Remark {
        let message = format!("{text} kernel '{}'", self.subject.kernel.name);
        Remark { message, place: Place::of(self.subject.module, loc) }
    }

    fn vacuous(&self, loc: Loc, text: &str) -> Stop {
        Stop::Error(Error::Vacuous(self.remark(loc, text)))
    }

    /// A hard question leaves time for the next.
    fn inquire(&mut self, formula: Term, wanted: &[Term]) -> Result<Answer, Stop> {
        let now = Instant::now();
        match self.check(formula, wanted, now + self.deadline.saturating_duration_since(now) / 2) {
            Err(Stop::Verdict(_)) => Ok(Answer::Unknown),
            answer => answer,
        }
    }

    /// Whether the proof has anything to show that comes after it, and only there.
    fn guards_code(&mut self, assumption: &Assumption) -> bool {
        let trace = self.trace;
        let accesses = trace.accesses.iter().map(|it| (it.time, it.guard));
        let mut points: Vec<_> = accesses.collect();
        for obligation in &trace.obligations {
            let goal = obligation.goal;
            points.extend([(goal.time, goal.term), (goal.time, self.terms.not(goal.term))]);
        }
        points.into_iter().any(|(time, guard)| {
            time > assumption.time && self.terms.given(guard, assumption.path) == TRUE
        })
    }

    /// Whether some input leads to an assumption, but none that meets it. `before` says that the
    /// sample meets the earlier ones, and `after` that it meets this one too.
    fn is_never_met(
        &mut self,
        copies: &[&Assumption],
        [before, after]: [Term; 2],
    ) -> Result<bool, Stop> {
        if copies.iter().all(|copy| copy.path == TRUE) {
            // Every work-item gets there, so the first question has covered it.
            return Ok(false);
        }
        let (mut reached, mut met) = (Vec::new(), Vec::new());
        for &&Assumption { path, condition, time, .. } in copies {
            let known = self.own_facts(time, &[path, condition]);
            reached.push(self.terms.and(&[before, known, path]));
            met.push(self.terms.and(&[after, known, path, condition]));
        }
        let (reached, met) = (self.terms.or(&reached), self.terms.or(&met));
        Ok(matches!(self.inquire(met, &[])?, Answer::Impossible)
            && matches!(self.inquire(reached, &[])?, Answer::Possible(_)))
    }

    /// Fails if no input lets all work-items meet these, which are in the order of their times.
    fn require_a_launch(&mut self, all: &[&Assumption], use_facts: bool) -> Result<(), Stop> {
        let mut sample = self.first_sample();
        let demand = self.demand(all, use_facts);
        if demand == TRUE || !self.defeats_a_sample(demand, &mut sample)? {
            return Ok(());
        }
        // The one to blame ends the shortest start of the list that is known to be impossible.
        let (mut possible, mut impossible) = (0, all.len());
        while impossible - possible > 1 {
            let middle = possible.midpoint(impossible);
            let demand = self.demand(&all[..middle], use_facts);
            let formula = self.for_sample(demand, &mut sample);
            match self.inquire(formula, &[])? {
                Answer::Impossible => impossible = middle,
                _ => possible = middle,
            }
        }
        let Assumption { reason, loc, .. } = *all[impossible - 1];
        let text = match reason {
            Reason::Requires => "no launch of this size meets the preconditions of",
            Reason::Assume => "no launch of this size meets the assumptions of",
            Reason::LoopEnds => "on every input, some work-item never leaves this loop of",
        };
        Err(self.vacuous(loc, text))
    }

    /// What the assumptions ask of each work-item.
    fn demand(&mut self, assumptions: &[&Assumption], use_facts: bool) -> Term {
        let mut parts = Vec::new();
        for &assumption in assumptions {
            let holds = self.terms.implies(assumption.path, assumption.condition);
            parts.extend([holds, self.on_first_trip(holds, assumption)]);
        }
        if let Some(last) = assumptions.last().filter(|_| use_facts) {
            parts.push(self.own_facts(last.time, &parts));
        }
        let all = self.terms.and(&parts);
        self.terms.implies(self.ids.exists, all)
    }

    /// The solver may pick the arbitrary trip of a loop to suit it, but the first is always made.
    fn on_first_trip(&mut self, term: Term, assumption: &Assumption) -> Term {
        let loops = &self.trace.loops;
        let Some(outermost) = assumption.nest.first() else { return term };
        let zero = self.terms.constant(64, 0);
        let counts: Vec<(Term, Term)> =
            assumption.nest.iter().map(|trip| (loops[trip.of].count, zero)).collect();
        let term = self.terms.substitute(term, &counts);
        self.copy(term, Some(outermost.of), PARTNER)
    }

    /// The first two work-items, the last of the first group, and the last of all.
    fn first_sample(&self) -> Sample {
        let launch = self.subject.launch;
        let sizes = [launch.local_size, launch.num_groups].concat();
        let last: Item = std::array::from_fn(|index| sizes[index] - 1);
        let (mut second, mut last_of_group) = ([0; IDS], last);
        if let Some(index) = last.iter().position(|&id| id > 0) {
            second[index] = 1;
        }
        last_of_group[launch.local_size.len()..].fill(0);
        let items = [[0; IDS], second, last_of_group, last];
        let pairs = items.iter().flat_map(|&own| items.map(|other| [own, other])).collect();
        Sample { pairs, symbols: FxHashMap::default() }
    }

    /// Adds work-items to the sample until it cannot meet the demand, and tells whether it got there.
    fn defeats_a_sample(&mut self, demand: Term, sample: &mut Sample) -> Result<bool, Stop> {
        let arguments: Vec<Term> = self.trace.arguments.iter().map(|it| it.1).collect();
        // Only of a part that ids and arguments settle can the solver tell who fails it.
        let mut settled = self.terms.conjuncts(demand);
        settled.retain(|&part| {
            let is_argument =
                |it: Symbol| arguments.iter().any(|&arg| self.terms.as_symbol(arg) == Some(it));
            let symbols = self.terms.symbols_of(&[part]);
            symbols.into_iter().all(|it| self.terms.data(it).is_id || is_argument(it))
        });
        let settled = self.terms.and(&settled);
        let (mut formula, ids) =
            (self.for_sample(demand, sample), self.witnesses(OTHER, Scope::Launch));
        for _ in 0..MAX_ROUNDS {
            let values = match self.inquire(formula, &arguments)? {
                Answer::Impossible => return Ok(true),
                Answer::Unknown => break,
                Answer::Possible(values) => values,
            };
            let mut offered = Vec::new();
            for (&argument, bits) in arguments.iter().zip(values) {
                offered.push((argument, self.terms.constant(self.terms.width(argument), bits)));
            }
            let holds = self.terms.substitute(settled, &offered);
            let fails = self.terms.not(holds);
            let Answer::Possible(model) = self.inquire(fails, &ids)? else { break };
            let pair = [0, IDS].map(|start| std::array::from_fn(|index| model[start + index]));
            sample.pairs.push(pair);
            let added = self.instance(demand, pair, &mut sample.symbols);
            formula = self.terms.and(&[formula, added]);
        }
        Ok(false)
    }

    fn for_sample(&mut self, demand: Term, sample: &mut Sample) -> Term {
        let mut instances = Vec::new();
        for &pair in &sample.pairs {
            instances.push(self.instance(demand, pair, &mut sample.symbols));
        }
        self.terms.and(&instances)
    }

    /// A term for a given work-item and a given other one.
    fn instance(
        &mut self,
        term: Term,
        pair: [Item; 2],
        symbols: &mut FxHashMap<(Symbol, Item), Symbol>,
    ) -> Term {
        let ids = [self.ids.local, self.ids.group].concat();
        self.terms.rewrite(term, |terms, symbol, width, args| {
            let mut item = pair[usize::from(symbol.side & OTHER != 0)];
            let (symbol, data) =
                (Symbol { side: symbol.side & !OTHER, ..symbol }, terms.data(symbol));
            if let Some(index) = ids.iter().position(|&id| terms.as_symbol(id) == Some(symbol)) {
                return Some(terms.constant(width, item[index]));
            }
            match data.scope {
                Scope::Launch => return None,
                Scope::Group => item[..self.ids.local.len()].fill(0),
                Scope::Item => {}
            }
            let own = *symbols.entry((symbol, item)).or_insert_with(|| terms.declare(data));
            Some(terms.apply(own, width, args))
        })
    }
}
