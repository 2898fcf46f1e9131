//! Computes a value at compile time, from constants and given bits for some other values.

use heddle_ir::{Function, Value, eval};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Known = FxHashMap<Value, u64>;

/// `None` if the value depends on anything else, or is more than `depth` operations deep.
pub fn evaluate(func: &Function, known: &Known, value: Value, depth: u32) -> Option<u64> {
    if let Some(bits) = func.as_const(value).or_else(|| known.get(&value).copied()) {
        return Some(bits);
    }
    let (args, depth) = (func.args(value), depth.checked_sub(1)?);
    let bits: Option<SmallVec<[u64; 3]>> =
        args.iter().map(|&arg| evaluate(func, known, arg, depth)).collect();
    eval::lane(func.op(value), func.ty(value), func.ty(*args.first()?), &bits?)
}
