//! The functions that a kernel still calls after inlining.
//!
//! A callee does not know which work-item runs it. So each work-item function that it needs becomes
//! a further parameter, and in the end the kernel asks for them all.

use std::collections::BTreeMap;

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{FuncId, Function, GlobalId, Op, SecondaryMap, Type};

use crate::env::{Effects, Env};
use crate::private::SlotUses;
use crate::regions::waits::may_wait;

#[derive(Default)]
pub struct Callees {
    /// Each comes after those that it calls.
    pub functions: BTreeMap<FuncId, Function>,
}

impl Callees {
    /// Those that `root` calls, directly or through others. `take` gives one by its id.
    pub fn of(root: &Function, mut take: impl FnMut(FuncId) -> Function) -> Self {
        let mut functions = BTreeMap::new();
        let mut wanted = called_by(root);
        while let Some(id) = wanted.pop() {
            functions.entry(id).or_insert_with(|| {
                let func = take(id);
                wanted.extend(called_by(&func));
                func
            });
        }
        Self { functions }
    }

    /// Drops those whose calls have been optimized away.
    pub fn still_called_by(mut self, root: &Function) -> Self {
        Self::of(root, |id| self.functions.remove(&id).expect("no pass adds a callee"))
    }

    /// The objects in local memory that any of them names.
    pub fn local_objects(&self, env: &Env) -> Vec<GlobalId> {
        self.functions.values().flat_map(|func| env.local_objects(func)).collect()
    }

    /// Tells `env` what the planner has to know of them. Needs: reducible graphs.
    pub fn summarize(&self, env: &mut Env) {
        let mut private_bytes: SecondaryMap<FuncId, u64> = SecondaryMap::new();
        for (&id, func) in &self.functions {
            let effects = Effects { may_wait: may_wait(func, env), ..env.effects(id) };
            env.set_effects(id, effects);
            let below = called_by(func).into_iter().map(|it| private_bytes[it]).fold(0, u64::max);
            private_bytes[id] = SlotUses::new(func).bytes(func).saturating_add(below);
            env.called_size += edit::function_size(func) as u64;
            env.called_private_bytes = env.called_private_bytes.max(private_bytes[id]);
        }
    }
}

/// The callee of each call.
pub fn called_by(func: &Function) -> Vec<FuncId> {
    let mut callees = Vec::new();
    for value in edit::insts(func, &Cfg::new(func).order) {
        if let Op::Call(callee) = func.op(value) {
            callees.push(callee);
        }
    }
    callees
}

/// The work-item functions that a function asks for, each once.
pub fn queries(func: &Function) -> Vec<Op> {
    let mut queries = Vec::new();
    for value in edit::insts(func, &Cfg::new(func).order) {
        if matches!(func.op(value), Op::Query(..)) && !queries.contains(&func.op(value)) {
            queries.push(func.op(value));
        }
    }
    queries
}

/// A copy that takes the answers to its [`queries`] as its last parameters.
pub fn with_queries_passed(source: &Function, queries: &[Op]) -> Function {
    let mut func = edit::compact(source);
    let answers: Vec<heddle_ir::Value> =
        queries.iter().map(|_| func.add_param(func.entry, Type::I64)).collect();
    let order = Cfg::new(&func).order;
    edit::rewrite(&mut func, &order, |b, value| {
        let index = queries.iter().position(|&query| query == b.func.op(value));
        index.map_or(Rewrite::Keep, |index| Rewrite::Replace(answers[index]))
    });
    func
}
