//! Drops `volatile` from accesses to local memory, unless a work-item may wait on one.
//!
//! Only the group's own work-items write local memory, and one thread runs them all. So without a
//! race, an access sees the same whether it is volatile or not. The one race that is honoured is a
//! loop that [waits](crate::regions::waits) for a flag.
//!
//! Needs: a reducible graph. Keeps: the control-flow graph.

use heddle_ir::cfg::Cfg;
use heddle_ir::{Function, Op, Space, SubGroupUse, Value, edit};

use crate::analysis::alias::Aliases;
use crate::bind::callees::called_by;
use crate::env::Env;
use crate::regions::waits;

/// Tells whether it changed any access.
pub fn run(func: &mut Function, env: &Env) -> bool {
    let order = Cfg::new(func).order;
    let is_volatile =
        |&it: &Value| matches!(func.op(it), Op::Load(how) | Op::Store(how) if how.volatile);
    let mut accesses: Vec<Value> = edit::insts(func, &order).filter(is_volatile).collect();
    // The work-items of a sub-group may count on keeping step.
    if accesses.is_empty() || env.sub_groups != SubGroupUse::None {
        return false;
    }
    let aliases = Aliases::new(func, &order, env);
    accesses.retain(|&it| aliases.space(func, env, func.args(it)[0]) == Space::Local);
    let callee_may_wait = called_by(func).into_iter().any(|it| env.effects(it).orders_memory);
    if accesses.is_empty() || callee_may_wait || waits::may_wait_between_barriers(func, env) {
        return false;
    }
    for value in accesses {
        if let Op::Load(how) | Op::Store(how) = &mut func.values[value].op {
            how.volatile = false;
        }
    }
    true
}
