//! What a whole group does together: asynchronous copies, and functions such as reductions. None of
//! them is a barrier.
//!
//! All work-items must reach each of them, and a copy with the same arguments, which is an
//! obligation. So every work-item starts each copy and waits for it, and that nothing touches its
//! memory between the two is a matter of one work-item. What other work-items do before they start
//! it, and what other groups do, is left to the race check, which gets any one element of the copy.
//!
//! Assumes of a loop that is not unrolled that it ends the copies that it starts within each trip,
//! which is an obligation. It is taken to end no other.

use heddle_ir::{Function, Loc, Op, Space, Type};

use super::{Exec, Val};
use crate::Stop;
use crate::term::{Binary, FALSE, Scope, Term};
use crate::trace::{Action, Claim};

/// How many events one wait may list.
const MAX_EVENTS: u64 = 64;

/// A copy that has been started.
#[derive(Clone)]
pub struct AsyncCopy {
    event: Term,
    /// That this work-item has started it, and has not waited for it.
    is_pending: Term,
    /// Any one element of its target and of its source, if `has_element` holds.
    elements: [Val; 2],
    has_element: Term,
    bytes: u32,
    loc: Loc,
}

impl Exec<'_> {
    /// Requires that the whole group gets here, with the same values.
    fn require_together(&mut self, values: &[Term], claim: Claim) {
        self.require(claim, self.path, false);
        for &value in values {
            if self.terms.scope(value) != Scope::Item {
                continue;
            }
            // Two values are equal if there is none that only one of them equals.
            let any = self.terms.fresh(Scope::Group, self.terms.width(value));
            let is_it = self.terms.equal(value, any);
            let is_it = self.terms.and(&[self.path, is_it]);
            self.require(claim, is_it, false);
        }
    }

    pub(super) fn collective(&mut self, func: &Function, args: &[Val]) -> Val {
        // A broadcast's further arguments name a work-item.
        let shared: Vec<Term> = args[1..].iter().map(|arg| arg.term).collect();
        self.require_together(&shared, Claim::Uniform);
        self.meetings += 1;
        let scope = if func.name.contains("_scan_") { Scope::Item } else { Scope::Group };
        self.terms.fresh(scope, func.results[0].bits()).into()
    }

    /// Gives its event.
    pub(super) fn start_copy(&mut self, func: &Function, args: &[Val]) -> Val {
        let values: Vec<Term> =
            args.iter().flat_map(|arg| arg.base.into_iter().chain([arg.term])).collect();
        self.require_together(&values, Claim::SameCopy);
        self.meetings += 1;

        let (bytes, index) = (element_bytes(func), self.terms.fresh(Scope::Item, 64));
        let strided = if let [_, _, _, stride, _] = args {
            self.terms.binary(Binary::Mul, index, stride.term)
        } else {
            index
        };
        let elements = [0, 1].map(|side| {
            let is_local = func.ty(func.params()[side]).space() == Some(Space::Local);
            let index = if is_local { index } else { strided };
            Val {
                term: self.terms.sum(64, 0, &[(args[side].term, 1), (index, bytes.into())]),
                ..args[side]
            }
        });
        let has_element = self.terms.less(index, args[2].term, false);
        let guard = self.terms.and(&[self.path, has_element]);
        self.access(elements[1], bytes, Action::Copy { writes: false }, guard);
        self.access(elements[0], bytes, Action::Copy { writes: true }, guard);
        for (object, condition) in self.targets(elements[0]) {
            let guard = self.terms.and(&[self.path, condition]);
            self.reset(object, guard, Scope::Group);
        }

        let (given, own) = (args[args.len() - 1].term, self.tick());
        let [none, own] = [0, own.into()].map(|number| self.terms.constant(64, number));
        let is_new = self.terms.equal(given, none);
        let event = self.terms.ite(is_new, own, given);
        self.copies.push(AsyncCopy {
            event,
            is_pending: self.path,
            elements,
            has_element,
            bytes,
            loc: self.loc,
        });
        event.into()
    }

    pub(super) fn wait_for_copies(&mut self, count: Term, events: Val) -> Result<(), Stop> {
        let count = self.terms.as_const(count).filter(|&count| count <= MAX_EVENTS);
        let count =
            count.ok_or_else(|| self.unsupported("a wait for an unknown number of events"))?;
        self.require_together(&[], Claim::SameCopy);
        for index in 0..count {
            let address = Val { term: self.terms.offset(events.term, 8 * index as i64), ..events };
            let event = self.load(address, Type::I64).term;
            let mut awaited = Vec::new();
            for copy in &mut self.copies {
                let is_its = self.terms.equal(copy.event, event);
                awaited.push(self.terms.and(&[copy.is_pending, is_its]));
                let ends = self.terms.and(&[self.path, is_its]);
                copy.is_pending = self.terms.unless(copy.is_pending, ends);
            }
            let has_a_copy = self.terms.or(&awaited);
            let goal = self.terms.implies(self.path, has_a_copy);
            self.require(
                Claim::OfCopies("this may wait for an event that no copy has"),
                goal,
                false,
            );
        }
        Ok(())
    }

    /// Requires that an access of this work-item, or a further copy, keeps clear of those under way.
    pub(super) fn mind_copies(
        &mut self,
        object: usize,
        bytes: (Term, u32),
        writes: bool,
        guard: Term,
    ) {
        for copy in self.copies.clone().into_iter().filter(|copy| copy.is_pending != FALSE) {
            for &element in &copy.elements[..1 + usize::from(writes)] {
                let is_in_object = self.is_object(element.base.expect("it is a pointer"), object);
                let overlap = self.terms.overlap(bytes, (element.term, copy.bytes));
                let clash = self.terms.and(&[
                    guard,
                    copy.is_pending,
                    copy.has_element,
                    is_in_object,
                    overlap,
                ]);
                let never = self.terms.not(clash);
                self.require(Claim::ClearOfCopy { object, copy: copy.loc }, never, false);
            }
        }
    }

    /// At the end of a trip that started with the copies of `before`, and goes on if `back` holds.
    pub(super) fn end_trip_with_copies(&mut self, before: Vec<AsyncCopy>, back: Term) {
        for copy in &self.copies.clone()[before.len()..] {
            let lasts = self.terms.and(&[back, copy.is_pending]);
            let never = self.terms.not(lasts);
            self.loc = copy.loc;
            self.require(
                Claim::Modelled("a copy that outlasts its trip of a long loop"),
                never,
                false,
            );
        }
        self.copies.splice(..before.len(), before);
    }

    /// At the end of the kernel.
    pub(super) fn require_copies_ended(&mut self) {
        for copy in std::mem::take(&mut self.copies) {
            let has_ended = self.terms.not(copy.is_pending);
            self.loc = copy.loc;
            self.require(
                Claim::OfCopies("the kernel may end without waiting for this copy"),
                has_ended,
                false,
            );
        }
    }
}

/// The library's loop stores each scalar of one element once.
fn element_bytes(func: &Function) -> u32 {
    let stores = func.values.values().filter(|inst| matches!(inst.op, Op::Store(_)));
    let shared = stores.filter(|inst| func.ty(inst.args[0]).space() != Some(Space::Private));
    shared.map(|inst| func.ty(inst.args[1]).bytes()).sum()
}
