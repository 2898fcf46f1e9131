//! Calls. A caller passes the address of memory in its frame, where each part of each argument
//! has a cell, and the callee leaves its results in the same cells.
//!
//! Assumes that no function calls itself, and that both sides count parts alike: a mask always
//! crosses with 32-bit lanes. Right because the callee reads every argument before its first write,
//! and the caller reads every result before its next use of the scratch memory.

use heddle_ir::{self as ir, CastOp, Effect, FuncId, Type};

use super::Legalizer;
use crate::lir::{Address, MemoryOp, Op, Ty, Value, Values};

impl Legalizer<'_> {
    fn cell(&mut self, exchange: Value, index: usize) -> Address {
        let address = self.b.address(exchange);
        self.b.displace(address, index as i64 * i64::from(self.b.register_bytes()))
    }

    fn flatten(&mut self, values: &[ir::Value]) -> Values {
        let mut parts = Values::new();
        for &value in values {
            let ty = self.source.ty(value);
            let is_mask = ty.is_bool() && ty.is_vector();
            parts.extend(if is_mask { self.mask(value, false) } else { self.parts(value) });
        }
        parts
    }

    fn write_cells(&mut self, exchange: Value, parts: &[Value]) {
        for (index, &part) in parts.iter().enumerate() {
            let cell = self.cell(exchange, index);
            let in_bits = self.b.ty(part) == Ty::MASK;
            let part = if in_bits { self.b.pure(Op::MaskBits(4), Ty::I32, &[part]) } else { part };
            self.b.write(MemoryOp::Store, cell, &[part]);
        }
    }

    fn read_cells(&mut self, exchange: Value, first: usize, ty: Type) -> Values {
        self.each(self.count(ty), |this, part| {
            let cell = this.cell(exchange, first + part);
            if this.target.has_avx512() && ty.is_bool() && ty.is_vector() {
                let bits = this.b.read(MemoryOp::Load, Ty::I32, cell, &[]);
                return this.b.pure(Op::ToMask, Ty::MASK, &[bits]);
            }
            this.b.read(MemoryOp::Load, Ty::of(ty), cell, &[])
        })
    }

    pub(super) fn receive_arguments(&mut self) {
        let Some(exchange) = self.exchange else { return };
        let mut cells = 0;
        for &param in self.source.params() {
            let parts = self.read_cells(exchange, cells, self.source.ty(param));
            cells += parts.len();
            self.define(param, &parts);
        }
    }

    pub(super) fn deliver_results(&mut self, values: &[ir::Value]) {
        if let Some(exchange) = self.exchange {
            let parts = self.flatten(values);
            self.write_cells(exchange, &parts);
        }
    }

    pub(super) fn call(&mut self, callee: FuncId, args: &[ir::Value]) -> Values {
        let (args, types) = (self.flatten(args), &self.results[callee]);
        let cells = types.iter().map(|&ty| self.count(ty)).sum::<usize>().max(args.len());
        let exchange = self.scratch(cells * usize::from(self.b.register_bytes()));
        self.write_cells(exchange, &args);
        self.b.order_writes();
        self.b.pinned(Op::Call(callee), Ty::VOID, &[exchange], Effect::Writes);
        let mut results = Values::new();
        for &ty in types {
            results.extend(self.read_cells(exchange, results.len(), ty));
        }
        results
    }

    pub(super) fn result(&mut self, producer: ir::Value, index: usize, ty: Type) -> Values {
        let first = match self.source.op(producer) {
            ir::Op::Call(callee) => {
                self.results[callee][..index].iter().map(|&ty| self.count(ty)).sum()
            }
            _ => index * self.count(ty),
        };
        self.pool[self.ranges[producer].0 as usize + first..][..self.count(ty)].into()
    }

    pub(super) fn call_host(&mut self, args: &[ir::Value]) -> Values {
        let mut longs = Values::new();
        for &arg in args {
            let (ty, scalar) = (self.source.ty(arg), self.scalar(arg));
            let word = self.b.extend(Ty::of(ty), scalar, ty.bits(), false);
            longs.push(self.b.cast(CastOp::ZExt, Ty::I64, word));
        }
        [self.b.pinned(Op::CallHost, Ty::I64, &longs, Effect::Writes)][..].into()
    }
}
