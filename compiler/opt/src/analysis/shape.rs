//! Shapes: how a value differs between neighbouring work-items.
//!
//! In each of three directions a value is `A * id + B` with a constant `A`, or varies in some other
//! way (Sampaio et al., "Divergence analysis with affine constraints"). The equation holds modulo
//! the width of the value's type, among the work-items that compute the value together.
//!
//! Sums, constant multiples and truncations keep such an equation. An extension does not, since the
//! narrow value may wrap between two lanes. `Index` is the exception: it promises that the value is far
//! from wrapping in the work-items that use it, and `MAX_INDEX_STRIDE` keeps their neighbours near.

use heddle_ir::{BinaryOp, CastOp, Function, Op, Type, Value};

/// An index with a larger stride might wrap within a work-group.
const MAX_INDEX_STRIDE: i64 = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `A` in each direction, or `None` where the value varies.
    pub strides: [Option<i64>; 3],
    /// The alignment: how many low bits are zero at the first lane of a vector.
    pub zeros: u8,
}

impl Shape {
    pub const UNIFORM: Self = Self { strides: [Some(0); 3], zeros: 0 };
    pub const DIVERGENT: Self = Self { strides: [None; 3], zeros: 0 };

    /// The shape of a work-item's coordinate in one direction.
    pub fn id(direction: usize, zeros: u8) -> Self {
        let mut shape = Self { zeros, ..Self::UNIFORM };
        shape.strides[direction] = Some(1);
        shape
    }

    pub fn is_uniform(self) -> bool {
        self.strides == [Some(0); 3]
    }

    /// Whether it has a stride in every direction, as uniform values do.
    pub fn is_affine(self) -> bool {
        self.strides.iter().all(Option::is_some)
    }

    /// The stride from lane to lane, when the directions are a tile's.
    pub fn lane(self) -> Option<i64> {
        self.strides[0]
    }

    /// The stride from row to row, when the directions are a tile's.
    pub fn row(self) -> Option<i64> {
        self.strides[1]
    }

    /// What holds for both.
    pub fn join(self, other: Self) -> Self {
        self.zip(other, |a, b| (a == b).then_some(a)).aligned(self.zeros.min(other.zeros))
    }

    fn zip(self, other: Self, combine: impl Fn(i64, i64) -> Option<i64>) -> Self {
        let strides = std::array::from_fn(|d| combine(self.strides[d]?, other.strides[d]?));
        Self { strides, zeros: 0 }
    }

    fn map(self, change: impl Fn(i64) -> Option<i64>) -> Self {
        Self { strides: self.strides.map(|stride| change(stride?)), ..self }
    }

    fn aligned(self, zeros: u8) -> Self {
        Self { zeros: if self.lane().is_some() { zeros.min(64) } else { 0 }, ..self }
    }

    /// The shape of any function of the two: uniform where both are.
    fn opaque(self, other: Self) -> Self {
        self.zip(other, |a, b| (a == 0 && b == 0).then_some(0))
    }

    fn scaled(self, ty: Type, factor: i64) -> Self {
        let zeros = self.zeros + factor.trailing_zeros() as u8;
        self.map(|stride| Some(ty.signed(stride.wrapping_mul(factor) as u64))).aligned(zeros)
    }

    /// The shape of an instruction that gives equal results for equal operands.
    pub fn of_inst(func: &Function, value: Value, shape: impl Fn(Value) -> Self) -> Self {
        let (ty, args) = (func.ty(value), func.args(value));
        let opaque = || args.iter().fold(Self::UNIFORM, |all, &arg| all.opaque(shape(arg)));
        let sum = |sign: i64| {
            let (a, b) = (shape(args[0]), shape(args[1]));
            a.zip(b, |a, b| Some(ty.signed(a.wrapping_add(b.wrapping_mul(sign)) as u64)))
                .aligned(a.zeros.min(b.zeros))
        };
        match func.op(value) {
            Op::PtrAdd | Op::Binary(BinaryOp::Add) => sum(1),
            Op::Binary(BinaryOp::Sub) => sum(-1),
            Op::Binary(op) => match (op, func.as_signed(args[1])) {
                (BinaryOp::Mul, Some(factor)) => shape(args[0]).scaled(ty, factor),
                (BinaryOp::Shl, Some(count)) => {
                    shape(args[0]).scaled(ty, 1 << (count as u32 % ty.bits()))
                }
                (BinaryOp::Xor, Some(-1)) if !ty.is_bool() => {
                    shape(args[0]).scaled(ty, -1).aligned(0)
                }
                (BinaryOp::Mul, _) => opaque().aligned(shape(args[0]).zeros + shape(args[1]).zeros),
                (BinaryOp::And, _) => {
                    opaque().aligned(shape(args[0]).zeros.max(shape(args[1]).zeros))
                }
                (BinaryOp::Shl, _) => opaque().aligned(shape(args[0]).zeros),
                _ => opaque(),
            },
            Op::Cast(CastOp::Trunc) => shape(args[0]).scaled(ty, 1),
            Op::Cast(CastOp::Index) => {
                let index = shape(args[0]);
                index.map(|s| (s.abs() <= MAX_INDEX_STRIDE).then_some(s)).aligned(index.zeros)
            }
            Op::Cast(CastOp::ZExt | CastOp::SExt) => opaque().aligned(shape(args[0]).zeros),
            Op::Cast(CastOp::Bitcast) if !ty.is_float() && !func.ty(args[0]).is_float() => {
                shape(args[0])
            }
            Op::Select => {
                let (condition, either) = (shape(args[0]), shape(args[1]).join(shape(args[2])));
                // In a direction along which the choice is the same, so is the stride.
                condition.zip(either, |c, stride| (c == 0).then_some(stride)).aligned(either.zeros)
            }
            _ => opaque(),
        }
    }

    /// The shape of a value that stands in no block, other than a private address.
    pub fn of_floating(func: &Function, value: Value) -> Self {
        Self::UNIFORM.aligned(func.as_const(value).map_or(0, |bits| bits.trailing_zeros() as u8))
    }
}
