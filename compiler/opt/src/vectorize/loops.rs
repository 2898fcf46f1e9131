//! Vectorizes a loop of a work-item that runs alone: its trips become the lanes.
//!
//! What passes from trip to trip must be of a kind that [lanes can carry](super::carried). No trip
//! may touch what one shortly before it writes, or write what it reads, unless the vector code keeps
//! their order. That is tested for each pair of accesses at each distance within a vector; a pair
//! without a common constant stride counts as dependent.

use heddle_ir::loops::Flow;
use heddle_ir::{Args, Builder, Function, Op, Value, edit};

use super::carried::{Carried, Terms};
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
/// The same for each operand of a sum of floats, which is added lane by lane.
const WORK_PER_TERM: usize = 6;

/// Its place, whether it writes, and its stride from trip to trip.
type Access = (Place, bool, Option<i64>);

pub struct VectorLoop {
    /// Its body gives the terms of sums, in place of those.
    pub counted: Counted,
    pub lanes: u8,
    /// One for each of the header's parameters.
    carried: Vec<Carried>,
    sums: Vec<Terms>,
    /// Those of the body.
    pub flow: Flow,
    pub divergence: Divergence,
}

/// Whether `find` might find a loop in another form of this function, which is in canonical form.
pub fn may_find(func: &Function, flow: &Flow, env: &Env) -> bool {
    let is_plain =
        |value: Value| matches!(func.op(value), Op::Store(_)) || !env.writes(func.op(value));
    let mut loops = Counted::all(func, flow);
    loops.retain(|counted| edit::insts(func, &flow.loops[counted.id].blocks).all(is_plain));
    loops.iter().any(|counted| carried(counted).is_some())
}

fn carried(counted: &Counted) -> Option<Vec<Carried>> {
    let kind = |(index, step): (usize, &Option<i64>)| {
        step.map(Carried::Counter).or_else(|| Carried::of(&counted.body, index))
    };
    counted.steps.iter().enumerate().map(kind).collect()
}

/// The loops of a function in canonical form that can and should run `lanes` trips at once.
pub fn find(func: &Function, flow: &Flow, env: &Env, lanes: u8) -> Vec<VectorLoop> {
    let (aliases, ranges) =
        (Aliases::new(func, &flow.cfg.order, env), Ranges::new(func, flow, env));
    let is_worth = |counted: Counted| {
        let blocks = &flow.loops[counted.id].blocks;
        let found = VectorLoop::new(counted, env, lanes)?;
        let accesses = found.accesses(func, blocks, env, &aliases)?;
        let is_spread = |(place, _, stride): &&Access| {
            stride.is_none_or(|stride| stride.unsigned_abs() > MAX_STRIDE * u64::from(place.size))
        };
        let needed = WORK_PER_GATHER * accesses.iter().filter(is_spread).count()
            + WORK_PER_TERM * found.scalar_operations();
        let pays = needed < edit::function_size(&found.counted.body);
        (pays && are_independent(func, &ranges, &accesses, lanes)).then_some(found)
    };
    Counted::all(func, flow).into_iter().filter_map(is_worth).collect()
}

/// The accesses are in the order of the code.
fn are_independent(func: &Function, ranges: &Ranges, accesses: &[Access], lanes: u8) -> bool {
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
    fn new(mut counted: Counted, env: &Env, lanes: u8) -> Option<Self> {
        let (carried, body) = (carried(&counted)?, &mut counted.body);
        let (mut sums, mut shapes) = (Vec::new(), Vec::new());
        for (index, &kind) in carried.iter().enumerate() {
            if !kind.allows(body.ty(body.params()[index]), lanes) {
                return None;
            }
            let stride = match kind {
                Carried::Counter(step) => Some(step),
                Carried::Shifted(..) | Carried::Reduction(_) => None,
                Carried::Sum => {
                    sums.extend(Terms::take_out(body, index));
                    Some(0)
                }
            };
            shapes.push(Shape { strides: [stride, Some(0), Some(0)], zeros: 0 });
        }
        let flow = canonical::run(body);
        let divergence = Divergence::new(body, &flow, env, &shapes);
        Some(Self { counted, lanes, carried, sums, flow, divergence })
    }

    /// Those of the loop's `blocks`. `None` if it has any other effect.
    fn accesses(
        &self,
        func: &Function,
        blocks: &[heddle_ir::Block],
        env: &Env,
        aliases: &Aliases,
    ) -> Option<Vec<Access>> {
        // The body holds copies of them, in the same order.
        let body = &self.counted.body;
        let is_access = |op: Op| matches!(op, Op::Load(_)) || env.writes(op);
        let originals = edit::insts(func, blocks).filter(|&it| is_access(func.op(it)));
        let copies = edit::insts(body, &self.flow.dom.order).filter(|&it| is_access(body.op(it)));
        let access = |(original, copy): (Value, Value)| match func.op(original) {
            op @ (Op::Load(how) | Op::Store(how)) if !how.volatile && op == body.op(copy) => {
                let stride = self.divergence.shape(body, body.args(copy)[0]).lane();
                Some((aliases.place(func, env, original)?, env.writes(op), stride))
            }
            _ => None,
        };
        originals.zip(copies).map(access).collect()
    }

    /// What stays scalar of each trip.
    pub fn scalar_operations(&self) -> usize {
        self.sums.iter().map(Terms::operations).sum()
    }

    pub fn apply(&self, func: &mut Function, env: &Env, callees: &mut dyn CallTargets) {
        let (Counted { body, invariants, .. }, lanes) = (&self.counted, self.lanes);
        let tile = Tile { lanes, rows: 1 };
        let wide = widen(body, &self.flow, &self.divergence, env, tile, false, callees);
        let kinds = || self.carried.iter().enumerate();
        let enter = |b: &mut Builder, start: &[Value]| {
            kinds().map(|(at, kind)| kind.enter(b, start[at], lanes)).collect()
        };
        let advance = |b: &mut Builder, old: &[Value]| {
            let mut args: Args =
                kinds().map(|(at, kind)| kind.in_lanes(b, old[at], lanes)).collect();
            args.extend_from_slice(invariants);
            let results = edit::inline(b, &wide, &args);
            let mut next: Args =
                kinds().map(|(at, kind)| kind.advance(b, old[at], results[at], lanes)).collect();
            Terms::add_all(&self.sums, b, &results, &mut next);
            next
        };
        let leave = |b: &mut Builder, start: &[Value], last: &[Value]| {
            kinds().map(|(at, kind)| kind.leave(b, start[at], last[at])).collect()
        };
        self.counted.run_ahead(func, lanes, enter, advance, leave);
    }
}
