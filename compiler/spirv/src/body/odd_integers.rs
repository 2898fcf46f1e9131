//! Integers whose width is not 8, 16, 32 or 64, up to 128 bits.
//!
//! LLVM makes them of ordinary code: 33 or 65 bits for the closed form of a sum, 2 or 3 for a switch,
//! 24 or 48 for a copy. Each is a pair of `i64`, with zeros above its width. The high one of a narrow
//! integer is a constant, so what is done to it folds away.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::{self as ir, Args, CastOp, CompareOp, Value};
use smallvec::smallvec;
use spirv::Op;

use super::compare::relation;
use super::memory::Place;
use super::{Body, Operand, Operation, within};
use crate::types::{Kind, Type};
use crate::{Checked, Id, require, unsupported};

/// The low and the high 64 bits.
type Pair = [Value; 2];

fn width(ty: &Type) -> Checked<u32> {
    match ty.kind {
        Kind::Int(bits) | Kind::OddInt(bits) => Ok(bits),
        _ => Err("it needs an integer".into()),
    }
}

/// The offsets and sizes of the accesses that cover so many bits, and no byte more.
fn pieces(bits: u32) -> Vec<(u32, u32)> {
    let (mut pieces, mut offset, bytes) = (Vec::new(), 0, bits.div_ceil(8));
    while offset < bytes {
        let size = 1 << (bytes - offset).min(8).ilog2();
        pieces.push((offset, size));
        offset += size;
    }
    pieces
}

impl Body<'_, '_> {
    /// Selections and copies only move leaves, so they need nothing from here.
    pub(super) fn computes_with_odd_integers(&mut self, it: Operation) -> bool {
        let computes = within(it.op, Op::ConvertFToU, Op::SConvert)
            || within(it.op, Op::Bitcast, Op::SMod)
            || within(it.op, Op::IEqual, Op::SLessThanEqual)
            || within(it.op, Op::ShiftRightLogical, Op::Not);
        let is_odd = |id: &Id| match self.values.get(id) {
            Some(value) => value.ty.has_odd_ints,
            None => self.unit.constants.get(id).is_some_and(|it| it.ty.has_odd_ints),
        };
        computes && (it.ty.has_odd_ints || it.args.0.iter().any(is_odd))
    }

    pub(super) fn odd_integers(&mut self, it: Operation) -> Checked<Args> {
        let Operation { op, ty, args, .. } = it;
        let first = self.arg(args, 0)?;
        if op == Op::Bitcast {
            return self.repack(&first, ty);
        }
        if let Some((compare, is_swapped, _)) = relation(op) {
            let signed = matches!(compare, CompareOp::SLt | CompareOp::SLe);
            let second = self.arg(args, 1)?;
            let (a, b) =
                (self.extended_pair(&first, signed)?, self.extended_pair(&second, signed)?);
            let [a, b] = if is_swapped { [b, a] } else { [a, b] };
            return Ok(smallvec![self.compare_pairs(compare, a, b)]);
        }
        let signed = matches!(op, Op::SConvert | Op::SDiv | Op::SRem | Op::ShiftRightArithmetic);
        let a = self.extended_pair(&first, signed)?;
        let result = match op {
            Op::UConvert | Op::SConvert => a,
            Op::Not => a.map(|half| self.not(half)),
            Op::SNegate => {
                let zero = self.func.constant(ir::Type::I64, 0);
                self.arithmetic_on_pairs(Op::ISub, [zero; 2], a, 0)?
            }
            _ => {
                let second = self.arg(args, 1).or_else(|_| unsupported())?;
                let b = self.extended_pair(&second, signed)?;
                self.arithmetic_on_pairs(op, a, b, width(ty)?)?
            }
        };
        self.truncated(result, ty)
    }

    /// An index of any width, as one signed value.
    pub(super) fn index(&mut self, id: Id) -> Checked<Value> {
        let index = self.get(id)?;
        if index.ty.has_odd_ints {
            Ok(self.extended_pair(&index, true)?[0])
        } else {
            index.scalar()
        }
    }

    /// An integer of any width as 128 bits.
    fn extended_pair(&mut self, value: &Operand, signed: bool) -> Checked<Pair> {
        let (bits, zero) = (width(&value.ty)?, self.func.constant(ir::Type::I64, 0));
        let low = self.resize(ir::Type::I64, false, value.parts[0]);
        let mut pair = [low, if bits > 64 { value.parts[1] } else { zero }];
        if signed {
            let (top, unused) = (usize::from(bits > 64), u64::from(bits.wrapping_neg() % 64));
            let raised = self.binary_imm(Shl, pair[top], unused);
            pair[top] = self.binary_imm(AShr, raised, unused);
            if top == 0 {
                pair[1] = self.binary_imm(AShr, raised, 63);
            }
        }
        Ok(pair)
    }

    fn truncated(&mut self, pair: Pair, ty: &Type) -> Checked<Args> {
        match width(ty)? {
            bits if ty.has_odd_ints => Ok(self.masked(pair, bits)),
            bits => Ok(smallvec![self.resize(ir::Type::int(bits), false, pair[0])]),
        }
    }

    fn masked(&mut self, [low, high]: Pair, bits: u32) -> Args {
        let mask = u128::MAX >> (128 - bits);
        smallvec![
            self.binary_imm(And, low, mask as u64),
            self.binary_imm(And, high, (mask >> 64) as u64)
        ]
    }

    fn arithmetic_on_pairs(&mut self, op: Op, a: Pair, b: Pair, bits: u32) -> Checked<Pair> {
        let mut by_halves = |op: BinaryOp| [0, 1].map(|half| self.binary(op, a[half], b[half]));
        Ok(match op {
            Op::BitwiseAnd => by_halves(And),
            Op::BitwiseOr => by_halves(Or),
            Op::BitwiseXor => by_halves(Xor),
            Op::IAdd | Op::ISub => {
                let step = if op == Op::IAdd { Add } else { Sub };
                let [low, high] = by_halves(step);
                let (less, more) = if step == Add { (low, a[0]) } else { (a[0], b[0]) };
                let carries = self.compare(CompareOp::ULt, less, more);
                let carry = self.resize(ir::Type::I64, false, carries);
                [low, self.binary(step, high, carry)]
            }
            Op::IMul => {
                let mut high = self.binary(UMulHi, a[0], b[0]);
                for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
                    let product = self.binary(Mul, x, y);
                    high = self.binary(Add, high, product);
                }
                [self.binary(Mul, a[0], b[0]), high]
            }
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => {
                require!(bits < 64, "dividing integers of over 64 bits is not supported");
                by_halves(super::arithmetic::direct(op).expect("it is a division"))
            }
            Op::ShiftLeftLogical => {
                let [high, low] = self.shift([a[1], a[0]], b[0], Shl);
                [low, high]
            }
            Op::ShiftRightLogical => self.shift(a, b[0], LShr),
            Op::ShiftRightArithmetic => self.shift(a, b[0], AShr),
            _ => return unsupported(),
        })
    }

    /// Shifts bits from the half `behind` into the half `ahead`.
    fn shift(&mut self, [ahead, behind]: Pair, count: Value, op: BinaryOp) -> Pair {
        let (forward, back) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
        // The bits that cross go back by 64 less the count. Two steps make that right for 0 too.
        let (halfway, rest) = (self.binary_imm(back, behind, 1), self.not(count));
        let crossing = self.binary(back, halfway, rest);
        let own = self.binary(forward, ahead, count);
        let (near_ahead, moved) = (self.binary(Or, own, crossing), self.binary(op, behind, count));
        let fill = if op == AShr {
            self.binary_imm(AShr, behind, 63)
        } else {
            self.func.constant(ir::Type::I64, 0)
        };
        let is_near = self.compare_imm(CompareOp::ULt, count, 64);
        [self.select(is_near, near_ahead, moved), self.select(is_near, moved, fill)]
    }

    fn compare_pairs(&mut self, op: CompareOp, a: Pair, b: Pair) -> Value {
        let unsigned = match op {
            CompareOp::SLt => CompareOp::ULt,
            CompareOp::SLe => CompareOp::ULe,
            _ => op,
        };
        let low_decides = self.compare(CompareOp::Eq, a[1], b[1]);
        let (by_low, by_high) = (self.compare(unsigned, a[0], b[0]), self.compare(op, a[1], b[1]));
        self.select(low_decides, by_low, by_high)
    }

    /// A bit cast to or from a vector of numbers.
    fn repack(&mut self, source: &Operand, ty: &Type) -> Checked<Args> {
        let (odd, vector) = if ty.has_odd_ints { (ty, &*source.ty) } else { (&*source.ty, ty) };
        let (bits, unit) = (width(odd)?, vector.ir()?);
        require!(
            !unit.is_bool() && u64::from(unit.bits()) * vector.leaves == bits.into(),
            "the types differ in size"
        );
        if !ty.has_odd_ints {
            let lanes = 0..ty.leaves as usize;
            return Ok(lanes.map(|lane| self.component(&source.parts, unit, lane)).collect());
        }
        let mut padded = source.parts.clone();
        padded.resize(128 / unit.bits() as usize, self.func.constant(unit, 0));
        Ok((0..2).map(|half| self.component(&padded, ir::Type::I64, half)).collect())
    }

    pub(super) fn load_odd_integer(&mut self, place: Place, bits: u32) -> Args {
        let mut pair = [self.func.constant(ir::Type::I64, 0); 2];
        for (offset, size) in pieces(bits) {
            let piece = self.load_at(place, offset.into(), ir::Type::int(8 * size));
            let piece = self.cast(CastOp::ZExt, ir::Type::I64, piece);
            let piece = self.binary_imm(Shl, piece, u64::from(offset % 8 * 8));
            let half = offset as usize / 8;
            pair[half] = self.binary(Or, pair[half], piece);
        }
        self.masked(pair, bits)
    }

    pub(super) fn store_odd_integer(&mut self, place: Place, bits: u32, pair: Pair) {
        for (offset, size) in pieces(bits) {
            let piece = self.binary_imm(LShr, pair[offset as usize / 8], u64::from(offset % 8 * 8));
            let piece = self.resize(ir::Type::int(8 * size), false, piece);
            self.store_at(place, offset.into(), piece);
        }
    }
}
