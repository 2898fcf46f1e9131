//! Counts the trips of a loop from zero, where all its possible starts lead to the same number.
//!
//! ```text
//! for (i = lid; i < 1024; i += 256)    ->    for (k = 0, i = lid; k < 4; k++, i += 256)
//! ```
//!
//! A group shares out a fixed amount of work in this way. With the new test the loop needs no mask,
//! and may be unrolled.
//!
//! The number of trips falls as the start rises, so it is enough that the two ends of the start's
//! range agree. The ranges show that no step wraps. Needs: rotated loops. Keeps: the control-flow
//! graph, but for preheaders.

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{BinaryOp, Builder, CompareOp, Function, Op, Terminator, Type};

use super::canonical;
use crate::analysis::guards::oriented;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::interval::Interval;

/// Tells whether it changed any loop.
pub fn run(func: &mut Function, env: &Env) -> bool {
    let flow = canonical::with_preheaders(func);
    let loops: Vec<Strided> =
        (0..flow.loops.len()).filter_map(|id| Strided::of(func, &flow, id)).collect();
    if loops.is_empty() {
        return false;
    }
    let (ranges, mut changed) = (Ranges::new(func, &flow, env), false);
    for strided in loops {
        if let Some(trips) = strided.trips(ranges.get(func, strided.start)) {
            count(func, &flow, strided.id, trips);
            changed = true;
        }
    }
    changed
}

/// A loop whose counter goes up by a constant, while it is below a constant.
struct Strided {
    id: usize,
    start: heddle_ir::Value,
    step: i64,
    end: i64,
}

impl Strided {
    fn of(func: &Function, flow: &Flow, id: usize) -> Option<Self> {
        let (header, latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
        let Terminator::Branch(test, edges) = &func.blocks[latch].term else { return None };
        let (Op::Compare(op), &[a, b]) = (func.op(*test), func.args(*test)) else { return None };
        let (op, next, bound) = oriented(op, a, b, edges[0].block == header)?;
        let end = match op {
            CompareOp::SLt | CompareOp::ULt => func.as_signed(bound)?,
            CompareOp::SLe | CompareOp::ULe => func.as_signed(bound)?.checked_add(1)?,
            _ => return None,
        };
        let index = edge_args(func, latch, header).iter().position(|&arg| arg == next)?;
        let (Op::Binary(BinaryOp::Add), &[param, step]) = (func.op(next), func.args(next)) else {
            return None;
        };
        let start = edge_args(func, flow.preheader(func, id)?, header)[index];
        let step = func.as_signed(step).filter(|&step| step > 1)?;
        let fits = end.checked_add(step)? <= Interval::of_type(func.ty(next)).hi;
        let counts = param == func.blocks[header].params[index] && func.as_const(start).is_none();
        (counts && fits).then_some(Self { id, start, step, end })
    }

    fn trips(&self, starts: Interval) -> Option<i32> {
        if !starts.is_natural() || starts.hi >= self.end {
            return None;
        }
        let [most, least] = [starts.lo, starts.hi].map(|it| (self.end - it - 1) / self.step + 1);
        most.try_into().ok().filter(|_| most == least)
    }
}

fn count(func: &mut Function, flow: &Flow, id: usize, trips: i32) {
    let (header, latch) = (flow.loops[id].header, flow.loops[id].latches[0]);
    let preheader = flow.preheader(func, id).expect("it has one");
    let (counter, zero) = (func.add_param(header, Type::I32), func.constant(Type::I32, 0));
    func.blocks[preheader].term.edges_mut()[0].args.push(zero);

    let Terminator::Branch(test, mut edges) = func.blocks[latch].term.clone() else {
        unreachable!("the latch has a test")
    };
    edges.sort_by_key(|edge| edge.block != header);
    let [mut back, exit] = edges;
    let mut b = Builder { loc: func.values[test].loc, ..Builder::at(func, latch) };
    let next = b.binary_imm(BinaryOp::Add, counter, 1);
    let again = b.compare_imm(CompareOp::SLt, next, trips.into());
    back.args.push(next);
    b.branch(again, back, exit);
}
