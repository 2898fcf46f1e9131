//! Index-set splitting: turns a guard on an id into bounds of the loop over the work-items.
//!
//! If everything that an item function does stands under `lid < s` or `lid == 0`, the work-items
//! outside need not run. The guard itself stays, so the bounds only have to be wide enough.
//!
//! Assumes: the function returns nothing, so a work-item without effects does nothing. A guard is used
//! only if it dominates all effects, and if its sum cannot wrap for any id, by ranges that hold on
//! every path. The bounds are computed from the group's parameters alone, in 64 bits.

use heddle_ir::BinaryOp::{self, AShr, Add, SMax, SMin, Sub};
use heddle_ir::edit::{self, Importer};
use heddle_ir::loops::Flow;
use heddle_ir::{Builder, CastOp, CompareOp, Function, Op, Type, Value};

use crate::analysis::guards::{self, Comparison};
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::interval::Interval;
use crate::item::{self, IDS, Source, Sources};

/// No id is larger, and sums of a few such numbers do not overflow.
const FAR: i64 = 1 << 60;

/// `id * 2^shift + rest` is at most `limit - gap`, or at least `limit + gap`.
struct Bound {
    dim: usize,
    shift: u32,
    rest: Linear,
    limit: Value,
    signed: bool,
    gap: i64,
    upper: bool,
}

/// A function of the group's parameters that gives the start and the end in each dimension. One
/// that the guards leave open is `Undef`.
pub fn find(func: &Function, env: &Env) -> Option<Function> {
    let flow = Flow::new(func);
    let acts = |block: &heddle_ir::Block| {
        func.blocks[*block].insts.iter().any(|&v| env.writes(func.op(v)))
    };
    let mut acting = flow.dom.order.iter().copied().filter(acts);
    let (first, last) = (acting.next()?, acting.next_back());
    // What dominates the first and the last in dominator order dominates all between them.
    let mut around = first;
    while !flow.dom.dominates(around, last.unwrap_or(first)) {
        around = flow.dom.parent(around).expect("the entry dominates all");
    }
    let comparisons = guards::comparisons(func, &flow, around);
    if comparisons.is_empty() {
        return None;
    }
    let mut ranges = Ranges::at_entry(func, env);
    edit::insts(func, &flow.cfg.order).for_each(|value| ranges.define(func, value));
    let bounds = Finder { func, sources: Sources::new(func), ranges }.bounds(&comparisons);
    (!bounds.is_empty()).then(|| item::slice(func, |b, importer| emit(b, importer, &bounds)))
}

struct Finder<'a> {
    func: &'a Function,
    sources: Sources,
    /// Those that hold on every path.
    ranges: Ranges,
}

impl Finder<'_> {
    fn bounds(&self, comparisons: &[Comparison]) -> Vec<Bound> {
        let mut bounds = Vec::new();
        for &(op, a, b) in comparisons {
            // Either operand may be the one that moves with the id.
            let sides: &[(Value, Value, bool)] = match op {
                CompareOp::Ne => &[],
                CompareOp::Eq => &[(a, b, true), (a, b, false), (b, a, true), (b, a, false)],
                _ => &[(a, b, true), (b, a, false)],
            };
            for &(moving, limit, upper) in sides {
                bounds.extend(self.bound(op, moving, limit, upper));
            }
        }
        bounds
    }

    fn bound(&self, op: CompareOp, moving: Value, limit: Value, upper: bool) -> Option<Bound> {
        let func = self.func;
        let shared = |value: Value| self.sources.of(func, value) == Source::Group;
        let mut rest = Linear::of(func, moving);
        let (lo, hi) = self.ranges.of_form(func, &rest);
        let (term, factor) =
            rest.terms.remove(rest.terms.iter().position(|&(term, _)| !shared(term))?);
        let id = if func.op(term) == Op::Cast(CastOp::Trunc) { func.args(term)[0] } else { term };
        let dim = func.params()[IDS].iter().position(|&param| param == id)?;
        // The sum must be what it is without wrapping, and so must the id in it.
        let signed = !matches!(op, CompareOp::ULt | CompareOp::ULe);
        let all = Interval::of_type(func.ty(moving));
        let floor = if signed { all.lo.max(-FAR) } else { 0 };
        let exact = lo >= floor.into()
            && hi <= all.hi.min(FAR).into()
            && self.ranges.get(func, id).within(all);
        let usable = shared(limit) && rest.terms.iter().all(|&(term, _)| shared(term));
        let gap = matches!(op, CompareOp::SLt | CompareOp::ULt).into();
        (exact && usable && factor > 0 && (factor as u64).is_power_of_two()).then(|| Bound {
            dim,
            shift: factor.ilog2(),
            rest,
            limit,
            signed,
            gap,
            upper,
        })
    }
}

fn emit(b: &mut Builder, importer: &mut Importer, bounds: &[Bound]) -> heddle_ir::Args {
    let mut ends: [Option<Value>; 6] = [None; 6];
    for bound in bounds {
        let mut rest = bound.rest.clone();
        rest.terms.iter_mut().for_each(|(term, _)| *term = importer.expression(b, *term));
        let (rest, limit) = (rest.emit(b, Type::I64), importer.expression(b, bound.limit));
        let is_64_bit = b.ty(limit) == Type::I64;
        let mut limit = b.resize(Type::I64, bound.signed, limit);
        if is_64_bit {
            limit = b.binary_imm(if bound.signed { SMin } else { BinaryOp::UMin }, limit, 2 * FAR);
            limit = b.binary_imm(SMax, limit, -2 * FAR);
        }
        let room = b.binary(Sub, limit, rest);
        let room = b.binary_imm(Add, room, if bound.upper { -bound.gap } else { bound.gap });
        let id = b.binary_imm(AShr, room, bound.shift.into());
        let id = b.binary_imm(Add, id, bound.upper.into());
        let (end, op) = (
            &mut ends[2 * bound.dim + usize::from(bound.upper)],
            if bound.upper { SMin } else { SMax },
        );
        *end = Some(end.map_or(id, |end| b.binary(op, end, id)));
    }
    ends.iter().map(|end| end.unwrap_or_else(|| b.func.undef(Type::I64))).collect()
}
