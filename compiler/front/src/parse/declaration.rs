//! Declarations of variables and types, at file scope and in blocks.

use heddle_ir::Space;

use super::Parser;
use super::attribute::Attributes;
use super::declarator::{Declarator, Naming};
use super::specifier::Specifiers;
use crate::ast::{Data, ExprId, Init, Stmt, StmtId, Var, VarId};
use crate::check::Entity;
use crate::context::Result;
use crate::token::{Keyword, Kind, Symbol};
use crate::types::{Qualified, Type};
use crate::{limits, lower};

impl Parser<'_, '_> {
    /// A declaration or a function's definition at file scope.
    pub(super) fn declaration(&mut self) -> Result<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if self.is(Kind::Keyword(Keyword::Asm)) {
            return self.skip_assembly().and_then(|()| self.end_statement());
        }
        self.declaration_into(Attributes::default(), &mut Vec::new())
    }

    /// Adds to `block` the statements that initialize what it declares.
    pub(super) fn declaration_into(
        &mut self,
        attributes: Attributes,
        block: &mut Vec<StmtId>,
    ) -> Result<()> {
        if self.eat_keyword(Keyword::StaticAssert) {
            return self.static_assert();
        }
        let specifiers = self.specifiers_or_auto(attributes)?;
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Naming::Required)?;
            let name = declarator.name.expect("a name is required");
            if specifiers.deduced {
                self.deduced_variable(name, &specifiers, declarator, block)?;
            } else if specifiers.storage == Some(Keyword::Typedef) {
                self.typedef(name, &declarator)?;
            } else if declarator.params.is_none() {
                self.variable(name, &specifiers, &declarator, None, block)?;
            } else if self.is(Kind::OpenBrace) {
                return self.function_definition(name, &specifiers, &declarator);
            } else {
                self.declare_function(name, &specifiers, &declarator)?;
            }
            if !self.eat(Kind::Comma) {
                return self.end_statement();
            }
        }
    }

    pub(super) fn static_assert(&mut self) -> Result<()> {
        self.expect(Kind::OpenParen)?;
        let pos = self.pos();
        let holds = self.integer("a static assertion")? != 0;
        let mut message = String::from("static assertion failed");
        if self.eat(Kind::Comma) {
            message =
                format!("{message}: {}", String::from_utf8_lossy(&self.strings()?).escape_debug());
        }
        self.expect(Kind::CloseParen)?;
        if holds { self.end_statement() } else { Err(self.check.error(pos, message)) }
    }

    fn typedef(&mut self, name: Symbol, declarator: &Declarator) -> Result<()> {
        if let Some(params) = &declarator.params {
            self.param_lists.push(params.clone());
            let entity = Entity::FunctionTypedef(declarator.ty, self.param_lists.len() - 1);
            return self.declare(name, entity, declarator.pos);
        }
        let ty = declarator
            .attributes
            .aligned
            .map_or(declarator.ty, |bytes| declarator.ty.aligned(bytes));
        if let Type::Record(id) = ty.ty {
            self.check.unit.types.records[id].name.get_or_insert(name);
        }
        self.declare(name, Entity::Typedef(ty), declarator.pos)
    }

    /// A variable of `__auto_type`, whose initializer must be read before it can be declared.
    fn deduced_variable(
        &mut self,
        name: Symbol,
        specifiers: &Specifiers,
        mut declarator: Declarator,
        block: &mut Vec<StmtId>,
    ) -> Result<()> {
        let is_variable =
            declarator.params.is_none() && specifiers.storage != Some(Keyword::Typedef);
        let equals = self.at;
        if !is_variable || !self.eat(Kind::Eq) {
            return Err(self.misused_auto_type(declarator.pos));
        }
        let value = self.assignment().and_then(|value| self.check.rvalue(value))?;
        let (declared, actual) = (declarator.ty.ty, self.check.ty(value));
        let types = &self.check.unit.types;
        declarator.ty.ty = match (types.pointee(declared), types.pointee(actual)) {
            _ if declared == specifiers.ty.ty => actual,
            // As in `const __auto_type *p`.
            (Some(written), Some(pointee)) => self.check.pointer_to(Qualified {
                constant: written.constant || pointee.constant,
                volatile: written.volatile || pointee.volatile,
                ..pointee
            }),
            _ => {
                let message = "this declarator does not fit a value of type {}";
                return Err(self.check.type_error(declarator.pos, message, actual));
            }
        };
        // What may be declared where depends on whether a `=` is next.
        let end = std::mem::replace(&mut self.at, equals);
        let declared = self.variable(name, specifiers, &declarator, Some(value), block);
        self.at = end;
        declared
    }

    /// `value` is the initializer, if that has been read ahead.
    fn variable(
        &mut self,
        name: Symbol,
        specifiers: &Specifiers,
        declarator: &Declarator,
        value: Option<ExprId>,
        block: &mut Vec<StmtId>,
    ) -> Result<()> {
        let pos = declarator.pos;
        let is_extern = specifiers.storage == Some(Keyword::Extern);
        let lasting = self.body.is_none() || specifiers.storage.is_some();
        let mut ty = declarator.ty.in_space(self.variable_space(declarator.ty, lasting));
        if let Some(bytes) = declarator.attributes.aligned {
            ty = ty.aligned(bytes.max(self.check.unit.types.align(ty)));
        }
        let problem = match specifiers.kernel || specifiers.inline {
            true => Some("only a function can be a kernel or inline"),
            false => self.misplaced(ty, lasting, is_extern),
        };
        if let Some(problem) = problem {
            self.check.error(pos, problem);
        }
        let var = match self.body.is_none() || is_extern {
            true => self.linked_variable(name, ty, specifiers, declarator)?,
            false => self.check.unit.vars.push(Var::new(Some(name), ty, pos)),
        };
        self.declare(name, Entity::Var(var), pos)?;
        if let Some(body) = &mut self.body
            && let Some(scopes) = &mut body.scopes
        {
            scopes.variables.push((var, body.scope));
        }
        if self.eat(Kind::Eq) {
            let start = self.at;
            if self.initialize(var, value).is_err() {
                return self
                    .skip_until(start, |kind| matches!(kind, Kind::Comma | Kind::Semicolon));
            }
            if self.check.unit.vars[var].init.is_some() {
                block.extend(self.stop(pos));
                block.push(self.check.stmt(Stmt::Init(var)));
            }
        } else if !is_extern {
            if self.check.options.annotations && self.body.is_some() {
                block.push(self.check.stmt(Stmt::Birth(var)));
            }
            if ty.space == Some(Space::Constant)
                && self.check.unit.vars[var].data.is_none()
                && problem.is_none()
            {
                return Err(self
                    .check
                    .error(pos, "a variable in the constant address space needs an initializer"));
            }
            self.check.unit.vars[var].defined = true;
            self.require_storable(var)?;
        }
        Ok(())
    }

    /// A `lasting` variable outlives the kernel.
    fn variable_space(&self, ty: Qualified, lasting: bool) -> Space {
        match ty.space {
            Some(space) => space,
            None if !lasting => Space::Private,
            None if ty.ty == Type::Sampler => Space::Constant,
            None => Space::Global,
        }
    }

    /// Why a variable cannot be declared here.
    fn misplaced(&self, ty: Qualified, lasting: bool, is_extern: bool) -> Option<&'static str> {
        let has_globals = self.check.has("__opencl_c_program_scope_global_variables");
        let in_kernel = self
            .body
            .as_ref()
            .is_some_and(|body| self.check.unit.functions[body.function].kernel.is_some());
        Some(match (ty.space?, ty.ty) {
            (_, Type::Image(..)) => "an image can only be a parameter",
            _ if is_extern && self.body.is_some() && self.is(Kind::Eq) => {
                "an extern variable in a block cannot have an initializer"
            }
            (Space::Private, _) if !lasting => return None,
            (_, Type::Event) => "an event must be a private variable",
            (Space::Constant, _) => return None,
            (_, Type::Sampler) => "a sampler must be private or constant",
            (Space::Global, _) if lasting && has_globals => return None,
            _ if lasting && has_globals => {
                "a program-scope or static variable must be global or constant"
            }
            _ if lasting => {
                "a program-scope or static variable must be in the constant address space"
            }
            (Space::Local, _) if self.is(Kind::Eq) => "a local variable cannot have an initializer",
            (Space::Local, _) if self.check.in_library || (in_kernel && self.names.depth == 1) => {
                return None;
            }
            (Space::Local, _) => {
                "a local variable must be declared in the outermost block of a kernel"
            }
            _ => "a variable in a function must be private, local or constant",
        })
    }

    /// The one variable that all declarations of a name with linkage stand for.
    fn linked_variable(
        &mut self,
        name: Symbol,
        ty: Qualified,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<VarId> {
        let Some(&id) = self.globals.get(&name) else {
            let exported = specifiers.storage != Some(Keyword::Static)
                && !self.check.in_library
                && ty.ty != Type::Sampler;
            let id = self.check.unit.vars.push(Var {
                defined: false,
                exported,
                ..Var::new(Some(name), ty, declarator.pos)
            });
            self.globals.insert(name, id);
            return Ok(id);
        };
        let initialized = self.is(Kind::Eq);
        let (old, types) = (&mut self.check.unit.vars[id], &self.check.unit.types);
        let earlier = old.pos;
        if !types.compatible(old.ty.ty, ty.ty) || old.ty.space != ty.space {
            return self.conflict(
                "{} was declared with another type",
                name,
                declarator.pos,
                earlier,
            );
        }
        if old.data.is_some() && initialized {
            return self.conflict("{} is already defined", name, declarator.pos, earlier);
        }
        if !types.is_complete(old.ty.ty) {
            old.ty.ty = ty.ty;
        }
        old.ty.align = old.ty.align.max(ty.align);
        Ok(id)
    }

    fn require_storable(&mut self, var: VarId) -> Result<()> {
        let Var { ty, pos, .. } = self.check.unit.vars[var];
        self.check.require_complete(ty.ty, pos)?;
        if self.check.unit.vars[var].size(&self.check.unit.types) > limits::VARIABLE_BYTES {
            return Err(self.check.context.over_limit(
                pos,
                "the size of this variable",
                limits::VARIABLE_BYTES,
                "bytes",
            ));
        }
        Ok(())
    }

    /// Reads a variable's initializer, unless that is `value`, and evaluates it if it must or may
    /// well be constant.
    pub(super) fn initialize(&mut self, id: VarId, value: Option<ExprId>) -> Result<()> {
        let var = &self.check.unit.vars[id];
        let (declared, private) = (var.ty.ty, var.space() == Space::Private);
        let (init, ty) = match value {
            Some(value) => {
                let items = vec![(0, self.check.convert(value, declared)?)];
                (Init { items, ..Init::default() }, declared)
            }
            None => self.initializer(declared, !private)?,
        };
        self.check.unit.vars[id].flexible_end = self.flexible_end(&init);
        self.check.unit.vars[id].ty.ty = ty;
        self.check.unit.vars[id].defined = true;
        self.require_storable(id)?;
        let var = &self.check.unit.vars[id];
        let may_stay =
            var.ty.constant || var.name.is_none() || matches!(ty, Type::Array(_) | Type::Sampler);
        let small = self.check.unit.types.size(ty) <= limits::PRIVATE_BYTES;
        let data =
            if !private || (may_stay && small) { self.evaluate(&init, !private)? } else { None };
        let var = &mut self.check.unit.vars[id];
        (var.data, var.init) = (data, private.then_some(init));
        Ok(())
    }

    fn evaluate(&mut self, init: &Init, required: bool) -> Result<Option<Data>> {
        match lower::evaluate_init(&self.check.unit, init) {
            Ok(data) => {
                self.check.count_data(data.bytes.len() as u64, self.pos()).map(|()| Some(data))
            }
            Err(item) if required => {
                Err(self.check.error(self.check.pos(item), "this initializer must be constant"))
            }
            Err(_) => Ok(None),
        }
    }
}
