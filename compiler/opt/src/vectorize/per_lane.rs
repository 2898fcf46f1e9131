//! Runs what has no vector form, atomics and host calls, in a loop over the active lanes.
//!
//! One thread runs a whole work-group, so an atomic on local memory needs no lock. Updates of one
//! address are combined first, so that a vector takes the lock once.
//!
//! The combined update is the same as those of the active lanes in a row with nothing between them,
//! which is one of the orders that atomics allow. Each lane gets the old value that it would have seen.
//! Assumes: an address is taken for local only if its type or its object says so, and a thread changes
//! work-items only between instructions.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{
    Args, AtomicOp, BinaryOp, Builder, CompareOp, Edge, Function, Loc, Op, SlotData, Space, Type,
    UnaryOp, Value,
};

use super::emit::Emitter;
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

fn unlocked(b: &mut Builder, op: AtomicOp, ty: Type, args: &[Value]) -> Value {
    let old = b.load(ty, args[0]);
    let new = match (op, arithmetic(op)) {
        (_, Some(op)) => b.binary(op, old, args[1]),
        (AtomicOp::Load, _) => return old,
        (AtomicOp::Exchange, _) => args[1],
        _ => {
            let [found, expected] =
                [old, args[1]].map(|value| b.bitcast(Type::int(ty.bits()), value));
            let equal = b.compare(CompareOp::Eq, found, expected);
            b.select(equal, args[2], old)
        }
    };
    b.store(args[0], new);
    old
}

fn arithmetic(op: AtomicOp) -> Option<BinaryOp> {
    Some(match op {
        AtomicOp::Load | AtomicOp::Exchange | AtomicOp::CompareExchange => return None,
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
    })
}

/// The operand that leaves any value as it is.
pub(super) fn identity(op: BinaryOp, ty: Type) -> u64 {
    match op {
        BinaryOp::Mul => 1,
        BinaryOp::And | BinaryOp::UMin => ty.ones(),
        BinaryOp::SMin => ty.ones() >> 1,
        BinaryOp::SMax => !(ty.ones() >> 1),
        _ => 0,
    }
}

/// An operand as the loop over the lanes finds it.
enum Operand {
    Shared(Value),
    /// In the array at this address.
    Spilled(Value, Type),
}

impl Emitter<'_> {
    pub(super) fn per_lane(&mut self, value: Value) {
        for row in 0..self.rows() {
            let result =
                self.if_occupied(row, self.rows(), |this| [this.one_row(value, row)][..].into());
            self.forms[value].push(result[0]);
        }
    }

    fn one_row(&mut self, value: Value, row: usize) -> Value {
        let (op, ty, args) =
            (self.source.op(value), self.source.ty(value), self.source.args(value));
        let operands: Vec<Operand> = args.iter().map(|&arg| self.operand(arg, row)).collect();
        let local = self.aliases.space(self.source, self.env, args[0]) == Space::Local;
        let perform = |b: &mut Builder, args: &[Value]| match op {
            Op::Atomic(op) if local => unlocked(b, op, ty, args),
            _ => b.inst(op, ty, args),
        };
        let (Op::Atomic(atomic), Operand::Shared(address)) = (op, &operands[0]) else {
            return self
                .each_lane(row, &operands, ty, 0, |b, args, carried| (perform(b, args), carried))
                .0;
        };
        let Some(update) = arithmetic(atomic) else {
            return self
                .each_lane(row, &operands, ty, 0, |b, args, carried| (perform(b, args), carried))
                .0;
        };
        let combine = if update == BinaryOp::Sub { BinaryOp::Add } else { update };
        let (earlier, total) =
            self.each_lane(row, &operands, ty, identity(combine, ty), |b, args, so_far| {
                (so_far, b.binary(combine, so_far, args[1]))
            });
        let old = perform(&mut self.b, &[*address, total]);
        let old = self.b.splat(old, self.tile.lanes);
        self.b.binary(update, old, earlier)
    }

    /// Loops over the active lanes of a row. `body` takes a lane's operands and a value that is
    /// carried along, and gives the lane's result and the next such value. Gives the results as a
    /// vector, and the last carried value.
    fn each_lane(
        &mut self,
        row: usize,
        operands: &[Operand],
        ty: Type,
        initial: u64,
        body: impl FnOnce(&mut Builder, &[Value], Value) -> (Value, Value),
    ) -> (Value, Value) {
        let results = self.array(ty);
        let b = &mut self.b;
        let (head, after) = (b.func.add_block(), b.func.add_block());
        let (bits, initial) =
            (b.inst(Op::MaskBits, Type::I64, &[self.masks[row]]), b.func.constant(ty, initial));
        b.jump(Edge::new(head, &[bits, initial]));
        b.block = head;
        let [pending, carried] = [Type::I64, ty].map(|ty| b.func.add_param(head, ty));
        let lane = b.unary(UnaryOp::Ctz, pending);
        let args: Args = operands.iter().map(|operand| read(b, operand, lane)).collect();
        let (result, carried) = body(b, &args, carried);
        let address = element(b, results, ty, lane);
        b.store(address, result);
        let below = b.binary_imm(BinaryOp::Add, pending, -1);
        let pending = b.binary(BinaryOp::And, pending, below);
        let more = b.compare_imm(CompareOp::Ne, pending, 0);
        b.branch(more, Edge::new(head, &[pending, carried]), after);
        b.block = after;
        (b.load(ty.with_lanes(self.tile.lanes), results), carried)
    }

    /// What the highest active lane holds: of lanes that store to one address, that one wins.
    pub(super) fn last_active(&mut self, value: Value, row: usize, mask: Value) -> Value {
        let operand = self.operand(value, row);
        let bits = self.b.inst(Op::MaskBits, Type::I64, &[mask]);
        let zeros = self.b.unary(UnaryOp::Clz, bits);
        let lane = self.b.binary_imm(BinaryOp::Xor, zeros, 63);
        read(&mut self.b, &operand, lane)
    }

    fn operand(&mut self, value: Value, row: usize) -> Operand {
        if self.shape(value).lane() == Some(0) {
            return Operand::Shared(self.scalar(value, row));
        }
        let ty = self.source.ty(value);
        let (array, vector) = (self.array(ty), self.vector(value, row));
        self.b.store(array, vector);
        Operand::Spilled(array, ty)
    }

    pub(super) fn array(&mut self, ty: Type) -> Value {
        let size = u64::from(ty.bytes()) * u64::from(self.tile.lanes);
        self.b.func.add_slot(SlotData { name: String::new(), size, align: 32, loc: Loc::NONE })
    }
}

pub(super) fn element(b: &mut Builder, array: Value, ty: Type, lane: Value) -> Value {
    let bytes = b.binary_imm(BinaryOp::Mul, lane, ty.bytes().into());
    b.ptr_add(array, bytes)
}

fn read(b: &mut Builder, operand: &Operand, lane: Value) -> Value {
    match *operand {
        Operand::Shared(value) => value,
        Operand::Spilled(array, ty) => {
            let address = element(b, array, ty, lane);
            b.load(ty, address)
        }
    }
}
