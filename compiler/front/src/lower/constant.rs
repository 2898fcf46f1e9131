//! Constant expressions and the initial values of variables.

use cranelift_entity::EntityRef;
use heddle_ir::{self as ir, CastOp, Op, Space, Value};

use super::memory::Base;
use super::{Lowerer, Mode, References};
use crate::ast::{Category, Data, ExprId, ExprKind, Init, Unit, VarId};

fn evaluating<T>(unit: &Unit, work: impl FnOnce(&mut Lowerer) -> T) -> T {
    work(&mut Lowerer::new(
        unit,
        &mut References::default(),
        Mode::Evaluate,
        ir::Function::new("", &[], &[]),
    ))
}

/// The bits of a scalar value, or of what a place holds, if that is a constant number.
pub fn evaluate(unit: &Unit, id: ExprId) -> Option<u64> {
    let expr = &unit.exprs[id];
    match expr.kind {
        _ if !expr.foldable || !expr.ty.ty.is_scalar() => None,
        ExprKind::Const(bits) => Some(bits),
        _ => evaluating(unit, |lowerer| {
            let value = if expr.category == Category::Value {
                lowerer.scalar(id)
            } else {
                let place = lowerer.place(id);
                lowerer.load(place, expr.ty.ty)[0]
            };
            lowerer.func.as_const(value)
        }),
    }
}

/// Fails with the first item that is not constant.
pub fn evaluate_init(unit: &Unit, init: &Init) -> Result<Data, ExprId> {
    if let Some(&(_, item)) = init.items.iter().find(|item| !unit.exprs[item.1].foldable) {
        return Err(item);
    }
    evaluating(unit, |lowerer| {
        let mut data = Data::default();
        for &(offset, item) in &init.items {
            lowerer.write_item(&mut data, offset, item).ok_or(item)?;
        }
        Ok(data)
    })
}

impl Data {
    fn clear(&mut self, offset: u64, size: u64) {
        let end = self.bytes.len().min((offset + size) as usize);
        self.bytes[end.min(offset as usize)..end].fill(0);
        while let Some((&at, _)) =
            self.addresses.range(offset.saturating_sub(7)..offset + size).next()
        {
            self.addresses.remove(&at);
        }
    }

    /// Into a part that is zero.
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        if bytes.iter().any(|&byte| byte != 0) {
            self.bytes.resize(self.bytes.len().max(end), 0);
            self.bytes[start..end].copy_from_slice(bytes);
        }
    }

    /// Without the zeros that are not stored.
    fn read(&self, offset: u64, size: u64) -> &[u8] {
        let rest = self.bytes.get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(size as usize)]
    }
}

impl<'a> Lowerer<'a> {
    /// The variable and the offset, if a value is an address that is known before any launch.
    pub(super) fn static_address(&self, mut value: Value) -> Option<(VarId, u64)> {
        let mut offset = 0_u64;
        loop {
            match self.func.op(value) {
                Op::Global(global) => {
                    return Some((self.references.globals.keys[global.index()], offset));
                }
                Op::PtrAdd => {
                    offset = offset.wrapping_add(self.func.as_const(self.func.args(value)[1])?)
                }
                Op::Cast(CastOp::Bitcast) => {}
                _ => return None,
            }
            value = self.func.args(value)[0];
        }
    }

    /// The data of a variable that never changes, if that part lies within it.
    fn frozen_data(&self, id: VarId, offset: u64, size: u64) -> Option<&'a Data> {
        let var = &self.unit.vars[id];
        var.data.as_ref().filter(|_| {
            self.is_frozen(var) && offset.saturating_add(size) <= var.size(&self.unit.types)
        })
    }

    /// What a load from a variable gives, if that is known.
    pub(super) fn known_value(&mut self, var: VarId, offset: u64, ty: ir::Type) -> Option<Value> {
        let size = ty.bytes().into();
        let data = self.frozen_data(var, offset, size)?;
        let bits =
            data.read(offset, size).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match data.addresses.range(offset.saturating_sub(7)..offset + size).next() {
            None => Some(self.func.constant(ty, bits)),
            Some((&at, &target)) if at == offset && size == 8 => {
                let base = self.global_address(target);
                let address = self.ptr_offset(base, bits);
                Some(self.cast(CastOp::Bitcast, ty, address))
            }
            Some(_) => None,
        }
    }

    fn write_item(&mut self, data: &mut Data, offset: u64, item: ExprId) -> Option<()> {
        let expr = &self.unit.exprs[item];
        let size = self.unit.types.size(expr.ty.ty);
        data.clear(offset, size);
        match expr.kind {
            ExprKind::Const(0) => {}
            _ if expr.ty.ty.is_aggregate() => {
                let place = self.place(item);
                let Base::Var(var) = place.base else { return None };
                let source = self.frozen_data(var, place.offset, size)?;
                data.write(offset, source.read(place.offset, size));
                let addresses = source.addresses.range(place.offset..place.offset + size);
                data.addresses
                    .extend(addresses.map(|(at, &target)| (at - place.offset + offset, target)));
            }
            _ => {
                let width = self.unit.types.ir(expr.ty.ty).bytes() as usize;
                for (at, value) in (offset..).step_by(width).zip(self.value(item)) {
                    let bits = self.func.as_const(value).or_else(|| {
                        let (target, addend) = self.static_address(value)?;
                        data.addresses.insert(at, target);
                        (self.unit.vars[target].space() != Space::Local).then_some(addend)
                    })?;
                    data.write(at, &bits.to_le_bytes()[..width]);
                }
            }
        }
        Some(())
    }
}
