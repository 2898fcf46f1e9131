//! Passes on one function, and the order in which they run.

pub mod addresses;
pub mod canonical;
pub mod counted;
pub mod counters;
pub mod dce;
pub mod divide;
pub mod flow;
mod fold;
pub mod licm;
pub mod narrow;
pub mod promote;
pub mod reciprocal;
pub mod rotate;
pub mod simplify;
pub mod sink;
pub mod unroll;

use heddle_ir::Function;
use heddle_ir::edit::{reducible, sroa};

use crate::env::Env;

/// How many levels of a loop nest may be unrolled.
const UNROLL_ROUNDS: usize = 4;

/// Folds, numbers values and removes what is dead.
pub fn clean(func: &mut Function, env: &Env) {
    check(func, "before cleaning");
    for _ in 0..3 {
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
    for round in 0..3 {
        if !sroa::run(func) && round > 0 {
            break;
        }
        clean(func, env);
    }
}

/// Everything that a scalar function gets once its calls are inlined.
pub fn optimize(func: &mut Function, env: &Env) {
    reducible::run(func);
    if rotate::run(func) {
        clean(func, env);
    }
    if counters::rebase(func, env) {
        clean(func, env);
        narrow::run(func, env);
        clean(func, env);
    }
    for _ in 0..UNROLL_ROUNDS {
        if !unroll::fully(func) {
            break;
        }
        clean(func, env);
        if sroa::run(func) {
            clean(func, env);
        }
    }
    licm::run(func, env);
    narrow::run(func, env);
    clean(func, env);
    if promote::run(func, env) {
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
