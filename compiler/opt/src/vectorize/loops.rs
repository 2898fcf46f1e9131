//! Vectorizes a loop of a work-item that runs alone: its trips become the lanes.
//!
//! What passes from trip to trip must be counters and integer reductions, which give the same bits in
//! any order. A float reduction does not, so it stays scalar even where the build options would let it
//! be reordered: all plans must agree. No trip may touch what one shortly before it writes, or write
//! what it reads, unless the vector code keeps their order. That is tested for each pair of accesses at
//! each distance within a vector; a pair without a common constant stride counts as dependent.

use heddle_ir::cfg::Cfg;
use heddle_ir::loops::Flow;
use heddle_ir::{Args, BinaryOp, Builder, Function, Op, Value, edit};

use super::per_lane::identity;
use super::{CallTargets, Tile, widen};
use crate::analysis::alias::{Aliases, Place};
use crate::analysis::divergence::Divergence;
use crate::analysis::range::Ranges;
use crate::analysis::shape::Shape;
use crate::env::Env;
use crate::scalar::canonical;
use crate::scalar::counted::Counted;

/// With a stride of more elements than this, the lanes are accessed one by one.
const MAX_STRIDE: u64 = 4;
/// The operations that a body needs for each such access, if vectors are to pay.
const WORK_PER_GATHER: usize = 8;

pub struct VectorLoop {
    pub counted: Counted,
    pub lanes: u8,
    /// For each of the header's parameters that is no counter, how its lanes combine.
    reductions: Vec<Option<BinaryOp>>,
    flow: Flow,
    divergence: Divergence,
}

/// The loops of a function in canonical form that can and should run `lanes` trips at once.
pub fn find(func: &Function, flow: &Flow, env: &Env, lanes: u8) -> Vec<VectorLoop> {
    let counted = Counted::all(func, flow);
    if counted.is_empty() {
        return Vec::new();
    }
    let (aliases, ranges) =
        (Aliases::new(func, &flow.cfg.order, env), Ranges::new(func, flow, env));
    let analyze = |mut counted: Counted| {
        let body_flow = canonical::run(&mut counted.body);
        let reduction = |(index, step): (usize, &Option<i64>)| match step {
            Some(_) => Some(None),
            None => reduction(&counted.body, index).map(Some),
        };
        let reductions = counted.steps.iter().enumerate().map(reduction).collect::<Option<_>>()?;
        let shape = |&step: &Option<i64>| Shape { strides: [step, Some(0), Some(0)], zeros: 0 };
        let shapes: Vec<Shape> = counted.steps.iter().map(shape).collect();
        let divergence = Divergence::new(&counted.body, &body_flow, env, &shapes);
        // The body holds copies of the loop's instructions, in the same order.
        let originals = edit::insts(func, &flow.loops[counted.id].blocks);
        let mut accesses: Vec<(Place, bool, Option<i64>)> = Vec::new();
        for (original, copy) in originals.zip(edit::insts(&counted.body, &body_flow.dom.order)) {
            match func.op(original) {
                op if op != counted.body.op(copy) => return None,
                op @ (Op::Load(how) | Op::Store(how)) if !how.volatile => {
                    let stride = divergence.shape(&counted.body, counted.body.args(copy)[0]).lane();
                    accesses.push((aliases.place(func, env, original)?, env.writes(op), stride));
                }
                op if env.writes(op) => return None,
                _ => {}
            }
        }
        let spread = |(place, _, stride): &&(Place, bool, Option<i64>)| {
            stride.is_none_or(|stride| stride.unsigned_abs() > MAX_STRIDE * u64::from(place.size))
        };
        let pays = WORK_PER_GATHER * accesses.iter().filter(spread).count()
            < edit::function_size(&counted.body);
        (pays && are_independent(func, &ranges, &accesses, lanes)).then_some(VectorLoop {
            counted,
            lanes,
            reductions,
            flow: body_flow,
            divergence,
        })
    };
    counted.into_iter().filter_map(analyze).collect()
}

/// The operation by which a trip only adds to a parameter.
fn reduction(body: &Function, index: usize) -> Option<BinaryOp> {
    use BinaryOp::*;
    let order = Cfg::new(body).order;
    let uses = edit::use_counts(body, &order);
    let last = order.iter().find(|&&block| body.successors(block).count() == 0)?;
    let (param, next) = (body.params()[index], body.blocks[*last].term.operands()[index]);
    let args = body.args(next);
    let op = match body.op(next) {
        Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax))
            if args.contains(&param) =>
        {
            op
        }
        Op::Binary(Sub) if args[0] == param => Add,
        _ => return None,
    };
    (uses[param] == 1 && uses[next] == 1).then_some(op)
}

/// The accesses are in the order of the code, each with whether it writes and with its stride.
fn are_independent(
    func: &Function,
    ranges: &Ranges,
    accesses: &[(Place, bool, Option<i64>)],
    lanes: u8,
) -> bool {
    let pairs =
        (0..accesses.len()).flat_map(|later| (0..=later).map(move |earlier| (earlier, later)));
    pairs.map(|(earlier, later)| (accesses[earlier], accesses[later])).all(
        |((a, a_writes, stride), (b, b_writes, other))| {
            if !(a_writes || b_writes) || !a.may_share_object(&b) {
                return true;
            }
            let Some(stride) = stride.filter(|_| stride == other) else { return false };
            // All lanes of `a` now come before all lanes of `b`. Records may also be reordered.
            let nearest =
                if stride == a.size.into() && a.size == b.size { 1 } else { 1 - i64::from(lanes) };
            let meets = |trips: i64| {
                let moved =
                    Place { offset: a.offset.wrapping_add(stride.wrapping_mul(trips)), ..a };
                trips != 0 && moved.may_depend(&b, func, ranges)
            };
            !(nearest..lanes.into()).any(meets)
        },
    )
}

impl VectorLoop {
    pub fn apply(&self, func: &mut Function, env: &Env, callees: &mut dyn CallTargets) {
        let (Counted { body, invariants, steps, .. }, lanes) = (&self.counted, self.lanes);
        let wide =
            widen(body, &self.flow, &self.divergence, env, Tile { lanes, rows: 1 }, false, callees);
        let enter = |b: &mut Builder, start: &[Value]| {
            let neutral = |(&value, &op): (&Value, &Option<BinaryOp>)| {
                let ty = b.ty(value);
                Some(b.func.constant(ty.with_lanes(lanes), identity(op?, ty)))
            };
            start
                .iter()
                .zip(&self.reductions)
                .map(neutral)
                .zip(start)
                .map(|(new, &old)| new.unwrap_or(old))
                .collect()
        };
        let advance = |b: &mut Builder, carried: &[Value]| {
            let args: Args = carried.iter().chain(invariants).copied().collect();
            let mut next = edit::inline(b, &wide, &args);
            for (index, step) in steps.iter().enumerate() {
                let Some(step) = step.map(|step| step.wrapping_mul(lanes.into())) else { continue };
                let old = carried[index];
                next[index] = if b.ty(old).is_ptr() {
                    b.ptr_offset(old, step)
                } else {
                    b.binary_imm(BinaryOp::Add, old, step)
                };
            }
            next
        };
        let leave = |b: &mut Builder, start: &[Value], last: &[Value]| {
            let combine = |index: usize| {
                let Some(op) = self.reductions[index] else { return last[index] };
                (0..lanes).fold(start[index], |sum, lane| {
                    let part = b.inst(Op::Extract(lane), b.ty(sum), &[last[index]]);
                    b.binary(op, sum, part)
                })
            };
            (0..start.len()).map(combine).collect()
        };
        self.counted.run_ahead(func, lanes, enter, advance, leave);
    }
}
