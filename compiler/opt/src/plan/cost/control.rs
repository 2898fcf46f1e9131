//! Guesses how often blocks run and how many trips loops make.
//!
//! These depend on the kernel's data, not on the CPU. The numbers were fitted by timing the programs
//! of `kernels/`.

use heddle_ir::loops::edge_args;
use heddle_ir::{BinaryOp, Block, Op, SecondaryMap, Terminator, Value};

use super::Model;
use crate::analysis::divergence::is_latch;
use crate::analysis::linear::Linear;
use crate::item::Source;

/// The trips of a loop whose count is unknown, and the most that a known count weighs.
const UNKNOWN_TRIPS: f64 = 32.0;
const MAX_TRIPS: f64 = 1024.0;
/// A counter whose range is this long is bounded by its type rather than by its loop.
const UNBOUNDED_SPAN: u64 = 1 << 28;
/// The chance that a work-item takes a side of a branch on data, and what each doubling of the
/// tile adds to the chance that some lane does.
const SIDE_CHANCE: f64 = 0.55;
const SIDE_CHANCE_PER_DOUBLING: f64 = 0.08;
/// The share of trips that each doubling of the tile adds to a loop that ends on data.
const EXTRA_TRIPS_PER_DOUBLING: f64 = 0.16;

pub(super) type Frequencies = SecondaryMap<Block, f64>;

impl Model<'_> {
    /// Whether the block's branch depends on data, so that neighbours go their own ways. One that
    /// depends on ids alone sends most tiles one way as a whole.
    pub(super) fn branches_on_data(&self, block: Block) -> bool {
        let func = self.func;
        let Terminator::Branch(mut condition, _) = func.blocks[block].term else { return false };
        if !self.divergence.is_divergent_branch(block) {
            return false;
        }
        // Look through a negation.
        if func.op(condition) == Op::Binary(BinaryOp::Xor) {
            condition = func.args(condition)[0];
        }
        let is_affine = |&arg: &Value| self.divergence.shape(func, arg).lane().is_some();
        let compares_affine_values = matches!(func.op(condition), Op::Compare(_))
            && func.args(condition).iter().all(is_affine);
        self.analyses.sources.of(func, condition) == Source::Other && !compares_affine_values
    }

    /// How often each block runs for one run of its scope.
    pub(super) fn frequencies(&self) -> Frequencies {
        let flow = self.flow;
        let mut frequencies = Frequencies::with_default(1.0);
        for &block in &flow.dom.order[1..] {
            let parent = flow.dom.parent(block).expect("not the entry");
            let preds = &flow.cfg.preds[block];
            frequencies[block] = if flow.is_header(block) {
                1.0
            } else if is_latch(flow, parent) {
                // A loop is left as often as it is entered.
                let left = flow.loop_of(parent).expect("a latch");
                flow.entries(left).map(|entry| frequencies[entry]).sum()
            } else if self.func.blocks[block].cold {
                0.0
            } else if preds.len() == 1 && self.branches_on_data(parent) {
                frequencies[parent] * self.chance_that_some_lane_takes_a_side()
            } else {
                // Both sides of any other branch count in full, and a join no more than its fork.
                preds.iter().map(|&pred| frequencies[pred]).sum::<f64>().min(frequencies[parent])
            };
        }
        frequencies
    }

    /// A tile skips a side only if no lane takes it, which gets rarer as tiles grow.
    fn chance_that_some_lane_takes_a_side(&self) -> f64 {
        (SIDE_CHANCE + SIDE_CHANCE_PER_DOUBLING * self.doublings()).min(1.0)
    }

    fn doublings(&self) -> f64 {
        (self.tile.items() as f64).log2()
    }

    pub(super) fn known_trips(&self, id: usize) -> Option<u64> {
        let params = &self.func.blocks[self.flow.loops[id].header].params;
        params.iter().filter_map(|&param| self.values_taken(id, param)).min()
    }

    pub(super) fn trips(&self, id: usize) -> f64 {
        let data = &self.flow.loops[id];
        let trips = self.known_trips(id).map_or(UNKNOWN_TRIPS, |trips| MAX_TRIPS.min(trips as f64));
        if self.branches_on_data(data.latches[0]) {
            // A tile stays in the loop for as long as its slowest work-item.
            trips * (1.0 + EXTRA_TRIPS_PER_DOUBLING * self.doublings())
        } else {
            trips
        }
    }

    /// How many values a counter can take, if its step is constant and its range known.
    fn values_taken(&self, id: usize, param: Value) -> Option<u64> {
        let (step, range) = (self.step(id, param)?, self.analyses.ranges.get(self.func, param));
        let span = range.hi.abs_diff(range.lo);
        if !step.terms.is_empty() || span >= UNBOUNDED_SPAN {
            return None;
        }
        Some(span.checked_div(step.constant.unsigned_abs())? + 1)
    }

    /// What a trip adds to a parameter of the loop's header, if that is the same in every trip.
    pub(super) fn step(&self, id: usize, param: Value) -> Option<Linear> {
        let (func, data) = (self.func, &self.flow.loops[id]);
        let index = func.blocks[data.header].params.iter().position(|&other| other == param)?;
        let mut step = Linear::of(func, edge_args(func, data.latches[0], data.header)[index]);
        let own_term = step.terms.iter().position(|&term| term == (param, 1))?;
        step.terms.remove(own_term);
        let varies = step.terms.iter().any(|&(term, _)| self.is_in_loop(id, term));
        (!func.ty(param).is_float() && !varies).then_some(step)
    }

    pub(super) fn is_in_loop(&self, id: usize, value: Value) -> bool {
        self.analyses.defs[value].is_some_and(|def| self.flow.contains(id, def))
    }
}
