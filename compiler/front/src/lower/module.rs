//! Lowers the functions and variables that a unit's roots reach, and describes its kernels.

use cranelift_entity::EntityRef;
use heddle_ir::abi::SUB_GROUP_SIZES;
use heddle_ir::{self as ir, FuncId, Module, Op, Relocation, Space};
use rustc_hash::FxHashMap;

use super::call::{declaration, is_launched_in_memory};
use super::call_graph::{self, Callers};
use super::debug::Descriptions;
use super::{Binding, Convention, Lowerer, Mode, References, positions};
use crate::ast::{Function, FunctionId, Var, VarId};
use crate::check::Checker;
use crate::context::Result;
use crate::source::Pos;
use crate::warning::Warning;
use crate::{Linkage, Version, limits};

struct Assembler<'c, 'a> {
    check: &'c mut Checker<'a>,
    linkage: Linkage,
    references: References,
    module: Module,
    callers: Callers,
    /// How often each name has been given to something that is not exported.
    names: FxHashMap<String, u32>,
    values: usize,
    /// The functions that hold assembly, and where.
    assembly: Vec<(FuncId, Pos)>,
    /// The kernels that ask for a size that the device lacks: their index, that size, and where.
    odd_sub_group_sizes: Vec<(usize, i128, Pos)>,
    descriptions: Descriptions,
}

/// The space of a variable's global. That of a private variable holds its initial value.
pub(super) fn global_space(var: &Var) -> Space {
    if var.space() == Space::Private { Space::Constant } else { var.space() }
}

/// The module starts with the functions in `wanted`, which are distinct.
pub fn module(check: &mut Checker, linkage: Linkage, wanted: &[FunctionId]) -> Result<Module> {
    let mut assembler = Assembler {
        check,
        linkage,
        references: References::default(),
        module: Module::default(),
        callers: Callers::new(),
        names: FxHashMap::default(),
        values: 0,
        assembly: Vec::new(),
        odd_sub_group_sizes: Vec::new(),
        descriptions: Descriptions::default(),
    };
    for &id in wanted {
        assembler.references.function(id, Convention::Call);
    }
    assembler.add_roots();
    while let Some(&(id, convention)) =
        assembler.references.functions.keys.get(assembler.callers.len())
    {
        assembler.add_function(id, convention)?;
    }
    while let Some(&var) = assembler.references.globals.keys.get(assembler.module.globals.len()) {
        assembler.add_global(var);
    }
    assembler.refuse_assembly();
    assembler.refuse_odd_sub_group_sizes();
    let Assembler { check, mut module, callers, references, descriptions, .. } = assembler;
    descriptions.attach_to(&mut module);
    positions::add(&mut module, &check.context.sources, &references.positions.keys);
    call_graph::check(check.context, &module, &callers)?;
    check.context.no_errors().map(|()| module)
}

impl Assembler<'_, '_> {
    fn add_roots(&mut self) {
        let (unit, options) = (&self.check.unit, self.check.options);
        let separate = self.linkage == Linkage::Separate;
        for (id, function) in unit.functions.iter().filter(|(_, function)| function.body.is_some())
        {
            if let Some(kernel) = &function.kernel {
                let differs = function.params.iter().any(|&ty| is_launched_in_memory(ty));
                let asked = kernel.required_sub_group_size;
                let size = SUB_GROUP_SIZES.into_iter().find(|&size| Some(size.into()) == asked);
                if let (Some(asked), None) = (asked, size) {
                    self.odd_sub_group_sizes.push((self.module.kernels.len(), asked, function.pos));
                }
                self.module.kernels.push(ir::Kernel {
                    name: self.check.name(function.name).into(),
                    function: self
                        .references
                        .function(id, if differs { Convention::Launch } else { Convention::Call }),
                    params: kernel.params.clone(),
                    required_local_size: kernel.required_local_size,
                    required_sub_group_size: size,
                    required_sub_groups: None,
                    attributes: kernel.attributes.join(" "),
                    uniform_groups: options.version < Version::V2_0
                        || options.uniform_work_group_size,
                });
            }
            if separate && function.is_exported() {
                self.references.function(id, Convention::Call);
            }
        }
        // The device reports the size of all program-scope global variables, used or not.
        for (id, var) in unit.vars.iter().filter(|(_, var)| var.defined) {
            if (separate && var.exported) || (var.space() == Space::Global && var.name.is_some()) {
                self.references.global(id);
            }
        }
    }

    /// A name that nothing else in the module has. Only a name with linkage stays as it is.
    fn unique(&mut self, name: String, exported: bool) -> String {
        if exported {
            return name;
        }
        let count = self.names.entry(name.clone()).or_default();
        *count += 1;
        format!("{name}.{count}")
    }

    /// The name by which other units know a function.
    fn linked_name(&self, function: &Function) -> String {
        let mut name = self.check.name(function.name).to_owned();
        for &param in function.params.iter().filter(|_| function.overloadable) {
            name =
                format!("{name}.{}", self.check.show(param).replace(' ', "_").replace('*', "ptr"));
        }
        name
    }

    fn add_function(&mut self, mut id: FunctionId, convention: Convention) -> Result<()> {
        if self.linkage == Linkage::WholeProgram || self.check.unit.functions[id].overloadable {
            id = self.check.builtin_declared_by(id).unwrap_or(id);
        }
        self.check.load_builtin(id)?;
        let function = &self.check.unit.functions[id];
        let exported = function.is_exported() && convention == Convention::Call;
        let name = if exported {
            self.linked_name(function)
        } else {
            self.check.name(function.name).into()
        };
        let pos = function.pos;
        let (mut func, calls) = self.lower(id, convention)?;
        func.exported = exported && func.defined;
        func.name = self.unique(name, exported);
        self.values += func.values.len();
        if self.values > limits::IR_VALUES {
            return Err(self.check.context.over_limit(
                pos,
                "the program's code",
                limits::IR_VALUES as u64,
                "operations",
            ));
        }
        self.module.functions.push(func);
        self.callers.push((pos, calls));
        Ok(())
    }

    fn lower(
        &mut self,
        id: FunctionId,
        convention: Convention,
    ) -> Result<(ir::Function, Vec<(FuncId, Pos)>)> {
        let unit = &self.check.unit;
        let function = &unit.functions[id];
        let mut func = declaration(&unit.types, function, convention);
        let Some(body) = &function.body else {
            if self.linkage == Linkage::WholeProgram || function.is_static {
                let this = FuncId::new(self.callers.len());
                let call =
                    self.callers.values().flat_map(|caller| &caller.1).find(|call| call.0 == this);
                let pos = call.map_or(function.pos, |call| call.1);
                self.check.name_error(
                    pos,
                    "function {} is declared but never defined",
                    function.name,
                );
            }
            func.defined = false;
            return self.check.context.keep_going().map(|()| (func, Vec::new()));
        };
        let mode = if function.builtin.is_some() {
            Mode::Library { jumps: body.jumps }
        } else {
            Mode::User
        };
        let mut lowerer = Lowerer::new(unit, &mut self.references, mode, func);
        lowerer.relaxed = mode == Mode::User && self.check.options.unsafe_math;
        lowerer.marks_subscripts = mode == Mode::User && self.check.options.annotations;
        lowerer.tags = self.check.asks_space
            || (self.linkage == Linkage::Separate && self.check.options.version >= Version::V2_0);
        lowerer.body(function, body, convention);
        let addresses = body.scopes.as_ref().map(|scopes| lowerer.addresses(body, scopes));
        let Lowerer { mut func, calls, vars, too_deep, assembly, .. } = lowerer;
        self.assembly.extend(assembly.map(|pos| (FuncId::new(self.callers.len()), pos)));
        for (var, binding) in vars {
            if let (Binding::Address(address), Some(name)) = (binding, unit.vars[var].name)
                && let Op::Slot(slot) = func.op(address)
            {
                func.slots[slot].name = self.check.name(name).into();
            }
        }
        if let (Some(scopes), Some(addresses)) = (&body.scopes, addresses) {
            let this = FuncId::new(self.callers.len());
            self.descriptions.add(self.check, this, function, scopes, addresses);
        }
        match too_deep {
            Some(pos) => Err(self.check.context.over_limit(
                pos,
                "the depth of this expression",
                limits::EXPRESSION_DEPTH.into(),
                "operations",
            )),
            None => Ok((func, calls)),
        }
    }

    /// Assembly is an error if a kernel of this unit reaches it. Any other function that holds some
    /// loses its body, so that linking fails if a kernel of another unit calls it.
    fn refuse_assembly(&mut self) {
        let kernels = self.module.kernels.iter().map(|kernel| kernel.function);
        let reached = call_graph::reached_from(kernels.collect(), &self.callers);
        for &(id, pos) in &self.assembly {
            if reached[id] {
                self.check
                    .error(pos, "a kernel reaches this inline assembly, which cannot run here");
                continue;
            }
            let func = &mut self.module.functions[id];
            let params: Vec<ir::Type> = func.params().iter().map(|&param| func.ty(param)).collect();
            *func = ir::Function::new(func.name.clone(), &params, &func.results);
            func.defined = false;
        }
    }

    /// The size does no harm in a kernel that cannot tell.
    fn refuse_odd_sub_group_sizes(&mut self) {
        for &(index, size, pos) in &self.odd_sub_group_sizes {
            let root = &self.module.functions[self.module.kernels[index].function];
            let reached = self.module.reached_from(root);
            let can_tell = reached.iter().flat_map(|func| func.values.values()).any(|inst| {
                use ir::Query::{SubGroupId, SubGroupSize};
                matches!(inst.op, ir::Op::SubGroup(_) | ir::Op::Query(SubGroupId | SubGroupSize, _))
            });
            let message = format!("a sub-group has 8, 16 or 32 work-items, not {size}");
            if can_tell {
                self.check.error(pos, message);
            } else {
                self.check.context.warning(Warning::IgnoredAttributes, pos, message);
            }
        }
    }

    fn add_global(&mut self, id: VarId) {
        let name = self.check.unit.vars[id]
            .name
            .map_or("literal", |name| self.check.name(name))
            .to_owned();
        let name = self.unique(name, self.check.unit.vars[id].exported);
        let (var, types) = (&self.check.unit.vars[id], &self.check.unit.types);
        let addresses = var.data.iter().flat_map(|data| &data.addresses);
        let relocations = addresses.map(|(&offset, &target)| Relocation {
            offset,
            target: self.references.global(target),
        });
        let global = ir::Global {
            name,
            space: global_space(var),
            size: var.size(types),
            align: types.align(var.ty),
            init: var.data.as_ref().map(|data| data.bytes.clone()).unwrap_or_default(),
            relocations: relocations.collect(),
            defined: var.defined,
            exported: var.exported && var.defined,
            loc: self.references.loc(if self.check.is_in_library(var.pos) {
                Pos::NONE
            } else {
                var.pos
            }),
        };
        if let (false, Linkage::WholeProgram, Some(name)) = (var.defined, self.linkage, var.name) {
            self.check.name_error(var.pos, "variable {} is declared but never defined", name);
        }
        self.module.globals.push(global);
    }
}
