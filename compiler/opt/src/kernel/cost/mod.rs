//! Estimates the cycles that one tile takes on a wide out-of-order core.
//!
//! Each loop body, and the code outside loops, takes the longest of: its busiest kind of execution
//! unit, its recurrence, and its critical path as far as the scheduler cannot overlap it with the
//! next run. Values beyond the register file add loads and stores.
//!
//! No result depends on an estimate: it only chooses among plans that are all right.

mod operations;

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{Block, Function, Op, SecondaryMap, Terminator, Value, edit};
use operations::Work;

use super::item::{Source, Sources};
use super::plan::Machine;
use super::prepare::Prepared;
use crate::analysis::alias::Aliases;
use crate::analysis::divergence::{Divergence, is_latch};
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::vectorize::interleave::{
    Records, {self},
};
use crate::vectorize::{Tile, form_count};

/// The trips of a loop whose count is unknown, and the most that a known count weighs.
const TRIPS: f64 = 32.0;
const MAX_TRIPS: f64 = 1024.0;
/// The operations among which the core finds independent work.
const WINDOW: f64 = 90.0;
const MISPREDICTION: f64 = 16.0;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub cycles: f64,
    /// The operations to compile, counted once for each register.
    pub code: f64,
}

/// A loop body without its inner loops, or the code outside loops.
#[derive(Clone, Copy, Default)]
struct Scope {
    work: Work,
    /// The cycles of inner loops and of mispredicted branches.
    extra: f64,
    critical_path: f64,
    /// The most registers that its own values take at once.
    pressure: f64,
}

struct Model<'a> {
    func: &'a Function,
    flow: &'a Flow,
    divergence: &'a Divergence,
    env: &'a Env<'a>,
    tile: Tile,
    machine: Machine,
    aliases: &'a Aliases,
    records: &'a Records,
    sources: &'a Sources,
    ranges: &'a Ranges,
    defs: &'a SecondaryMap<Value, Option<Block>>,
}

/// What the estimates for all tiles share.
pub struct Survey {
    aliases: Aliases,
    records: Records,
    sources: Sources,
    ranges: Ranges,
    defs: SecondaryMap<Value, Option<Block>>,
}

pub fn has_gathers(prepared: &Prepared) -> bool {
    let (func, divergence) = (&prepared.lowered.func, &prepared.divergence);
    let spread = |value: Value| {
        matches!(func.op(value), Op::Load(_) | Op::Store(_))
            && divergence
                .shape(func, func.args(value)[0])
                .lane()
                .is_none_or(|s| s.unsigned_abs() > 16)
    };
    edit::insts(func, &prepared.flow.cfg.order).any(spread)
}

/// With one lane, it estimates the function as it would run without being widened, but for the
/// loops in `vectorized`.
pub fn estimate(
    prepared: &Prepared,
    env: &Env,
    tile: Tile,
    masked: bool,
    vectorized: &[usize],
    machine: Machine,
) -> Estimate {
    let Prepared { lowered, flow, divergence, survey } = prepared;
    let func = &lowered.func;
    let Survey { aliases, records, sources, ranges, defs } = survey.get_or_init(|| {
        let aliases = Aliases::new(func, &flow.cfg.order, env);
        Survey {
            records: interleave::find(func, flow, divergence, env, &aliases),
            aliases,
            sources: Sources::new(func),
            ranges: Ranges::new(func, flow, env),
            defs: edit::def_blocks(func, &flow.cfg.order),
        }
    });
    let model = Model {
        func,
        flow,
        divergence,
        env,
        tile,
        machine,
        aliases,
        records,
        sources,
        ranges,
        defs,
    };
    let outside = flow.loops.len();
    let mut scopes = vec![Scope::default(); outside + 1];
    let weights = model.weights();
    let mut code = 0.0;
    for &block in &flow.dom.order {
        let work = model.block(block, masked || divergence.is_controlled(block));
        let scope = &mut scopes[flow.loop_of(block).unwrap_or(outside)];
        scope.work.add(work, weights[block]);
        code += work.operations();
        if tile.lanes == 1 && model.is_erratic(block) && !is_latch(flow, block) {
            scope.extra += 0.15 * MISPREDICTION * weights[block];
        }
    }
    model.paths_and_pressure(&mut scopes, &weights);
    for (id, data) in flow.loops.iter().enumerate() {
        let lanes = if vectorized.contains(&id) {
            f64::from(machine.register_lanes).min(model.trips(id) / 16.0)
        } else {
            1.0
        };
        let body = model.cycles(scopes[id], model.recurrence(id)) / lanes.max(1.0);
        let entries = flow.entries(id).map(|entry| weights[entry]).sum::<f64>();
        let exit = if model.is_erratic(data.latches[0]) { MISPREDICTION } else { 0.0 };
        scopes[data.parent.unwrap_or(outside)].extra += entries * (body * model.trips(id) + exit);
    }
    let guard = lowered.guard.as_ref().map_or(0, edit::function_size);
    scopes[outside].work.integer += 3.0 + 0.4 * guard as f64 * f64::from(tile.rows).sqrt();
    Estimate { cycles: model.cycles(scopes[outside], 0.0), code }
}

impl Model<'_> {
    fn is_vector(&self, value: Value) -> bool {
        self.tile.lanes > 1 && self.divergence.shape(self.func, value).lane().is_none()
    }

    fn forms(&self, value: Value) -> f64 {
        form_count(self.divergence.shape(self.func, value), self.tile) as f64
    }

    /// The registers for one row of lanes of this many bits.
    fn parts(&self, bits: u32) -> f64 {
        f64::from(self.tile.lanes) * f64::from(bits.max(32) / 32)
            / f64::from(self.machine.register_lanes)
    }

    /// The vector registers that a value takes.
    fn registers(&self, value: Value) -> f64 {
        let ty = self.func.ty(value);
        let each = if self.is_vector(value) {
            self.parts(ty.bits())
        } else {
            u8::from(ty.is_float()).into()
        };
        if ty == heddle_ir::Type::VOID { 0.0 } else { each * self.forms(value) }
    }

    /// Whether the block's branch depends on data, so that work-items go their own ways.
    fn is_erratic(&self, block: Block) -> bool {
        let Terminator::Branch(condition, _) = self.func.blocks[block].term else { return false };
        let negated = self.func.op(condition) == Op::Binary(heddle_ir::BinaryOp::Xor);
        let condition = if negated { self.func.args(condition)[0] } else { condition };
        let regular = |&arg: &Value| self.divergence.shape(self.func, arg).lane().is_some();
        self.divergence.is_divergent_branch(block)
            && self.sources.of(self.func, condition) == Source::Other
            && !(matches!(self.func.op(condition), Op::Compare(_))
                && self.func.args(condition).iter().all(regular))
    }

    /// How often each block runs for one run of its loop's body.
    fn weights(&self) -> SecondaryMap<Block, f64> {
        let flow = self.flow;
        let mut weights: SecondaryMap<Block, f64> = SecondaryMap::with_default(1.0);
        for &block in &flow.dom.order[1..] {
            let (parent, preds) =
                (flow.dom.parent(block).expect("not the entry"), &flow.cfg.preds[block]);
            weights[block] = if flow.is_header(block) {
                1.0
            } else if is_latch(flow, parent) {
                flow.entries(flow.loop_of(parent).expect("a latch"))
                    .map(|entry| weights[entry])
                    .sum()
            } else if self.func.blocks[block].cold {
                0.0
            } else if preds.len() == 1 && self.is_erratic(parent) {
                weights[parent] * (0.55 + 0.08 * (self.tile.items() as f64).log2()).min(1.0)
            } else {
                preds.iter().map(|&pred| weights[pred]).sum::<f64>().min(weights[parent])
            };
        }
        weights
    }

    /// What a trip adds to a parameter of the loop's header, if it is a counter.
    fn step(&self, id: usize, param: Value) -> Option<Linear> {
        let (func, data) = (self.func, &self.flow.loops[id]);
        let index = func.blocks[data.header].params.iter().position(|&other| other == param)?;
        let mut step = Linear::of(func, edge_args(func, data.latches[0], data.header)[index]);
        step.terms.remove(step.terms.iter().position(|&term| term == (param, 1))?);
        let inside = |value: Value| self.defs[value].is_some_and(|def| self.flow.contains(id, def));
        (!func.ty(param).is_float() && !step.terms.iter().any(|&(term, _)| inside(term)))
            .then_some(step)
    }

    /// A tile stays in a loop for as long as its slowest work-item.
    fn trips(&self, id: usize) -> f64 {
        let (func, data) = (self.func, &self.flow.loops[id]);
        let count = |&param: &Value| {
            let (step, range) = (self.step(id, param)?, self.ranges.get(func, param));
            let span = range.hi.abs_diff(range.lo);
            (step.terms.is_empty() && span < 1 << 28)
                .then_some(span.checked_div(step.constant.unsigned_abs())?.saturating_add(1))
        };
        let known = func.blocks[data.header].params.iter().filter_map(count).min();
        let waste = if self.is_erratic(data.latches[0]) {
            0.16 * (self.tile.items() as f64).log2()
        } else {
            0.0
        };
        known.map_or(TRIPS, |trips| MAX_TRIPS.min(trips as f64)) * (1.0 + waste)
    }

    fn cycles(&self, mut scope: Scope, recurrence: f64) -> f64 {
        let spilled =
            (1.0 - f64::from(self.machine.registers - 1) / scope.pressure.max(1.0)).max(0.0);
        scope.work.loads += spilled * 0.8 * scope.work.vector;
        scope.work.stores += spilled * 0.5 * scope.work.vector;
        let overlap = (WINDOW / scope.work.operations().max(1.0)).max(1.0);
        scope.work.cycles().max(recurrence).max(scope.critical_path / overlap) + scope.extra
    }

    /// The longest chain from a parameter of the loop's header to the next value of one.
    fn recurrence(&self, id: usize) -> f64 {
        let (func, data) = (self.func, &self.flow.loops[id]);
        if !data.is_innermost {
            return 0.0;
        }
        let carried =
            func.blocks[data.header].params.iter().filter(|&&p| self.step(id, p).is_none());
        let mut depth: rustc_hash::FxHashMap<Value, f64> =
            carried.map(|&param| (param, 0.0)).collect();
        for &block in &data.blocks {
            for &value in &func.blocks[block].insts {
                let longest = func
                    .args(value)
                    .iter()
                    .filter_map(|arg| depth.get(arg))
                    .copied()
                    .reduce(f64::max);
                depth.extend(longest.map(|longest| (value, longest + self.latency(value))));
            }
            for edge in
                func.blocks[block].term.edges().iter().filter(|edge| edge.block != data.header)
            {
                for (&param, arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    let known = depth.get(&param).copied().unwrap_or(0.0);
                    depth.extend(depth.get(arg).map(|through| (param, known.max(through + 1.0))));
                }
            }
        }
        let next = edge_args(func, data.latches[0], data.header);
        next.iter().filter_map(|arg| depth.get(arg)).copied().fold(1.0, f64::max)
    }

    fn paths_and_pressure(&self, scopes: &mut [Scope], weights: &SecondaryMap<Block, f64>) {
        let (func, flow) = (self.func, self.flow);
        let scope_of = |block: Block| flow.loop_of(block).unwrap_or(flow.loops.len());
        let mut remaining = edit::use_counts(func, &flow.cfg.order);
        let mut depth: SecondaryMap<Value, f64> = SecondaryMap::new();
        let mut live = vec![0.0_f64; scopes.len()];
        for &block in &flow.dom.order {
            let (here, data) = (scope_of(block), &func.blocks[block]);
            let own = |value: Value| self.defs[value].is_some_and(|def| scope_of(def) == here);
            let mut release = |live: &mut [f64], value: Value| {
                remaining[value] -= 1;
                if let Some(def) = self.defs[value].filter(|_| remaining[value] == 0) {
                    live[scope_of(def)] -= self.registers(value);
                }
            };
            live[here] += data.params.iter().map(|&param| self.registers(param)).sum::<f64>();
            let masks =
                f64::from(u8::from(self.tile.lanes > 1 && self.divergence.is_controlled(block)));
            for &value in &data.insts {
                let before =
                    func.args(value).iter().filter(|&&arg| own(arg)).map(|&arg| depth[arg]);
                depth[value] = before.fold(0.0, f64::max) + weights[block] * self.latency(value);
                scopes[here].critical_path = scopes[here].critical_path.max(depth[value]);
                func.args(value).iter().for_each(|&arg| release(&mut live, arg));
                live[here] += self.registers(value);
                let held = live[here] + masks * self.parts(32) * f64::from(self.tile.rows);
                scopes[here].pressure = scopes[here].pressure.max(held * weights[block].ceil());
            }
            for edge in data.term.edges().iter().filter(|edge| scope_of(edge.block) == here) {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    depth[param] = depth[param].max(depth[arg]);
                }
            }
            data.term.uses().for_each(|value| release(&mut live, value));
        }
    }
}
