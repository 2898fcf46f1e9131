//! Finds the small loops in which each lane walks along a stretch of memory of its own.
//!
//! One trip of such a loop is a gather. Several trips in a row make a record for each lane, which is
//! loaded whole and transposed. Only speed rests on this: any counted loop may be unrolled.

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Function, Op, Value, edit};

use super::tile::shapes;
use crate::analysis::divergence::Divergence;
use crate::analysis::linear::Linear;
use crate::env::Env;
use crate::scalar::canonical;
use crate::scalar::counted::Counted;
use crate::vectorize::Tile;

/// The trips of an unrolled loop, and the most operations that one may have.
const TRIPS: u8 = 8;
const MAX_SIZE: usize = 48;
/// Accesses within this many bytes of each other can share a load.
const NEAR_BYTES: u64 = 16;
/// Any vector will do to tell which lanes lie apart.
const SOME_TILE: Tile = Tile { lanes: 8, rows: 1 };

pub fn unroll(func: &mut Function, env: &Env) {
    let flow = canonical::run(func);
    let divergence = Divergence::new(func, &flow, env, &shapes(SOME_TILE));
    for counted in find(func, &flow, &divergence) {
        counted.unroll(func, TRIPS);
    }
}

/// Whether the blocks have an access whose lanes lie apart.
pub fn has_gathers(func: &Function, blocks: &[Block], divergence: &Divergence) -> bool {
    edit::insts(func, blocks).any(|value| is_gather(func, divergence, value))
}

fn is_gather(func: &Function, divergence: &Divergence, value: Value) -> bool {
    let (Op::Load(_) | Op::Store(_)) = func.op(value) else { return false };
    let stride = divergence.shape(func, func.args(value)[0]).lane();
    stride.is_none_or(|stride| stride.unsigned_abs() > NEAR_BYTES)
}

pub fn find(func: &Function, flow: &Flow, divergence: &Divergence) -> Vec<Counted> {
    // Most functions stop here, before the dearer search for counted loops.
    if !flow.loops.iter().any(|data| has_gathers(func, &data.blocks, divergence)) {
        return Vec::new();
    }
    let mut loops = Counted::all(func, flow);
    loops.retain(|counted| walks(func, flow, divergence, counted));
    loops
}

fn walks(func: &Function, flow: &Flow, divergence: &Divergence, counted: &Counted) -> bool {
    let data = &flow.loops[counted.id];
    if data.blocks.len() > 1
        || edit::size(func, &data.blocks) > MAX_SIZE
        || divergence.is_divergent_branch(data.header)
    {
        return false;
    }
    let counters = Counters { params: &func.blocks[data.header].params, steps: &counted.steps };
    let mut gathers = edit::insts(func, &data.blocks).filter(|&it| is_gather(func, divergence, it));
    gathers.any(|gather| {
        let step = counters.pointer_step(func, func.args(gather)[0]);
        step.is_some_and(|bytes| (1..=NEAR_BYTES as i64).contains(&bytes))
    })
}

/// The parameters of a loop's header, and what a trip adds to those that count.
struct Counters<'a> {
    params: &'a [Value],
    steps: &'a [Option<i64>],
}

impl Counters<'_> {
    /// How many bytes a trip adds to a pointer.
    fn pointer_step(&self, func: &Function, pointer: Value) -> Option<i64> {
        let form = Linear::of(func, pointer);
        // Usually the counter is inside a 32-bit subscript.
        for &(term, factor) in &form.terms {
            if let Op::Cast(_) = func.op(term)
                && let Some(step) = self.step(&Linear::of(func, func.args(term)[0]))
                && let Some(bytes) = step.checked_mul(factor)
            {
                return Some(bytes);
            }
        }
        self.step(&form)
    }

    /// What a trip adds to a sum, through the first counter in it.
    fn step(&self, form: &Linear) -> Option<i64> {
        form.terms.iter().find_map(|&(term, factor)| {
            let index = self.params.iter().position(|&param| param == term)?;
            self.steps[index]?.checked_mul(factor)
        })
    }
}
