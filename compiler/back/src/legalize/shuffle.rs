//! The operations that move lanes about: shuffles, splats, extracts and inserts.
//!
//! Assumes lane numbers in range, and whole runs for `Permute`, which the verifier checks. Right
//! because narrow lanes fill a word each, so that moving words moves lanes.

use heddle_ir::{self as ir, BinaryOp, CompareOp};

use super::Legalizer;
use super::compose::Pick;
use crate::lir::{Op, Shuffle, Ty, Value, Values, WORDS};

impl Legalizer<'_> {
    /// Where a word of a lane lies among the parts.
    pub(super) fn pick(&self, parts: &[Value], ty: Ty, lane: usize, word: usize) -> Pick {
        let at = lane * (ty.bits() as usize / 32) + word;
        Some((parts[at / self.register_lanes()], (at % self.register_lanes()) as u8))
    }

    pub(super) fn shuffle(&mut self, args: &[ir::Value], pattern: &[u64]) -> Values {
        let ty = Ty::of(self.source.ty(args[0]));
        let mut both = self.parts(args[0]);
        both.extend(self.parts(args[1]));
        let (lanes, per_lane) = (self.register_lanes(), ty.bits() as usize / 32);
        self.each(both.len() / 2, |this, part| {
            let picks: [Pick; WORDS] = std::array::from_fn(|word| {
                let at = part * lanes + word % lanes;
                this.pick(&both, ty, pattern[at / per_lane] as usize, at % per_lane)
            });
            this.compose(&picks[..lanes])
        })
    }

    /// A run of lanes takes one register, several, or half of one.
    pub(super) fn permute_lanes(&mut self, args: &[ir::Value], run: usize) -> Values {
        let start_of_run = |lane: usize| (lane - lane % run) as u64;
        let known = match self.source.op(args[1]) {
            ir::Op::ConstLanes(list) => Some(self.source.lanes[list].to_vec()),
            ir::Op::Const(pick) => Some(vec![pick; self.source.ty(args[1]).lanes.into()]),
            _ => None,
        };
        if let Some(picks) = known {
            let pattern =
                picks.iter().enumerate().map(|(lane, pick)| start_of_run(lane) + pick % run as u64);
            return self.shuffle(&[args[0]; 2], &pattern.collect::<Vec<u64>>());
        }
        let (words, indices) = (self.parts(args[0]), self.parts(args[1]));
        let (ty, registers) = (Ty::I32S, run.div_ceil(self.register_lanes()));
        self.each(indices.len(), |this, part| {
            let mut indices = indices[part];
            if run < this.register_lanes() {
                let within = this.b.imm(BinaryOp::And, ty, indices, run as i64 - 1);
                let starts = this.b.lanes(ty, start_of_run);
                indices = this.b.binary(BinaryOp::Or, ty, within, starts);
            }
            this.look_up(&words[part - part % registers..][..registers], indices)
        })
    }

    /// Picks among the words of some registers, by the low bits of each index.
    fn look_up(&mut self, table: &[Value], indices: Value) -> Value {
        let (ty, lanes) = (Ty::I32S, self.register_lanes());
        match *table {
            // Registers of four words can only permute their bytes.
            [words] if lanes == 4 => {
                let within = self.b.imm(BinaryOp::And, ty, indices, 3);
                let firsts = self.b.imm(BinaryOp::Mul, ty, within, 0x0404_0404);
                let bytes = self.b.imm(BinaryOp::Add, ty, firsts, 0x0302_0100);
                self.b.pure(Op::PermuteBytes, ty, &[words, bytes])
            }
            [words] => self.b.pure(Op::PermuteWords, ty, &[words, indices]),
            _ => {
                let (low, high) = table.split_at(table.len() / 2);
                let bit = (low.len() * lanes) as i64;
                let [low, high] = [low, high].map(|half| self.look_up(half, indices));
                let half = self.b.imm(BinaryOp::And, ty, indices, bit);
                let is_high = self.compare_imm(CompareOp::Eq, ty, half, bit);
                self.b.select(ty, is_high, high, low)
            }
        }
    }

    pub(super) fn splat(&mut self, value: ir::Value) -> Values {
        let (ty, scalar) = (self.source.ty(value), self.scalar(self.source.args(value)[0]));
        let splat = match scalar {
            loaded if self.b.ty(loaded).vector => loaded,
            truth if ty.is_bool() => self.spread(truth),
            _ => self.b.splat(scalar),
        };
        Values::from_elem(splat, self.count(ty))
    }

    pub(super) fn extract(&mut self, vector: ir::Value, lane: u8) -> Values {
        if self.source.ty(vector).is_bool() {
            return [self.mask_lane(vector, lane)][..].into();
        }
        let (parts, ty) = (self.parts(vector), Ty::of(self.source.ty(vector)));
        let per_part = self.lanes_per_part(ty) as u8;
        let part = parts[usize::from(lane / per_part)];
        [self.b.extract(ty.element(), part, lane % per_part)][..].into()
    }

    pub(super) fn insert(&mut self, value: ir::Value, lane: u8) -> Values {
        let (args, ty) = (self.source.args(value), self.source.ty(value));
        let scalar = self.scalar(args[1]);
        if ty.is_bool() {
            return self.with_mask_lane(args[0], lane, scalar);
        }
        let (mut parts, ty, splat) =
            (self.parts_or_undef(args[0]), Ty::of(ty), self.b.splat(scalar));
        let per_part = self.lanes_per_part(ty) as u8;
        let part = &mut parts[usize::from(lane / per_part)];
        *part = self.merge_lane(ty, *part, splat, lane % per_part);
        parts
    }

    /// `a` with one lane of `b`.
    pub(super) fn merge_lane(&mut self, ty: Ty, a: Value, b: Value, lane: u8) -> Value {
        if self.b.op(a) == Op::Undef {
            return b;
        }
        self.b.shuffle(
            Shuffle::Merge(if ty.is_64_bit() { 3 << (2 * lane) } else { 1 << lane }),
            &[a, b],
        )
    }
}
