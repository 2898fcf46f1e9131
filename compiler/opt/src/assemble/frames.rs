//! Gives callees the memory that they need of their callers.
//!
//! Large private variables leave the stack for the arena, where they may have any size and
//! alignment. No function calls itself or is left midway, so each gets a fixed place there, after
//! those of all its callers.
//!
//! Needs: each function after those that it calls, and the entry last.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{FuncId, Function, Op, PrimaryMap, SecondaryMap, Space, Type, Value};

use crate::bind::callees::called_by;
use crate::env::{Env, Home};
use crate::item::Arena;

/// A variable stays on the stack up to this size and alignment.
const STACK_BYTES: u64 = 1024;
const STACK_ALIGN: u32 = 32;

/// The entry has taken the arena up to `used`. Gives how much of it all functions need.
pub fn place_variables(
    functions: &mut PrimaryMap<FuncId, Function>,
    env: &mut Env,
    used: u64,
) -> u64 {
    let mut starts: SecondaryMap<FuncId, u64> = SecondaryMap::with_default(used);
    let mut most = used;
    for (id, func) in functions.iter_mut().rev().skip(1) {
        let mut arena = Arena { used: starts[id] };
        let mut substitution = Substitution::default();
        for value in edit::used_values(func, |op| matches!(op, Op::Slot(_))) {
            let Op::Slot(slot) = func.op(value) else { continue };
            let (size, align) = (func.slots[slot].size, func.slots[slot].align);
            if size > STACK_BYTES || align > STACK_ALIGN {
                let object = env.add_object(Space::Private, Home::Arena(arena.take(size, align)));
                substitution.insert(value, env.address(func, object));
            }
        }
        substitution.apply(func);
        for callee in called_by(func) {
            assert!(callee < id, "each function comes after those that it calls");
            starts[callee] = starts[callee].max(arena.used);
        }
        most = most.max(arena.used);
    }
    most
}

/// Hands the entry's first two parameters, the launch block and the arena, down to each function that
/// names an object. They become its first two as well.
pub fn pass_bases(functions: &mut PrimaryMap<FuncId, Function>, entry: FuncId) {
    let mut takes_bases: SecondaryMap<FuncId, bool> = SecondaryMap::new();
    for (id, func) in functions.iter_mut() {
        let calls: Vec<Value> = edit::insts(func, &Cfg::new(func).order)
            .filter(|&value| matches!(func.op(value), Op::Call(callee) if takes_bases[callee]))
            .collect();
        let names_objects =
            || !edit::used_values(func, |op| matches!(op, Op::Global(_))).is_empty();
        if id != entry && (!calls.is_empty() || names_objects()) {
            takes_bases[id] = true;
            for space in [Space::Constant, Space::Generic] {
                func.add_param(func.entry, Type::ptr(space));
            }
            let first = func.entry;
            func.blocks[first].params.rotate_right(2);
        }
        for call in calls {
            let bases = [func.params()[0], func.params()[1]];
            func.values[call].args.insert_from_slice(0, &bases);
        }
    }
}
