//! Gathers.
//!
//! Memory is read in *windows* of 128 bits: a stretch that several lanes share if their offsets are
//! constant, or else a piece of each of a few lanes' records. A register takes one window in
//! each quad, so that the shuffles that sort words into fields need not cross quads. With AVX-512,
//! records that lie close together are read in whole registers instead.
//!
//! Assumes that memory is mapped in pages of at least 4,096 bytes, and that reading it has no
//! effect. Right because a shared window is used only under a full mask, and lies between the first
//! and the last record with no gap of a page among them, so each of its bytes shares a page with a
//! record. Every other form reads exactly the records of set lanes, or scratch memory.

use std::ops::Range;

use heddle_ir::{self as ir, BinaryOp, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Legalizer;
use super::compose::Pick;
use super::sites::{Addresses, Indices, Sites, pieces};
use crate::lir::{Address, MemoryOp, Op, Shuffle, Ty, Value, Values, WORDS};

/// Memory between two bytes that are closer than this can be read if they can.
const PAGE: i64 = 4096;
/// A load for each lane takes a fifth less time than a hardware gather on Zen 3, but seven times the
/// code. So only this many lanes of a function are gathered that way where there is a choice.
const LANE_BUDGET: usize = 512;
/// Loading more whole registers than this for each of the result is slower than loading pieces.
const REGISTERS_PER_PART: i64 = 4;

/// One for each quad of a register.
type Quads<T> = SmallVec<[T; WORDS / 4]>;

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
    loaded: FxHashMap<Quads<Window>, Value>,
}

/// Where `size` bytes can be read among records of `bytes` at constant offsets.
fn window_starts(sites: &Sites, bytes: usize, size: i64) -> Option<Range<i64>> {
    let Indices::Constant(offsets) = &sites.indices else { return None };
    let mut sorted = offsets.clone();
    sorted.sort_unstable();
    let (first, last) = (i32::try_from(sorted[0]).ok()?, i32::try_from(*sorted.last()?).ok()?);
    let starts = first.into()..i64::from(last) + bytes as i64 - size + 1;
    (!starts.is_empty() && sorted.windows(2).all(|pair| pair[1] - pair[0] < PAGE)).then_some(starts)
}

impl Reader<'_> {
    /// The windows that hold a byte of the records of these lanes, and the word in each.
    fn locate(
        &self,
        lanes: impl Iterator<Item = usize>,
        byte: usize,
    ) -> (Quads<Window>, Quads<u8>) {
        let record = self.sites.record_bytes();
        if let (Some(starts), Addresses::Constant(_, offsets)) = (&self.starts, &self.addresses)
            && byte + 4 <= record
        {
            let places: Quads<i64> = lanes.map(|lane| offsets[lane] + byte as i64).collect();
            let tiled = |at: &i64| ((at - starts.start) % 16).max(at - (starts.end - 1));
            // The same word in all windows lets one shuffle serve all quads.
            let suits_all = |skip: &i64| places.iter().all(|at| starts.contains(&(at - skip)));
            let common = places.iter().map(tiled).find(suits_all);
            let window = |at: &i64| {
                let skip = common.unwrap_or_else(|| tiled(at));
                (Window::Shared(at - skip), skip as u8 / 4)
            };
            return places.iter().map(window).unzip();
        }
        let (start, size) =
            pieces(record, 16).find(|piece| byte < piece.0 + piece.1).unwrap_or_default();
        let words = size.div_ceil(4);
        let window = |lane: usize| {
            let (first, word) = (lane - lane % (4 / words), lane * words % 4 + (byte - start) / 4);
            (Window::Pieces { first, start, size }, word as u8)
        };
        lanes.map(window).unzip()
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
                let close = this.gather_registers(sites).or_else(|| this.gather_bytes(sites));
                close.unwrap_or_else(|| this.gather_windows(sites, addresses))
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
        let starts = sites.word_offsets().and(window_starts(sites, sites.record_bytes() & !3, 16));
        let mut reader = Reader { sites, addresses, starts, loaded: FxHashMap::default() };
        let (words, ty) = (self.register_lanes(), Ty::of(sites.ty));
        let (per_part, per_lane) = (self.lanes_per_part(ty), ty.bits() as usize / 32);
        self.fields(sites, |this, start| {
            this.each(this.count(sites.ty), |this, part| {
                let mut picks: [Pick; WORDS] = [None; _];
                for word in 0..4 {
                    let lanes = (word..words).step_by(4).map(|at| part * per_part + at / per_lane);
                    let (windows, found) = reader.locate(lanes, start + word % per_lane * 4);
                    let source = this.load_windows(&mut reader, windows, ty);
                    for (quad, found) in (0..words).step_by(4).zip(found) {
                        picks[quad + word] = Some((source, quad as u8 + found));
                    }
                }
                this.compose(&picks[..words])
            })
        })
    }

    /// Whole words at constant offsets, if they lie within a register for each four lanes.
    fn gather_registers(&mut self, sites: &Sites) -> Option<Values> {
        let (record, size) = (sites.record_bytes(), i64::from(self.b.register_bytes()));
        let offsets =
            sites.word_offsets().filter(|_| self.target.has_avx512() && record % 4 == 0)?;
        let starts = window_starts(sites, record, size)?;
        let ty = Ty::of(sites.ty);
        let (per_part, per_lane) = (self.lanes_per_part(ty), ty.bits() as usize / 32);
        if starts.end - starts.start > REGISTERS_PER_PART * size * self.count(sites.ty) as i64 {
            return None;
        }
        let (base, mut loaded) = (self.b.address(sites.base), FxHashMap::default());
        Some(self.fields(sites, |this, byte| {
            this.each(this.count(sites.ty), |this, part| {
                let picks: [Pick; WORDS] = std::array::from_fn(|word| {
                    let lane = part * per_part + word / per_lane;
                    let at = offsets[lane] + (byte + word % per_lane * 4) as i64;
                    let start = (at - (at - starts.start) % size).min(starts.end - 1);
                    let source = loaded.entry(start).or_insert_with(|| {
                        let address = this.b.displace(base, start);
                        this.b.read(MemoryOp::Load, ty, address, &[])
                    });
                    Some((*source, (at - start) as u8 / 4))
                });
                this.compose(&picks)
            })
        }))
    }

    /// A register with one window in each quad.
    fn load_windows(&mut self, reader: &mut Reader, windows: Quads<Window>, ty: Ty) -> Value {
        if let Some(&loaded) = reader.loaded.get(&windows) {
            return loaded;
        }
        let whole = windows.iter().map(|&window| match window {
            Window::Shared(offset) => {
                let base = self.b.address(reader.sites.base);
                Some(self.b.displace(base, offset))
            }
            Window::Pieces { first, start, size: 16 } => {
                Some(self.lane_address(&reader.addresses, first, start))
            }
            Window::Pieces { .. } => None,
        });
        let loaded = if let Some(addresses) = whole.collect::<Option<Quads<Address>>>() {
            self.load_quads(ty, &addresses)
        } else {
            let first = self.load_pieces(&reader.addresses, windows[0], ty);
            (1..).zip(&windows[1..]).fold(first, |rest, (number, &window)| {
                let quad = self.load_pieces(&reader.addresses, window, ty);
                self.b.shuffle(Shuffle::Insert(number), &[rest, quad])
            })
        };
        reader.loaded.insert(windows, loaded);
        loaded
    }

    fn load_quads(&mut self, ty: Ty, addresses: &[Address]) -> Value {
        let first = addresses[0];
        if addresses.windows(2).all(|pair| self.b.displace(pair[0], 16) == pair[1]) {
            return self.b.read(MemoryOp::Load, ty, first, &[]);
        }
        if addresses.iter().all(|&address| address == first) {
            return self.b.read(MemoryOp::BroadcastQuad, ty, first, &[]);
        }
        let low = self.b.read(MemoryOp::LoadLow(16), ty, first, &[]);
        (1..).zip(&addresses[1..]).fold(low, |rest, (at, &address)| {
            self.b.read(MemoryOp::LoadPiece { bytes: 16, at }, ty, address, &[rest])
        })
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
                self.b.read(MemoryOp::LoadLow(bytes), ty, address, &[])
            } else {
                self.b.read(
                    MemoryOp::LoadPiece { bytes, at: (index * room / size) as u8 },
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
        let starts = window_starts(sites, record, 16)?;
        let window = |quad: &[i64]| {
            let start = (*quad.iter().min()?).min(starts.end - 1);
            quad.iter().all(|offset| offset + record as i64 <= start + 16).then_some(start)
        };
        let windows: Vec<i64> = offsets.chunks(4).map(window).collect::<Option<_>>()?;
        let (base, lanes) = (self.b.address(sites.base), self.register_lanes());
        let sources = self.each(self.count(sites.ty), |this, part| {
            let windows = windows[part * lanes / 4..][..lanes / 4].iter();
            let addresses: Quads<Address> = windows.map(|&at| this.b.displace(base, at)).collect();
            this.load_quads(Ty::I32S, &addresses)
        });
        let field = |field: usize| {
            self.each(sources.len(), |this, part| {
                let indices = this.b.lanes(Ty::I32S, |lane| {
                    let lane = part * lanes + lane;
                    let first = (offsets[lane] - windows[lane / 4]) as u64 + (field * bytes) as u64;
                    let zeros = 0x8080_8080 << (8 * bytes);
                    (first * 0x0101 + 0x0100) & sites.ty.ones() | zeros
                });
                this.b.pure(Op::PermuteBytes, Ty::I32S, &[sources[part], indices])
            })
        };
        Some((0..sites.fields).flat_map(field).collect())
    }

    /// With one instruction for each part of each of at most this many columns.
    fn gather_in_hardware(&mut self, sites: &Sites, columns: usize) -> Option<Values> {
        let (ty, record) = (Ty::of(sites.ty), sites.record_bytes());
        if !self.target.has_avx2() || record % 4 != 0 || record * 8 > columns * ty.bits() as usize {
            return None;
        }
        let (indices, wide_index, scale) = match sites.indices {
            Indices::Vector { indices, scale: scale @ (1 | 2 | 4 | 8) } => {
                (self.parts(indices), self.source.ty(indices).bits() == 64, scale)
            }
            Indices::Constant(_) => {
                let (offsets, lanes) = (sites.word_offsets()?, self.register_lanes());
                let part = |this: &mut Self, part| {
                    this.b.lanes(Ty::I32S, |lane| offsets[part * lanes + lane] as u64)
                };
                (self.each(sites.lanes() / lanes, part), false, 1)
            }
            _ => return None,
        };
        let masks = self.mask(sites.mask, ty.is_64_bit());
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
                this.b.read(MemoryOp::Gather { wide_index }, ty, address, &[mask])
            });
            if masks.len() == count {
                return parts;
            }
            this.each(masks.len(), |this, part| this.join(parts[2 * part], parts[2 * part + 1]))
        }))
    }
}
