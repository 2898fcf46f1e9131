//! The reductions and scans of work-groups and sub-groups, as calls of OpenCL C's functions.

use heddle_ir::{self as ir, Args, Value};
use spirv::{GroupOperation, Op};

use super::emit::Argument;
use super::groups::by_operation;
use super::{Body, Operation};
use crate::{Checked, require};

/// How the function's name ends, and whether its integers are signed.
pub(super) type Combiner = (&'static str, bool);

pub(super) fn combiner(op: Op) -> Option<Combiner> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", true),
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => ("mul", false),
        GroupSMin | GroupFMin | GroupNonUniformSMin | GroupNonUniformFMin => ("min", true),
        GroupSMax | GroupFMax | GroupNonUniformSMax | GroupNonUniformFMax => ("max", true),
        GroupUMin | GroupNonUniformUMin => ("min", false),
        GroupUMax | GroupNonUniformUMax => ("max", false),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => ("and", false),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => ("or", false),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => ("xor", false),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => ("logical_and", true),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => ("logical_or", true),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => ("logical_xor", true),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn scan(&mut self, it: Operation, (ending, signed): Combiner) -> Checked<Args> {
        let Operation { op, args, .. } = it;
        let (group, value) = (self.scope(args)?, self.arg(args, 2)?);
        let mut cluster = None;
        let name = if args.named(1, GroupOperation::from_u32)? == GroupOperation::ClusteredReduce {
            require!(group == "sub_group", "only a sub-group has clusters");
            cluster = Some([self.uint(args, 3)?]);
            format!("sub_group_clustered_reduce_{ending}")
        } else {
            let form = by_operation(args, ["reduce", "scan_inclusive", "scan_exclusive"])?;
            let start = match group {
                "work_group" => "__hd_work_group",
                // OpenCL C has only sums and extremes for whole sub-groups.
                _ if op <= Op::GroupSMax => "sub_group",
                _ => "sub_group_non_uniform",
            };
            format!("{start}_{form}_{ending}")
        };
        let (unit, is_logical) = (value.ty.ir()?, ending.starts_with("logical"));
        let param = if is_logical { "int".into() } else { value.ty.element().c_name(signed)? };
        let combine = |&part: &Value| {
            let part = [if is_logical { self.resize(ir::Type::I32, false, part) } else { part }];
            let mut passed: Vec<Argument> = vec![(&param, &part)];
            passed.extend(cluster.as_ref().map(|size| ("uint", &size[..])));
            if is_logical {
                self.holds(&name, &passed)
            } else {
                self.library_one(&name, &passed, unit)
            }
        };
        Ok(value.parts.iter().map(combine).collect())
    }
}
