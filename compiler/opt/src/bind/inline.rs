//! Inlines calls within a budget, after specializing each callee for its constant arguments.
//!
//! A call that reads an image with a known format and sampler thus costs only the code for those.
//! A callee is always inlined if it needs what only the kernel has: ids, barriers, local memory or
//! the launch block.
//!
//! Assumes: no recursion, which the module's verifier checks. Each call gets its own copy of the
//! callee's slots. A callee counts as pure only if it writes nothing and loads only constant memory.

use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Builder, EntityRef, FuncId, Function, Inlining, Loc, Module, Op, Space, Type, Value, edit,
};
use rustc_hash::FxHashMap;

use super::Bound;
use crate::analysis::alias::{has_foreign_pointers, orders_memory};
use crate::env::{Env, Home};
use crate::limits::{Error, MAX_INLINED_SIZE, with_stack};
use crate::scalar;

/// A callee of this size is no larger than the code to call it.
const TINY: usize = 40;
/// The size up to which a function grows by choice.
const BUDGET: usize = 16_000;
/// Once this many operations have been made, callees are no longer specialized.
const SPECIALIZATION_BUDGET: usize = 1_000_000;
/// A callee with more private memory than this gets it from the kernel's arena.
const STACK_SLOTS: u64 = 1024;
/// The same for one variable that asks for more alignment than this.
const STACK_ALIGN: u32 = 32;
/// The limit on all operations that are made, over all functions.
const MAX_MADE: usize = 8 * MAX_INLINED_SIZE;

/// The operands of a call that are the same on every run.
type Constants = Vec<Option<Op>>;

struct Callee {
    func: Rc<Function>,
    size: usize,
    needs_kernel: bool,
    has_foreign_pointers: bool,
}

pub struct Inliner<'m> {
    module: &'m Module,
    /// The module's functions in SSA form, with their calls still in place.
    cleaned: FxHashMap<FuncId, Function>,
    known: FxHashMap<(FuncId, Constants), FuncId>,
    /// Numbered after the functions of the module.
    callees: Vec<Callee>,
    made: usize,
    /// Whether a call remains to a function that [has foreign pointers](has_foreign_pointers).
    has_foreign_pointers: bool,
}

/// The functions that a kernel still calls, directly or through others.
pub struct Callees<'m> {
    pub functions: FxHashMap<FuncId, Function>,
    pub env: Env<'m>,
}

/// Inlines into a kernel that is in clean SSA form.
pub fn run<'m>(bound: &mut Bound, module: &'m Module) -> Result<Inliner<'m>, Error> {
    let mut inliner = Inliner::new(module);
    inliner.expand(&mut bound.func, &mut bound.env)?;
    bound.env.has_foreign_pointers =
        inliner.has_foreign_pointers || has_foreign_pointers(&bound.func);
    Ok(inliner)
}

impl<'m> Inliner<'m> {
    fn new(module: &'m Module) -> Self {
        Self {
            module,
            cleaned: FxHashMap::default(),
            known: FxHashMap::default(),
            callees: Vec::new(),
            made: 0,
            has_foreign_pointers: false,
        }
    }

    pub fn into_callees(self, bound: &Bound<'m>) -> Callees<'m> {
        let mut functions = FxHashMap::default();
        let mut wanted = called_by(&bound.func);
        while let Some(id) = wanted.pop() {
            functions.entry(id).or_insert_with(|| {
                wanted.extend(called_by(&self.callee(id).func));
                edit::compact(&self.callee(id).func)
            });
        }
        // The ranges are those of the kernel's own parameters.
        Callees { functions, env: Env { ranges: Vec::new(), ..bound.env.clone() } }
    }

    fn callee(&self, id: FuncId) -> &Callee {
        &self.callees[id.index() - self.module.functions.len()]
    }

    /// Inlines into a function that is in clean SSA form.
    fn expand(&mut self, func: &mut Function, env: &mut Env) -> Result<(), Error> {
        let mut size = edit::function_size(func);
        if edit::inline_calls(func, |b, call, callee| {
            self.body_for(b, env, call, callee, &mut size)
        })? {
            scalar::promote_slots(func, env);
        }
        Ok(())
    }

    /// The specialized callee, if the call is to be inlined into a function of `size`.
    fn body_for(
        &mut self,
        b: &mut Builder,
        env: &mut Env,
        call: Value,
        callee: FuncId,
        size: &mut usize,
    ) -> Result<Option<Rc<Function>>, Error> {
        let args = b.func.values[call].args.clone();
        let constant = |&arg: &Value| match b.func.op(arg) {
            op @ Op::Global(id) if matches!(env.objects[id].home, Home::InBlock(_)) => Some(op),
            op @ Op::Const(_) if self.made < SPECIALIZATION_BUDGET => Some(op),
            _ => None,
        };
        let outlined = self.module.functions[callee].inlining == Inlining::Never;
        let constants = args.iter().map(constant).map(|op| op.filter(|_| !outlined)).collect();
        let id = with_stack(|| self.specialize(callee, constants, env))?;
        let Callee { size: added, needs_kernel, .. } = *self.callee(id);
        // A variable whose address goes to a call has to stay in memory.
        let pins = args.iter().any(|&arg| b.ty(arg).space() == Some(Space::Private));
        let wanted = *size + added <= BUDGET && (!outlined || pins && b.loc == Loc::NONE);
        if needs_kernel || wanted || added <= TINY && !outlined {
            *size += added;
            self.made += added;
            if *size > MAX_INLINED_SIZE || self.made > MAX_MADE {
                return Err(Error::InlinedSize);
            }
            return Ok(Some(self.callee(id).func.clone()));
        }
        b.func.values[call].op = Op::Call(id);
        self.has_foreign_pointers |= self.callee(id).has_foreign_pointers;
        // The library keeps its rare work out of line.
        b.func.blocks[b.block].cold |= outlined && b.loc == Loc::NONE && b.block != b.func.entry;
        Ok(None)
    }

    fn specialize(
        &mut self,
        id: FuncId,
        constants: Constants,
        env: &mut Env,
    ) -> Result<FuncId, Error> {
        let key = (id, constants);
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let cleaned = self.cleaned.entry(id).or_insert_with(|| {
            let mut func = self.module.functions[id].clone();
            scalar::promote_slots(&mut func, env);
            func
        });
        let types: Vec<Type> = edit::param_types(cleaned);
        let mut func = edit::wrap(cleaned, &types, |b| {
            let params = b.func.params().to_vec().into_iter().zip(&key.1);
            params
                .map(|(param, op)| op.map_or(param, |op| b.func.floating(op, b.ty(param))))
                .collect()
        });
        if key.1.iter().any(Option::is_some) {
            scalar::clean(&mut func, env);
        }
        self.expand(&mut func, env)?;
        let new = FuncId::new(self.module.functions.len() + self.callees.len());
        let order = Cfg::new(&func).order;
        let is_pure = |value: Value| match func.op(value) {
            Op::Load(how) => {
                !how.volatile && func.ty(func.args(value)[0]).space() == Some(Space::Constant)
            }
            op => !env.writes(op),
        };
        if edit::insts(&func, &order).all(is_pure) {
            env.pure.insert(new);
        }
        let (size, needs_kernel) = (edit::size(&func, &order), needs_kernel(&func, &order, env));
        self.made += size;
        self.callees.push(Callee {
            has_foreign_pointers: has_foreign_pointers(&func),
            func: Rc::new(func),
            size,
            needs_kernel,
        });
        self.known.insert(key, new);
        Ok(new)
    }
}

fn called_by(func: &Function) -> Vec<FuncId> {
    let mut callees = Vec::new();
    for value in edit::insts(func, &Cfg::new(func).order) {
        if let Op::Call(callee) = func.op(value) {
            callees.push(callee);
        }
    }
    callees
}

fn needs_kernel(func: &Function, order: &[heddle_ir::Block], env: &Env) -> bool {
    // The planner has to see any loop that may be waiting for another work-item.
    let special = |op: Op| {
        matches!(op, Op::Query(..) | Op::Barrier | Op::SubGroup(_) | Op::Printf)
            || orders_memory(op)
    };
    let mut slots = rustc_hash::FxHashSet::default();
    let mut private = 0_u64;
    let elsewhere = |value: Value| match func.op(value) {
        Op::Global(id) => !matches!(env.objects[id].home, Home::Address(_)),
        Op::Slot(slot) if slots.insert(slot) => {
            private = private.saturating_add(func.slots[slot].size);
            private > STACK_SLOTS || func.slots[slot].align > STACK_ALIGN
        }
        _ => false,
    };
    edit::insts(func, order).any(|value| special(func.op(value)))
        || order.iter().flat_map(|&block| edit::uses(func, block)).any(elsewhere)
}
