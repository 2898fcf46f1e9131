//! Lets the tiles of a group take turns, so that one sub-group can wait for another.
//!
//! The code for a tile becomes a state machine. At a `yield` it saves its live values in a frame of
//! its own, notes where to go on, and returns. The group's tiles are run in rounds until none has
//! yielded.
//!
//! Assumes: the caller has given each work-item of the group its own private memory, so that all of a
//! tile's state is in its live values; and each round visits the same tiles with the same arguments.

use heddle_ir::BinaryOp::{Add, Mul, UDiv};
use heddle_ir::edit::{reducible, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{
    Args, Block, Builder, CompareOp, Edge, Function, GlobalId, Op, SecondaryMap, Space, Terminator,
    Type, Value,
};

use crate::analysis::liveness::live_values;
use crate::env::{Env, Home};
use crate::item::{Arena, GroupSize};
use crate::plan::Order;
use crate::regions::split;
use crate::vectorize::{self, in_memory};

/// A frame starts with the number of the `yield` to go on from, counted from 1, or with this.
const FINISHED: i64 = -1;
const ALIGN: u64 = 64;

/// How a group is cut into tiles of one row.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub lanes: u8,
    pub order: Order,
    pub group: GroupSize,
}

impl Tiles {
    /// No group has more.
    fn most(self) -> u64 {
        let [Some(x), Some(y), Some(z)] = self.group.known else { return self.group.limit };
        let [x, y, z] = self.order.extent([x, y, z]);
        x.div_ceil(self.lanes.into()) * y * z
    }

    /// The number of the tile that a widened item function is running.
    fn number(self, b: &mut Builder) -> Value {
        let params = Args::from_slice(b.func.params());
        let [width, height, _] = self.order.extent_of_group(b, self.group, &params);
        let padded = b.binary_imm(Add, width, i64::from(self.lanes) - 1);
        let across = b.binary_imm(UDiv, padded, self.lanes.into());
        let column = b.binary_imm(UDiv, params[0], self.lanes.into());
        let row = b.binary(Mul, params[2], height);
        let row = b.binary(Add, row, params[1]);
        let before = b.binary(Mul, row, across);
        b.binary(Add, before, column)
    }
}

#[derive(Clone, Copy)]
pub struct Rounds {
    /// Holds whether a tile has yielded in this round. The frames follow.
    memory: GlobalId,
}

impl Rounds {
    /// Turns the code for a tile into a state machine, with a parameter at index `first_round`
    /// that tells whether this is the first round.
    pub fn new(
        body: &mut Function,
        first_round: usize,
        tiles: Tiles,
        env: &mut Env,
        arena: &mut Arena,
    ) -> Self {
        let resumes = split::end_blocks_at(body, Op::Yield);
        let flow = Flow::new(body);
        let live = live_values(body, &flow, &resumes);
        let mut offsets: SecondaryMap<Value, Option<i64>> = SecondaryMap::new();
        let mut size = ALIGN;
        for &value in live.iter().flatten() {
            offsets[value].get_or_insert_with(|| {
                let ty = in_memory(body.ty(value));
                let bytes = u64::from(ty.bytes()) * u64::from(ty.lanes);
                size = size.next_multiple_of(bytes) + bytes;
                (size - bytes) as i64
            });
        }
        let size = size.next_multiple_of(ALIGN);
        let home = Home::Arena(arena.take(ALIGN + tiles.most() * size, ALIGN as u32));
        let rounds = Self { memory: env.add_object(Space::Private, home) };

        let crosses =
            |value: Value, def: Block, user: Block| offsets[value].is_some() && def != user;
        let vars = ssa::demote(body, &flow.cfg.order, crosses);
        let is_first = body.add_param(body.entry, Type::I1);
        let (entry, start) = (body.entry, body.add_block());
        body.blocks[entry].params[first_round..].rotate_right(1);
        body.blocks[start].insts = std::mem::take(&mut body.blocks[entry].insts);
        body.blocks[start].term = std::mem::take(&mut body.blocks[entry].term);

        let mut b = Builder::at_entry(body);
        let tile = tiles.number(&mut b);
        let (flag, offset) = (rounds.flag(&mut b), b.binary_imm(Mul, tile, size as i64));
        let frames = b.ptr_offset(flag, ALIGN as i64);
        let frame = b.ptr_add(frames, offset);
        let (state, finished) = (b.load(Type::I32, frame), b.int(Type::I32, FINISHED));
        b.store(frame, finished);
        let mut other = b.func.add_block();
        b.branch(is_first, start, other);
        for (number, (&resume, values)) in (1..).zip(resumes.iter().zip(&live)) {
            let places = |b: &mut Builder, value: Value| {
                let offset = offsets[value].expect("a live value");
                (vars[value].expect("a live value"), b.ptr_offset(frame, offset))
            };
            let paused = flow.cfg.preds[resume][0];
            b.block = if paused == entry { start } else { paused };
            for &value in values {
                let (var, address) = places(&mut b, value);
                let current = b.get(var);
                vectorize::store(&mut b, address, current);
            }
            let number = b.int(Type::I32, number);
            b.store(frame, number);
            b.store(flag, number);
            b.ret(&[]);

            b.block = other;
            let (due, restore) = (b.compare(CompareOp::Eq, state, number), b.func.add_block());
            other = b.func.add_block();
            b.branch(due, restore, other);
            b.block = restore;
            for &value in values {
                let (var, address) = places(&mut b, value);
                let ty = b.ty(value);
                let saved = vectorize::load(&mut b, address, ty);
                b.set(var, saved);
            }
            b.jump(resume);
        }
        body.blocks[other].term = Terminator::Return(Args::new());
        ssa::resolve(body);
        reducible::run(body);
        rounds
    }

    fn flag(self, b: &mut Builder) -> Value {
        b.func.floating(Op::Global(self.memory), Type::ptr(Space::Private))
    }

    /// `round` emits the loops over the tiles, given whether this is the first round.
    pub fn emit(self, b: &mut Builder, round: impl FnOnce(&mut Builder, Value)) {
        let (head, after) = (b.func.add_block(), b.func.add_block());
        let is_first = b.func.add_param(head, Type::I1);
        let [no, yes] = [0, 1].map(|truth| b.int(Type::I1, truth));
        b.jump(Edge::new(head, &[yes]));
        b.block = head;
        let (flag, zero) = (self.flag(b), b.int(Type::I32, 0));
        b.store(flag, zero);
        round(b, is_first);
        let yielded = b.load(Type::I32, flag);
        let again = b.compare_imm(CompareOp::Ne, yielded, 0);
        b.branch(again, Edge::new(head, &[no]), after);
        b.block = after;
    }
}
