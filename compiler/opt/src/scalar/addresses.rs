//! Rewrites addresses as `base + index(sum) * scale + constant`.
//!
//! A 32-bit subscript may wrap, so `a[i + 1]` need not follow `a[i]`. But an access must land in
//! its object, and the launch tells that no object is larger than `INDEX_LIMIT` elements. So the
//! whole subscript can be computed modulo 2^32 and extended once, by `CastOp::Index`, which keeps
//! an affine value affine. Constants move out to the end, where neighbouring accesses can be seen
//! as such, and the other terms are summed with the most invariant first.
//!
//! Assumes: the base lies in its object, as C demands, or within [`MAX_BASE_DISTANCE`] of it; and
//! `env.reach` bounds that object. The launch knows nothing of memory that a foreign pointer leads to,
//! so in a kernel that has one, only a base that is traced to its object qualifies.
//! Keeps: the control-flow graph.

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Builder, CastOp, Function, Op, SecondaryMap, Space, Type, Value};

use crate::analysis::alias::{Aliases, Origin};
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::{Env, INDEX_LIMIT};
use crate::interval::Interval;

/// An address with a larger factor or constant is left as it is, so that a wild one stays wild.
const MAX_FACTOR: u64 = 1 << 24;
const MAX_CONSTANT: u64 = 1 << 26;
/// How many bytes outside its object the base of an address may lie. With `INDEX_LIMIT` and twice
/// `MAX_CONSTANT` it stays well below 2^31, where a subscript would wrap.
pub const MAX_BASE_DISTANCE: u64 = 1 << 28;

/// `varying` lists the parameters that differ between work-items, the slowest to change first.
pub fn run(func: &mut Function, env: &Env, varying: &[Value]) {
    let flow = Flow::new(func);
    let pass = Pass {
        env,
        aliases: env.has_foreign_pointers.then(|| Aliases::new(func, &flow.cfg.order, env)),
        ranges: Ranges::new(func, &flow, env),
        levels: levels(func, &flow, varying),
    };
    edit::rewrite(func, &flow.dom.order, |b, value| {
        if matches!(b.func.op(value), Op::Load(_) | Op::Store(_) | Op::Atomic(_)) {
            b.func.values[value].args[0] = pass.address(b, b.func.args(value)[0]);
        }
        Rewrite::Keep
    });
    // The first value of a pointer that a loop advances.
    for (id, data) in flow.loops.iter().enumerate() {
        for entry in flow.entries(id) {
            let mut term = std::mem::take(&mut func.blocks[entry].term);
            for edge in term.edges_mut().iter_mut().filter(|edge| edge.block == data.header) {
                for arg in &mut edge.args {
                    *arg = pass.address(&mut Builder::at(func, entry), *arg);
                }
            }
            func.blocks[entry].term = term;
        }
    }
}

/// For each value, a number that is larger the more often it changes.
fn levels(func: &Function, flow: &Flow, varying: &[Value]) -> SecondaryMap<Value, u32> {
    let mut levels = SecondaryMap::new();
    (1..).zip(varying).for_each(|(level, &param)| levels[param] = level);
    for &block in &flow.dom.order {
        let here = varying.len() as u32 + flow.depth(block);
        if block != func.entry {
            func.blocks[block].params.iter().for_each(|&param| levels[param] = here);
        }
        for &value in &func.blocks[block].insts {
            let floor = if func.op(value).effect() == heddle_ir::Effect::None { 0 } else { here };
            levels[value] = func.args(value).iter().map(|&arg| levels[arg]).fold(floor, u32::max);
        }
    }
    levels
}

struct Pass<'a> {
    env: &'a Env<'a>,
    /// Only if the kernel has foreign pointers.
    aliases: Option<Aliases>,
    ranges: Ranges,
    levels: SecondaryMap<Value, u32>,
}

impl Pass<'_> {
    fn address(&self, b: &mut Builder, pointer: Value) -> Value {
        if b.func.op(pointer) != Op::PtrAdd {
            return pointer;
        }
        let mut form = Linear::of(b.func, pointer);
        if form.terms.first().is_none_or(|&(base, _)| b.ty(base) != b.ty(pointer)) {
            return pointer;
        }
        let (base, _) = form.terms.remove(0);
        let mut constant = std::mem::take(&mut form.constant);
        let mut address = base;
        if self.is_within_reach(b.func, base)
            && let Some(mut sum) = self.subscript(b.func, &form, constant)
        {
            let scale = form.divisor() as i64;
            if sum.constant.unsigned_abs() * scale as u64 <= MAX_CONSTANT {
                constant += std::mem::take(&mut sum.constant) * scale;
            }
            self.sort(&mut sum);
            let sum = sum.emit(b, Type::I32);
            let index = b.cast(CastOp::Index, Type::I64, sum);
            form.terms = [(index, scale)].into_iter().collect();
        }
        self.sort(&mut form);
        for &(term, factor) in &form.terms {
            let bytes = b.binary_imm(BinaryOp::Mul, term, factor);
            address = b.ptr_add(address, bytes);
        }
        b.ptr_offset(address, constant)
    }

    /// Whether a pointer leads into an object that has at most `env.reach` bytes.
    fn is_within_reach(&self, func: &Function, pointer: Value) -> bool {
        let Some(aliases) = &self.aliases else { return true };
        matches!(aliases.origin(func, self.env, pointer), Origin::Class(..) | Origin::Slot(_))
            || matches!(func.ty(pointer).space(), Some(Space::Local | Space::Private))
    }

    fn sort(&self, form: &mut Linear) {
        form.terms.sort_by_key(|&(term, _)| (self.levels[term], term));
    }

    /// The terms of an offset over their common divisor, modulo 2^32, if that is worth having.
    fn subscript(&self, func: &Function, offset: &Linear, constant: i64) -> Option<Linear> {
        let scale = offset.divisor();
        let narrow = |term: Value| {
            let extends =
                matches!(func.op(term), Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Index));
            extends.then(|| func.args(term)[0]).filter(|&source| func.ty(source) == Type::I32)
        };
        let small = |term: Value| {
            func.op(term) != Op::Param
                && self.ranges.get(func, term).within(Interval::of_type(Type::I32))
        };
        let tame = constant.unsigned_abs() <= MAX_CONSTANT
            && offset.terms.iter().all(|(_, factor)| factor.unsigned_abs() <= MAX_FACTOR);
        let wanted = offset.terms.iter().any(|&(term, _)| narrow(term).is_some() || small(term));
        if !tame || !wanted || self.env.reach > INDEX_LIMIT.saturating_mul(scale) {
            return None;
        }
        let mut sum = Linear::default();
        for &(term, factor) in &offset.terms {
            match narrow(term) {
                Some(source) => sum.add(func, source, factor / scale as i64),
                None => sum.add_term(term, factor / scale as i64),
            }
        }
        sum.wrap(Type::I32);
        Some(sum)
    }
}
