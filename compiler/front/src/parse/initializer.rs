//! Initializers, flattened to values at offsets.
//!
//! Within one pair of braces, a stack of levels says which subobject is next. Designators rebuild
//! the stack, and a value for an aggregate that lacks braces of its own deepens it.

use super::Parser;
use crate::ast::{ExprId, Init};
use crate::context::Result;
use crate::limits;
use crate::token::Kind;
use crate::types::{ArrayId, Num, Type};
use crate::warning::Warning;

/// An aggregate, and the index of its next element or field.
struct Level {
    ty: Type,
    offset: u64,
    index: u64,
    /// Its flexible array member is a subobject too.
    flexible: bool,
}

impl Parser<'_, '_> {
    /// Also gives the type, which for an array without a length now has one. Only an object that
    /// is `lasting` can grow beyond its type, by the elements of a flexible array member.
    pub(super) fn initializer(&mut self, ty: Type, lasting: bool) -> Result<(Init, Type)> {
        let (mut init, pos) =
            (Init { flexible: lasting.then_some(ty), ..Init::default() }, self.pos());
        if !matches!(ty, Type::Array(_)) {
            self.check.require_complete(ty, pos)?;
        }
        let length = if self.is(Kind::OpenBrace) {
            self.braced(ty, 0, &mut init)?
        } else {
            let value = self.assignment()?;
            self.single(ty, 0, value, &mut init)?
        };
        match ty {
            Type::Array(id) if !self.check.unit.types.is_complete(ty) => {
                let ty =
                    self.check.unit.types.array(self.check.unit.types[id].element, Some(length));
                Ok((init, self.limit_type(ty, pos)?))
            }
            _ => Ok((init, ty)),
        }
    }

    /// Where the last element ends that an initializer gives a flexible array member, or else 0.
    pub(super) fn flexible_end(&self, init: &Init) -> u64 {
        let unit = &self.check.unit;
        let Some(Type::Record(id)) = init.flexible else { return 0 };
        let Some(field) = unit.types.records[id].fields.last() else { return 0 };
        let element = match field.ty.ty {
            Type::Array(id) if unit.types[id].length.is_none() => unit.types[id].element,
            _ => return 0,
        };
        let mut end = init.end;
        for &(offset, value) in &init.items {
            end = end.max(offset + unit.types.size(unit.ty(value)));
        }
        let bytes = end.saturating_sub(field.offset);
        field.offset + bytes.next_multiple_of(unit.types.size(element).max(1))
    }

    fn is_text_for(&self, ty: Type, value: ExprId) -> bool {
        let is_text = |id: ArrayId| {
            matches!(self.check.unit.types[id].element, Type::Num(Num::Char | Num::UChar))
        };
        matches!(ty, Type::Array(id) if is_text(id) && self.check.string_bytes(value).is_some())
    }

    /// Initializes a whole object with one expression, and gives the length of a string.
    fn single(&mut self, ty: Type, offset: u64, value: ExprId, init: &mut Init) -> Result<u64> {
        let pos = self.check.pos(value);
        let target = match ty {
            Type::Array(id) if self.is_text_for(ty, value) => {
                let bytes = self.check.string_bytes(value).unwrap_or_default().to_vec();
                let room = self.check.unit.types[id].length.unwrap_or(bytes.len() as u64);
                if bytes.len() as u64 - 1 > room {
                    self.check.context.warning(
                        Warning::ExcessInitializers,
                        pos,
                        "the string is too long for the array",
                    );
                }
                self.check.count_data(bytes.len() as u64 * limits::ITEM_BYTES, pos)?;
                for (index, byte) in (0..room).zip(bytes) {
                    init.items.push((
                        offset + index,
                        self.check.constant(Type::Num(Num::Char), byte.into(), pos),
                    ));
                }
                return Ok(room);
            }
            Type::Array(_) => {
                return Err(self.check.error(pos, "an array's initializer needs braces"));
            }
            Type::Atomic(num) => Type::Num(num),
            _ => ty,
        };
        init.items.push((offset, self.check.convert(value, target)?));
        Ok(1)
    }

    /// Reads a list in braces, and gives the number of elements that it reached.
    fn braced(&mut self, ty: Type, offset: u64, init: &mut Init) -> Result<u64> {
        let pos = self.take().pos;
        let length = self.nested(|this| match ty {
            Type::Vector(..) => {
                let vector = this
                    .vector_parts()
                    .and_then(|parts| this.check.vector(ty, &parts, true, pos))?;
                this.single(ty, offset, vector, init)
            }
            _ => this.list(ty, offset, init),
        })?;
        self.expect(Kind::CloseBrace).map(|()| length)
    }

    fn vector_parts(&mut self) -> Result<Vec<ExprId>> {
        let mut parts = Vec::new();
        while !self.is(Kind::CloseBrace) {
            if self.eat(Kind::OpenBrace) {
                parts.extend(self.nested(Self::vector_parts)?);
                self.expect(Kind::CloseBrace)?;
            } else {
                parts.push(self.assignment()?);
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(parts)
    }

    fn list(&mut self, ty: Type, offset: u64, init: &mut Init) -> Result<u64> {
        let mut levels = vec![Level { ty, offset, index: 0, flexible: init.flexible == Some(ty) }];
        let (mut length, mut warned) = (0, false);
        while !self.is(Kind::CloseBrace) {
            let mut copies = 0;
            if self.is(Kind::Dot) || self.is(Kind::OpenBracket) {
                levels.truncate(1);
                init.designated = true;
                copies = self.designators(&mut levels)?;
            }
            let (pos, first, start) = (self.pos(), init.items.len(), self.at);
            let value = (!self.is(Kind::OpenBrace)).then(|| self.assignment()).transpose()?;
            if let Some(text) = value
                .filter(|&value| length == 0 && !init.designated && self.is_text_for(ty, value))
            {
                length = self.single(ty, offset, text, init)?;
                self.eat(Kind::Comma);
                break;
            }
            if let Some((part, at)) = self.next_part(&mut levels, value)? {
                if part.is_aggregate() && at < init.end {
                    init.items.push((at, self.check.constant(part, 0, pos)));
                }
                match value {
                    Some(value) => self.single(part, at, value, init)?,
                    None => self.braced(part, at, init)?,
                };
                // Each copy is evaluated anew, so its length counts as well as its values.
                let work =
                    (self.at - start).max(init.items.len() - first) as u64 * limits::ITEM_BYTES;
                self.check.count_data(copies.saturating_mul(work), pos)?;
                self.repeat(init, first, copies, part, &mut levels)?;
                init.end = init.end.max(at + (copies + 1) * self.check.unit.types.size(part));
                length = length.max(levels[0].index + 1);
                self.advance(&mut levels);
            } else {
                if !std::mem::replace(&mut warned, true) {
                    self.check.context.warning(
                        Warning::ExcessInitializers,
                        pos,
                        "there are more initializers than elements",
                    );
                }
                if value.is_none() {
                    self.skip_until(self.at, |kind| kind == Kind::Comma)?;
                }
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(length)
    }

    /// The type and the offset of a level's next subobject. A scalar is its own only one.
    fn part(&self, level: &Level) -> Option<(Type, u64)> {
        let types = &self.check.unit.types;
        match level.ty {
            Type::Array(id) => {
                let element = types[id].element;
                let open_ended = limits::TYPE_BYTES / types.size(element).max(1);
                let length = types[id].length.unwrap_or(open_ended);
                (level.index < length)
                    .then(|| (element, level.offset + level.index * types.size(element)))
            }
            Type::Record(id) => {
                let field = types.records[id].fields.get(level.index as usize)?;
                (level.flexible || types.is_complete(field.ty.ty))
                    .then_some((field.ty.ty, level.offset + field.offset))
            }
            ty => (level.index == 0).then_some((ty, level.offset)),
        }
    }

    fn advance(&self, levels: &mut [Level]) {
        let level = levels.last_mut().expect("the outermost level stays");
        let is_union =
            matches!(level.ty, Type::Record(id) if self.check.unit.types.records[id].is_union);
        level.index = if is_union { u32::MAX.into() } else { level.index + 1 };
    }

    /// Whether a value is for the first part of an object, and not for all of it.
    fn starts_within(&self, ty: Type, value: ExprId) -> bool {
        match ty {
            Type::Array(_) => !self.is_text_for(ty, value),
            Type::Record(_) => self.check.ty(value) != ty,
            _ => false,
        }
    }

    /// Finds the subobject for a value, or without one for a list in braces.
    fn next_part(
        &mut self,
        levels: &mut Vec<Level>,
        value: Option<ExprId>,
    ) -> Result<Option<(Type, u64)>> {
        loop {
            match (self.part(&levels[levels.len() - 1]), value) {
                (None, _) if levels.len() == 1 => return Ok(None),
                (None, _) => {
                    levels.pop();
                    self.advance(levels);
                }
                (Some((ty, offset)), Some(value)) if self.starts_within(ty, value) => {
                    let types = &self.check.unit.types;
                    if types.size(ty) == 0 && types.is_complete(ty) {
                        return Err(self.check.error(
                            self.check.pos(value),
                            "an empty member's initializer needs braces",
                        ));
                    }
                    levels.push(Level { ty, offset, index: 0, flexible: false });
                }
                (part, _) => return Ok(part),
            }
        }
    }

    /// Reads up to and with the `=`, and gives how many further elements a final range covers.
    fn designators(&mut self, levels: &mut Vec<Level>) -> Result<u64> {
        loop {
            let pos = self.pos();
            let mut copies = 0;
            if self.eat(Kind::Dot) {
                self.designate_member(levels)?;
            } else {
                self.expect(Kind::OpenBracket)?;
                let first = self.integer("a designator")?;
                let last =
                    if self.eat(Kind::Ellipsis) { self.integer("a designator")? } else { first };
                self.expect(Kind::CloseBracket)?;
                let top = levels.len() - 1;
                levels[top].index = last as u64;
                if !matches!(levels[top].ty, Type::Array(_))
                    || first < 0
                    || last < first
                    || self.part(&levels[top]).is_none()
                {
                    return Err(self.check.type_error(
                        pos,
                        "{} has no such element",
                        levels[top].ty,
                    ));
                }
                (levels[top].index, copies) = (first as u64, (last - first) as u64);
            }
            if copies > 0 || !(self.is(Kind::Dot) || self.is(Kind::OpenBracket)) {
                return self.expect(Kind::Eq).map(|()| copies);
            }
            self.descend(levels)?;
        }
    }

    fn descend(&mut self, levels: &mut Vec<Level>) -> Result<()> {
        let Some((ty, offset)) = self.part(&levels[levels.len() - 1]) else {
            return Err(self
                .check
                .error(self.pos(), "only the outermost struct of a constant or global variable can fill its flexible array"));
        };
        levels.push(Level { ty, offset, index: 0, flexible: false });
        Ok(())
    }

    fn designate_member(&mut self, levels: &mut Vec<Level>) -> Result<()> {
        let name = self.expect_name()?;
        loop {
            let top = levels.len() - 1;
            let found = match levels[top].ty {
                Type::Record(id) => {
                    let record = &self.check.unit.types.records[id];
                    record.members.get(&name.text).map(|&index| (index, record.fields[index].name))
                }
                _ => None,
            };
            let Some((index, field_name)) = found else {
                let message = format!("{{}} has no member '{}'", self.check.name(name.text));
                return Err(self.check.type_error(name.pos, &message, levels[top].ty));
            };
            levels[top].index = index as u64;
            if field_name.is_some() {
                return Ok(());
            }
            self.descend(levels)?;
        }
    }

    /// Gives the items from `first` on to the further elements of a range.
    fn repeat(
        &mut self,
        init: &mut Init,
        first: usize,
        copies: u64,
        part: Type,
        levels: &mut [Level],
    ) -> Result<()> {
        if copies == 0 {
            return Ok(());
        }
        let (pos, items) = (self.pos(), init.items[first..].to_vec());
        let level = levels.last_mut().expect("the outermost level stays");
        let constant = items.iter().all(|item| self.check.unit.exprs[item.1].foldable);
        if !constant
            || !matches!(level.ty, Type::Array(id) if self.check.unit.types[id].element == part)
        {
            return Err(self.check.error(pos, "a range takes a constant for the whole element"));
        }
        let stride = self.check.unit.types.size(part);
        for copy in 1..=copies {
            init.items.extend(items.iter().map(|&(offset, value)| (offset + copy * stride, value)));
        }
        level.index += copies;
        Ok(())
    }
}
