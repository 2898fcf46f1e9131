//! Ties each atomic and barrier to the memory scope and order that the source gave it.
//!
//! Assumes that no branch lies between a `Scope` or `Order` annotation and its operation, which the library
//! and the SPIR-V reader see to. The two then follow each other in reverse postorder, with no other
//! atomic or barrier between them, and the scope's value dominates the operation.

use heddle_ir::abi::order;
use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Annotation, AtomicOp, BinaryOp, CompareOp, Function, MemoryScope, Op, SecondaryMap, SubGroupOp,
    Type, Value,
};

use super::Site;
use super::pass::Pass;
use crate::layout::{SCOPE_SHIFT, UNSTATED_ORDER};

#[derive(Default)]
pub struct Scopes {
    /// The `memory_scope` of each operation that states one.
    scopes: SecondaryMap<Value, Option<Value>>,
    orders: SecondaryMap<Value, Option<Value>>,
    /// Whether some fence or atomic may release. Otherwise there is nothing to acquire.
    has_release: bool,
    has_fence: bool,
}

impl Scopes {
    /// Takes the annotations out of the function.
    pub fn take(func: &mut Function) -> Self {
        let (mut all, mut scope, mut order) = (Self::default(), None, None);
        for block in Cfg::new(func).order {
            for value in std::mem::take(&mut func.blocks[block].insts) {
                match func.op(value) {
                    Op::Annotation(Annotation::Scope) => {
                        scope = scope.or(Some(func.args(value)[0]));
                        continue;
                    }
                    Op::Annotation(Annotation::Order) => {
                        order = order.or(Some(func.args(value)[0]));
                        continue;
                    }
                    Op::Annotation(Annotation::Fence) => {
                        (all.has_fence, all.has_release) = (true, true)
                    }
                    Op::Atomic(_) => {
                        (all.scopes[value], all.orders[value]) = (scope.take(), order.take());
                        all.has_release |=
                            all.scopes[value].is_some() && !all.is_relaxed(func, value);
                    }
                    Op::Barrier | Op::SubGroup(SubGroupOp::Barrier) => {
                        all.scopes[value] = scope.take()
                    }
                    _ => {}
                }
                func.blocks[block].insts.push(value);
            }
        }
        all
    }

    fn is_relaxed(&self, func: &Function, atomic: Value) -> bool {
        self.orders[atomic].and_then(|order| func.as_const(order)) == Some(order::RELAXED.into())
    }

    /// `None` if only the run can tell.
    pub fn known(&self, func: &Function, operation: Value) -> Option<MemoryScope> {
        match self.scopes[operation] {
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
        let stated = self.settled(self.inventory.scopes.scopes[access].expect("it is not known"));
        let mut picked = self.add_site(Site { scope: MemoryScope::Device, ..site.clone() });
        for (value, scope) in MemoryScope::NARROW {
            let own = self.add_site(Site { scope, ..site.clone() });
            let is_stated = self.b.compare_imm(CompareOp::Eq, stated, value.into());
            picked = self.b.select(is_stated, own, picked);
        }
        picked
    }

    /// Follows an atomic, with its tag and its address.
    pub fn synchronize(&mut self, atomic: Value, op: AtomicOp, [tag, address]: [Value; 2]) {
        let all = &self.inventory.scopes;
        if !all.has_release || all.is_relaxed(self.b.func, atomic) && !all.has_fence {
            return;
        }
        let default = if all.scopes[atomic].is_some() { order::SEQ_CST } else { UNSTATED_ORDER };
        let order = all.orders[atomic].unwrap_or_else(|| self.b.int(Type::I32, default.into()));
        let wrote = match op {
            AtomicOp::CompareExchange => {
                self.b.compare(CompareOp::Eq, atomic, self.b.func.args(atomic)[1])
            }
            _ => self.b.int(Type::I1, (op != AtomicOp::Load).into()),
        };
        let [order, wrote] = [order, wrote].map(|value| self.word(value));
        self.call(self.hooks.synchronize, &[tag, address, order, wrote]);
    }

    /// For a `Fence` annotation with these operands.
    pub fn stated_fence(&mut self, operands: &[Value]) {
        let words: Vec<Value> = operands.iter().map(|&value| self.word(value)).collect();
        self.call(self.hooks.fence, &words);
    }

    /// An integer as a hook takes it.
    fn word(&mut self, value: Value) -> Value {
        let value = self.settled(value);
        self.b.resize(Type::I64, false, value)
    }

    /// The operand that tells a hook of a barrier's flags and scope. Without a scope, a barrier
    /// orders all who meet at it, as it does with that of the work-group.
    pub fn fences(&mut self, barrier: Value) -> Value {
        const WORK_GROUP: i64 = 1;
        let scope = self.inventory.scopes.scopes[barrier];
        let scope = scope.unwrap_or_else(|| self.b.int(Type::I32, WORK_GROUP));
        let [flags, scope] = [self.b.func.args(barrier)[0], scope].map(|value| self.word(value));
        let scope = self.b.binary_imm(BinaryOp::Shl, scope, SCOPE_SHIFT.into());
        self.b.binary(BinaryOp::Or, flags, scope)
    }
}
