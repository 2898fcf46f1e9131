//! Widens the operations that join the work-items of a sub-group.
//!
//! Assumes: the tile is one row of whole sub-groups, within the limit below, which the planner sees to.
//! The mask is then the set of active work-items, and the lanes' accesses happen in the order of the
//! code, which is all that a barrier asks.

use heddle_ir::{BinaryOp, CastOp, Op, SubGroupOp, Type, Value};

use super::Tile;
use super::emit::Emitter;

/// The votes of all sub-groups in a tile must fit one `i32`.
pub const MAX_SUB_GROUP_LANES: u8 = 32;

impl Emitter<'_> {
    pub(super) fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        let (args, size) = (self.source.args(value), self.env.sub_group_size);
        let Tile { lanes, rows } = self.tile;
        assert!(rows == 1 && lanes.is_multiple_of(size) && lanes <= MAX_SUB_GROUP_LANES);
        let form = match op {
            // The lanes have kept step all along.
            SubGroupOp::Barrier => return,
            SubGroupOp::Ballot => self.ballot(args[0]),
            SubGroupOp::Shuffle => self.exchange(args[0], args[1]),
        };
        self.forms[value].push(form);
    }

    fn ballot(&mut self, vote: Value) -> Value {
        let votes = self.vector(vote, 0);
        let votes = self.and(self.masks[0], votes);
        let bits = self.b.inst(Op::MaskBits, Type::I64, &[votes]);
        let bits = self.b.cast(CastOp::Trunc, Type::I32, bits);
        if !self.env.spans_sub_groups {
            return bits;
        }
        // Each lane takes the bits of its own sub-group.
        let (lanes, size) = (self.tile.lanes, u64::from(self.env.sub_group_size));
        let starts: Vec<u64> = (0..lanes.into()).map(|lane| lane - lane % size).collect();
        let bits = self.b.splat(bits, lanes);
        let starts = self.b.func.constant_lanes(self.b.ty(bits), &starts);
        let own = self.b.binary(BinaryOp::LShr, bits, starts);
        self.b.binary_imm(BinaryOp::And, own, (1 << size) - 1)
    }

    /// A tile of one sub-group gets a scalar if either operand is uniform.
    fn exchange(&mut self, value: Value, place: Value) -> Value {
        let (size, is_alone) = (self.env.sub_group_size, !self.env.spans_sub_groups);
        if self.shape(value).is_uniform() {
            return if is_alone { self.scalar(value, 0) } else { self.vector(value, 0) };
        }
        let values = self.vector(value, 0);
        if is_alone && let Some(lane) = self.source.as_const(place) {
            return self.b.inst(Op::Extract(lane as u8 % size), Type::I32, &[values]);
        }
        let places = self.vector(place, 0);
        let moved = self.b.inst(Op::Permute(size), self.b.ty(values), &[values, places]);
        if is_alone && self.shape(place).is_uniform() {
            self.b.inst(Op::Extract(0), Type::I32, &[moved])
        } else {
            moved
        }
    }
}
