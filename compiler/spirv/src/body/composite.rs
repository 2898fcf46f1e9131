//! Instructions that only rearrange the leaves of values.

use heddle_ir::{Args, BinaryOp, CompareOp, Value};
use spirv::Op;

use super::{Body, Operand, Operation};
use crate::binary::Operands;
use crate::{Checked, require, unsupported};

/// The leaves of the member that the indices lead to.
fn member_range(whole: &Operand, indices: Operands) -> Checked<std::ops::Range<usize>> {
    let (mut ty, mut first) = (whole.ty.clone(), 0);
    for &index in indices.0 {
        let member = ty.member(index.into())?;
        (ty, first) = (member.ty, first + member.first_leaf);
    }
    Ok(first as usize..(first + ty.leaves) as usize)
}

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, Operation { op, ty, args, .. }: Operation) -> Checked<Args> {
        Ok(match op {
            Op::Undef => self.leaf_types(ty)?.into_iter().map(|ty| self.func.undef(ty)).collect(),
            Op::CopyLogical | Op::ExpectKHR => self.arg(args, 0)?.parts,
            Op::CompositeConstruct => {
                self.all_args(args)?.into_iter().flat_map(|member| member.parts).collect()
            }
            Op::CompositeExtract => {
                let whole = self.arg(args, 0)?;
                whole.parts[member_range(&whole, args.from(1))?].into()
            }
            Op::CompositeInsert => {
                let (member, mut whole) = (self.arg(args, 0)?, self.arg(args, 1)?);
                let range = member_range(&whole, args.from(2))?;
                require!(range.len() == member.parts.len(), "the member has another type");
                whole.parts[range].copy_from_slice(&member.parts);
                whole.parts
            }
            Op::VectorShuffle => {
                let both = [self.vector(args, 0)?, self.vector(args, 1)?].concat();
                let undef = self.func.undef(ty.ir()?);
                let pick = |&index: &u32| match index {
                    u32::MAX => Ok(undef),
                    _ => both.get(index as usize).copied().ok_or("a component is out of range"),
                };
                args.from(2).0.iter().map(pick).collect::<Result<_, _>>()?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.vector(args, 0)?, self.scalar(args, 1)?);
                let chosen = (1..).zip(&vector[1..]).fold(vector[0], |chosen, (lane, &part)| {
                    let is_it = self.compare_imm(CompareOp::Eq, index, lane);
                    self.select(is_it, part, chosen)
                });
                [chosen].into_iter().collect()
            }
            Op::VectorInsertDynamic => {
                let (new, index) = (self.scalar(args, 1)?, self.scalar(args, 2)?);
                let lanes = (0..).zip(self.vector(args, 0)?);
                let insert = |(lane, old)| {
                    let is_it = self.compare_imm(CompareOp::Eq, index, lane);
                    self.select(is_it, new, old)
                };
                lanes.map(insert).collect()
            }
            Op::Select => {
                let (conditions, yes, no) =
                    (self.arg(args, 0)?, self.arg(args, 1)?, self.arg(args, 2)?);
                let count = yes.parts.len();
                let fits = no.parts.len() == count && [1, count].contains(&conditions.parts.len());
                require!(fits, "an operand has the wrong number of components");
                let sides = yes.parts.into_iter().zip(no.parts);
                let lanes = conditions.parts.iter().cycle().zip(sides);
                lanes.map(|(&condition, (yes, no))| self.choose(condition, yes, no)).collect()
            }
            _ => return unsupported(),
        })
    }

    fn vector(&mut self, args: Operands, index: usize) -> Checked<Vec<Value>> {
        let vector = self.arg(args, index)?;
        require!(vector.ty.is_vector(), "it needs a vector");
        Ok(vector.parts.into_vec())
    }

    /// LLVM spells `&&` and `||` as selections, but the optimizer reads guards from `and` and `or`.
    fn choose(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let is = |value: Value, bits: u64| {
            self.func.ty(value).is_bool() && self.func.as_const(value) == Some(bits)
        };
        if is(no, 0) {
            self.binary(BinaryOp::And, condition, yes)
        } else if is(yes, 1) {
            self.binary(BinaryOp::Or, condition, no)
        } else {
            self.select(condition, yes, no)
        }
    }
}
