//! Gathers.
//!
//! Memory is read in *windows* of 128 bits: a stretch that several lanes share if their offsets are
//! constant, or else a piece of each of a few lanes' records. A 256-bit register takes one window
//! in each half, so that the shuffles that sort words into fields need not cross halves.

use std::ops::Range;

use heddle_ir::{self as ir, BinaryOp, Type};
use rustc_hash::FxHashMap;

use super::Legalizer;
use super::shuffle::Pick;
use super::sites::{Addresses, Indices, Sites, pieces};
use crate::lir::{Access, Address, Op, Shuffle, Ty, Value, Values};

/// Memory between two bytes that are closer than this can be read if they can.
const PAGE: i64 = 4096;
/// A load for each lane takes a fifth less time than a hardware gather on Zen 3, but seven times the
/// code. So only this many lanes of a function are gathered that way where there is a choice.
const LANE_BUDGET: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Window {
    /// The 16 bytes at this offset from the base.
    Shared(i64),
    /// The piece at `start` of the records of the lanes from `first` on. One of under 4 bytes
    /// takes a word.
    Pieces { first: usize, start: usize, size: usize },
}

struct Reader<'s> {
    sites: &'s Sites,
    addresses: Addresses<'s>,
    /// The offsets at which a shared window may start.
    starts: Option<Range<i64>>,
    loaded: FxHashMap<[Window; 2], Value>,
}

/// Where 16 bytes can be read among records of this size at constant offsets.
fn window_starts(sites: &Sites, bytes: usize) -> Option<Range<i64>> {
    let Indices::Constant(offsets) = &sites.indices else { return None };
    let mut sorted = offsets.clone();
    sorted.sort_unstable();
    let (first, last) = (i32::try_from(sorted[0]).ok()?, i32::try_from(*sorted.last()?).ok()?);
    let starts = first.into()..i64::from(last) + bytes as i64 - 15;
    (!starts.is_empty() && sorted.windows(2).all(|pair| pair[1] - pair[0] < PAGE)).then_some(starts)
}

impl Reader<'_> {
    /// The windows that hold a byte of the records of two lanes, and the word in each.
    fn locate(&self, lanes: [usize; 2], byte: usize) -> [(Window, u8); 2] {
        let record = self.sites.record_bytes();
        if let (Some(starts), Addresses::Constant(_, offsets)) = (&self.starts, &self.addresses)
            && byte + 4 <= record
        {
            let places = lanes.map(|lane| offsets[lane] + byte as i64);
            let tiled = places.map(|at| ((at - starts.start) % 16).max(at - (starts.end - 1)));
            // The same word in both windows lets one shuffle serve both halves.
            let suits_both = |skip: &&i64| places.iter().all(|at| starts.contains(&(at - *skip)));
            let skips = tiled.iter().find(suits_both).map_or(tiled, |&skip| [skip; 2]);
            return [0, 1].map(|i| (Window::Shared(places[i] - skips[i]), skips[i] as u8 / 4));
        }
        let (start, size) =
            pieces(record, 16).find(|piece| byte < piece.0 + piece.1).unwrap_or_default();
        let words = size.div_ceil(4);
        lanes.map(|lane| {
            let (first, word) = (lane - lane % (4 / words), lane * words % 4 + (byte - start) / 4);
            (Window::Pieces { first, start, size }, word as u8)
        })
    }
}

impl Legalizer<'_> {
    /// The parts of all the fields.
    pub(super) fn gather(
        &mut self,
        args: &[ir::Value],
        scale: u32,
        fields: usize,
        element: Type,
    ) -> Values {
        let sites = &self.sites(args, scale, element, fields);
        let is_full = self.is_full(sites.mask);
        if let Indices::Constant(_) = sites.indices {
            let full = |this: &mut Self| {
                let addresses = this.all_addresses(sites);
                this.gather_bytes(sites).unwrap_or_else(|| this.gather_windows(sites, addresses))
            };
            let partial = |this: &mut Self| {
                this.gather_in_hardware(sites, 4).unwrap_or_else(|| this.gather_in_loop(sites))
            };
            return self.if_full(sites.mask, full, partial);
        }
        self.gathered_lanes += sites.lanes();
        let is_worth_size = is_full && !self.b.is_cold() && self.gathered_lanes <= LANE_BUDGET;
        if !is_worth_size && let Some(parts) = self.gather_in_hardware(sites, 1) {
            return parts;
        }
        let addresses = self.safe_addresses(sites);
        self.gather_windows(sites, addresses)
    }

    /// Makes the fields from the columns of the records, which `column` reads given their first
    /// byte. A column is one field, or as many narrow ones as a word or the rest of a record holds.
    fn fields(
        &mut self,
        sites: &Sites,
        mut column: impl FnMut(&mut Self, usize) -> Values,
    ) -> Values {
        let (bytes, mut all) = (sites.ty.bytes() as usize, Values::new());
        for (start, size) in pieces(sites.record_bytes(), bytes.max(4)) {
            let parts = column(self, start);
            for byte in (0..size).step_by(bytes) {
                let shift = |this: &mut Self, part| {
                    this.b.imm(BinaryOp::LShr, Ty::I32S, parts[part], 8 * byte as i64)
                };
                all.extend(self.each(parts.len(), shift));
            }
        }
        all
    }

    fn gather_windows(&mut self, sites: &Sites, addresses: Addresses) -> Values {
        let starts = sites.word_offsets().and(window_starts(sites, sites.record_bytes() & !3));
        let mut reader = Reader { sites, addresses, starts, loaded: FxHashMap::default() };
        let (words, ty) = (self.register_lanes(), Ty::of(sites.ty));
        let (per_part, per_lane) = (self.lanes_per_part(ty), ty.bits() as usize / 32);
        self.fields(sites, |this, start| {
            this.each(this.count(sites.ty), |this, part| {
                let mut picks: [Pick; 8] = [None; 8];
                for word in 0..4 {
                    let lanes =
                        [word, word + words - 4].map(|word| part * per_part + word / per_lane);
                    let [low, high] = reader.locate(lanes, start + word % per_lane * 4);
                    let source = this.load_windows(&mut reader, [low.0, high.0], ty);
                    (picks[word], picks[word + 4]) =
                        (Some((source, low.1)), Some((source, high.1 + 4)));
                }
                this.compose(&picks[..words])
            })
        })
    }

    /// A register with one window in each half, or with only the first.
    fn load_windows(&mut self, reader: &mut Reader, windows: [Window; 2], ty: Ty) -> Value {
        if let Some(&loaded) = reader.loaded.get(&windows) {
            return loaded;
        }
        let whole = windows.map(|window| match window {
            Window::Shared(offset) => {
                let base = self.b.address(reader.sites.base);
                Some(self.b.displace(base, offset))
            }
            Window::Pieces { first, start, size: 16 } => {
                Some(self.lane_address(&reader.addresses, first, start))
            }
            Window::Pieces { .. } => None,
        });
        let loaded = if let [Some(low), Some(high)] = whole {
            self.load_halves(ty, low, high)
        } else {
            let low = self.load_pieces(&reader.addresses, windows[0], ty);
            if self.isa.avx2 {
                let high = self.load_pieces(&reader.addresses, windows[1], ty);
                self.b.shuffle(Shuffle::Halves(0, 0), &[low, high])
            } else {
                low
            }
        };
        reader.loaded.insert(windows, loaded);
        loaded
    }

    fn load_halves(&mut self, ty: Ty, low: Address, high: Address) -> Value {
        if !self.isa.avx2 || self.b.displace(low, 16) == high {
            return self.b.read(Access::Load, ty, low, &[]);
        }
        if low == high {
            return self.b.read(Access::BroadcastHalf, ty, low, &[]);
        }
        let half = self.b.read(Access::LoadLow(16), ty, low, &[]);
        self.b.read(Access::LoadPiece { bytes: 16, at: 1 }, ty, high, &[half])
    }

    fn load_pieces(&mut self, addresses: &Addresses, window: Window, ty: Ty) -> Value {
        let Window::Pieces { first, start, size } = window else {
            unreachable!("it is read whole")
        };
        let (bytes, room) = (size as u8, size.max(4));
        let mut loaded = self.b.int(Ty::I32S, 0);
        for index in 0..16 / room {
            let address = self.lane_address(addresses, first + index, start);
            loaded = if index == 0 && size == room {
                self.b.read(Access::LoadLow(bytes), ty, address, &[])
            } else {
                self.b.read(
                    Access::LoadPiece { bytes, at: (index * room / size) as u8 },
                    ty,
                    address,
                    &[loaded],
                )
            };
        }
        loaded
    }

    /// Narrow fields at constant offsets, where each four lanes lie in one window.
    fn gather_bytes(&mut self, sites: &Sites) -> Option<Values> {
        let Indices::Constant(offsets) = &sites.indices else { return None };
        let (bytes, record) = (sites.ty.bytes() as usize, sites.record_bytes());
        if bytes >= 4 || record % 4 == 0 && sites.word_offsets().is_some() {
            return None;
        }
        let starts = window_starts(sites, record)?;
        let window = |quad: &[i64]| {
            let start = (*quad.iter().min()?).min(starts.end - 1);
            quad.iter().all(|offset| offset + record as i64 <= start + 16).then_some(start)
        };
        let windows: Vec<i64> = offsets.chunks(4).map(window).collect::<Option<_>>()?;
        let (base, lanes) = (self.b.address(sites.base), self.register_lanes());
        let sources = self.each(self.count(sites.ty), |this, part| {
            let [low, high] = [0, lanes - 4]
                .map(|lane| this.b.displace(base, windows[(part * lanes + lane) / 4]));
            this.load_halves(Ty::I32S, low, high)
        });
        let field = |field: usize| {
            self.each(sources.len(), |this, part| {
                let indices = this.b.lanes(Ty::I32S, |lane| {
                    let lane = part * lanes + lane;
                    let first = (offsets[lane] - windows[lane / 4]) as u64 + (field * bytes) as u64;
                    (first * 0x0101_0101 + 0x0100) & 0x0f0f_0f0f
                });
                this.b.pure(Op::PermuteBytes, Ty::I32S, &[sources[part], indices])
            })
        };
        Some((0..sites.fields).flat_map(field).collect())
    }

    /// With one instruction for each part of each of at most this many columns.
    fn gather_in_hardware(&mut self, sites: &Sites, columns: usize) -> Option<Values> {
        let (ty, record) = (Ty::of(sites.ty), sites.record_bytes());
        if !self.isa.avx2 || record % 4 != 0 || record * 8 > columns * ty.bits() as usize {
            return None;
        }
        let (indices, wide_index, scale) = match sites.indices {
            Indices::Vector { indices, scale: scale @ (1 | 2 | 4 | 8) } => {
                (self.parts(indices), self.source.ty(indices).bits() == 64, scale)
            }
            Indices::Constant(_) => {
                let offsets = sites.word_offsets()?;
                let part = |this: &mut Self, part| {
                    this.b.lanes(Ty::I32S, |lane| offsets[part * 8 + lane] as u64)
                };
                (self.each(sites.lanes() / 8, part), false, 1)
            }
            _ => return None,
        };
        let masks = self.mask(sites.mask, ty.is_wide());
        let count = indices.len().max(masks.len());
        Some(self.fields(sites, |this, start| {
            let parts = this.each(count, |this, part| {
                let [index, mask] = [&indices, &masks].map(|parts| {
                    if parts.len() == count {
                        parts[part]
                    } else {
                        this.half(parts[part / 2], part % 2 == 1)
                    }
                });
                let address = this.b.indexed(sites.base, index, scale);
                let address = this.b.displace(address, start as i64);
                this.b.read(Access::Gather { wide_index }, ty, address, &[mask])
            });
            if masks.len() == count {
                return parts;
            }
            this.each(masks.len(), |this, part| this.join(parts[2 * part], parts[2 * part + 1]))
        }))
    }
}
