//! Ties each atomic and barrier to the memory scope that the source gave it.
//!
//! Assumes that no branch lies between a `Scope` annotation and its operation, which the library
//! and the SPIR-V reader see to. The two then follow each other in reverse postorder, with no other
//! atomic or barrier between them, and the scope's value dominates the operation.

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Annotation, BinaryOp, CompareOp, Function, MemoryScope, Op, SecondaryMap, SubGroupOp, Type,
    Value,
};

use super::Site;
use super::pass::Pass;
use crate::layout::SCOPE_SHIFT;

/// The `memory_scope` of each operation that states one.
pub struct Scopes(SecondaryMap<Value, Option<Value>>);

impl Scopes {
    /// Takes the annotations out of the function.
    pub fn take(func: &mut Function) -> Self {
        let (mut scopes, mut stated) = (SecondaryMap::new(), None);
        for block in Cfg::new(func).order {
            for value in std::mem::take(&mut func.blocks[block].insts) {
                match func.op(value) {
                    Op::Annotation(Annotation::Scope) => {
                        stated = stated.or(Some(func.args(value)[0]));
                        continue;
                    }
                    Op::Atomic(_) | Op::Barrier | Op::SubGroup(SubGroupOp::Barrier) => {
                        scopes[value] = stated.take();
                    }
                    _ => {}
                }
                func.blocks[block].insts.push(value);
            }
        }
        Self(scopes)
    }

    /// `None` if only the run can tell.
    pub fn known(&self, func: &Function, operation: Value) -> Option<MemoryScope> {
        match self.0[operation] {
            Some(scope) => func.as_const(scope).map(|value| MemoryScope::of(value as u32)),
            None => Some(MemoryScope::Unstated),
        }
    }
}

impl Pass<'_> {
    /// Adds the site of an access. A record of the access holds no more than its site, so an atomic
    /// whose scope varies gets one for each scope, and picks among them as it runs.
    pub fn add_scoped_site(&mut self, access: Value, site: Site) -> Value {
        if let Some(scope) = self.inventory.scopes.known(self.b.func, access) {
            return self.add_site(Site { scope, ..site });
        }
        let stated = self.settled(self.inventory.scopes.0[access].expect("it is not known"));
        let mut picked = self.add_site(Site { scope: MemoryScope::Device, ..site.clone() });
        for (value, scope) in MemoryScope::NARROW {
            let own = self.add_site(Site { scope, ..site.clone() });
            let is_stated = self.b.compare_imm(CompareOp::Eq, stated, value.into());
            picked = self.b.select(is_stated, own, picked);
        }
        picked
    }

    /// The operand that tells a hook of a barrier's flags and scope. Without a scope, a barrier
    /// orders all who meet at it, as it does with that of the work-group.
    pub fn fences(&mut self, barrier: Value) -> Value {
        const WORK_GROUP: i64 = 1;
        let scope = self.inventory.scopes.0[barrier];
        let scope = scope.unwrap_or_else(|| self.b.int(Type::I32, WORK_GROUP));
        let [flags, scope] = [self.b.func.args(barrier)[0], scope].map(|value| {
            let value = self.settled(value);
            self.b.resize(Type::I64, false, value)
        });
        let scope = self.b.binary_imm(BinaryOp::Shl, scope, SCOPE_SHIFT.into());
        self.b.binary(BinaryOp::Or, flags, scope)
    }
}
