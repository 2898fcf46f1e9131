//! Makes one reducible function of a kernel, with its variables in SSA form.
//!
//! No access to shared memory is moved, merged or dropped. The calls that remain are of the
//! library's floating-point and image functions, whose insides do not matter.
//!
//! A floating-point function is left out only if [`is_pure`] finds nothing in it but arithmetic and
//! its own variables, so "equal results for equal operands" is true of it. Variables keep their faults
//! in SSA form: see [`variables`].

use heddle_ir::cfg::Cfg;
use heddle_ir::{Annotation, Args, FuncId, Function, Kernel, Module, Op, Space, Value};
use heddle_opt::check::variables;
use heddle_opt::edit::{self, Rewrite};
use heddle_opt::scalar::reducible;
use rustc_hash::FxHashMap;

use crate::{Stop, unsupported};

const MAX_VALUES: usize = 2_000_000;
/// The library does these with barriers that the specification does not promise.
const COLLECTIVES: [&str; 3] = ["async_work_group_", "wait_group_events", "work_group_"];

/// What a function of the library means to the verifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opaque {
    /// Its results depend on its arguments alone.
    Pure,
    ReadImage,
    WriteImage,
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
    } else if COLLECTIVES.iter().any(|it| name.starts_with(it)) {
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
        Op::Global(id) => module.globals[id].space == Space::Constant,
        Op::Call(id) => is_pure(module, &module.functions[id]),
        _ => false,
    })
}

pub fn kernel(module: &Module, kernel: &Kernel) -> Result<Function, Stop> {
    let mut func = module.functions[kernel.function].clone();
    variables::mark_births(&mut func);
    let mut callees: FxHashMap<FuncId, Option<Function>> = FxHashMap::default();
    let mut changed = true;
    while changed {
        let order = Cfg::new(&func).order;
        let mut returned: FxHashMap<Value, Args> = FxHashMap::default();
        changed = edit::rewrite(&mut func, &order, |b, value| match b.func.op(value) {
            Op::Call(id) if b.func.values.len() <= MAX_VALUES => {
                let Some(callee) = callees.entry(id).or_insert_with(|| callee(module, id)) else {
                    return Rewrite::Keep;
                };
                let args = b.func.values[value].args.clone();
                returned.insert(value, edit::inline(b, callee, &args));
                Rewrite::Remove
            }
            Op::Result(index) => match returned.get(&b.func.args(value)[0]) {
                Some(results) => Rewrite::Replace(results[usize::from(index)]),
                None => Rewrite::Keep,
            },
            _ => Rewrite::Keep,
        });
        if func.values.len() > MAX_VALUES {
            return Err(unsupported(module, heddle_ir::Loc::NONE, "a kernel of this size"));
        }
    }
    variables::promote(&mut func, None);
    reducible::run(&mut func);
    Ok(func)
}

/// The body to inline. What it requires is for its caller to show.
fn callee(module: &Module, id: FuncId) -> Option<Function> {
    let mut func = opaque(module, id).is_none().then(|| module.functions[id].clone())?;
    for inst in func.values.values_mut() {
        if inst.op == Op::Annotation(Annotation::Requires) {
            inst.op = Op::Annotation(Annotation::Assert);
        }
    }
    variables::mark_births(&mut func);
    variables::promote(&mut func, None);
    Some(func)
}
