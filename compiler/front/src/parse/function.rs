//! Declarations and definitions of functions, and what the host learns of a kernel.

use std::rc::Rc;

use heddle_ir::{self as ir, Inlining, ParamKind, Space};

use super::Parser;
use super::attribute::Attributes;
use super::declarator::{Declarator, Naming, Param};
use super::specifier::{Specifiers, Spelling};
use crate::ast::{Function, FunctionId, Var};
use crate::check::Entity;
use crate::context::Result;
use crate::token::{Keyword, Kind, Symbol};
use crate::types::Type;
use crate::warning::Warning;
use crate::{Version, limits};

fn params_of(declarator: &Declarator) -> &[Param] {
    declarator.params.as_ref().map_or(&[], |params| &params.list)
}

impl Parser<'_, '_> {
    /// `None` for a prototype of `printf`, which stays a built-in.
    pub(super) fn declare_function(
        &mut self,
        name: Symbol,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<Option<FunctionId>> {
        let (pos, result) = (declarator.pos, declarator.ty.ty);
        let variadic = declarator.params.as_ref().is_some_and(|params| params.variadic);
        let is_static = specifiers.storage == Some(Keyword::Static);
        let problem = match result {
            _ if variadic && self.check.name(name) == "printf" && !self.is(Kind::OpenBrace) => {
                return Ok(None);
            }
            _ if variadic => Some("OpenCL C has no functions with variable arguments"),
            _ if specifiers.kernel && result != Type::Void => Some("a kernel must return 'void'"),
            _ if specifiers.kernel && is_static => Some("a kernel cannot be static"),
            Type::Array(_) | Type::Image(..) => {
                Some("a function cannot return an array or an image")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.check.error(pos, problem);
        }
        self.declare(name, Entity::Function, pos)?;
        let params = params_of(declarator).iter().map(|param| param.ty.ty).collect();
        let id = self.find_function(
            Function::new(name, pos, result, params),
            declarator.attributes.overloadable,
        )?;
        let (function, attributes) = (&mut self.check.unit.functions[id], &declarator.attributes);
        function.is_static |= is_static;
        function.only_inline &= specifiers.inline && specifiers.storage != Some(Keyword::Extern);
        if attributes.inlining != Inlining::Auto {
            function.inlining = attributes.inlining;
        }
        if specifiers.kernel {
            function.kernel.get_or_insert_default();
        }
        if let Some(kernel) = &mut function.kernel {
            kernel.required_local_size =
                attributes.required_local_size.or(kernel.required_local_size);
            kernel.required_sub_group_size =
                attributes.required_sub_group_size.or(kernel.required_sub_group_size);
            for attribute in &attributes.of_kernel {
                if !kernel.attributes.contains(attribute) {
                    kernel.attributes.push(attribute.clone());
                }
            }
        } else if let Some(attribute) = attributes.of_kernel.first() {
            self.check.context.warning(
                Warning::IgnoredAttributes,
                pos,
                format!("'{attribute}' is ignored, since this is no kernel"),
            );
        }
        Ok(Some(id))
    }

    /// The earlier declaration of a function, or else the new one.
    fn find_function(&mut self, new: Function, overloadable: bool) -> Result<FunctionId> {
        let (types, functions) = (&self.check.unit.types, &mut self.check.unit.functions);
        let overloads = self.functions.entry(new.name).or_default();
        let same_params = |old: &Function| {
            old.params.len() == new.params.len()
                && old.params.iter().zip(&*new.params).all(|(&a, &b)| types.compatible(a, b))
        };
        let plain = || overloads.iter().find(|&&id| !overloadable && !functions[id].overloadable);
        let Some(&id) = overloads.iter().find(|&&id| same_params(&functions[id])).or_else(plain)
        else {
            overloads.push(functions.push(Function { overloadable, ..new }));
            return Ok(overloads[overloads.len() - 1]);
        };
        if same_params(&functions[id]) && types.compatible(functions[id].result, new.result) {
            return Ok(id);
        }
        let earlier = functions[id].pos;
        self.conflict("{} was declared with another type", new.name, new.pos, earlier)
    }

    pub(super) fn function_definition(
        &mut self,
        name: Symbol,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<()> {
        if self.body.is_some() || self.names.depth > 0 {
            return Err(self
                .check
                .error(declarator.pos, "a function cannot be defined within another"));
        }
        let id = self.declare_function(name, specifiers, declarator)?.expect("it has a body");
        let function = &mut self.check.unit.functions[id];
        let earlier = std::mem::replace(&mut function.pos, declarator.pos);
        if function.body.is_some() {
            return self.conflict("{} is already defined", name, declarator.pos, earlier);
        }
        if function.kernel.is_some() {
            let others =
                self.functions[&name].iter().map(|&other| &self.check.unit.functions[other]);
            if let Some(other) =
                others.into_iter().find(|other| other.kernel.is_some() && other.body.is_some())
            {
                return self.conflict("{} is already defined", name, declarator.pos, other.pos);
            }
            let params = params_of(declarator)
                .iter()
                .filter_map(|param| self.kernel_param(param).ok())
                .collect();
            self.check.unit.functions[id].kernel.get_or_insert_default().params = params;
        }
        self.define(id, declarator)
    }

    /// Reads the library's text for a function whose prototype was only skimmed.
    pub fn builtin_definition(&mut self, id: FunctionId) -> Result<()> {
        let specifiers = self.specifiers(Attributes::default())?;
        let declarator = self.declarator(&specifiers, Naming::Required)?;
        self.check.unit.functions[id].inlining = declarator.attributes.inlining;
        self.define(id, &declarator)
    }

    fn define(&mut self, id: FunctionId, declarator: &Declarator) -> Result<()> {
        if declarator.ty.ty != Type::Void {
            self.check.require_complete(declarator.ty.ty, declarator.pos)?;
        }
        self.check.unit.functions[id].params =
            params_of(declarator).iter().map(|param| param.ty.ty).collect::<Rc<_>>();
        self.unknown.clear();
        let body = self.scoped(|this| {
            let mut params = Vec::new();
            for &Param { name, ty, pos, .. } in params_of(declarator) {
                this.check.require_complete(ty.ty, pos)?;
                let var = this.check.unit.vars.push(Var::new(name, ty, pos));
                if let Some(name) = name {
                    this.declare(name, Entity::Var(var), pos)?;
                }
                params.push(var);
            }
            this.function_body(id, params)
        })?;
        self.check.unit.functions[id].body = Some(body);
        Ok(())
    }

    fn kernel_param(&mut self, param: &Param) -> Result<ir::Param> {
        let kind = self.param_kind(param)?;
        let pointee = self.check.unit.types.pointee(param.ty.ty);
        let qualifiers = pointee.map_or_else(Default::default, |pointee| ir::TypeQualifiers {
            constant: pointee.is_read_only(),
            volatile: pointee.volatile,
            restrict: param.ty.restrict,
        });
        let name = param.name.map_or("", |name| self.check.name(name)).into();
        Ok(ir::Param { name, type_name: self.param_type_name(param), kind, qualifiers })
    }

    fn param_kind(&mut self, param: &Param) -> Result<ParamKind> {
        let (types, ty) = (&self.check.unit.types, param.ty.ty);
        let size = types.size(ty);
        let problem = match ty {
            Type::Image(kind, access) => return Ok(ParamKind::Image(kind, access)),
            Type::Sampler => return Ok(ParamKind::Sampler),
            Type::Num(_) if ty != Type::BOOL => return Ok(ParamKind::Scalar { size: size as u32 }),
            _ if size > limits::PRIVATE_BYTES => {
                return Err(self.check.context.over_limit(
                    param.pos,
                    "the size of this parameter",
                    limits::PRIVATE_BYTES,
                    "bytes",
                ));
            }
            Type::Vector(..) | Type::Record(_) => {
                return Ok(ParamKind::Aggregate {
                    size: size as u32,
                    align: types.align(param.ty),
                });
            }
            Type::Pointer(id) => match types[id].space {
                _ if matches!(types[id].ty, Type::Pointer(_))
                    && self.check.options.version < Version::V2_0 =>
                {
                    "before OpenCL C 2.0, a kernel's parameter cannot point to a pointer"
                }
                Some(space @ (Space::Global | Space::Constant | Space::Local)) => {
                    return Ok(ParamKind::Pointer(space));
                }
                _ => "a kernel's pointer parameter must point to global, constant or local memory",
            },
            _ => "a kernel's parameter cannot be {}",
        };
        Err(self.check.type_error(param.pos, problem, ty))
    }

    /// As `CL_KERNEL_ARG_TYPE_NAME` gives it: as declared, but without qualifiers.
    fn param_type_name(&self, param: &Param) -> String {
        let types = &self.check.unit.types;
        let (mut ty, mut suffix) = (param.ty.ty, String::new());
        loop {
            let base = match (ty, param.spelling) {
                (Type::Image(kind, _), _) => kind.name().into(),
                (_, Spelling::Typedef(name)) if ty == param.base => self.check.name(name).into(),
                (_, Spelling::Enum(tag)) if ty == param.base => {
                    format!("enum {}", self.check.name(tag))
                }
                (Type::Pointer(id), _) if suffix.len() < 100 => {
                    (ty, suffix) = (types[id].ty, suffix + "*");
                    continue;
                }
                _ => self.check.show(ty).replace(" [", "["),
            };
            return base + &suffix;
        }
    }
}
