//! The rules that span functions: calls, globals and kernels.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{Checked, Error, at_inst, in_function, layout, require, types};
use crate::abi::SUB_GROUP_SIZES;
use crate::cfg::Cfg;
use crate::{FuncId, Function, Global, Kernel, Loc, Module, Op, ParamKind, Space, Type, Value};

/// Checks every function, and that each kernel reaches only scalar functions, without recursion.
/// A module that passes is safe to compile once its declarations are linked.
pub fn module(module: &Module) -> Result<(), Error> {
    for data in module.globals.values() {
        global(module, data).map_err(|problem| Error {
            message: format!("in @{}: {problem}", data.name),
            loc: data.loc,
        })?;
    }
    let mut callees: SecondaryMap<FuncId, Vec<FuncId>> = SecondaryMap::new();
    for (id, func) in &module.functions {
        super::function(func)?;
        for value in insts(func) {
            references(module, func, value).map_err(|problem| at_inst(func, value, &problem))?;
            if let Op::Call(callee) = func.op(value) {
                callees[id].push(callee);
            }
        }
        for value in terminator_uses(func) {
            global_address(module, func, value).map_err(|problem| in_function(func, &problem))?;
        }
    }
    let mut names = FxHashSet::default();
    let mut in_kernel: SecondaryMap<FuncId, bool> = SecondaryMap::new();
    for data in &module.kernels {
        let distinct = names.insert(&data.name).then_some(()).ok_or("it is defined twice".into());
        distinct.and_then(|()| kernel(module, data)).map_err(|problem| Error {
            message: format!("in kernel {}: {problem}", data.name),
            loc: Loc::NONE,
        })?;
        in_kernel[data.function] = true;
    }
    for id in callers_first(module, &callees)? {
        if in_kernel[id] {
            callees[id].iter().for_each(|&callee| in_kernel[callee] = true);
            scalar(&module.functions[id])?;
        }
    }
    Ok(())
}

fn insts(func: &Function) -> impl Iterator<Item = Value> {
    Cfg::new(func).order.into_iter().flat_map(|block| &func.blocks[block].insts).copied()
}

fn terminator_uses(func: &Function) -> impl Iterator<Item = Value> {
    Cfg::new(func).order.into_iter().flat_map(|block| func.blocks[block].term.uses())
}

fn global(module: &Module, global: &Global) -> Checked {
    layout(global.size, global.align)?;
    let space = global.space;
    require!(
        !matches!(space, Space::Private | Space::Generic),
        "a global cannot be {}",
        space.name()
    );
    require!(global.init.len() as u64 <= global.size, "its value is longer than its size");
    let has_value = !global.init.is_empty() || !global.relocations.is_empty();
    require!(space != Space::Local || !has_value, "a local variable has no value");
    for relocation in &global.relocations {
        require!(relocation.offset.saturating_add(8) <= global.size, "an address lies outside it");
        let target = module.globals.get(relocation.target);
        require!(target.is_some_and(|it| it.space != Space::Local), "an address has a bad target");
    }
    Ok(())
}

fn global_address(module: &Module, func: &Function, value: Value) -> Checked {
    if let Op::Global(id) = func.op(value) {
        let space = module.globals.get(id).map(|global| global.space);
        require!(space == func.ty(value).space(), "{id} does not exist in that address space");
    }
    Ok(())
}

fn references(module: &Module, func: &Function, value: Value) -> Checked {
    let args = func.args(value);
    args.iter().try_for_each(|&arg| global_address(module, func, arg))?;
    match func.op(value) {
        Op::Call(id) => {
            let callee = module.functions.get(id).ok_or("the callee does not exist")?;
            types::values(func, args, callee.params().iter().map(|&param| callee.ty(param)))
                .map_err(|problem| format!("calling @{}: {problem}", callee.name))
        }
        Op::Result(index) => {
            if let Op::Call(id) = func.op(args[0]) {
                let callee = &module.functions[id];
                let found = callee.results.get(usize::from(index));
                require!(found == Some(&func.ty(value)), "@{} has no such result", callee.name);
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Orders the functions so that each comes before those that it calls.
fn callers_first(
    module: &Module,
    callees: &SecondaryMap<FuncId, Vec<FuncId>>,
) -> Result<Vec<FuncId>, Error> {
    let mut callers: SecondaryMap<FuncId, u32> = SecondaryMap::new();
    callees.values().flatten().for_each(|&callee| callers[callee] += 1);
    let mut ready: Vec<FuncId> = module.functions.keys().filter(|&id| callers[id] == 0).collect();
    let mut order = Vec::new();
    while let Some(id) = ready.pop() {
        order.push(id);
        for &callee in &callees[id] {
            callers[callee] -= 1;
            ready.extend((callers[callee] == 0).then_some(callee));
        }
    }
    match module.functions.iter().find(|&(id, _)| callers[id] > 0) {
        Some((_, func)) => Err(in_function(func, "it is reached through recursion")),
        None => Ok(order),
    }
}

fn scalar(func: &Function) -> Result<(), Error> {
    let is_vector = |&value: &Value| func.ty(value).is_vector();
    for value in insts(func) {
        let for_groups = matches!(
            func.op(value),
            Op::Any
                | Op::All
                | Op::MaskBits
                | Op::MaskedLoad
                | Op::MaskedStore
                | Op::Prefetch
                | Op::CallHost
                | Op::Stop
                | Op::Yield
                | Op::Gather { .. }
                | Op::Scatter { .. }
        );
        if for_groups || is_vector(&value) || func.args(value).iter().any(is_vector) {
            return Err(at_inst(
                func,
                value,
                "a kernel describes one work-item, and cannot do this",
            ));
        }
    }
    let mut passed = terminator_uses(func).chain(func.params().iter().copied());
    if passed.any(|value| is_vector(&value)) || func.results.iter().any(|ty| ty.is_vector()) {
        return Err(in_function(func, "a kernel describes one work-item, so values have one lane"));
    }
    Ok(())
}

fn kernel(module: &Module, kernel: &Kernel) -> Checked {
    let func = module.functions.get(kernel.function).ok_or("its function does not exist")?;
    require!(func.defined && func.results.is_empty(), "it needs a body that returns nothing");
    require!(
        !kernel.required_local_size.is_some_and(|size| size.contains(&0)),
        "a local size is 0"
    );
    let size = kernel.sub_group_size();
    require!(SUB_GROUP_SIZES.contains(&size), "no sub-group has {size} work-items");
    require!(kernel.required_sub_groups != Some(0), "it asks for no sub-groups");
    let (declared, taken) = (kernel.params.len(), func.params().len());
    require!(declared == taken, "it has {declared} parameters, but its function takes {taken}");
    for (param, &value) in kernel.params.iter().zip(func.params()) {
        let ty = func.ty(value);
        let fits = match param.kind {
            ParamKind::Scalar { size } => !ty.is_ptr() && size > 0 && size == ty.bytes(),
            ParamKind::Aggregate { align, .. } => {
                layout(0, align)?;
                ty == Type::ptr(Space::Constant)
            }
            ParamKind::Pointer(Space::Private | Space::Generic) => false,
            ParamKind::Pointer(space) => ty == Type::ptr(space),
            ParamKind::Image(..) => ty == Type::ptr(Space::Constant),
            ParamKind::Sampler => ty == Type::I32,
        };
        require!(fits, "parameter `{}` cannot be passed as {ty}", param.name);
    }
    Ok(())
}
