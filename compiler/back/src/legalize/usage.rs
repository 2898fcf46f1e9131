//! Looks at how values are used, to choose the form in which they are made.
//!
//! Only `is_only_splat` bears on results, since such a load is never made as a scalar. It is right
//! because every operand of every instruction and terminator is visited. The other answers choose
//! between forms that mean the same.

use heddle_ir::{BinaryOp, CastOp, CompareOp, EntityRef, Function, Op, Type, Value};

use super::classes::Classes;
use super::flow::Flow;

#[derive(Clone, Copy, Default)]
struct Uses {
    splat: bool,
    not_splat: bool,
    signed: bool,
}

pub struct Usage {
    uses: Vec<Uses>,
    /// Masks that meet in logic or in block parameters are one class. Its votes are the uses and
    /// definitions with 64-bit lanes, less those with narrower.
    masks: Classes,
}

fn is_mask(ty: Type) -> bool {
    ty.is_bool() && ty.is_vector()
}

fn reads_sign(op: Op) -> bool {
    use BinaryOp::{AShr, SDiv, SMax, SMin, SMulHi, SRem};
    matches!(op, Op::Cast(CastOp::SExt) | Op::Compare(CompareOp::SLt | CompareOp::SLe))
        || matches!(op, Op::Binary(AShr | SDiv | SRem | SMin | SMax | SMulHi))
}

impl Usage {
    pub fn new(func: &Function, flow: &Flow) -> Self {
        let count = func.values.len();
        let mut usage = Self { uses: vec![Uses::default(); count], masks: Classes::new(count) };
        for block in flow.blocks() {
            let block = &func.blocks[block];
            block.insts.iter().for_each(|&value| usage.visit(func, value));
            block.term.uses().for_each(|value| usage.uses[value.index()].not_splat = true);
            for edge in block.term.edges() {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    if is_mask(func.ty(param)) && !func.op(arg).is_floating() {
                        usage.masks.unite(param, arg);
                    }
                }
            }
        }
        usage
    }

    fn visit(&mut self, func: &Function, value: Value) {
        let inst = &func.values[value];
        for &arg in &inst.args {
            let uses = &mut self.uses[arg.index()];
            uses.splat |= inst.op == Op::Splat;
            uses.not_splat |= inst.op != Op::Splat;
            uses.signed |= reads_sign(inst.op);
            if !is_mask(func.ty(arg)) || func.op(arg).is_floating() {
                continue;
            }
            match inst.op {
                _ if is_mask(inst.ty) => self.masks.unite(value, arg),
                Op::Select | Op::Cast(_) | Op::MaskedLoad => self.vote(arg, inst.ty),
                Op::MaskedStore => self.vote(arg, func.ty(inst.args[1])),
                _ => {}
            }
        }
        if matches!(inst.op, Op::Compare(_)) && is_mask(inst.ty) {
            self.vote(value, func.ty(inst.args[0]));
        }
    }

    fn vote(&mut self, mask: Value, ty: Type) {
        self.masks.vote(mask, if ty.bits() == 64 { 1 } else { -1 });
    }

    /// Whether a mask that is free to choose should have 64-bit lanes.
    pub fn prefers_64_bit_lanes(&mut self, mask: Value) -> bool {
        self.masks.votes(mask) > 0
    }

    pub fn is_only_splat(&self, value: Value) -> bool {
        let uses = self.uses[value.index()];
        uses.splat && !uses.not_splat
    }

    /// Whether a narrow integer is better extended by its sign.
    pub fn is_signed(&self, value: Value) -> bool {
        self.uses[value.index()].signed
    }
}
