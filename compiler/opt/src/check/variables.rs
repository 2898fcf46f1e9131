//! Puts private variables in SSA form without hiding their faults, for check mode and the verifier.
//!
//! Plain scalar replacement would hide two. It gives an access out of bounds a piece of its own, so
//! a variable with one stays in memory here. And it carries a value from one life of a variable into
//! the next, as from trip to trip of a loop, so each life here starts with an undefined value.
//!
//! Assumes that the front end has marked each declaration that may run more than once. The marks:
//!
//! - `ptradd $slot, BIRTH` stands where a variable that stays in memory comes to life: at its
//!   function's start, and where the front end has put one.
//! - For check mode, `xor undef, SITE` is the first value of a variable that does not.

use std::collections::BTreeSet;

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    BinaryOp, Builder, CastOp, Function, Op, SecondaryMap, Slot, SlotData, Space, Type, Value,
};
use rustc_hash::FxHashSet;

use super::{Role, Site};
use crate::edit::{self, Rewrite};
use crate::scalar::sroa;

/// A variable whose address was held in another leaves memory one round after that one.
const ROUNDS: usize = 4;

/// The variable that an instruction brings to life.
pub fn birth(func: &Function, value: Value) -> Option<Slot> {
    match (func.op(value), func.args(value)) {
        (Op::PtrAdd, &[base, offset]) if func.as_signed(offset) == Some(SlotData::BIRTH) => {
            if let Op::Slot(slot) = func.op(base) {
                Some(slot)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// The site of the declaration, if this is the first value of a variable.
pub fn first_value(func: &Function, value: Value) -> Option<u64> {
    match (func.op(value), func.args(value)) {
        (Op::Binary(BinaryOp::Xor), &[undef, site])
            if func.op(undef) == Op::Undef && func.values[value].relaxed =>
        {
            func.as_const(site)
        }
        _ => None,
    }
}

/// For a function whose births are [marked](mark_births). With `sites`, each first value names one.
pub fn promote(func: &mut Function, mut sites: Option<&mut Vec<Site>>) {
    for _ in 0..ROUNDS {
        if !promote_once(func, sites.as_deref_mut()) {
            break;
        }
    }
}

/// Tells whether any variable left memory.
fn promote_once(func: &mut Function, mut sites: Option<&mut Vec<Site>>) -> bool {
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
            let site = sites.as_mut().map(|sites| {
                sites.push(Site::new(Role::Declaration(data.name.as_str().into()), data.loc));
                sites.len() - 1
            });
            fill(b, address, &accesses[slot].parts, site, &mut fills);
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
        b.ptr_offset(address, SlotData::BIRTH);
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

fn fixed_accesses(func: &Function, order: &[heddle_ir::Block]) -> SecondaryMap<Slot, Accesses> {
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
    site: Option<usize>,
    fills: &mut FxHashSet<Value>,
) {
    let first = site.map(|site| {
        let undef = b.func.undef(Type::I64);
        let first = b.binary_imm(BinaryOp::Xor, undef, site as i64);
        b.func.values[first].relaxed = true;
        first
    });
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
