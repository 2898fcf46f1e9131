//! Runs what has no vector form, atomics, host calls and stops, in a loop over the active lanes.
//!
//! Updates of one address are combined first, so that a vector takes the lock once. The combined
//! update is the same as those of the active lanes in a row with nothing between them, which is one of
//! the orders that atomics allow. Each lane gets the old value that it would have seen.

use heddle_ir::{
    Args, AtomicOp, BinaryOp, Builder, CastOp, CompareOp, Edge, Loc, Op, SlotData, Space, Type,
    UnaryOp, Value,
};

use super::atomic::{retry, unlocked, updated};
use super::emit::Emitter;
use crate::analysis::linear::Linear;

/// As many as there are registers to spare.
const ADDRESSES_AT_ONCE: usize = 8;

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

/// An atomic operation that does arithmetic, at one address for all lanes.
struct SharedUpdate {
    op: AtomicOp,
    ty: Type,
    address: Value,
    is_local: bool,
}

/// A loop over the active lanes of a row.
struct LaneLoop {
    operands: Vec<Operand>,
    /// The address of an array for them.
    results: Value,
    mask: Value,
}

impl LaneLoop {
    /// `body` takes a lane's operands and a value that is carried along, and gives the lane's result
    /// and the next such value. Gives the results as a vector, and the last carried value.
    fn run(
        &self,
        b: &mut Builder,
        initial: Value,
        body: impl FnOnce(&mut Builder, &[Value], Value) -> (Value, Value),
    ) -> (Value, Value) {
        let (head, after, ty) = (b.func.add_block(), b.func.add_block(), b.ty(initial));
        let bits = b.inst(Op::MaskBits, Type::I64, &[self.mask]);
        b.jump(Edge::new(head, &[bits, initial]));
        b.block = head;
        let [pending, carried] = [Type::I64, ty].map(|ty| b.func.add_param(head, ty));
        let lane = b.unary(UnaryOp::Ctz, pending);
        let args: Args = self.operands.iter().map(|operand| read(b, operand, lane)).collect();
        let (result, carried) = body(b, &args, carried);
        let address = element(b, self.results, ty, lane);
        b.store(address, result);
        let below = b.binary_imm(BinaryOp::Add, pending, -1);
        let pending = b.binary(BinaryOp::And, pending, below);
        let more = b.compare_imm(CompareOp::Ne, pending, 0);
        b.branch(more, Edge::new(head, &[pending, carried]), after);
        b.block = after;
        (b.load(ty.with_lanes(b.ty(self.mask).lanes), self.results), carried)
    }

    /// Integers may be combined among themselves before the old value is known.
    fn update_integer(&self, b: &mut Builder, update: SharedUpdate) -> Value {
        let SharedUpdate { op, ty, address, is_local } = update;
        let update = op.arithmetic().expect("it does arithmetic");
        let combine = if update == BinaryOp::Sub { BinaryOp::Add } else { update };
        let nothing = b.func.constant(ty, identity(combine, ty));
        let (earlier, total) =
            self.run(b, nothing, |b, args, so_far| (so_far, b.binary(combine, so_far, args[1])));
        let old = perform(b, Op::Atomic(op), ty, &[address, total], is_local);
        let old = b.splat(old, b.ty(earlier).lanes);
        b.binary(update, old, earlier)
    }

    /// Floats would round differently that way, so they start from the old value.
    fn update_float(&self, b: &mut Builder, update: SharedUpdate) -> Value {
        let SharedUpdate { op, ty, address, is_local } = update;
        let in_turn = |b: &mut Builder, old: Value| {
            self.run(b, old, |b, args, so_far| (so_far, updated(b, op, so_far, args[1])))
        };
        if !is_local {
            return retry(b, address, ty, in_turn);
        }
        let old = b.load(ty, address);
        let (seen, new) = in_turn(b, old);
        b.store(address, new);
        seen
    }
}

fn perform(b: &mut Builder, op: Op, ty: Type, args: &[Value], is_local: bool) -> Value {
    match op {
        Op::Atomic(op) if is_local => unlocked(b, op, ty, args),
        _ => b.inst(op, ty, args),
    }
}

impl Emitter<'_> {
    pub(super) fn per_lane(&mut self, value: Value) {
        for row in 0..self.rows() {
            let result =
                self.if_occupied(row, self.rows(), |this| [this.one_row(value, row)][..].into());
            self.forms[value].push(result[0]);
        }
    }

    /// The object of an atomic on local memory whose lanes go their own ways, and their offsets.
    fn local_offsets(&mut self, value: Value, row: usize) -> Option<(Value, Value)> {
        let pointer = self.source.args(value)[0];
        let mut form = Linear::of(self.source, pointer);
        let object = form.terms.first()?.0;
        let is_local = matches!(self.source.op(object), Op::Global(id) if self.env.objects[id].space == Space::Local);
        if !is_local || self.shape(pointer).lane() == Some(0) {
            return None;
        }
        form.terms.remove(0);
        form.terms.iter_mut().for_each(|(term, _)| *term = self.vector(*term, row));
        let offsets = form.emit(&mut self.b, Type::I32.with_lanes(self.tile.lanes));
        Some((self.scalar(object, row), offsets))
    }

    /// Updates local memory for every lane, without a loop or a branch. Each inactive lane gets a
    /// cell of its own in the [margin](super::MARGIN) before the object.
    fn update_all(
        &mut self,
        value: Value,
        op: AtomicOp,
        row: usize,
        [object, offsets]: [Value; 2],
    ) -> Value {
        let (ty, args) = (self.source.ty(value), self.source.args(value));
        let (steps, size) = (self.steps(Type::I32, -i64::from(ty.bytes())), ty.bytes().into());
        let margin = self.b.binary_imm(BinaryOp::Sub, steps, size);
        let offsets = self.b.select(self.masks[row], offsets, margin);
        let offsets = self.spilled(offsets);
        let operands: Vec<Operand> = args[1..].iter().map(|&arg| self.operand(arg, row)).collect();
        let (results, b) = (self.array(ty), &mut self.b);
        let lanes: Args = (0..self.tile.lanes).map(|lane| b.int(Type::I64, lane.into())).collect();
        for lanes in lanes.chunks(ADDRESSES_AT_ONCE) {
            // An offset that is read after a store would wait until that one's address is known.
            let offsets: Args = lanes.iter().map(|&lane| read(b, &offsets, lane)).collect();
            for (&lane, offset) in lanes.iter().zip(offsets) {
                let offset = b.cast(CastOp::SExt, Type::I64, offset);
                let mut args = Args::from_elem(b.ptr_add(object, offset), 1);
                args.extend(operands.iter().map(|operand| read(b, operand, lane)));
                let old = unlocked(b, op, ty, &args);
                if self.uses[value] > 0 {
                    let address = element(b, results, ty, lane);
                    b.store(address, old);
                }
            }
        }
        b.load(ty.with_lanes(self.tile.lanes), results)
    }

    fn one_row(&mut self, value: Value, row: usize) -> Value {
        if let Op::Atomic(op) = self.source.op(value)
            && let Some(place) = self.local_offsets(value, row)
        {
            return self.update_all(value, op, row, place.into());
        }
        let (op, ty, args) =
            (self.source.op(value), self.source.ty(value), self.source.args(value));
        let lanes = LaneLoop {
            operands: args.iter().map(|&arg| self.operand(arg, row)).collect(),
            results: self.array(ty),
            mask: self.masks[row],
        };
        let is_local = self.aliases.space(self.source, self.env, args[0]) == Space::Local;
        let b = &mut self.b;
        if let (Op::Atomic(op), Operand::Shared(address)) = (op, &lanes.operands[0])
            && op.arithmetic().is_some()
        {
            let update = SharedUpdate { op, ty, address: *address, is_local };
            return match op.is_float() {
                true => lanes.update_float(b, update),
                false => lanes.update_integer(b, update),
            };
        }
        let nothing = b.func.constant(ty, 0);
        lanes.run(b, nothing, |b, args, nothing| (perform(b, op, ty, args, is_local), nothing)).0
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
        let vector = self.vector(value, row);
        self.spilled(vector)
    }

    fn spilled(&mut self, vector: Value) -> Operand {
        let ty = self.b.ty(vector).lane();
        let array = self.array(ty);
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
