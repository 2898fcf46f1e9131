//! The work of loads and stores. The cases follow those of the vectorizer and the legalizer.

use heddle_ir::{BinaryOp, Block, Op, Space, Type, Value};

use super::Model;
use super::work::Work;
use crate::analysis::linear::{Linear, gcd};
use crate::vectorize::address::{Lanes, Offsets};
use crate::vectorize::rows_are_fields;

/// How many parts of an address are looked into for a counter.
const MAX_ADDRESS_PARTS: usize = 16;

/// A load or a store, as one row of a tile makes it.
#[derive(Clone, Copy)]
struct RowAccess {
    pointer: Value,
    ty: Type,
    stores: bool,
    masked: bool,
    /// In bytes, from lane to lane.
    stride: Option<i64>,
    is_in_record: bool,
    /// How many neighbouring elements are accessed with it, itself included.
    fields: f64,
}

/// The instructions that one access takes.
#[derive(Default)]
struct Moves {
    /// Loads or stores.
    accesses: f64,
    vector: f64,
    integer: f64,
}

impl Model<'_> {
    pub(super) fn access(&self, block: Block, value: Value, masked: bool) -> Work {
        let access = self.describe(value, masked);
        let Moves { accesses, vector, integer } = self.moves(access);
        let (loads, stores) = if access.stores { (0.0, accesses) } else { (accesses, 0.0) };
        // The fields of a record share their lines.
        let stalls =
            self.missed_lines(block, access) * self.costs.memory.missed_line / access.fields;

        // The rows share an access whose operands are the same in all of them.
        let is_shared = |&arg: &Value| self.divergence.shape(self.func, arg).row() == Some(0);
        let rows = if self.func.args(value).iter().all(is_shared) { 1 } else { self.tile.rows };
        let mut work = Work::default();
        work.add(Work { integer, vector, loads, stores, stalls }, rows.into());
        work
    }

    fn describe(&self, value: Value, masked: bool) -> RowAccess {
        let (args, stores) = (self.func.args(value), matches!(self.func.op(value), Op::Store(_)));
        let (pointer, ty) = (args[0], self.func.ty(if stores { args[1] } else { value }));
        let (shape, record) =
            (self.divergence.shape(self.func, pointer), self.analyses.records.of(value));
        let fields = match record {
            Some(record) => record.fields.len() as f64,
            None if rows_are_fields(shape, ty, self.tile) => self.tile.rows.into(),
            None => 1.0,
        };
        let (stride, is_in_record) = (shape.lane(), record.is_some());
        RowAccess { pointer, ty, stores, masked, stride, is_in_record, fields }
    }

    fn moves(&self, access: RowAccess) -> Moves {
        let RowAccess { pointer, ty, stores, masked, stride, fields, .. } = access;
        let (costs, size) = (&self.costs.memory, i64::from(ty.bytes()));
        let (lanes, parts) = (f64::from(self.tile.lanes), self.parts(ty.bits()));
        let addresses =
            Lanes { func: self.func, divergence: self.divergence, count: self.tile.lanes };

        // One scalar access serves all lanes.
        if self.tile.lanes == 1 || stride == Some(0) {
            return Moves { accesses: 1.0, ..Moves::default() };
        }
        // Consecutive.
        if stride == Some(size) {
            let mask = if stores { costs.masked_store } else { costs.masked_load };
            let vector = if masked { parts * mask } else { 0.0 };
            return Moves { accesses: parts, vector, integer: 0.0 };
        }
        // Consecutive in most vectors, which a test finds out.
        if !access.is_in_record && addresses.likely_stride(pointer) == Some(size) {
            let accesses = parts + costs.test_failures * lanes;
            return Moves {
                accesses,
                vector: costs.test_vectors * parts,
                integer: costs.test_integers,
            };
        }
        // Dense enough to access whole registers and shuffle them. A store may have no gaps.
        if let Some(stride) = stride {
            let sparsity = stride.unsigned_abs() as f64 / size as f64 / fields;
            if !masked && sparsity <= if stores { 1.0 } else { costs.sparsest_load } {
                let accesses = parts * sparsity.max(1.0);
                return Moves { accesses, vector: costs.shuffles * accesses, integer: 0.0 };
            }
        }
        // Lane by lane, with as many fields at once as one piece holds.
        let mut pieces = lanes * (fields * size as f64 / costs.piece_bytes).ceil() / fields;
        if masked {
            pieces *= costs.masked_piece;
        }
        let transposition = if fields > 1.0 { costs.shuffles * parts } else { 0.0 };
        let integer = match addresses.address(pointer, !masked).offsets {
            Offsets::Index(..) | Offsets::Bytes(..) => costs.piece_address * pieces,
            Offsets::Constant(_) | Offsets::Strided { .. } => 0.0,
        };
        Moves { accesses: pieces, vector: pieces + transposition, integer }
    }

    /// The cache lines of an access that the prefetcher has not brought in. Only a known stride
    /// tells, and local and private memory stay in the cache.
    fn missed_lines(&self, block: Block, access: RowAccess) -> f64 {
        let (costs, lanes) = (&self.costs.memory, f64::from(self.tile.lanes));
        let space = self.analyses.aliases.space(self.func, self.env, access.pointer);
        let (Space::Global | Space::Constant, Some(stride)) = (space, access.stride) else {
            return 0.0;
        };
        let stride = stride.unsigned_abs();
        match self.flow.loop_of(block) {
            Some(id) if self.jumps_far(id, access.pointer) => {
                (lanes * stride.min(costs.line_bytes) as f64 / costs.line_bytes as f64).max(1.0)
            }
            // Each lane walks along a line of its own, which must stay in the cache meanwhile.
            Some(_) if stride >= costs.far_stride => {
                let sets = costs.set_period / gcd(stride, costs.set_period).max(costs.line_bytes);
                if lanes > costs.ways * sets as f64 { lanes } else { 0.0 }
            }
            None if stride >= costs.far_stride => costs.far_misses * lanes,
            _ => 0.0,
        }
    }

    /// Whether each trip of a loop takes a pointer far from where the last one had it.
    fn jumps_far(&self, id: usize, pointer: Value) -> bool {
        let (func, far) = (self.func, self.costs.memory.far_stride);
        // Parts of the address, each with the bytes that one step of it moves.
        let mut parts = vec![(pointer, 1_u64)];
        for _ in 0..MAX_ADDRESS_PARTS {
            let Some((part, scale)) = parts.pop() else { break };
            for (term, factor) in Linear::of(func, part).terms {
                if !self.is_in_loop(id, term) {
                    continue;
                }
                let scale = scale.saturating_mul(factor.unsigned_abs());
                match func.op(term) {
                    Op::Cast(_) => parts.push((func.args(term)[0], scale)),
                    // An unknown factor or step is usually the width of a matrix.
                    Op::Binary(BinaryOp::Mul) => {
                        parts.extend(func.args(term).iter().map(|&arg| (arg, far)))
                    }
                    Op::Param => {
                        let Some(step) = self.step(id, term) else { continue };
                        let bytes = scale.saturating_mul(step.constant.unsigned_abs());
                        if !step.terms.is_empty() || bytes >= far {
                            return true;
                        }
                    }
                    _ => {}
                }
            }
        }
        false
    }
}
