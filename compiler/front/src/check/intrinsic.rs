//! Functions that no library text can define: `as_TYPE`, `printf`, `to_global` and its like, and the
//! `__builtin_` and `__ir_` names.

use heddle_ir::abi::fence;
use heddle_ir::{AtomicOp, BinaryOp, CastOp, Op, Query, Space, SubGroupOp, UnaryOp};

use super::Checker;
use crate::ast::{ExprId, ExprKind};
use crate::context::Result;
use crate::source::Pos;
use crate::token::Symbol;
use crate::types::{Num, Qualified, Type};

const SPACE_QUERIES: [&str; 4] = ["to_global", "to_local", "to_private", "get_fence"];

/// What a `__builtin_` function does.
#[derive(Clone, Copy)]
enum Gnu {
    /// On operands of the first type, with a result of the second.
    Operation(Op, Num, Num),
    Constant(Num, u64),
    /// Gives its first argument; the others are hints.
    Identity,
    /// Is only a hint.
    Nothing,
    IsConstant,
    Shuffle,
}

/// Takes a name without its `__builtin_`.
fn gnu(name: &str) -> Option<Gnu> {
    let counting = [("popcount", UnaryOp::Popcount), ("clz", UnaryOp::Clz), ("ctz", UnaryOp::Ctz)];
    for (stem, op) in counting {
        match name.strip_prefix(stem) {
            Some("") => return Some(Gnu::Operation(Op::Unary(op), Num::UInt, Num::Int)),
            Some("l" | "ll") => return Some(Gnu::Operation(Op::Unary(op), Num::ULong, Num::Int)),
            _ => {}
        }
    }
    for (stem, op) in
        [("bswap", Op::Unary(UnaryOp::Bswap)), ("rotateleft", Op::Binary(BinaryOp::Rotl))]
    {
        let num = match name.strip_prefix(stem) {
            Some("16") => Num::UShort,
            Some("32") => Num::UInt,
            Some("64") => Num::ULong,
            _ => continue,
        };
        return Some(Gnu::Operation(op, num, num));
    }
    Some(match name {
        "inff" | "huge_valf" => Gnu::Constant(Num::Float, f32::INFINITY.to_bits().into()),
        "inf" | "huge_val" => Gnu::Constant(Num::Double, f64::INFINITY.to_bits()),
        "nanf" => Gnu::Constant(Num::Float, 0x7fc0_0000),
        "nan" => Gnu::Constant(Num::Double, 0x7ff8 << 48),
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Gnu::Identity,
        "unreachable" | "assume" | "prefetch" => Gnu::Nothing,
        "constant_p" => Gnu::IsConstant,
        "shufflevector" => Gnu::Shuffle,
        _ => {
            let (stem, num) =
                name.strip_suffix('f').map_or((name, Num::Double), |stem| (stem, Num::Float));
            let op = match stem {
                "fabs" | "sqrt" | "floor" | "ceil" | "rint" => Op::Unary(UnaryOp::from_name(stem)?),
                "trunc" => Op::Unary(UnaryOp::FTrunc),
                "fma" => Op::Fma,
                _ => return None,
            };
            Gnu::Operation(op, num, num)
        }
    })
}

pub fn is_gnu_builtin(name: &str) -> bool {
    name.strip_prefix("__builtin_").and_then(gnu).is_some()
}

fn arity(op: Op) -> usize {
    match op {
        Op::Unary(_) => 1,
        Op::Binary(_) => 2,
        _ => 3,
    }
}

impl Checker<'_> {
    pub(super) fn is_intrinsic(&self, name: Symbol) -> bool {
        let name = self.name(name);
        name == "printf"
            || (SPACE_QUERIES.contains(&name) && self.has("__opencl_c_generic_address_space"))
            || name.strip_prefix("as_").and_then(Type::from_name).is_some()
            || is_gnu_builtin(name)
            || (self.in_library && name.starts_with("__ir_"))
    }

    /// The arguments are values.
    pub(super) fn intrinsic(&mut self, name: Symbol, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let text = self.context.names.shared(name);
        let call = if let Some(ty) = text.strip_prefix("as_").and_then(Type::from_name) {
            (args.len() == 1).then(|| self.reinterpret(args[0], ty, pos)).transpose()?
        } else if let Some(builtin) = text.strip_prefix("__builtin_").and_then(gnu) {
            self.gnu_builtin(builtin, args, pos)?
        } else if let Some(operation) = text.strip_prefix("__ir_") {
            self.ir_operation(operation, args, pos)
        } else if &*text == "printf" {
            self.printf(args, pos)?
        } else {
            self.space_query(&text, args, pos)?
        };
        call.ok_or_else(|| self.bad_call("matches no overload", name, args, pos))
    }

    /// One of the [`SPACE_QUERIES`].
    fn space_query(&mut self, name: &str, args: &[ExprId], pos: Pos) -> Result<Option<ExprId>> {
        let &[pointer] = args else { return Ok(None) };
        let Some(pointee) = self.unit.types.pointee(self.ty(pointer)) else { return Ok(None) };
        self.asks_space = true;
        let generic = self.pointer_to(pointee.in_space(Space::Generic));
        let var = self.temporary(generic.into(), pos);
        let (target, again) = (self.variable(var, pos), self.variable(var, pos));
        let pointer = self.assign(target, pointer, pos)?;
        let space = name.strip_prefix("to_").and_then(Space::from_name);
        let (yes, no) = match space {
            Some(space) => {
                let ty = self.pointer_to(pointee.in_space(space));
                (self.cast(again, ty, pos)?, self.constant(ty, 0, pos))
            }
            None => [fence::LOCAL, fence::GLOBAL]
                .map(|flag| self.constant(Type::UINT, flag.into(), pos))
                .into(),
        };
        let within =
            self.node(ExprKind::InSpace(pointer, space.unwrap_or(Space::Local)), Type::INT, pos);
        self.conditional(within, yes, no, pos).map(Some)
    }

    fn printf(&mut self, args: &[ExprId], pos: Pos) -> Result<Option<ExprId>> {
        let Some((&format, rest)) = args.split_first() else { return Ok(None) };
        let text = self.pointer_to(Qualified::from(Type::Num(Num::Char)).in_space(Space::Constant));
        let mut values = vec![self.convert(format, text)?];
        for &arg in rest {
            let cell = match self.ty(arg) {
                ty @ Type::Pointer(_) => ty,
                ty => match ty.element() {
                    Some(num) => {
                        Type::of(if num.is_integer() { Num::Long } else { Num::Double }, ty.lanes())
                    }
                    None => {
                        return Err(self.type_error(self.pos(arg), "printf cannot print {}", ty));
                    }
                },
            };
            values.push(self.coerce(arg, cell));
        }
        Ok(Some(self.node(ExprKind::Printf(values.into()), Type::INT, pos)))
    }

    fn gnu_builtin(&mut self, builtin: Gnu, args: &[ExprId], pos: Pos) -> Result<Option<ExprId>> {
        Ok(Some(match (builtin, args) {
            (Gnu::Operation(op, operand, result), _) if args.len() == arity(op) => {
                let ty = Type::Num(operand);
                let args = args.iter().map(|&arg| self.convert(arg, ty)).collect::<Result<_>>()?;
                let value = self.node(ExprKind::Intrinsic(op, args), ty, pos);
                self.coerce(value, Type::Num(result))
            }
            (Gnu::Constant(num, bits), [] | [_]) => self.constant(Type::Num(num), bits, pos),
            (Gnu::Identity, &[value, ref hints @ ..]) => {
                hints.iter().try_fold(value, |value, &hint| {
                    match self.unit.exprs[hint].foldable {
                        true => Ok(value),
                        false => self.comma(hint, value, pos),
                    }
                })?
            }
            (Gnu::Nothing, _) => {
                let zero = self.constant(Type::INT, 0, pos);
                self.coerce(zero, Type::Void)
            }
            (Gnu::IsConstant, &[value]) => {
                let known = crate::lower::evaluate(&self.unit, value).is_some();
                self.constant(Type::INT, known.into(), pos)
            }
            (Gnu::Shuffle, &[a, b, ref indices @ ..]) => {
                return self.shuffle_vector(a, b, indices, pos);
            }
            _ => return Ok(None),
        }))
    }

    fn shuffle_vector(
        &mut self,
        a: ExprId,
        b: ExprId,
        indices: &[ExprId],
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let ty = self.ty(a);
        let count = u8::try_from(indices.len())
            .ok()
            .filter(|count| crate::types::VECTOR_WIDTHS.contains(count));
        let (Type::Vector(num, lanes), Some(count), true) = (ty, count, ty == self.ty(b)) else {
            return Ok(None);
        };
        let vars = [(); 2].map(|()| self.temporary(ty.into(), pos));
        let mut parts = Vec::new();
        for &index in indices {
            let index = self.integer(index, "an index of a shuffle")?.max(0);
            let Some(&var) = vars.get((index / i128::from(lanes)) as usize) else {
                return Ok(None);
            };
            let source = self.variable(var, pos);
            parts.push(self.swizzle(
                source,
                [(index % i128::from(lanes)) as u8].into_iter().collect(),
                pos,
            ));
        }
        let mut result = self.vector(Type::Vector(num, count), &parts, false, pos)?;
        for (var, value) in vars.into_iter().zip([a, b]).rev() {
            let target = self.variable(var, pos);
            let saved = self.assign(target, value, pos)?;
            result = self.comma(saved, result, pos)?;
        }
        Ok(Some(result))
    }

    /// The intrinsics that `heddle_builtins` documents.
    fn ir_operation(&mut self, name: &str, args: &[ExprId], pos: Pos) -> Option<ExprId> {
        let first = args.first().map(|&arg| self.ty(arg));
        let (op, ty, args) = if let Some(name) = name.strip_prefix("query_") {
            let dimension = self.try_integer(*args.first()?)? as u8;
            (Op::Query(Query::from_name(name)?, dimension), Type::SIZE, &[][..])
        } else if let Some(name) = name.strip_prefix("atomic_") {
            (Op::Atomic(AtomicOp::from_name(name)?), self.unit.types.pointee(first?)?.ty, args)
        } else {
            let (op, ty) = match name {
                "image" => {
                    let descriptor =
                        self.pointer_to(Qualified::from(Type::Void).in_space(Space::Constant));
                    return Some(self.node(ExprKind::Reinterpret(*args.first()?), descriptor, pos));
                }
                "sampler" => {
                    return Some(self.node(ExprKind::Reinterpret(*args.first()?), Type::UINT, pos));
                }
                "select" => (Op::Select, self.ty(*args.get(1)?)),
                "fma" => (Op::Fma, first?),
                "mad" => (Op::Mad, first?),
                "fromhalf" => (Op::Cast(CastOp::FromHalf), Type::Num(Num::Float)),
                "tohalf" => (Op::Cast(CastOp::ToHalf), Type::Num(Num::UShort)),
                "barrier" => (Op::Barrier, Type::Void),
                "fence" => (Op::Fence, Type::Void),
                "sub_group_barrier" => (Op::SubGroup(SubGroupOp::Barrier), Type::Void),
                "sub_group_shuffle" => (Op::SubGroup(SubGroupOp::Shuffle), Type::UINT),
                "sub_group_ballot" => (Op::SubGroup(SubGroupOp::Ballot), Type::UINT),
                _ => (
                    UnaryOp::from_name(name)
                        .map(Op::Unary)
                        .or(BinaryOp::from_name(name).map(Op::Binary))?,
                    first?,
                ),
            };
            (op, ty, args)
        };
        let scalars = args.iter().all(|&arg| self.ty(arg).is_scalar());
        scalars.then(|| self.node(ExprKind::Intrinsic(op, args.into()), ty, pos))
    }
}
