//! The instructions of `SPV_INTEL_subgroups`.

use heddle_ir::{self as ir, Args, BinaryOp, Value};
use spirv::Op;

use super::emit::Argument;
use super::memory::Place;
use super::{Body, Operation};
use crate::binary::Operands;
use crate::types::Type;
use crate::{Checked, require};

impl Body<'_, '_> {
    pub(super) fn intel_shuffle(
        &mut self,
        Operation { op, ty, args, .. }: Operation,
    ) -> Checked<Args> {
        let (name, sources) = match op {
            Op::SubgroupShuffleINTEL => ("intel_sub_group_shuffle", 1),
            Op::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor", 1),
            Op::SubgroupShuffleDownINTEL => ("intel_sub_group_shuffle_down", 2),
            _ => ("intel_sub_group_shuffle_up", 2),
        };
        let operands =
            (0..sources).map(|index| self.arg(args, index)).collect::<Checked<Vec<_>>>()?;
        let (place, unit) = ([self.uint(args, sources)?], ty.ir()?);
        // Truth values and pointers travel as numbers.
        let (param, carrier) = match unit {
            ir::Type::I1 => ("uint".into(), ir::Type::I32),
            _ if unit.is_ptr() => ("ulong".into(), ir::Type::I64),
            _ => (ty.element().c_name(false)?, unit),
        };
        self.componentwise(ty, &operands, |this, parts| {
            let parts: Args = parts.iter().map(|&part| this.carried_as(carrier, part)).collect();
            let mut passed: Vec<Argument> = parts.chunks(1).map(|part| (&*param, part)).collect();
            passed.push(("uint", &place));
            let result = this.library_one(name, &passed, carrier);
            Ok(this.carried_as(unit, result))
        })
    }

    fn carried_as(&mut self, to: ir::Type, value: Value) -> Value {
        match (self.func.ty(value), to) {
            (ir::Type::I1, _) => self.resize(to, false, value),
            (_, ir::Type::I1) => self.compare_imm(ir::CompareOp::Ne, value, 0),
            _ => self.cast(ir::CastOp::Bitcast, to, value),
        }
    }

    pub(super) fn read_block(
        &mut self,
        Operation { op, ty, args, .. }: Operation,
    ) -> Checked<Args> {
        let unit = ty.ir()?;
        if op == Op::SubgroupBlockReadINTEL {
            let places = self.block_places(args, ty)?;
            return Ok(places.into_iter().map(|place| self.load_at(place, 0, unit)).collect());
        }
        let (image, at) = (self.arg(args, 0)?, self.arg(args, 1)?);
        let passed: [Argument; 2] = [(&image.ty.c_name(false)?, &image.parts), ("int2", &at.parts)];
        let name = format!("intel_sub_group_block_read{}", block_suffix(ty)?);
        Ok(self.library(&name, &passed, &vec![unit; ty.leaves as usize]))
    }

    pub(super) fn write_block(&mut self, op: Op, args: Operands) -> Checked {
        if op == Op::SubgroupBlockWriteINTEL {
            let data = self.arg(args, 1)?;
            for (place, part) in self.block_places(args, &data.ty)?.into_iter().zip(data.parts) {
                self.check_writable(place.base)?;
                self.store_at(place, 0, part);
            }
            return Ok(());
        }
        let (image, at, data) = (self.arg(args, 0)?, self.arg(args, 1)?, self.arg(args, 2)?);
        let passed: [Argument; 3] = [
            (&image.ty.c_name(false)?, &image.parts),
            ("int2", &at.parts),
            (&data.ty.c_name(false)?, &data.parts),
        ];
        self.library(
            &format!("intel_sub_group_block_write{}", block_suffix(&data.ty)?),
            &passed,
            &[],
        );
        Ok(())
    }

    /// Where this work-item's components lie in the block that the first operand points to.
    fn block_places(&mut self, args: Operands, ty: &Type) -> Checked<Vec<Place>> {
        require!(ty.is_int() || ty.is_float(), "a block holds only numbers");
        let (pointer, element) = (self.scalar(args, 0)?, ty.element());
        // Like the functions of OpenCL C, it is for the whole sub-group.
        let no_fence = [self.int(0)];
        self.library("sub_group_barrier", &[("uint", &no_fence)], &[]);
        let [own, size] = ["get_sub_group_local_id", "get_max_sub_group_size"]
            .map(|name| self.library_one(name, &[], ir::Type::I32));
        let start = self.untagged(pointer);
        let first = self.ptr_index(start, own, element.size);
        let place = |component: u64| {
            let index = self.binary_imm(BinaryOp::Mul, size, component);
            Place::new(self.ptr_index(first, index, element.size), element.align)
        };
        Ok((0..ty.leaves).map(place).collect())
    }
}

/// Such as `_us4`.
fn block_suffix(ty: &Type) -> Checked<String> {
    require!(ty.is_int(), "an image's block holds only integers");
    let count = if ty.is_vector() { ty.leaves.to_string() } else { String::new() };
    Ok(format!("_{}{count}", &ty.element().c_name(false)?[..2]))
}
