//! Makes a register from words of others, with shuffles that stay within 128 bits where they can.
//!
//! Each step has one form for all the outputs that could share it, so that value numbering finds
//! the usual networks: four registers are transposed in eight shuffles.
//!
//! Assumes that `Shuffle::source` tells what each back end's instruction does. Right because
//! shuffles only move words, and each form is either built from the picks or checked against them.

use super::Legalizer;
use crate::lir::{Op, PackedOp, Shuffle, Ty, Value, Values, WORDS};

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
        let found = shuffle
            .source(word, picks.len() as u8)
            .map(|(from, word)| ([a, b][from as usize], word));
        pick.is_none() || *pick == found
    })
}

/// Which word each pick takes, where one that has no wish stays in place.
fn words<const N: usize>(picks: &[Pick]) -> [u8; N] {
    std::array::from_fn(|at| picks.get(at).copied().flatten().map_or(at as u8, |pick| pick.1))
}

/// The `Merge` that takes the words that come from these sources.
fn merge_of(picks: &[Pick], sources: &[Value]) -> Shuffle {
    let is_taken = |at: &usize| picks[at % picks.len()].is_some_and(|it| sources.contains(&it.0));
    Shuffle::Merge((0..WORDS).filter(is_taken).map(|at| 1 << at).sum())
}

/// The quad of the registers that all these picks lie in, and the picks within it.
pub fn within_quad(picks: &[Pick]) -> Option<(u8, [Pick; 4])> {
    let quad = picks.iter().flatten().next().map_or(0, |pick| pick.1 / 4);
    let local =
        std::array::from_fn(|at| (*picks.get(at)?).map(|(source, word)| (source, word % 4)));
    picks.iter().flatten().all(|pick| pick.1 / 4 == quad).then_some((quad, local))
}

/// The four picks that each quad makes of its own words, if they are the same for all.
fn in_each_quad(picks: &[Pick]) -> Option<[Pick; 4]> {
    let mut common = [None; 4];
    let agrees = |(at, pick): (usize, &Pick)| {
        pick.is_none_or(|(source, word)| {
            let local = (source, word % 4);
            usize::from(word / 4) == at / 4 && *common[at % 4].get_or_insert(local) == local
        })
    };
    picks.iter().enumerate().all(agrees).then_some(common)
}

impl Legalizer<'_> {
    /// The same four picks in each 128 bits.
    pub(super) fn compose_quad(&mut self, picks: [Pick; 4]) -> Value {
        match sources(&picks)[..] {
            [] => return self.b.undef(Ty::I32S),
            [a] if words(&picks) == [0, 1, 2, 3] => return a,
            [a] => return self.b.shuffle(Shuffle::Within(words(&picks)), &[a]),
            [first, second] => {
                let has_neon = self.target.has_neon();
                for (a, b) in [(first, second), (second, first)] {
                    let merge = merge_of(&picks, &[b]);
                    let slides = [1, 3].map(Shuffle::Slide);
                    let forms = [merge, Shuffle::Interleave(0), Shuffle::Interleave(2)];
                    let neons = [0, 1].map(Shuffle::Transpose).into_iter().filter(|_| has_neon);
                    let mut all = forms.into_iter().chain(slides).chain(neons);
                    if let Some(form) = all.find(|&form| gives(form, a, b, &picks)) {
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
        if self.target.has_avx512() {
            return match in_each_quad(picks) {
                Some(quad) => self.compose_quad(quad),
                None => self.permute_in_pairs(&sources, picks),
            };
        }
        if let (Some((low_half, low)), Some((high_half, high))) =
            (within_quad(&picks[..4]), within_quad(&picks[4..]))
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
            result = self.b.shuffle(merge_of(picks, &[source]), &[result, moved]);
        }
        result
    }

    /// Puts the picks that come from these sources in their places, two sources at a time.
    fn permute_in_pairs(&mut self, sources: &[Value], picks: &[Pick]) -> Value {
        let moves = |(at, pick): (u8, &Pick)| {
            pick.is_some_and(|(from, word)| word != at && sources.contains(&from))
        };
        match *sources {
            [only] => self.permute(only, picks),
            [a, b] if (0..).zip(picks).any(moves) => {
                let index = |at: usize| match picks[at] {
                    Some((from, word)) if from == a => word.into(),
                    Some((from, word)) if from == b => u32::from(word) + WORDS as u32,
                    _ => 0,
                };
                let indices = self.b.vector(std::array::from_fn(index));
                self.b.pure(Op::PermuteBoth, Ty::I32S, &[a, b, indices])
            }
            _ => {
                let (first, rest) = sources.split_at(sources.len().next_power_of_two() / 2);
                let both = [first, rest].map(|some| self.permute_in_pairs(some, picks));
                self.b.shuffle(merge_of(picks, rest), &both)
            }
        }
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

    /// Puts the picks that come from `source` in their places, across quads.
    fn permute(&mut self, source: Value, picks: &[Pick]) -> Value {
        let own: [Pick; WORDS] =
            std::array::from_fn(|at| picks.get(at)?.filter(|pick| pick.0 == source));
        let words: [u8; WORDS] = words(&own);
        if (0..).zip(words).all(|(at, word)| at == word) {
            return source;
        }
        let quarters = Shuffle::Quarters([0, 2, 4, 6].map(|at| words[at] / 2));
        if !self.target.has_avx512() && gives(quarters, source, source, &own[..picks.len()]) {
            return self.b.shuffle(quarters, &[source]);
        }
        let indices = self.b.vector(words.map(u32::from));
        self.b.pure(Op::PermuteWords, Ty::I32S, &[source, indices])
    }

    /// NEON only. Narrows each pair of parts to one with lanes of this many bytes.
    pub(super) fn even_lanes(&mut self, parts: &[Value], bytes: u8) -> Values {
        let narrow = |pair: &[Value]| {
            self.b.pure(
                Op::Packed(PackedOp::Even, bytes),
                Ty::I32S,
                &[pair[0], pair[pair.len() - 1]],
            )
        };
        parts.chunks(2).map(narrow).collect()
    }

    /// Gathers the low `bytes` of each word of these parts at the start of one register.
    pub(super) fn pack(&mut self, parts: &[Value], bytes: usize) -> Value {
        if self.target.has_neon() {
            let shorts = self.even_lanes(parts, 2);
            return if bytes == 2 { shorts[0] } else { self.even_lanes(&shorts, 1)[0] };
        }
        // Each 128 bits are filled with copies of their own bytes, and each part keeps one copy.
        let squeeze = |byte: usize| byte / bytes * 4 + byte % bytes;
        let mut packed = self.b.permute_bytes(parts[0], squeeze);
        for (index, &part) in parts.iter().enumerate().skip(1) {
            let (copies, own) =
                (self.b.permute_bytes(part, squeeze), ((1 << bytes) - 1) << (index * bytes));
            packed = self.b.shuffle(Shuffle::Merge(own * 0x1111), &[packed, copies]);
        }
        if !self.target.has_avx2() {
            return packed;
        }
        let quads = self.register_lanes() / 4;
        let picks: [Pick; WORDS] = std::array::from_fn(|at| {
            let (part, quad) = (at / (quads * bytes), at / bytes % quads);
            (part < parts.len()).then_some((packed, (quad * 4 + part * bytes + at % bytes) as u8))
        });
        self.permute(packed, &picks[..4 * quads])
    }
}
