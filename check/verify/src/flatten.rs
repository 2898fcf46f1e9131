//! Makes one reducible function of a kernel, with its variables in SSA form.
//!
//! No access to shared memory is moved, merged or dropped. The calls that remain are of the
//! library's floating-point, image and work-group functions, whose insides do not matter.
//!
//! A floating-point function is left out only if [`is_pure`] finds nothing in it but arithmetic and
//! its own variables, so "equal results for equal operands" is true of it. Variables keep their faults
//! in SSA form: see [`variables`].

use std::rc::Rc;

use heddle_ir::edit::{self, reducible, variables};
use heddle_ir::{Annotation, Builder, FuncId, Function, Kernel, Module, Op, Space};
use rustc_hash::FxHashMap;

use crate::{Stop, unsupported};

const MAX_VALUES: usize = 2_000_000;

/// What a function of the library means to the verifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opaque {
    /// Its results depend on its arguments alone.
    Pure,
    ReadImage,
    WriteImage,
    /// The library does these three with barriers that the specification does not promise.
    Copy,
    Wait,
    Collective,
}

/// `None` for a function that is inlined.
pub fn opaque(module: &Module, id: FuncId) -> Option<Opaque> {
    let func = &module.functions[id];
    if func.exported || func.values.values().any(|inst| module.position(inst.loc).is_some()) {
        return None;
    }
    let (name, params) = (&func.name, edit::param_types(func));
    if name.starts_with("read_image") {
        Some(Opaque::ReadImage)
    } else if name.starts_with("write_image") {
        Some(Opaque::WriteImage)
    } else if name.starts_with("async_work_group_") {
        Some(Opaque::Copy)
    } else if name.starts_with("wait_group_events") {
        Some(Opaque::Wait)
    } else if name.starts_with("work_group_") {
        (!name.starts_with("work_group_barrier")).then_some(Opaque::Collective)
    } else {
        let floats = params.iter().chain(&func.results).any(|ty| ty.is_float());
        let pointers = params.iter().chain(&func.results).any(|ty| ty.is_ptr());
        (floats && !pointers && is_pure(module, func)).then_some(Opaque::Pure)
    }
}

/// For a function without pointer parameters.
fn is_pure(module: &Module, func: &Function) -> bool {
    func.values.values().all(|inst| match inst.op {
        Op::Const(_) | Op::Undef | Op::Slot(_) | Op::Param | Op::Result(_) => true,
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::Mad => true,
        Op::Select | Op::PtrAdd | Op::Load(_) | Op::Store(_) | Op::Get(_) | Op::Set(_) => true,
        Op::Birth => true,
        Op::Global(id) => module.globals[id].space == Space::Constant,
        Op::Call(id) => is_pure(module, &module.functions[id]),
        _ => false,
    })
}

pub fn kernel(module: &Module, kernel: &Kernel) -> Result<Function, Stop> {
    let mut func = module.functions[kernel.function].clone();
    variables::mark_births(&mut func);
    let too_large = || unsupported(module, heddle_ir::Loc::NONE, "a kernel of this size");
    let mut bodies: FxHashMap<FuncId, Option<Rc<Function>>> = FxHashMap::default();
    let mut body_for = |b: &mut Builder, _, id: FuncId| match b.func.values.len() {
        ..=MAX_VALUES => Ok(bodies.entry(id).or_insert_with(|| callee(module, id)).clone()),
        _ => Err(too_large()),
    };
    // Each round goes one level of calls deeper.
    while edit::inline_calls(&mut func, &mut body_for)? {}
    if func.values.len() > MAX_VALUES {
        return Err(too_large());
    }
    variables::promote(&mut func, &mut |_| None);
    reducible::run(&mut func);
    Ok(func)
}

/// The body to inline. What it requires is for its caller to show.
fn callee(module: &Module, id: FuncId) -> Option<Rc<Function>> {
    let mut func = opaque(module, id).is_none().then(|| module.functions[id].clone())?;
    for inst in func.values.values_mut() {
        if inst.op == Op::Annotation(Annotation::Requires) {
            inst.op = Op::Annotation(Annotation::Assert);
        }
    }
    variables::mark_births(&mut func);
    variables::promote(&mut func, &mut |_| None);
    Some(Rc::new(func))
}
