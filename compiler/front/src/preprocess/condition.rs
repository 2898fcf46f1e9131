//! The expressions of `#if`, in which every integer has 64 bits.

use super::Preprocessor;
use crate::context::Result;
use crate::literal;
use crate::token::{Keyword, Kind, Token};
use crate::types::Num;

#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Integer {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

/// The tokens left, of which the last is a [`Kind::End`] that is never taken.
struct Cursor<'t>(&'t [Token]);

impl Cursor<'_> {
    fn take(&mut self) -> Token {
        let token = self.0[0];
        if self.0.len() > 1 {
            self.0 = &self.0[1..];
        }
        token
    }
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, directive: Token, line: &[Token]) -> Result<bool> {
        self.in_condition = true;
        let expanded = self.expand_all(line, directive.pos);
        self.in_condition = false;
        let mut tokens = expanded?;
        tokens.push(Token::bare(Kind::End, line.last().unwrap_or(&directive).pos));
        let mut cursor = Cursor(&tokens);
        let value = self.choice(&mut cursor, true)?;
        self.expect_in_condition(&mut cursor, Kind::End)?;
        Ok(value.bits != 0)
    }

    fn expect_in_condition(&mut self, cursor: &mut Cursor, kind: Kind) -> Result<()> {
        let token = cursor.take();
        if token.kind == kind {
            return Ok(());
        }
        let wanted = kind.punctuation().map_or("an operator".into(), |text| format!("'{text}'"));
        Err(self.context.error(token.pos, format!("expected {wanted} in the condition")))
    }

    /// `live` is false in an operand whose value does not matter.
    fn choice(&mut self, cursor: &mut Cursor, live: bool) -> Result<Integer> {
        let condition = self.operations(cursor, 1, live)?;
        if cursor.0[0].kind != Kind::Question {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        self.nested(cursor.take().pos, |this| {
            let yes = this.choice(cursor, live && holds)?;
            this.expect_in_condition(cursor, Kind::Colon)?;
            let no = this.choice(cursor, live && !holds)?;
            let bits = if holds { yes.bits } else { no.bits };
            Ok(Integer { bits, unsigned: yes.unsigned || no.unsigned })
        })
    }

    fn operations(&mut self, cursor: &mut Cursor, least: u8, live: bool) -> Result<Integer> {
        let mut left = self.term(cursor, live)?;
        while let Some(precedence) = cursor.0[0].kind.precedence().filter(|&p| p >= least) {
            let operator = cursor.take();
            let settled =
                operator.kind == if left.bits == 0 { Kind::AmpAmp } else { Kind::PipePipe };
            let right = self.operations(cursor, precedence + 1, live && !settled)?;
            left = match apply(operator.kind, left, right) {
                Some(value) => value,
                None if live => return Err(self.context.error(operator.pos, "division by zero")),
                None => left,
            };
        }
        Ok(left)
    }

    fn term(&mut self, cursor: &mut Cursor, live: bool) -> Result<Integer> {
        let token = cursor.take();
        let text = self.context.names.spelling(token);
        let value = match token.kind {
            Kind::Name => Ok((token.text.keyword() == Some(Keyword::True)).into()),
            Kind::Number => literal::number(text, Num::Double).and_then(|(num, bits)| {
                let unsigned = text.contains(['u', 'U']) || i64::try_from(bits).is_err();
                let integer = num.is_integer().then_some(Integer { bits, unsigned });
                integer.ok_or_else(|| "a condition cannot hold a floating-point number".into())
            }),
            Kind::Character => {
                literal::character(text).map(|c| Integer { bits: c as u64, unsigned: false })
            }
            Kind::OpenParen => {
                let inner = self.nested(token.pos, |this| this.choice(cursor, live))?;
                self.expect_in_condition(cursor, Kind::CloseParen)?;
                Ok(inner)
            }
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let operand = self.nested(token.pos, |this| this.term(cursor, live))?;
                Ok(match token.kind {
                    Kind::Minus => Integer { bits: operand.bits.wrapping_neg(), ..operand },
                    Kind::Tilde => Integer { bits: !operand.bits, ..operand },
                    Kind::Bang => (operand.bits == 0).into(),
                    _ => operand,
                })
            }
            _ => Err("expected a value in the condition".into()),
        };
        value.map_err(|message: String| self.context.error(token.pos, message))
    }
}

/// `None` for a division by zero.
fn apply(operator: Kind, left: Integer, right: Integer) -> Option<Integer> {
    let is_shift = matches!(operator, Kind::Shl | Kind::Shr);
    let unsigned = left.unsigned || (right.unsigned && !is_shift);
    let widen = |bits: u64| if unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits), widen(right.bits));
    let truth = |truth: bool| Some(truth.into());
    let value = match operator {
        Kind::PipePipe => return truth(a != 0 || b != 0),
        Kind::AmpAmp => return truth(a != 0 && b != 0),
        Kind::EqEq => return truth(a == b),
        Kind::BangEq => return truth(a != b),
        Kind::Less => return truth(a < b),
        Kind::Greater => return truth(a > b),
        Kind::LessEq => return truth(a <= b),
        Kind::GreaterEq => return truth(a >= b),
        Kind::Pipe => a | b,
        Kind::Caret => a ^ b,
        Kind::Amp => a & b,
        Kind::Shl => a << right.bits.min(64),
        Kind::Shr => a >> right.bits.min(64),
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(Integer { bits: value as u64, unsigned })
}
