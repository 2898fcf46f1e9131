//! Enumerations. The type of one is the integer type that it names, or else one that holds it.

use super::Parser;
use super::attribute::Attributes;
use super::scope::Tag;
use super::specifier::Spelling;
use crate::check::Entity;
use crate::context::Result;
use crate::token::{Kind, Token};
use crate::types::{Num, Type};

impl Parser<'_, '_> {
    /// Reads what follows `enum`.
    pub(super) fn enumeration(&mut self, spelling: &mut Spelling) -> Result<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let untagged = self.is(Kind::OpenBrace) || self.is(Kind::Colon);
        let tag = if untagged { None } else { Some(self.expect_name()?) };
        *spelling = tag.map_or(Spelling::Plain, |tag| Spelling::Enum(tag.text));
        let fixed = self.fixed_type()?;
        if let Some(tag) = tag.filter(|_| !self.is(Kind::OpenBrace)) {
            if let Some(num) = fixed {
                self.declare_enumeration(tag, num, false)?;
            }
            return match self.tags.get(tag.text) {
                Some(Tag::Enum { num, .. }) => Ok(Type::Num(num)),
                Some(_) => {
                    Err(self.check.name_error(tag.pos, "{} is another kind of tag", tag.text))
                }
                None => Ok(Type::UINT),
            };
        }
        let (least, greatest) = self.enumerators(fixed)?;
        self.attributes(&mut attributes)?;
        let smallest = if attributes.packed { Num::Char } else { Num::Int };
        let suits = |&num: &Num| {
            let holds = num.holds(least) && num.holds(greatest);
            num >= smallest && num.is_integer() && num.is_signed() == (least < 0) && holds
        };
        let num = fixed.or_else(|| Num::ELEMENTS.into_iter().find(suits)).unwrap_or(Num::Long);
        if let Some(tag) = tag {
            self.declare_enumeration(tag, num, true)?;
        }
        Ok(Type::Num(num))
    }

    /// Reads `: type`, if that is next. In `_Generic`, a value may follow the colon instead.
    fn fixed_type(&mut self) -> Result<Option<Num>> {
        if !self.is(Kind::Colon) || !self.starts_type(self.ahead(1)) {
            return Ok(None);
        }
        self.at += 1;
        let specifiers = self.specifiers(Attributes::default())?;
        match specifiers.ty.ty {
            Type::Num(num) if num.is_integer() => Ok(Some(num)),
            ty => {
                let message = "an enumeration's type must be an integer, not {}";
                Err(self.check.type_error(specifiers.pos, message, ty))
            }
        }
    }

    fn declare_enumeration(&mut self, tag: Token, num: Num, defines: bool) -> Result<()> {
        let mut defined = defines;
        if let Some(earlier) = self.tags.innermost(tag.text) {
            let problem = match earlier.meaning {
                Tag::Enum { defined: true, .. } if defines => Some("{} is already defined"),
                Tag::Enum { num: old, defined: was_defined } if old == num => {
                    defined |= was_defined;
                    None
                }
                Tag::Enum { .. } => Some("{} was declared with another type"),
                Tag::Record(_) => Some("{} is already defined"),
            };
            if let Some(problem) = problem {
                return self.conflict(problem, tag.text, tag.pos, earlier.pos);
            }
        }
        self.tags.bind(tag.text, Tag::Enum { num, defined }, tag.pos);
        Ok(())
    }

    /// Declares the list in braces, and gives the range of its values and zero.
    fn enumerators(&mut self, fixed: Option<Num>) -> Result<(i128, i128)> {
        self.expect(Kind::OpenBrace)?;
        let (mut value, mut least, mut greatest) = (0, 0, 0);
        while !self.is(Kind::CloseBrace) {
            let name = self.expect_name()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(Kind::Eq) {
                value = self.integer("an enumerator's value")?;
            }
            if let Some(num) = fixed {
                // As in Clang, `-1` and `~0` may stand for the greatest unsigned value.
                if value < 0 && num != Num::Bool && num.signed().holds(value) {
                    value = num.value(value as u64 & num.ir().ones());
                }
                if !num.holds(value) {
                    let message = format!("{{}} cannot hold the value {value}");
                    self.check.type_error(name.pos, &message, Type::Num(num));
                }
            }
            let fitting = [Num::Int, Num::UInt, Num::Long].into_iter().find(|num| num.holds(value));
            let num = fixed.or(fitting).unwrap_or(Num::ULong);
            self.declare(name.text, Entity::Enumerator(num, value as u64), name.pos)?;
            (least, greatest) = (value.min(least), value.max(greatest));
            value += 1;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::CloseBrace).map(|()| (least, greatest))
    }
}
