//! Spells shuffles and widening so that Cranelift finds NEON's own instructions for them.
//!
//! Cranelift knows each such instruction by one exact pattern. Any other becomes a table lookup over
//! two registers, which first have to be copied side by side.
//!
//! Assumes nothing of the operands. Right because a form is taken only where it names the same word of
//! the same register for each place. Only speed rests on what Cranelift makes of it.

use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::translate::Translator;
use crate::lir::{Conversion, Op, Shuffle, Value};

/// For each word of a result, its place among those of two operands.
type Words = [u8; 4];

/// The shuffles that are one instruction.
const FORMS: [Words; 18] = [
    // dup
    [0, 0, 0, 0],
    [1, 1, 1, 1],
    [2, 2, 2, 2],
    [3, 3, 3, 3],
    [0, 1, 0, 1],
    [2, 3, 2, 3],
    // rev64
    [1, 0, 3, 2],
    // zip1, zip2
    [0, 4, 1, 5],
    [2, 6, 3, 7],
    // uzp1, uzp2
    [0, 2, 4, 6],
    [1, 3, 5, 7],
    [0, 1, 4, 5],
    [2, 3, 6, 7],
    // trn1, trn2
    [0, 4, 2, 6],
    [1, 5, 3, 7],
    // ext
    [1, 2, 3, 4],
    [2, 3, 4, 5],
    [3, 4, 5, 6],
];

/// The register and its word, for each word of a result.
fn picks(operands: [clif::Value; 2], words: Words) -> [(clif::Value, u8); 4] {
    words.map(|word| (operands[usize::from(word / 4)], word % 4))
}

impl Translator<'_> {
    pub fn neon_shuffle(&mut self, a: clif::Value, b: clif::Value, words: Words) -> clif::Value {
        let wanted = picks([a, b], words);
        for operands in [[a, b], [b, a], [a, a], [b, b]] {
            if let Some(form) = FORMS.into_iter().find(|&form| picks(operands, form) == wanted) {
                return self.shuffle_words(operands[0], operands[1], form);
            }
        }
        for kept in [a, b] {
            let changed: Vec<u8> =
                (0..4).filter(|&at| wanted[usize::from(at)] != (kept, at)).collect();
            match changed[..] {
                [] => return kept,
                [at] => return self.insert(F32X4, (kept, at), wanted[usize::from(at)]),
                [low @ (0 | 2), high] if high == low + 1 => {
                    let (source, word) = wanted[usize::from(low)];
                    if word % 2 == 0 && wanted[usize::from(high)] == (source, word + 1) {
                        return self.insert(F64X2, (kept, low / 2), (source, word / 2));
                    }
                }
                _ => {}
            }
        }
        if wanted.iter().all(|pick| pick.0 == wanted[0].0) {
            let bytes = wanted.map(|(_, word)| 0x0302_0100 + 0x0404_0404 * u32::from(word));
            let indices = self.vector_constant(I8X16, &bytes);
            return self.cursor.ins().swizzle(wanted[0].0, indices);
        }
        if (0..).zip(wanted).all(|(at, (_, word))| word == at) {
            let takes_a = wanted.map(|(source, _)| if source == a { u32::MAX } else { 0 });
            let mask = self.vector_constant(I8X16, &takes_a);
            return self.cursor.ins().bitselect(mask, a, b);
        }
        self.shuffle_words(a, b, words)
    }

    /// Copies one lane of a register to one of another. As a float, it stays among the vectors.
    fn insert(
        &mut self,
        ty: clif::Type,
        (kept, to): (clif::Value, u8),
        (source, from): (clif::Value, u8),
    ) -> clif::Value {
        let [kept, source] = [kept, source].map(|vector| self.reinterpret(vector, ty));
        let lane = self.cursor.ins().extractlane(source, from);
        self.cursor.ins().insertlane(kept, lane, to)
    }

    /// `uzp1`, on lanes of this many bytes.
    pub fn even_lanes(&mut self, a: clif::Value, b: clif::Value, bytes: u8) -> clif::Value {
        self.shuffle_bytes(a, b, |byte| byte / bytes * 2 * bytes + byte % bytes)
    }

    /// Two long multiplications of words, and the high words of their products.
    pub fn multiply_high(&mut self, a: clif::Value, b: clif::Value, signed: bool) -> clif::Value {
        let lows = [a, b].map(|words| self.widen(words, clif::types::I32X4, signed));
        let highs = [a, b].map(|words| self.widen_high(words, signed));
        let [low, high] = [lows, highs].map(|[a, b]| self.cursor.ins().imul(a, b));
        self.shuffle_words(low, high, [1, 3, 5, 7])
    }

    fn widen_high(&mut self, a: clif::Value, signed: bool) -> clif::Value {
        if signed { self.cursor.ins().swiden_high(a) } else { self.cursor.ins().uwiden_high(a) }
    }

    /// An extension of a register's high half needs no shuffle before it.
    pub fn widen_high_half(
        &mut self,
        conversion: Conversion,
        half: Value,
        from: clif::Type,
    ) -> Option<clif::Value> {
        let signed = match conversion {
            Conversion::SignExtend => true,
            Conversion::ZeroExtend => false,
            Conversion::BytesToShorts { signed } | Conversion::ShortsToWords { signed } => signed,
            _ => return None,
        };
        let is_high_half = self.func.op(half) == Op::Shuffle(Shuffle::Within([2, 3, 2, 3]));
        (self.neon && is_high_half).then(|| {
            let whole = self.typed(self.func.arg(half, 0), from);
            self.widen_high(whole, signed)
        })
    }
}
