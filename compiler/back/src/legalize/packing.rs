//! Decides which vectors of 8- or 16-bit lanes are *packed*: side by side, as in memory.
//!
//! The others are *loose*, with a word for each lane. Values that meet in operations which have a
//! packed form make a web, and a web is packed if that saves more than converting at its edges costs.
//! Only speed rests on it, since either form is made from the other on demand.

use heddle_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SMax, SMin, Shl, Sub, UMax, UMin, Xor};
use heddle_ir::{CastOp, EntityRef, Function, Op, Type, UnaryOp, Value};

use super::classes::Classes;
use super::flow::Flow;

/// What an operation saves when it is packed, and what a conversion costs. A store saves one.
const OPERATION: i32 = 1;
const CONVERSION: i32 = 3;

pub struct Packing {
    register_lanes: u8,
    webs: Classes,
}

impl Packing {
    pub fn new(func: &Function, flow: &Flow, register_lanes: u8) -> Self {
        let mut packing = Self { register_lanes, webs: Classes::new(func.values.len()) };
        let mut is_unpacked = vec![false; func.values.len()];
        for block in flow.blocks().map(|block| &func.blocks[block]) {
            for &value in &block.insts {
                packing.visit(func, value, &mut is_unpacked);
            }
            for edge in block.term.edges() {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    packing.join(func, param, arg);
                }
            }
        }
        packing
    }

    /// Whether packing would take fewer registers.
    pub fn may_pack(&self, ty: Type) -> bool {
        matches!(ty.bits(), 8 | 16) && ty.lanes > self.register_lanes
    }

    /// Whether an instruction or a parameter is to be made in packed form.
    pub fn is_packed(&mut self, func: &Function, value: Value) -> bool {
        self.may_pack(func.ty(value)) && has_packed_form(func, value) && self.webs.votes(value) > 0
    }

    /// Constants and splats are made in whichever form is wanted.
    fn is_member(&self, func: &Function, value: Value) -> bool {
        self.may_pack(func.ty(value))
            && !func.op(value).is_floating()
            && func.op(value) != Op::Splat
    }

    fn join(&mut self, func: &Function, value: Value, operand: Value) {
        if self.is_member(func, operand) {
            self.webs.unite(value, operand);
        }
    }

    fn visit(&mut self, func: &Function, value: Value, is_unpacked: &mut [bool]) {
        let (op, args) = (func.op(value), func.args(value));
        if self.is_member(func, value) && has_packed_form(func, value) {
            args.iter().for_each(|&arg| self.join(func, value, arg));
            self.webs.vote(value, OPERATION);
            if op == Op::Select && func.ty(args[0]).is_vector() {
                match packed_comparison(func, args[0], func.ty(value)) {
                    Some(_) => func.args(args[0]).iter().for_each(|&it| self.join(func, value, it)),
                    None => self.webs.vote(value, -CONVERSION),
                }
            }
            return;
        }
        if self.is_member(func, value) {
            self.webs.vote(value, -CONVERSION);
        }
        for &arg in args {
            match op {
                _ if !self.is_member(func, arg) => {}
                Op::Store(_) | Op::MaskedStore => self.webs.vote(arg, CONVERSION),
                // It usually serves a select, which has its say.
                Op::Compare(_) => self.webs.vote(arg, -OPERATION),
                _ if std::mem::replace(&mut is_unpacked[arg.index()], true) => {}
                _ => self.webs.vote(arg, -CONVERSION),
            }
        }
    }
}

fn has_packed_form(func: &Function, value: Value) -> bool {
    let args = func.args(value);
    match func.op(value) {
        Op::Binary(Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax) => true,
        Op::Binary(Shl | LShr | AShr) => func.as_const(args[1]).is_some(),
        Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => {
            matches!(func.ty(args[0]).bits(), 8 | 16)
        }
        Op::Unary(UnaryOp::Abs) | Op::Select | Op::Load(_) | Op::MaskedLoad | Op::Param => true,
        _ => false,
    }
}

/// The operation of a mask that compares lanes of this type.
pub fn packed_comparison(func: &Function, mask: Value, ty: Type) -> Option<heddle_ir::CompareOp> {
    let Op::Compare(op) = func.op(mask) else { return None };
    (func.ty(func.args(mask)[0]) == ty).then_some(op)
}
