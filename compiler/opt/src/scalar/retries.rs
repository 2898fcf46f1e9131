//! Replaces a compare-and-swap that is retried until it holds by one atomic operation.
//!
//! ```text
//! do old = *p; while (cmpxchg(p, old, old + x) != old);    ->    old = atomic add p, x;
//! ```
//!
//! That is the run of the loop in which nothing comes between the load and the swap, which any
//! schedule may give. The swap then finds what it expects, so its test folds and the retries go.
//! A loop that passes on what the last swap found counts as one that loads at its top, since its
//! failed trips do nothing else.
//!
//! Assumes: one instruction computes the new value, from the old one and something that does not
//! depend on it. Keeps: the control-flow graph.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{
    AtomicOp, BinaryOp, Block, Builder, CastOp, CompareOp, Effect, Function, Op, Terminator,
    UnaryOp, Value,
};
use rustc_hash::FxHashSet;

/// Tells whether it replaced any.
pub fn run(func: &mut Function) -> bool {
    let (mut substitution, mut changed) = (Substitution::default(), false);
    for block in Cfg::new(func).order {
        let is_swap = |&it: &Value| func.op(it) == Op::Atomic(AtomicOp::CompareExchange);
        let swaps: Vec<Value> = edit::insts(func, &[block]).filter(is_swap).collect();
        for swap in swaps {
            if let Some(update) = Update::find(func, block, swap) {
                update.apply(func, block, &mut substitution);
                changed = true;
            }
        }
    }
    substitution.apply(func);
    changed
}

struct Update {
    swap: Value,
    /// A load, or the parameter of a loop.
    old: Value,
    op: BinaryOp,
    operand: Value,
    /// The instructions before the swap that depend on `old`.
    dependents: FxHashSet<Value>,
}

impl Update {
    fn find(func: &Function, block: Block, swap: Value) -> Option<Self> {
        let [old, new] = [1, 2].map(|index| bits_of(func, func.args(swap)[index]));
        let (Op::Binary(op), &[a, b]) = (func.op(new), func.args(new)) else { return None };
        atomic_form(op)?;
        let operand = if bits_of(func, a) == old {
            b
        } else {
            Some(a).filter(|_| bits_of(func, b) == old && op.is_commutative())?
        };

        let insts = &func.blocks[block].insts;
        let before = &insts[..insts.iter().position(|&it| it == swap)?];
        let between = match func.op(old) {
            Op::Load(_) | Op::Atomic(AtomicOp::Load) if func.args(old)[0] == func.args(swap)[0] => {
                &before[before.iter().position(|&it| it == old)? + 1..]
            }
            Op::Param if only_retries(func, block, old, swap) => before,
            _ => return None,
        };
        // The old value is now known only at the swap, so what uses it must be able to wait.
        let mut dependents = FxHashSet::from_iter([old]);
        for &value in between {
            let depends = func.args(value).iter().any(|arg| dependents.contains(arg));
            match func.op(value).effect() {
                Effect::None if depends => _ = dependents.insert(value),
                Effect::None | Effect::Reads if !depends => {}
                _ => return None,
            }
        }
        let is_free = [operand, func.args(swap)[0]].iter().all(|it| !dependents.contains(it));
        is_free.then_some(Self { swap, old, op, operand, dependents })
    }

    fn apply(&self, func: &mut Function, block: Block, substitution: &mut Substitution) {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        let after =
            insts.split_off(insts.iter().position(|&it| it == self.swap).expect("the swap"));
        let (waiting, free): (Vec<Value>, _) =
            insts.iter().partition(|it| self.dependents.contains(it));
        func.blocks[block].insts = free;

        let mut b = Builder { loc: func.values[self.swap].loc, ..Builder::at(func, block) };
        let operand = match self.op {
            BinaryOp::FSub => b.unary(UnaryOp::FNeg, self.operand),
            _ => self.operand,
        };
        let (op, address) = (atomic_form(self.op).expect("it has one"), b.func.args(self.swap)[0]);
        let found = b.inst(Op::Atomic(op), b.ty(operand), &[address, operand]);
        for replaced in [self.old, self.swap] {
            substitution.insert(replaced, b.bitcast(b.ty(replaced), found));
        }
        let rest =
            waiting.into_iter().filter(|&it| it != self.old).chain(after.into_iter().skip(1));
        func.blocks[block].insts.extend(rest);
    }
}

/// Minima of floats are missing, since the atomic ones treat a NaN in another way.
fn atomic_form(op: BinaryOp) -> Option<AtomicOp> {
    match op {
        BinaryOp::FAdd | BinaryOp::FSub => Some(AtomicOp::FAdd),
        _ if op.is_float() => None,
        _ => AtomicOp::ALL.iter().copied().find(|atomic| atomic.arithmetic() == Some(op)),
    }
}

/// Looks through changes of type.
fn bits_of(func: &Function, mut value: Value) -> Value {
    while func.op(value) == Op::Cast(CastOp::Bitcast) {
        value = func.args(value)[0];
    }
    value
}

/// Whether the block is a loop that does nothing but try the swap again with what it has found.
fn only_retries(func: &Function, block: Block, old: Value, swap: Value) -> bool {
    let data = &func.blocks[block];
    let Terminator::Branch(test, edges) = &data.term else { return false };
    let back = match func.op(*test) {
        Op::Compare(CompareOp::Ne) => &edges[0],
        Op::Compare(CompareOp::Eq) => &edges[1],
        _ => return false,
    };
    let compared = [0, 1].map(|index| bits_of(func, func.args(*test)[index]));
    back.block == block
        && data.params == [old]
        && bits_of(func, back.args[0]) == swap
        && (compared == [old, swap] || compared == [swap, old])
        && data.insts.iter().all(|&it| it == swap || func.op(it).effect() == Effect::None)
}
