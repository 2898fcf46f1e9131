//! Instruments the operations of sub-groups, at which their work-items take turns.
//!
//! Assumes the interpreter, which changes work-items only at such operations, at barriers, in calls
//! and between blocks. Each of those is followed by the `turn` hook, so the state knows who runs.
//! Shadows cross lanes by the same operation as their values.

use heddle_ir::{BinaryOp, CompareOp, Op, SubGroupOp, Type, Value};

use super::pass::Pass;
use super::undefined::Shadow;
use super::{Role, Site};

impl Pass<'_> {
    /// Follows each place where another work-item may have run.
    pub fn take_turn(&mut self) {
        if let Some(ids) = self.ids {
            self.call(self.hooks.turn, &ids);
        }
    }

    pub fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        let args = self.b.func.values[value].args.clone();
        match op {
            SubGroupOp::Barrier => self.meet(value),
            _ if !self.inventory.is_doubtful(value) => {}
            SubGroupOp::Shuffle => self.shadows[value] = Some(self.shuffled(args[0], args[1])),
            SubGroupOp::Ballot => {
                let Shadow { bits, origin } = self.shadow(args[0]);
                let bits = self.b.inst(Op::SubGroup(op), Type::I32, &[bits]);
                let first = self.b.unary(heddle_ir::UnaryOp::Ctz, bits);
                self.shadows[value] = Some(Shadow { bits, origin: self.origin_at(origin, first) });
            }
        }
        self.keep(value);
        self.take_turn();
    }

    /// The ballot lets all finish what comes before the barrier, before any of them tells of it.
    fn meet(&mut self, barrier: Value) {
        let (site, yes) = (Site::new(Role::Barrier, self.b.loc), self.b.int(Type::I1, 1));
        let active = self.b.inst(Op::SubGroup(SubGroupOp::Ballot), Type::I32, &[yes]);
        self.take_turn();
        let (site, fences) = (self.add_site(site), self.fences(barrier));
        let active = self.b.resize(Type::I64, false, active);
        self.call(self.hooks.meet, &[site, fences, active]);
    }

    fn shuffled(&mut self, value: Value, place: Value) -> Shadow {
        let (own, open, place) = (self.shadow(value), self.shadow(place), self.settled(place));
        let bits = self.b.inst(Op::SubGroup(SubGroupOp::Shuffle), Type::I32, &[own.bits, place]);
        let origin = self.origin_at(own.origin, place);
        let (is_open, all) =
            (self.b.compare_imm(CompareOp::Ne, open.bits, 0), self.b.int(Type::I32, -1));
        Shadow {
            bits: self.b.select(is_open, all, bits),
            origin: self.b.select(is_open, open.origin, origin),
        }
    }

    /// The origin that another work-item has.
    fn origin_at(&mut self, origin: Value, place: Value) -> Value {
        let shift = super::ORIGIN_SHIFT.into();
        let site = self.b.binary_imm(BinaryOp::LShr, origin, shift);
        let site = self.b.resize(Type::I32, false, site);
        let site = self.b.inst(Op::SubGroup(SubGroupOp::Shuffle), Type::I32, &[site, place]);
        let site = self.b.resize(Type::I64, false, site);
        self.b.binary_imm(BinaryOp::Shl, site, shift)
    }
}
