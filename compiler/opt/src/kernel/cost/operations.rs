//! What each operation costs. The figures are those of Zen 3, and close to other recent cores'.

use heddle_ir::BinaryOp::*;
use heddle_ir::{Block, CastOp, Op, Space, Terminator, UnaryOp, Value};

use super::Model;
use crate::analysis::linear::Linear;
use crate::vectorize::address::{Lanes, Offsets};

/// The cycles for a cache line that the prefetcher does not bring in.
const LINE: f64 = 5.0;

/// Operations by the unit that runs them.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub integer: f64,
    pub vector: f64,
    pub loads: f64,
    pub stores: f64,
    /// Cycles of the divider, or of waiting for memory.
    pub slow: f64,
}

impl Work {
    pub fn add(&mut self, other: Self, times: f64) {
        self.integer += times * other.integer;
        self.vector += times * other.vector;
        self.loads += times * other.loads;
        self.stores += times * other.stores;
        self.slow += times * other.slow;
    }

    pub fn operations(self) -> f64 {
        self.integer + self.vector + self.loads + self.stores
    }

    pub fn cycles(self) -> f64 {
        let issue = self.operations() / 4.5;
        let units =
            [self.integer / 3.5, self.vector / 2.4, self.loads / 2.0, self.stores, self.slow];
        // The busiest unit sets the pace, but the others do not hide entirely behind it.
        0.8 * units.into_iter().fold(issue, f64::max) + 0.2 * (issue + self.slow)
    }
}

impl Model<'_> {
    pub(super) fn latency(&self, value: Value) -> f64 {
        match self.func.op(value) {
            Op::Unary(UnaryOp::Sqrt) => 14.0,
            Op::Binary(FDiv | SDiv | UDiv | SRem | URem) => 11.0,
            Op::Load(_) => 6.0,
            Op::Fma | Op::Mad => 4.0,
            Op::Binary(FAdd | FSub | FMul | Mul) => 3.0,
            Op::Binary(Rotl) if self.is_vector(value) => 2.0,
            Op::Cast(CastOp::Bitcast | CastOp::Trunc) => 0.0,
            Op::Cast(
                CastOp::SToF | CastOp::UToF | CastOp::FToS | CastOp::FToU | CastOp::FConvert,
            ) => 4.0,
            _ => 1.0,
        }
    }

    pub(super) fn block(&self, block: Block, masked: bool) -> Work {
        let (func, divergence) = (self.func, self.divergence);
        let mut work = Work::default();
        for &value in &func.blocks[block].insts {
            match func.op(value) {
                Op::Load(_) | Op::Store(_) => work.add(self.access(block, value, masked), 1.0),
                _ => work.add(self.arithmetic(value), 1.0),
            }
        }
        let (term, rows) = (&func.blocks[block].term, f64::from(self.tile.rows));
        if matches!(term, Terminator::Branch(..)) {
            work.integer += 1.0;
        }
        if self.tile.lanes > 1 && divergence.is_divergent_branch(block) {
            work.vector += 2.0 * rows * self.parts(32) + 1.0;
        }
        let blended = |edge: &&heddle_ir::Edge| {
            divergence.is_join(edge.block)
                || divergence.is_divergent_branch(block) && !self.flow.is_header(edge.block)
        };
        for edge in term.edges().iter().filter(blended).filter(|_| self.tile.lanes > 1) {
            work.vector += 0.6
                * func.blocks[edge.block].params.iter().map(|&p| self.registers(p)).sum::<f64>();
        }
        work
    }

    fn arithmetic(&self, value: Value) -> Work {
        let (func, op) = (self.func, self.func.op(value));
        let operand = func.args(value).last().map_or(func.ty(value), |&arg| func.ty(arg));
        let (bits, vector) = (operand.bits().max(func.ty(value).bits()), self.is_vector(value));
        let items = self.tile.items() as f64;
        let times = self.forms(value) * if vector { self.parts(bits) } else { 1.0 };
        let (count, slow) = match op {
            Op::Atomic(_)
                if self.aliases.space(func, self.env, func.args(value)[0]) == Space::Local =>
            {
                let looped = if vector { 5.0 } else { 1.0 };
                return Work {
                    integer: looped * items,
                    loads: items,
                    stores: 1.5 * items,
                    ..Work::default()
                };
            }
            Op::Atomic(_) if vector && !self.is_vector(func.args(value)[0]) => {
                return Work {
                    integer: 7.0 * items,
                    slow: 30.0 * f64::from(self.tile.rows),
                    ..Work::default()
                };
            }
            Op::Atomic(_) | Op::CallHost => {
                return Work { integer: 6.0 * items, slow: 20.0 * items, ..Work::default() };
            }
            Op::Call(_) => (100.0, 0.0),
            // Addresses are counted with their accesses.
            Op::PtrAdd | Op::Result(_) | Op::Cast(CastOp::Bitcast | CastOp::Index) => (0.0, 0.0),
            Op::Cast(CastOp::Trunc) if !vector => (0.0, 0.0),
            Op::Binary(Shl | Mul) if func.op(func.args(value)[0]) == Op::Cast(CastOp::Index) => {
                (0.0, 0.0)
            }
            Op::Unary(UnaryOp::Sqrt) => (1.0, if bits == 64 { 8.5 } else { 5.0 }),
            Op::Binary(FDiv) => (1.0, if bits == 64 { 4.5 } else { 3.5 }),
            Op::Binary(SDiv | UDiv | SRem | URem) => {
                match (func.as_const(func.args(value)[1]), vector) {
                    (_, true) if bits == 64 => (16.0, 28.0),
                    (None, true) if self.is_vector(func.args(value)[1]) => (10.0, 9.0),
                    (None, false) => (2.0, 7.0),
                    _ => (if vector { 9.0 } else { 4.0 }, 0.0),
                }
            }
            Op::Binary(Mul | SMulHi | UMulHi) | Op::Cast(CastOp::SToF | CastOp::UToF)
                if vector && operand.bits() == 64 =>
            {
                (7.0, 0.0)
            }
            Op::Binary(SMulHi | UMulHi)
            | Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount)
                if vector =>
            {
                (6.0, 0.0)
            }
            Op::Binary(Rotl) if vector => (2.4, 0.0),
            Op::Binary(And | Or | Xor | Add | Sub) if vector => (0.65, 0.0),
            _ => (1.0, 0.0),
        };
        let mut work = Work { slow: slow * times, ..Work::default() };
        let in_vector_unit = vector || operand.is_float() || func.ty(value).is_float();
        *(if in_vector_unit { &mut work.vector } else { &mut work.integer }) = count * times;
        work
    }

    fn access(&self, block: Block, value: Value, masked: bool) -> Work {
        let (func, divergence) = (self.func, self.divergence);
        let (pointer, stores) = (func.args(value)[0], matches!(func.op(value), Op::Store(_)));
        let ty = func.ty(if stores { func.args(value)[1] } else { value });
        let (size, stride) = (i64::from(ty.bytes()), divergence.shape(func, pointer).lane());
        let (lanes, parts) = (f64::from(self.tile.lanes), self.parts(ty.bits()));
        let analysis = Lanes { func, divergence, count: self.tile.lanes };
        let record = self.records.of(value);
        let transposes =
            crate::vectorize::rows_are_fields(divergence.shape(func, pointer), ty, self.tile);
        let fields = record
            .map_or(if transposes { self.tile.rows.into() } else { 1 }, |it| it.fields.len())
            as f64;
        let span = stride.map(|stride| stride.unsigned_abs() as f64 / size as f64 / fields);
        // Accesses, shuffles and scalar operations.
        let (moves, vector, integer) = if self.tile.lanes == 1 || stride == Some(0) {
            (1.0, 0.0, 0.0)
        } else if stride == Some(size) {
            (parts, if masked { parts * if stores { 3.0 } else { 1.0 } } else { 0.0 }, 0.0)
        } else if record.is_none() && analysis.likely_stride(pointer) == Some(size) {
            (parts + 0.1 * lanes, 6.0 * parts, 4.0)
        } else if let Some(span) =
            span.filter(|&span| !masked && span <= if stores { 1.0 } else { 3.0 })
        {
            (parts * span.max(1.0), 2.0 * parts * span.max(1.0), 0.0)
        } else {
            let each = lanes * (fields * size as f64 / 16.0).ceil() / fields
                * if masked { 1.4 } else { 1.0 };
            let computed = matches!(
                analysis.address(pointer, !masked).offsets,
                Offsets::Index(..) | Offsets::Bytes(..)
            );
            let shuffles = if fields > 1.0 { 2.0 * parts } else { 0.0 };
            (each, each + shuffles, if computed { 1.8 * each } else { 0.0 })
        };
        let global =
            matches!(self.aliases.space(func, self.env, pointer), Space::Global | Space::Constant);
        let lines = match stride.map(i64::unsigned_abs) {
            _ if !global => 0.0,
            Some(stride) if self.walks_far(block, pointer) => {
                (lanes * stride.min(64) as f64 / 64.0).max(1.0)
            }
            Some(256..) if self.flow.loop_of(block).is_none() => 0.5 * lanes,
            _ => 0.0,
        };
        let same_rows =
            func.args(value).iter().all(|&arg| divergence.shape(func, arg).row() == Some(0));
        let mut work = Work::default();
        let (loads, stores) = if stores { (0.0, moves) } else { (moves, 0.0) };
        let rows = if same_rows { 1.0 } else { self.tile.rows.into() };
        work.add(Work { integer, vector, loads, stores, slow: lines * LINE / fields }, rows);
        work
    }

    /// Whether each trip of the loop around an access takes it far from the last.
    fn walks_far(&self, block: Block, pointer: Value) -> bool {
        let func = self.func;
        let Some(id) = self.flow.loop_of(block) else { return false };
        let inside = |value: Value| self.defs[value].is_some_and(|def| self.flow.contains(id, def));
        let mut work = vec![(pointer, 1_u64)];
        for _ in 0..16 {
            let Some((value, factor)) = work.pop() else { break };
            for (term, scale) in
                Linear::of(func, value).terms.into_iter().filter(|&(term, _)| inside(term))
            {
                let factor = factor.saturating_mul(scale.unsigned_abs());
                let far = |step: Linear| {
                    !step.terms.is_empty()
                        || factor.saturating_mul(step.constant.unsigned_abs()) >= 256
                };
                match func.op(term) {
                    Op::Param if self.step(id, term).is_some_and(far) => return true,
                    Op::Cast(_) => work.push((func.args(term)[0], factor)),
                    Op::Binary(Mul) => work.extend(func.args(term).iter().map(|&arg| (arg, 256))),
                    _ => {}
                }
            }
        }
        false
    }
}
