//! Runs one arbitrary work-item symbolically.
//!
//! Blocks run once each, in order, under the condition of their path. Memory is a log of guarded
//! events, so only SSA values need merging where paths join.
//!
//! Assumes a reducible graph, so that a region without its inner loops has no cycle, and the paths
//! into a block exclude each other. Each run assumes the [`Discoveries`] of the one before, and
//! counts only if it finds the same. What it cannot model is an arbitrary value, or ends it as
//! unsupported.

mod annotation;
mod barrier;
mod group;
mod guess;
mod inst;
mod loops;
mod memory;
mod shape;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use heddle_ir::loops::Flow;
use heddle_ir::{
    Annotation, Block, Function, Kernel, Loc, Module, Op, SecondaryMap, Terminator, Value, edit,
};
use rustc_hash::FxHashMap;

use self::annotation::Statement;
use self::group::AsyncCopy;
use self::memory::Event;
use self::shape::Shape;
use crate::term::{FALSE, Scope, Symbol, TRUE, Term, Terms};
use crate::trace::{
    Assumption, Claim, FENCES, Fact, Fence, Goal, Ids, Nest, Obligation, Phase, Reason, Time, Trace,
};
use crate::{Known, Launch, Options, Stop, TIMED_OUT, Verdict};

/// How deep loops may nest.
const MAX_DEPTH: u32 = 32;

/// A kernel, with what does not change from run to run.
pub struct Subject<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub launch: Launch,
    pub sub_group_size: u8,
    /// One for each parameter.
    arguments: Vec<Known>,
    func: Function,
    flow: Flow,
    /// For each loop, the values that it defines and that are used after it, with their blocks.
    results: Vec<BTreeMap<Value, Block>>,
}

impl<'a> Subject<'a> {
    pub fn new(
        module: &'a Module,
        kernel: &'a Kernel,
        options: &Options,
        arguments: Vec<Known>,
        func: Function,
    ) -> Self {
        let flow = Flow::new(&func);
        let defs = edit::def_blocks(&func, &flow.cfg.order);
        let mut results = vec![BTreeMap::new(); flow.loops.len()];
        for &block in &flow.cfg.order {
            for (value, def) in edit::uses(&func, block).filter_map(|it| Some((it, defs[it]?))) {
                for id in flow.loops_around(def).take_while(|&id| !flow.contains(id, block)) {
                    results[id].insert(value, def);
                }
            }
        }
        let asked = kernel.required_sub_group_size.or(options.sub_group_size);
        let (launch, sub_group_size) = (options.launch, asked.unwrap_or(kernel.sub_group_size()));
        Self { module, kernel, launch, sub_group_size, arguments, func, flow, results }
    }

    pub fn has_barrier_invariants(&self) -> bool {
        edit::insts(&self.func, &self.flow.cfg.order).any(|value| {
            matches!(
                self.func.op(value),
                Op::Annotation(Annotation::Barrier | Annotation::BarrierPair)
            )
        })
    }
}

/// A loop is unrolled if it ends within both limits.
#[derive(Clone, Copy)]
pub struct Unrolling {
    pub trips: u32,
    /// In instructions.
    pub steps: u64,
}

/// An SSA value. A pointer is an offset, and a choice among the numbers of objects.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Val {
    term: Term,
    base: Option<Term>,
}

impl From<Term> for Val {
    fn from(term: Term) -> Self {
        Self { term, base: None }
    }
}

/// An edge that is taken if `path` holds.
#[derive(Clone)]
struct Arrival {
    from: Block,
    to: Block,
    path: Term,
    args: Vec<Val>,
    /// If it leaves a loop, that loop's results.
    results: Vec<(Value, Val)>,
}

/// What one run finds out for the next.
#[derive(Clone, Default, PartialEq)]
struct Discoveries {
    /// The objects that some work-item may write.
    written: BTreeSet<usize>,
    /// The objects whose accesses an annotation speaks of.
    watched: BTreeSet<usize>,
    /// The parameters that a precondition fixes.
    fixed: BTreeMap<usize, u64>,
}

struct Exec<'a> {
    subject: &'a Subject<'a>,
    terms: Terms,
    trace: Trace,
    discovered: Discoveries,
    ids: Ids,
    values: SecondaryMap<Value, Option<Val>>,
    path: Term,
    time: Time,
    loc: Loc,
    nest: Nest,
    /// By object.
    memory: Vec<Vec<Event>>,
    phases: [Phase; FENCES],
    copies: Vec<AsyncCopy>,
    /// How many copies and functions of the whole group have been run.
    meetings: u32,
    /// The `memory_scope` that was stated for the next atomic or barrier.
    stated_scope: Option<Term>,
    /// The uninterpreted functions so far.
    functions: FxHashMap<(Op, u16), Symbol>,
    /// By scope, what gives the address of an object.
    addresses: [Symbol; 3],
    /// For each object, the symbol of its loads within annotations.
    peeks: BTreeMap<usize, Symbol>,
    /// The annotation that is being evaluated.
    statement: Option<Statement>,
    /// The barrier invariants that wait for their barrier.
    waiting: Vec<Statement>,
    /// The loop invariants of the innermost loop, each with its time.
    invariants: Vec<Goal>,
    shapes: Vec<Shape>,
    /// Only the shapes of loops and the discoveries matter in this run.
    probing: bool,
    unrolling: Unrolling,
    steps: u64,
    deadline: Instant,
}

/// Gives `None` if time runs out.
pub fn run(
    subject: &Subject,
    unrolling: Unrolling,
    deadline: Instant,
) -> Result<Option<(Terms, Trace)>, Stop> {
    if subject.flow.loops.iter().any(|it| it.depth > MAX_DEPTH) {
        return Err(crate::unsupported(subject.module, Loc::NONE, "loops that nest this deep"));
    }
    let (mut discovered, mut probing) = (Discoveries::default(), true);
    loop {
        let mut exec = Exec::new(subject, discovered.clone(), probing, unrolling, deadline);
        match exec.kernel() {
            Err(Stop::Verdict(Verdict::TimedOut)) => return Ok(None),
            outcome => outcome?,
        }
        if exec.discovered == discovered && !probing {
            return Ok(Some((exec.terms, exec.trace)));
        }
        probing &= exec.discovered != discovered;
        discovered = exec.discovered;
    }
}

impl<'a> Exec<'a> {
    fn new(
        subject: &'a Subject,
        discovered: Discoveries,
        probing: bool,
        unrolling: Unrolling,
        deadline: Instant,
    ) -> Self {
        let mut terms = Terms::new();
        let ids = Ids::new(&mut terms, subject.launch, subject.sub_group_size);
        let addresses = [Scope::Launch, Scope::Group, Scope::Item].map(|it| terms.symbol(it));
        Self {
            subject,
            terms,
            addresses,
            trace: Trace { ids: Some(ids), ..Trace::default() },
            discovered,
            ids,
            values: SecondaryMap::new(),
            path: TRUE,
            time: 0,
            loc: Loc::NONE,
            nest: vec![],
            memory: vec![],
            phases: [(); FENCES].map(|()| vec![(Fence::Start, TRUE)]),
            copies: vec![],
            meetings: 0,
            stated_scope: None,
            functions: FxHashMap::default(),
            peeks: BTreeMap::new(),
            statement: None,
            waiting: vec![],
            invariants: vec![],
            shapes: vec![Shape::default(); subject.flow.loops.len()],
            probing,
            unrolling,
            steps: 0,
            deadline,
        }
    }

    fn kernel(&mut self) -> Result<(), Stop> {
        let (args, entry) = (self.declare_objects(), self.subject.func.entry);
        if self.ids.exists != TRUE {
            self.learn(self.ids.exists);
        }
        self.region(None, entry, TRUE, &args)?;
        self.require_copies_ended();
        self.expect_no_waiting()
    }

    fn unsupported(&self, what: &str) -> Stop {
        crate::unsupported(self.subject.module, self.loc, what)
    }

    fn tick(&mut self) -> Time {
        self.time += 1;
        self.time
    }

    fn goal(&mut self, premise: Term, conclusion: Term) -> Goal {
        Goal { time: self.tick(), term: self.terms.implies(premise, conclusion) }
    }

    fn require(&mut self, claim: Claim, term: Term, in_step: bool) {
        let goal = Goal { time: self.tick(), term };
        // What holds on an arbitrary trip holds on the one before it.
        if term != TRUE && !self.nest.iter().any(|trip| trip.is_previous) {
            self.trace.obligations.push(Obligation { claim, goal, in_step, loc: self.loc });
        }
    }

    /// The symbols of a term through which a fact can matter to a question.
    fn links(&self, term: Term) -> Vec<u32> {
        let links = |symbol: &Symbol| {
            let data = self.terms.data(*symbol);
            data.scope != Scope::Launch && !data.is_id
        };
        self.terms.symbols_of(&[term]).into_iter().filter(links).map(|it| it.index).collect()
    }

    fn learn(&mut self, term: Term) {
        let (since, about) = (self.tick(), self.links(term));
        self.trace.facts.push(Fact { since, term, about, guess: None });
    }

    /// Notes what is taken on trust, so that the prover can ask whether any launch meets it.
    fn note_assumption(&mut self, reason: Reason, path: Term, condition: Term) {
        if !self.nest.iter().any(|trip| trip.is_previous) {
            let (nest, time, loc) = (self.nest.clone(), self.time, self.loc);
            self.trace.assumptions.push(Assumption { reason, path, condition, nest, time, loc });
        }
    }

    fn choose(&mut self, condition: Term, yes: Val, no: Val) -> Val {
        let base = yes.base.zip(no.base).map(|(a, b)| self.terms.ite(condition, a, b));
        Val { term: self.terms.ite(condition, yes.term, no.term), base }
    }

    /// The value of whichever path is taken. There is at least one.
    fn merge(&mut self, paths: &[Term], values: &[Val]) -> Val {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        let (_, conditions) = self.terms.factor(paths);
        let mut cases = conditions.into_iter().zip(values.iter().copied()).rev();
        let (_, last) = cases.next().expect("there is one");
        cases.fold(last, |rest, (condition, value)| self.choose(condition, value, rest))
    }

    /// The path and the arguments of a block that these edges lead to.
    fn meet(&mut self, arrivals: &[Arrival]) -> (Term, Vec<Val>) {
        let paths: Vec<Term> = arrivals.iter().map(|arrival| arrival.path).collect();
        let args = (0..arrivals.first().map_or(0, |it| it.args.len())).map(|index| {
            let values: Vec<Val> = arrivals.iter().map(|arrival| arrival.args[index]).collect();
            self.merge(&paths, &values)
        });
        let args = args.collect();
        (self.terms.join(&paths), args)
    }

    /// Runs one trip of a loop, or the whole function. Gives the edges back and out.
    fn region(
        &mut self,
        of: Option<usize>,
        start: Block,
        path: Term,
        args: &[Val],
    ) -> Result<Vec<Arrival>, Stop> {
        let flow = &self.subject.flow;
        let mut inside: BTreeMap<usize, Vec<Arrival>> = BTreeMap::new();
        let (mut arrivals, mut outside) = (self.block(start, path, args)?, Vec::new());
        loop {
            for mut arrival in arrivals.into_iter().filter(|arrival| arrival.path != FALSE) {
                match of.filter(|&id| arrival.to == start || !flow.contains(id, arrival.to)) {
                    Some(id) => {
                        arrival.results = self.results_at(id, arrival.from);
                        outside.push(arrival);
                    }
                    None => inside.entry(flow.cfg.rank(arrival.to)).or_default().push(arrival),
                }
            }
            let Some((_, next)) = inside.pop_first() else { return Ok(outside) };
            let (block, (path, args)) = (next[0].to, self.meet(&next));
            arrivals = match flow.loop_of(block).filter(|_| flow.is_header(block)) {
                Some(id) => self.whole_loop(id, path, &args)?,
                None => self.block(block, path, &args)?,
            };
        }
    }

    fn results_at(&self, id: usize, exit: Block) -> Vec<(Value, Val)> {
        let Subject { results, flow, .. } = self.subject;
        let defined = results[id].iter().filter(|&(_, &def)| flow.dom.dominates(def, exit));
        defined.filter_map(|(&value, _)| Some((value, self.values[value]?))).collect()
    }

    fn block(&mut self, block: Block, path: Term, args: &[Val]) -> Result<Vec<Arrival>, Stop> {
        if Instant::now() > self.deadline {
            return Err(TIMED_OUT);
        }
        let data = &self.subject.func.blocks[block];
        self.path = path;
        for (&param, &arg) in data.params.iter().zip(args) {
            self.values[param] = Some(arg);
        }
        self.steps += 1 + data.insts.len() as u64;
        for &value in &data.insts {
            self.values[value] = self.inst(value)?;
        }
        let taken = match data.term {
            Terminator::Branch(condition, _) => self.value(condition).term,
            _ => TRUE,
        };
        let paths = [self.terms.and(&[self.path, taken]), self.terms.unless(self.path, taken)];
        let arrivals = data.term.edges().iter().zip(paths).map(|(edge, path)| {
            let args = edge.args.iter().map(|&arg| self.value(arg)).collect();
            Arrival { from: block, to: edge.block, path, args, results: vec![] }
        });
        Ok(arrivals.collect())
    }
}
