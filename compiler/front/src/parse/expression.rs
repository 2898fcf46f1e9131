//! Operators, by precedence climbing.

use heddle_ir::Space;

use super::Parser;
use super::reach::logical_truth;
use crate::ast::{Category, ExprId, Var};
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Token};
use crate::types::{Qualified, Type};

/// The operator that a compound assignment applies.
fn applied(assignment: Kind) -> Option<Kind> {
    Some(match assignment {
        Kind::PlusEq => Kind::Plus,
        Kind::MinusEq => Kind::Minus,
        Kind::StarEq => Kind::Star,
        Kind::SlashEq => Kind::Slash,
        Kind::PercentEq => Kind::Percent,
        Kind::AmpEq => Kind::Amp,
        Kind::PipeEq => Kind::Pipe,
        Kind::CaretEq => Kind::Caret,
        Kind::ShlEq => Kind::Shl,
        Kind::ShrEq => Kind::Shr,
        _ => return None,
    })
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.is(Kind::Comma) {
            self.check.check_unused(left, true);
            let (pos, right) = (self.take().pos, self.assignment()?);
            left = self.check.comma(left, right, pos)?;
        }
        Ok(left)
    }

    /// An integer constant expression, which errors call `what`.
    pub(super) fn integer(&mut self, what: &str) -> Result<i128> {
        let expr = self.conditional()?;
        self.check.integer(expr, what)
    }

    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let left = self.conditional()?;
        let Token { kind, pos, .. } = self.peek();
        if kind != Kind::Eq && applied(kind).is_none() {
            return Ok(left);
        }
        self.at += 1;
        let right = self.nested(Self::assignment)?;
        let assigned = match applied(kind) {
            Some(operator) => self.check.update(operator, left, right, false, pos)?,
            None => self.check.assign(left, right, pos)?,
        };
        Ok(self.check.written_with(Some(kind), assigned))
    }

    fn conditional(&mut self) -> Result<ExprId> {
        let condition = self.binary(1)?;
        if !self.is(Kind::Question) {
            return Ok(condition);
        }
        let pos = self.take().pos;
        self.nested(|this| {
            let truth = this.truth(condition);
            let yes = (!this.is(Kind::Colon))
                .then(|| this.run_if(truth != Some(false), Self::expression))
                .transpose()?;
            this.expect(Kind::Colon)?;
            let no = this.run_if(truth != Some(true), Self::conditional)?;
            match yes {
                Some(yes) => this.check.conditional(condition, yes, no, pos),
                None => this.check.or_else(condition, no, pos),
            }
        })
    }

    fn binary(&mut self, least: u8) -> Result<ExprId> {
        let mut left = self.unary()?;
        // That of a chain of `&&` and `||`, carried along since asking anew would take quadratic time.
        let mut chain_truth = None;
        while let Some(precedence) = self.peek().kind.precedence().filter(|&p| p >= least) {
            let Token { kind, pos, .. } = self.take();
            let read_right = |this: &mut Self| this.binary(precedence + 1);
            let right;
            if let Kind::AmpAmp | Kind::PipePipe = kind {
                let any = kind == Kind::PipePipe;
                let truth = chain_truth.unwrap_or_else(|| self.truth(left));
                right = self.run_if(truth != Some(any), read_right)?;
                chain_truth = Some(logical_truth(any, truth, self.truth(right)));
            } else {
                right = read_right(self)?;
            }
            let result = self.check.binary(kind, left, right, pos)?;
            self.check.check_binary(kind, left, right, pos);
            left = self.check.written_with(Some(kind), result);
        }
        Ok(left)
    }

    /// Whether `(` and a type are next.
    fn at_type_in_parens(&mut self) -> bool {
        self.is(Kind::OpenParen) && self.starts_type(self.ahead(1))
    }

    fn unary(&mut self) -> Result<ExprId> {
        use Kind::*;
        let Token { kind, pos, .. } = self.peek();
        match kind {
            Plus
            | Minus
            | Tilde
            | Bang
            | Star
            | Amp
            | PlusPlus
            | MinusMinus
            | Keyword(self::Keyword::Extension) => {
                self.at += 1;
                let outer = std::mem::replace(&mut self.is_addressed, kind == Amp);
                let operand = self.nested(Self::unary);
                self.is_addressed = outer;
                let operand = operand?;
                match kind {
                    Star => self.check.deref(operand, pos),
                    Amp => self.check.address(operand, pos),
                    PlusPlus | MinusMinus => self.check.step(kind, operand, false, pos),
                    Keyword(_) => Ok(operand),
                    _ => {
                        let result = self.check.unary(kind, operand, pos)?;
                        Ok(self.check.written_with((kind == Bang).then_some(Bang), result))
                    }
                }
            }
            Keyword(
                query @ (self::Keyword::Sizeof | self::Keyword::Alignof | self::Keyword::VecStep),
            ) => {
                self.at += 1;
                self.unevaluated(|this| this.nested(|this| this.type_query(query, pos)))
            }
            _ if self.at_type_in_parens() => {
                let ty = self.parenthesized(Self::type_name)?;
                self.nested(|this| this.after_type(ty, pos))
            }
            _ => self.primary().and_then(|primary| self.postfix(primary)),
        }
    }

    fn type_query(&mut self, query: Keyword, pos: Pos) -> Result<ExprId> {
        let named =
            self.at_type_in_parens().then(|| self.parenthesized(Self::type_name)).transpose()?;
        let ty = match named {
            Some(ty) if !self.is(Kind::OpenBrace) => ty,
            _ => {
                let operand = match named {
                    Some(ty) => self.after_type(ty, pos)?,
                    None => self.unary()?,
                };
                if self.check.unit.exprs[operand].category != Category::Value {
                    self.check.note_harmless_use(operand);
                }
                self.check.unit.exprs[operand].ty
            }
        };
        if ty.ty != Type::Void {
            self.check.require_complete(ty.ty, pos)?;
        }
        let (result, value) = match query {
            Keyword::Sizeof => (Type::SIZE, self.check.unit.types.size(ty.ty)),
            Keyword::Alignof => (Type::SIZE, self.check.unit.types.align(ty).into()),
            _ if ty.ty.element().is_some() => (Type::INT, ty.ty.lanes().next_power_of_two().into()),
            _ => return Err(self.check.type_error(pos, "vec_step cannot take {}", ty.ty)),
        };
        Ok(self.check.constant(result, value, pos))
    }

    /// The rest of a cast, a vector literal or a compound literal.
    fn after_type(&mut self, ty: Qualified, pos: Pos) -> Result<ExprId> {
        if self.is(Kind::OpenBrace) {
            let space = match ty.space {
                Some(Space::Local | Space::Generic) => {
                    return Err(self
                        .check
                        .error(pos, "a compound literal cannot be local or generic"));
                }
                Some(space) => space,
                None if self.body.is_some() => Space::Private,
                None if self.check.has("__opencl_c_program_scope_global_variables") => {
                    Space::Global
                }
                None => Space::Constant,
            };
            let var = self.check.unit.vars.push(Var::new(None, ty.in_space(space), pos));
            self.initialize(var, None)?;
            let literal = self.check.compound_literal(var, pos);
            return self.postfix(literal);
        }
        let is_list = self.is(Kind::OpenParen)
            && self.ahead(1).kind != Kind::OpenBrace
            && !self.at_type_in_parens();
        if !ty.ty.is_vector() || !is_list {
            let operand = self.unary()?;
            return self.check.cast(operand, ty.ty, pos);
        }
        let parts = self.arguments()?;
        // In `(float4)(p)[i]` the parentheses cannot hold a whole vector's worth, so it is a cast.
        if let [only] = parts[..] {
            let from = self.check.ty(only);
            let steps = self.is(Kind::PlusPlus) || self.is(Kind::MinusMinus);
            if steps || (from != ty.ty && !matches!(from, Type::Num(_))) {
                let operand = self.postfix(only)?;
                return self.check.cast(operand, ty.ty, pos);
            }
        }
        let vector = self.check.vector(ty.ty, &parts, false, pos)?;
        self.postfix(vector)
    }

    /// A list in parentheses.
    pub(super) fn arguments(&mut self) -> Result<Vec<ExprId>> {
        self.parenthesized(|this| {
            let mut list = Vec::new();
            let mut more = !this.is(Kind::CloseParen);
            while more {
                list.push(this.assignment()?);
                more = this.eat(Kind::Comma);
            }
            Ok(list)
        })
    }

    pub(super) fn postfix(&mut self, mut expr: ExprId) -> Result<ExprId> {
        loop {
            let Token { kind, pos, .. } = self.peek();
            expr = match kind {
                Kind::OpenBracket => {
                    self.at += 1;
                    let index = self.nested(Self::expression)?;
                    self.expect(Kind::CloseBracket)?;
                    let element = self.check.index(expr, index, pos)?;
                    self.check.check_bounds(element, self.is_addressed);
                    element
                }
                Kind::Dot | Kind::Arrow => {
                    self.at += 1;
                    let base =
                        if kind == Kind::Arrow { self.check.deref(expr, pos)? } else { expr };
                    let name = self.expect_name()?;
                    self.check.member(base, name.text, name.pos)?
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    self.at += 1;
                    self.check.step(kind, expr, true, pos)?
                }
                Kind::OpenParen => {
                    return Err(self.check.type_error(
                        pos,
                        "{} is not a function",
                        self.check.ty(expr),
                    ));
                }
                _ => return Ok(expr),
            };
        }
    }
}
