//! Asks early for the next tile of a matrix.
//!
//! A group that copies a tile touches a few lines in each of many rows. The CPU's prefetcher cannot
//! follow that, and each miss then waits for the last. So where a nest of short loops walks such a
//! tile, each vector access also prefetches what it will touch on the next trip of the loop around.
//!
//! A prefetch cannot fault, so a wrong guess costs only time.
//! Needs: a finished function, since no other pass expects a prefetch.

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{
    Block, Builder, CastOp, Function, Op, SecondaryMap, Space, Terminator, Type, Value, edit,
};

use crate::analysis::linear::Linear;

const LINE: u64 = 64;
/// Rows that are nearer than this are one stream to the CPU.
const FAR: u64 = 512;
/// How often one access may run in a tile. More would be fetched too early.
const MAX_TRIPS: i64 = 32;
/// How many definitions a step is traced through.
const MAX_DEPTH: u32 = 6;

pub fn run(func: &mut Function) {
    let flow = Flow::new(func);
    let nest = Nest { func, flow: &flow, defs: edit::def_blocks(func, &flow.cfg.order) };
    let mut wanted = Vec::new();
    for &block in flow.cfg.order.iter().filter(|&&block| !func.blocks[block].cold) {
        for &value in &func.blocks[block].insts {
            let Some(lines) = lines(func, value) else { continue };
            let (address, has_rows) =
                (func.args(value)[0], lines.iter().any(|it| it.unsigned_abs() >= FAR));
            if func.ty(address).space() == Some(Space::Global)
                && let Some(ahead) = nest.distance(block, address, has_rows)
            {
                wanted.extend(lines.iter().map(|&line| (block, address, ahead.wrapping_add(line))));
            }
        }
    }
    for (block, address, ahead) in wanted {
        let mut b = Builder::at(func, block);
        let next = b.ptr_offset(address, ahead);
        b.inst(Op::Prefetch, Type::VOID, &[next]);
    }
}

/// A byte in each line that a vector access touches, from its address, if those are constant.
fn lines(func: &Function, access: Value) -> Option<Vec<i64>> {
    let args = func.args(access);
    let ty = match func.op(access) {
        Op::Load(_) | Op::MaskedLoad => func.ty(access),
        Op::Store(_) | Op::MaskedStore => func.ty(args[1]),
        Op::Gather { scale, .. } => {
            let Op::ConstLanes(list) = func.op(args[1]) else { return None };
            let offset = |&index: &u64| func.ty(args[1]).signed(index).wrapping_mul(scale.into());
            let mut lines: Vec<i64> = func.lanes[list].iter().map(offset).collect();
            lines.sort_unstable();
            lines.dedup_by_key(|offset| offset.div_euclid(LINE as i64));
            return Some(lines);
        }
        _ => return None,
    };
    let bytes = i64::from(ty.bytes()) * i64::from(ty.lanes);
    ty.is_vector().then(|| (0..bytes).step_by(LINE as usize).collect())
}

struct Nest<'a> {
    func: &'a Function,
    flow: &'a Flow,
    defs: SecondaryMap<Value, Option<Block>>,
}

impl Nest<'_> {
    /// How many bytes ahead to prefetch, if the access walks a tile. Its lanes may be rows of that.
    fn distance(&self, block: Block, address: Value, mut has_rows: bool) -> Option<i64> {
        let mut all_trips = 1_i64;
        for id in self.flow.loops_around(block) {
            let step = self.step(id, address, MAX_DEPTH)?;
            all_trips = all_trips.saturating_mul(self.trips(id).unwrap_or(i64::MAX));
            if all_trips > MAX_TRIPS {
                let tiles = LINE.div_ceil(step.unsigned_abs().max(1)) as i64;
                return (has_rows && step != 0).then(|| step * tiles);
            }
            has_rows |= step.unsigned_abs() >= FAR;
        }
        None
    }

    /// The first value of a parameter of the loop's header, and what each trip adds to it.
    fn counter(&self, id: usize, param: Value) -> Option<(Value, i64)> {
        let (func, data) = (self.func, &self.flow.loops[id]);
        let index = func.blocks[data.header].params.iter().position(|&it| it == param)?;
        let passed = |from: Block| edge_args(func, from, data.header)[index];
        let next = Linear::of(func, passed(data.latches[0]));
        let first = passed(self.flow.entries(id).next()?);
        (next.terms[..] == [(param, 1)]).then_some((first, next.constant))
    }

    /// About how many trips a loop makes, if it counts from one constant to another.
    fn trips(&self, id: usize) -> Option<i64> {
        let func = self.func;
        let Terminator::Branch(test, _) = func.blocks[self.flow.loops[id].latches[0]].term else {
            return None;
        };
        let (Op::Compare(_), &[next, end]) = (func.op(test), func.args(test)) else { return None };
        let [(param, 1)] = Linear::of(func, next).terms[..] else { return None };
        let (first, step) = self.counter(id, param)?;
        let span = func.as_signed(end)?.checked_sub(func.as_signed(first)?)?;
        Some(span.checked_div(step)?.max(1))
    }

    /// What a trip of the loop adds to a value, if nothing wraps and inner loops stand still.
    fn step(&self, id: usize, value: Value, depth: u32) -> Option<i64> {
        let (func, depth) = (self.func, depth.checked_sub(1)?);
        Linear::of(func, value).terms.into_iter().try_fold(0_i64, |sum, (term, factor)| {
            let Some(def) = self.defs[term].filter(|&def| self.flow.contains(id, def)) else {
                return Some(sum);
            };
            let step = match func.op(term) {
                Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Index) => {
                    self.step(id, func.args(term)[0], depth)?
                }
                Op::Param => {
                    let own = self.flow.loop_of(def)?;
                    let (first, step) = self.counter(own, term)?;
                    if own == id { step } else { self.step(id, first, depth)? }
                }
                _ => return None,
            };
            sum.checked_add(step.checked_mul(factor)?)
        })
    }
}
