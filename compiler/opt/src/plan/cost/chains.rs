//! Follows values through a function: the chains of operations that wait for each other, and the
//! registers that they hold meanwhile.

use heddle_ir::loops::edge_args;
use heddle_ir::{SecondaryMap, Value, edit};
use rustc_hash::FxHashMap;

use super::control::Frequencies;
use super::{Model, Scope};

impl Model<'_> {
    /// The longest chain from a parameter of an innermost loop's header to the next value of one.
    pub(super) fn recurrence(&self, id: usize) -> f64 {
        let (func, data) = (self.func, &self.flow.loops[id]);
        if !data.is_innermost {
            return 0.0;
        }
        let simple = self.costs.latencies.simple;
        // When each value is ready, for those that wait for the last trip. Counters run ahead.
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        for &param in &func.blocks[data.header].params {
            if self.step(id, param).is_none() {
                ready.insert(param, 0.0);
            }
        }
        for &block in &data.blocks {
            for &value in &func.blocks[block].insts {
                if let Some(start) = latest(&ready, func.args(value)) {
                    ready.insert(value, start + self.latency(value));
                }
            }
            // Where paths join, a parameter is a blend of its arguments.
            for edge in func.blocks[block].term.edges().iter().filter(|it| it.block != data.header)
            {
                for (&param, arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    if let Some(&start) = ready.get(arg) {
                        let end = ready.entry(param).or_default();
                        *end = end.max(start + simple);
                    }
                }
            }
        }
        let next = edge_args(func, data.latches[0], data.header);
        latest(&ready, next).map_or(simple, |end| end.max(simple))
    }

    /// Finds the critical path and the register pressure of each scope.
    pub(super) fn add_paths_and_pressure(&self, scopes: &mut [Scope], frequencies: &Frequencies) {
        let (func, flow) = (self.func, self.flow);
        let mut ready: SecondaryMap<Value, f64> = SecondaryMap::new();
        let uses_left = edit::use_counts(func, &flow.cfg.order);
        let mut live = Live { model: self, uses_left, registers: vec![0.0; scopes.len()] };
        for &block in &flow.dom.order {
            let (here, data) = (self.scope_of(block), &func.blocks[block]);
            let scope = &mut scopes[here];
            live.registers[here] += self.param_registers(block);
            let has_masks = self.tile.lanes > 1 && self.divergence.is_controlled(block);
            let masks = if has_masks { self.parts(32) * f64::from(self.tile.rows) } else { 0.0 };

            for &value in &data.insts {
                let mut start: f64 = 0.0;
                for &arg in func.args(value) {
                    // What another scope computes is ready from the start.
                    if self.defining_scope(arg) == Some(here) {
                        start = start.max(ready[arg]);
                    }
                    live.use_once(arg);
                }
                ready[value] = start + frequencies[block] * self.latency(value);
                scope.critical_path = scope.critical_path.max(ready[value]);
                live.registers[here] += self.registers(value);
                // A cold block may spill all it likes.
                let pressure = (live.registers[here] + masks) * frequencies[block].ceil();
                scope.pressure = scope.pressure.max(pressure);
            }
            for edge in data.term.edges().iter().filter(|edge| self.scope_of(edge.block) == here) {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    ready[param] = ready[param].max(ready[arg]);
                }
            }
            for value in data.term.uses() {
                live.use_once(value);
            }
        }
    }

    fn defining_scope(&self, value: Value) -> Option<usize> {
        self.analyses.defs[value].map(|block| self.scope_of(block))
    }
}

/// The time at which the last of these values is ready, if any has one.
fn latest(ready: &FxHashMap<Value, f64>, values: &[Value]) -> Option<f64> {
    values.iter().filter_map(|value| ready.get(value)).copied().reduce(f64::max)
}

/// A value holds its registers from its definition to its last use in dominator order.
struct Live<'a> {
    model: &'a Model<'a>,
    uses_left: SecondaryMap<Value, u32>,
    /// For each scope, what its own values hold.
    registers: Vec<f64>,
}

impl Live<'_> {
    fn use_once(&mut self, value: Value) {
        self.uses_left[value] -= 1;
        if self.uses_left[value] == 0
            && let Some(scope) = self.model.defining_scope(value)
        {
            self.registers[scope] -= self.model.registers(value);
        }
    }
}
