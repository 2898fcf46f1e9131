//! Declarators and the names of types.
//!
//! OpenCL C has no pointers to functions, so a parameter list can only be the last step in
//! building a declarator's type, and no `Type` is a function's. A typedef of one keeps its list.

use smallvec::SmallVec;

use super::Parser;
use super::attribute::Attributes;
use super::specifier::{Specifiers, Spelling};
use crate::ast::Var;
use crate::check::Entity;
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::types::{Qualified, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Required,
    /// A parameter.
    Optional,
    Forbidden,
}

pub(super) struct Declarator {
    pub name: Option<Symbol>,
    pub pos: Pos,
    /// For a function, its result.
    pub ty: Qualified,
    pub params: Option<Params>,
    /// With those of the specifiers.
    pub attributes: Attributes,
}

#[derive(Clone)]
pub(super) struct Params {
    pub list: Vec<Param>,
    pub variadic: bool,
}

#[derive(Clone)]
pub(super) struct Param {
    pub name: Option<Symbol>,
    pub pos: Pos,
    pub ty: Qualified,
    /// The type that the specifiers gave, and how.
    pub base: Type,
    pub spelling: Spelling,
}

enum Derivation {
    /// With the pointer's own qualifiers.
    Pointer(Qualified),
    Array(Option<u64>),
    Function(Params),
}

/// From the name outward.
type Steps = SmallVec<[(Derivation, Pos); 2]>;

impl Parser<'_, '_> {
    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        let specifiers = self.specifiers(Attributes::default())?;
        let declarator = self.declarator(&specifiers, Naming::Forbidden)?;
        if specifiers.storage.is_some() || declarator.params.is_some() {
            return Err(self.check.error(specifiers.pos, "expected the name of an object's type"));
        }
        Ok(declarator.ty)
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        naming: Naming,
    ) -> Result<Declarator> {
        let attributes = specifiers.attributes.clone();
        let params = specifiers.param_list.map(|list| self.param_lists[list].clone());
        let mut declarator =
            Declarator { name: None, pos: self.pos(), ty: specifiers.ty, params, attributes };
        let mut steps = Steps::new();
        self.steps(naming, &mut declarator, &mut steps)?;
        declarator.ty = self.vector_of(declarator.ty, &mut declarator.attributes)?;
        for (step, pos) in steps.into_iter().rev() {
            let inner = declarator.ty;
            match step {
                Derivation::Pointer(_) if declarator.params.is_some() => {
                    return Err(self.check.error(pos, "OpenCL C has no pointers to functions"));
                }
                _ if declarator.params.is_some() => {
                    return Err(self
                        .check
                        .error(pos, "a function cannot be an element or a result"));
                }
                Derivation::Function(params) => declarator.params = Some(params),
                _ if matches!(inner.ty, Type::Image(..) | Type::Sampler) => {
                    return Err(self.check.type_error(
                        pos,
                        "there are no pointers to or arrays of {}",
                        inner.ty,
                    ));
                }
                Derivation::Pointer(own) => {
                    declarator.ty = Qualified { ty: self.check.pointer_to(inner), ..own }
                }
                Derivation::Array(length) => {
                    self.check.require_complete(inner.ty, pos)?;
                    let array = self.check.unit.types.array(inner.ty, length);
                    declarator.ty.ty = self.limit_type(array, pos)?;
                }
            }
        }
        Ok(declarator)
    }

    fn steps(
        &mut self,
        naming: Naming,
        declarator: &mut Declarator,
        steps: &mut Steps,
    ) -> Result<()> {
        let mut pointers = Steps::new();
        self.attributes(&mut declarator.attributes)?;
        while self.is(Kind::Star) {
            let (pos, mut own) = (self.take().pos, Qualified::from(Type::Void));
            while self.qualifier(&mut own)? || self.is(Kind::Keyword(Keyword::Attribute)) {
                self.attributes(&mut declarator.attributes)?;
            }
            pointers.push((Derivation::Pointer(own), pos));
        }
        if self.is(Kind::Name) && naming != Naming::Forbidden {
            let name = self.take();
            (declarator.name, declarator.pos) = (Some(name.text), name.pos);
        } else if self.is(Kind::OpenParen)
            && (naming == Naming::Required || !self.starts_params(self.ahead(1)))
        {
            self.parenthesized(|this| this.steps(naming, declarator, steps))?;
        } else if naming == Naming::Required {
            return Err(self.expected("a name"));
        }
        loop {
            let pos = self.pos();
            if self.eat(Kind::OpenBracket) {
                let decays = naming == Naming::Optional && steps.is_empty();
                steps
                    .push((Derivation::Array(self.nested(|this| this.array_length(decays))?), pos));
            } else if self.is(Kind::OpenParen) {
                steps.push((
                    Derivation::Function(self.parenthesized(|this| this.scoped(Self::params))?),
                    pos,
                ));
            } else {
                break;
            }
        }
        steps.extend(pointers.into_iter().rev());
        self.skip_assembly()?;
        self.attributes(&mut declarator.attributes)
    }

    fn starts_params(&mut self, token: Token) -> bool {
        token.kind == Kind::CloseParen
            || (token.kind != Kind::Keyword(Keyword::Attribute) && self.starts_type(token))
    }

    /// Reads up to and with the `]`. The length of a parameter, which `decays`, does not matter.
    fn array_length(&mut self, decays: bool) -> Result<Option<u64>> {
        while decays
            && (self.qualifier(&mut Type::Void.into())? || self.eat_keyword(Keyword::Static))
        {
        }
        if self.eat(Kind::CloseBracket) {
            return Ok(None);
        }
        let (pos, length) = (self.pos(), self.assignment()?);
        self.expect(Kind::CloseBracket)?;
        if decays {
            return Ok(None);
        }
        let length = u64::try_from(self.check.integer(length, "an array's length")?);
        length.map(Some).map_err(|_| self.check.error(pos, "an array's length cannot be negative"))
    }

    fn params(&mut self) -> Result<Params> {
        let mut params = Params { list: Vec::new(), variadic: false };
        let mut more = !self.is(Kind::CloseParen);
        while more {
            params.variadic = self.eat(Kind::Ellipsis);
            if params.variadic {
                break;
            }
            let param = self.param()?;
            more = self.eat(Kind::Comma);
            if param.ty.ty != Type::Void {
                params.list.push(param);
            } else if more || param.name.is_some() || !params.list.is_empty() {
                return Err(self.check.error(param.pos, "a parameter cannot be 'void'"));
            }
        }
        Ok(params)
    }

    fn param(&mut self) -> Result<Param> {
        let specifiers = self.specifiers(Attributes::default())?;
        let Declarator { name, pos, mut ty, params, .. } =
            self.declarator(&specifiers, Naming::Optional)?;
        if params.is_some() {
            return Err(self.check.error(pos, "OpenCL C has no pointers to functions"));
        }
        if specifiers.storage.is_some() {
            return Err(self.check.error(pos, "a parameter cannot have a storage class"));
        }
        if let Type::Array(id) = ty.ty {
            let element = self.check.unit.types[id].element;
            ty = self.check.pointer_to(Qualified { ty: element, ..ty }).into();
        }
        let private = heddle_ir::Space::Private;
        if ty.space.is_some_and(|space| space != private) && !ty.ty.is_opaque() {
            return Err(self
                .check
                .error(pos, "a parameter is private; only what it points to can lie elsewhere"));
        }
        let ty = ty.in_space(private);
        // Later parameters may name it, in `sizeof` or an array's length.
        if let Some(name) = name {
            let var = self.check.unit.vars.push(Var::new(Some(name), ty, pos));
            self.declare(name, Entity::Var(var), pos)?;
        }
        Ok(Param { name, pos, ty, base: specifiers.ty.ty, spelling: specifiers.spelling })
    }
}
