//! Scalar replacement: moves private variables from memory into SSA values.
//!
//! A slot qualifies if it is only loaded and stored, at constant offsets. It is cut wherever an
//! access starts or ends, so unions and type punning become shifts.
//! Any other use of its address disqualifies it, so no access can be missed. Assumes: little-endian
//! memory. Keeps: the control-flow graph.

use std::collections::BTreeMap;

use super::ssa;
use crate::cfg::Cfg;
use crate::edit::{self, Rewrite};
use crate::{BinaryOp, Builder, CastOp, Function, Op, SecondaryMap, Slot, Type, Value, Var};

/// By offset, the variables that make up a slot.
type Pieces = BTreeMap<i64, Var>;

/// Tells whether it replaced any slot.
pub fn run(func: &mut Function) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let order = Cfg::new(func).order;
    let mut derived: SecondaryMap<Value, Option<(Slot, i64)>> = SecondaryMap::new();
    let address = |derived: &SecondaryMap<Value, _>, func: &Function, value| match func.op(value) {
        Op::Slot(slot) => Some((slot, 0_i64)),
        _ => derived[value],
    };
    let mut escapes: SecondaryMap<Slot, bool> = SecondaryMap::new();
    let mut accesses: SecondaryMap<Slot, Vec<(i64, Type)>> = SecondaryMap::new();
    for value in edit::insts(func, &order) {
        let args = func.args(value);
        for (index, &arg) in args.iter().enumerate() {
            let Some((slot, offset)) = address(&derived, func, arg) else { continue };
            let step = args.get(1).and_then(|&bytes| func.as_signed(bytes));
            match (func.op(value), index, step.and_then(|step| i32::try_from(step).ok())) {
                (Op::PtrAdd, 0, Some(step)) => {
                    derived[value] = Some((slot, offset + i64::from(step)))
                }
                (Op::Cast(CastOp::Bitcast), ..) if func.ty(value).is_ptr() => {
                    derived[value] = Some((slot, offset));
                }
                (Op::Load(_), ..) if !func.ty(value).is_vector() => {
                    accesses[slot].push((offset, func.ty(value)));
                }
                (Op::Store(_), 0, _) if !func.ty(args[1]).is_vector() => {
                    accesses[slot].push((offset, func.ty(args[1])));
                }
                (Op::Birth, ..) => {}
                _ => escapes[slot] = true,
            }
        }
    }
    for value in order.iter().flat_map(|&block| func.blocks[block].term.uses()) {
        if let Some((slot, _)) = address(&derived, func, value) {
            escapes[slot] = true;
        }
    }
    let mut pieces: SecondaryMap<Slot, Pieces> = SecondaryMap::new();
    for (slot, accesses) in accesses.iter_mut().filter(|(slot, _)| !escapes[*slot]) {
        pieces[slot] = cut(func, accesses);
    }
    if func.vars.is_empty() {
        return false;
    }
    // Operands change on the way, so decide on each access first.
    let mut targets: SecondaryMap<Value, Option<(Slot, i64)>> = SecondaryMap::new();
    for value in edit::insts(func, &order) {
        let first = func.args(value).first().and_then(|&arg| address(&derived, func, arg));
        targets[value] = first.filter(|&(slot, _)| !escapes[slot]);
    }
    edit::rewrite(func, &order, |b, value| {
        let Some((slot, offset)) = targets[value] else { return Rewrite::Keep };
        match b.func.op(value) {
            Op::Load(_) => return Rewrite::Replace(load(b, &pieces[slot], offset, b.ty(value))),
            Op::Store(_) => store(b, &pieces[slot], offset, b.func.args(value)[1]),
            _ => {}
        }
        Rewrite::Remove
    });
    ssa::resolve(func);
    true
}

fn cut(func: &mut Function, accesses: &mut Vec<(i64, Type)>) -> Pieces {
    // Floats sort last. Preferring them saves casts where a variable is copied as integers.
    accesses.sort_unstable_by_key(|&(offset, ty)| (offset, std::cmp::Reverse(ty)));
    accesses.dedup();
    let end = |&(offset, ty): &(i64, Type)| offset + i64::from(ty.bytes());
    let mut cuts: Vec<i64> = accesses.iter().flat_map(|access| [access.0, end(access)]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut pieces = Pieces::new();
    for access in accesses.iter() {
        let mut at = access.0;
        while at < end(access) {
            let room = cuts[cuts.partition_point(|&cut| cut <= at)] - at;
            let size = 1 << room.ilog2();
            let ty = if size == access.1.bytes() { access.1 } else { Type::int(8 * size) };
            pieces.entry(at).or_insert_with(|| func.vars.push(ty));
            at += i64::from(size);
        }
    }
    pieces
}

fn load(b: &mut Builder, pieces: &Pieces, offset: i64, ty: Type) -> Value {
    let whole = Type::int(ty.bits());
    let mut sum = None;
    for (&at, &var) in pieces.range(offset..offset + i64::from(ty.bytes())) {
        let piece = b.get(var);
        if b.ty(piece).bits() == ty.bits() {
            return b.bitcast(ty, piece);
        }
        let bits = b.bitcast(Type::int(b.ty(piece).bits()), piece);
        let wide = b.resize(whole, false, bits);
        let placed = b.binary_imm(BinaryOp::Shl, wide, 8 * (at - offset));
        sum = Some(sum.map_or(placed, |sum| b.binary(BinaryOp::Or, sum, placed)));
    }
    b.bitcast(ty, sum.expect("an access covers a piece"))
}

fn store(b: &mut Builder, pieces: &Pieces, offset: i64, value: Value) {
    let ty = b.ty(value);
    for (&at, &var) in pieces.range(offset..offset + i64::from(ty.bytes())) {
        let piece_ty = b.func.vars[var];
        let mut piece = value;
        if piece_ty.bits() != ty.bits() {
            let bits = b.bitcast(Type::int(ty.bits()), value);
            let shifted = b.binary_imm(BinaryOp::LShr, bits, 8 * (at - offset));
            piece = b.resize(Type::int(piece_ty.bits()), false, shifted);
        }
        let piece = b.bitcast(piece_ty, piece);
        b.set(var, piece);
    }
}
