//! Objects and accesses.
//!
//! A work-item sees shared memory as it was at the last barrier, which is arbitrary but the same
//! throughout the group, with its own writes on top. That is exact up to the first race.
//!
//! It suffices, since the first race of any execution is then a race of the trace. Assumes that each
//! access stays within the object that its pointer came from. An atomic gives an arbitrary value,
//! of which the prover may [know more](crate::trace::Ticket).

use std::collections::BTreeSet;

use heddle_ir::{AtomicOp, EntityRef, MemoryScope, ParamKind, Space, Type};

use super::{Exec, Val};
use crate::Known;
use crate::term::{FALSE, Scope, Symbol, TRUE, Term, Terms};
use crate::trace::{Action, Claim, FLAGS, Object, Ticket, TracedAccess};

pub const NULL: usize = 0;
/// The object of a pointer that came from an integer or from memory of unknown contents.
pub const UNKNOWN: usize = 1;
const FIRST_PARAM: usize = 2;
/// How many stores a load may depend on before its value counts as arbitrary.
const MAX_STORES: usize = 64;
/// How many elements a constant may have for a load at a variable offset to know them.
const MAX_TABLE: u64 = 64;

#[derive(Clone, Copy)]
pub enum Event {
    Store {
        guard: Term,
        offset: Term,
        value: Val,
    },
    /// The contents become this function of the offset.
    Reset {
        guard: Term,
        contents: Symbol,
    },
}

/// Who shares an object in this space.
pub fn scope_of(space: Space) -> Scope {
    match space {
        Space::Global | Space::Constant => Scope::Launch,
        Space::Local => Scope::Group,
        Space::Private | Space::Generic => Scope::Item,
    }
}

impl Terms {
    /// Whether `size` bytes at `offset` overlap `other_size` bytes at `other`.
    pub fn overlap(
        &mut self,
        (offset, size): (Term, u32),
        (other, other_size): (Term, u32),
    ) -> Term {
        let distance = self.sub(offset, other);
        let (before, after) = (i128::from(size) - 1, i128::from(other_size) - 1);
        if !self.may_lie_in(distance, (-before, after)) {
            return FALSE;
        }
        if !self.may_lie_in(distance, (-before, -1)) && !self.may_lie_in(distance, (1, after)) {
            return self.equal(offset, other);
        }
        let shifted = self.offset(distance, before as i64);
        let limit = self.constant(64, (before + after) as u64);
        self.at_most(shifted, limit, false)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl<'a> Exec<'a> {
    pub(super) fn first_global(&self) -> usize {
        FIRST_PARAM + self.subject.kernel.params.len()
    }

    pub(super) fn first_slot(&self) -> usize {
        self.first_global() + self.subject.module.globals.len()
    }

    fn declare_object(&mut self, name: &str, space: Space, is_image: bool) {
        let fence = match space {
            Space::Local => Some(0),
            Space::Global => Some(1 + usize::from(is_image)),
            _ => None,
        };
        let scope = scope_of(space);
        let name = name.split('.').next().unwrap_or_default().into();
        self.trace.objects.push(Object { name, space, fence });
        self.memory.push(vec![Event::Reset { guard: TRUE, contents: self.terms.symbol(scope) }]);
    }

    /// Gives the kernel's arguments.
    pub(super) fn declare_objects(&mut self) -> Vec<Val> {
        let super::Subject { module, kernel, func, .. } = self.subject;
        (0..FIRST_PARAM).for_each(|_| self.declare_object("", Space::Private, false));
        let mut args = Vec::new();
        for (index, (param, &value)) in kernel.params.iter().zip(func.params()).enumerate() {
            let (ty, is_image) = (func.ty(value), matches!(param.kind, ParamKind::Image(..)));
            let space = if is_image { Some(Space::Global) } else { ty.space() };
            self.declare_object(&param.name, space.unwrap_or(Space::Constant), is_image);
            if ty.is_ptr() {
                args.push(self.pointer_argument(index));
                continue;
            }
            let given = match &self.subject.arguments[index] {
                Known::Bytes(bytes) => Some(little_endian(bytes)),
                _ => self.discovered.fixed.get(&index).copied(),
            };
            let term = match given {
                Some(bits) => self.terms.constant(ty.bits(), bits),
                None => self.terms.fresh(Scope::Launch, ty.bits()),
            };
            self.trace.arguments.push((index, term));
            args.push(term.into());
        }
        module.globals.values().for_each(|it| self.declare_object(&it.name, it.space, false));
        func.slots.values().for_each(|it| self.declare_object(&it.name, Space::Private, false));
        args
    }

    fn pointer_argument(&mut self, index: usize) -> Val {
        match self.subject.arguments[index] {
            Known::Null => self.pointer(NULL),
            Known::Within { argument, offset } => Val {
                term: self.terms.constant(64, offset as u64),
                ..self.pointer(FIRST_PARAM + argument)
            },
            _ => self.pointer(FIRST_PARAM + index),
        }
    }

    fn argument(&self, object: usize) -> Option<&'a Known> {
        self.subject.arguments.get(object.checked_sub(FIRST_PARAM)?)
    }

    /// That of a variable, or of an argument where it is given.
    fn size_of(&self, object: usize) -> Option<u64> {
        let super::Subject { module, func, .. } = self.subject;
        if let Some(&Known::Memory { size }) = self.argument(object) {
            return Some(size);
        }
        Some(match object.checked_sub(self.first_slot()) {
            Some(slot) => func.slots[EntityRef::new(slot)].size,
            None => module.globals[EntityRef::new(object.checked_sub(self.first_global())?)].size,
        })
    }

    pub(super) fn pointer(&mut self, object: usize) -> Val {
        Val { term: self.terms.constant(64, 0), base: Some(self.terms.constant(32, object as u64)) }
    }

    pub(super) fn objects_of(&self, base: Term) -> BTreeSet<usize> {
        let (mut objects, mut seen, mut stack) = (BTreeSet::new(), BTreeSet::new(), vec![base]);
        while let Some(term) = stack.pop() {
            match self.terms.as_const(term) {
                Some(object) => _ = objects.insert(object as usize),
                None => stack
                    .extend(self.terms.node(term).args[1..].iter().filter(|&&it| seen.insert(it))),
            }
        }
        objects
    }

    pub(super) fn is_object(&mut self, base: Term, object: usize) -> Term {
        if !self.objects_of(base).contains(&object) {
            return FALSE;
        }
        let number = self.terms.constant(32, object as u64);
        self.terms.equal(base, number)
    }

    /// Each object that a pointer may point into, with the condition for that.
    pub(super) fn targets(&mut self, pointer: Val) -> Vec<(usize, Term)> {
        let base = pointer.base.expect("it is a pointer");
        self.objects_of(base).into_iter().map(|it| (it, self.is_object(base, it))).collect()
    }

    /// Logs an access for the race check. Gives each object with the condition of the access to it.
    pub(super) fn access(
        &mut self,
        pointer: Val,
        size: u32,
        action: Action,
        path: Term,
    ) -> Vec<(usize, Term)> {
        let mut targets = self.targets(pointer);
        for &mut (object, ref mut condition) in &mut targets {
            let guard = self.terms.and(&[path, *condition]);
            *condition = guard;
            if let Some(bytes) = self.size_of(object).filter(|_| !self.probing) {
                let end = self.terms.constant(64, (bytes + 1).saturating_sub(size.into()));
                let within = self.terms.less(pointer.term, end, false);
                let goal = self.goal(guard, within);
                self.require(Claim::Within(object), goal.term, false);
            }
            if object == NULL {
                let never = self.terms.not(guard);
                self.require(Claim::NotNull, never, false);
            }
            if object == UNKNOWN {
                let never = self.terms.not(guard);
                self.require(Claim::Modelled("a pointer whose object is not known"), never, false);
            }
            let Some(fence) = self.trace.objects[object].fence.filter(|_| guard != FALSE) else {
                continue;
            };
            self.mind_copies(object, (pointer.term, size), action.writes(), guard);
            if action.writes() {
                self.discovered.written.insert(object);
            }
            let matters = [&self.discovered.written, &self.discovered.watched];
            if matters.iter().any(|it| it.contains(&object)) && !self.probing {
                let phases = [fence, FLAGS + fence].map(|it| self.phases[it].clone());
                let nest = self.nest.clone();
                let (offset, time, loc) = (pointer.term, self.tick(), self.loc);
                self.trace.accesses.push(TracedAccess {
                    object,
                    action,
                    offset,
                    size,
                    guard,
                    phases,
                    nest,
                    time,
                    loc,
                });
            }
        }
        targets
    }

    /// A load through such a pointer reads the descriptor, which nothing writes.
    fn is_image(&self, pointer: Val) -> bool {
        let objects = self.objects_of(pointer.base.expect("it is a pointer"));
        objects.into_iter().all(|it| self.trace.objects[it].fence == Some(2))
    }

    pub(super) fn load(&mut self, pointer: Val, ty: Type) -> Val {
        let is_image = self.is_image(pointer);
        match &mut self.statement {
            _ if is_image => {}
            Some(statement) => statement.reads.push((pointer, ty.bytes(), self.path)),
            None => _ = self.access(pointer, ty.bytes(), Action::Read, self.path),
        }
        let mut result = None;
        for (object, condition) in self.targets(pointer) {
            let shared = self.trace.objects[object].fence.is_some()
                && self.discovered.written.contains(&object);
            let value = match self.statement {
                Some(_) if shared && !ty.is_ptr() => {
                    self.peek(object, pointer.term, ty.bits()).into()
                }
                _ => self.contents(object, self.memory[object].len(), self.path, pointer.term, ty),
            };
            result = Some(result.map_or(value, |rest| self.choose(condition, value, rest)));
        }
        result.expect("a pointer has an object")
    }

    /// What an object holds after `events` of its log, for a work-item on this path.
    pub(super) fn contents(
        &mut self,
        object: usize,
        events: usize,
        path: Term,
        offset: Term,
        ty: Type,
    ) -> Val {
        if let Some(value) = self.table(object, offset, ty) {
            return value.into();
        }
        let mut cases: Vec<(Term, Val)> = Vec::new();
        for index in (0..events).rev() {
            let (condition, value) = match self.memory[object][index] {
                Event::Reset { guard, .. } if ty.is_ptr() => (guard, self.anything(ty)),
                Event::Reset { guard, contents } => {
                    (guard, self.terms.apply(contents, ty.bits(), &[offset]).into())
                }
                Event::Store { guard, offset: at, value } => {
                    let size = self.terms.width(value.term) / 8;
                    let overlap = self.terms.overlap((offset, ty.bytes()), (at, size));
                    if overlap == FALSE {
                        continue;
                    }
                    let exact = size == ty.bytes() && overlap == self.terms.equal(offset, at);
                    let value = if exact { self.reinterpret(value, ty) } else { self.anything(ty) };
                    (self.terms.and(&[guard, overlap]), value)
                }
            };
            match self.terms.given(path, condition) {
                TRUE => {
                    return cases
                        .into_iter()
                        .rfold(value, |rest, (when, value)| self.choose(when, value, rest));
                }
                FALSE => {}
                _ if cases.len() == MAX_STORES => break,
                condition => cases.push((condition, value)),
            }
        }
        self.anything(ty)
    }

    /// The size and the first bytes of a constant variable, or of a vector or struct that is given.
    fn constant_bytes(&self, object: usize) -> Option<(u64, &'a [u8])> {
        if let Some(Known::Bytes(bytes)) = self.argument(object) {
            return Some((bytes.len() as u64, bytes));
        }
        let id = heddle_ir::GlobalId::new(object.checked_sub(self.first_global())?);
        let global = self.subject.module.globals.get(id)?;
        (global.space == Space::Constant && global.relocations.is_empty())
            .then_some((global.size, &global.init))
    }

    /// What such an object holds.
    fn table(&mut self, object: usize, offset: Term, ty: Type) -> Option<Term> {
        let ((length, init), size) =
            (self.constant_bytes(object).filter(|_| !ty.is_ptr())?, u64::from(ty.bytes()));
        let starts: Vec<u64> = match self.terms.as_const(offset) {
            Some(start) if start <= length.checked_sub(size)? => vec![start],
            None if length / size <= MAX_TABLE && !ty.is_float() => {
                (0..length / size).map(|index| index * size).collect()
            }
            _ => return None,
        };
        let Event::Reset { contents, .. } = self.memory[object][0] else { return None };
        let byte = |at: u64| u64::from(init.get(at as usize).copied().unwrap_or(0));
        let elsewhere = self.terms.apply(contents, ty.bits(), &[offset]);
        Some(starts.into_iter().fold(elsewhere, |rest, start| {
            let bits = (start..start + size).rfold(0, |bits, at| bits << 8 | byte(at));
            let [start, value] =
                [(64, start), (ty.bits(), bits)].map(|it| self.terms.constant(it.0, it.1));
            let is_here = self.terms.equal(offset, start);
            self.terms.ite(is_here, value, rest)
        }))
    }

    pub(super) fn store(&mut self, pointer: Val, value: Val) {
        let action = Action::Write(value.base.is_none().then_some(value.term));
        for (object, guard) in
            self.access(pointer, self.terms.width(value.term) / 8, action, self.path)
        {
            self.memory[object].push(Event::Store { guard, offset: pointer.term, value });
        }
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, ty: Type, args: &[Val]) -> Val {
        let (pointer, writes, first_access) =
            (args[0], op != AtomicOp::Load, self.trace.accesses.len());
        for (scope, is_stated) in self.take_scopes(MemoryScope::Unstated) {
            let path = self.terms.and(&[self.path, is_stated]);
            let targets = self.access(pointer, ty.bytes(), Action::Atomic { writes, scope }, path);
            for (object, guard) in targets.into_iter().filter(|_| writes) {
                let value = self.anything(ty);
                self.memory[object].push(Event::Store { guard, offset: pointer.term, value });
            }
        }
        let result = self.anything(ty);
        if op == AtomicOp::Add {
            let ticket = |access| Ticket { access, amount: args[1].term, result: result.term };
            self.trace.tickets.extend((first_access..self.trace.accesses.len()).map(ticket));
        }
        result
    }

    pub(super) fn reset(&mut self, object: usize, guard: Term, scope: Scope) -> Symbol {
        let contents = self.terms.symbol(scope);
        self.memory[object].push(Event::Reset { guard, contents });
        contents
    }
}
