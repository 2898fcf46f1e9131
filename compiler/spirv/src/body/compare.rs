//! Relational and logical instructions.

use heddle_ir::{self as ir, Args, BinaryOp, CompareOp, Value};
use spirv::Op;

use super::{Body, Operation};
use crate::{Checked, require, unsupported};

/// A comparison, whether its operands are swapped, and whether its result is negated.
pub(super) fn relation(op: Op) -> Option<(CompareOp, bool, bool)> {
    use CompareOp::*;
    Some(match op {
        Op::IEqual | Op::PtrEqual => (Eq, false, false),
        Op::INotEqual | Op::PtrNotEqual => (Ne, false, false),
        Op::ULessThan | Op::UGreaterThan => (ULt, op == Op::UGreaterThan, false),
        Op::SLessThan | Op::SGreaterThan => (SLt, op == Op::SGreaterThan, false),
        Op::ULessThanEqual | Op::UGreaterThanEqual => (ULe, op == Op::UGreaterThanEqual, false),
        Op::SLessThanEqual | Op::SGreaterThanEqual => (SLe, op == Op::SGreaterThanEqual, false),
        Op::FOrdEqual => (FEq, false, false),
        Op::FUnordNotEqual => (FNe, false, false),
        Op::FOrdLessThan | Op::FOrdGreaterThan => (FLt, op == Op::FOrdGreaterThan, false),
        Op::FOrdLessThanEqual => (FLe, false, false),
        Op::FOrdGreaterThanEqual => (FLe, true, false),
        Op::FUnordLessThan | Op::FUnordGreaterThan => (FLe, op == Op::FUnordLessThan, true),
        Op::FUnordLessThanEqual => (FLt, true, true),
        Op::FUnordGreaterThanEqual => (FLt, false, true),
        _ => return None,
    })
}

/// The function of OpenCL C for a test of one float.
fn classifier(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        Op::IsFinite => "isfinite",
        Op::IsNormal => "isnormal",
        Op::SignBitSet => "signbit",
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn comparison(
        &mut self,
        Operation { op, ty, args, .. }: Operation,
    ) -> Checked<Args> {
        let first = self.arg(args, 0)?;
        if let Op::Any | Op::All = op {
            require!(first.ty.is_vector(), "it needs a vector");
            let op = if op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
            return Ok(first
                .parts
                .into_iter()
                .reduce(|a, b| self.binary(op, a, b))
                .into_iter()
                .collect());
        }
        if op == Op::LogicalNot {
            return self.componentwise(ty, &[first], |this, x| Ok(this.not(x[0])));
        }
        if let Some(name) = classifier(op) {
            let param = first.ty.element().c_name(true)?;
            return self.componentwise(ty, &[first], |this, x| {
                let holds = this.library_one(name, &[(&param, x)], ir::Type::I32);
                Ok(this.compare_imm(CompareOp::Ne, holds, 0))
            });
        }
        let (compared, operands) = (first.ty.clone(), [first, self.arg(args, 1)?]);
        self.componentwise(ty, &operands, |this, x| {
            let [a, b] = [x[0], x[1]].map(|it| this.widen(&compared, it));
            this.relate(op, a, b)
        })
    }

    fn relate(&mut self, op: Op, a: Value, b: Value) -> Checked<Value> {
        let (holds, negated) = match op {
            _ if let Some((op, swapped, negated)) = relation(op) => {
                (if swapped { self.compare(op, b, a) } else { self.compare(op, a, b) }, negated)
            }
            Op::LogicalAnd => (self.binary(BinaryOp::And, a, b), false),
            Op::LogicalOr => (self.binary(BinaryOp::Or, a, b), false),
            Op::LogicalEqual | Op::LogicalNotEqual => {
                (self.binary(BinaryOp::Xor, a, b), op == Op::LogicalEqual)
            }
            Op::LessOrGreater | Op::FOrdNotEqual | Op::FUnordEqual => {
                let [less, greater] =
                    [(a, b), (b, a)].map(|(a, b)| self.compare(CompareOp::FLt, a, b));
                (self.binary(BinaryOp::Or, less, greater), op == Op::FUnordEqual)
            }
            Op::Ordered | Op::Unordered => {
                let [first, second] = [a, b].map(|it| self.compare(CompareOp::FEq, it, it));
                (self.binary(BinaryOp::And, first, second), op == Op::Unordered)
            }
            _ => return unsupported(),
        };
        Ok(if negated { self.not(holds) } else { holds })
    }
}
