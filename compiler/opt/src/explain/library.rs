//! Tells the library's code from the user's. Once inlined, it has the place of its call.

use std::collections::{BTreeMap, BTreeSet};

use heddle_ir::{Loc, Op, Space, Terminator, Type, edit};

use super::Explanation;
use crate::facts::Input;

#[derive(Default)]
pub struct LibraryCalls {
    /// The calls of functions that take only values, with the name of the largest at each place.
    calls: BTreeMap<Loc, (usize, String)>,
    /// Where the user's own code accesses memory that work-items share, and where it branches. All
    /// that a macro expands to has one place, so there may be a call too.
    accesses: BTreeSet<Loc>,
    branches: BTreeSet<Loc>,
}

impl LibraryCalls {
    pub fn new(Input { module, kernel, .. }: Input) -> Self {
        let mut found = Self::default();
        for func in module.reached_from(&module.functions[kernel.function]) {
            for inst in func.values.values().filter(|inst| inst.loc != Loc::NONE) {
                let is_shared = |it: Type| it.space().is_some_and(|space| space != Space::Private);
                if inst.args.first().is_some_and(|&address| is_shared(func.ty(address))) {
                    found.accesses.insert(inst.loc);
                }
                let Op::Call(id) = inst.op else { continue };
                let callee = &module.functions[id];
                if callee.is_library() && !edit::param_types(callee).into_iter().any(Type::is_ptr) {
                    let size = module.reached_from(callee).iter().map(|it| it.values.len()).sum();
                    let name = callee.name.split('.').next().unwrap_or_default();
                    let largest = found.calls.entry(inst.loc).or_default();
                    *largest = (size, name.into()).max(largest.clone());
                }
            }
            for block in func.blocks.values() {
                if let Terminator::Branch(condition, _) = block.term {
                    found.branches.insert(func.values[condition].loc);
                }
            }
        }
        found
    }

    /// The function that is called at a place, and its size in operations.
    pub fn at(&self, loc: Loc) -> Option<(&str, usize)> {
        self.calls.get(&loc).map(|(size, name)| (&**name, *size))
    }

    /// What such a function does inside is not the user's.
    pub fn drop_notes(&self, notes: &mut Explanation) {
        let is_users =
            |loc: &Loc, own: &BTreeSet<Loc>| !self.calls.contains_key(loc) || own.contains(loc);
        notes.loads.retain(|loc, _| is_users(loc, &self.accesses));
        notes.stores.retain(|loc, _| is_users(loc, &self.accesses));
        notes.branches.retain(|loc, _| is_users(loc, &self.branches));
    }
}
