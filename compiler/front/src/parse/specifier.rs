//! The specifiers and qualifiers that begin a declaration.

use heddle_ir::AccessQualifier;

use super::Parser;
use super::attribute::Attributes;
use super::undeclared::Role;
use crate::ast::Category;
use crate::check::Entity;
use crate::context::{Reported, Result};
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::types::{Num, Qualified, Type};
use crate::warning::Warning;

const AUTO_TYPE: &str = "__auto_type";

/// How a type was named, for a kernel's argument information.
#[derive(Clone, Copy, Default)]
pub(super) enum Spelling {
    #[default]
    Plain,
    Typedef(Symbol),
    Enum(Symbol),
}

pub(super) struct Specifiers {
    pub ty: Qualified,
    pub spelling: Spelling,
    /// The type is `__auto_type`, for which `int` stands in.
    pub deduced: bool,
    /// The type is that of a function with these parameters, and `ty` is its result.
    pub param_list: Option<usize>,
    /// `typedef`, `extern` or `static`.
    pub storage: Option<Keyword>,
    pub inline: bool,
    pub kernel: bool,
    pub attributes: Attributes,
    pub pos: Pos,
}

/// The words of a type such as `unsigned long int`.
#[derive(Default)]
struct Words {
    base: Option<Qualified>,
    sign: Option<Keyword>,
    shorts: u8,
    longs: u8,
    conflict: bool,
}

impl Words {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.sign.is_none() && self.shorts + self.longs == 0
    }

    fn set_base(&mut self, ty: impl Into<Qualified>) {
        self.conflict |= self.base.replace(ty.into()).is_some();
    }

    fn finish(&self) -> Option<Qualified> {
        let base = self.base.unwrap_or(Type::INT.into());
        let (signed, unsigned) = match (base.ty, self.shorts, self.longs) {
            _ if self.conflict => return None,
            (_, 0, 0) if self.sign.is_none() => return Some(base),
            (Type::Num(Num::Char), 0, 0) => (Num::Char, Num::UChar),
            (Type::INT, 1, 0) => (Num::Short, Num::UShort),
            (Type::INT, 0, 0) => (Num::Int, Num::UInt),
            (Type::INT, 0, 1 | 2) => (Num::Long, Num::ULong),
            _ => return None,
        };
        Some(Type::Num(if self.sign == Some(Keyword::Unsigned) { unsigned } else { signed }).into())
    }
}

impl Parser<'_, '_> {
    /// Whether a declaration or a type's name can start with this token.
    pub(super) fn starts_type(&mut self, token: Token) -> bool {
        use Keyword::*;
        match token.kind {
            Kind::Name => match self.lookup(token.text) {
                Some(entity) => matches!(entity, Entity::Typedef(_) | Entity::FunctionTypedef(..)),
                None => self.is_undeclared(token, AUTO_TYPE),
            },
            Kind::Keyword(keyword) => !matches!(
                keyword,
                If | Else
                    | Switch
                    | Case
                    | Default
                    | While
                    | Do
                    | For
                    | Goto
                    | Continue
                    | Break
                    | Return
                    | Sizeof
                    | Alignof
                    | VecStep
                    | Generic
                    | StaticAssert
                    | Extension
                    | Asm
                    | True
                    | False
            ),
            _ => false,
        }
    }

    /// Reads a qualifier, if one is next.
    pub(super) fn qualifier(&mut self, ty: &mut Qualified) -> Result<bool> {
        match self.peek().kind {
            Kind::Keyword(Keyword::Const) => ty.constant = true,
            Kind::Keyword(Keyword::Volatile) => ty.volatile = true,
            Kind::Keyword(Keyword::Restrict) => ty.restrict = true,
            Kind::Keyword(Keyword::Space(space)) => {
                if ty.space.replace(space).is_some_and(|old| old != space) {
                    return Err(self
                        .check
                        .error(self.pos(), "a type can have only one address space"));
                }
            }
            _ => return Ok(false),
        }
        self.at += 1;
        Ok(true)
    }

    pub(super) fn specifiers(&mut self, attributes: Attributes) -> Result<Specifiers> {
        let specifiers = self.specifiers_or_auto(attributes)?;
        if specifiers.deduced {
            return Err(self.misused_auto_type(specifiers.pos));
        }
        Ok(specifiers)
    }

    pub(super) fn misused_auto_type(&mut self, pos: Pos) -> Reported {
        self.check.error(pos, "'__auto_type' needs a variable with an initializer")
    }

    pub(super) fn specifiers_or_auto(&mut self, attributes: Attributes) -> Result<Specifiers> {
        self.apply_warning_levels();
        let start = self.at;
        let mut all = Specifiers {
            ty: Type::Void.into(),
            spelling: Spelling::Plain,
            deduced: false,
            param_list: None,
            storage: None,
            inline: false,
            kernel: false,
            attributes,
            pos: self.pos(),
        };
        let (mut words, mut access) = (Words::default(), None);
        while self.qualifier(&mut all.ty)?
            || self.type_word(&mut words, &mut all)?
            || self.other_specifier(&mut all, &mut access)?
        {}
        if words.is_empty() {
            if self.at == start {
                return Err(self.expected("a declaration"));
            }
            self.check.context.warning(
                Warning::ImplicitInt,
                self.pos(),
                "the type is missing, so it is 'int'",
            );
        }
        let Some(base) = words.finish() else {
            return Err(self.check.error(all.pos, "these words do not make a type"));
        };
        if words.longs == 2 {
            self.check.context.note_long_long(all.pos);
        }
        if base.space.zip(all.ty.space).is_some_and(|(a, b)| a != b) {
            return Err(self.check.error(all.pos, "a type can have only one address space"));
        }
        let ty = Qualified {
            constant: base.constant || all.ty.constant,
            volatile: base.volatile || all.ty.volatile,
            restrict: base.restrict || all.ty.restrict,
            space: base.space.or(all.ty.space),
            ty: self.with_access(base.ty, access, all.pos)?,
            ..base
        };
        all.ty = self.vector_of(ty, &mut all.attributes)?;
        Ok(all)
    }

    fn with_access(&mut self, ty: Type, access: Option<AccessQualifier>, pos: Pos) -> Result<Type> {
        match (ty, access) {
            (_, None) => Ok(ty),
            (Type::Image(..), Some(AccessQualifier::ReadWrite))
                if !self.check.has("__opencl_c_read_write_images") =>
            {
                Err(self.check.error(pos, "a read_write image needs -cl-std=CL2.0 or CL3.0"))
            }
            (Type::Image(kind, _), Some(access)) => Ok(Type::Image(kind, access)),
            _ => Err(self.check.error(pos, "only an image can have an access qualifier")),
        }
    }

    fn type_word(&mut self, words: &mut Words, all: &mut Specifiers) -> Result<bool> {
        let token = self.peek();
        let keyword = match token.kind {
            Kind::Keyword(keyword) => keyword,
            Kind::Name if words.is_empty() => {
                match self.lookup(token.text) {
                    Some(Entity::Typedef(ty)) => words.set_base(ty),
                    Some(Entity::FunctionTypedef(result, list)) => {
                        words.set_base(result);
                        all.param_list = Some(list);
                    }
                    _ if self.is_undeclared(token, AUTO_TYPE) => {
                        words.set_base(Type::INT);
                        all.deduced = true;
                    }
                    _ if matches!(self.ahead(1).kind, Kind::Name | Kind::Star) => {
                        // Going on with `int` spares the errors for all that it declares.
                        _ = self.undeclared(Role::Type, token);
                        words.set_base(Type::INT);
                    }
                    _ => return Ok(false),
                }
                all.spelling = Spelling::Typedef(self.take().text);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.at += 1;
        match keyword {
            Keyword::Void => words.set_base(Type::Void),
            Keyword::Bool => words.set_base(Type::BOOL),
            Keyword::Char => words.set_base(Type::Num(Num::Char)),
            Keyword::Int => words.set_base(Type::INT),
            Keyword::Half => words.set_base(Type::Num(Num::Half)),
            Keyword::Float => words.set_base(Type::Num(Num::Float)),
            Keyword::Double => words.set_base(Type::Num(Num::Double)),
            Keyword::Short => words.shorts = (words.shorts + 1).min(3),
            Keyword::Long => words.longs = (words.longs + 1).min(3),
            Keyword::Signed | Keyword::Unsigned => {
                words.conflict |= words.sign.replace(keyword).is_some_and(|old| old != keyword);
            }
            Keyword::Struct | Keyword::Union => {
                words.set_base(self.nested(|this| this.record(keyword == Keyword::Union))?)
            }
            Keyword::Enum => {
                words.set_base(self.nested(|this| this.enumeration(&mut all.spelling))?)
            }
            Keyword::Typeof => {
                words.set_base(self.unevaluated(|this| this.parenthesized(Self::type_of))?)
            }
            _ => {
                self.at -= 1;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn other_specifier(
        &mut self,
        all: &mut Specifiers,
        access: &mut Option<AccessQualifier>,
    ) -> Result<bool> {
        let Token { kind: Kind::Keyword(keyword), pos, .. } = self.peek() else { return Ok(false) };
        match keyword {
            Keyword::Attribute => return self.attributes(&mut all.attributes).map(|()| true),
            Keyword::Alignas => {
                self.at += 1;
                let bytes = self.parenthesized(|this| match this.starts_type(this.peek()) {
                    true => this.type_name().map(|ty| this.check.unit.types.align(ty).into()),
                    false => this.integer("an alignment"),
                })?;
                all.attributes.aligned =
                    all.attributes.aligned.max(Some(self.alignment(bytes.max(1), pos)?));
                return Ok(true);
            }
            Keyword::Typedef | Keyword::Extern | Keyword::Static => {
                if all.storage.replace(keyword).is_some_and(|old| old != keyword) {
                    return Err(self
                        .check
                        .error(pos, "a declaration can have only one storage class"));
                }
            }
            Keyword::Access(qualifier) => {
                if access.replace(qualifier).is_some_and(|old| old != qualifier) {
                    return Err(self
                        .check
                        .error(pos, "an image can have only one access qualifier"));
                }
            }
            Keyword::Inline => all.inline = true,
            Keyword::Kernel => all.kernel = true,
            Keyword::Ignored | Keyword::Extension => {}
            _ => return Ok(false),
        }
        self.at += 1;
        Ok(true)
    }

    /// The operand of `__typeof__`. An object's address space is no part of its type here, so that
    /// `__typeof__(a[i]) copy` declares a private variable.
    fn type_of(&mut self) -> Result<Qualified> {
        if self.starts_type(self.peek()) {
            return self.type_name();
        }
        let expr = self.expression()?;
        let node = &self.check.unit.exprs[expr];
        let (ty, is_place) = (node.ty, node.category != Category::Value);
        if is_place {
            self.check.note_harmless_use(expr);
        }
        let keeps_space = self.ahead(1).kind == Kind::Star;
        Ok(Qualified { space: ty.space.filter(|_| keeps_space), align: None, ..ty })
    }
}
