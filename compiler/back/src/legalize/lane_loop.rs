//! The compact way to do any masked access: a loop over the set lanes that copies each one's
//! fields to or from whole vectors in scratch memory. It stands behind a test for a full mask.
//!
//! Assumes that it is reached only through `if_full`, whose arms share no values with later code.
//! The loop is not among the function's loops, which is right because its blocks are cold and
//! nothing is hoisted from those. It touches only set lanes, one element at a time.

use heddle_ir::BinaryOp::{Add, And, Mul};
use heddle_ir::{self as ir, CompareOp, Effect, Type, UnaryOp};

use super::Legalizer;
use super::memory::{load_access, store_access};
use super::sites::Sites;
use crate::lir::{Address, MemoryOp, Terminator, Ty, Value, Values};

impl Legalizer<'_> {
    /// The results of `full` if every lane is set, else those of `partial`, which is out of line.
    pub(super) fn if_full(
        &mut self,
        mask: ir::Value,
        full: impl FnOnce(&mut Self) -> Values,
        partial: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        if self.is_full(mask) {
            return full(self);
        }
        let (is_full, cold) = (self.test(mask, true), self.b.is_cold());
        let [fast, slow, join] = [cold, true, cold].map(|cold| self.b.add_block(cold));
        self.b.end(Terminator::Branch(is_full, [fast, slow]));
        self.b.aside = true;
        self.b.resume(fast);
        let results = full(self);
        self.b.end(Terminator::Jump(join, results.to_vec()));
        self.b.resume(slow);
        let others = partial(self);
        self.b.end(Terminator::Jump(join, others.to_vec()));
        self.b.aside = false;
        self.b.resume(join);
        self.each(results.len(), |this, part| this.b.add_param(join, this.b.ty(others[part])))
    }

    /// The type in which a field lies in scratch memory.
    fn carrier(sites: &Sites) -> Type {
        Ty::of(sites.ty).int().ir().with_lanes(sites.ty.lanes)
    }

    /// Scratch memory for each field, and then for the offsets of the lanes.
    fn rows(&mut self, sites: &Sites) -> Values {
        let row = sites.lanes() * 8;
        let scratch = self.scratch((sites.fields + 1) * row);
        (0..=sites.fields)
            .map(|field| self.b.imm(Add, Ty::I64, scratch, (field * row) as i64))
            .collect()
    }

    /// Calls `copy` with the address of each field of a set lane in memory and among the rows.
    fn for_set_lanes(
        &mut self,
        sites: &Sites,
        rows: &[Value],
        copy: impl Fn(&mut Self, Address, Address),
    ) {
        let (ty, step) = (Ty::I64, sites.step().filter(|step| u32::try_from(*step).is_ok()));
        if step.is_none() {
            let offsets = self.byte_offsets(sites);
            self.store_parts(rows[sites.fields], Type::I64.with_lanes(sites.ty.lanes), &offsets);
        }
        let [head, body, done] = [(); 3].map(|()| self.b.add_block(true));
        let all = self.mask_bits(sites.mask);
        self.b.end(Terminator::Jump(head, vec![all]));
        self.b.resume(head);
        let left = self.b.add_param(head, ty);
        let is_more = self.compare_imm(CompareOp::Ne, ty, left, 0);
        self.b.end(Terminator::Branch(is_more, [body, done]));

        self.b.resume(body);
        let lane = self.b.unary(UnaryOp::Ctz, ty, left);
        let (offset, first) = match (step, &sites.indices) {
            (Some(step), super::sites::Indices::Constant(offsets)) => {
                (self.b.imm(Mul, ty, lane, step), offsets[0])
            }
            _ => {
                let cell = self.b.indexed(rows[sites.fields], lane, 8);
                (self.b.read(MemoryOp::Load, ty, cell, &[]), 0)
            }
        };
        let record = self.b.binary(Add, ty, sites.base, offset);
        let record = self.b.address(record);
        for (field, &row) in (0..).zip(&rows[..sites.fields]) {
            let in_memory =
                self.b.displace(record, first.wrapping_add(field * i64::from(sites.ty.bytes())));
            let in_row = self.b.indexed(row, lane, Self::carrier(sites).bytes());
            copy(self, in_memory, in_row);
        }
        let below = self.b.imm(Add, ty, left, -1);
        let rest = self.b.binary(And, ty, left, below);
        self.b.end(Terminator::Jump(head, vec![rest]));
        self.b.resume(done);
    }

    /// The parts of all the fields.
    pub(super) fn gather_in_loop(&mut self, sites: &Sites) -> Values {
        let (rows, carrier) = (self.rows(sites), Self::carrier(sites));
        self.for_set_lanes(sites, &rows, |this, in_memory, in_row| {
            let element =
                this.b.read(load_access(sites.ty, false), Ty::of(carrier.lane()), in_memory, &[]);
            this.b.write(MemoryOp::Store, in_row, &[element]);
        });
        let ty = Ty::of(sites.ty).ir().with_lanes(sites.ty.lanes);
        rows[..sites.fields]
            .iter()
            .flat_map(|&row| self.load_parts(row, ty, MemoryOp::Load, Effect::Reads))
            .collect()
    }

    pub(super) fn scatter_in_loop(&mut self, sites: &Sites, fields: &[Values]) -> Values {
        let (rows, carrier) = (self.rows(sites), Self::carrier(sites));
        for (&row, parts) in rows.iter().zip(fields) {
            self.store_parts(row, carrier, parts);
        }
        self.for_set_lanes(sites, &rows, |this, in_memory, in_row| {
            let element = this.b.read(MemoryOp::Load, Ty::of(carrier.lane()), in_row, &[]);
            this.b.write(store_access(sites.ty), in_memory, &[element]);
        });
        Values::new()
    }
}
