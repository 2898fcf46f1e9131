//! Annotations.
//!
//! Within one, a load of shared memory is a *peek*: a placeholder, so that a barrier invariant can
//! be read in the memory before its barrier and again in the memory after it.
//!
//! A statement becomes a fact only after its own obligation, so none proves itself. Only `__requires`
//! and `__assume` have none, and they are noted as assumptions. A statement's loads are logged as
//! reads, since this work-item's view of memory is true only where nobody races with it.

use heddle_ir::{Annotation, BinaryOp, Loc, Op, Type, Value};
use heddle_report::Kind;

use super::memory::NULL;
use super::{Exec, Val};
use crate::Stop;
use crate::term::{self, OTHER, Scope, Symbol, TRUE, Term};
use crate::trace::{Action, Claim, Fact, Goal, History, Obligation, Pick, Reason};

/// Each takes a side of the symbols.
const MAX_PICKS: usize = 100;

#[derive(Clone)]
pub struct Statement {
    kind: Annotation,
    path: Term,
    loc: Loc,
    condition: Term,
    ids: Vec<Term>,
    /// The address, size and path of each load.
    pub reads: Vec<(Val, u32, Term)>,
    picks: Vec<Pick>,
    /// That its signed arithmetic does not overflow, if it is assumed.
    is_defined: Term,
    /// The statement in whose operands it stands, as the assumption of `__add_noovfl_int` may.
    outer: Option<Box<Statement>>,
}

/// Whether in such a statement each of two work-items of a group does the loads that its ids address.
fn delegates(kind: Annotation) -> bool {
    matches!(kind, Annotation::BarrierPair | Annotation::Invariant | Annotation::Candidate)
}

impl Exec<'_> {
    pub(super) fn annotation(
        &mut self,
        kind: Annotation,
        ty: Type,
        args: &[Val],
    ) -> Result<Option<Val>, Stop> {
        let (path, loc) = (self.path, self.loc);
        let term = match (kind, &mut self.statement) {
            (Annotation::Begin, statement) => {
                let (ids, reads, picks) = Default::default();
                let (condition, outer) = (TRUE, statement.take().map(Box::new));
                *statement = Some(Statement {
                    kind,
                    path,
                    loc,
                    condition,
                    ids,
                    reads,
                    picks,
                    is_defined: TRUE,
                    outer,
                });
                return Ok(None);
            }
            (_, None) => return Err(self.unsupported("this function outside an annotation")),
            (Annotation::Accesses, _) => self.pick(args[0], args[1].term, ty)?,
            (Annotation::Enabled, Some(statement)) => self.terms.resize(statement.path, 32, false),
            (Annotation::Offset, _) => args[0].term,
            (Annotation::Other, _) => self.other(args[0].term),
            (_, statement) => {
                let ids = args[1..].iter().map(|id| id.term).collect();
                let mut begun = statement.take().expect("it has begun");
                let outer = begun.outer.take();
                self.path = begun.path;
                self.finish(Statement { kind, condition: args[0].term, ids, ..begun })?;
                self.statement = outer.map(|it| *it);
                return Ok(None);
            }
        };
        Ok(Some(term.into()))
    }

    /// In C, a condition whose signed arithmetic overflows has no value. So an input that makes it
    /// overflow does not meet it: `__requires(i + 1 <= n)` rules out the greatest `i`.
    pub(super) fn note_signed(&mut self, result: Value) {
        let (Op::Binary(op), &[a, b]) =
            (self.subject.func.op(result), self.subject.func.args(result))
        else {
            return;
        };
        let [result, a, b] = [result, a, b].map(|it| self.value(it).term);
        let (terms, Some(statement)) = (&mut self.terms, &mut self.statement) else { return };
        let zero = terms.constant(terms.width(a), 0);
        let has_fallen = terms.less(result, a, true);
        let should_fall = match op {
            BinaryOp::Add => Some(terms.less(b, zero, true)),
            BinaryOp::Sub => Some(terms.less(zero, b, true)),
            _ => None,
        };
        let fits = match should_fall {
            Some(should_fall) => terms.equal(should_fall, has_fallen),
            None => terms.product_fits(a, b),
        };
        let is_evaluated = terms.given(statement.path, self.path);
        let fits = terms.implies(is_evaluated, fits);
        statement.is_defined = terms.and(&[statement.is_defined, fits]);
    }

    /// Whether the statement's pick among these accesses has happened, or as an `i64` its offset.
    fn pick(&mut self, array: Val, writes: Term, ty: Type) -> Result<Term, Stop> {
        let writes = self.terms.as_const(writes) == Some(1);
        let mut answer = self.terms.constant(ty.bits(), 0);
        for (object, condition) in self.targets(array).into_iter().filter(|it| it.0 != NULL) {
            if self.trace.objects[object].fence.is_none() {
                return Err(self.unsupported("__read or __write of memory that is not shared"));
            }
            self.discovered.watched.insert(object);
            let picks = &mut self.statement.as_mut().expect("it has begun").picks;
            let known = picks.iter().position(|it| (it.object, it.writes) == (object, writes));
            let index = known.unwrap_or_else(|| {
                let [happened, offset] = [1, 64].map(|width| self.terms.fresh(Scope::Item, width));
                picks.push(Pick { object, writes, happened, offset });
                picks.len() - 1
            });
            let own = if ty == Type::I64 { picks[index].offset } else { picks[index].happened };
            let own = self.terms.resize(own, ty.bits(), false);
            answer = self.terms.ite(condition, own, answer);
        }
        Ok(answer)
    }

    fn finish(&mut self, statement: Statement) -> Result<(), Stop> {
        use Annotation::*;
        let is_about_accesses = !statement.picks.is_empty();
        match statement.kind {
            // No proof needs these.
            Requires | Assume | Candidate if is_about_accesses => return Ok(()),
            Barrier | BarrierPair if is_about_accesses => {
                return Err(self.unsupported("__read or __write in a barrier invariant"));
            }
            Barrier | BarrierPair => {
                self.waiting.push(statement);
                return Ok(());
            }
            // The first is about memory as the launch finds it, and the second need not hold.
            Requires | Candidate => {}
            _ => self.log_reads(&statement),
        }
        let is_assumed = matches!(statement.kind, Requires | Assume);
        let is_defined = if is_assumed { statement.is_defined } else { TRUE };
        let condition = self.terms.and(&[statement.condition, is_defined]);
        let condition = self.resolve(condition, statement.kind);
        let condition = self.for_any_other(condition);
        let goal = self.goal(self.path, condition);
        match statement.kind {
            _ if is_about_accesses => return self.require_of_history(statement, goal),
            Requires => {
                self.note_assumption(Reason::Requires, self.path, condition);
                if self.path == TRUE {
                    self.fix_arguments(condition);
                }
            }
            Assume => self.note_assumption(Reason::Assume, self.path, condition),
            Assert => self.require(Claim::Holds(Kind::Assertion), goal.term, true),
            Invariant | FunctionWide | Candidate => {
                self.invariants.push(goal);
                if statement.kind == Candidate {
                    return Ok(());
                }
                self.require(Claim::Holds(Kind::Invariant), goal.term, false);
                // It may be what ties the loop to a question that holds none of the loop's symbols.
                let fact = Fact { since: self.tick(), term: goal.term, about: vec![], guess: None };
                self.trace.facts.push(fact);
                return Ok(());
            }
            _ => {}
        }
        self.learn(goal.term);
        Ok(())
    }

    fn require_of_history(&mut self, statement: Statement, goal: Goal) -> Result<(), Stop> {
        let Statement { kind, picks, .. } = statement;
        if picks.len() > MAX_PICKS {
            return Err(self.unsupported("an annotation about this many arrays"));
        }
        if goal.term != TRUE && !self.nest.iter().any(|trip| trip.is_previous) {
            let claim = Claim::Holds(if kind == Annotation::Assert {
                Kind::Assertion
            } else {
                Kind::Invariant
            });
            self.trace.histories.push(History {
                obligation: Obligation { claim, goal, in_step: false, loc: self.loc },
                picks,
                nest: self.nest.clone(),
                phases: (kind != Annotation::FunctionWide).then(|| self.phases.clone()),
            });
        }
        Ok(())
    }

    /// The next run takes the arguments that a precondition equates with constants as those.
    fn fix_arguments(&mut self, condition: Term) {
        for part in self.terms.conjuncts(condition) {
            let node = self.terms.node(part);
            if node.kind == term::Kind::Equal
                && let Some(bits) = self.terms.as_const(node.args[1])
                && let Some(&(index, _)) =
                    self.trace.arguments.iter().find(|it| it.1 == node.args[0])
            {
                self.discovered.fixed.insert(index, bits);
            }
        }
    }

    pub(super) fn other(&mut self, term: Term) -> Term {
        let together = self.terms.same_ids(&self.ids.group, OTHER);
        let [near, far] = [Scope::Group, Scope::Launch].map(|shared| self.terms.swap(term, shared));
        self.terms.ite(together, near, far)
    }

    /// Limits a condition that speaks of the other work-item to where that is another one.
    fn for_any_other(&mut self, condition: Term) -> Term {
        if self.terms.symbols_of(&[condition]).iter().all(|symbol| symbol.side == 0) {
            return condition;
        }
        let same = self.terms.same_ids(&[self.ids.local, self.ids.group].concat(), OTHER);
        self.terms.or(&[same, condition])
    }

    pub(super) fn peek(&mut self, object: usize, offset: Term, width: u32) -> Term {
        let symbol = self.peeks.entry(object).or_insert_with(|| self.terms.symbol(Scope::Item));
        self.terms.apply(*symbol, width, &[offset])
    }

    fn peeked(&self, symbol: Symbol) -> Option<usize> {
        self.peeks.iter().find(|peek| peek.1.index == symbol.index).map(|peek| *peek.0)
    }

    /// Whether an offset depends on the ids of the other work-item, and on none of this one.
    fn is_of_other(&self, offset: Term) -> bool {
        let mut ids = self.terms.symbols_of(&[offset]);
        ids.retain(|&it| self.terms.data(it).is_id && self.terms.data(it).scope == Scope::Item);
        !ids.is_empty() && ids.iter().all(|id| id.side == OTHER)
    }

    /// Replaces the peeks of a statement of this kind by what memory holds now.
    fn resolve(&mut self, root: Term, kind: Annotation) -> Term {
        let pair = kind == Annotation::BarrierPair;
        self.replace_peeks(root, |this, object, side, offset, ty| {
            let events = this.memory[object].len();
            let written =
                if side == OTHER { this.terms.swap(offset, Scope::Group) } else { offset };
            let is_delegated = delegates(kind) && this.is_of_other(written);
            let together = this.terms.same_ids(&this.ids.group, OTHER);
            let [near, far] = match (side == OTHER, is_delegated) {
                (false, false) => [None, None],
                (false, true) => [Some(Scope::Group), None],
                (true, false) => [Some(Scope::Group), Some(Scope::Launch)],
                (true, true) => [None, Some(Scope::Launch)],
            };
            let mut view = |other: Option<Scope>| match other {
                Some(shared) => this.others_contents(object, events, offset, ty, shared),
                None => this.contents(object, events, this.path, offset, ty).term,
            };
            let within = view(near);
            if pair || near == far {
                return within;
            }
            let beyond = view(far);
            this.terms.ite(together, within, beyond)
        })
    }

    /// `contents` for the other work-item, which agrees with this one on what has scope `shared`.
    pub(super) fn others_contents(
        &mut self,
        object: usize,
        events: usize,
        offset: Term,
        ty: Type,
        shared: Scope,
    ) -> Term {
        let offset = self.terms.swap(offset, shared);
        let value = self.contents(object, events, TRUE, offset, ty).term;
        self.terms.swap(value, shared)
    }

    fn replace_peeks(
        &mut self,
        root: Term,
        load: impl Fn(&mut Self, usize, u8, Term, Type) -> Term,
    ) -> Term {
        self.replace_symbols(root, |this, symbol, args, ty| {
            this.peeked(symbol).map(|object| load(this, object, symbol.side, args[0], ty))
        })
    }

    /// As `Terms::rewrite`, for a replacement that needs the memory.
    pub(super) fn replace_symbols(
        &mut self,
        root: Term,
        replace: impl Fn(&mut Self, Symbol, &[Term], Type) -> Option<Term>,
    ) -> Term {
        let mut new = rustc_hash::FxHashMap::default();
        for part in self.terms.parts(&[root]) {
            let node = self.terms.node(part).clone();
            let args: Vec<Term> = node.args.iter().map(|arg| new[arg]).collect();
            let symbol = self.terms.as_symbol(part);
            let replaced = symbol.and_then(|it| replace(self, it, &args, Type::int(node.width)));
            new.insert(part, replaced.unwrap_or_else(|| self.terms.rebuild(&node, &args)));
        }
        new[&root]
    }

    /// A statement tells the truth only if no other work-item writes what it reads, so its loads
    /// are checked for races.
    fn log_reads(&mut self, statement: &Statement) {
        let pair = statement.kind == Annotation::BarrierPair;
        let is_others = |it: &Symbol| it.side == OTHER && self.peeked(*it).is_some();
        // The other work-item then loads under a condition that this one evaluates.
        let unguarded = self.terms.symbols_of(&[statement.condition]).iter().any(is_others);
        let together = self.terms.same_ids(&self.ids.group, OTHER);
        let same = self.terms.same_ids(&self.ids.local, OTHER);
        let neighbour = self.terms.unless(together, same);
        for &(pointer, size, path) in &statement.reads {
            let path = if unguarded { statement.path } else { path };
            let [offset, base, mut path] =
                [pointer.term, pointer.base.expect("it is a pointer"), path]
                    .map(|it| self.resolve(it, statement.kind));
            if pair {
                path = self.terms.and(&[path, neighbour]);
            }
            if delegates(statement.kind) && self.is_of_other(offset) {
                let theirs = [offset, base, self.terms.and(&[path, neighbour])];
                let [term, base, guard] = theirs.map(|it| self.terms.swap(it, Scope::Group));
                self.access(Val { term, base: Some(base) }, size, Action::Read, guard);
                path = self.terms.unless(path, together);
            }
            self.access(Val { term: offset, base: Some(base) }, size, Action::Read, path);
        }
    }

    pub(super) fn expect_no_waiting(&mut self) -> Result<(), Stop> {
        let Some(statement) = self.waiting.first() else { return Ok(()) };
        self.loc = statement.loc;
        Err(self.unsupported("a barrier invariant that does not stand just before a barrier"))
    }

    pub(super) fn assert_barrier_invariants(
        &mut self,
        is_fenced: impl Fn(usize) -> bool,
    ) -> Result<Vec<Statement>, Stop> {
        if self.waiting.iter().any(|statement| statement.path != self.path) {
            self.expect_no_waiting()?;
        }
        let statements = std::mem::take(&mut self.waiting);
        for statement in &statements {
            self.loc = statement.loc;
            let objects = self
                .terms
                .symbols_of(&[statement.condition])
                .into_iter()
                .filter_map(|it| self.peeked(it));
            if !objects.filter_map(|object| self.trace.objects[object].fence).all(&is_fenced) {
                return Err(self.unsupported(
                    "a barrier invariant about memory that its barrier does not fence",
                ));
            }
            self.log_reads(statement);
            let pair = statement.kind == Annotation::BarrierPair;
            let condition = self.resolve(statement.condition, statement.kind);
            let condition = self.for_any_other(condition);
            let together = if pair { self.terms.same_ids(&self.ids.group, OTHER) } else { TRUE };
            let premise = self.terms.and(&[self.path, together]);
            let goal = self.goal(premise, condition);
            self.require(Claim::Holds(Kind::BarrierInvariant), goal.term, true);
        }
        Ok(statements)
    }

    pub(super) fn assume_barrier_invariant(&mut self, statement: &Statement) -> Result<(), Stop> {
        self.loc = statement.loc;
        let pair = statement.kind == Annotation::BarrierPair;
        let own = self.ids.local[0];
        let others = self.ids.local.map(|id| self.terms.swap(id, Scope::Group));
        let mut condition = self.for_any_other(statement.condition);
        if pair {
            let groups = self.ids.group.map(|id| (self.terms.swap(id, Scope::Launch), id));
            condition = self.terms.substitute(condition, &groups);
        }
        // What else a work-item knows privately would not follow a change of its id.
        let is_portable = self.terms.symbols_of(&[condition]).into_iter().all(|symbol| {
            let data = self.terms.data(symbol);
            data.is_id
                || self.peeked(symbol).is_some()
                || (data.scope != Scope::Item && symbol.side == 0)
        });
        for ids in statement.ids.chunks(1 + usize::from(pair)) {
            if !is_portable
                && (pair
                    || ids[0] != own
                    || self.terms.symbols_of(&[condition]).iter().any(|it| it.side != 0))
            {
                return Err(
                    self.unsupported("a barrier invariant for other ids that uses a private value")
                );
            }
            let size = self.terms.constant(64, self.subject.launch.local_size[0]);
            let mut premises: Vec<Term> =
                ids.iter().map(|&id| self.terms.less(id, size, false)).collect();
            premises.push(self.path);
            let pairs: Vec<(Term, Term)> =
                [own, others[0]].into_iter().zip(ids.iter().copied()).collect();
            let (premise, instance) =
                (self.terms.and(&premises), self.terms.substitute(condition, &pairs));
            let fact = self.terms.implies(premise, instance);
            let fact = self.replace_peeks(fact, |this, object, side, offset, ty| {
                if side == 0 || pair {
                    return this
                        .contents(object, this.memory[object].len(), this.path, offset, ty)
                        .term;
                }
                this.anything(ty).term
            });
            self.learn(fact);
        }
        Ok(())
    }
}
