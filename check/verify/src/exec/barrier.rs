//! Barriers, and the memory scopes of barriers and atomics.
//!
//! A barrier that orders the group leaves memory arbitrary but the same for all of it. One that
//! orders only sub-groups leaves it arbitrary for each work-item, which claims less than is true.
//! Either way, all whom it orders must agree on reaching it, and that is an obligation.

use heddle_ir::{EntityRef, MemoryScope, Op, Value};

use super::Exec;
use crate::Stop;
use crate::term::{FALSE, Scope, TRUE, Term};
use crate::trace::{Barrier, Claim, FENCES, FLAGS, Fence};

const LOCAL_FLAG: usize = 0;

impl Exec<'_> {
    /// Each scope that the present operation may have, with the condition for that.
    pub(super) fn take_scopes(&mut self, default: MemoryScope) -> Vec<(MemoryScope, Term)> {
        let Some(stated) = self.stated_scope.take() else { return vec![(default, TRUE)] };
        let (mut scopes, mut otherwise) = (Vec::new(), TRUE);
        for (value, scope) in MemoryScope::NARROW {
            let value = self.terms.constant(32, value.into());
            let is_stated = self.terms.equal(stated, value);
            scopes.push((scope, is_stated));
            otherwise = self.terms.unless(otherwise, is_stated);
        }
        scopes.push((MemoryScope::Device, otherwise));
        scopes.retain(|it| it.1 != FALSE);
        scopes
    }

    /// That of a group or of a sub-group.
    pub(super) fn barrier(&mut self, site: Value, flags: Term) -> Result<(), Stop> {
        let flags = self.terms.as_const(flags);
        let flags =
            flags.ok_or_else(|| self.unsupported("a barrier whose flags are not constant"))?;
        let (members, claim) = match self.subject.func.op(site) {
            Op::Barrier => (MemoryScope::WorkGroup, Claim::Uniform),
            _ => (MemoryScope::SubGroup, Claim::UniformInSubGroup),
        };
        let (path, stated) = (self.path, self.take_scopes(members));

        // For each fence, the condition under which the barrier has it.
        let (mut has_fence, mut scopes) = ([FALSE; FENCES], Vec::new());
        for flag in (0..FLAGS).filter(|&flag| flags >> flag & 1 == 1) {
            let cases = if flag == LOCAL_FLAG { &[(members, TRUE)] } else { &stated[..] };
            for &(scope, is_stated) in cases {
                let scope = scope.min(members);
                scopes.push((flag, scope));
                let levels =
                    [(flag, MemoryScope::WorkGroup), (FLAGS + flag, MemoryScope::SubGroup)];
                for (fence, _) in levels.into_iter().filter(|level| scope >= level.1) {
                    has_fence[fence] = self.terms.join(&[has_fence[fence], is_stated]);
                }
            }
        }
        let passes = has_fence.map(|it| self.terms.and(&[path, it]));
        let mut agreed = [&[path], &passes[..]].concat();
        agreed.sort_unstable();
        agreed.dedup();
        for term in agreed.into_iter().filter(|&term| term != FALSE) {
            self.require(claim, term, false);
        }

        if members == MemoryScope::SubGroup {
            self.expect_no_waiting()?;
        }
        let invariants = self.assert_barrier_invariants(|flag| has_fence[flag] == TRUE)?;
        let (site, nest, time) = (site.index(), self.nest.clone(), self.tick());
        self.trace.barriers.push(Barrier { site, nest, time, scopes });
        self.pass_fences(passes);
        invariants.iter().try_for_each(|invariant| self.assume_barrier_invariant(invariant))
    }

    /// `passes` tells for each fence whether the work-item passes the last barrier with it.
    fn pass_fences(&mut self, passes: [Term; FENCES]) {
        let barrier = Fence::Barrier(self.trace.barriers.len() - 1);
        for (phase, passed) in self.phases.iter_mut().zip(passes).filter(|it| it.1 != FALSE) {
            phase.iter_mut().for_each(|last| last.1 = self.terms.unless(last.1, passed));
            phase.retain(|last| last.1 != FALSE);
            phase.push((barrier, passed));
        }
        for object in self.discovered.written.clone() {
            let Some(flag) = self.trace.objects[object].fence else { continue };
            let only_near = self.terms.unless(passes[FLAGS + flag], passes[flag]);
            for (guard, scope) in [(passes[flag], Scope::Group), (only_near, Scope::Item)] {
                if guard != FALSE {
                    self.reset(object, guard, scope);
                }
            }
        }
    }
}
