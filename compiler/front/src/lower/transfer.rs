//! `memcpy`, `memmove` and `memset`, as loads and stores at any alignment.

use heddle_ir::{Access, BinaryOp, CastOp, CompareOp, Edge, Op, Space, Type, Value};

use super::Lowerer;
use super::memory::UNROLLED_LEAVES;
use crate::ast::{Transfer, TransferKind};

const UNALIGNED: Access = Access::aligned(1);

/// Where the scalars that are stored come from.
#[derive(Clone, Copy)]
enum Origin {
    Address(Value),
    Pattern(Value),
}

impl Lowerer<'_> {
    /// Gives the destination.
    pub(super) fn transfer(&mut self, Transfer { kind, to, from, size, unit }: Transfer) -> Value {
        let (result, from, size) = (self.scalar(to), self.scalar(from), self.scalar(size));
        let to = self.untagged(result);
        let origin = match kind {
            TransferKind::Fill => Origin::Pattern(self.repeated(from, unit)),
            _ => Origin::Address(self.untagged(from)),
        };
        let step = u64::from(unit.bytes());
        // Padding is copied too, although nothing may have written it.
        self.copying_padding = kind != TransferKind::Fill;
        match self.func.as_const(size) {
            Some(bytes) if bytes / step <= UNROLLED_LEAVES => {
                // Every load comes before any store, so the two ranges may overlap.
                let mut loaded = Vec::new();
                for index in 0..bytes / step {
                    let offset = self.func.constant(Type::I64, index * step);
                    loaded.push((offset, self.fetch(origin, offset, unit)));
                }
                for (offset, value) in loaded {
                    self.put(to, offset, value);
                }
            }
            _ => {
                let backward = match (kind, origin) {
                    (TransferKind::Move, Origin::Address(from)) => self.lies_below(from, to),
                    _ => self.func.constant(Type::I1, 0),
                };
                self.transfer_loop(to, origin, size, unit, backward);
            }
        }
        self.copying_padding = false;
        result
    }

    /// A scalar with this value in each of its bytes.
    fn repeated(&mut self, byte: Value, unit: Type) -> Value {
        let wide = self.resize(Type::int(unit.bits()), false, byte);
        let ones = 0x0101_0101_0101_0101 >> (64 - unit.bits());
        let bits = self.binary_imm(BinaryOp::Mul, wide, ones);
        self.cast(CastOp::Bitcast, unit, bits)
    }

    /// An `i1` that holds if `a` is the lower address. It may be false for different objects.
    fn lies_below(&mut self, a: Value, b: Value) -> Value {
        let ty = self.func.ty(b);
        let spaces = [self.func.ty(a).space(), ty.space()];
        let is_apart =
            spaces.contains(&Some(Space::Private)) || spaces.contains(&Some(Space::Local));
        if is_apart && spaces[0] != spaces[1] && !spaces.contains(&Some(Space::Generic)) {
            return self.func.constant(Type::I1, 0);
        }
        let a = self.cast(CastOp::Bitcast, ty, a);
        self.compare(CompareOp::ULt, a, b)
    }

    fn transfer_loop(
        &mut self,
        to: Value,
        origin: Origin,
        size: Value,
        unit: Type,
        backward: Value,
    ) {
        let step = u64::from(unit.bytes());
        let count = self.binary_imm(BinaryOp::LShr, size, step.ilog2().into());
        let last = self.binary_imm(BinaryOp::Sub, count, 1);
        let [header, body, done] = [(); 3].map(|()| self.func.add_block());
        let (trip, zero) =
            (self.func.add_param(header, Type::I64), self.func.constant(Type::I64, 0));
        self.jump(Edge::new(header, &[zero]));
        self.enter(header);
        let more = self.compare(CompareOp::ULt, trip, count);
        self.branch(more, body, done);

        self.enter(body);
        let from_the_end = self.binary(BinaryOp::Sub, last, trip);
        let index = self.inst(Op::Select, Type::I64, &[backward, from_the_end, trip]);
        let offset = self.binary_imm(BinaryOp::Mul, index, step);
        let value = self.fetch(origin, offset, unit);
        self.put(to, offset, value);
        let next = self.binary_imm(BinaryOp::Add, trip, 1);
        self.jump(Edge::new(header, &[next]));
        self.enter(done);
    }

    fn fetch(&mut self, origin: Origin, offset: Value, unit: Type) -> Value {
        match origin {
            Origin::Pattern(value) => value,
            Origin::Address(start) => {
                let address = self.ptr_add(start, offset);
                self.inst(Op::Load(UNALIGNED), unit, &[address])
            }
        }
    }

    fn put(&mut self, start: Value, offset: Value, value: Value) {
        let address = self.ptr_add(start, offset);
        self.inst(Op::Store(UNALIGNED), Type::VOID, &[address, value]);
    }
}
