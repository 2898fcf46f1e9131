//! Computes on records in the order of memory, where a transposition would only be undone again.
//!
//! In `out[i] = a[i] * s + b[i]` on `float4`, every component goes through the same operations from
//! dense records to dense records. So the operations can run on the elements as they lie, with `s`
//! repeated to match.
//!
//! The operations are lane-wise and have no effects, so each element gets the same bits in either
//! arrangement. The packed loads happen where the record's do, and masks are repeated to match.

use heddle_ir::{Args, CastOp, CompareOp, Effect, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::emit::Emitter;
use super::interleave::Record;
use crate::analysis::divergence::Divergence;

/// How many operations may stand between the loads and the store.
const BUDGET: u32 = 64;

/// Whether the records of consecutive lanes follow each other without a gap.
pub fn is_dense(func: &heddle_ir::Function, divergence: &Divergence, record: &Record) -> bool {
    let size = record.fields.len() as i64 * i64::from(record.element.bytes());
    record.fields.len().is_power_of_two()
        && record.fields.iter().all(Option::is_some)
        && divergence.shape(func, record.base).lane() == Some(size)
}

impl Emitter<'_> {
    /// Loads dense records without a transposition as well. Whichever form is not used goes away.
    pub(super) fn load_packed(&mut self, leader: Value, row: usize, address: Value, mask: Value) {
        let record = self.records.of(leader).expect("a leader");
        if !is_dense(self.source, self.divergence, record) {
            return;
        }
        let roomy = self.is_roomy(record.base);
        let (first, element, count) =
            (record.fields[0].expect("dense"), record.element, record.fields.len());
        let part = |part: usize| {
            let (address, mask) = self.part(address, mask, element, count, part);
            self.consecutive(address, mask, roomy, element, None).expect("a load")
        };
        let parts = (0..count).map(part).collect();
        self.packed.insert((first, row), parts);
    }

    /// Tells whether it could store the fields.
    pub(super) fn store_packed(
        &mut self,
        leader: Value,
        fields: &[Value],
        row: usize,
        address: Value,
        mask: Value,
    ) -> bool {
        let record = self.records.of(leader).expect("a leader");
        if !is_dense(self.source, self.divergence, record) {
            return false;
        }
        let (element, roomy) = (record.element, self.is_roomy(record.base));
        let Some(parts) = self.pack(fields, row, &mut FxHashMap::default(), &mut { BUDGET }) else {
            return false;
        };
        for (part, &stored) in parts.iter().enumerate() {
            let (address, mask) = self.part(address, mask, element, parts.len(), part);
            self.consecutive(address, mask, roomy, element, Some(stored));
        }
        true
    }

    /// The address and the mask of one vector's worth of elements.
    fn part(
        &mut self,
        address: Value,
        mask: Value,
        element: Type,
        count: usize,
        part: usize,
    ) -> (Value, Value) {
        let bytes = part * usize::from(self.tile.lanes) * element.bytes() as usize;
        let address = self.b.ptr_offset(address, bytes as i64);
        if self.is_full(mask) {
            return (address, mask);
        }
        let wide = self.b.cast(CastOp::SExt, Type::I32, mask);
        let repeated = self.repeat(wide, count, part);
        (address, self.b.compare_imm(CompareOp::SLt, repeated, 0))
    }

    fn shuffle(&mut self, a: Value, b: Value, pick: impl Fn(usize) -> usize) -> Value {
        let pattern: Vec<u64> = (0..self.tile.lanes.into()).map(|lane| pick(lane) as u64).collect();
        let pattern = self.b.func.lane_list(&pattern);
        self.b.inst(Op::Shuffle(pattern), self.b.ty(a), &[a, b])
    }

    /// One part of the sequence in which each lane stands `count` times.
    fn repeat(&mut self, vector: Value, count: usize, part: usize) -> Value {
        let start = part * usize::from(self.tile.lanes);
        self.shuffle(vector, vector, |lane| (start + lane) / count)
    }

    /// The operands of an instruction, so arranged that those of its likes match them.
    fn in_one_order(&self, value: Value) -> Args {
        let mut args = Args::from_slice(self.source.args(value));
        let op = self.source.op(value);
        if matches!(op, Op::Fma | Op::Mad) || matches!(op, Op::Binary(op) if op.is_commutative()) {
            args[..2].sort_by_key(|&arg| {
                (self.shape(arg).lane() == Some(0), self.records.of(arg).map(|it| it.leader))
            });
        }
        args
    }

    /// The fields of all lanes, in the order of memory.
    fn pack(
        &mut self,
        fields: &[Value],
        row: usize,
        done: &mut FxHashMap<Args, Args>,
        budget: &mut u32,
    ) -> Option<Args> {
        if let Some(parts) = done.get(fields) {
            return Some(parts.clone());
        }
        *budget = budget.checked_sub(1)?;
        let (first, count, lanes) = (fields[0], fields.len(), usize::from(self.tile.lanes));
        let (op, ty) = (self.source.op(first), self.source.ty(first));
        let parts: Args = if ty.is_bool() && !matches!(op, Op::Compare(_)) {
            return None;
        } else if !ty.is_bool() && fields.iter().all(|&field| self.shape(field).lane() == Some(0)) {
            let part = |part: usize| {
                let fields = &fields[part * lanes % count..][..count.min(lanes)];
                let mut pattern = self.vector(fields[0], row);
                for (index, &field) in fields.iter().enumerate().skip(1) {
                    let splat = self.vector(field, row);
                    pattern = self.shuffle(pattern, splat, |l| {
                        if l % count == index { l + lanes } else { l }
                    });
                }
                pattern
            };
            (0..count).map(part).collect()
        } else if !ty.is_bool() && fields.iter().all(|&field| field == first) {
            let vector = self.vector(first, row);
            (0..count).map(|part| self.repeat(vector, count, part)).collect()
        } else if let Some(record) = self.records.of(first) {
            let same = record.fields.iter().copied().eq(fields.iter().copied().map(Some));
            let row = row.min(self.forms[first].len() - 1);
            self.packed.get(&(first, row)).filter(|_| same)?.clone()
        } else {
            let alike = |&field: &Value| {
                let operands =
                    |value: Value| self.source.args(value).iter().map(|&a| self.source.ty(a));
                (self.source.op(field), self.source.ty(field)) == (op, ty)
                    && operands(field).eq(operands(first))
            };
            if op.effect() != Effect::None || op.is_floating() || !fields.iter().all(alike) {
                return None;
            }
            let arity = self.source.args(first).len();
            let operand = |index: usize| {
                let operands: Args =
                    fields.iter().map(|&field| self.in_one_order(field)[index]).collect();
                self.pack(&operands, row, done, budget)
            };
            let operands: Vec<Args> = (0..arity).map(operand).collect::<Option<_>>()?;
            let part = |part: usize| {
                let args: Args = operands.iter().map(|parts| parts[part]).collect();
                self.b.inst(op, ty.with_lanes(self.tile.lanes), &args)
            };
            (0..count).map(part).collect()
        };
        done.insert(fields.into(), parts.clone());
        Some(parts)
    }
}
