//! Primary expressions: literals, names, calls, and the built-ins that take types.

use super::Parser;
use super::undeclared::Role;
use crate::ast::{ExprId, ExprKind};
use crate::check::{Entity, is_gnu_builtin};
use crate::context::Result;
use crate::literal;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Token};
use crate::types::{Num, Qualified, Type};

/// The `__builtin_` names that have a syntax of their own.
const SPECIAL_FORMS: [&str; 7] = [
    "addressof",
    "astype",
    "bit_cast",
    "convertvector",
    "offsetof",
    "types_compatible_p",
    "choose_expr",
];

fn special_form(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("__builtin_")?;
    SPECIAL_FORMS.into_iter().find(|&form| form == name)
}

pub fn has_builtin(name: &str) -> bool {
    let in_library = name.starts_with("__builtin_") && !heddle_builtins::overloads(name).is_empty();
    special_form(name).is_some() || is_gnu_builtin(name) || in_library
}

impl Parser<'_, '_> {
    pub(super) fn primary(&mut self) -> Result<ExprId> {
        self.apply_warning_levels();
        let token = self.peek();
        let text = self.check.context.names.spelling(token);
        let constant = match token.kind {
            Kind::Name => return self.named(),
            Kind::OpenParen if self.ahead(1).kind == Kind::OpenBrace => {
                return self.parenthesized(Self::statement_expression);
            }
            Kind::OpenParen => {
                if self.at_wrapped_function() {
                    self.at += 3;
                    return self.call(self.tokens[self.at - 2]);
                }
                let inner = self.parenthesized(Self::expression)?;
                return Ok(self.check.written_with(None, inner));
            }
            Kind::String => return self.strings().map(|bytes| self.check.string(bytes, token.pos)),
            Kind::Keyword(Keyword::Generic) => {
                self.at += 1;
                return self.unevaluated(|this| this.parenthesized(Self::generic_selection));
            }
            Kind::Keyword(Keyword::True) => Ok((Num::Bool, 1)),
            Kind::Keyword(Keyword::False) => Ok((Num::Bool, 0)),
            Kind::Character => literal::character(text).map(|value| (Num::Int, value as u64)),
            Kind::Number => {
                let single = self.check.options.single_precision_constant && !self.check.in_library;
                literal::number(text, if single { Num::Float } else { Num::Double })
            }
            _ => return Err(self.expected("an expression")),
        };
        let (num, bits) = constant.map_err(|message| self.check.error(token.pos, message))?;
        if token.kind == Kind::Number && literal::is_long_long(self.check.name(token.text)) {
            self.check.context.note_long_long(token.pos);
        }
        self.at += 1;
        Ok(self.check.constant(Type::Num(num), bits, token.pos))
    }

    /// The bytes of one or more adjacent string literals.
    pub(super) fn strings(&mut self) -> Result<Vec<u8>> {
        if !self.is(Kind::String) {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.is(Kind::String) {
            let token = self.take();
            let part = literal::unescape(self.check.name(token.text))
                .map_err(|message| self.check.error(token.pos, message))?;
            self.check.count_data(part.len() as u64, token.pos)?;
            bytes.extend(part);
        }
        Ok(bytes)
    }

    fn named(&mut self) -> Result<ExprId> {
        let token @ Token { text: name, pos, .. } = self.peek();
        let entity = self.lookup(name);
        if let Some(Entity::Typedef(_) | Entity::FunctionTypedef(..)) = entity {
            return Err(self.expected("an expression"));
        }
        self.at += 1;
        match entity {
            Some(Entity::Var(var)) => return Ok(self.check.variable(var, pos)),
            Some(Entity::Enumerator(num, bits)) => {
                return Ok(self.check.constant(Type::Num(num), bits, pos));
            }
            Some(_) => {}
            None => {
                let text = self.check.name(name);
                if let Some(form) = special_form(text) {
                    return self.parenthesized(|this| this.special_form(form, pos));
                }
                if let (Some(body), "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") =
                    (&self.body, text)
                {
                    let function = self.check.name(self.check.unit.functions[body.function].name);
                    return Ok(self.check.string(function.into(), pos));
                }
                if text == "__same_group" {
                    return self.check.same_group(pos);
                }
                if !self.check.is_builtin(name) {
                    let role = if self.is(Kind::OpenParen) { Role::Function } else { Role::Value };
                    return Err(self.undeclared(role, token));
                }
            }
        }
        self.call(token)
    }

    /// Whether `(name)(` is next, which is how one calls a function that a macro hides.
    fn at_wrapped_function(&mut self) -> bool {
        let [name, close, open] = [1, 2, 3].map(|count| self.ahead(count));
        (name.kind, close.kind, open.kind) == (Kind::Name, Kind::CloseParen, Kind::OpenParen)
            && self.lookup(name.text).map_or_else(
                || self.check.is_builtin(name.text),
                |entity| matches!(entity, Entity::Function),
            )
    }

    fn call(&mut self, name: Token) -> Result<ExprId> {
        if !self.is(Kind::OpenParen) {
            return Err(self.check.name_error(
                name.pos,
                "function {} can only be called",
                name.text,
            ));
        }
        let first = self.check.unit.exprs.len();
        let never_returns =
            matches!(self.check.name(name.text), "__builtin_unreachable" | "__builtin_trap");
        let args = self.arguments()?;
        self.check.is_reached &= !never_returns;
        let declared = self.functions.get(&name.text).map_or(&[][..], |functions| functions);
        if declared.is_empty() && self.check.is_annotation(name.text) {
            return self.check.annotation(name.text, &args, first, name.pos);
        }
        self.check.call(name.text, declared, &args, name.pos)
    }

    fn generic_selection(&mut self) -> Result<ExprId> {
        let pos = self.pos();
        let control = self.assignment().and_then(|expr| self.check.rvalue(expr))?;
        let ty = self.check.ty(control);
        let (mut chosen, mut default) = (None, None);
        while self.eat(Kind::Comma) {
            let listed =
                (!self.eat_keyword(Keyword::Default)).then(|| self.type_name()).transpose()?;
            self.expect(Kind::Colon)?;
            let value = self.assignment()?;
            match listed {
                None => default = Some(value),
                Some(listed)
                    if !listed.constant
                        && !listed.volatile
                        && self.check.unit.types.compatible(listed.ty, ty) =>
                {
                    chosen = chosen.or(Some(value));
                }
                Some(_) => {}
            }
        }
        chosen
            .or(default)
            .ok_or_else(|| self.check.type_error(pos, "_Generic has no choice for {}", ty))
    }

    /// What stands within the parentheses of one of the [`SPECIAL_FORMS`].
    fn special_form(&mut self, form: &str, pos: Pos) -> Result<ExprId> {
        let comma = |this: &mut Self| this.expect(Kind::Comma);
        match form {
            "addressof" => self.assignment().and_then(|place| self.check.address(place, pos)),
            "offsetof" => self.unevaluated(|this| this.offset_of(pos)),
            "types_compatible_p" => {
                let (a, (), b) = (self.type_name()?, comma(self)?, self.type_name()?);
                Ok(self.check.constant(
                    Type::INT,
                    self.check.unit.types.compatible(a.ty, b.ty).into(),
                    pos,
                ))
            }
            "bit_cast" => {
                let (to, (), value) = (self.type_name()?.ty, comma(self)?, self.assignment()?);
                self.check.bit_cast(value, to, pos)
            }
            "choose_expr" => {
                let (condition, ()) = (self.integer("the choice")?, comma(self)?);
                let yes = self.run_if(condition != 0, Self::assignment)?;
                comma(self)?;
                let no = self.run_if(condition == 0, Self::assignment)?;
                Ok(if condition != 0 { yes } else { no })
            }
            _ => {
                let (value, (), to) = (self.assignment()?, comma(self)?, self.type_name()?.ty);
                if form == "astype" {
                    return self.check.reinterpret(value, to, pos);
                }
                let value = self.check.rvalue(value)?;
                match to.is_vector() && to.lanes() == self.check.ty(value).lanes() {
                    true => Ok(self.check.node(ExprKind::Convert(value), to, pos)),
                    false => self.check.cast(value, to, pos),
                }
            }
        }
    }

    fn offset_of(&mut self, pos: Pos) -> Result<ExprId> {
        let ty = self.type_name()?.ty;
        self.expect(Kind::Comma)?;
        let pointer = self.check.pointer_to(Qualified::from(ty));
        let null = self.check.constant(pointer, 0, pos);
        let (object, name) = (self.check.deref(null, pos)?, self.expect_name()?);
        let member = self
            .check
            .member(object, name.text, name.pos)
            .and_then(|member| self.postfix(member))?;
        let address = self.check.address(member, pos)?;
        self.check.cast(address, Type::SIZE, pos)
    }
}
