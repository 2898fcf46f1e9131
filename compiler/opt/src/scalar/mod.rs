//! Passes on one function. [`pipeline`](crate::pipeline) has their order.

pub mod addresses;
pub mod canonical;
pub mod choices;
pub mod counted;
pub mod counters;
pub mod dce;
pub mod demote;
pub mod divide;
mod exits;
pub mod fields;
pub mod flow;
mod fold;
pub mod fuse;
pub mod licm;
pub mod narrow;
pub mod promote;
pub mod reciprocal;
pub mod retries;
pub mod rotate;
pub mod simplify;
pub mod sink;
pub mod trips;
pub mod unroll;

use heddle_ir::Function;
use heddle_ir::edit::sroa;

use crate::env::Env;

/// How often a clean-up is repeated while it still finds work.
const ROUNDS: usize = 3;

/// Folds, numbers values and removes what is dead.
pub fn clean(func: &mut Function, env: &Env) {
    check(func, "before cleaning");
    for _ in 0..ROUNDS {
        simplify::run(func, env);
        dce::run(func, env);
        if !flow::run(func, env) {
            break;
        }
    }
    check(func, "after cleaning");
}

/// Brings a function from the front end, or one with calls just inlined, into clean SSA form.
pub fn promote_slots(func: &mut Function, env: &Env) {
    // A slot whose address was held in another one qualifies only once that one is gone.
    for round in 0..ROUNDS {
        if !sroa::run(func) && round > 0 {
            break;
        }
        clean(func, env);
    }
}

/// In a build with debug assertions, panics on a malformed function.
pub fn check(func: &Function, when: &str) {
    if cfg!(debug_assertions)
        && let Err(error) = heddle_ir::verify::function(func)
    {
        panic!("malformed IR {when}: {error}\n{func}");
    }
}
