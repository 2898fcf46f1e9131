//! Scatters. Words that are adjacent in memory are shuffled together and stored at once.
//!
//! Assumes that any lane may win where two write one address, as the IR says. Such lanes are
//! work-items that race, since a loop is vectorized only if its trips write apart. Right because a
//! store covers only bytes of records, never a gap, and a lane that is not set writes scratch
//! memory or nothing.

use heddle_ir::{self as ir, BinaryOp};

use super::Legalizer;
use super::compose::{Pick, within_quad};
use super::sites::{Addresses, Indices, Sites, pieces};
use crate::lir::{Address, MemoryOp, Shuffle, Ty, Value, Values, WORDS};

/// One field, or as many narrow ones as a word or the rest of a record holds.
struct Column {
    start: usize,
    size: usize,
    parts: Values,
}

impl Legalizer<'_> {
    pub(super) fn scatter(&mut self, args: &[ir::Value], scale: u32) -> Values {
        let fields: Vec<Values> = args[3..].iter().map(|&field| self.parts(field)).collect();
        let sites = &self.sites(args, scale, self.source.ty(args[3]), fields.len());
        if let Indices::Constant(_) = sites.indices {
            let full = |this: &mut Self| {
                if sites.record_bytes() < 4 && sites.step() == Some(sites.record_bytes() as i64) {
                    this.scatter_dense_bytes(sites, &fields);
                    return Values::new();
                }
                let (columns, addresses) =
                    (this.columns(sites, &fields), this.all_addresses(sites));
                match sites.word_offsets().filter(|_| sites.record_bytes().is_multiple_of(4)) {
                    Some(offsets) => this.scatter_runs(sites, offsets, &columns),
                    None => this.scatter_lanes(sites, &addresses, &columns),
                }
                Values::new()
            };
            return self.if_full(sites.mask, full, |this| this.scatter_in_loop(sites, &fields));
        }
        let (columns, addresses) = (self.columns(sites, &fields), self.safe_addresses(sites));
        self.scatter_lanes(sites, &addresses, &columns);
        Values::new()
    }

    /// Records of under four bytes that follow each other, such as pixels. Four make whole words.
    fn scatter_dense_bytes(&mut self, sites: &Sites, fields: &[Values]) {
        let (size, quads) = (sites.record_bytes(), self.register_lanes() / 4);
        let mut words: Vec<Pick> = Vec::new();
        for part in 0..fields[0].len() {
            let records = self.joined(sites.ty, fields, part);
            let squeezed =
                self.b.permute_bytes(records, |byte| byte % 16 / size * 4 + byte % 16 % size);
            let word = |word: usize| Some((squeezed, (word / size * 4 + word % size) as u8));
            words.extend((0..quads * size).map(word));
        }
        let Indices::Constant(offsets) = &sites.indices else { unreachable!("they have a step") };
        let base = self.b.address(sites.base);
        for (first, count) in pieces(words.len(), self.register_lanes()) {
            let address = self.b.displace(base, offsets[0].wrapping_add(4 * first as i64));
            self.store_words(address, &words[first..][..count]);
        }
    }

    /// One part of these fields, side by side in each word.
    fn joined(&mut self, field: ir::Type, fields: &[Values], part: usize) -> Value {
        let (ty, mut word) = (Ty::I32S, fields[fields.len() - 1][part]);
        for lower in fields.iter().rev().skip(1) {
            let high = self.b.imm(BinaryOp::Shl, ty, word, field.bits().into());
            let low = self.b.extend(ty, lower[part], field.bits(), false);
            word = self.b.binary(BinaryOp::Or, ty, high, low);
        }
        word
    }

    fn columns(&mut self, sites: &Sites, fields: &[Values]) -> Vec<Column> {
        let bytes = sites.ty.bytes() as usize;
        let column = |(start, size): (usize, usize)| {
            let fields = &fields[start / bytes..(start + size) / bytes];
            let parts =
                self.each(fields[0].len(), |this, part| this.joined(sites.ty, fields, part));
            Column { start, size, parts }
        };
        pieces(sites.record_bytes(), bytes.max(4)).map(column).collect()
    }

    /// The whole words of a lane's record.
    fn record(&self, sites: &Sites, columns: &[Column], lane: usize) -> Vec<Pick> {
        let words =
            columns.iter().flat_map(|column| (0..column.size / 4).map(move |word| (column, word)));
        words.map(|(column, word)| self.pick(&column.parts, Ty::of(sites.ty), lane, word)).collect()
    }

    fn scatter_lanes(&mut self, sites: &Sites, addresses: &Addresses, columns: &[Column]) {
        for lane in 0..sites.lanes() {
            self.b.part =
                (lane / self.register_lanes() * self.register_lanes() * 8 / sites.lanes()) as u8;
            let (record, start) =
                (self.record(sites, columns, lane), self.lane_address(addresses, lane, 0));
            for (first, count) in pieces(record.len(), 4) {
                let address = self.b.displace(start, 4 * first as i64);
                self.store_words(address, &record[first..][..count]);
            }
            for column in columns.iter().filter(|column| column.size < 4) {
                let address = self.b.displace(start, column.start as i64);
                let words = self.register_lanes();
                self.store_piece(
                    address,
                    column.parts[lane / words],
                    (lane % words) as u8,
                    column.size as u8,
                );
            }
        }
        self.b.part = 0;
    }

    fn scatter_runs(&mut self, sites: &Sites, offsets: &[i64], columns: &[Column]) {
        let mut words = Vec::new();
        for (lane, &offset) in offsets.iter().enumerate().rev() {
            let record = (0..).zip(self.record(sites, columns, lane));
            words.extend(record.map(|(word, pick)| (offset + 4 * word, lane, pick)));
        }
        words.sort_by_key(|word| word.0);
        words.dedup_by_key(|word| word.0);
        let (base, lanes) = (self.b.address(sites.base), self.register_lanes());
        for run in words.chunk_by(|a, b| a.0 + 4 == b.0) {
            let picks: Vec<Pick> = run.iter().map(|word| word.2).collect();
            for (first, count) in pieces(run.len(), lanes) {
                let (offset, lane, _) = run[first];
                self.b.part = (lane / lanes * lanes * 8 / sites.lanes()) as u8;
                let address = self.b.displace(base, offset);
                self.store_words(address, &picks[first..][..count]);
            }
        }
        self.b.part = 0;
    }

    /// Stores a power of two of words, up to a register's.
    fn store_words(&mut self, address: Address, picks: &[Pick]) {
        let bytes = 4 * picks.len() as u8;
        let (source, word) = match *picks {
            [Some(only)] => only,
            [Some((a, x)), Some((b, y))] if a == b && x % 2 == 0 && y == x + 1 => (a, x),
            [Some((a, x)), Some((b, y))] if x == y => {
                (self.b.shuffle(Shuffle::Interleave(x & 2), &[a, b]), x & !3 | (x & 1) << 1)
            }
            _ => match within_quad(picks).filter(|_| picks.len() <= 4) {
                Some((number, quad)) => (self.compose_quad(quad), 4 * number),
                None => {
                    let all: [Pick; WORDS] = std::array::from_fn(|at| *picks.get(at)?);
                    (self.compose(&all[..self.register_lanes()]), 0)
                }
            },
        };
        self.store_piece(address, source, word, bytes);
    }

    /// Stores the bytes of a register that start at a word.
    pub(super) fn store_piece(&mut self, address: Address, source: Value, word: u8, bytes: u8) {
        if bytes == self.b.register_bytes() {
            return self.b.write(MemoryOp::Store, address, &[source]);
        }
        let (source, word) =
            if bytes < 16 { (self.b.quad(source, word / 4), word % 4) } else { (source, word) };
        self.b.write(MemoryOp::StorePiece { bytes, at: word * 4 / bytes }, address, &[source]);
    }
}
