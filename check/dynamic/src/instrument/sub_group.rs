//! Runs the functions of sub-groups with one lane: each work-item offers its operands to the state,
//! and yields until the others have come too.
//!
//! The state lets those go on that stand at the earliest step of the [lock-step](heddle_ir::lock_step)
//! order, so the active work-items are those of the interpreter. Undefined bits go along with the
//! values. After each `yield` a hook tells the state who runs.

use heddle_ir::cfg::Cfg;
use heddle_ir::lock_step::{self, Stretch};
use heddle_ir::{
    BinaryOp, Block, CastOp, Function, Inst, Op, SecondaryMap, SubGroupOp, Type, Value,
};

use super::pass::Pass;
use super::undefined::Shadow;
use super::{Role, Site};

/// The places in that order.
#[derive(Default)]
pub struct Steps {
    operations: SecondaryMap<Value, u32>,
    /// By header.
    trip_ends: SecondaryMap<Block, u32>,
}

impl Steps {
    pub fn new(func: &Function) -> Self {
        let (mut steps, mut next) = (Self::default(), 0);
        for stretch in lock_step::with_trip_ends(func, &Cfg::new(func)) {
            next += 1;
            match stretch {
                Stretch::TripEnd(header) => steps.trip_ends[header] = next,
                Stretch::Block(block) => {
                    for &value in &func.blocks[block].insts {
                        steps.operations[value] = next;
                        next += 1;
                    }
                }
            }
        }
        steps
    }
}

impl Pass<'_> {
    /// Lets the others run.
    pub fn give_way(&mut self) {
        self.b.inst(Op::Yield, Type::VOID, &[]);
        let item = self.local_id();
        self.call(self.hooks.turn, &[item]);
    }

    pub fn finish_trip_together(&mut self, header: Block) {
        let none = self.b.int(Type::I64, 0);
        self.meet(None, self.steps.trip_ends[header], [none; 3]);
    }

    pub fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        let (args, step) = (self.b.func.values[value].args.clone(), self.steps.operations[value]);
        let mut offered = [self.b.int(Type::I64, 0); 3];
        if op == SubGroupOp::Barrier {
            offered[0] = self.fences(value);
            return self.meet(Some(op), step, offered);
        }
        for (word, &arg) in offered.iter_mut().zip(&args) {
            *word = self.with_undefined_bits(arg);
        }
        offered[2] = self.origin(&args);
        self.meet(Some(op), step, offered);

        let place = self.hooks.places.exchanged;
        let result = self.load_state(Type::I32, place);
        self.b.func.values[value] = Inst::new(Op::Cast(CastOp::Bitcast), Type::I32, &[result]);
        self.keep(value);
        if self.inventory.is_doubtful(value) {
            let (bits, origin) =
                (self.load_state(Type::I32, place + 4), self.load_state(Type::I64, place + 8));
            self.shadows[value] = Some(Shadow { bits, origin });
        }
    }

    /// The value in the lower half of a word, and its undefined bits in the upper.
    fn with_undefined_bits(&mut self, value: Value) -> Value {
        let (bits, value) = (self.shadow(value).bits, self.settled(value));
        let [low, high] = [value, bits].map(|half| self.b.resize(Type::I64, false, half));
        let high = self.b.binary_imm(BinaryOp::Shl, high, 32);
        self.b.binary(BinaryOp::Or, low, high)
    }

    fn meet(&mut self, op: Option<SubGroupOp>, step: u32, [first, second, origin]: [Value; 3]) {
        let site = self.add_site(Site::new(Role::Meeting { op, step }, self.b.loc));
        self.call(self.hooks.offer, &[site, first, second, origin]);
        let [wait, done] = [(); 2].map(|()| self.b.func.add_block());
        self.b.jump(wait);

        // Even the last to come yields, so that the work-items go on in their order.
        self.b.block = wait;
        self.b.inst(Op::Yield, Type::VOID, &[]);
        let item = self.local_id();
        let is_over = self.call(self.hooks.poll, &[item]);
        let is_over = self.any(is_over);
        self.b.branch(is_over, done, wait);
        self.b.block = done;
    }
}
