//! The built-in variables.

use heddle_ir::{self as ir, Args, Query};
use smallvec::smallvec;
use spirv::BuiltIn;

use super::memory::Place;
use super::{Body, Operand};
use crate::types::Type;
use crate::{Checked, Id, require};

enum Source {
    /// In this many dimensions.
    Query(Query, u8),
    /// A function of OpenCL C, and the type and number of its result's components.
    Function(&'static str, ir::Type, usize),
}

fn source(built_in: BuiltIn) -> Option<Source> {
    let size = |name| Source::Function(name, ir::Type::I64, 1);
    let uint = |name| Source::Function(name, ir::Type::I32, 1);
    let mask = |name| Source::Function(name, ir::Type::I32, 4);
    Some(match built_in {
        BuiltIn::WorkDim => Source::Query(Query::WorkDim, 1),
        BuiltIn::GlobalInvocationId => Source::Query(Query::GlobalId, 3),
        BuiltIn::LocalInvocationId => Source::Query(Query::LocalId, 3),
        BuiltIn::WorkgroupId => Source::Query(Query::GroupId, 3),
        BuiltIn::GlobalSize => Source::Query(Query::GlobalSize, 3),
        BuiltIn::WorkgroupSize => Source::Query(Query::LocalSize, 3),
        BuiltIn::EnqueuedWorkgroupSize => Source::Query(Query::EnqueuedLocalSize, 3),
        BuiltIn::NumWorkgroups => Source::Query(Query::NumGroups, 3),
        BuiltIn::GlobalOffset => Source::Query(Query::GlobalOffset, 3),
        BuiltIn::GlobalLinearId => size("get_global_linear_id"),
        BuiltIn::LocalInvocationIndex => size("get_local_linear_id"),
        BuiltIn::SubgroupSize => uint("get_sub_group_size"),
        BuiltIn::SubgroupMaxSize => uint("get_max_sub_group_size"),
        BuiltIn::NumSubgroups => uint("get_num_sub_groups"),
        BuiltIn::NumEnqueuedSubgroups => uint("get_enqueued_num_sub_groups"),
        BuiltIn::SubgroupId => uint("get_sub_group_id"),
        BuiltIn::SubgroupLocalInvocationId => uint("get_sub_group_local_id"),
        BuiltIn::SubgroupEqMask => mask("get_sub_group_eq_mask"),
        BuiltIn::SubgroupGeMask => mask("get_sub_group_ge_mask"),
        BuiltIn::SubgroupGtMask => mask("get_sub_group_gt_mask"),
        BuiltIn::SubgroupLeMask => mask("get_sub_group_le_mask"),
        BuiltIn::SubgroupLtMask => mask("get_sub_group_lt_mask"),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn built_in(&mut self, built_in: BuiltIn, ty: &Type) -> Checked<Args> {
        let source = source(built_in).ok_or_else(|| format!("{built_in:?} is not supported"))?;
        let parts: Args = match source {
            Source::Query(query, dims) => (0..dims)
                .map(|dim| self.emit(ir::Op::Query(query, dim), ir::Type::I64, &[]))
                .collect(),
            Source::Function(name, unit, count) => self.library(name, &[], &vec![unit; count]),
        };
        require!(ty.is_int() && ty.leaves == parts.len() as u64, "{built_in:?} has another type");
        let unit = ty.ir()?;
        Ok(parts.into_iter().map(|part| self.resize(unit, false, part)).collect())
    }

    /// The address of a private copy, which is filled here.
    pub(super) fn built_in_address(&mut self, id: Id) -> Checked<Operand> {
        let (built_in, pointer) = self.unit.built_ins[&id].clone();
        let ty = self.unit.pointee(&pointer)?;
        let parts = self.built_in(built_in, &ty)?;
        let slot = match self.built_ins.get(&id) {
            Some(&slot) => slot,
            None => self.slot(format!("{built_in:?}"), ty.size, ty.align)?,
        };
        self.built_ins.insert(id, slot);
        self.store(Place::new(slot, ty.align), &ty, &parts)?;
        let address = self.change_space(slot, pointer.ir()?);
        Ok(Operand::new(pointer, smallvec![address]))
    }
}
