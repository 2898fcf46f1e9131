//! Discharges a trace: its obligations, its races, then what it says of its accesses.
//!
//! A question may use the facts from before its time, so proofs rest on each other without a cycle.
//! Leaving a fact out can only add counterexamples. A question that times out proves nothing.

mod history;
mod houdini;
mod race;
mod report;
mod shrink;
mod tickets;
mod vacuity;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use self::houdini::Status;
use self::tickets::Counted;
use crate::exec::Subject;
use crate::solver::{Answer, Solver};
use crate::term::{FALSE, OTHER, PARTNER, Scope, Symbol, SymbolData, TRUE, Term, Terms};
use crate::trace::{Claim, Goal, Ids, Obligation, Time, Trace};
use crate::{Options, Remark, Stop, TIMED_OUT};

/// The most time for a question in which lemmas stand for the products.
const LEMMAS_PATIENCE: Duration = Duration::from_secs(20);

struct Prover<'a> {
    subject: &'a Subject<'a>,
    trace: &'a Trace,
    options: &'a Options,
    terms: Terms,
    ids: Ids,
    solver: &'a mut Solver,
    deadline: Instant,
    /// By guess.
    status: Vec<Status>,
    /// For each symbol the facts about it, and under `None` those that always matter.
    index: FxHashMap<Option<u32>, Vec<usize>>,
    /// The guesses that could bear on the question being built, and have not been tried.
    untried: BTreeSet<usize>,
    impossible: FxHashSet<Term>,
    /// By loop and fence.
    always_fenced: FxHashMap<(usize, usize), bool>,
    counted: Rc<[Counted<'a>]>,
    /// The objects that are taken to be counters which do not go around.
    counters: BTreeSet<usize>,
    /// The size of a sub-group bears on the proof.
    knows_sub_groups: bool,
}

/// A formula that should have no model, and the terms whose values tell about one.
type Question = (Term, Vec<Term>);

/// `race_freedom` carries that part of the proof, as what it assumes, from one trace of a kernel to
/// the next. A proof comes with its warnings.
pub fn run(
    subject: &Subject,
    terms: Terms,
    trace: &Trace,
    options: &Options,
    solver: &mut Solver,
    deadline: Instant,
    race_freedom: &mut Option<Vec<String>>,
) -> Result<Vec<Remark>, Stop> {
    let mut prover = Prover::new(subject, terms, trace, options, solver, deadline);
    match prover.prove(race_freedom) {
        Ok(()) => prover.examine_proof(),
        Err(Stop::Verdict(verdict)) => {
            prover.examine_annotations()?;
            Err(Stop::Verdict(verdict))
        }
        Err(error) => Err(error),
    }
}

/// Fails if no launch meets what the annotations of a trace assume.
pub fn examine_annotations(
    subject: &Subject,
    terms: Terms,
    trace: &Trace,
    options: &Options,
    solver: &mut Solver,
) -> Result<(), Stop> {
    Prover::new(subject, terms, trace, options, solver, Instant::now()).examine_annotations()
}

impl<'a> Prover<'a> {
    fn new(
        subject: &'a Subject,
        terms: Terms,
        trace: &'a Trace,
        options: &'a Options,
        solver: &'a mut Solver,
        deadline: Instant,
    ) -> Self {
        let mut index: FxHashMap<Option<u32>, Vec<usize>> = FxHashMap::default();
        for (number, fact) in trace.facts.iter().enumerate() {
            for key in
                fact.about.iter().copied().map(Some).chain(fact.about.is_empty().then_some(None))
            {
                index.entry(key).or_default().push(number);
            }
        }
        Self {
            subject,
            trace,
            options,
            terms,
            ids: trace.ids.expect("a run sets them"),
            solver,
            deadline,
            status: vec![Status::Untried; trace.guesses.len()],
            index,
            untried: BTreeSet::new(),
            impossible: FxHashSet::from_iter([FALSE]),
            always_fenced: FxHashMap::default(),
            counted: Rc::default(),
            counters: BTreeSet::new(),
            knows_sub_groups: trace.knows_sub_groups,
        }
    }

    fn prove(&mut self, race_freedom: &mut Option<Vec<String>>) -> Result<(), Stop> {
        let trace = self.trace;
        trace.obligations.iter().try_for_each(|obligation| self.discharge(obligation))?;
        if race_freedom.is_none() {
            self.races()?;
            *race_freedom = Some(self.assumptions());
        }
        trace.histories.iter().try_for_each(|history| self.history(history))
    }

    /// Those that not every proof makes, each to follow "assuming that".
    fn assumptions(&self) -> Vec<String> {
        let size = self.subject.sub_group_size;
        let sub_groups =
            self.knows_sub_groups.then(|| format!("a sub-group has {size} work-items"));
        let counter = |&object: &usize| {
            format!(
                "the counter '{}' does not go all the way around",
                self.trace.objects[object].name
            )
        };
        sub_groups.into_iter().chain(self.counters.iter().map(counter)).collect()
    }

    fn mind_deadline(&self) -> Result<(), Stop> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(TIMED_OUT) }
    }

    fn check(&mut self, formula: Term, wanted: &[Term], until: Instant) -> Result<Answer, Stop> {
        if self.impossible.contains(&formula) {
            return Ok(Answer::Impossible);
        }
        if formula == TRUE && wanted.is_empty() {
            return Ok(Answer::Possible(vec![]));
        }
        self.mind_deadline()?;
        let answer = match self.is_impossible_by_lemmas(formula, until)? {
            true => Answer::Impossible,
            false => self.solver.check(&self.terms, formula, wanted, until)?,
        };
        if let Answer::Impossible = answer {
            self.impossible.insert(formula);
        }
        Ok(answer)
    }

    fn is_impossible_by_lemmas(&mut self, formula: Term, until: Instant) -> Result<bool, Stop> {
        let Some(weaker) = self.terms.without_products(formula) else { return Ok(false) };
        let share = until.saturating_duration_since(Instant::now()) / 2;
        let until = Instant::now() + share.min(LEMMAS_PATIENCE);
        Ok(matches!(self.solver.check(&self.terms, weaker, &[], until)?, Answer::Impossible))
    }

    fn ask(&mut self, formula: Term, wanted: &[Term]) -> Result<Option<Vec<u64>>, Stop> {
        match self.check(formula, wanted, self.deadline)? {
            Answer::Impossible => Ok(None),
            Answer::Possible(values) => Ok(Some(values)),
            Answer::Unknown => Err(TIMED_OUT),
        }
    }

    /// Asks a question, and if it has a model asks again with the invariants that bear on it.
    fn refute(
        &mut self,
        question: impl Fn(&mut Self) -> Question,
    ) -> Result<Option<Vec<u64>>, Stop> {
        loop {
            self.untried.clear();
            let (formula, wanted) = question(self);
            if self.untried.is_empty() {
                return self.ask(formula, &wanted);
            }
            if let Answer::Impossible = self.check(formula, &[], self.soon())? {
                return Ok(None);
            }
            self.settle_guesses()?;
        }
    }

    /// The facts from before `time` that bear on `terms`.
    fn facts(&mut self, time: Time, terms: &[Term]) -> Vec<Term> {
        let (mut seen, mut chosen) = (FxHashSet::default(), BTreeSet::new());
        let (mut keys, mut fresh) = (vec![None], terms.to_vec());
        while !fresh.is_empty() {
            let symbols = self.terms.symbols_of(&std::mem::take(&mut fresh));
            keys.extend(symbols.into_iter().map(|it| Some(it.index)).filter(|&it| seen.insert(it)));
            for &number in keys.drain(..).filter_map(|key| self.index.get(&key)).flatten() {
                let fact = &self.trace.facts[number];
                match fact.guess.map(|guess| (guess, self.status[guess])) {
                    _ if fact.since >= time => {}
                    Some((guess, Status::Untried)) => _ = self.untried.insert(guess),
                    Some((_, Status::Dropped)) => {}
                    _ => fresh.extend(chosen.insert(number).then_some(fact.term)),
                }
            }
        }
        chosen.into_iter().map(|number| self.trace.facts[number].term).collect()
    }

    /// Leaves out the facts about anything of the other work-item but its ids. The rest hold
    /// whichever work-item that is.
    fn own_facts(&mut self, time: Time, terms: &[Term]) -> Term {
        let mut facts = self.facts(time, terms);
        let is_own = |it: &Symbol| it.side == 0 || self.terms.data(*it).is_id;
        facts.retain(|&fact| self.terms.symbols_of(&[fact]).iter().all(is_own));
        self.terms.and(&facts)
    }

    /// That a goal fails in spite of what is known.
    fn failure(&mut self, goal: Goal) -> Term {
        let facts = self.facts(goal.time, &[goal.term]);
        let known = self.terms.and(&facts);
        self.terms.unless(known, goal.term)
    }

    /// A term of the second work-item, which has its own copy of the symbols that are `apart`.
    fn partner(&mut self, term: Term, apart: impl Fn(Symbol, SymbolData) -> bool) -> Term {
        self.terms.rename(term, |it, data| {
            if apart(it, data) || it.side == OTHER { it.side | PARTNER } else { it.side }
        })
    }

    /// What the first and the second work-item know, each with the other one as its "other".
    fn known_to_both(
        &mut self,
        [first, second]: [Term; 2],
        apart: impl Fn(Symbol, SymbolData) -> bool,
    ) -> Term {
        let side = |it: Symbol, data: SymbolData| if apart(it, data) { PARTNER } else { 0 };
        let first =
            self.terms.rename(first, |it, data| if it.side == OTHER { side(it, data) } else { 0 });
        let second =
            self.terms.rename(second, |it, data| if it.side == OTHER { 0 } else { side(it, data) });
        self.terms.and(&[first, second])
    }

    fn discharge(&mut self, obligation: &Obligation) -> Result<(), Stop> {
        if matches!(obligation.claim, Claim::Within(_)) && !self.options.bounds {
            return Ok(());
        }
        let Goal { time, term } = obligation.goal;
        let has_other = self.terms.symbols_of(&[term]).iter().any(|it| it.side == OTHER);
        let model = self.counterexample(|this| match obligation.claim {
            Claim::Uniform | Claim::SameCopy | Claim::UniformInSubGroup | Claim::InStep => {
                let apart = |_: Symbol, data: SymbolData| data.scope == Scope::Item;
                let (known, theirs) = (this.own_facts(time, &[term]), this.partner(term, apart));
                let is_near = match obligation.claim {
                    Claim::UniformInSubGroup => this.terms.same_ids(&[this.ids.sub_group], PARTNER),
                    _ => TRUE,
                };
                let parts = [
                    this.known_to_both([known; 2], apart),
                    is_near,
                    this.terms.unless(term, theirs),
                ];
                (this.terms.and(&parts), this.witnesses(PARTNER, Scope::Group))
            }
            _ if obligation.in_step && has_other => {
                let known = this.own_facts(time, &[term]);
                let (together, theirs) = (
                    this.terms.same_ids(&this.ids.group, OTHER),
                    this.terms.swap(known, Scope::Group),
                );
                let parts = [this.terms.implies(together, theirs), this.failure(obligation.goal)];
                (this.terms.and(&parts), this.witnesses(OTHER, Scope::Launch))
            }
            _ => (this.failure(obligation.goal), this.witnesses(OTHER, Scope::Launch)),
        })?;
        model.map_or(Ok(()), |model| Err(self.report_obligation(obligation, has_other, &model)))
    }
}
