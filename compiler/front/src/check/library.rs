//! The built-in library, read on demand.
//!
//! A name may have a hundred overloads, so their prototypes are only skimmed. The parser reads a
//! function when lowering reaches it, with none of the user's macros or declarations in sight.

use std::cell::Cell;
use std::rc::Rc;

use heddle_builtins::Overload;
use heddle_ir::{AccessQualifier, Space};
use rustc_hash::FxHashMap;

use super::{Checker, Entity};
use crate::ast::{Body, ExprId, ExprKind, Function, FunctionId, Stmt, VarId};
use crate::context::Result;
use crate::parse::Parser;
use crate::preprocess::{self, Macros};
use crate::source::Pos;
use crate::token::{Kind, Symbol};
use crate::types::{Qualified, Type};
use crate::{Options, Signature, Source, Version};

pub(super) struct Builtin {
    pub params: Rc<[Type]>,
    result: Type,
    overload: Rc<Overload>,
    function: Cell<Option<FunctionId>>,
}

#[derive(Default)]
pub(super) struct Library {
    builtins: FxHashMap<Symbol, Rc<[Builtin]>>,
    /// The parameter types that have been skimmed, by their text.
    types: FxHashMap<Box<str>, Type>,
    declarations: FxHashMap<Symbol, Option<Entity>>,
    macros: Option<Macros>,
}

impl Checker<'_> {
    pub(super) fn builtins(&mut self, name: Symbol) -> Rc<[Builtin]> {
        if !self.in_library && self.name(name).starts_with("__hd_") {
            return [].into();
        }
        if let Some(builtins) = self.library.builtins.get(&name) {
            return builtins.clone();
        }
        let overloads = heddle_builtins::overloads(self.name(name));
        let builtins: Rc<[Builtin]> = self
            .as_library(|this| overloads.into_iter().map(|overload| this.skim(overload)).collect());
        self.library.builtins.insert(name, builtins.clone());
        builtins
    }

    fn as_library<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.in_library, self.contracts);
        (self.in_library, self.contracts) = (true, false);
        let result = work(self);
        (self.in_library, self.contracts) = outer;
        result
    }

    /// Calls a function of the library, whatever the program has declared.
    pub fn call_library(&mut self, name: &str, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let name = self.context.names.intern(name);
        self.as_library(|this| this.call(name, &[], args, pos))
    }

    fn skim(&mut self, overload: Overload) -> Builtin {
        let prototype = overload.prototype.trim_end_matches(')');
        let prototype = prototype.rsplit_once("))").map_or(prototype, |(_attributes, rest)| rest);
        let (head, params) = prototype.split_once('(').expect("a prototype has parentheses");
        let result = self.skim_type(head);
        let params = params.split(',').filter(|&param| param != "void" && !param.is_empty());
        let params = params.map(|param| self.skim_type(param)).collect();
        Builtin { params, result, overload: Rc::new(overload), function: Cell::new(None) }
    }

    /// Reads qualifiers, a type's name and stars, which are followed by the declared name.
    fn skim_type(&mut self, declaration: &str) -> Type {
        let name = declaration.bytes().rev().take_while(|&c| c != b' ' && c != b'*').count();
        let text = declaration[..declaration.len() - name].trim_ascii();
        if let Some(&ty) = self.library.types.get(text) {
            return ty;
        }
        let (words, stars) = text.split_at(text.find('*').unwrap_or(text.len()));
        let (mut base, mut access) = (Qualified::from(Type::Void), None);
        for word in words.split_ascii_whitespace() {
            match word {
                "const" => base.constant = true,
                "volatile" => base.volatile = true,
                "void" => {}
                "bool" => base.ty = Type::BOOL,
                _ if let Some(ty) = super::predefined::named_type(word) => base.ty = ty,
                _ if let Some(space) = Space::from_name(word) => base.space = Some(space),
                _ if let Some(qualifier) = AccessQualifier::from_name(word) => {
                    access = Some(qualifier)
                }
                _ => {
                    let name = self.context.names.intern(word);
                    let Some(Entity::Typedef(ty)) = self.library_declaration(name) else {
                        panic!("the library's prototype names no type in '{declaration}'");
                    };
                    base.ty = ty.ty;
                }
            }
        }
        if let (Type::Image(kind, _), Some(access)) = (base.ty, access) {
            base.ty = Type::Image(kind, access);
        }
        let ty = stars.matches('*').fold(base, |to, _| self.pointer_to(to).into()).ty;
        self.library.types.insert(text.into(), ty);
        ty
    }

    pub(super) fn builtin_function(&mut self, name: Symbol, builtin: &Builtin) -> FunctionId {
        let id = builtin.function.get().unwrap_or_else(|| {
            let function = Function::new(name, Pos::NONE, builtin.result, builtin.params.clone());
            let builtin = Some(builtin.overload.clone());
            self.unit.functions.push(Function { builtin, overloadable: true, ..function })
        });
        builtin.function.set(Some(id));
        id
    }

    /// The built-in with exactly these parameters. It may be one of the library's own.
    pub fn overload(&mut self, signature: &Signature) -> Option<FunctionId> {
        let name = self.context.names.intern(&signature.name);
        let (params, builtins): (Vec<Type>, _) = self.as_library(|this| {
            let params = signature.params.iter().map(|ty| this.skim_type(&format!("{ty} x")));
            (params.collect(), this.builtins(name))
        });
        let builtin = builtins.iter().find(|builtin| *builtin.params == params)?;
        Some(self.builtin_function(name, builtin))
    }

    /// The built-in that a function is a mere prototype of.
    pub fn builtin_declared_by(&mut self, id: FunctionId) -> Option<FunctionId> {
        let Function { name, result, ref params, body: None, builtin: None, .. } =
            self.unit.functions[id]
        else {
            return None;
        };
        let params = params.clone();
        let builtins = self.builtins(name);
        let builtin =
            builtins.iter().find(|builtin| builtin.params == params && builtin.result == result)?;
        Some(self.builtin_function(name, builtin))
    }

    fn read<T>(&mut self, text: &str, parse: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        let macros = self.library.macros.get_or_insert_with(|| {
            Macros::predefined(
                &mut self.context.names,
                &Options { version: Version::V3_0, ..Options::default() },
            )
        });
        let source = Source { name: "<built-in>", bytes: text.as_bytes() };
        let tokens = preprocess::run_with(self.context, source, macros, Version::V3_0)?;
        self.as_library(|this| parse(&mut Parser::new(this, &tokens)))
    }

    /// One of the library's own tables or types.
    pub(super) fn library_declaration(&mut self, name: Symbol) -> Option<Entity> {
        if let Some(&entity) = self.library.declarations.get(&name) {
            return entity;
        }
        self.library.declarations.insert(name, None);
        let text = heddle_builtins::declaration(self.name(name))?;
        let entity = self
            .read(&text, |parser| parser.translation_unit().map(|()| parser.lookup(name)))
            .ok()?;
        self.library.declarations.insert(name, entity);
        entity
    }

    /// Gives a built-in its body. Other functions stay as they are.
    pub fn load_builtin(&mut self, id: FunctionId) -> Result<()> {
        let function = &self.unit.functions[id];
        let (Some(overload), None) = (function.builtin.clone(), &function.body) else {
            return Ok(());
        };
        match overload.body() {
            heddle_builtins::Body::Source(body) => {
                self.read(&format!("{} {body}", overload.prototype), |parser| {
                    parser.builtin_definition(id)
                })?;
            }
            heddle_builtins::Body::Componentwise => {
                self.as_library(|this| this.define_componentwise(id))?
            }
        }
        self.context.no_errors()
    }

    fn define_componentwise(&mut self, id: FunctionId) -> Result<()> {
        let Function { name, result, ref params, .. } = self.unit.functions[id];
        let types = params.clone();
        let lanes = types.iter().fold(result.lanes(), |lanes, ty| lanes.max(ty.lanes()));
        let params: Vec<VarId> =
            types.iter().map(|&ty| self.temporary(ty.into(), Pos::NONE)).collect();
        let mut calls = Vec::new();
        for lane in 0..lanes {
            let args = params
                .iter()
                .map(|&param| self.component_of(param, lane))
                .collect::<Result<Vec<_>>>()?;
            calls.push(self.call(name, &[], &args, Pos::NONE)?);
        }
        let stmt = match result {
            Type::Void => {
                Stmt::Block(calls.into_iter().map(|call| self.stmt(Stmt::Expr(call))).collect())
            }
            _ => Stmt::Return(Some(self.vector(result, &calls, false, Pos::NONE)?)),
        };
        self.unit.functions[id].body =
            Some(Body { params, stmt: self.stmt(stmt), jumps: false, scopes: None });
        Ok(())
    }

    fn component_of(&mut self, param: VarId, lane: u8) -> Result<ExprId> {
        let whole = self.variable(param, Pos::NONE);
        match self.unit.types.pointee(self.ty(whole)) {
            Some(pointee @ Qualified { ty: Type::Vector(num, _), .. }) => {
                let (pointer, ty) = (
                    self.rvalue(whole)?,
                    self.pointer_to(Qualified { ty: Type::Num(num), ..pointee }),
                );
                let first = self.node(ExprKind::Convert(pointer), ty, Pos::NONE);
                let index = self.constant(Type::LONG, lane.into(), Pos::NONE);
                self.binary(Kind::Plus, first, index, Pos::NONE)
            }
            _ if self.ty(whole).is_vector() => {
                Ok(self.swizzle(whole, [lane].into_iter().collect(), Pos::NONE))
            }
            _ => Ok(whole),
        }
    }
}
