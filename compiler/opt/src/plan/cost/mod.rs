//! Estimates the cycles that one tile takes on a wide out-of-order core.
//!
//! A *scope* is a loop body without its inner loops, or the code outside loops. One run of a scope
//! takes the longest of three times:
//!
//! - that of its busiest kind of execution unit ([`Work`]), with the loads and stores of spills;
//! - its recurrence: the chain of operations that the next trip must wait for;
//! - its critical path, as far as the core cannot overlap that with the next run.
//!
//! To that come its inner loops and its mispredicted branches.
//!
//! The target's [`Costs`] say what the CPU does. What the kernel does on real data is guessed in
//! `control`. No result depends on an estimate: it only chooses among plans that are all right.

mod arithmetic;
mod chains;
mod control;
mod memory;
mod work;

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Function, Op, Terminator, Type, Value, edit};
use heddle_target::{Costs, Target};
use work::Work;

use super::forms::{Analyses, Prepared};
use crate::analysis::divergence::{Divergence, is_latch};
use crate::env::Env;
use crate::vectorize::loops::VectorLoop;
use crate::vectorize::{Tile, form_count};

#[derive(Clone, Copy)]
pub struct Estimate {
    pub cycles: f64,
    /// The operations to compile, counted once for each register.
    pub code: f64,
}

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
    analyses: &'a Analyses,
    tile: Tile,
    target: Target,
    costs: &'a Costs,
}

/// With one lane, it estimates the function as it would run without being widened, but for the
/// `vectorized_loops`.
pub fn estimate(
    form: &Prepared,
    tile: Tile,
    masked: bool,
    vectorized_loops: &[VectorLoop],
    target: Target,
) -> Estimate {
    let Prepared { lowered, flow, divergence, .. } = form;
    let (func, env, analyses, costs) =
        (&lowered.func, &lowered.env, form.analyses(), target.costs());
    let model = Model { func, flow, divergence, env, analyses, tile, target, costs };
    model.estimate(masked, lowered.guard.as_ref(), vectorized_loops)
}

/// Each instruction with its block and the cycles that it would take alone, over all its runs for
/// one tile. That leaves out how instructions overlap or wait, so it only serves to compare them.
pub fn weights(form: &Prepared, tile: Tile, target: Target) -> Vec<(Block, Value, f64)> {
    let Prepared { lowered, flow, divergence, .. } = form;
    let (func, env, analyses, costs) =
        (&lowered.func, &lowered.env, form.analyses(), target.costs());
    let model = Model { func, flow, divergence, env, analyses, tile, target, costs };
    let (frequencies, mut weights) = (model.frequencies(), Vec::new());
    for &block in &flow.dom.order {
        let entries = |id: usize| flow.entries(id).map(|entry| frequencies[entry]).sum::<f64>();
        let runs: f64 = flow.loops_around(block).map(|id| entries(id) * model.trips(id)).product();
        for &value in &func.blocks[block].insts {
            let work = model.work(block, value, divergence.is_controlled(block));
            weights.push((
                block,
                value,
                runs * frequencies[block] * work.cycles(&costs.throughput),
            ));
        }
    }
    weights
}

impl Model<'_> {
    fn estimate(
        &self,
        masked: bool,
        guard: Option<&Function>,
        vectorized_loops: &[VectorLoop],
    ) -> Estimate {
        let Self { flow, divergence, tile, .. } = *self;
        let control = &self.costs.control;

        // A loop's scope has the loop's number, and the last one is for the code outside loops.
        let outside = flow.loops.len();
        let mut scopes = vec![Scope::default(); outside + 1];
        let frequencies = self.frequencies();
        let mut code = 0.0;
        for &block in &flow.dom.order {
            let work = self.block_work(block, masked || divergence.is_controlled(block));
            let scope = &mut scopes[self.scope_of(block)];
            scope.work.add(work, frequencies[block]);
            code += work.operations();
            // Vector code has masks where scalar code has such branches.
            if tile.lanes == 1 && self.branches_on_data(block) && !is_latch(flow, block) {
                scope.extra +=
                    control.misprediction_rate * control.misprediction * frequencies[block];
            }
        }
        self.add_paths_and_pressure(&mut scopes, &frequencies);

        // Inner loops come first, so each is complete when it is added to the scope around it.
        for (id, data) in flow.loops.iter().enumerate() {
            let trips = self.trips(id);
            let trip = self.cycles(scopes[id], self.recurrence(id));
            let mut all_trips = trip * trips;
            if let Some(found) = vectorized_loops.iter().find(|it| it.counted.id == id) {
                let (vector_trip, lanes) = (self.vector_trip(found), f64::from(found.lanes));
                let left_over =
                    if self.known_trips(id).is_some() { trips % lanes } else { lanes / 2.0 };
                all_trips = vector_trip.cycles * (trips - left_over).max(0.0) / lanes
                    + trip * left_over
                    + lanes;
                code += vector_trip.code;
            }
            let entries: f64 = flow.entries(id).map(|entry| frequencies[entry]).sum();
            let exit =
                if self.branches_on_data(data.latches[0]) { control.misprediction } else { 0.0 };
            scopes[data.parent.unwrap_or(outside)].extra += entries * (all_trips + exit);
        }

        // The guard runs for each row, but the rows share much of it.
        let guard = guard.map_or(0, edit::function_size) as f64;
        scopes[outside].work.integer +=
            control.tile_loop + control.guard_share * guard * f64::from(tile.rows).sqrt();
        Estimate { cycles: self.cycles(scopes[outside], 0.0), code }
    }

    /// For all lanes of a vectorized loop.
    fn vector_trip(&self, found: &VectorLoop) -> Estimate {
        let (func, flow, divergence) = (&found.counted.body, &found.flow, &found.divergence);
        let env = &Env { ranges: Vec::new(), ..self.env.clone() };
        let (analyses, tile) =
            (&Analyses::new(func, flow, divergence, env), Tile { lanes: found.lanes, rows: 1 });
        let Estimate { cycles, code } =
            Model { func, flow, divergence, env, analyses, tile, ..*self }.estimate(
                false,
                None,
                &[],
            );
        let (lanes, terms) = (f64::from(found.lanes), found.scalar_operations() as f64);
        let adding = lanes * terms / self.costs.throughput.loads;
        let waiting = lanes * terms.min(1.0) * self.costs.latencies.arithmetic;
        Estimate { cycles: cycles.max(adding).max(waiting), code: code + lanes * terms }
    }

    /// The time for one run of a scope.
    fn cycles(&self, mut scope: Scope, recurrence: f64) -> f64 {
        let Costs { memory, throughput, .. } = self.costs;
        // One register is left for constants and reloads.
        let registers = f64::from(self.target.vector_registers() - 1);
        let spilled_share = (1.0 - registers / scope.pressure.max(1.0)).max(0.0);
        scope.work.loads += spilled_share * memory.spill_loads * scope.work.vector;
        scope.work.stores += spilled_share * memory.spill_stores * scope.work.vector;

        let runs_in_flight = (throughput.window / scope.work.operations().max(1.0)).max(1.0);
        let waiting = recurrence.max(scope.critical_path / runs_in_flight);
        // Code that outgrows the cache of decoded instructions has to be fetched on every run.
        let operations = scope.work.operations();
        let fetching = if operations > throughput.cached_operations {
            operations / throughput.fetch
        } else {
            0.0
        };
        let busy = scope.work.cycles(throughput) * (1.0 + memory.spill_delay * spilled_share);
        busy.max(waiting).max(fetching) + scope.extra
    }

    fn work(&self, block: Block, value: Value, masked: bool) -> Work {
        match self.func.op(value) {
            _ if let Some(own) = self.on_components(value) => own,
            Op::Load(_) | Op::Store(_) => self.access(block, value, masked),
            Op::Atomic(_) | Op::CallHost | Op::Stop => self.lane_by_lane(value),
            _ => self.arithmetic(value),
        }
    }

    /// The work of a block's instructions, its branch, and the blends on its edges.
    fn block_work(&self, block: Block, masked: bool) -> Work {
        let (data, control) = (&self.func.blocks[block], &self.costs.control);
        let mut work = Work::default();
        for &value in &data.insts {
            work.add(self.work(block, value, masked), 1.0);
        }
        if let Terminator::Branch(..) = data.term {
            work.integer += 1.0;
        }
        if self.tile.lanes == 1 {
            return work;
        }
        let diverges = self.divergence.is_divergent_branch(block);
        if diverges {
            // The masks of both sides, and one test for any lane.
            work.vector += control.mask_split * f64::from(self.tile.rows) * self.parts(32) + 1.0;
        }
        for edge in data.term.edges() {
            if self.divergence.is_join(edge.block) || diverges && !self.flow.is_header(edge.block) {
                work.vector += control.blend * self.param_registers(edge.block);
            }
        }
        work
    }

    fn scope_of(&self, block: Block) -> usize {
        self.flow.loop_of(block).unwrap_or(self.flow.loops.len())
    }

    /// Uniform and affine values stay scalars.
    fn is_vector(&self, value: Value) -> bool {
        self.tile.lanes > 1 && self.divergence.shape(self.func, value).lane().is_none()
    }

    /// How many copies of a value the rows of the tile need.
    fn copies(&self, value: Value) -> f64 {
        form_count(self.divergence.shape(self.func, value), self.tile) as f64
    }

    /// The registers for one row of lanes of this many bits. A truth value takes 32.
    fn parts(&self, bits: u32) -> f64 {
        let bits = if bits < 8 { 32 } else { bits };
        let registers = f64::from(self.tile.lanes) * f64::from(bits) / 32.0;
        (registers / f64::from(self.target.register_lanes())).max(1.0)
    }

    /// The same for a vector of one work-item.
    fn own_parts(&self, ty: Type) -> f64 {
        f64::from(ty.lanes) * f64::from(ty.bits().max(32) / 32)
            / f64::from(self.target.register_lanes())
    }

    /// The vector registers that a value takes. A scalar float takes one too.
    fn registers(&self, value: Value) -> f64 {
        match self.func.ty(value) {
            Type::VOID => 0.0,
            ty if ty.is_vector() => self.own_parts(ty),
            ty if self.is_vector(value) => self.parts(ty.bits()) * self.copies(value),
            ty if ty.is_float() => self.copies(value),
            _ => 0.0,
        }
    }

    fn param_registers(&self, block: Block) -> f64 {
        self.func.blocks[block].params.iter().map(|&param| self.registers(param)).sum()
    }
}
