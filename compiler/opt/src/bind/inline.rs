//! Inlines calls within a budget, after specializing each callee for its constant arguments.
//!
//! A call that reads an image with a known format and sampler thus costs only the code for those.
//! The budget keeps all work about linear in the source. Only two kinds of callee are inlined beyond
//! it, since they may have to stop and let other work-items run: one with a barrier or a sub-group
//! function, and in a kernel with sub-groups one with a loop that may wait.
//!
//! Assumes: no recursion, which the module's verifier checks. Each call gets its own copy of the
//! callee's slots. A callee counts as pure only if it writes nothing and loads only constant memory.

use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Builder, EntityRef, FuncId, Function, Inlining, Loc, Module, Op, Space, SubGroupUse, Type,
    Value, edit,
};
use rustc_hash::FxHashMap;

use super::Bound;
use super::callees::{self, Callees};
use crate::analysis::alias::has_foreign_pointers;
use crate::env::{Effects, Env, Home};
use crate::limits::{Error, MAX_INLINED_SIZE, with_stack};
use crate::scalar;

/// A callee of this size is no larger than the code to call it.
const TINY: usize = 40;
/// The size up to which a function grows by choice.
const BUDGET: usize = 16_000;
/// The inliner turns *thrifty* once it has made this many operations. It then copies no callee
/// that is larger than `SMALL`, to inline it or to specialize it.
const THRIFTY_AFTER: usize = 400_000;
const SMALL: usize = 100;
/// It is thrifty from the start if the kernel reaches this many operations, as the front end left them.
const LARGE_SOURCE: usize = 100_000;
/// The limit on all operations that are made, over all functions.
const MAX_MADE: usize = 8 * MAX_INLINED_SIZE;

/// The operands of a call that are the same on every run.
type Constants = Vec<Option<Op>>;

struct Callee {
    func: Rc<Function>,
    size: usize,
    must_be_inlined: bool,
    has_foreign_pointers: bool,
    /// What a call that remains must pass on top of its arguments.
    queries: Vec<Op>,
}

struct Inliner<'m> {
    module: &'m Module,
    /// The module's functions in SSA form, with their calls still in place, and their sizes.
    cleaned: FxHashMap<FuncId, (Function, usize)>,
    known: FxHashMap<(FuncId, Constants), FuncId>,
    /// Numbered after the functions of the module.
    callees: Vec<Callee>,
    made: usize,
    starts_thrifty: bool,
    /// Whether a call remains to a function that [has foreign pointers](has_foreign_pointers).
    has_foreign_pointers: bool,
}

/// Inlines into a kernel that is in clean SSA form.
pub fn run(bound: &mut Bound, module: &Module, quick: bool) -> Result<Callees, Error> {
    let mut inliner = Inliner {
        module,
        cleaned: FxHashMap::default(),
        known: FxHashMap::default(),
        callees: Vec::new(),
        made: 0,
        starts_thrifty: quick || reached_size(module, &bound.func) > LARGE_SOURCE,
        has_foreign_pointers: false,
    };
    inliner.expand(&mut bound.func, &mut bound.env)?;
    bound.env.has_foreign_pointers =
        inliner.has_foreign_pointers || has_foreign_pointers(&bound.func);
    Ok(Callees::of(&bound.func, |id| {
        let Callee { func, queries, .. } = inliner.callee(id);
        callees::with_queries_passed(func, queries)
    }))
}

/// The operations of a function and of all that it calls, each counted once.
fn reached_size(module: &Module, root: &Function) -> usize {
    module.reached_from(root).iter().map(|func| func.values.len()).sum()
}

impl Inliner<'_> {
    fn callee(&self, id: FuncId) -> &Callee {
        &self.callees[id.index() - self.module.functions.len()]
    }

    fn may_copy(&self, size: usize) -> bool {
        size <= SMALL || !self.starts_thrifty && self.made < THRIFTY_AFTER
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
        let outlined = self.module.functions[callee].inlining == Inlining::Never;
        let own_size = self.cleaned(callee, env).1;
        let constant = |&arg: &Value| match b.func.op(arg) {
            _ if outlined => None,
            // An image, whose format makes most of the callee dead.
            op @ Op::Global(id) if matches!(env.objects[id].home, Home::InBlock(_)) => Some(op),
            op @ Op::Const(_) if self.may_copy(own_size) => Some(op),
            _ => None,
        };
        let constants = args.iter().map(constant).collect();
        let id = with_stack(|| self.specialize(callee, constants, env))?;

        let Callee { size: added, must_be_inlined, .. } = *self.callee(id);
        // A variable whose address goes to a call has to stay in memory.
        let pins = args.iter().any(|&arg| b.ty(arg).space() == Some(Space::Private));
        let fits = *size + added <= BUDGET && self.may_copy(added);
        let wanted = fits && (!outlined || pins && b.loc == Loc::NONE);
        if must_be_inlined || wanted || added <= TINY && !outlined {
            *size += added;
            self.made += added;
            if *size > MAX_INLINED_SIZE || self.made > MAX_MADE {
                return Err(Error::InlinedSize);
            }
            return Ok(Some(self.callee(id).func.clone()));
        }

        b.func.values[call].op = Op::Call(id);
        for &query in &self.callee(id).queries {
            let answer = b.inst(query, Type::I64, &[]);
            b.func.values[call].args.push(answer);
        }
        self.has_foreign_pointers |= self.callee(id).has_foreign_pointers;
        // The library keeps its rare work out of line.
        b.func.blocks[b.block].cold |= outlined && b.loc == Loc::NONE && b.block != b.func.entry;
        Ok(None)
    }

    fn cleaned(&mut self, id: FuncId, env: &Env) -> &(Function, usize) {
        self.cleaned.entry(id).or_insert_with(|| {
            let mut func = self.module.functions[id].clone();
            scalar::promote_slots(&mut func, env);
            let size = edit::function_size(&func);
            (func, size)
        })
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
        let cleaned = &self.cleaned(id, env).0;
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

        let (new, cfg) =
            (FuncId::new(self.module.functions.len() + self.callees.len()), Cfg::new(&func));
        let (effects, size) = (effects(&func, &cfg, env), edit::size(&func, &cfg.order));
        env.set_effects(new, effects);
        self.made += size;
        self.callees.push(Callee {
            size,
            must_be_inlined: must_be_inlined(&func, &cfg, effects, env),
            has_foreign_pointers: has_foreign_pointers(&func),
            queries: callees::queries(&func),
            func: Rc::new(func),
        });
        self.known.insert(key, new);
        Ok(new)
    }
}

/// Whether it may wait is found later, when its loops are in shape.
fn effects(func: &Function, cfg: &Cfg, env: &Env) -> Effects {
    let mut effects = Effects { is_pure: true, ..Effects::default() };
    for value in edit::insts(func, &cfg.order) {
        effects.orders_memory |= env.orders_memory(func.op(value));
        effects.is_pure &= match func.op(value) {
            Op::Load(how) => {
                !how.volatile && func.ty(func.args(value)[0]).space() == Some(Space::Constant)
            }
            op => !env.writes(op),
        };
    }
    effects
}

fn must_be_inlined(func: &Function, cfg: &Cfg, effects: Effects, env: &Env) -> bool {
    let is_collective = |value: Value| matches!(func.op(value), Op::Barrier | Op::SubGroup(_));
    let has_loops = || {
        let mut blocks = cfg.order.iter();
        blocks.any(|&block| func.successors(block).any(|to| cfg.rank(to) <= cfg.rank(block)))
    };
    edit::insts(func, &cfg.order).any(is_collective)
        || env.sub_groups != SubGroupUse::None && effects.orders_memory && has_loops()
}
