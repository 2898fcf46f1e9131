//! Annotations.
//!
//! Within one, a load of shared memory is a *peek*: a placeholder, so that a barrier invariant can
//! be read in the memory before its barrier and again in the memory after it.

use heddle_ir::{Annotation, Loc, Type};
use heddle_report::Kind;

use super::{Exec, Val};
use crate::Stop;
use crate::term::{self, OTHER, Scope, Symbol, TRUE, Term};
use crate::trace::{Action, Claim, Fact};

#[derive(Clone)]
pub struct Statement {
    kind: Annotation,
    path: Term,
    loc: Loc,
    condition: Term,
    ids: Vec<Term>,
    /// The address, size and path of each load.
    pub reads: Vec<(Val, u32, Term)>,
    is_about_accesses: bool,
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
            (Annotation::Begin, None) => {
                let (ids, reads) = (vec![], vec![]);
                self.statement = Some(Statement {
                    kind,
                    path,
                    loc,
                    condition: TRUE,
                    ids,
                    reads,
                    is_about_accesses: false,
                });
                return Ok(None);
            }
            (Annotation::Begin, _) => return Err(self.unsupported("an annotation within another")),
            (_, None) => return Err(self.unsupported("this function outside an annotation")),
            (Annotation::Accesses, Some(statement)) => {
                statement.is_about_accesses = true;
                self.anything(ty).term
            }
            (Annotation::Enabled, Some(statement)) => self.terms.resize(statement.path, 32, false),
            (Annotation::Offset, _) => args[0].term,
            (Annotation::Other, _) => self.other(args[0].term),
            (_, statement) => {
                let ids = args[1..].iter().map(|id| id.term).collect();
                let begun = statement.take().expect("it has begun");
                self.path = begun.path;
                return self
                    .finish(Statement { kind, condition: args[0].term, ids, ..begun })
                    .map(|()| None);
            }
        };
        Ok(Some(term.into()))
    }

    fn finish(&mut self, statement: Statement) -> Result<(), Stop> {
        use Annotation::*;
        match statement.kind {
            Invariant | Candidate if statement.is_about_accesses => {
                if !self.trace.ignored.contains(&self.loc) {
                    self.trace.ignored.push(self.loc);
                }
                return Ok(());
            }
            _ if statement.is_about_accesses => {
                return Err(
                    self.unsupported("__read, __write or their like outside a loop invariant")
                );
            }
            Barrier | BarrierPair => {
                self.waiting.push(statement);
                return Ok(());
            }
            Assert => self.log_reads(&statement),
            _ => {}
        }
        let condition = self.resolve(statement.condition, false);
        let condition = self.for_any_other(condition);
        let goal = self.goal(self.path, condition);
        match statement.kind {
            Requires if self.path == TRUE => self.precondition(condition),
            Assert => self.require(Claim::Holds(Kind::Assertion), goal.term, true),
            Invariant | Candidate => {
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

    fn precondition(&mut self, condition: Term) {
        self.trace.preconditions.push(condition);
        for part in self.terms.conjuncts(condition) {
            let node = self.terms.node(part);
            if node.kind == term::Kind::Equal
                && let Some(bits) = self.terms.as_const(node.args[1])
                && let Some(&(index, _)) =
                    self.trace.arguments.iter().find(|it| it.1 == node.args[0])
            {
                self.survey.fixed.insert(index, bits);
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

    /// Replaces the peeks by what memory holds now. In an invariant of a `pair`, each work-item
    /// does the loads that its ids address.
    fn resolve(&mut self, root: Term, pair: bool) -> Term {
        self.replace_peeks(root, |this, object, side, offset, ty| {
            let events = this.memory[object].len();
            if side == 0 && !(pair && this.is_of_other(offset)) {
                return this.contents(object, events, this.path, offset, ty).term;
            }
            let offset = this.terms.swap(offset, Scope::Group);
            let value = this.contents(object, events, TRUE, offset, ty).term;
            if pair { this.terms.swap(value, Scope::Group) } else { this.other(value) }
        })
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
        let together = if pair { self.terms.same_ids(&self.ids.group, OTHER) } else { TRUE };
        let same = self.terms.same_ids(&[self.ids.local, self.ids.group].concat(), OTHER);
        let premise = if pair { self.terms.unless(together, same) } else { TRUE };
        for &(pointer, size, path) in &statement.reads {
            let path = self.terms.and(&[if unguarded { statement.path } else { path }, premise]);
            let [mut offset, mut base, mut path] =
                [pointer.term, pointer.base.expect("it is a pointer"), path]
                    .map(|it| self.resolve(it, pair));
            if pair && self.is_of_other(offset) {
                [offset, base, path] =
                    [offset, base, path].map(|it| self.terms.swap(it, Scope::Group));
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
            let condition = self.resolve(statement.condition, pair);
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
