//! Where the lanes of a gather or scatter point.
//!
//! Assumes nothing of the base, nor of the index of a lane that is not set. Right because all
//! address arithmetic is modulo 2^64 on indices extended by their sign. A sum or a product is taken
//! apart only if it has 64 bits: one of 32 bits may wrap before it is extended.

use heddle_ir::BinaryOp::{AShr, Add, Mul, Shl};
use heddle_ir::{self as ir, CastOp, Type};

use super::Legalizer;
use crate::lir::{Address, Conversion, Ty, Value, Values};

pub enum Indices {
    /// The byte offset of each lane.
    Constant(Vec<i64>),
    /// Lane `i` is `i` times this scalar's bytes from the base.
    Stride(Value),
    /// Signed, to be multiplied by `scale`.
    Vector { indices: ir::Value, scale: u32 },
}

pub struct Sites {
    pub base: Value,
    pub indices: Indices,
    pub mask: ir::Value,
    /// The type of one field, in all the lanes.
    pub ty: Type,
    pub fields: usize,
}

impl Sites {
    pub fn consecutive(base: Value, ty: Type, mask: ir::Value) -> Self {
        let offsets = (0..ty.lanes).map(|lane| i64::from(lane) * i64::from(ty.bytes())).collect();
        Self { base, indices: Indices::Constant(offsets), mask, ty, fields: 1 }
    }

    pub fn lanes(&self) -> usize {
        self.ty.lanes.into()
    }

    /// The bytes that each lane touches.
    pub fn record_bytes(&self) -> usize {
        self.fields * self.ty.bytes() as usize
    }

    /// The constant offsets, if they are whole words apart.
    pub fn word_offsets(&self) -> Option<&[i64]> {
        let Indices::Constant(offsets) = &self.indices else { return None };
        let fits = |&offset: &i64| i32::try_from(offset).is_ok() && (offset - offsets[0]) % 4 == 0;
        offsets.iter().all(fits).then_some(offsets)
    }

    /// The distance between neighbouring lanes, if it is one constant.
    pub fn step(&self) -> Option<i64> {
        let Indices::Constant(offsets) = &self.indices else { return None };
        let step = offsets[1].wrapping_sub(offsets[0]);
        offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step).then_some(step)
    }
}

/// Cuts `bytes` into the fewest pieces whose sizes are powers of two up to `largest`, and gives the
/// start and size of each.
pub fn pieces(bytes: usize, largest: usize) -> impl Iterator<Item = (usize, usize)> {
    let piece =
        move |start: usize| Some((start, largest.min(1 << (bytes - start).checked_ilog2()?)));
    std::iter::successors(piece(0), move |&(start, size)| piece(start + size))
}

/// What gives each lane's address in the current block.
pub enum Addresses<'s> {
    Constant(Address, &'s [i64]),
    /// The address of every fourth lane, and the stride.
    Strided(Values, Value),
    /// The parts of the indices, which are of type `ty`.
    Indexed {
        base: Value,
        parts: Values,
        ty: Ty,
        scale: u32,
    },
    /// The parts of whole pointers.
    Pointers(Values),
}

impl Legalizer<'_> {
    /// The lanes of a constant, as signed numbers.
    fn constant_lanes(&self, value: ir::Value) -> Option<Vec<i64>> {
        let ty = self.source.ty(value);
        match self.source.op(value) {
            ir::Op::Const(bits) => Some(vec![ty.signed(bits); ty.lanes.into()]),
            ir::Op::ConstLanes(list) => {
                Some(self.source.lanes[list].iter().map(|&bits| ty.signed(bits)).collect())
            }
            _ => None,
        }
    }

    /// For a 64-bit `op` with a `Splat` operand: its scalar, and the other operand.
    fn with_splat(&mut self, op: ir::BinaryOp, value: ir::Value) -> Option<(Value, ir::Value)> {
        let inst = &self.source.values[value];
        if inst.op != ir::Op::Binary(op) || inst.ty.bits() != 64 {
            return None;
        }
        let side = inst.args.iter().position(|&arg| self.source.op(arg) == ir::Op::Splat)?;
        let splat = self.scalar(inst.args[side]);
        Some((self.b.extract(Ty::I64, splat, 0), inst.args[1 - side]))
    }

    /// Reads the base, indices and mask of a gather or scatter.
    pub(super) fn sites(
        &mut self,
        args: &[ir::Value],
        scale: u32,
        ty: Type,
        fields: usize,
    ) -> Sites {
        let (mut base, mut indices) = (self.scalar(args[0]), args[1]);
        if let Some((uniform, rest)) = self.with_splat(Add, indices) {
            let bytes = self.b.imm(Mul, Ty::I64, uniform, scale.into());
            (base, indices) = (self.b.binary(Add, Ty::I64, base, bytes), rest);
        }
        if matches!(self.source.op(indices), ir::Op::Cast(CastOp::SExt | CastOp::Index))
            && self.source.ty(self.source.args(indices)[0]).bits() == 32
        {
            indices = self.source.args(indices)[0];
        }
        let indices = if let Some(lanes) = self.constant_lanes(indices) {
            Indices::Constant(lanes.iter().map(|lane| lane.wrapping_mul(scale.into())).collect())
        } else if let Some((uniform, factors)) = self.with_splat(Mul, indices)
            && let Some(factors) = self.constant_lanes(factors)
            && (0..).zip(&factors).all(|(lane, &factor)| factor == factors[1].wrapping_mul(lane))
            && self.is_full(args[2])
        {
            Indices::Stride(self.b.imm(
                Mul,
                Ty::I64,
                uniform,
                factors[1].wrapping_mul(scale.into()),
            ))
        } else {
            Indices::Vector { indices, scale }
        };
        Sites {
            base,
            indices,
            mask: args[2],
            ty: ty.with_lanes(self.source.ty(args[2]).lanes),
            fields,
        }
    }

    /// The addresses when every lane is set.
    pub(super) fn all_addresses<'s>(&mut self, sites: &'s Sites) -> Addresses<'s> {
        match sites.indices {
            Indices::Constant(ref offsets) => {
                Addresses::Constant(self.b.address(sites.base), offsets)
            }
            Indices::Stride(stride) => {
                let step = self.b.imm(Shl, Ty::I64, stride, 2);
                let mut starts = Values::from_elem(sites.base, 1);
                for quad in 1..sites.lanes() / 4 {
                    starts.push(self.b.binary(Add, Ty::I64, starts[quad - 1], step));
                }
                Addresses::Strided(starts, stride)
            }
            Indices::Vector { indices, scale } => {
                let (parts, ty) = (self.parts(indices), Ty::of(self.source.ty(indices)));
                Addresses::Indexed { base: sites.base, parts, ty, scale }
            }
        }
    }

    /// The parts of each lane's distance from the base, in bytes, unless that is a stride.
    pub(super) fn byte_offsets(&mut self, sites: &Sites) -> Values {
        let (ty, per_part) = (Ty::I64S, self.lanes_per_part(Ty::I64S));
        match sites.indices {
            Indices::Constant(ref offsets) => self.each(sites.lanes() / per_part, |this, part| {
                this.b.lanes(ty, |lane| offsets[part * per_part + lane] as u64)
            }),
            Indices::Vector { indices, scale } => {
                let mut parts = self.parts(indices);
                if self.source.ty(indices).bits() == 32 {
                    parts = self.widen(Conversion::SignExtend, &parts);
                }
                let scale = self.b.int(ty, scale.into());
                self.each(parts.len(), |this, part| this.binary(Mul, ty, parts[part], scale))
            }
            Indices::Stride(_) => unreachable!("a stride comes with a full mask"),
        }
    }

    /// Addresses where the lanes that are not set point to scratch memory, so that they need no
    /// branches.
    pub(super) fn safe_addresses<'s>(&mut self, sites: &'s Sites) -> Addresses<'s> {
        if self.is_full(sites.mask) {
            return self.all_addresses(sites);
        }
        let (offsets, masks) = (self.byte_offsets(sites), self.mask(sites.mask, true));
        let scratch = self.scratch(sites.record_bytes());
        let (base, scratch) = (self.b.splat(sites.base), self.b.splat(scratch));
        let pointers = self.each(offsets.len(), |this, part| {
            let pointers = this.b.binary(Add, Ty::I64S, base, offsets[part]);
            this.b.select(Ty::I64S, masks[part], pointers, scratch)
        });
        Addresses::Pointers(pointers)
    }

    /// One lane as a 64-bit scalar. Taking words in pairs is faster than taking each, and than
    /// going through memory.
    fn long_lane(&mut self, parts: &[Value], ty: Ty, lane: usize) -> Value {
        let per_part = self.lanes_per_part(ty);
        let long = lane % per_part * ty.bits() as usize / 64;
        let long = self.b.extract(Ty::I64, parts[lane / per_part], long as u8);
        if ty.is_64_bit() {
            long
        } else if lane % 2 == 1 {
            self.b.imm(AShr, Ty::I64, long, 32)
        } else {
            let low = self.b.cast(CastOp::Trunc, Ty::I32, long);
            self.b.cast(CastOp::SExt, Ty::I64, low)
        }
    }

    /// The address of a byte of a lane's record.
    pub(super) fn lane_address(
        &mut self,
        addresses: &Addresses,
        lane: usize,
        byte: usize,
    ) -> Address {
        let start = match *addresses {
            Addresses::Constant(base, offsets) => self.b.displace(base, offsets[lane]),
            Addresses::Strided(ref starts, stride) => {
                let (index, scale) = match lane % 4 {
                    0 => (self.b.int(Ty::I64, 0), 1),
                    3 => (self.b.imm(Mul, Ty::I64, stride, 3), 1),
                    times => (stride, times as u32),
                };
                self.b.indexed(starts[lane / 4], index, scale)
            }
            Addresses::Indexed { base, ref parts, ty, scale } => {
                let index = self.long_lane(parts, ty, lane);
                self.b.indexed(base, index, scale)
            }
            Addresses::Pointers(ref parts) => {
                let pointer = self.long_lane(parts, Ty::I64S, lane);
                self.b.address(pointer)
            }
        };
        self.b.displace(start, byte as i64)
    }
}
