//! Operations on [packed](super::packing) vectors of 8- and 16-bit lanes.
//!
//! A packed vector has fewer parts than a loose one, which tells them apart. It fills its registers,
//! or half of one, whose other lanes are unspecified and never reach memory. Right because each
//! form works lane by lane, or masks off what a wider instruction carries from one lane to the next.

use heddle_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SMax, SMin, Shl, Sub, UMax, UMin, Xor};
use heddle_ir::{self as ir, BinaryOp, CastOp, CompareOp, Effect, Type};

use super::Legalizer;
use super::compose::Pick;
use super::packing::packed_comparison;
use crate::lir::{Conversion, MemoryOp, Op, PackedOp, Ty, Value, Values, WORDS};

/// The type for bitwise logic, and of all packed registers.
const BITS: Ty = Ty::I32S;

/// A word with these low bits in each lane.
fn repeated(ty: Type, bits: u64) -> i64 {
    ((bits & ty.ones()) * (u64::from(u32::MAX) / ty.ones())) as i64
}

impl Legalizer<'_> {
    pub(super) fn packed_count(&self, ty: Type) -> usize {
        (usize::from(ty.lanes) * ty.bytes() as usize).div_ceil(self.b.register_bytes().into())
    }

    pub(super) fn is_packed(&self, value: ir::Value) -> bool {
        let ty = self.source.ty(value);
        self.packing.may_pack(ty) && self.ranges[value].1 as usize == self.packed_count(ty)
    }

    /// The packed parts of any value whose type may be packed.
    pub(super) fn packed(&mut self, value: ir::Value) -> Values {
        let ty = self.source.ty(value);
        let part = match self.source.op(value) {
            _ if self.is_packed(value) => return self.defined_parts(value),
            ir::Op::Const(bits) => self.b.int(BITS, repeated(ty, bits)),
            ir::Op::Splat => {
                let scalar = self.scalar(self.source.args(value)[0]);
                let scalar = self.b.extend(Ty::I32, scalar, ty.bits(), false);
                let word = self.b.imm(Mul, Ty::I32, scalar, repeated(ty, 1));
                self.b.splat(word)
            }
            _ => {
                let loose = self.parts(value);
                return self.pack_all(ty, &loose);
            }
        };
        Values::from_elem(part, self.packed_count(ty))
    }

    pub(super) fn pack_all(&mut self, ty: Type, loose: &[Value]) -> Values {
        let (count, size) = (self.packed_count(ty), ty.bytes() as usize);
        let together = loose.len() / count;
        self.each(count, |this, part| this.pack(&loose[part * together..][..together], size))
    }

    pub(super) fn unpack(&mut self, ty: Type, packed: &[Value], signed: bool) -> Values {
        let shorts = match ty.bits() {
            8 => self.bytes_to_shorts(ty, packed, signed),
            _ => packed.into(),
        };
        self.widen(Conversion::ShortsToWords { signed }, &shorts)
    }

    fn bytes_to_shorts(&mut self, ty: Type, bytes: &[Value], signed: bool) -> Values {
        let mut shorts = self.widen(Conversion::BytesToShorts { signed }, bytes);
        shorts.truncate(self.packed_count(Type::I16.with_lanes(ty.lanes)));
        shorts
    }

    fn shorts_to_bytes(&mut self, shorts: &[Value]) -> Values {
        if self.target.has_neon() {
            return self.even_lanes(shorts, 1);
        }
        // Each 128 bits get their own low bytes in their first two words.
        let squeezed = self.over(shorts, |this, a| this.b.permute_bytes(a, |byte| 2 * (byte % 8)));
        let (words, half) = (self.register_lanes(), self.register_lanes() / 2);
        self.each(shorts.len().div_ceil(2), |this, part| {
            let picks: [Pick; WORDS] = std::array::from_fn(|word| {
                let (source, at) = (*squeezed.get(2 * part + word / half)?, word % half);
                Some((source, (at / 2 * 4 + at % 2) as u8))
            });
            this.compose(&picks[..words])
        })
    }

    pub(super) fn packed_instruction(&mut self, value: ir::Value) -> Values {
        let ir::Inst { op, ty, ref args, .. } = self.source.values[value];
        match op {
            ir::Op::Binary(op) => self.packed_binary(op, value),
            ir::Op::Unary(_) => {
                let (parts, zero) = (self.packed(args[0]), self.b.int(BITS, 0));
                self.over(&parts, |this, a| {
                    let negated = this.lanewise(PackedOp::Sub, ty, &[zero, a]);
                    this.lanewise(PackedOp::SMax, ty, &[a, negated])
                })
            }
            ir::Op::Cast(op) => {
                let parts = self.packed(args[0]);
                match op {
                    CastOp::Trunc => self.shorts_to_bytes(&parts),
                    _ => self.bytes_to_shorts(ty, &parts, op == CastOp::SExt),
                }
            }
            ir::Op::Select => self.packed_select(ty, args),
            ir::Op::Load(how) => {
                let effect = if how.volatile { Effect::Writes } else { Effect::Reads };
                self.packed_load(ty, args[0], effect)
            }
            ir::Op::MaskedLoad => self.if_full(
                args[1],
                |this| this.packed_load(ty, args[0], Effect::Reads),
                |this| {
                    let loose = this.load_some_lanes(ty, args);
                    this.pack_all(ty, &loose)
                },
            ),
            _ => unreachable!("{op:?} has no packed form"),
        }
    }

    fn lanewise(&mut self, op: PackedOp, ty: Type, args: &[Value]) -> Value {
        self.b.pure(Op::Packed(op, ty.bytes() as u8), BITS, args)
    }

    fn packed_binary(&mut self, op: BinaryOp, value: ir::Value) -> Values {
        let (ty, args) = (self.source.ty(value), self.source.args(value));
        let (idiom, operands) = match idiom(self.source, value) {
            Some((op, operands)) => (Some(op), operands),
            None => (None, [args[0], args[1]]),
        };
        let [first, second] = operands.map(|operand| self.packed(operand));
        self.each(first.len(), |this, part| {
            let (a, b) = (first[part], second[part]);
            let single = match op {
                _ if let Some(idiom) = idiom => idiom,
                And | Or | Xor => return this.b.binary(op, BITS, a, b),
                Shl | LShr | AShr => {
                    let count = this.source.as_const(args[1]).expect("the count is constant");
                    return this.packed_shift(op, ty, a, (count % u64::from(ty.bits())) as u8);
                }
                Mul if ty.bits() == 8 && !this.target.has_neon() => {
                    return this.multiply_bytes(a, b);
                }
                Mul => PackedOp::Mul,
                Add => PackedOp::Add,
                Sub => PackedOp::Sub,
                SMin => PackedOp::SMin,
                SMax => PackedOp::SMax,
                UMin => PackedOp::UMin,
                UMax => PackedOp::UMax,
                _ => unreachable!("{op:?} has no packed form"),
            };
            this.lanewise(single, ty, &[a, b])
        })
    }

    /// Without NEON, bytes are shifted as pairs, and lose the bits that come from their neighbours.
    fn packed_shift(&mut self, op: BinaryOp, ty: Type, a: Value, count: u8) -> Value {
        let is_native = ty.bits() == 16 || self.target.has_neon();
        let (shift, kept) = match op {
            Shl => (PackedOp::Shl(count), 0xff << count),
            AShr if is_native => (PackedOp::AShr(count), 0),
            _ => (PackedOp::LShr(count), 0xff >> count),
        };
        if is_native {
            return self.lanewise(shift, ty, &[a]);
        }
        let shifted = self.lanewise(shift, Type::I16, &[a]);
        let shifted = self.b.imm(And, BITS, shifted, repeated(ty, kept));
        if op != AShr {
            return shifted;
        }
        let sign = self.b.int(BITS, repeated(ty, 0x80 >> count));
        let flipped = self.b.binary(Xor, BITS, shifted, sign);
        self.lanewise(PackedOp::Sub, ty, &[flipped, sign])
    }

    /// The low byte of a product of pairs is that of their low bytes.
    fn multiply_bytes(&mut self, a: Value, b: Value) -> Value {
        let (shorts, low_bytes) = (Type::I16, repeated(Type::I16, 0xff));
        let low = self.lanewise(PackedOp::Mul, shorts, &[a, b]);
        let low = self.b.imm(And, BITS, low, low_bytes);
        let lowered = self.lanewise(PackedOp::LShr(8), shorts, &[a]);
        let raised = self.b.imm(And, BITS, b, !low_bytes);
        let high = self.lanewise(PackedOp::Mul, shorts, &[lowered, raised]);
        self.b.binary(Or, BITS, low, high)
    }

    fn packed_select(&mut self, ty: Type, args: &[ir::Value]) -> Values {
        let [yes, no] = [args[1], args[2]].map(|arg| self.packed(arg));
        if !self.source.ty(args[0]).is_vector() {
            let truth = self.scalar(args[0]);
            let mask = self.spread(truth);
            return self
                .each(yes.len(), |this, part| this.b.select(BITS, mask, yes[part], no[part]));
        }
        let masks = match packed_comparison(self.source, args[0], ty) {
            Some(op) => {
                let [a, b] = [0, 1].map(|index| self.packed(self.source.args(args[0])[index]));
                self.each(a.len(), |this, part| this.packed_compare(op, ty, a[part], b[part]))
            }
            None => {
                let words = Type::I32.with_lanes(ty.lanes);
                let loose = self.cast(CastOp::SExt, self.source.ty(args[0]), words, args[0]);
                self.pack_all(ty, &loose)
            }
        };
        self.each(masks.len(), |this, part| {
            if this.target.has_neon() {
                // Its blend goes bit by bit.
                return this.b.pure(Op::Blend, BITS, &[masks[part], yes[part], no[part]]);
            }
            let taken = this.b.binary(And, BITS, masks[part], yes[part]);
            let left = this.b.and_not(BITS, masks[part], no[part]);
            this.b.binary(Or, BITS, taken, left)
        })
    }

    /// All ones where it holds. On x86 it is arithmetic, since AVX-512 compares only into mask registers.
    fn packed_compare(&mut self, op: CompareOp, ty: Type, a: Value, b: Value) -> Value {
        if self.target.has_neon() {
            return self.lanewise(PackedOp::Compare(op), ty, &[a, b]);
        }
        // `a` equals this where `a == b`, `a <= b` or `a >= b`.
        let (other, inverts) = match op {
            CompareOp::SLe => (self.lanewise(PackedOp::SMin, ty, &[a, b]), false),
            CompareOp::ULe => (self.lanewise(PackedOp::UMin, ty, &[a, b]), false),
            CompareOp::SLt => (self.lanewise(PackedOp::SMax, ty, &[a, b]), true),
            CompareOp::ULt => (self.lanewise(PackedOp::UMax, ty, &[a, b]), true),
            _ => (b, op == CompareOp::Ne),
        };
        let [zero, one] = [0, 1].map(|number| self.b.int(BITS, repeated(ty, number)));
        let difference = self.b.binary(Xor, BITS, a, other);
        let differs = self.lanewise(PackedOp::UMin, ty, &[difference, one]);
        self.lanewise(PackedOp::Sub, ty, &if inverts { [zero, differs] } else { [differs, one] })
    }

    /// The bytes of one part.
    fn packed_bytes(&self, ty: Type) -> u8 {
        (usize::from(ty.lanes) * ty.bytes() as usize / self.packed_count(ty)) as u8
    }

    fn packed_load(&mut self, ty: Type, pointer: ir::Value, effect: Effect) -> Values {
        let (pointer, bytes) = (self.scalar(pointer), self.packed_bytes(ty));
        let is_whole = bytes == self.b.register_bytes();
        let access = if is_whole { MemoryOp::Load } else { MemoryOp::LoadLow(bytes) };
        self.each(self.packed_count(ty), |this, part| {
            let start = this.b.address(pointer);
            let address = this.b.displace(start, part as i64 * i64::from(bytes));
            this.b.access(access, BITS, address, &[], effect)
        })
    }

    pub(super) fn packed_store(&mut self, pointer: Value, value: ir::Value) {
        let (parts, bytes) = (self.packed(value), self.packed_bytes(self.source.ty(value)));
        self.each(parts.len(), |this, part| {
            let start = this.b.address(pointer);
            let address = this.b.displace(start, part as i64 * i64::from(bytes));
            this.store_piece(address, parts[part], 0, bytes);
            parts[part]
        });
    }
}

/// The one instruction that gives the same as a few, and its operands.
fn idiom(func: &ir::Function, value: ir::Value) -> Option<(PackedOp, [ir::Value; 2])> {
    let operands = |op: BinaryOp, value: ir::Value| match func.args(value) {
        &[a, b] if func.op(value) == ir::Op::Binary(op) => Some([a, b]),
        _ => None,
    };
    let both_ways = |op, value| operands(op, value).into_iter().flat_map(|[a, b]| [[a, b], [b, a]]);

    // a + min(b, !a)
    for [a, added] in both_ways(Add, value) {
        for [b, room] in both_ways(UMin, added) {
            if operands(Xor, room)
                .is_some_and(|[x, ones]| x == a && func.as_signed(ones) == Some(-1))
            {
                return Some((PackedOp::AddSaturated, [a, b]));
            }
        }
    }
    // max(a, b) - b
    let [start, less] = operands(Sub, value)?;
    if let Some(operands) = both_ways(UMax, start).find(|&[_, b]| b == less) {
        return Some((PackedOp::SubSaturated, operands));
    }
    // (a | b) - ((a ^ b) >> 1)
    let (either, [differing, count]) = (operands(Or, start)?, operands(LShr, less)?);
    let is_average =
        func.as_const(count) == Some(1) && both_ways(Xor, differing).any(|it| it == either);
    is_average.then_some((PackedOp::Average, either))
}
