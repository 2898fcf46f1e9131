//! Structs and unions.

use heddle_ir as ir;

use super::Parser;
use super::attribute::Attributes;
use super::declarator::Naming;
use super::scope::Tag;
use super::specifier::Spelling;
use crate::context::Result;
use crate::limits;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::types::{Field, Layout, Qualified, Record, RecordId, Type, Types};

struct Member {
    name: Option<Symbol>,
    ty: Qualified,
    attributes: Attributes,
    pos: Pos,
}

impl Parser<'_, '_> {
    /// The attributes and the tag after `struct` or `union`.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<Option<Token>> {
        self.attributes(attributes)?;
        if self.is(Kind::OpenBrace) { Ok(None) } else { self.expect_name().map(Some) }
    }

    /// Reads what follows `struct` or `union`.
    pub(super) fn record(&mut self, is_union: bool) -> Result<Type> {
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        let id = self.find_record(tag, is_union)?;
        let pos = self.pos();
        if !self.eat(Kind::OpenBrace) {
            return Ok(Type::Record(id));
        }
        self.apply_pragmas();
        let packing = self.packing;
        let mut members = Vec::new();
        while !self.is(Kind::CloseBrace) && !self.is(Kind::End) {
            let start = self.at;
            if self.members(&mut members).is_err() {
                self.skip_statement(start)?;
            }
        }
        self.expect(Kind::CloseBrace)?;
        self.attributes(&mut attributes)?;
        if let Some(tag) = tag.filter(|_| self.check.unit.types.records[id].layout.is_some()) {
            let earlier = self.tags.innermost(tag.text).map_or(Pos::NONE, |binding| binding.pos);
            return self.conflict("{} is already defined", tag.text, tag.pos, earlier);
        }
        let mut record = std::mem::take(&mut self.check.unit.types.records[id]);
        self.index_members(&mut record, &members);
        lay_out(&mut record, &members, &attributes, packing, &self.check.unit.types);
        self.check.unit.types.records[id] = record;
        self.limit_type(Type::Record(id), pos)
    }

    pub(super) fn limit_type(&mut self, ty: Type, pos: Pos) -> Result<Type> {
        if self.check.unit.types.size(ty) > limits::TYPE_BYTES {
            return Err(self.check.context.over_limit(
                pos,
                "the size of this type",
                limits::TYPE_BYTES,
                "bytes",
            ));
        }
        Ok(ty)
    }

    fn find_record(&mut self, tag: Option<Token>, is_union: bool) -> Result<RecordId> {
        let declares = self.is(Kind::OpenBrace) || self.is(Kind::Semicolon);
        let known = tag.and_then(|tag| match declares {
            true => self.tags.innermost(tag.text).map(|binding| binding.meaning),
            false => self.tags.get(tag.text),
        });
        let records = &mut self.check.unit.types.records;
        match (known, tag) {
            (Some(Tag::Record(id)), _) if records[id].is_union == is_union => Ok(id),
            (Some(_), Some(tag)) => {
                Err(self.check.name_error(tag.pos, "{} is another kind of tag", tag.text))
            }
            _ => {
                let name = tag.map(|tag| tag.text);
                let id = records.push(Record {
                    name,
                    tagged: tag.is_some(),
                    is_union,
                    ..Record::default()
                });
                if let Some(tag) = tag {
                    self.tags.bind(tag.text, Tag::Record(id), tag.pos);
                }
                Ok(id)
            }
        }
    }

    /// One declaration within the braces.
    fn members(&mut self, members: &mut Vec<Member>) -> Result<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if self.eat_keyword(Keyword::StaticAssert) {
            return self.static_assert();
        }
        let specifiers = self.specifiers(Attributes::default())?;
        if self.eat(Kind::Semicolon) {
            if let (Type::Record(id), Spelling::Plain) = (specifiers.ty.ty, specifiers.spelling)
                && !self.check.unit.types.records[id].tagged
            {
                let (attributes, pos) = (specifiers.attributes, specifiers.pos);
                members.push(Member { name: None, ty: specifiers.ty, attributes, pos });
            }
            return Ok(());
        }
        loop {
            let declarator = (!self.is(Kind::Colon))
                .then(|| self.declarator(&specifiers, Naming::Required))
                .transpose()?;
            let Some(declarator) = declarator.filter(|_| !self.is(Kind::Colon)) else {
                return Err(self.check.error(self.pos(), "OpenCL C has no bit-fields"));
            };
            let (ty, pos) = (declarator.ty, declarator.pos);
            let problem = match ty.ty {
                _ if declarator.params.is_some() => Some("a member cannot be a function"),
                _ if specifiers.storage.is_some() => Some("a member cannot have a storage class"),
                _ if ty.space.is_some() => Some("a member cannot have an address space"),
                _ if ty.ty.is_opaque() => {
                    Some("a member cannot be an image, a sampler or an event")
                }
                Type::Array(_) if self.ahead(1).kind == Kind::CloseBrace => None,
                _ => self.check.require_complete(ty.ty, pos).map(|()| None)?,
            };
            if let Some(problem) = problem {
                return Err(self.check.error(pos, problem));
            }
            members.push(Member {
                name: declarator.name,
                ty,
                attributes: declarator.attributes,
                pos,
            });
            if !self.eat(Kind::Comma) {
                // Compilers let the last member go without its semicolon.
                return if self.is(Kind::CloseBrace) { Ok(()) } else { self.end_statement() };
            }
        }
    }

    fn index_members(&mut self, record: &mut Record, members: &[Member]) {
        for (index, member) in members.iter().enumerate() {
            let mut names: Vec<Symbol> = member.name.into_iter().collect();
            if let (None, Type::Record(inner)) = (member.name, member.ty.ty) {
                names.extend(self.check.unit.types.records[inner].members.keys());
            }
            let repeated =
                names.into_iter().filter(|&name| record.members.insert(name, index).is_some());
            if let Some(name) = repeated.min_by_key(|&name| self.check.name(name)) {
                self.check.name_error(member.pos, "there is already a member {}", name);
            }
        }
    }
}

fn lay_out(
    record: &mut Record,
    members: &[Member],
    attributes: &Attributes,
    packing: Option<u32>,
    types: &Types,
) {
    let (mut size, mut align, mut leaves) = (0_u64, attributes.aligned.unwrap_or(1), 0_u64);
    for member in members {
        let natural =
            if attributes.packed || member.attributes.packed { 1 } else { types.align(member.ty) };
        let wanted =
            natural.max(member.attributes.aligned.unwrap_or(1)).min(packing.unwrap_or(u32::MAX));
        let offset = if record.is_union { 0 } else { size.next_multiple_of(wanted.into()) };
        let layout = types.layout(member.ty.ty);
        size = size.max(offset + layout.size).min(2 * limits::TYPE_BYTES);
        align = align.max(wanted);
        leaves = leaves.saturating_add(layout.leaves);
        record.fields.push(Field { name: member.name, ty: member.ty, offset });
    }
    size = size.next_multiple_of(align.into());
    let layouts = || record.fields.iter().map(|field| types.layout(field.ty.ty));
    let first = layouts().next().map(|layout| layout.unit);
    let shared =
        first.filter(|&unit| layouts().all(|layout| layout.unit == unit) && unit.bytes() <= align);
    let unit = shared.unwrap_or(ir::Type::int(8 * align.min(8)));
    if record.is_union {
        let is_dense = |field: &Field| {
            let mut ty = field.ty.ty;
            while let Type::Array(id) = ty {
                ty = types[id].element;
            }
            types.size(field.ty.ty) == size && !matches!(ty, Type::Record(_) | Type::Vector(_, 3))
        };
        record.covering = record.fields.iter().position(is_dense);
        let covering = record.covering.map(|field| types.layout(record.fields[field].ty.ty).leaves);
        leaves = covering.unwrap_or(size / u64::from(unit.bytes()));
    }
    record.holds_union =
        record.is_union || record.fields.iter().any(|field| types.holds_union(field.ty.ty));
    record.layout = Some(Layout { size, align, leaves, unit });
}
