//! Moves lanes about, with shuffles that stay within 128 bits where they can.
//!
//! Each step has one form for all the outputs that could share it, so that value numbering finds
//! the usual networks: four registers are transposed in eight shuffles.

use heddle_ir::{self as ir, BinaryOp};

use super::Legalizer;
use super::masks::mask_type;
use crate::lir::{Op, Shuffle, Ty, Value, Values};

/// A word of a register, unless any will do.
pub type Pick = Option<(Value, u8)>;

fn sources(picks: &[Pick]) -> Values {
    let mut sources = Values::new();
    for &(source, _) in picks.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

/// Whether the shuffle of `a` and `b` gives these words.
fn gives(shuffle: Shuffle, a: Value, b: Value, picks: &[Pick]) -> bool {
    (0..).zip(picks).all(|(word, pick)| {
        let found = shuffle.source(word).map(|from| (if from < 8 { a } else { b }, from % 8));
        pick.is_none() || *pick == found
    })
}

/// Which word each pick takes, where one that has no wish stays in place.
fn words<const N: usize>(picks: &[Pick]) -> [u8; N] {
    std::array::from_fn(|at| picks[at].map_or(at as u8, |pick| pick.1))
}

/// The `Merge` that takes the words that come from `source`.
fn merge_of(picks: &[Pick], source: Value) -> u8 {
    let from_source = |at: &usize| picks[at % picks.len()].is_some_and(|pick| pick.0 == source);
    (0..8).filter(from_source).map(|at| 1 << at).sum()
}

/// The half of the registers that all these picks lie in, and the picks within it.
pub fn within_half(picks: &[Pick]) -> Option<(u8, [Pick; 4])> {
    let half = picks.iter().flatten().next().map_or(0, |pick| pick.1 / 4);
    let local =
        std::array::from_fn(|at| (*picks.get(at)?).map(|(source, word)| (source, word % 4)));
    picks.iter().flatten().all(|pick| pick.1 / 4 == half).then_some((half, local))
}

impl Legalizer<'_> {
    /// The same four picks in each 128 bits.
    pub(super) fn compose_quad(&mut self, picks: [Pick; 4]) -> Value {
        match sources(&picks)[..] {
            [] => return self.b.undef(Ty::I32S),
            [a] if words(&picks) == [0, 1, 2, 3] => return a,
            [a] => return self.b.shuffle(Shuffle::Within(words(&picks)), &[a]),
            [first, second] => {
                for (a, b) in [(first, second), (second, first)] {
                    let merge = Shuffle::Merge(merge_of(&picks, b));
                    let slides = [1, 3].map(Shuffle::Slide);
                    let forms = [merge, Shuffle::Interleave(0), Shuffle::Interleave(2)];
                    if let Some(&form) =
                        forms.iter().chain(&slides).find(|&&form| gives(form, a, b, &picks))
                    {
                        return self.b.shuffle(form, &[a, b]);
                    }
                }
            }
            _ => {}
        }
        let [(low, first), (high, second)] = [0, 2].map(|at| match (picks[at], picks[at + 1]) {
            (Some((a, x)), Some((b, y))) if a != b => {
                let pairs = Shuffle::Pairs([x & 2, x | 1, y & 2, y | 1]);
                (self.b.shuffle(pairs, &[a, b]), [x & 1, y | 2])
            }
            (Some((a, x)), Some((_, y))) => (a, [x, y]),
            (Some((a, x)), None) | (None, Some((a, x))) => (a, [x, x]),
            (None, None) => (sources(&picks)[0], [0, 0]),
        });
        self.b.shuffle(Shuffle::Pairs([first[0], first[1], second[0], second[1]]), &[low, high])
    }

    /// A register with one pick for each word.
    pub(super) fn compose(&mut self, picks: &[Pick]) -> Value {
        if let Ok(quad) = picks.try_into() {
            return self.compose_quad(quad);
        }
        let sources = sources(picks);
        if let (Some((low_half, low)), Some((high_half, high))) =
            (within_half(&picks[..4]), within_half(&picks[4..]))
            && (sources.len() != 1 || low == high || (low_half, high_half) == (0, 1))
        {
            let (low, high) = (self.compose_quad(low), self.compose_quad(high));
            return match (low_half, high_half) {
                (0, 1) if low == high => low,
                (0, 1) => self.b.shuffle(Shuffle::Merge(0xf0), &[low, high]),
                _ => self.b.shuffle(Shuffle::Halves(low_half, high_half), &[low, high]),
            };
        }
        if let [a, b] = sources[..]
            && let Some(result) = self.deinterleave(a, b, picks)
        {
            return result;
        }
        let mut result = self.permute(sources[0], picks);
        for &source in &sources[1..] {
            let moved = self.permute(source, picks);
            result = self.b.shuffle(Shuffle::Merge(merge_of(picks, source)), &[result, moved]);
        }
        result
    }

    /// The same two words from each 128 bits of `a` and then of `b`.
    fn deinterleave(&mut self, a: Value, b: Value, picks: &[Pick]) -> Option<Value> {
        let [x, y] = words::<2>(picks);
        let wanted = [a, b].map(|source| [x, y, x + 4, y + 4].map(|word| Some((source, word))));
        (picks == wanted.as_flattened()).then(|| {
            let pairs = self.b.shuffle(Shuffle::Pairs([x, y, x, y]), &[a, b]);
            self.b.shuffle(Shuffle::Quarters([0, 2, 1, 3]), &[pairs])
        })
    }

    /// Puts the picks that come from `source` in their places, across halves.
    fn permute(&mut self, source: Value, picks: &[Pick]) -> Value {
        let own: [Pick; 8] = std::array::from_fn(|at| picks[at].filter(|pick| pick.0 == source));
        let words: [u8; 8] = words(&own);
        if words == [0, 1, 2, 3, 4, 5, 6, 7] {
            return source;
        }
        let quarters = Shuffle::Quarters([0, 2, 4, 6].map(|at| words[at] / 2));
        if gives(quarters, source, source, &own) {
            return self.b.shuffle(quarters, &[source]);
        }
        let indices = self.b.vector(words.map(u32::from));
        self.b.pure(Op::PermuteWords, Ty::I32S, &[source, indices])
    }

    /// Gathers the low `bytes` of each word of these parts at the start of one register.
    pub(super) fn pack(&mut self, parts: &[Value], bytes: usize) -> Value {
        // Each 128 bits are filled with copies of their own bytes, and each part keeps one copy.
        let squeeze = |byte: usize| byte / bytes * 4 + byte % bytes;
        let mut packed = self.b.permute_bytes(parts[0], squeeze);
        for (index, &part) in parts.iter().enumerate().skip(1) {
            let (copies, own) =
                (self.b.permute_bytes(part, squeeze), ((1 << bytes) - 1) << (index * bytes));
            packed = self.b.shuffle(Shuffle::Merge(own * 0x11), &[packed, copies]);
        }
        if !self.isa.avx2 {
            return packed;
        }
        let word = |at: usize| {
            let (part, half) = (at / (2 * bytes), at / bytes % 2);
            (part < parts.len()).then_some((packed, (half * 4 + part * bytes + at % bytes) as u8))
        };
        self.permute(packed, &std::array::from_fn::<Pick, 8, _>(word))
    }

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
            let picks: [Pick; 8] = std::array::from_fn(|word| {
                let at = part * lanes + word % lanes;
                this.pick(&both, ty, pattern[at / per_lane] as usize, at % per_lane)
            });
            this.compose(&picks[..lanes])
        })
    }

    /// Takes eight words, which are one register or two.
    pub(super) fn permute_lanes(&mut self, args: &[ir::Value]) -> Values {
        if let ir::Op::ConstLanes(list) = self.source.op(args[1]) {
            let pattern: Vec<u64> = self.source.lanes[list].iter().map(|pick| pick % 8).collect();
            return self.shuffle(&[args[0]; 2], &pattern);
        }
        let (words, ty) = (self.parts(args[0]), Ty::I32S);
        self.map(&args[1..], |Self { b, .. }, [indices]| {
            let [low, high] = words[..] else {
                return b.pure(Op::PermuteWords, ty, &[words[0], indices]);
            };
            let within = b.imm(BinaryOp::And, ty, indices, 3);
            let firsts = b.imm(BinaryOp::Mul, ty, within, 0x0404_0404);
            let bytes = b.imm(BinaryOp::Add, ty, firsts, 0x0302_0100);
            let [low, high] = [low, high].map(|half| b.pure(Op::PermuteBytes, ty, &[half, bytes]));
            let half = b.imm(BinaryOp::Shl, ty, indices, 29);
            let is_high = b.imm(BinaryOp::AShr, ty, half, 31);
            b.select(ty, is_high, high, low)
        })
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

    /// The parts of a vector or a mask as it is, and their type.
    fn typed_parts(&mut self, value: ir::Value) -> (Values, Ty) {
        let (parts, ty) = (self.parts(value), self.source.ty(value));
        (parts, if ty.is_bool() { mask_type(self.is_wide_mask(value)) } else { Ty::of(ty) })
    }

    pub(super) fn extract(&mut self, vector: ir::Value, lane: u8) -> Values {
        let (parts, ty) = self.typed_parts(vector);
        let per_part = self.lanes_per_part(ty) as u8;
        let mut scalar =
            self.b.extract(ty.element(), parts[usize::from(lane / per_part)], lane % per_part);
        if self.source.ty(vector).is_bool() {
            scalar = self.b.cast(ir::CastOp::Trunc, Ty::I32, scalar);
            scalar = self.b.imm(BinaryOp::And, Ty::I32, scalar, 1);
        }
        [scalar][..].into()
    }

    pub(super) fn insert(&mut self, value: ir::Value, lane: u8) -> Values {
        let args = self.source.args(value);
        let ((mut parts, ty), scalar) = (self.typed_parts(args[0]), self.scalar(args[1]));
        let is_mask = self.source.ty(value).is_bool();
        let splat = if is_mask { self.spread(scalar) } else { self.b.splat(scalar) };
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
            Shuffle::Merge(if ty.is_wide() { 3 << (2 * lane) } else { 1 << lane }),
            &[a, b],
        )
    }
}
