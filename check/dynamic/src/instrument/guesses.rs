//! Accepts the usual way to start a compare-and-swap: with a plain read of its cell.
//!
//! Such a read races with the other work-items' swaps, but it is only a guess, and the swap fails
//! if it was stale. So it becomes an atomic load. That takes a load from the swap's own object whose
//! value the swap expects, or which is volatile and in the swap's loop.

use std::collections::BTreeSet;

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{AtomicOp, BinaryOp, CastOp, Function, Op, SecondaryMap, Type, Value};

pub fn make_atomic(func: &mut Function) {
    const SWAP: Op = Op::Atomic(AtomicOp::CompareExchange);
    if !func.values.values().any(|inst| inst.op == SWAP) {
        return;
    }
    let flow = Flow::new(func);
    let incoming = edit::incoming(func, &flow.cfg.order);
    let mut guesses = BTreeSet::new();
    for &block in &flow.cfg.order {
        for &swap in func.blocks[block].insts.iter().filter(|&&value| func.op(value) == SWAP) {
            let (cell, expected) = (func.args(swap)[0], func.args(swap)[1]);
            let around = flow.loop_of(block).map_or(&[][..], |id| &flow.loops[id].blocks);
            let is_volatile =
                |&value: &Value| matches!(func.op(value), Op::Load(how) if how.volatile);
            let loads = loads_behind(func, &incoming, expected).into_iter();
            guesses.extend(loads.chain(edit::insts(func, around).filter(is_volatile)).filter(
                |&load| {
                    // A cell of 64 bits may be read in halves, as a `float2` is.
                    let is_alike = (32..=func.ty(swap).bits()).contains(&func.ty(load).bits())
                        && !func.ty(load).is_ptr();
                    is_alike && root(func, func.args(load)[0]) == root(func, cell)
                },
            ));
        }
    }
    edit::rewrite(func, &flow.cfg.order, |b, value| {
        if !guesses.contains(&value) {
            return Rewrite::Keep;
        }
        let (address, ty) = (b.func.args(value)[0], b.ty(value));
        let bits = b.inst(Op::Atomic(AtomicOp::Load), Type::int(ty.bits()), &[address]);
        Rewrite::Replace(b.bitcast(ty, bits))
    });
}

/// The loads whose bits a value may be made of.
fn loads_behind(
    func: &Function,
    incoming: &SecondaryMap<Value, Vec<Value>>,
    value: Value,
) -> Vec<Value> {
    let (mut seen, mut work, mut loads) = (BTreeSet::new(), vec![value], Vec::new());
    while let Some(value) = work.pop() {
        match func.op(value) {
            _ if !seen.insert(value) => {}
            Op::Load(_) => loads.push(value),
            Op::Param => work.extend(&incoming[value]),
            // A union is put together from its parts by these.
            Op::Cast(CastOp::Bitcast | CastOp::ZExt | CastOp::Trunc)
            | Op::Binary(BinaryOp::Or | BinaryOp::Shl | BinaryOp::LShr) => {
                work.extend(func.args(value))
            }
            Op::Select => work.extend(&func.args(value)[1..]),
            _ => {}
        }
    }
    loads
}

/// The pointer that an address was derived from.
fn root(func: &Function, mut address: Value) -> Value {
    while let Op::PtrAdd | Op::Cast(CastOp::Bitcast) = func.op(address) {
        address = func.args(address)[0];
    }
    address
}
