//! Inlining. The caller decides which calls go, and what takes their place.
//!
//! Each copy of a body gets its own slots.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Importer, Rewrite, param_types, rewrite};
use crate::cfg::Cfg;
use crate::{Args, Builder, Edge, FuncId, Function, Op, Terminator, Type, Value};

/// Replaces each call by the body that `body_for` gives for it, if any. Calls within those bodies
/// are not visited. Tells whether anything was inlined.
///
/// `body_for` gets a builder just before the call, the call, and its callee. After its first error
/// the remaining calls stay.
pub fn inline_calls<E>(
    func: &mut Function,
    mut body_for: impl FnMut(&mut Builder, Value, FuncId) -> Result<Option<Rc<Function>>, E>,
) -> Result<bool, E> {
    let order = Cfg::new(func).order;
    let mut returned: FxHashMap<Value, Args> = FxHashMap::default();
    let mut error = None;
    let changed = rewrite(func, &order, |b, value| match b.func.op(value) {
        Op::Call(callee) if error.is_none() => match body_for(b, value, callee) {
            Ok(Some(body)) => {
                let args = b.func.values[value].args.clone();
                returned.insert(value, inline(b, &body, &args));
                Rewrite::Remove
            }
            Ok(None) => Rewrite::Keep,
            Err(first) => {
                error = Some(first);
                Rewrite::Keep
            }
        },
        Op::Result(index) => match returned.get(&b.func.args(value)[0]) {
            Some(results) => Rewrite::Replace(results[usize::from(index)]),
            None => Rewrite::Keep,
        },
        _ => Rewrite::Keep,
    });
    error.map_or(Ok(changed), Err)
}

/// Copies the body of `callee` to the builder's place, leaves the builder after it, and gives
/// what it returns.
pub fn inline(b: &mut Builder, callee: &Function, args: &[Value]) -> Args {
    let returns = Importer::new(callee, args).blocks(b, &Cfg::new(callee).order);
    if let [(block, values)] = returns.as_slice() {
        b.block = *block;
        return values.clone();
    }
    b.block = b.func.add_block();
    for (block, args) in returns {
        b.func.blocks[block].term = Terminator::Jump(Edge { block: b.block, args });
    }
    callee.results.iter().map(|&ty| b.func.add_param(b.block, ty)).collect()
}

/// A function with the given parameters that does what `source` does on the arguments that `bind`
/// makes from them. It has one return, and none of the values that passes have unlinked.
pub fn wrap(
    source: &Function,
    params: &[Type],
    bind: impl FnOnce(&mut Builder) -> Args,
) -> Function {
    let mut func = Function::new(source.name.clone(), params, &source.results);
    func.inlining = source.inlining;
    let mut b = Builder::at_entry(&mut func);
    let args = bind(&mut b);
    let results = inline(&mut b, source, &args);
    b.ret(&results);
    func
}

/// A copy with one return, and none of the values that passes have unlinked.
pub fn compact(source: &Function) -> Function {
    wrap(source, &param_types(source), |b| b.func.params().into())
}
