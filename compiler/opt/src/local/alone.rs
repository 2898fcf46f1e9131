//! Makes private memory of the local memory of a group that has one work-item.
//!
//! The kernel then has no use for its groups, and its lanes can come from several of them.
//!
//! Assumes: the facts say that each group has one work-item. All local memory becomes private at
//! once, and so does the type of each pointer to it, since aliases are told apart by their spaces.
//! Keeps: the control-flow graph.

use heddle_ir::edit::Substitution;
use heddle_ir::{Function, Loc, Op, SlotData, Space, SubGroupUse, Type};

use crate::bind::Bound;
use crate::bind::callees::Callees;
use crate::facts::Facts;
use crate::vectorize::atomic::unlock_local_atomics;

/// Tells whether it changed the kernel.
pub fn run(bound: &mut Bound, callees: &mut Callees, facts: &Facts) -> bool {
    let Bound { func, env, .. } = bound;
    if facts.enqueued_local != [Some(1); 3] || env.sub_groups != SubGroupUse::None {
        return false;
    }
    // A callee cannot name a variable of the kernel, and a variable needs a size.
    let objects = env.local_objects(func);
    let has_sizes = objects.iter().all(|&id| env.objects[id].size.is_some());
    if objects.is_empty() || !has_sizes || !callees.local_objects(env).is_empty() {
        return false;
    }

    for func in callees.functions.values_mut().chain([&mut *func]) {
        unlock_local_atomics(func, env);
    }
    let mut substitution = Substitution::default();
    for id in objects {
        let (size, align) = (env.objects[id].size.expect("it has one"), env.objects[id].align);
        let slot = func.add_slot(SlotData { name: String::new(), size, align, loc: Loc::NONE });
        substitution.insert(env.address(func, id), slot);
    }
    substitution.apply(func);
    callees.functions.values_mut().chain([func]).for_each(retype_pointers);
    true
}

fn retype_pointers(func: &mut Function) {
    let (local, private) = (Type::ptr(Space::Local), Type::ptr(Space::Private));
    let mut substitution = Substitution::default();
    for value in func.values.keys() {
        match func.op(value) {
            _ if func.ty(value) != local => {}
            op @ (Op::Const(_) | Op::Undef) => {
                substitution.insert(value, func.floating(op, private))
            }
            Op::Global(_) => {}
            _ => func.values[value].ty = private,
        }
    }
    substitution.apply(func);
    func.results.iter_mut().filter(|ty| **ty == local).for_each(|ty| *ty = private);
}
