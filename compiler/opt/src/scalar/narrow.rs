//! Uses the ranges of integers and floats to decide comparisons and to pick cheaper operations.
//!
//! ```text
//! gid < n           ->  true, if the launch is no larger than n
//! sdiv a, b         ->  udiv a, b, if neither is negative
//! udiv i64 a, b     ->  zext (udiv i32), if both fit
//! sext i32 a        ->  index a, if a is small
//! zext (trunc i16 a)  ->  a, if a fits
//! g * n + (x - g * n)  ->  x
//! (16 * y + x) / 16  ->  y, if x is below 16
//! 1e6 < (float)byte ->  false
//! ```
//!
//! A replacement equals the old value only where the ranges hold, which is at this instruction and
//! so at all its uses. Later passes may compute it elsewhere, since it cannot trap, but give it no
//! new uses. `index` is still `sext` for any operand; its promise matters only to the work-items that
//! get here. Assumes: `env.ranges`. Keeps: the control-flow graph.

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Builder, CastOp, CompareOp, Function, Op, Type, UnaryOp, Value};

use crate::analysis::float_range::{FloatRange, FloatRanges};
use crate::analysis::linear::{self, Linear};
use crate::analysis::range::Ranges;
use crate::env::{Env, INDEX_LIMIT};
use crate::interval::Interval;

/// A sum with more terms than this is not rebuilt when some cancel.
const MAX_TERMS: usize = 4;
const INDEX: Interval = Interval { lo: -(INDEX_LIMIT as i64), hi: INDEX_LIMIT as i64 };

pub fn run(func: &mut Function, env: &Env) {
    let flow = Flow::new(func);
    let mut ranges = Ranges::at_entry(func, env);
    let mut floats = FloatRanges::default();
    let mut replaced = edit::Substitution::default();
    for &block in &flow.dom.order {
        ranges.enter(func, &flow, block);
        edit::rewrite(func, &[block], |b, value| {
            replaced.apply_to_inst(b.func, value);
            ranges.define(b.func, value);
            floats.define(b.func, &ranges, value);
            let first_new = b.func.blocks[block].insts.len();
            let new = improve(b, &ranges, value).or_else(|| improve_float(b, &floats, value));
            let Some(new) = new else { return Rewrite::Keep };
            for &made in &b.func.blocks[block].insts[first_new..] {
                ranges.define(b.func, made);
                floats.define(b.func, &ranges, made);
            }
            replaced.insert(value, new);
            Rewrite::Remove
        });
        func.blocks[block].term.map_uses(|value| replaced.get(value));
    }
}

fn improve(b: &mut Builder, ranges: &Ranges, value: Value) -> Option<Value> {
    let (op, ty) = (b.func.op(value), b.ty(value));
    let args = b.func.values[value].args.clone();
    let from = b.ty(*args.first()?);
    if !from.is_int() || from.is_bool() || ty.is_vector() {
        return None;
    }
    let [x, y] = [0, args.len() - 1].map(|index| ranges.get(b.func, args[index]));
    let own = ranges.get(b.func, value);
    let natural = x.is_natural() && y.is_natural();
    let fits = from == Type::I64 && [x, y].iter().all(|r| r.within(Interval::of_type(Type::I32)));
    let short = |b: &mut Builder, index: usize| b.cast(CastOp::Trunc, Type::I32, args[index]);
    if own.lo == own.hi && ty.is_int() {
        return Some(b.int(ty, own.lo));
    }
    match op {
        Op::Compare(op) => {
            if let Some(outcome) =
                Interval::decide(op, x, y).or_else(|| by_difference(b.func, ranges, op, &args))
            {
                return Some(b.int(Type::I1, outcome.into()));
            }
            let signed = match op {
                CompareOp::ULt if natural => CompareOp::SLt,
                CompareOp::ULe if natural => CompareOp::SLe,
                _ => op,
            };
            if fits {
                let (x, y) = (short(b, 0), short(b, 1));
                return Some(b.compare(signed, x, y));
            }
            (signed != op).then(|| b.compare(signed, args[0], args[1]))
        }
        Op::Cast(extension @ (CastOp::SExt | CastOp::ZExt))
            if from.bits() < 32 && b.func.op(args[0]) == Op::Cast(CastOp::Trunc) =>
        {
            let kept = match extension {
                CastOp::SExt => Interval::of_type(from),
                _ => Interval::below(from.ones() + 1),
            };
            let source = b.func.args(args[0])[0];
            ranges.get(b.func, source).within(kept).then(|| b.resize(ty, true, source))
        }
        Op::Cast(CastOp::SExt | CastOp::ZExt) if from == Type::I32 => {
            let exact = op == Op::Cast(CastOp::SExt) || natural;
            (exact && x.within(INDEX)).then(|| b.cast(CastOp::Index, ty, args[0]))
        }
        Op::Cast(CastOp::SToF | CastOp::UToF) if natural || op == Op::Cast(CastOp::SToF) => {
            let source = if fits { short(b, 0) } else { args[0] };
            (fits || op == Op::Cast(CastOp::UToF)).then(|| b.cast(CastOp::SToF, ty, source))
        }
        Op::Unary(UnaryOp::Abs) if natural => Some(args[0]),
        Op::Binary(BinaryOp::Add | BinaryOp::Sub) => {
            let sums =
                args.iter().any(|&arg| linear::parts(b.func, arg).is_some_and(|p| p.len() > 1));
            let is_extended = |&arg: &Value| b.func.op(arg) == Op::Cast(CastOp::Index);
            let mut form = match args.iter().any(is_extended) {
                true => ranges.whole_form(b.func, value),
                false => sums.then(|| Linear::of(b.func, value))?,
            };
            form.wrap(ty);
            (form.cancelled && form.terms.len() <= MAX_TERMS).then(|| form.emit(b, ty))
        }
        Op::Binary(BinaryOp::And) if let Some(aligned) = align(b, &args) => Some(aligned),
        Op::Binary(op) if let Some(part) = divide(b, ranges, op, &args) => Some(part),
        Op::Binary(op) => {
            use BinaryOp::*;
            let better = match op {
                SMin | UMin if (op == SMin || natural) && (x.hi <= y.lo || y.hi <= x.lo) => {
                    return Some(args[usize::from(x.hi > y.lo)]);
                }
                SMax | UMax if (op == SMax || natural) && (x.hi <= y.lo || y.hi <= x.lo) => {
                    return Some(args[usize::from(x.hi <= y.lo)]);
                }
                SRem | URem if natural && x.hi < y.lo => return Some(args[0]),
                And if natural
                    && y.lo == y.hi
                    && x.hi <= y.lo
                    && y.lo & y.lo.wrapping_add(1) == 0 =>
                {
                    return Some(args[0]);
                }
                Or if are_disjoint(b.func, args[0], y) || are_disjoint(b.func, args[1], x) => Add,
                SDiv if natural => UDiv,
                SRem if natural => URem,
                AShr if x.is_natural() => LShr,
                _ => op,
            };
            if fits
                && (natural && matches!(better, UDiv | URem | UMin | UMax)
                    || matches!(better, SMin | SMax))
            {
                let (x, y) = (short(b, 0), short(b, 1));
                let result = b.binary(better, x, y);
                let extend = if own.within(INDEX) { CastOp::Index } else { CastOp::SExt };
                return Some(b.cast(extend, ty, result));
            }
            (better != op).then(|| b.binary(better, args[0], args[1]))
        }
        _ => None,
    }
}

/// A sum with its low bits cleared, if only its constant has any.
fn align(b: &mut Builder, args: &[Value]) -> Option<Value> {
    let alignment = b.func.as_signed(args[1])?.wrapping_neg() as u64;
    if !alignment.is_power_of_two() || linear::parts(b.func, args[0]).is_none() {
        return None;
    }
    let form = Linear::of(b.func, args[0]);
    let excess = form.constant as u64 % alignment;
    form.divisor()
        .is_multiple_of(alignment)
        .then(|| b.binary_imm(BinaryOp::Sub, args[0], excess as i64))
}

/// The quotient or the remainder of a sum whose terms tell them, as those of a flat index do.
fn divide(b: &mut Builder, ranges: &Ranges, op: BinaryOp, args: &[Value]) -> Option<Value> {
    use BinaryOp::{AShr, And, LShr, SDiv, SRem, UDiv, URem};
    let (ty, constant) = (b.ty(args[0]), b.func.as_signed(args[1])?);
    let (divisor, wants_quotient) = match op {
        SDiv | UDiv => (constant, true),
        SRem | URem => (constant, false),
        LShr | AShr => (1_i64.checked_shl(constant as u32 % ty.bits())?, true),
        And => (constant.checked_add(1).filter(|&it| (it as u64).is_power_of_two())?, false),
        _ => return None,
    };
    if divisor < 2 || linear::parts(b.func, args[0]).is_none() {
        return None;
    }
    let form = ranges.whole_form(b.func, args[0]);
    let (lo, hi) = ranges.of_form(b.func, &form);
    if lo < 0 || hi > Interval::of_type(ty).hi.into() || form.terms.len() > MAX_TERMS {
        return None;
    }
    let (quotient, remainder) = ranges.divide(b.func, &form, divisor)?;
    Some(if wants_quotient { quotient } else { remainder }.emit(b, ty))
}

fn improve_float(b: &mut Builder, floats: &FloatRanges, value: Value) -> Option<Value> {
    let args = b.func.args(value);
    let from = b.ty(*args.first()?);
    let range = |index: usize| floats.get(b.func, args[index]);
    match b.func.op(value) {
        _ if !from.is_float() || from.is_vector() => None,
        Op::Compare(op) => {
            let outcome = FloatRange::decide(op, range(0)?, range(1)?)?;
            Some(b.int(Type::I1, outcome.into()))
        }
        Op::Unary(UnaryOp::FAbs) => range(0)?.is_natural().then_some(args[0]),
        _ => None,
    }
}

/// Decides a comparison of two sums that differ by a constant, and of which neither wraps.
fn by_difference(func: &Function, ranges: &Ranges, op: CompareOp, args: &[Value]) -> Option<bool> {
    let [a, b] = [0, 1].map(|index| Linear::of(func, args[index]));
    let all = Interval::of_type(func.ty(args[0]));
    let floor = if matches!(op, CompareOp::ULt | CompareOp::ULe) { 0 } else { all.lo };
    let exact = |form: &Linear| {
        let (lo, hi) = ranges.of_form(func, form);
        lo >= floor.into() && hi <= all.hi.into()
    };
    let gap = a
        .constant
        .checked_sub(b.constant)
        .filter(|_| a.terms == b.terms && exact(&a) && exact(&b))?;
    Interval::decide(op, Interval::new(gap.signum() + 1, gap.signum() + 1), Interval::new(1, 1))
}

/// Whether `shifted` is a left shift that leaves room for any number in `low`.
fn are_disjoint(func: &Function, shifted: Value, low: Interval) -> bool {
    let is_shift = func.op(shifted) == Op::Binary(BinaryOp::Shl);
    let count = is_shift.then(|| func.as_const(func.args(shifted)[1])).flatten();
    let bits = u64::from(func.ty(shifted).bits());
    count.is_some_and(|count| low.is_natural() && low.hi >> (count % bits) == 0)
}
