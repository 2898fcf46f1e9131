//! Both sides of a call: signatures, a function's entry and exit, and call sites.

use heddle_ir::{self as ir, Args, Op, Space, Terminator, Value};

use super::memory::Base;
use super::{Binding, Convention, Lowerer};
use crate::ast::{Body, ExprId, Function, FunctionId};
use crate::types::{Type, Types};

/// Whether the two conventions differ on a parameter of this type.
pub(super) fn is_launched_in_memory(ty: Type) -> bool {
    ty.is_vector() || ty.is_aggregate()
}

fn results(types: &Types, ty: Type) -> Vec<ir::Type> {
    if ty == Type::Void || ty.is_aggregate() {
        Vec::new()
    } else {
        vec![types.ir(ty); ty.lanes().into()]
    }
}

/// An IR function without a name or a body.
pub(super) fn declaration(
    types: &Types,
    function: &Function,
    convention: Convention,
) -> ir::Function {
    let mut params =
        Vec::from_iter(function.result.is_aggregate().then_some(ir::Type::ptr(Space::Private)));
    for &ty in &*function.params {
        if convention == Convention::Launch && is_launched_in_memory(ty) {
            params.push(ir::Type::ptr(Space::Constant));
        } else {
            params.extend(std::iter::repeat_n(types.ir(ty), ty.lanes().into()));
        }
    }
    let mut func = ir::Function::new("", &params, &results(types, function.result));
    func.inlining = function.inlining;
    func
}

impl Lowerer<'_> {
    pub(super) fn body(&mut self, function: &Function, body: &Body, convention: Convention) {
        let mut params = Args::from_slice(self.func.params())
            .into_iter()
            .skip(function.result.is_aggregate().into());
        for &id in &body.params {
            let var = &self.unit.vars[id];
            let ty = var.ty.ty;
            self.pos = var.pos;
            let launched = convention == Convention::Launch && is_launched_in_memory(ty);
            if !launched && !ty.is_aggregate() {
                self.bind(id, params.by_ref().take(ty.lanes().into()).collect());
                continue;
            }
            let address = params.next().expect("the signature has it");
            if var.is_only_read() || (!launched && var.ty.align.is_none()) {
                self.vars.insert(id, Binding::Address(address));
            } else {
                self.copy(
                    self.var_place(id),
                    Some(self.place_at(Base::Address(address), ty.into())),
                    ty,
                );
            }
        }
        self.has_stops = body.scopes.is_some();
        self.statement(body.stmt);
        if let Some(scopes) = &body.scopes {
            self.stop(scopes.end, 0);
        }
        let missing =
            self.func.results.clone().into_iter().map(|ty| self.func.constant(ty, 0)).collect();
        self.terminate(Terminator::Return(missing));
    }

    /// An aggregate goes to `result`.
    pub(super) fn call(&mut self, id: FunctionId, args: &[ExprId], result: Option<Value>) -> Args {
        let mut values = Args::from_iter(result);
        for &arg in args {
            let ty = self.unit.ty(arg);
            if ty.is_aggregate() {
                let copy = self.temporary_for(ty);
                self.store_expr(copy, arg);
                values.push(self.address(copy));
            } else {
                values.extend(self.value(arg));
            }
        }
        let results = results(&self.unit.types, self.unit.functions[id].result);
        if self.block.is_none() {
            return results.into_iter().map(|ty| self.func.undef(ty)).collect();
        }
        let callee = self.references.function(id, Convention::Call);
        self.calls.push((callee, self.pos));
        let call = self.inst(Op::Call(callee), ir::Type::VOID, &values);
        (0..).zip(results).map(|(index, ty)| self.inst(Op::Result(index), ty, &[call])).collect()
    }

    pub(super) fn intrinsic(&mut self, op: Op, args: &[ExprId], ty: Type) -> Args {
        let tests = matches!(op, Op::Select | Op::SubGroup(ir::SubGroupOp::Ballot))
            || matches!(op, Op::Annotation(it) if it.ends_statement());
        let assumes =
            matches!(op, Op::Annotation(ir::Annotation::Requires | ir::Annotation::Assume));
        let outer = self.marks_signed;
        self.marks_signed |= assumes;
        let operand = |(index, &arg)| {
            if tests && index == 0 { self.truth(arg) } else { self.scalar(arg) }
        };
        let mut operands: Args = args.iter().enumerate().map(operand).collect();
        self.marks_signed = outer;
        if let Op::Atomic(_) = op {
            operands[0] = self.untagged(operands[0]);
        }
        let result = self.inst(op, self.unit.types.ir(ty), &operands);
        (ty != Type::Void).then_some(result).into_iter().collect()
    }

    /// The checker has made every component after the format 8 bytes wide.
    pub(super) fn printf(&mut self, args: &[ExprId]) -> Value {
        let format = self.scalar(args[0]);
        let values: Args = args[1..].iter().flat_map(|&arg| self.value(arg)).collect();
        let cells = self.temporary(8 * values.len().max(1) as u64, 8);
        let first = self.place_at(Base::Address(cells), Type::LONG.into());
        (0..)
            .zip(&values)
            .for_each(|(index, &value)| self.store_scalar(first.at(8 * index), value));
        let count = self.func.constant(ir::Type::I32, values.len() as u64);
        self.inst(Op::Printf, ir::Type::I32, &[format, cells, count])
    }
}
