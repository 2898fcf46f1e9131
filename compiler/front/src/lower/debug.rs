//! Describes functions for a debugger: where it may stop, and the variables with their types.

use std::sync::Arc;

use heddle_ir::debug::{Encoding, FunctionInfo, Member, SourceType, TypeId, Types, Variable};
use heddle_ir::{self as ir, Annotation, FuncId, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use crate::ast::{Body, ExprId, Function, Scopes, VarId};
use crate::check::Checker;
use crate::limits;
use crate::source::Pos;
use crate::types::{Num, Type};

/// A variable that a function can see, and where it is.
pub(super) struct Located {
    var: VarId,
    scope: usize,
    is_parameter: bool,
    address: Value,
}

impl Lowerer<'_> {
    pub(super) fn stop(&mut self, pos: Pos, scope: usize) {
        if self.has_stops {
            (self.pos, self.scope) = (pos, scope);
            let scope = self.func.constant(ir::Type::I32, scope as u64);
            self.inst(Op::Annotation(Annotation::Stop), ir::Type::VOID, &[scope]);
        }
    }

    /// For an expression that runs apart from the start of its statement.
    pub(super) fn stop_at(&mut self, expr: ExprId, scope: usize) {
        self.stop(self.unit.exprs[expr].pos, scope);
    }

    /// The variables of a function that has been lowered, and those of the program that it uses.
    pub(super) fn addresses(&mut self, body: &Body, scopes: &Scopes) -> Vec<Located> {
        let params = body.params.iter().map(|&var| (var, 0, true));
        let declared = scopes.variables.iter().map(|&(var, scope)| (var, scope, false));
        let mut wanted: Vec<(VarId, usize, bool)> = params.chain(declared).collect();
        let own: FxHashSet<VarId> = wanted.iter().map(|it| it.0).collect();
        let outermost = wanted.iter().filter(|it| it.1 == 0);
        let hiding: FxHashSet<_> = outermost.map(|it| self.unit.vars[it.0].name).collect();
        for inst in self.func.values.values() {
            if let Op::Global(id) = inst.op {
                let var = self.references.globals.keys[id.as_u32() as usize];
                if !own.contains(&var) && !hiding.contains(&self.unit.vars[var].name) {
                    wanted.push((var, 0, false));
                }
            }
        }
        // An `extern` that nothing uses must not become a reference to it.
        wanted.retain(|it| self.unit.vars[it.0].name.is_some() && self.unit.vars[it.0].defined);
        let locate = |(var, scope, is_parameter)| Located {
            var,
            scope,
            is_parameter,
            address: self.var_address(var),
        };
        wanted.into_iter().map(locate).collect()
    }
}

/// Those of a unit's functions so far. They get their types once all are known.
#[derive(Default)]
pub(super) struct Descriptions {
    functions: Vec<(FuncId, FunctionInfo)>,
    types: Types,
    numbers: FxHashMap<Type, TypeId>,
}

impl Descriptions {
    pub fn add(
        &mut self,
        check: &Checker,
        id: FuncId,
        function: &Function,
        scopes: &Scopes,
        located: Vec<Located>,
    ) {
        let mut variables = Vec::new();
        for Located { var, scope, is_parameter, address } in located {
            let var = &check.unit.vars[var];
            let name = var.name.map_or("", |name| check.name(name)).into();
            let ty = self.number(check, var.ty.ty);
            variables.push(Variable { name, ty, scope, is_parameter, address });
        }
        let (name, scopes) = (check.name(function.name).into(), scopes.parents.clone());
        self.functions.push((id, FunctionInfo { name, scopes, variables, types: Arc::default() }));
    }

    pub fn attach_to(self, module: &mut Module) {
        let types = Arc::new(self.types);
        for (id, info) in self.functions {
            module.functions[id].debug =
                Some(Arc::new(FunctionInfo { types: types.clone(), ..info }));
        }
    }

    fn number(&mut self, check: &Checker, ty: Type) -> TypeId {
        if let Some(&known) = self.numbers.get(&ty) {
            return known;
        }
        // A struct may point to itself, so it needs its number before its members have theirs.
        let id = self.types.push(SourceType::Void);
        self.numbers.insert(ty, id);
        self.types[id] = limits::with_stack(|| self.describe(check, ty));
        id
    }

    fn describe(&mut self, check: &Checker, ty: Type) -> SourceType {
        let types = &check.unit.types;
        let number = |encoding| SourceType::Number {
            name: check.show(ty),
            encoding,
            bytes: types.size(ty) as u8,
        };
        match ty {
            Type::Void => SourceType::Void,
            Type::Num(Num::Bool) => number(Encoding::Boolean),
            Type::Num(num) | Type::Atomic(num) if !num.is_integer() => number(Encoding::Float),
            Type::Num(num) | Type::Atomic(num) if num.is_signed() => number(Encoding::Signed),
            Type::Num(_) | Type::Atomic(_) | Type::Sampler | Type::Event => {
                number(Encoding::Unsigned)
            }
            Type::Image(..) => SourceType::Pointer(self.number(check, Type::Void)),
            Type::Pointer(id) => SourceType::Pointer(self.number(check, types[id].ty)),
            Type::Array(id) => {
                let element = self.number(check, types[id].element);
                SourceType::Array { element, length: types[id].length }
            }
            Type::Vector(num, lanes) => {
                let element = self.number(check, Type::Num(num));
                let component = |lane: u8| {
                    let short = ["x", "y", "z", "w"].get(usize::from(lane)).filter(|_| lanes <= 4);
                    let name = short.map_or(format!("s{lane:x}"), |&name| name.into());
                    Member { name: Some(name), ty: element, offset: u64::from(lane) * num.size() }
                };
                let (name, members) = (Some(check.show(ty)), (0..lanes).map(component).collect());
                SourceType::Record { name, is_union: false, bytes: Some(types.size(ty)), members }
            }
            Type::Record(id) => {
                let (record, mut members) = (&types.records[id], Vec::new());
                for field in &record.fields {
                    let name = field.name.map(|name| check.name(name).into());
                    members.push(Member {
                        name,
                        ty: self.number(check, field.ty.ty),
                        offset: field.offset,
                    });
                }
                SourceType::Record {
                    name: record.name.map(|name| check.name(name).into()),
                    is_union: record.is_union,
                    bytes: record.layout.map(|layout| layout.size),
                    members,
                }
            }
        }
    }
}
