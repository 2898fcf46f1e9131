//! Tells the state of each barrier. In line, that takes no more than a count for a work-item that
//! arrives as the first did, and a change of turn for one that is not the first to go on.
//!
//! Assumes that all work-items of a group arrive, or end, before any goes on, as one thread runs them
//! region by region. An arrival with the first one's operands cannot diverge or weaken the fences.

use heddle_ir::{BinaryOp, CompareOp, Op, Type, Value};

use super::pass::Pass;
use super::{HASH_FACTOR, Role, Site};
use crate::layout::record;

impl Pass<'_> {
    /// `fences` is the operand of the hook.
    pub fn barrier(&mut self, fences: Value) {
        let site = self.add_site(Site::new(Role::Barrier, self.b.loc));
        let mut iteration = self.b.int(Type::I64, 0);
        for &counter in &self.counters {
            let spread = self.b.binary_imm(BinaryOp::Mul, iteration, HASH_FACTOR);
            iteration = self.b.binary(BinaryOp::Add, spread, counter);
        }
        self.arrive([site, fences, iteration]);
        let flags = self.b.resize(Type::I32, false, fences);
        self.b.inst(Op::Barrier, Type::VOID, &[flags]);
        self.resume();
    }

    /// With the operands of the hook.
    pub fn arrive(&mut self, arrival: [Value; 3]) {
        let places = self.hooks.places;
        let differs = |this: &mut Self| {
            let mut bits = this.b.int(Type::I64, 0);
            for (index, own) in arrival.into_iter().enumerate() {
                let first = this.load_state(Type::I64, places.arrival + 8 * index);
                let difference = this.b.binary(BinaryOp::Xor, first, own);
                bits = this.b.binary(BinaryOp::Or, bits, difference);
            }
            this.any(bits)
        };
        self.call_if(differs, self.hooks.arrive, &arrival, |this| {
            let arrived = this.load_state(Type::I64, places.arrived);
            let arrived = this.b.binary_imm(BinaryOp::Add, arrived, 1);
            this.store_state(places.arrived, arrived);
        });
    }

    fn resume(&mut self) {
        let (places, item) = (self.hooks.places, self.local_id());
        let is_first = |this: &mut Self| {
            let [size, arrived] =
                [places.size, places.arrived].map(|place| this.load_state(Type::I64, place));
            this.b.compare(CompareOp::ULe, size, arrived)
        };
        self.call_if(is_first, self.hooks.resume, &[item], |this| {
            let phase = this.load_state(Type::I64, places.times.phase);
            let turn = this.b.binary_imm(BinaryOp::Shl, item, record::TIME_SHIFT.into());
            let now = this.b.binary(BinaryOp::Or, phase, turn);
            this.store_state(places.times.now, now);
            this.store_state(places.item, item);
        });
    }

    /// Calls the hook if it is needed, or if the state must hear of every work-item.
    fn call_if(
        &mut self,
        is_needed: impl FnOnce(&mut Self) -> Value,
        hook: u64,
        args: &[Value],
        otherwise: impl FnOnce(&mut Self),
    ) {
        if self.hooks_barriers {
            self.call(hook, args);
            return;
        }
        let (is_needed, [slow, next]) =
            (is_needed(self), [(); 2].map(|()| self.b.func.add_block()));
        self.b.func.blocks[slow].cold = true;
        self.leave_if(is_needed, slow);
        otherwise(self);
        self.b.jump(next);
        self.b.block = slow;
        self.call(hook, args);
        self.b.jump(next);
        self.b.block = next;
    }
}
