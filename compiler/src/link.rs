//! Joins separately compiled modules into one, resolving declarations by name.

use std::borrow::Cow;

use heddle_ir::{
    EntityRef, FuncId, Function, Global, GlobalId, Loc, Module, Op, Position, SecondaryMap, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("'{0}' is defined in more than one unit")]
    Duplicate(String),
    #[error("'{0}' is declared with another type than it is defined with")]
    Mismatch(String),
    #[error("'{name}' is used by '{user}' but defined in no unit")]
    Undefined { name: String, user: String },
    #[error("'{0}' calls itself through another unit, and OpenCL C has no recursion")]
    Recursion(String),
}

/// The definitions that other units may use, with their handles in the joined module.
#[derive(Default)]
struct Exports<'a> {
    functions: FxHashMap<&'a str, (FuncId, &'a Function)>,
    globals: FxHashMap<&'a str, (GlobalId, &'a Global)>,
}

/// Takes each module with the names that it need not be alone in defining. Such a definition
/// becomes a declaration if there is an ordinary one, or an earlier one of its kind.
pub(crate) fn keep_one_definition<'a>(units: &[(&'a Module, &[String])]) -> Vec<Cow<'a, Module>> {
    let mut taken: FxHashSet<&String> = FxHashSet::default();
    for (module, link_once) in units {
        let functions = module.functions.values().filter(|it| it.exported).map(|it| &it.name);
        let globals = module.globals.values().filter(|it| it.exported).map(|it| &it.name);
        let link_once: FxHashSet<&String> = link_once.iter().collect();
        taken.extend(functions.chain(globals).filter(|name| !link_once.contains(name)));
    }
    let mut modules = Vec::new();
    for &(module, link_once) in units {
        let beaten: FxHashSet<&String> = link_once.iter().filter(|&it| !taken.insert(it)).collect();
        let mut module = Cow::Borrowed(module);
        if !beaten.is_empty() {
            let Module { functions, globals, .. } = module.to_mut();
            for func in functions.values_mut().filter(|it| it.exported && beaten.contains(&it.name))
            {
                (func.defined, func.exported) = (false, false);
            }
            for global in globals.values_mut().filter(|it| it.exported && beaten.contains(&it.name))
            {
                (global.defined, global.exported) = (false, false);
            }
        }
        modules.push(module);
    }
    modules
}

/// Appends the modules to each other. A declaration that has a definition stays in place, unused.
pub(crate) fn join(modules: &[&Module]) -> Result<Module, LinkError> {
    let exports = exports(modules)?;
    let mut joined = Module::default();
    for module in modules {
        append(&mut joined, module, &exports)?;
    }
    Ok(joined)
}

fn exports<'a>(modules: &[&'a Module]) -> Result<Exports<'a>, LinkError> {
    let mut exports = Exports::default();
    for (index, function) in modules.iter().flat_map(|unit| unit.functions.values()).enumerate() {
        if function.defined
            && function.exported
            && exports.functions.insert(&function.name, (FuncId::new(index), function)).is_some()
        {
            return Err(LinkError::Duplicate(function.name.clone()));
        }
    }
    for (index, global) in modules.iter().flat_map(|unit| unit.globals.values()).enumerate() {
        if global.defined
            && global.exported
            && exports.globals.insert(&global.name, (GlobalId::new(index), global)).is_some()
        {
            return Err(LinkError::Duplicate(global.name.clone()));
        }
    }
    Ok(exports)
}

fn signature(function: &Function) -> (Vec<Type>, &[Type]) {
    (function.params().iter().map(|&param| function.ty(param)).collect(), &function.results)
}

/// Where the handles of one module lead in the joined one.
struct Renaming {
    functions: Vec<FuncId>,
    globals: Vec<GlobalId>,
    first_position: u32,
}

impl Renaming {
    fn new(joined: &Module, module: &Module, exports: &Exports) -> Result<Self, LinkError> {
        let functions = module.functions.iter().map(|(id, own)| {
            match exports.functions.get(own.name.as_str()).filter(|_| !own.defined) {
                None => Ok(FuncId::new(joined.functions.len() + id.index())),
                Some(&(id, other)) if signature(other) == signature(own) => Ok(id),
                Some(_) => Err(LinkError::Mismatch(own.name.clone())),
            }
        });
        let globals = module.globals.iter().map(|(id, own)| {
            match exports.globals.get(own.name.as_str()).filter(|_| !own.defined) {
                None => Ok(GlobalId::new(joined.globals.len() + id.index())),
                Some(&(id, other)) if other.space == own.space => Ok(id),
                Some(_) => Err(LinkError::Mismatch(own.name.clone())),
            }
        });
        Ok(Self {
            functions: functions.collect::<Result<_, _>>()?,
            globals: globals.collect::<Result<_, _>>()?,
            first_position: joined.positions.len() as u32,
        })
    }

    fn loc(&self, loc: Loc) -> Loc {
        if loc == Loc::NONE { loc } else { Loc(loc.0 + self.first_position) }
    }

    fn function(&self, function: &Function) -> Function {
        let mut function = function.clone();
        function.rename_globals(|id| self.globals[id.index()]);
        for inst in function.values.values_mut() {
            inst.loc = self.loc(inst.loc);
            if let Op::Call(callee) = &mut inst.op {
                *callee = self.functions[callee.index()];
            }
        }
        function.slots.values_mut().for_each(|slot| slot.loc = self.loc(slot.loc));
        function
    }

    fn global(&self, global: &Global) -> Global {
        let mut global = Global { loc: self.loc(global.loc), ..global.clone() };
        for relocation in &mut global.relocations {
            relocation.target = self.globals[relocation.target.index()];
        }
        global
    }
}

fn append(joined: &mut Module, module: &Module, exports: &Exports) -> Result<(), LinkError> {
    let renaming = Renaming::new(joined, module, exports)?;
    joined.functions.extend(module.functions.values().map(|own| renaming.function(own)));
    joined.globals.extend(module.globals.values().map(|own| renaming.global(own)));
    for kernel in &module.kernels {
        if joined.kernels.iter().any(|other| other.name == kernel.name) {
            return Err(LinkError::Duplicate(kernel.name.clone()));
        }
        let function = renaming.functions[kernel.function.index()];
        joined.kernels.push(heddle_ir::Kernel { function, ..kernel.clone() });
    }
    let first_file = joined.files.len() as u32;
    let moved = |at: &Position| Position { file: at.file + first_file, ..*at };
    joined.positions.extend(module.positions.iter().map(moved));
    joined.files.extend(module.files.iter().cloned());
    Ok(())
}

/// The functions that `root` may run, itself included, with callees before their callers.
pub(crate) fn reached(module: &Module, root: FuncId) -> Result<Vec<FuncId>, LinkError> {
    #[derive(Clone, Copy, Default)]
    enum Visit {
        #[default]
        Unseen,
        Open,
        Done,
    }
    let callees = |id: FuncId| {
        module.functions[id].values.values().filter_map(|inst| match inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    };
    let name = |id: FuncId| module.functions[id].name.clone();
    let mut visits = SecondaryMap::new();
    visits[root] = Visit::Open;
    let mut path = vec![(root, callees(root))];
    let mut order = Vec::new();
    while let Some((caller, rest)) = path.last_mut() {
        let Some(callee) = rest.next() else {
            visits[*caller] = Visit::Done;
            order.push(*caller);
            path.pop();
            continue;
        };
        match visits[callee] {
            Visit::Done => {}
            Visit::Open => return Err(LinkError::Recursion(name(callee))),
            Visit::Unseen if !module.functions[callee].defined => {
                return Err(LinkError::Undefined { name: name(callee), user: name(*caller) });
            }
            Visit::Unseen => {
                visits[callee] = Visit::Open;
                path.push((callee, callees(callee)));
            }
        }
    }
    Ok(order)
}

/// Checks that `user` may refer to a variable.
pub(crate) fn check_defined(global: &Global, user: &str) -> Result<(), LinkError> {
    match global.defined {
        true => Ok(()),
        false => Err(LinkError::Undefined { name: global.name.clone(), user: user.into() }),
    }
}
