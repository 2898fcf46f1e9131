//! Both sides of a call.
//!
//! `DontInline` is a hint and is not taken: without optimization, Clang puts it on every function.

use heddle_front::Linkage;
use heddle_ir::{self as ir, Args, CompareOp, Space, Value};
use smallvec::smallvec;

use super::memory::Place;
use super::{Body, Convention, Operand, Operation, imports};
use crate::declarations::Function;
use crate::types::{Kind, Type};
use crate::{Checked, Id, require};

impl Body<'_, '_> {
    /// Gives the function its name and signature, and binds its parameters.
    pub(super) fn enter(&mut self, function: &Function, convention: Convention) -> Checked {
        self.unit.notes.check(function.id)?;
        let notes = self.unit.notes.of(function.id);
        let linked = notes.linkage.as_ref().map(|(name, _)| &**name);
        let name = linked.or(self.unit.notes.name(function.id));
        self.func.name = name.map_or_else(|| format!("%{}", function.id), str::to_owned);
        self.func.exported = notes.export().is_some() && convention == Convention::Call;
        self.func.defined = !function.body.is_empty();
        let is_alone = self.unit.request.linkage == Linkage::WholeProgram;
        require!(self.func.defined || !is_alone, "'{}' is defined in no unit", self.func.name);
        self.func.results = self.leaf_types(&function.result)?;
        for (id, ty) in &*function.params {
            let entry = self.func.entry;
            let by_value = self.unit.notes.of(*id).by_value && self.unit.pointee(ty).is_ok();
            let parts = if convention == Convention::Launch && (by_value || ty.is_composite()) {
                let bytes = self.func.add_param(entry, ir::Type::ptr(Space::Constant));
                match by_value {
                    true if self.read_only.params.contains(id) => smallvec![bytes],
                    true => smallvec![self.copy_of(*id, ty, bytes)?],
                    false => self.load(Place::new(bytes, ty.align), ty)?,
                }
            } else if convention == Convention::Launch && matches!(ty.kind, Kind::Bool) {
                let byte = self.func.add_param(entry, ir::Type::I8);
                smallvec![self.compare_imm(CompareOp::Ne, byte, 0)]
            } else {
                let types = self.leaf_types(ty)?;
                types.into_iter().map(|ty| self.func.add_param(entry, ty)).collect()
            };
            self.values.insert(*id, Operand::new(ty.clone(), parts));
        }
        Ok(())
    }

    pub(super) fn leaf_types(&mut self, ty: &Type) -> Checked<Vec<ir::Type>> {
        Ok(self.unit.leaves(ty)?.into_iter().map(|(_, ty)| ty).collect())
    }

    /// A private copy of what is passed for a `ByVal` parameter.
    fn copy_of(&mut self, param: Id, pointer: &Type, from: Value) -> Checked<Value> {
        let ty = self.unit.pointee(pointer)?;
        let align = self.unit.alignment(param, &ty)?;
        let name = self.unit.notes.name(param).unwrap_or_default().to_owned();
        let slot = self.slot(name, ty.size, align)?;
        let promised = self.unit.notes.of(param).alignment.filter(|it| it.is_power_of_two());
        let from = Place::new(from, promised.unwrap_or(ty.align));
        self.copy(Place::new(slot, align), from, ty.size, &ty)?;
        Ok(slot)
    }

    pub(super) fn call_instruction(&mut self, it: Operation) -> Checked<Args> {
        let callee = self.unit.function(it.args.word(0)?)?;
        let args = self.all_args(it.args.from(1))?;
        let wanted = callee.params.len();
        require!(args.len() == wanted, "it passes {} arguments for {wanted}", args.len());
        if let Some(known) = self.unit.notes.of(callee.id).import().and_then(imports::find) {
            return self.call_known_import(known, it.ty, &args);
        }
        let mut values = Args::new();
        for (arg, (id, ty)) in args.into_iter().zip(&*callee.params) {
            self.check_parts(ty, &arg.parts)?;
            if self.unit.notes.of(*id).by_value {
                let copy = self.copy_of(*id, ty, arg.scalar()?)?;
                values.push(self.change_space(copy, ty.ir()?));
            } else {
                values.extend(arg.parts);
            }
        }
        let results = self.leaf_types(&callee.result)?;
        let target = self.unit.func_id(callee.id, Convention::Call);
        Ok(self.call(target, &values, &results))
    }
}
