//! The types that each operation takes and gives.

use smallvec::SmallVec;

use super::{Checked, is_value, require};
use crate::abi::SUB_GROUP_SIZES;
use crate::edit::variables::birth;
use crate::{
    Annotation, AtomicOp, BinaryOp, CastOp, CompareOp, Function, Op, Scalar, Space, SubGroupOp,
    Type, UnaryOp, Value,
};

/// Checks that the values have exactly these types.
pub(super) fn values(
    func: &Function,
    values: &[Value],
    wanted: impl IntoIterator<Item = Type>,
) -> Checked {
    let found: SmallVec<[Type; 8]> = values.iter().map(|&value| func.ty(value)).collect();
    let wanted: SmallVec<[Type; 8]> = wanted.into_iter().collect();
    require!(found == wanted, "expected ({}), found ({})", names(&wanted), names(&found));
    Ok(())
}

fn names(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

pub(super) fn floating(func: &Function, value: Value) -> Checked {
    let (op, ty) = (func.op(value), func.ty(value));
    let fits = is_value(ty)
        && match op {
            Op::Const(bits) => bits <= ty.ones(),
            Op::ConstLanes(list) => {
                let lanes = &func.lanes[list];
                lanes.len() == ty.lanes.into() && lanes.iter().all(|&bits| bits <= ty.ones())
            }
            Op::Global(_) => is_address(ty),
            Op::Slot(_) => ty == Type::ptr(Space::Private),
            _ => true,
        };
    require!(fits, "the operand {op:?} cannot have type {ty}");
    Ok(())
}

fn is_number(ty: Type) -> bool {
    ty.is_int() && !ty.is_bool()
}

fn is_word(ty: Type) -> bool {
    matches!(ty.scalar, Scalar::I32 | Scalar::I64)
}

fn is_address(ty: Type) -> bool {
    ty.is_ptr() && !ty.is_vector()
}

fn is_storable(ty: Type) -> bool {
    ty.bits() >= 8
}

fn mask_of(ty: Type) -> Type {
    Type::I1.with_lanes(ty.lanes)
}

pub(super) fn inst(func: &Function, value: Value) -> Checked {
    let inst = &func.values[value];
    let ty = inst.ty;
    let args: SmallVec<[Type; 8]> = inst.args.iter().map(|&arg| func.ty(arg)).collect();
    let fits = match inst.op {
        Op::Result(index) => {
            matches!(inst.args[..], [producer] if result(func, producer, index, ty))
        }
        Op::Birth => ty == Type::VOID && args.len() == 1 && birth(func, value).is_some(),
        op => super::operation(func, op, ty, &args),
    };
    require!(ty.is_valid() && fits, "this operation cannot take ({}) and give {ty}", names(&args));
    Ok(())
}

fn result(func: &Function, producer: Value, index: u16, ty: Type) -> bool {
    match (func.op(producer), func.args(producer)) {
        (Op::Call(_), _) => is_value(ty),
        (Op::Gather { fields, element, .. }, &[_, indices, _]) => {
            index < fields.into() && ty == Type { scalar: element, lanes: func.ty(indices).lanes }
        }
        _ => false,
    }
}

pub(super) fn fits(func: &Function, op: Op, ty: Type, args: &[Type]) -> bool {
    let void = ty == Type::VOID;
    match (op, args) {
        (Op::Unary(op), &[a]) => a == ty && unary(op, ty),
        (Op::Binary(op), &[a, b]) => a == ty && b == ty && binary(op, ty),
        (Op::Compare(op), &[a, b]) => a == b && ty == mask_of(a) && compare(op, a),
        (Op::Cast(op), &[a]) => a.lanes == ty.lanes && cast(op, a.lane(), ty.lane()),
        (Op::Fma | Op::Mad, _) => ty.is_float() && args == [ty; 3],
        (Op::Select, &[condition, a, b]) => {
            (condition == Type::I1 || condition == mask_of(ty)) && a == ty && b == ty
        }
        (Op::PtrAdd, _) => ty.is_ptr() && args == [ty, Type::I64.with_lanes(ty.lanes)],
        (Op::Load(access), &[address]) => {
            is_address(address) && is_storable(ty) && access.align.is_power_of_two()
        }
        (Op::Store(access), &[address, value]) => {
            void && is_address(address) && is_storable(value) && access.align.is_power_of_two()
        }
        (Op::Atomic(op), &[address, ref values @ ..]) => {
            is_address(address) && atomic(op, ty, values)
        }
        (Op::Fence | Op::Yield, []) | (Op::Call(_), _) => void,
        (Op::Barrier | Op::SubGroup(SubGroupOp::Barrier), [Type::I32]) => void,
        (Op::SubGroup(SubGroupOp::Ballot), [Type::I1])
        | (Op::SubGroup(SubGroupOp::Shuffle), [Type::I32, Type::I32]) => ty == Type::I32,
        (Op::Annotation(Annotation::Scope | Annotation::Order | Annotation::Stop), _) => {
            void && args == [Type::I32]
        }
        (Op::Annotation(Annotation::Fence), _) => void && args == [Type::I32; 3],
        (Op::Annotation(Annotation::Subscript), _) => {
            void && args.len() == 3 && args[0].is_ptr() && args[1..] == [Type::I64; 2]
        }
        (Op::Annotation(kind), _) => !kind.ends_statement() || args.first() == Some(&Type::I1),
        (Op::Query(_, dim), []) => dim < 3 && ty == Type::I64,
        (Op::Printf, &[format, cells, Type::I32]) => {
            is_address(format) && is_address(cells) && ty == Type::I32
        }
        (Op::Uninitialized(_), []) => ty == Type::I64,
        (Op::Get(var), []) => is_value(ty) && func.vars.get(var) == Some(&ty),
        (Op::Set(var), [value]) => void && func.vars.get(var) == Some(value),
        _ => fits_group(func, op, ty, args),
    }
}

/// For the operations that only group functions have.
fn fits_group(func: &Function, op: Op, ty: Type, args: &[Type]) -> bool {
    let void = ty == Type::VOID;
    let indexed =
        |base, indices, mask| is_address(base) && is_word(indices) && mask == mask_of(indices);
    match (op, args) {
        (Op::Splat, &[a]) => ty.is_vector() && a == ty.lane(),
        (Op::Extract(lane), &[a]) => a.is_vector() && lane < a.lanes && ty == a.lane(),
        (Op::Insert(lane), _) => ty.is_vector() && lane < ty.lanes && args == [ty, ty.lane()],
        (Op::Shuffle(pattern), _) => {
            let (pattern, lanes) = (&func.lanes[pattern], u64::from(ty.lanes));
            let picks =
                pattern.len() as u64 == lanes && pattern.iter().all(|&pick| pick < 2 * lanes);
            picks && ty.is_vector() && !ty.is_bool() && args == [ty, ty]
        }
        (Op::Permute(run), _) => {
            let has_whole_runs = SUB_GROUP_SIZES.contains(&run) && ty.lanes.is_multiple_of(run);
            has_whole_runs && ty.lane() == Type::I32 && args == [ty, ty]
        }
        (Op::Any | Op::All, &[mask]) => mask.is_bool() && ty == Type::I1,
        (Op::MaskBits, &[mask]) => mask.is_bool() && ty == Type::I64,
        (Op::MaskedLoad, &[address, mask]) => {
            is_address(address) && is_storable(ty) && mask == mask_of(ty)
        }
        (Op::MaskedStore, &[address, value, mask]) => {
            void && is_address(address) && is_storable(value) && mask == mask_of(value)
        }
        (Op::Gather { fields, element, .. }, &[base, indices, mask]) => {
            void && indexed(base, indices, mask) && fields > 0 && is_storable(Type::of(element))
        }
        (Op::Scatter { .. }, &[base, indices, mask, first, ref others @ ..]) => {
            let fields = first.lanes == mask.lanes && others.iter().all(|&other| other == first);
            void && indexed(base, indices, mask) && is_storable(first) && fields
        }
        (Op::Stop, &[address]) => ty == Type::I64 && is_address(address),
        (Op::Prefetch, &[address]) => void && is_address(address),
        (Op::CallHost, &[Type::I64, ref values @ ..]) => {
            let is_register = |&ty: &Type| !ty.is_vector() && !ty.is_float();
            ty == Type::I64 && values.len() <= 6 && values.iter().all(is_register)
        }
        _ => false,
    }
}

fn unary(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp::*;
    if matches!(op, Abs | Clz | Ctz | Popcount | Bswap) { is_number(ty) } else { ty.is_float() }
}

fn binary(op: BinaryOp, ty: Type) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => ty.is_int(),
        _ if op.is_float() => ty.is_float(),
        _ => is_number(ty),
    }
}

fn compare(op: CompareOp, ty: Type) -> bool {
    use CompareOp::*;
    if matches!(op, FEq | FNe | FLt | FLe) { ty.is_float() } else { is_number(ty) || ty.is_ptr() }
}

fn cast(op: CastOp, from: Type, to: Type) -> bool {
    match op {
        CastOp::Trunc => is_number(from) && is_number(to) && to.bits() < from.bits(),
        CastOp::ZExt | CastOp::SExt => from.is_int() && to.is_int() && to.bits() > from.bits(),
        CastOp::Index => (from, to) == (Type::I32, Type::I64),
        CastOp::FConvert => from.is_float() && to.is_float() && from != to,
        CastOp::SToF | CastOp::UToF => is_word(from) && to.is_float(),
        CastOp::FToS | CastOp::FToU => from.is_float() && is_word(to),
        CastOp::FromHalf => (from, to) == (Type::I16, Type::F32),
        CastOp::ToHalf => (from, to) == (Type::F32, Type::I16),
        CastOp::Bitcast => from.bits() == to.bits(),
    }
}

fn atomic(op: AtomicOp, ty: Type, values: &[Type]) -> bool {
    let count = match op {
        AtomicOp::Load => 0,
        AtomicOp::CompareExchange => 2,
        _ => 1,
    };
    let fits = if op.is_float() { ty.is_float() } else { is_word(ty) };
    fits && !ty.is_vector() && values == &[ty; 2][..count]
}
