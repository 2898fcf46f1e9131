//! Widens the operations that join the work-items of a sub-group. The tile must be that sub-group.
//!
//! The planner sees to that, with one row. The mask is then the set of active
//! work-items, and the lanes' accesses happen in the order of the code, which is all that a barrier asks.

use heddle_ir::{CastOp, Op, SubGroupOp, Type, Value};

use super::emit::Emitter;

impl Emitter<'_> {
    pub(super) fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        let args = self.source.args(value);
        let form = match op {
            // The lanes have kept step all along.
            SubGroupOp::Barrier => return,
            SubGroupOp::Ballot => {
                let votes = self.vector(args[0], 0);
                let votes = self.and(self.masks[0], votes);
                let bits = self.b.inst(Op::MaskBits, Type::I64, &[votes]);
                self.b.cast(CastOp::Trunc, Type::I32, bits)
            }
            SubGroupOp::Shuffle => self.exchange(args[0], args[1]),
        };
        self.forms[value].push(form);
    }

    fn exchange(&mut self, value: Value, place: Value) -> Value {
        if self.shape(value).is_uniform() {
            return self.scalar(value, 0);
        }
        let values = self.vector(value, 0);
        if let Some(lane) = self.source.as_const(place) {
            return self.b.inst(Op::Extract(lane as u8 % self.tile.lanes), Type::I32, &[values]);
        }
        let places = self.vector(place, 0);
        let moved = self.b.inst(Op::Permute, self.b.ty(values), &[values, places]);
        if self.shape(place).is_uniform() {
            self.b.inst(Op::Extract(0), Type::I32, &[moved])
        } else {
            moved
        }
    }
}
