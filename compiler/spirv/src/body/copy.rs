//! Copies of memory.
//!
//! A copy moves the scalars of the type that is there, as far as that is known, so that variables
//! can leave memory. It also moves the bytes between them, which may be a union's other members.

use heddle_ir::{self as ir, BinaryOp, CompareOp, Edge, Space, Value};
use spirv::Op;

use super::Body;
use super::memory::Place;
use crate::Checked;
use crate::binary::Operands;
use crate::types::Type;

/// A copy of more scalars than this is a loop.
const UNROLLED: u64 = 64;

/// The offset and type of a scalar to move, and whether it may be padding.
type Piece = (u64, ir::Type, bool);

/// A place to copy from, and the one byte that fills it, if that is known.
type Source = (Place, Option<u8>);

/// Covers a range of bytes with integers of up to 32 bits.
fn add_filling(pieces: &mut Vec<Piece>, mut start: u64, end: u64) {
    while start < end {
        let bytes = 1 << (start | 4).trailing_zeros().min((end - start).ilog2());
        pieces.push((start, ir::Type::int(8 * bytes), true));
        start += u64::from(bytes);
    }
}

/// The type to move in a loop.
fn unit(ty: &Type, size: Option<u64>, align: u32) -> ir::Type {
    let first = match ty.member(0) {
        Ok(member) => return unit(&member.ty, size, align),
        Err(_) => ty.ir().ok().filter(|it| it.bytes() > 1 && !it.is_ptr()),
    };
    let widest = 1 << (size.unwrap_or(1) | u64::from(align) | 4).trailing_zeros();
    let divides = |it: &ir::Type| size.is_none_or(|size| size.is_multiple_of(it.bytes().into()));
    first.filter(divides).unwrap_or(ir::Type::int(8 * widest))
}

impl Body<'_, '_> {
    pub(super) fn copy_instruction(&mut self, op: Op, operands: Operands) -> Checked {
        if self.read_only.needless.contains(&self.inst.number) {
            return Ok(());
        }
        let (target, source) = (self.arg(operands, 0)?, self.arg(operands, 1)?);
        let sized = op == Op::CopyMemorySized;
        let first = operands.from(2 + usize::from(sized));
        let (to, second) = self.place(&target, first)?;
        let (from, _) = self.place(&source, if second.0.is_empty() { first } else { second })?;
        self.check_writable(to.base)?;
        let pointee = self.unit.pointee(&target.ty)?;
        if !sized {
            return self.copy(to, from, pointee.size, &pointee);
        }
        let size = self.scalar(operands, 2)?;
        let size = self.resize(ir::Type::I64, false, size);
        let known = self.func.as_const(size);
        let fits = |ty: &&std::rc::Rc<Type>| {
            ty.size > 1 && known.is_none_or(|size| size.is_multiple_of(ty.size))
        };
        let ty = target.origin.iter().chain(&source.origin).find(fits).unwrap_or(&pointee);
        match known {
            Some(size) => self.copy(to, from, size, ty),
            None => {
                self.copy_any_size(to, from, size, unit(ty, None, 1));
                Ok(())
            }
        }
    }

    /// The bytes are likely to hold some whole number of `ty`.
    pub(super) fn copy(&mut self, to: Place, from: Place, size: u64, ty: &Type) -> Checked {
        // Private arrays are interleaved by lane, for which all accesses should be of one size.
        let is_private = |it: &Place| self.func.ty(it.base).space() == Some(Space::Private);
        let align = [to, from].into_iter().filter(is_private).map(|it| it.align).min();
        let (unit, filler) = (unit(ty, Some(size), align.unwrap_or(4)), self.filler(from, size));
        let (step, mut pieces) = (u64::from(unit.bytes()), Vec::new());
        let count =
            size.checked_div(ty.size).filter(|_| ty.size > 1 && size.is_multiple_of(ty.size));
        let small = |count: &u64| count.saturating_mul(ty.parts) <= 2 * UNROLLED && size <= 1024;
        if let Some(count) = count.filter(small).filter(|_| !ty.has_odd_ints) {
            let (leaves, mut end) = (self.unit.leaves(ty)?, 0);
            for first in (0..count).map(|index| index * ty.size) {
                for &(offset, leaf) in &leaves {
                    let leaf = if leaf.is_bool() { ir::Type::I8 } else { leaf };
                    add_filling(&mut pieces, end, first + offset);
                    // Compilers spell out padding as bytes.
                    pieces.push((first + offset, leaf, leaf.bytes() == 1));
                    end = first + offset + u64::from(leaf.bytes());
                }
            }
            add_filling(&mut pieces, end, size);
        } else if size / step <= UNROLLED {
            pieces.extend((0..size / step).map(|index| (index * step, unit, true)));
        } else {
            let [first, count] = [0, size / step].map(|it| self.func.constant(ir::Type::I64, it));
            self.copy_loop(to, (from, filler), unit, first, count);
        }
        let values: Vec<Value> =
            pieces.iter().map(|it| self.fetch((from, filler), it.0, it.1)).collect();
        for (&(offset, _, may_be_padding), value) in pieces.iter().zip(values) {
            let store = self.store_at(to, offset, value);
            if let ir::Op::Store(access) = &mut self.func.values[store].op {
                access.padding = may_be_padding;
            }
        }
        Ok(())
    }

    /// The LLVM translator spells `memset` as a copy of a constant.
    fn filler(&mut self, from: Place, size: u64) -> Option<u8> {
        let ir::Op::Global(id) = self.func.op(from.base) else { return None };
        self.unit.spend(self.unit.module.globals[id].init.len() as u64 / 64).ok()?;
        let global = &self.unit.module.globals[id];
        let is_known = global.space == Space::Constant && global.defined && !from.volatile;
        let first = global.init.first().copied().unwrap_or(0);
        let covers = size <= if first == 0 { global.size } else { global.init.len() as u64 };
        let is_even = global.relocations.is_empty() && global.init.iter().all(|&it| it == first);
        (is_known && covers && is_even).then_some(first)
    }

    fn fetch(&mut self, (from, filler): Source, offset: u64, ty: ir::Type) -> Value {
        match filler {
            Some(byte) => self.func.constant(ty, u64::from_ne_bytes([byte; 8])),
            None => self.load_at(from, offset, ty),
        }
    }

    fn copy_any_size(&mut self, to: Place, from: Place, size: Value, unit: ir::Type) {
        let zero = self.func.constant(ir::Type::I64, 0);
        let count = self.binary_imm(BinaryOp::UDiv, size, unit.bytes().into());
        self.copy_loop(to, (from, None), unit, zero, count);
        if unit.bytes() > 1 {
            let done = self.binary_imm(BinaryOp::Mul, count, unit.bytes().into());
            self.copy_loop(to, (from, None), ir::Type::I8, done, size);
        }
    }

    /// Moves the elements from `first` up to `end`.
    fn copy_loop(
        &mut self,
        to: Place,
        (from, filler): Source,
        unit: ir::Type,
        first: Value,
        end: Value,
    ) {
        let [body, done] = [(); 2].map(|()| self.func.add_block());
        let index = self.func.add_param(body, ir::Type::I64);
        let any = self.compare(CompareOp::ULt, first, end);
        self.branch(any, Edge::new(body, &[first]), done);
        self.block = body;
        let [to, from] = [to, from].map(|place| Place {
            base: self.ptr_index(place.base, index, unit.bytes().into()),
            align: place.align.min(unit.bytes()),
            ..place
        });
        let value = self.fetch((from, filler), 0, unit);
        self.store_at(to, 0, value);
        let next = self.binary_imm(BinaryOp::Add, index, 1);
        let more = self.compare(CompareOp::ULt, next, end);
        self.branch(more, Edge::new(body, &[next]), done);
        self.block = done;
    }
}
