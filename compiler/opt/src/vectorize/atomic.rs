//! Atomic operations, spelled out in plain ones.
//!
//! One thread runs a whole work-group, so an atomic on local memory needs no lock.
//! Assumes: an address is taken for local only if its type or its object says so, and a thread changes
//! work-items only between instructions.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{AtomicOp, Builder, CompareOp, Edge, Function, Op, Space, Type, Value};

use crate::analysis::alias::Aliases;
use crate::env::Env;

/// Drops the lock from atomics on local memory, in a function that runs one work-item at a time.
pub fn unlock_local_atomics(func: &mut Function, env: &Env) {
    let order = Cfg::new(func).order;
    let aliases = Aliases::new(func, &order, env);
    edit::rewrite(func, &order, |b, value| match b.func.op(value) {
        Op::Atomic(op) if aliases.space(b.func, env, b.func.args(value)[0]) == Space::Local => {
            let args = b.func.values[value].args.clone();
            Rewrite::Replace(unlocked(b, op, b.ty(value), &args))
        }
        _ => Rewrite::Keep,
    });
}

pub(super) fn unlocked(b: &mut Builder, op: AtomicOp, ty: Type, args: &[Value]) -> Value {
    let old = b.load(ty, args[0]);
    let new = match op {
        AtomicOp::Load => return old,
        AtomicOp::Exchange => args[1],
        AtomicOp::CompareExchange => {
            let [found, expected] =
                [old, args[1]].map(|value| b.bitcast(Type::int(ty.bits()), value));
            let equal = b.compare(CompareOp::Eq, found, expected);
            b.select(equal, args[2], old)
        }
        _ => updated(b, op, old, args[1]),
    };
    b.store(args[0], new);
    old
}

/// What an operation that does [arithmetic](AtomicOp::arithmetic) writes over `old`.
pub fn updated(b: &mut Builder, op: AtomicOp, old: Value, operand: Value) -> Value {
    let new = b.binary(op.arithmetic().expect("it does arithmetic"), old, operand);
    if !matches!(op, AtomicOp::FMin | AtomicOp::FMax) {
        return new;
    }
    let is_nan = b.compare(CompareOp::FNe, operand, operand);
    b.select(is_nan, old, new)
}

/// Updates a float atomically. `attempt` takes the old value, and gives a result and the new value.
/// It is repeated until no other thread has come between. Gives the last result.
pub fn retry(
    b: &mut Builder,
    address: Value,
    ty: Type,
    attempt: impl FnOnce(&mut Builder, Value) -> (Value, Value),
) -> Value {
    let bits = Type::int(ty.bits());
    let first = b.inst(Op::Atomic(AtomicOp::Load), bits, &[address]);
    let (head, after) = (b.func.add_block(), b.func.add_block());
    b.jump(Edge::new(head, &[first]));
    b.block = head;
    let expected = b.func.add_param(head, bits);
    let old = b.bitcast(ty, expected);
    let (result, new) = attempt(b, old);
    let new = b.bitcast(bits, new);
    let found = b.inst(Op::Atomic(AtomicOp::CompareExchange), bits, &[address, expected, new]);
    let has_changed = b.compare(CompareOp::Ne, found, expected);
    b.branch(has_changed, Edge::new(head, &[found]), after);
    b.block = after;
    result
}
