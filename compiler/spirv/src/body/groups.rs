//! Barriers, and the instructions of work-groups and sub-groups, as calls of OpenCL C's functions.

use heddle_ir::abi::fence;
use heddle_ir::{self as ir, Args, BinaryOp, CompareOp, Space, Value};
use smallvec::smallvec;
use spirv::{GroupOperation, MemorySemantics, Op, Scope};

use super::emit::Argument;
use super::{Body, Operand, Operation};
use crate::binary::Operands;
use crate::types::Kind;
use crate::{Checked, require, unsupported};

/// Four bits for each `Scope`, from `CrossDevice` on: its `memory_scope` in OpenCL C.
const MEMORY_SCOPES: u32 = 0x0_4123;
const MEMORY_SCOPE_WORK_GROUP: u64 = 1;

impl Body<'_, '_> {
    /// How the names of functions for the first operand's scope start.
    pub(super) fn scope(&mut self, args: Operands) -> Checked<&'static str> {
        let scope = self.scalar(args, 0)?;
        let scope = self.func.as_const(scope).ok_or("its scope is no constant")?;
        match Scope::from_u32(scope as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err("its scope must be Workgroup or Subgroup".into()),
        }
    }

    /// The second operand of a barrier or an atomic, as a `memory_scope`.
    pub(super) fn memory_scope(&mut self, args: Operands) -> Checked<Value> {
        let (scope, table) = (self.uint(args, 1)?, self.int(MEMORY_SCOPES));
        let shift = self.binary_imm(BinaryOp::Mul, scope, 4);
        let entry = self.binary(BinaryOp::LShr, table, shift);
        Ok(self.binary_imm(BinaryOp::And, entry, 0xf))
    }

    pub(super) fn uint(&mut self, args: Operands, index: usize) -> Checked<Value> {
        let value = self.scalar(args, index)?;
        Ok(self.resize(ir::Type::I32, false, value))
    }

    /// The `cl_mem_fence_flags` for some memory semantics.
    fn fence_flags(&mut self, semantics: Value) -> Value {
        let kinds = [
            (MemorySemantics::WORKGROUP_MEMORY, fence::LOCAL),
            (MemorySemantics::CROSS_WORKGROUP_MEMORY, fence::GLOBAL),
            (MemorySemantics::IMAGE_MEMORY, fence::IMAGE),
        ];
        kinds.into_iter().fold(self.int(0), |flags, (kind, flag)| {
            let bit = self.binary_imm(BinaryOp::And, semantics, kind.bits().into());
            let moved = self.binary_imm(BinaryOp::UDiv, bit, (kind.bits() / flag).into());
            self.binary(BinaryOp::Or, flags, moved)
        })
    }

    pub(super) fn synchronize(&mut self, op: Op, args: Operands) -> Checked {
        if op == Op::GroupWaitEvents {
            require!(self.scope(args)? == "work_group", "its scope must be Workgroup");
            // Waiting looks at no event, so they need not stay in memory.
            let (none, null) = (self.int(0), self.func.constant(ir::Type::ptr(Space::Private), 0));
            self.library(
                "wait_group_events",
                &[("int", &[none]), ("private event_t *", &[null])],
                &[],
            );
            return Ok(());
        }
        let semantics = self.uint(args, if op == Op::MemoryBarrier { 1 } else { 2 })?;
        let flags = [self.fence_flags(semantics)];
        if op == Op::MemoryBarrier {
            self.library("mem_fence", &[("uint", &flags)], &[]);
            return Ok(());
        }
        let (group, scope) = (self.scope(args)?, self.memory_scope(args)?);
        if group == "work_group" && self.func.as_const(scope) == Some(MEMORY_SCOPE_WORK_GROUP) {
            self.library("barrier", &[("uint", &flags)], &[]);
        } else {
            self.library(&format!("{group}_barrier"), &[("uint", &flags), ("uint", &[scope])], &[]);
        }
        Ok(())
    }

    pub(super) fn async_copy(&mut self, Operation { args, .. }: Operation) -> Checked<Args> {
        require!(self.scope(args)? == "work_group", "its scope must be Workgroup");
        let (to, from) = (self.arg(args, 1)?, self.arg(args, 2)?);
        let element = self.unit.pointee(&to.ty)?;
        require!(element.is_int() || element.is_float(), "it copies only numbers and vectors");
        let pointer = |it: &Operand| match it.ty.kind {
            Kind::Pointer(space, _) => Ok(format!("{} {} *", space.name(), element.c_name(false)?)),
            _ => Checked::Err("it needs pointers".into()),
        };
        let (target, source) = (pointer(&to)?, format!("const {}", pointer(&from)?));
        let sizes = [self.scalar(args, 3)?, self.scalar(args, 4)?];
        let [count, stride] = sizes.map(|it| [self.resize(ir::Type::I64, false, it)]);
        let event = [self.scalar(args, 5)?];
        let passed: [Argument; 5] = [
            (&target, &to.parts),
            (&source, &from.parts),
            ("ulong", &count),
            ("ulong", &stride),
            ("event_t", &event),
        ];
        Ok(self.library("async_work_group_strided_copy", &passed, &[ir::Type::I64]))
    }

    pub(super) fn group(&mut self, Operation { op, args, .. }: Operation) -> Checked<Args> {
        let group = self.scope(args)?;
        match op {
            Op::GroupAll => self.vote(&format!("{group}_all"), args),
            Op::GroupAny => self.vote(&format!("{group}_any"), args),
            _ => {
                let (name, unit) = match group {
                    "work_group" => ("ulong", ir::Type::I64),
                    _ => ("uint", ir::Type::I32),
                };
                let ids = self.arg(args, 2)?.parts;
                let ids: Args = ids.into_iter().map(|id| self.resize(unit, false, id)).collect();
                let ids: Vec<Argument> = ids.chunks(1).map(|id| (name, id)).collect();
                self.exchange(&format!("{group}_broadcast"), args, &ids)
            }
        }
    }

    pub(super) fn sub_group(&mut self, Operation { op, ty, args, .. }: Operation) -> Checked<Args> {
        require!(self.scope(args)? == "sub_group", "its scope must be Subgroup");
        let name = match op {
            Op::GroupNonUniformElect => return Ok(smallvec![self.holds("sub_group_elect", &[])]),
            Op::GroupNonUniformAll => return self.vote("sub_group_non_uniform_all", args),
            Op::GroupNonUniformAny => return self.vote("sub_group_non_uniform_any", args),
            Op::GroupNonUniformAllEqual => return self.all_equal(args),
            Op::GroupNonUniformBroadcastFirst => {
                return self.exchange("sub_group_broadcast_first", args, &[]);
            }
            Op::GroupNonUniformRotateKHR => return self.rotate(args),
            Op::GroupNonUniformBroadcast => "sub_group_non_uniform_broadcast",
            Op::GroupNonUniformShuffle => "sub_group_shuffle",
            Op::GroupNonUniformShuffleXor => "sub_group_shuffle_xor",
            Op::GroupNonUniformShuffleUp => "sub_group_shuffle_up",
            Op::GroupNonUniformShuffleDown => "sub_group_shuffle_down",
            _ => return self.ballot(op, ty.ir()?, args),
        };
        let lane = self.uint(args, 2)?;
        self.exchange(name, args, &[("uint", &[lane])])
    }

    /// Calls a function that gives a truth value as an `int`.
    pub(super) fn holds(&mut self, name: &str, args: &[Argument]) -> Value {
        let result = self.library_one(name, args, ir::Type::I32);
        self.compare_imm(CompareOp::Ne, result, 0)
    }

    fn vote(&mut self, name: &str, args: Operands) -> Checked<Args> {
        let predicate = self.uint(args, 1)?;
        Ok(smallvec![self.holds(name, &[("int", &[predicate])])])
    }

    /// The second operand's components and their type in OpenCL C. Truth values and narrow integers
    /// become `uint`s.
    fn numbers(&mut self, args: Operands) -> Checked<(String, Args)> {
        let value = self.arg(args, 1)?;
        if value.ty.is_half() || value.ty.ir()?.bits() >= 32 {
            return Ok((value.ty.element().c_name(false)?, value.parts));
        }
        let parts = value.parts.into_iter().map(|part| self.resize(ir::Type::I32, false, part));
        Ok(("uint".into(), parts.collect()))
    }

    fn all_equal(&mut self, args: Operands) -> Checked<Args> {
        let (param, parts) = self.numbers(args)?;
        let mut all = self.func.constant(ir::Type::I1, 1);
        for part in parts {
            let same = self.holds("sub_group_non_uniform_all_equal", &[(&param, &[part])]);
            all = self.binary(BinaryOp::And, all, same);
        }
        Ok(smallvec![all])
    }

    /// Calls a function that gives another work-item's value, for each component.
    fn exchange(&mut self, name: &str, args: Operands, which: &[Argument]) -> Checked<Args> {
        let (unit, (param, parts)) = (self.arg(args, 1)?.ty.ir()?, self.numbers(args)?);
        let component = |part: &[Value]| {
            let passed = [&[(&*param, part)], which].concat();
            let result = self.library_one(name, &passed, self.func.ty(part[0]));
            match unit {
                ir::Type::I1 => self.compare_imm(CompareOp::Ne, result, 0),
                _ => self.resize(unit, false, result),
            }
        };
        Ok(parts.chunks(1).map(component).collect())
    }

    fn rotate(&mut self, args: Operands) -> Checked<Args> {
        let delta = [self.uint(args, 2)?];
        if args.0.len() <= 3 {
            return self.exchange("sub_group_rotate", args, &[("int", &delta)]);
        }
        let cluster = [self.uint(args, 3)?];
        self.exchange("sub_group_clustered_rotate", args, &[("int", &delta), ("uint", &cluster)])
    }

    fn ballot(&mut self, op: Op, result: ir::Type, args: Operands) -> Checked<Args> {
        if op == Op::GroupNonUniformBallot {
            let predicate = [self.uint(args, 1)?];
            return Ok(self.library(
                "sub_group_ballot",
                &[("int", &predicate)],
                &[ir::Type::I32; 4],
            ));
        }
        let mask = self.arg(args, if op == Op::GroupNonUniformBallotBitCount { 2 } else { 1 })?;
        let mask: Argument = ("uint4", &mask.parts);
        let name = match op {
            Op::GroupNonUniformInverseBallot => {
                return Ok(smallvec![self.holds("sub_group_inverse_ballot", &[mask])]);
            }
            Op::GroupNonUniformBallotBitExtract => {
                let passed = [mask, ("uint", &[self.uint(args, 2)?])];
                return Ok(smallvec![self.holds("sub_group_ballot_bit_extract", &passed)]);
            }
            Op::GroupNonUniformBallotBitCount => {
                by_operation(args, ["bit_count", "inclusive_scan", "exclusive_scan"])?
            }
            Op::GroupNonUniformBallotFindLSB => "find_lsb",
            Op::GroupNonUniformBallotFindMSB => "find_msb",
            _ => return unsupported(),
        };
        let count = self.library_one(&format!("sub_group_ballot_{name}"), &[mask], ir::Type::I32);
        Ok(smallvec![self.resize(result, false, count)])
    }
}

/// Picks the name for a reduction, an inclusive scan or an exclusive one.
pub(super) fn by_operation(args: Operands, names: [&'static str; 3]) -> Checked<&'static str> {
    let operation = args.named(1, GroupOperation::from_u32)?;
    names.get(operation as usize).copied().ok_or_else(|| format!("{operation:?} is not supported"))
}
