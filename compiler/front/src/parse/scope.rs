//! Nested scopes, as one table and a log of what each declaration hid.

use rustc_hash::FxHashMap;

use super::Parser;
use crate::check::Entity;
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Kind, Symbol, Token};
use crate::types::{Num, RecordId};

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Record(RecordId),
    /// One with a fixed type may be declared before it is defined.
    Enum {
        num: Num,
        defined: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Binding<T> {
    pub meaning: T,
    pub pos: Pos,
    depth: u32,
}

pub(super) struct Scope<T> {
    bindings: FxHashMap<Symbol, Binding<T>>,
    hidden: Vec<(Symbol, Option<Binding<T>>)>,
    /// 0 at file scope, and 1 for a function's parameters and outermost block.
    pub depth: u32,
}

impl<T> Default for Scope<T> {
    fn default() -> Self {
        Self { bindings: FxHashMap::default(), hidden: Vec::new(), depth: 0 }
    }
}

impl<T: Copy> Scope<T> {
    pub fn get(&self, name: Symbol) -> Option<T> {
        self.bindings.get(&name).map(|binding| binding.meaning)
    }

    /// All that is in scope, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (Symbol, T)> {
        self.bindings.iter().map(|(&name, binding)| (name, binding.meaning))
    }

    /// What the innermost scope declares.
    pub fn innermost(&self, name: Symbol) -> Option<Binding<T>> {
        self.bindings.get(&name).copied().filter(|binding| binding.depth == self.depth)
    }

    pub fn bind(&mut self, name: Symbol, meaning: T, pos: Pos) {
        let old = self.bindings.insert(name, Binding { meaning, pos, depth: self.depth });
        if self.depth > 0 {
            self.hidden.push((name, old));
        }
    }

    fn open(&mut self) -> usize {
        self.depth += 1;
        self.hidden.len()
    }

    fn close(&mut self, mark: usize) {
        self.depth -= 1;
        for (name, old) in self.hidden.drain(mark..).rev() {
            match old {
                Some(binding) => self.bindings.insert(name, binding),
                None => self.bindings.remove(&name),
            };
        }
    }
}

impl Parser<'_, '_> {
    pub fn lookup(&mut self, name: Symbol) -> Option<Entity> {
        self.names.get(name).or_else(|| self.check.predefined(name))
    }

    /// Whether a token is this word, and the program has not declared it as a name of its own.
    pub(super) fn is_undeclared(&self, token: Token, word: &str) -> bool {
        token.kind == Kind::Name
            && self.check.name(token.text) == word
            && self.names.get(token.text).is_none()
    }

    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let marks = (self.names.open(), self.tags.open());
        let outer = self.open_for_debugger();
        let result = inside(self);
        if let (Some(body), Some(outer)) = (&mut self.body, outer) {
            body.scope = outer;
        }
        self.names.close(marks.0);
        self.tags.close(marks.1);
        result
    }

    /// Numbers a new scope, if the build is for a debugger. Gives the number of the one around it.
    fn open_for_debugger(&mut self) -> Option<usize> {
        let body = self.body.as_mut()?;
        let parents = &mut body.scopes.as_mut()?.parents;
        parents.push(Some(body.scope));
        Some(std::mem::replace(&mut body.scope, parents.len() - 1))
    }

    /// Binds a name, which the innermost scope may hold only with the same meaning.
    pub(super) fn declare(&mut self, name: Symbol, entity: Entity, pos: Pos) -> Result<()> {
        let Some(old) = self.names.innermost(name) else {
            self.names.bind(name, entity, pos);
            return Ok(());
        };
        let same = match (old.meaning, entity) {
            (Entity::Function, Entity::Function) => true,
            (Entity::Var(a), Entity::Var(b)) => a == b,
            (Entity::Typedef(a), Entity::Typedef(b)) => {
                self.check.unit.types.compatible(a.ty, b.ty)
            }
            (Entity::FunctionTypedef(a, old), Entity::FunctionTypedef(b, new)) => {
                let types = |list: usize| self.param_lists[list].list.iter().map(|it| it.ty.ty);
                a.ty == b.ty && types(old).eq(types(new))
            }
            _ => false,
        };
        if same { Ok(()) } else { self.conflict("{} is already declared", name, pos, old.pos) }
    }

    pub(super) fn conflict<T>(
        &mut self,
        message: &str,
        name: Symbol,
        pos: Pos,
        earlier: Pos,
    ) -> Result<T> {
        let reported = self.check.name_error(pos, message, name);
        self.check.context.note(earlier, "the earlier declaration is here");
        Err(reported)
    }
}
