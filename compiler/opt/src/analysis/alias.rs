//! Which memory accesses of one work-item may touch the same bytes.
//!
//! Pointers are traced to the object that they came from. Two addresses in one object are compared
//! as affine subscripts, with the GCD test and the bounds test.
//!
//! Assumes: adding to a pointer keeps it in its object; objects of different classes never overlap,
//! which the facts of the launch see to; address spaces other than the generic one are disjoint; and
//! nothing writes constant memory. A pointer that is loaded, made from an integer or passed in may
//! lead to any object of its space. Subscripts are compared as whole numbers only where ranges show
//! that they did not wrap; otherwise only a power of two, which survives wrapping, sets them apart.

use heddle_ir::cfg::Cfg;
use heddle_ir::{Block, CastOp, Function, Op, SecondaryMap, Slot, Space, Type, Value, edit};
use rustc_hash::FxHashSet;

use super::linear::{Linear, split_offset};
use super::range::Ranges;
use crate::env::Env;

/// What a pointer points into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Not reached yet, or undefined.
    #[default]
    Unset,
    Class(u32, Space),
    Slot(Slot),
    Unknown,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, origin) | (origin, Self::Unset) => origin,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Value,
    pub offset: i64,
    pub size: u32,
    pub origin: Origin,
    pub space: Space,
}

impl Place {
    /// For a gather, which may reach anywhere in its object.
    const UNBOUNDED: u32 = u32::MAX;

    /// Whether the two may be in one object.
    pub fn may_share_object(&self, other: &Self) -> bool {
        let known = |origin| matches!(origin, Origin::Class(..) | Origin::Slot(_));
        if known(self.origin) && known(other.origin) {
            return match (self.origin, other.origin) {
                (Origin::Class(a, _), Origin::Class(b, _)) => a == b,
                (a, b) => a == b,
            };
        }
        self.space == other.space || self.space == Space::Generic || other.space == Space::Generic
    }

    /// A quick test, for two accesses that see the same values of their bases.
    pub fn may_overlap(&self, other: &Self) -> bool {
        if self.base == other.base && self.size.max(other.size) != Self::UNBOUNDED {
            let gap = other.offset.wrapping_sub(self.offset);
            return gap < self.size.into() && gap > -i64::from(other.size);
        }
        self.may_share_object(other)
    }

    /// The dependence test. A term that both addresses hold must have one value in both.
    pub fn may_depend(&self, other: &Self, func: &Function, ranges: &Ranges) -> bool {
        let quick = self.may_overlap(other);
        if !quick || self.base == other.base || self.size.max(other.size) == Self::UNBOUNDED {
            return quick;
        }
        let mut gap =
            Linear { constant: other.offset.wrapping_sub(self.offset), ..Linear::default() };
        for (place, sign) in [(other, 1), (self, -1)] {
            let form = Linear::of(func, place.base);
            gap.constant = gap.constant.wrapping_add(form.constant.wrapping_mul(sign));
            for &(term, factor) in &form.terms {
                add_subscript(&mut gap, func, ranges, term, factor.wrapping_mul(sign));
            }
        }
        gap.wrap(Type::I64);
        // They overlap if the gap is above `-other.size` and below `self.size`.
        let (lo, hi) = ranges.of_form(func, &gap);
        let exact = lo >= i64::MIN.into() && hi <= i64::MAX.into();
        if exact && (hi <= -i128::from(other.size) || lo >= self.size.into()) {
            return false;
        }
        let divisor =
            if exact { gap.divisor() } else { 1 << gap.divisor().trailing_zeros().min(32) };
        let rest = i128::from(gap.constant).rem_euclid(divisor.max(1).into()) as u64;
        divisor == 0 || rest < self.size.into() || divisor - rest < other.size.into()
    }
}

/// Adds a term of an address, looking into an index whose own sum cannot have wrapped.
fn add_subscript(sum: &mut Linear, func: &Function, ranges: &Ranges, term: Value, factor: i64) {
    if let Op::Cast(CastOp::Index | CastOp::SExt) = func.op(term)
        && func.ty(func.args(term)[0]) == Type::I32
    {
        let inner = Linear::of(func, func.args(term)[0]);
        let (lo, hi) = ranges.of_form(func, &inner);
        if lo >= i32::MIN.into() && hi <= i32::MAX.into() {
            sum.constant = sum.constant.wrapping_add(inner.constant.wrapping_mul(factor));
            for &(term, scale) in &inner.terms {
                sum.add_term(term, scale.wrapping_mul(factor));
            }
            return;
        }
    }
    sum.add_term(term, factor);
}

pub struct Aliases {
    origins: SecondaryMap<Value, Origin>,
    /// One place in each object that the function may write, or `None` if it may write any.
    written: Option<Vec<Place>>,
}

impl Aliases {
    pub fn new(func: &Function, order: &[Block], env: &Env) -> Self {
        let mut aliases = Self { origins: SecondaryMap::new(), written: None };
        func.params().iter().for_each(|&param| aliases.origins[param] = Origin::Unknown);
        while aliases.propagate(func, order, env) {}
        let mut seen = FxHashSet::default();
        let writers = edit::insts(func, order).filter(|&value| env.writes(func.op(value)));
        aliases.written = writers
            .map(|value| aliases.place(func, env, value).filter(|_| !orders_memory(func.op(value))))
            .filter(|place| place.is_none_or(|place| seen.insert((place.origin, place.space))))
            .collect();
        aliases
    }

    /// Tells whether a block parameter changed.
    fn propagate(&mut self, func: &Function, order: &[Block], env: &Env) -> bool {
        let mut changed = false;
        for &block in order {
            for &value in &func.blocks[block].insts {
                if func.ty(value).is_ptr() {
                    self.define(func, env, value);
                }
            }
            for edge in func.blocks[block].term.edges() {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    if func.ty(param).is_ptr() {
                        let joined = self.origins[param].join(self.origin(func, env, arg));
                        changed |= std::mem::replace(&mut self.origins[param], joined) != joined;
                    }
                }
            }
        }
        changed
    }

    /// Traces a pointer that an instruction makes.
    pub fn define(&mut self, func: &Function, env: &Env, value: Value) {
        let arg = |index: usize| self.origin(func, env, func.args(value)[index]);
        self.origins[value] = match func.op(value) {
            Op::PtrAdd | Op::Splat => arg(0),
            Op::Cast(_) if func.ty(func.args(value)[0]).is_ptr() => arg(0),
            Op::Select => arg(1).join(arg(2)),
            _ => Origin::Unknown,
        };
    }

    pub fn origin(&self, func: &Function, env: &Env, pointer: Value) -> Origin {
        match func.op(pointer) {
            Op::Global(id) => Origin::Class(env.objects[id].class, env.objects[id].space),
            Op::Slot(slot) => Origin::Slot(slot),
            Op::Const(_) | Op::ConstLanes(_) => Origin::Unknown,
            _ => self.origins[pointer],
        }
    }

    pub fn space(&self, func: &Function, env: &Env, pointer: Value) -> Space {
        match self.origin(func, env, pointer) {
            Origin::Class(_, space) => space,
            Origin::Slot(_) => Space::Private,
            _ => func.ty(pointer).space().unwrap_or(Space::Generic),
        }
    }

    /// What an instruction reads or writes, if it is one access.
    pub fn place(&self, func: &Function, env: &Env, value: Value) -> Option<Place> {
        let bytes = |ty: Type| ty.bytes() * u32::from(ty.lanes);
        let size = match func.op(value) {
            Op::Load(_) | Op::MaskedLoad | Op::Atomic(_) => bytes(func.ty(value)),
            Op::Store(_) | Op::MaskedStore => bytes(func.ty(func.args(value)[1])),
            Op::Gather { .. } | Op::Scatter { .. } => Place::UNBOUNDED,
            _ => return None,
        };
        let pointer = func.args(value)[0];
        let (base, offset) = split_offset(func, pointer);
        let (origin, space) = (self.origin(func, env, pointer), self.space(func, env, pointer));
        Some(Place { base, offset, size, origin, space })
    }

    /// Whether the place keeps its value for as long as the function runs.
    pub fn is_read_only(&self, place: &Place) -> bool {
        let unwritten = |written: &Vec<Place>| !written.iter().any(|w| w.may_share_object(place));
        place.space == Space::Constant || self.written.as_ref().is_some_and(unwritten)
    }
}

/// A set of objects in memory.
#[derive(Default)]
pub struct Objects {
    all: bool,
    /// One place in each.
    places: Vec<Place>,
}

impl Objects {
    /// Those that the blocks may change.
    pub fn written_in(func: &Function, blocks: &[Block], env: &Env, aliases: &Aliases) -> Self {
        let mut written = Self::default();
        for value in edit::insts(func, blocks).filter(|&it| env.writes_memory(func.op(it))) {
            written.add(aliases.place(func, env, value));
        }
        written
    }

    /// `None` stands for any object. Tells whether the set grew.
    pub fn add(&mut self, place: Option<Place>) -> bool {
        let Some(place) = place else { return !std::mem::replace(&mut self.all, true) };
        let is_new =
            !self.places.iter().any(|it| (it.origin, it.space) == (place.origin, place.space));
        if is_new {
            self.places.push(place);
        }
        is_new
    }

    pub fn may_hold(&self, place: Option<Place>) -> bool {
        self.all
            || self.places.iter().any(|it| place.is_none_or(|place| it.may_share_object(&place)))
    }
}

/// Whether other work-items' writes may become visible at this operation.
pub fn orders_memory(op: Op) -> bool {
    matches!(op, Op::Atomic(_) | Op::Load(heddle_ir::Access { volatile: true, .. }))
}

/// Whether the function has a pointer that comes from no object and no parameter: one that is
/// loaded, made from an integer, or a constant. With shared virtual memory, it may lead anywhere.
///
/// Even a pointer in private memory counts, since a union or a copy may have stored it as integers.
pub fn has_foreign_pointers(func: &Function) -> bool {
    let may_be_shared = |value: Value| {
        matches!(func.ty(value).space(), Some(Space::Global | Space::Constant | Space::Generic))
    };
    let is_foreign = |value: Value| match func.op(value) {
        Op::Load(_) | Op::Atomic(_) => true,
        Op::Cast(_) => !func.ty(func.args(value)[0]).is_ptr(),
        Op::Const(address) => address != 0,
        // Null plus an address.
        Op::PtrAdd => func.as_const(func.args(value)[0]).is_some(),
        _ => false,
    };
    let order = Cfg::new(func).order;
    let mut used = order.iter().flat_map(|&block| edit::uses(func, block));
    used.any(|value| may_be_shared(value) && is_foreign(value))
}
