//! Turns integer division by a constant, or by a value that all lanes share, into multiplication.
//!
//! The method is Granlund and Montgomery's, "Division by invariant integers using multiplication".
//! Their multipliers are exact for every dividend, so nothing is assumed of ranges. A shared divisor
//! of zero is first made one, as the IR defines.
//!
//! Other divisions of 64-bit lanes get a test for whether 32 bits will do. Keeps: reducibility.

use heddle_ir::BinaryOp::{self, *};
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{Builder, CastOp, Edge, Function, Op, Type, UnaryOp, Value};

/// Tells whether it replaced any division.
pub fn run(func: &mut Function) -> bool {
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| {
        let Op::Binary(op @ (SDiv | UDiv | SRem | URem)) = b.func.op(value) else {
            return Rewrite::Keep;
        };
        let (a, divisor) = (b.func.args(value)[0], b.func.args(value)[1]);
        divide(b, op, a, divisor).map_or(Rewrite::Keep, Rewrite::Replace)
    })
}

fn divide(b: &mut Builder, op: BinaryOp, a: Value, divisor: Value) -> Option<Value> {
    let (ty, signed) = (b.ty(a), matches!(op, SDiv | SRem));
    let (quotient, divisor) = match b.func.as_const(divisor) {
        Some(bits) if ty.bits() < 32 || bits == 0 => return None,
        Some(bits) if signed => (signed_by_constant(b, a, ty.signed(bits)), divisor),
        Some(bits) => (unsigned_by_constant(b, a, bits), divisor),
        None if b.func.op(divisor) == Op::Splat && ty.bits() == 32 => {
            let shared = b.func.args(divisor)[0];
            let (zero, one) =
                (b.compare_imm(heddle_ir::CompareOp::Eq, shared, 0), b.int(Type::I32, 1));
            let shared = b.select(zero, one, shared);
            let divisor = b.splat(shared, ty.lanes);
            let quotient = if signed {
                signed_by_shared(b, a, shared, divisor)
            } else {
                unsigned_by_shared(b, a, shared)
            };
            (quotient, divisor)
        }
        None if ty.bits() == 64 && ty.is_vector() => return Some(long_lanes(b, op, a, divisor)),
        None => return None,
    };
    if matches!(op, SDiv | UDiv) {
        return Some(quotient);
    }
    let product = b.binary(Mul, quotient, divisor);
    Some(b.binary(Sub, a, product))
}

/// Sizes and indices seldom need 64 bits, and only fewer can be divided in vectors.
fn long_lanes(b: &mut Builder, op: BinaryOp, a: Value, divisor: Value) -> Value {
    let [short, long, after] = [(); 3].map(|()| b.func.add_block());
    let either = b.binary(BinaryOp::Or, a, divisor);
    let excess = b.binary_imm(LShr, either, 31);
    let fits = b.compare_imm(heddle_ir::CompareOp::Eq, excess, 0);
    let all_fit = b.inst(Op::All, Type::I1, &[fits]);
    b.branch(all_fit, short, long);

    b.block = short;
    let [x, y] = [a, divisor].map(|value| b.cast(CastOp::Trunc, Type::I32, value));
    let result = b.binary(if matches!(op, SDiv | UDiv) { SDiv } else { SRem }, x, y);
    let result = b.cast(CastOp::ZExt, Type::I64, result);
    b.jump(Edge::new(after, &[result]));

    b.block = long;
    let result = b.binary(op, a, divisor);
    b.jump(Edge::new(after, &[result]));
    b.block = after;
    b.func.add_param(after, b.ty(a))
}

fn unsigned_by_constant(b: &mut Builder, a: Value, divisor: u64) -> Value {
    let (bits, log) = (b.ty(a).bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return b.binary_imm(LShr, a, log.into());
    }
    let (power, divisor) = (1_u128 << (bits + log), u128::from(divisor));
    if divisor - power % divisor <= 1 << log {
        let high = b.binary_imm(UMulHi, a, (power / divisor + 1) as i64);
        return b.binary_imm(LShr, high, log.into());
    }
    // The multiplier has one bit too many, so the top one is added by hand.
    let multiplier = (((2_u128 << log) - divisor) << bits) / divisor + 1;
    let [multiplier, one, log] = [multiplier as i64, 1, log.into()].map(|n| b.int(b.ty(a), n));
    with_long_multiplier(b, a, multiplier, one, log)
}

fn with_long_multiplier(
    b: &mut Builder,
    a: Value,
    low: Value,
    first: Value,
    second: Value,
) -> Value {
    let high = b.binary(UMulHi, a, low);
    let rest = b.binary(Sub, a, high);
    let half = b.binary(LShr, rest, first);
    let sum = b.binary(Add, high, half);
    b.binary(LShr, sum, second)
}

fn signed_by_constant(b: &mut Builder, a: Value, divisor: i64) -> Value {
    let (bits, magnitude) = (b.ty(a).bits(), divisor.unsigned_abs());
    let sign = b.binary_imm(AShr, a, (bits - 1).into());
    let log = magnitude.ilog2();
    let quotient = if magnitude.is_power_of_two() {
        let bias = b.binary_imm(And, sign, (magnitude - 1) as i64);
        let biased = b.binary(Add, a, bias);
        b.binary_imm(AShr, biased, log.into())
    } else {
        let multiplier = (1_u128 << (bits + log)) / u128::from(magnitude) + 1;
        let high = b.binary_imm(SMulHi, a, multiplier as i64);
        let sum = b.binary(Add, high, a);
        let floor = b.binary_imm(AShr, sum, log.into());
        b.binary(Sub, floor, sign)
    };
    b.binary_imm(Mul, quotient, divisor.signum())
}

/// The scalar steps depend on the divisor alone, so they leave any loop in which it is invariant.
fn unsigned_by_shared(b: &mut Builder, a: Value, divisor: Value) -> Value {
    let below = b.binary_imm(Add, divisor, -1);
    let (zeros, bits) = (b.unary(UnaryOp::Clz, below), b.int(Type::I32, 32));
    let log = b.binary(Sub, bits, zeros);
    let [wide, wide_log] = [divisor, log].map(|value| b.cast(CastOp::ZExt, Type::I64, value));
    let one = b.int(Type::I64, 1);
    let power = b.binary(Shl, one, wide_log);
    let excess = b.binary(Sub, power, wide);
    let scaled = b.binary_imm(Shl, excess, 32);
    let ratio = b.binary(UDiv, scaled, wide);
    let ratio = b.cast(CastOp::Trunc, Type::I32, ratio);
    let multiplier = b.binary_imm(Add, ratio, 1);
    let first = b.binary_imm(UMin, log, 1);
    let second = b.binary(Sub, log, first);
    let lanes = b.ty(a).lanes;
    let [multiplier, first, second] = [multiplier, first, second].map(|n| b.splat(n, lanes));
    with_long_multiplier(b, a, multiplier, first, second)
}

fn signed_by_shared(b: &mut Builder, a: Value, divisor: Value, splat: Value) -> Value {
    let [top, bottom] = [a, divisor].map(|value| b.unary(UnaryOp::Abs, value));
    let magnitude = unsigned_by_shared(b, top, bottom);
    let signs = b.binary(Xor, a, splat);
    let sign = b.binary_imm(AShr, signs, 31);
    let flipped = b.binary(Xor, magnitude, sign);
    b.binary(Sub, flipped, sign)
}
