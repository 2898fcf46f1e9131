//! Variables, addresses, loads and stores.

use heddle_ir::abi::generic::{SHIFT, tag};
use heddle_ir::{self as ir, Access, Args, BinaryOp, CastOp, CompareOp, SlotData, Space, Value};
use smallvec::smallvec;
use spirv::{MemoryAccess, MemorySemantics, Op, OpenclDebuginfo100Op};

use super::{Body, Operand, Operation};
use crate::binary::Operands;
use crate::declarations::Set;
use crate::types::{Kind, ODD_INTS_IN_MEMORY, Type};
use crate::{Checked, limits, require};

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// It has no tag.
    pub base: Value,
    pub align: u32,
    pub volatile: bool,
}

impl Place {
    pub fn new(base: Value, align: u32) -> Self {
        Self { base, align, volatile: false }
    }

    fn access(self, offset: u64) -> Access {
        let align = 1 << (offset | u64::from(self.align.min(limits::ALIGNMENT))).trailing_zeros();
        Access { align, volatile: self.volatile, padding: false }
    }
}

/// Reads a set of memory operands: the alignment, whether it is volatile, and what follows.
fn memory_operands(operands: Operands) -> Checked<(Option<u32>, bool, Operands)> {
    let flags = MemoryAccess::from_bits_retain(operands.word(0).unwrap_or(0));
    let align = flags.contains(MemoryAccess::ALIGNED).then(|| operands.word(1)).transpose()?;
    require!(align.is_none_or(|it| it == 0 || it.is_power_of_two()), "it has a bad alignment");
    // The lists of scopes that it may and may not alias are hints.
    let with_operand = MemoryAccess::ALIGNED
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let rest = operands.from(1 + (flags & with_operand).bits().count_ones() as usize);
    Ok((align.filter(|&it| it > 0), flags.contains(MemoryAccess::VOLATILE), rest))
}

impl Body<'_, '_> {
    pub(super) fn slot(&mut self, name: String, size: u64, align: u32) -> Checked<Value> {
        self.private_bytes += size;
        let limit = limits::PRIVATE_BYTES;
        require!(self.private_bytes <= limit, "the function's variables take over {limit} bytes");
        let loc = self.here();
        Ok(self.func.add_slot(SlotData { name, size, align, loc }))
    }

    pub(super) fn variable(&mut self, it: Operation) -> Checked<Args> {
        let is_private = it.args.word(0)? == spirv::StorageClass::Function as u32;
        require!(is_private, "within a function, its storage class must be Function");
        let (ty, initial) = (self.unit.pointee(it.ty)?, it.args.0.get(1).copied());
        let align = self.unit.alignment(it.id, &ty)?;
        let constant = initial.filter(|id| self.unit.constants.contains_key(id));
        let data = match (self.read_only.copies.get(&it.id), constant) {
            (Some(&table), _) => {
                let table_align = &mut self.unit.module.globals[table].align;
                *table_align = align.max(*table_align);
                return Ok(smallvec![self.global_address(table)]);
            }
            (None, Some(constant)) if ty.is_composite() => {
                require!(
                    self.unit.constant(constant)?.ty.size == ty.size,
                    "its value has another type"
                );
                let literal = self.unit.literal(self.inst, constant, align)?;
                Some(self.global_address(literal))
            }
            _ => None,
        };
        if let (Some(data), true) = (data, self.read_only.unwritten.contains(&it.id)) {
            return Ok(smallvec![data]);
        }
        let name = self.unit.notes.name(it.id).unwrap_or_default().trim_end_matches(".addr");
        let name = if name.is_empty() { format!("%{}", it.id) } else { name.into() };
        let place = Place::new(self.slot(name, ty.size, align)?, align);
        if let Some(data) = data {
            self.copy(place, Place::new(data, align), ty.size, &ty)?;
        } else if let Some(initial) = initial {
            let value = self.get(initial)?;
            self.store(place, &ty, &value.parts)?;
        }
        Ok(smallvec![place.base])
    }

    /// `DebugDeclare` gives a variable its name and place.
    pub(super) fn debug_instruction(&mut self, operands: Operands) -> Checked {
        let &[_, _, set, instruction, ..] = operands.0 else { return Ok(()) };
        if self.unit.set(set)? != Set::Debug {
            return Ok(());
        }
        self.unit.notes.read_debug(operands.word(1)?, instruction, operands.from(4));
        if instruction == OpenclDebuginfo100Op::DebugDeclare as u32
            && let Some(&source) = self.unit.notes.variables.get(&operands.word(4)?)
            && let Some(&[address]) = self.values.get(&operands.word(5)?).map(|it| &it.parts[..])
            && let ir::Op::Slot(slot) = self.func.op(address)
            && let Some(name) = self.unit.notes.string(source.name)
        {
            self.func.slots[slot].name = name.into();
            if let Some(line) = self.line.or(source.line) {
                self.unit.move_loc(self.func.slots[slot].loc, line);
            }
        }
        Ok(())
    }

    /// Where a pointer points, given the instruction's memory operands. Also gives what follows them.
    pub(super) fn place<'o>(
        &mut self,
        pointer: &Operand,
        operands: Operands<'o>,
    ) -> Checked<(Place, Operands<'o>)> {
        let natural = self.unit.pointee(&pointer.ty)?.align;
        let (align, volatile, rest) = memory_operands(operands)?;
        let base = self.untagged(pointer.scalar()?);
        Ok((Place { base, align: align.unwrap_or(natural), volatile }, rest))
    }

    pub(super) fn load_at(&mut self, place: Place, offset: u64, ty: ir::Type) -> Value {
        if ty.is_bool() {
            let byte = self.load_at(place, offset, ir::Type::I8);
            return self.compare_imm(CompareOp::Ne, byte, 0);
        }
        let address = self.ptr_offset(place.base, offset);
        self.emit(ir::Op::Load(place.access(offset)), ty, &[address])
    }

    /// Gives the store.
    pub(super) fn store_at(&mut self, place: Place, offset: u64, mut value: Value) -> Value {
        if self.func.ty(value).is_bool() {
            value = self.cast(CastOp::ZExt, ir::Type::I8, value);
        }
        let address = self.ptr_offset(place.base, offset);
        self.emit(ir::Op::Store(place.access(offset)), ir::Type::VOID, &[address, value])
    }

    pub(super) fn load(&mut self, place: Place, ty: &Type) -> Checked<Args> {
        if let Kind::OddInt(bits) = ty.kind {
            return Ok(self.load_odd_integer(place, bits));
        }
        require!(!ty.has_odd_ints, "{ODD_INTS_IN_MEMORY}");
        let leaves = self.unit.leaves(ty)?;
        Ok(leaves.into_iter().map(|(offset, ty)| self.load_at(place, offset, ty)).collect())
    }

    pub(super) fn store(&mut self, place: Place, ty: &Type, parts: &[Value]) -> Checked {
        self.check_parts(ty, parts)?;
        if let (&Kind::OddInt(bits), &[low, high]) = (&ty.kind, parts) {
            self.store_odd_integer(place, bits, [low, high]);
            return Ok(());
        }
        require!(!ty.has_odd_ints, "{ODD_INTS_IN_MEMORY}");
        for ((offset, _), &part) in self.unit.leaves(ty)?.into_iter().zip(parts) {
            self.store_at(place, offset, part);
        }
        Ok(())
    }

    pub(super) fn load_instruction(&mut self, it: Operation) -> Checked<Args> {
        if let Some((built_in, _)) = self.unit.built_ins.get(&it.args.word(0)?) {
            return self.built_in(*built_in, it.ty);
        }
        let pointer = self.arg(it.args, 0)?;
        let (place, _) = self.place(&pointer, it.args.from(1))?;
        let ty = self.unit.pointee(&pointer.ty)?;
        self.load(place, &ty)
    }

    pub(super) fn store_instruction(&mut self, operands: Operands) -> Checked {
        let (pointer, value) = (self.arg(operands, 0)?, self.arg(operands, 1)?);
        let (place, _) = self.place(&pointer, operands.from(2))?;
        self.check_writable(place.base)?;
        let ty = self.unit.pointee(&pointer.ty)?;
        self.store(place, &ty, &value.parts)
    }

    pub(super) fn check_writable(&self, address: Value) -> Checked {
        let space = self.func.ty(address).space();
        require!(space != Some(Space::Constant), "it writes to constant memory");
        Ok(())
    }

    /// The first index of a chain that `strides` counts whole pointees.
    pub(super) fn access_chain(&mut self, it: Operation, strides: bool) -> Checked<Args> {
        let base = self.arg(it.args, 0)?;
        let (mut ty, mut address) = (self.unit.pointee(&base.ty)?, base.scalar()?);
        if strides {
            let element = self.index(it.args.word(1)?)?;
            address = self.ptr_index(address, element, ty.size);
        }
        for &index in it.args.from(1 + usize::from(strides)).0 {
            let index = self.index(index)?;
            (address, ty) = match &ty.kind {
                Kind::Vector(element, _) | Kind::Array(element, _) => {
                    (self.ptr_index(address, index, element.size), element.clone())
                }
                _ => {
                    let index =
                        self.func.as_const(index).ok_or("a member's index is no constant")?;
                    let member = ty.member(index)?;
                    (self.ptr_offset(address, member.offset), member.ty)
                }
            };
        }
        Ok(smallvec![address])
    }

    /// `OpPtrDiff` and `OpSizeOf`.
    pub(super) fn measure(&mut self, it: Operation) -> Checked<Args> {
        let first = self.arg(it.args, 0)?;
        let mut result = self.func.constant(ir::Type::I64, self.unit.pointee(&first.ty)?.size);
        if it.op == Op::PtrDiff {
            let [a, b] = [first.scalar()?, self.scalar(it.args, 1)?].map(|it| self.bits(it));
            let bytes = self.binary(BinaryOp::Sub, a, b);
            result = self.binary(BinaryOp::SDiv, bytes, result);
        }
        Ok(smallvec![self.resize(it.ty.ir()?, true, result)])
    }

    /// An address that can be accessed.
    pub(super) fn untagged(&mut self, pointer: Value) -> Value {
        let ty = self.func.ty(pointer);
        if !self.unit.tags || ty.space() != Some(Space::Generic) {
            return pointer;
        }
        let bits = self.bits(pointer);
        let address = self.binary_imm(BinaryOp::And, bits, (1 << SHIFT) - 1);
        self.cast(CastOp::Bitcast, ty, address)
    }

    pub(super) fn change_space(&mut self, mut pointer: Value, to: ir::Type) -> Value {
        let tag = tag(self.func.ty(pointer).space());
        if to.space() != Some(Space::Generic) {
            pointer = self.untagged(pointer);
        } else if self.unit.tags && tag != 0 {
            // The address of a variable is never null, and has to stay a constant.
            let is_sum = self.func.op(pointer) == ir::Op::PtrAdd;
            let base = if is_sum { self.func.args(pointer)[0] } else { pointer };
            let bits = self.bits(pointer);
            pointer = self.binary_imm(BinaryOp::Or, bits, tag << SHIFT);
            if !matches!(self.func.op(base), ir::Op::Global(_)) {
                let is_null = self.compare_imm(CompareOp::Eq, bits, 0);
                pointer = self.select(is_null, bits, pointer);
            }
        }
        self.cast(CastOp::Bitcast, to, pointer)
    }

    pub(super) fn ask_space(&mut self, it: Operation) -> Checked<Args> {
        let (pointer, ty) = (self.scalar(it.args, 0)?, it.ty.ir()?);
        require!(
            self.func.ty(pointer).space() == Some(Space::Generic),
            "it needs a generic pointer"
        );
        let (space, yes, no) = if it.op == Op::GenericCastToPtrExplicit {
            (ty.space(), self.change_space(pointer, ty), self.func.constant(ty, 0))
        } else {
            let [local, global] =
                [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY];
            (Some(Space::Local), self.int(local.bits()), self.int(global.bits()))
        };
        let bits = self.bits(pointer);
        let found = self.binary_imm(BinaryOp::LShr, bits, SHIFT);
        let is_there = self.compare_imm(CompareOp::Eq, found, tag(space));
        Ok(smallvec![self.select(is_there, yes, no)])
    }
}
