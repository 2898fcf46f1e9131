//! The work and the latency of instructions other than loads and stores.

use heddle_ir::BinaryOp::*;
use heddle_ir::CastOp::{Bitcast, FConvert, FToS, FToU, Index, SToF, Trunc, UToF};
use heddle_ir::UnaryOp::{Clz, Ctz, Popcount, Sqrt};
use heddle_ir::{Op, Space, Type, Value};
use heddle_target::Operation;

use super::Model;
use super::work::Work;

impl Model<'_> {
    pub(super) fn latency(&self, value: Value) -> f64 {
        let latencies = &self.costs.latencies;
        match self.func.op(value) {
            Op::Unary(Sqrt) => latencies.square_root,
            Op::Binary(FDiv | SDiv | UDiv | SRem | URem) => latencies.division,
            Op::Load(_) => latencies.load,
            Op::Fma | Op::Mad => latencies.fma,
            Op::Binary(FAdd | FSub | FMul | Mul) => latencies.arithmetic,
            Op::Binary(Rotl) if self.is_vector(value) => latencies.vector_rotation,
            Op::Cast(Bitcast | Trunc) => 0.0,
            Op::Cast(SToF | UToF | FToS | FToU | FConvert) => latencies.conversion,
            _ => latencies.simple,
        }
    }

    /// The work of an instruction on a vector of one work-item's components.
    pub(super) fn on_components(&self, value: Value) -> Option<Work> {
        let operands = self.func.args(value).iter().chain([&value]).map(|&it| self.func.ty(it));
        let ty = operands.filter(|ty| ty.is_vector()).max_by_key(|ty| ty.bits())?;
        let (parts, mut work) = (self.own_parts(ty), Work::default());
        match self.func.op(value) {
            Op::Load(_) | Op::MaskedLoad => work.loads = parts,
            Op::Store(_) | Op::MaskedStore => work.stores = parts,
            Op::Insert(_) | Op::Splat => work.vector = self.costs.memory.shuffles,
            _ => {
                let Operation { count, stall } = self.operation(value, ty, ty.bits());
                (work.vector, work.stalls) = (count * parts, stall * parts);
            }
        }
        Some(work)
    }

    pub(super) fn arithmetic(&self, value: Value) -> Work {
        let (result, is_vector) = (self.func.ty(value), self.is_vector(value));
        let operand = self.func.args(value).last().map_or(result, |&arg| self.func.ty(arg));
        let bits = operand.bits().max(result.bits());
        let times = self.copies(value) * if is_vector { self.parts(bits) } else { 1.0 };
        let Operation { count, stall } = self.operation(value, operand, bits);
        let mut work = Work { stalls: stall * times, ..Work::default() };
        if is_vector || operand.is_float() || result.is_float() {
            work.vector = count * times;
        } else {
            work.integer = count * times;
        }
        work
    }

    /// The cost for one register. `bits` are those of the operand or the result, whichever has more.
    fn operation(&self, value: Value, operand: Type, bits: u32) -> Operation {
        let (table, args) = (&self.costs.operations, self.func.args(value));
        let is_vector = self.is_vector(value) || operand.is_vector();
        match self.func.op(value) {
            Op::Call(_) => table.call,
            // Addresses are counted with their accesses.
            Op::PtrAdd | Op::Result(_) | Op::Cast(Bitcast | Index) => Operation::FREE,
            Op::Binary(Shl | Mul) if self.func.op(args[0]) == Op::Cast(Index) => Operation::FREE,
            Op::Cast(Trunc) if !is_vector => Operation::FREE,
            Op::Unary(Sqrt) if bits == 64 => table.double_square_root,
            Op::Unary(Sqrt) => table.float_square_root,
            Op::Binary(FDiv) if bits == 64 => table.double_division,
            Op::Binary(FDiv) => table.float_division,
            Op::Binary(SDiv | UDiv | SRem | URem) => self.integer_division(value, bits),
            _ if !is_vector => Operation::SIMPLE,
            Op::Binary(Mul | SMulHi | UMulHi) | Op::Cast(SToF | UToF) if operand.bits() == 64 => {
                table.vector_long_emulation
            }
            Op::Binary(SMulHi | UMulHi) | Op::Unary(Clz | Ctz | Popcount) => table.vector_emulation,
            Op::Binary(Rotl) => table.vector_rotation,
            Op::Binary(And | Or | Xor | Add | Sub) => table.vector_logic,
            _ => Operation::SIMPLE,
        }
    }

    fn integer_division(&self, value: Value, bits: u32) -> Operation {
        let (table, divisor) = (&self.costs.operations, self.func.args(value)[1]);
        if !self.is_vector(value) {
            let is_constant = self.func.as_const(divisor).is_some();
            if is_constant { table.division_by_constant } else { table.integer_division }
        } else if bits == 64 {
            table.vector_long_division
        } else if self.is_vector(divisor) {
            table.vector_division
        } else {
            table.vector_division_by_uniform
        }
    }

    /// An atomic or a call of the host, which each work-item of the tile makes in turn.
    pub(super) fn lane_by_lane(&self, value: Value) -> Work {
        let (table, items) = (&self.costs.operations, self.tile.items() as f64);
        let (is_vector, address) = (self.is_vector(value), self.func.args(value)[0]);
        let is_atomic = matches!(self.func.op(value), Op::Atomic(_));
        if is_atomic && self.analyses.aliases.space(self.func, self.env, address) == Space::Local {
            // Without its lock, it is a load, an operation and a store.
            let integer = if is_vector { table.local_atomic_loop * items } else { items };
            let stores = table.local_atomic_stores * items;
            return Work { integer, loads: items, stores, ..Work::default() };
        }
        // Lanes that update one address are combined, and take the lock once for each row.
        let (Operation { count, stall }, locks) =
            if is_atomic && is_vector && !self.is_vector(address) {
                (table.combined_atomic, f64::from(self.tile.rows))
            } else {
                (table.atomic, items)
            };
        Work { integer: count * items, stalls: stall * locks, ..Work::default() }
    }
}
