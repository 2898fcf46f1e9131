//! Cranelift's instructions for accesses to memory.
//!
//! Assumes no alignment, but for atomics. Right because each access is one of Cranelift's with the
//! same bytes, and Cranelift moves no load past a store, a call or a fence.

use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use heddle_ir::AtomicOp;

use super::translate::{Translator, type_of};
use crate::lir::{MemoryOp, Op, Ty, Value};

/// A fault is the runtime's business, so Cranelift need not record where one may happen.
const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// A pointer and a constant offset.
type Place = (clif::Value, i32);

/// A vector of pieces of this many bytes.
fn pieces(bytes: u8) -> clif::Type {
    match bytes {
        1 => types::I8X16,
        2 => types::I16X8,
        4 => types::I32X4,
        _ => types::I64X2,
    }
}

impl Translator<'_> {
    fn place(&mut self, access: Value) -> Place {
        let inst = &self.func.values[access];
        let Op::Memory { scale, offset, .. } = inst.op else { unreachable!("it is an access") };
        let base = self.scalar(inst.args[0]);
        if self.func.op(inst.args[1]) == Op::Const(0) {
            return (base, offset);
        }
        let key = (inst.args[0], inst.args[1], scale);
        if let Some(&sum) = self.sums.get(&key) {
            return (sum, offset);
        }
        let mut index = self.scalar(inst.args[1]);
        if scale > 1 {
            let count = self.cursor.ins().iconst(types::I64, i64::from(scale.ilog2()));
            index = self.cursor.ins().ishl(index, count);
        }
        let sum = self.cursor.ins().iadd(base, index);
        // An access on aarch64 takes an index or an offset but not both, so neighbours share the sum.
        if self.neon {
            self.sums.insert(key, sum);
        }
        (sum, offset)
    }

    fn load(&mut self, ty: clif::Type, (pointer, offset): Place) -> clif::Value {
        self.cursor.ins().load(ty, FLAGS, pointer, offset)
    }

    fn load_low(&mut self, bytes: u8, place: Place) -> clif::Value {
        let low = self.load(pieces(bytes).lane_type(), place);
        self.cursor.ins().scalar_to_vector(pieces(bytes), low)
    }

    fn broadcast(&mut self, ty: Ty, place: Place) -> clif::Value {
        let element = self.load(type_of(ty.element()), place);
        self.cursor.ins().splat(type_of(ty), element)
    }

    fn load_extended(&mut self, ty: Ty, bytes: u8, signed: bool, place: Place) -> clif::Value {
        if ty.vector && bytes == 1 {
            let low = self.load_low(4, place);
            let shorts = self.widen(low, types::I8X16, signed);
            return self.widen(shorts, types::I16X8, signed);
        }
        let (ins, (pointer, offset)) = (self.cursor.ins(), place);
        match (ty.vector, bytes, signed) {
            (true, _, true) => ins.sload16x4(FLAGS, pointer, offset),
            (true, _, false) => ins.uload16x4(FLAGS, pointer, offset),
            (false, 1, true) => ins.sload8(types::I32, FLAGS, pointer, offset),
            (false, 1, false) => ins.uload8(types::I32, FLAGS, pointer, offset),
            (false, _, true) => ins.sload16(types::I32, FLAGS, pointer, offset),
            (false, _, false) => ins.uload16(types::I32, FLAGS, pointer, offset),
        }
    }

    /// Stores piece `at` of the value's pieces of this size.
    fn store(&mut self, (pointer, offset): Place, value: Value, bytes: u8, at: u8) {
        let ty = self.func.ty(value);
        let stored = if ty.vector && bytes < 16 {
            let vector = self.typed(value, pieces(bytes));
            self.cursor.ins().extractlane(vector, at)
        } else {
            self.scalar(value)
        };
        match bytes {
            1 if !ty.vector => self.cursor.ins().istore8(FLAGS, stored, pointer, offset),
            2 if !ty.vector => self.cursor.ins().istore16(FLAGS, stored, pointer, offset),
            _ => self.cursor.ins().store(FLAGS, stored, pointer, offset),
        };
    }

    pub fn access(&mut self, value: Value, access: MemoryOp) -> Option<clif::Value> {
        let (ty, operands) = (self.func.ty(value), &self.func.values[value].args[2..]);
        let place = self.place(value);
        Some(match access {
            MemoryOp::Load => self.load(type_of(ty), place),
            MemoryOp::Extend { bytes, signed } => self.load_extended(ty, bytes, signed, place),
            MemoryOp::Broadcast => self.broadcast(ty, place),
            MemoryOp::LoadLow(bytes) => self.load_low(bytes, place),
            MemoryOp::LoadPiece { bytes, at } => {
                let rest = self.typed(operands[0], pieces(bytes));
                let piece = self.load(pieces(bytes).lane_type(), place);
                self.cursor.ins().insertlane(rest, piece, at)
            }
            MemoryOp::Store => {
                self.store(place, operands[0], type_of(self.func.ty(operands[0])).bytes() as u8, 0);
                return None;
            }
            MemoryOp::StorePiece { bytes, at } => {
                self.store(place, operands[0], bytes, at);
                return None;
            }
            MemoryOp::Atomic(op) => self.atomic(op, type_of(ty), place, operands),
            _ => unreachable!("{access:?} is not legal without AVX2"),
        })
    }

    pub fn stash(&mut self, value: Value) -> Option<clif::Value> {
        let inst = &self.func.values[value];
        let stash = if inst.op == Op::Rebuild { inst.args[0] } else { value };
        let start = self.frame_address(self.stashes.offsets[&stash]);
        Some(match inst.op {
            Op::Stash(bytes) => {
                self.store((start, 0), inst.args[0], bytes, 0);
                return None;
            }
            _ => self.broadcast(inst.ty, (start, 0)),
        })
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        ty: clif::Type,
        (pointer, offset): Place,
        operands: &[Value],
    ) -> clif::Value {
        let pointer = self.cursor.ins().iadd_imm_s(pointer, i64::from(offset));
        let operands: Vec<clif::Value> =
            operands.iter().map(|&operand| self.scalar(operand)).collect();
        let ins = self.cursor.ins();
        let op = match op {
            AtomicOp::Load => return ins.atomic_load(ty, FLAGS, pointer),
            AtomicOp::CompareExchange => {
                return ins.atomic_cas(FLAGS, pointer, operands[0], operands[1]);
            }
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => {
                unreachable!("the optimizer makes a loop of it")
            }
        };
        ins.atomic_rmw(ty, FLAGS, op, pointer, operands[0])
    }
}
