//! Puts private variables in SSA form without hiding their faults, for check mode and the verifier.
//!
//! Plain scalar replacement would hide two. It gives an access out of bounds a piece of its own, so
//! a variable with one stays in memory here. And it carries a value from one life of a variable into
//! the next, as from trip to trip of a loop, so each life here starts with an undefined value.
//!
//! Assumes that the front end has put an [`Op::Birth`] at each declaration that may run more than
//! once. Afterwards one stands at the start of every life of a variable that stays in memory.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::cfg::Cfg;
use crate::edit::{self, Rewrite, sroa};
use crate::{
    Block, Builder, CastOp, Function, Op, SecondaryMap, Slot, SlotData, Space, Type, Value,
};

/// A variable whose address was held in another leaves memory one round after that one.
const ROUNDS: usize = 4;

/// Gives the number for a variable's [`Op::Uninitialized`], or `None` if `undef` will do.
pub type Declare<'a> = &'a mut dyn FnMut(&SlotData) -> Option<u32>;

/// The variable that an instruction brings to life.
pub fn birth(func: &Function, value: Value) -> Option<Slot> {
    let (Op::Birth, &[address]) = (func.op(value), func.args(value)) else { return None };
    if let Op::Slot(slot) = func.op(address) { Some(slot) } else { None }
}

/// For a function whose births are [marked](mark_births).
pub fn promote(func: &mut Function, declare: Declare) {
    for _ in 0..ROUNDS {
        if !promote_once(func, declare) {
            break;
        }
    }
}

/// Tells whether any variable left memory.
fn promote_once(func: &mut Function, declare: Declare) -> bool {
    let order = Cfg::new(func).order;
    let accesses = fixed_accesses(func, &order);
    let mut fills: FxHashSet<Value> = FxHashSet::default();
    edit::rewrite(func, &order, |b, value| {
        let Some(slot) = birth(b.func, value) else { return Rewrite::Keep };
        let (address, data) = (b.func.args(value)[0], &b.func.slots[slot]);
        if accesses[slot].stray {
            // An address that is used as a number keeps its variable in memory.
            b.cast(CastOp::Bitcast, Type::I64, address);
        } else if !accesses[slot].parts.is_empty() {
            let number = declare(data);
            fill(b, address, &accesses[slot].parts, number, &mut fills);
        }
        Rewrite::Keep
    });
    let changed = sroa::run(func);
    func.blocks.values_mut().for_each(|block| block.insts.retain(|it| !fills.contains(it)));
    changed
}

/// Must come before the function is inlined, so that each call brings its variables to life.
pub fn mark_births(func: &mut Function) {
    let entry = func.entry;
    let rest = std::mem::take(&mut func.blocks[entry].insts);
    let mut b = Builder::at_entry(func);
    for slot in b.func.slots.keys() {
        let address = b.func.floating(Op::Slot(slot), Type::ptr(Space::Private));
        b.inst(Op::Birth, Type::VOID, &[address]);
    }
    func.blocks[entry].insts.extend(rest);
}

/// The accesses to a variable at constant offsets.
#[derive(Clone, Default)]
struct Accesses {
    /// Offsets and types.
    parts: BTreeSet<(i64, Type)>,
    /// One is out of bounds or misaligned, which SSA form would hide.
    stray: bool,
}

fn fixed_accesses(func: &Function, order: &[Block]) -> SecondaryMap<Slot, Accesses> {
    let mut accesses: SecondaryMap<Slot, Accesses> = SecondaryMap::new();
    let mut derived: SecondaryMap<Value, Option<(Slot, i64)>> = SecondaryMap::new();
    for value in edit::insts(func, order) {
        let args = func.args(value);
        let base = args.first().and_then(|&base| match func.op(base) {
            Op::Slot(slot) => Some((slot, 0)),
            _ => derived[base],
        });
        let Some((slot, offset)) = base else { continue };
        let (how, ty) = match func.op(value) {
            Op::Load(how) => (how, func.ty(value)),
            Op::Store(how) => (how, func.ty(args[1])),
            Op::PtrAdd => {
                derived[value] = func.as_signed(args[1]).map(|by| (slot, offset.wrapping_add(by)));
                continue;
            }
            _ => {
                let is_cast = func.op(value) == Op::Cast(CastOp::Bitcast);
                derived[value] = base.filter(|_| is_cast && func.ty(value).is_ptr());
                continue;
            }
        };
        let inside = offset >= 0 && offset as u64 + u64::from(ty.bytes()) <= func.slots[slot].size;
        accesses[slot].stray |= !inside || offset % i64::from(how.align) != 0;
        accesses[slot].parts.insert((offset, ty));
    }
    accesses
}

/// Stores a variable's first value in each of its parts, and notes the instructions that are of no
/// use if it stays in memory.
fn fill(
    b: &mut Builder,
    address: Value,
    parts: &BTreeSet<(i64, Type)>,
    number: Option<u32>,
    fills: &mut FxHashSet<Value>,
) {
    let first = number.map(|number| b.inst(Op::Uninitialized(number), Type::I64, &[]));
    for &(offset, ty) in parts {
        let part = match first {
            Some(first) => b.resize(Type::int(8 * ty.bytes()), false, first),
            None => b.func.undef(ty),
        };
        let start = b.func.blocks[b.block].insts.len();
        let place = b.ptr_offset(address, offset);
        b.store(place, part);
        fills.extend(&b.func.blocks[b.block].insts[start..]);
    }
}
