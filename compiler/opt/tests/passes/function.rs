//! Tests of the passes that work on one function: the last in the file.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite, reducible, sroa, ssa, variables};
use heddle_ir::interp::Program;
use heddle_ir::{FuncId, Function, Global, Loc, Module, Op, Space, Type};
use heddle_opt::analysis::alias::has_foreign_pointers;
use heddle_opt::analysis::divergence::Divergence;
use heddle_opt::assemble::{bounds, float_atomics, prefetch};
use heddle_opt::env::{Contents, Env, Home, INDEX_LIMIT};
use heddle_opt::interval::Interval;
use heddle_opt::item::{Arena, LANE, ROW, VARYING};
use heddle_opt::local::volatile;
use heddle_opt::plan::{distribute, tile};
use heddle_opt::private;
use heddle_opt::regions::waits;
use heddle_opt::scalar::counted::Counted;
use heddle_opt::scalar::{
    self, addresses, canonical, choices, counters, dce, demote, divide, fields, flow, fuse, licm,
    narrow, promote, reciprocal, retries, rotate, simplify, sink, trips, unroll,
};
use heddle_opt::vectorize::{self, CallTargets, Tile};

use crate::memory::Memory;
use crate::test::{Argument, Result, Test};

/// Gives the text that the passes leave, and whether the results are the same.
pub fn run(test: &Test) -> Result<(String, Result<()>)> {
    let original = Subject::new(test)?;
    let (mut subject, mut env) = (original.clone(), environment(test, &original.func)?);
    for (name, number) in test.passes()? {
        subject.apply(name, number, &mut env)?;
        let verified = heddle_ir::verify::function(&subject.func);
        verified.map_err(|error| format!("after `{name}`: {error}\n{}", subject.func))?;
    }
    let mut text = subject.func.to_string();
    for (title, part) in [("guard", &subject.guard), ("bounds", &subject.bounds)] {
        text.extend(part.iter().map(|func| format!("; {title}\n{func}")));
    }
    Ok((text, compare(test, &original, &subject)))
}

/// Each variable is an object that overlaps no other.
fn environment<'m>(test: &'m Test, func: &Function) -> Result<Env<'m>> {
    let mut env = Env {
        reach: test.words("REACH:").first().map_or(Ok(INDEX_LIMIT), |word| word.parse())?,
        has_foreign_pointers: has_foreign_pointers(func),
        sub_groups: test.module.sub_group_use(func),
        knows_range: !test.words("RANGES:").is_empty(),
        ..Env::default()
    };
    for global in test.module.globals.values() {
        let id = env.add_object(global.space, Home::Variable(0));
        if global.space == Space::Constant {
            env.objects[id].contents = Contents::Initial(global);
        }
    }
    for word in test.words("RANGES:") {
        env.ranges.push(match word.split_once("..") {
            Some((start, end)) => Interval::new(start.parse()?, end.parse::<i64>()? - 1),
            None if word == "any" => Interval::ANY,
            None => return Err(format!("`{word}` is no range").into()),
        });
    }
    Ok(env)
}

fn compare(test: &Test, original: &Subject, changed: &Subject) -> Result<()> {
    let (before, after) = (original.prepare()?, changed.prepare()?);
    let mut compared = 0;
    for run in test.runs()? {
        let (wanted, memory) = (Memory::new(&original.module), Memory::new(&changed.module));
        let Some(got) = after.run(&run, &memory)? else { continue };
        let want = before.run(&run, &wanted)?.expect("it has no guard");
        if got != want {
            return Err(format!("{run:?} gives {got:?}, not {want:?}").into());
        }
        memory.compare(&wanted, &test.module).map_err(|error| format!("after {run:?}, {error}"))?;
        compared += 1;
    }
    if compared == 0 { Err("the guard holds for no run".into()) } else { Ok(()) }
}

/// A function, and what passes have made beside it.
#[derive(Clone)]
struct Subject {
    /// With the variables that passes add.
    module: Module,
    func: Function,
    /// If it is an item function. Each run is then of one tile.
    tile: Option<Tile>,
    is_widened: bool,
    guard: Option<Function>,
    bounds: Option<Function>,
}

impl Subject {
    fn new(test: &Test) -> Result<Self> {
        let mut module = test.module.clone();
        // The interpreter would give each call local variables of its own.
        module.globals.values_mut().for_each(|global| global.space = Space::Global);
        let func = module.functions.values().next_back().ok_or("there is no function")?.clone();
        let tile = test
            .sizes("TILE:")?
            .map(|[lanes, rows, _]| Tile { lanes: lanes as u8, rows: rows as u8 });
        Ok(Self { module, func, tile, is_widened: false, guard: None, bounds: None })
    }

    fn apply(&mut self, name: &str, number: Option<u8>, env: &mut Env) -> Result<()> {
        let func = &mut self.func;
        match (name, number) {
            ("addresses", None) => addresses::run(func, env, &[]),
            ("canonical", None) => _ = canonical::run(func),
            ("choices", None) => _ = choices::run(func, env),
            ("clean", None) => scalar::clean(func, env),
            ("dce", None) => dce::run(func, env),
            ("demote", None) => demote::run(func, env),
            ("divide", None) => _ = divide::run(func),
            ("extend", None) => _ = counters::extend(func),
            ("fields", None) => fields::run(func, env),
            ("float_atomics", None) => float_atomics::run(func),
            ("flow", None) => _ = flow::run(func, env),
            ("fuse", None) => _ = fuse::run(func),
            ("licm", None) => licm::run(func, env),
            ("narrow", None) => narrow::run(func, env),
            ("prefetch", None) => prefetch::run(func),
            ("promote", None) => _ = promote::run(func, env),
            ("rebase", None) => _ = counters::rebase(func, env),
            ("reciprocal", None) => reciprocal::run(func),
            ("reducible", None) => reducible::run(func),
            ("retries", None) => _ = retries::run(func),
            ("rotate", None) => _ = rotate::run(func),
            ("simplify", None) => simplify::run(func, env),
            ("sink", None) => sink::run(func, |_, _| false),
            ("sroa", None) => _ = sroa::run(func),
            ("ssa", None) => ssa::resolve(func),
            ("trips", None) => _ = trips::run(func, env),
            ("unlock", None) => vectorize::atomic::unlock_local_atomics(func, env),
            ("unroll", None) => _ = unroll::fully(func),
            ("variables", None) => {
                variables::mark_births(func);
                variables::promote(func, &mut |_| None);
            }
            ("volatile", None) => _ = volatile::run(func, env),
            ("components", Some(lanes)) => _ = vectorize::components::run(func, env, lanes),
            ("distribute", Some(words)) => distribute::run(func, env, words.into()),
            ("waits", None) => _ = waits::add_yields(func, env),
            ("unroll", Some(trips)) => {
                let flow = canonical::run(func);
                Counted::all(func, &flow).iter().for_each(|counted| counted.unroll(func, trips));
            }
            ("loops", Some(lanes)) => {
                let flow = canonical::run(func);
                for found in vectorize::loops::find(func, &flow, env, lanes) {
                    found.apply(func, env, &mut NoCallees);
                }
            }
            _ => return self.apply_to_tile(name, env),
        }
        Ok(())
    }

    fn apply_to_tile(&mut self, name: &str, env: &mut Env) -> Result<()> {
        let tile = self.tile.ok_or(format!("`{name}` is no pass, or needs a `; TILE:` line"))?;
        let (func, shapes) = (&mut self.func, tile::shapes(tile));
        match name {
            "bounds" => self.bounds = bounds::find(func, env),
            "align" | "speculate" => {
                let outcome = tile::speculate(func, env, tile, name == "speculate");
                self.guard = tile::guard(func, &outcome.conditions, env);
            }
            "private" => {
                let mut arena = Arena::default();
                let objects = private::lay_out_for_tile(func, tile, env, &mut arena);
                // The interpreter has no arena, so each object becomes a variable as large as it.
                for _ in objects {
                    self.module.globals.push(variable(arena.used));
                }
            }
            "widen" => {
                let flow = canonical::run(func);
                let divergence = Divergence::new(func, &flow, env, &shapes);
                *func =
                    vectorize::widen(func, &flow, &divergence, env, tile, false, &mut NoCallees);
                self.is_widened = true;
            }
            _ => return Err(format!("`{name}` is no pass").into()),
        }
        Ok(())
    }

    fn prepare(&self) -> Result<Runner<'_>> {
        // A work-item that runs alone has nobody to yield to.
        let mut func = self.func.clone();
        edit::rewrite(&mut func, &Cfg::new(&self.func).order, |b, value| {
            if b.func.op(value) == Op::Yield { Rewrite::Remove } else { Rewrite::Keep }
        });
        let translate = |func: &Function| Program::function(&self.module, func);
        Ok(Runner {
            subject: self,
            main: translate(&func)?,
            guard: self.guard.as_ref().map(translate).transpose()?,
            bounds: self.bounds.as_ref().map(translate).transpose()?,
        })
    }
}

fn variable(size: u64) -> Global {
    Global {
        name: String::new(),
        space: Space::Global,
        size,
        align: 64,
        init: Vec::new(),
        relocations: Vec::new(),
        defined: true,
        exported: false,
        loc: Loc::NONE,
    }
}

struct Runner<'a> {
    subject: &'a Subject,
    main: Program,
    guard: Option<Program>,
    bounds: Option<Program>,
}

impl Runner<'_> {
    /// What the function returns, or `None` if its guard turns the tile away.
    fn run(&self, run: &[Argument], memory: &Memory) -> Result<Option<Vec<u64>>> {
        // SAFETY: a test stays within its variables.
        let call =
            |program: &Program, args: &[u64]| unsafe { program.call(args, &memory.addresses) };
        let mut run = run.to_vec();
        if self.subject.tile.is_some() {
            // After x and y come z, the lane and the row.
            run.splice(2..2, [Argument::Integer(0); VARYING.end - 2]);
        }
        let types = edit::param_types(&self.subject.func);
        if run.len() != types.len() {
            return Err("a `RUN` line has the wrong number of arguments".into());
        }
        let args: Vec<u64> = run.iter().zip(types).map(|(it, ty)| it.bits(ty, memory)).collect();
        let Some(tile) = self.subject.tile else { return Ok(Some(call(&self.main, &args)?)) };

        let item = |lane: u8, row: u8| {
            let mut item = args.clone();
            (item[LANE], item[ROW]) = (lane.into(), row.into());
            (item[0], item[1]) = (item[0] + item[LANE], item[1] + item[ROW]);
            item
        };
        for row in 0..tile.rows {
            if self.guard.as_ref().map(|it| call(it, &item(0, row))).transpose()? == Some(vec![0]) {
                return Ok(None);
            }
        }
        if self.subject.is_widened {
            return Ok(Some(call(&self.main, &args)?));
        }
        let ends = self.bounds.as_ref().map(|bounds| call(bounds, &args)).transpose()?;
        // In the order of a widened function: all lanes of one result, then those of the next.
        let mut results = vec![Vec::new(); self.subject.func.results.len()];
        for row in 0..tile.rows {
            for lane in 0..tile.lanes {
                let item = item(lane, row);
                if ends.as_ref().is_none_or(|ends| self.is_within(&item, ends)) {
                    for (lanes, result) in results.iter_mut().zip(call(&self.main, &item)?) {
                        lanes.push(result);
                    }
                }
            }
        }
        Ok(Some(results.concat()))
    }

    fn is_within(&self, item: &[u64], ends: &[u64]) -> bool {
        let bounds = self.subject.bounds.as_ref().unwrap();
        let returned = bounds.blocks[bounds.entry].term.operands();
        (0..ends.len()).filter(|&index| bounds.op(returned[index]) != Op::Undef).all(|index| {
            let (id, end) = (item[index / 2] as i64, ends[index] as i64);
            if index % 2 == 0 { id >= end } else { id < end }
        })
    }
}

/// Calls are widened only in tests of whole kernels.
struct NoCallees;

impl CallTargets for NoCallees {
    fn scalar(&mut self, _: FuncId) -> FuncId {
        panic!("a function that is widened alone may have no calls")
    }

    fn masked(&mut self, _: FuncId, _: u8, _: &mut [Option<i64>]) -> FuncId {
        panic!("a function that is widened alone may have no calls")
    }

    fn results(&self, _: FuncId) -> Vec<Type> {
        panic!("a function that is widened alone may have no calls")
    }

    fn narrowest(&self) -> u8 {
        8
    }
}
