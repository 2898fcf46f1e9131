//! Functions that no library text can define: `as_TYPE`, `printf`, `to_global` and its like, and the
//! `__ir_` names. Calls of [`gnu`] functions come through here too.

use heddle_ir::abi::fence;
use heddle_ir::{Annotation, AtomicOp, BinaryOp, CastOp, Op, Query, Space, SubGroupOp, UnaryOp};

use super::Checker;
use super::gnu::{self, is_gnu_builtin};
use crate::ast::{ExprId, ExprKind};
use crate::context::Result;
use crate::source::Pos;
use crate::token::Symbol;
use crate::types::{Num, Qualified, Type};

const SPACE_QUERIES: [&str; 4] = ["to_global", "to_local", "to_private", "get_fence"];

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
        } else if let Some(builtin) = text.strip_prefix(gnu::PREFIX) {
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
        self.check_format(format, rest);
        Ok(Some(self.node(ExprKind::Printf(values.into()), Type::INT, pos)))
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
                "scope" => return Some(self.marker(Annotation::Scope, args, Type::Void, pos)),
                "order" => return Some(self.marker(Annotation::Order, args, Type::Void, pos)),
                "stated_fence" => {
                    return Some(self.marker(Annotation::Fence, args, Type::Void, pos));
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
