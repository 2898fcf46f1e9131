//! The source's types as entries of DWARF.

use std::sync::Arc;

use gimli::constants::*;
use gimli::write::{AttributeValue as Attribute, Unit, UnitEntryId};
use heddle_ir::debug::{Encoding, Member, SourceType, TypeId, Types};
use heddle_opt::limits::with_stack;
use rustc_hash::FxHashMap;

/// The entries that are written so far. Each unit of a program has a table of types of its own.
#[derive(Default)]
pub struct TypeEntries {
    entries: FxHashMap<(*const Types, TypeId), UnitEntryId>,
}

pub fn set_name(unit: &mut Unit, entry: UnitEntryId, name: &str) {
    unit.get_mut(entry).set(DW_AT_name, Attribute::String(name.into()));
}

impl TypeEntries {
    /// Gives an entry its type. `void` is the lack of one.
    pub fn set_type(
        &mut self,
        unit: &mut Unit,
        entry: UnitEntryId,
        types: &Arc<Types>,
        id: TypeId,
    ) {
        if let Some(ty) = with_stack(|| self.entry(unit, types, id)) {
            unit.get_mut(entry).set(DW_AT_type, Attribute::UnitRef(ty));
        }
    }

    fn entry(&mut self, unit: &mut Unit, types: &Arc<Types>, id: TypeId) -> Option<UnitEntryId> {
        let key = (Arc::as_ptr(types), id);
        if let Some(&known) = self.entries.get(&key) {
            return Some(known);
        }
        let tag = match types[id] {
            SourceType::Void => return None,
            SourceType::Number { .. } => DW_TAG_base_type,
            SourceType::Pointer(_) => DW_TAG_pointer_type,
            SourceType::Array { .. } => DW_TAG_array_type,
            SourceType::Record { is_union: true, .. } => DW_TAG_union_type,
            SourceType::Record { .. } => DW_TAG_structure_type,
        };
        let entry = unit.add(unit.root(), tag);
        self.entries.insert(key, entry);
        match &types[id] {
            SourceType::Void => {}
            SourceType::Number { name, encoding, bytes } => {
                set_name(unit, entry, name);
                unit.get_mut(entry)
                    .set(DW_AT_encoding, Attribute::Encoding(encoding_of(*encoding)));
                unit.get_mut(entry).set(DW_AT_byte_size, Attribute::Data1(*bytes));
            }
            &SourceType::Pointer(pointee) => self.set_type(unit, entry, types, pointee),
            &SourceType::Array { element, length } => {
                self.set_type(unit, entry, types, element);
                let range = unit.add(entry, DW_TAG_subrange_type);
                if let Some(length) = length {
                    unit.get_mut(range).set(DW_AT_count, Attribute::Udata(length));
                }
            }
            SourceType::Record { name, bytes, members, .. } => {
                name.iter().for_each(|name| set_name(unit, entry, name));
                match *bytes {
                    Some(bytes) => {
                        unit.get_mut(entry).set(DW_AT_byte_size, Attribute::Udata(bytes))
                    }
                    None => unit.get_mut(entry).set(DW_AT_declaration, Attribute::FlagPresent),
                }
                for Member { name, ty, offset } in members {
                    let member = unit.add(entry, DW_TAG_member);
                    name.iter().for_each(|name| set_name(unit, member, name));
                    self.set_type(unit, member, types, *ty);
                    unit.get_mut(member).set(DW_AT_data_member_location, Attribute::Udata(*offset));
                }
            }
        }
        Some(entry)
    }
}

fn encoding_of(encoding: Encoding) -> DwAte {
    match encoding {
        Encoding::Boolean => DW_ATE_boolean,
        Encoding::Signed => DW_ATE_signed,
        Encoding::Unsigned => DW_ATE_unsigned,
        Encoding::Float => DW_ATE_float,
    }
}

/// `ulong[3]`, and its table.
pub fn ids() -> (Arc<Types>, TypeId) {
    let mut types = Types::new();
    let element = types.push(SourceType::Number {
        name: "ulong".into(),
        encoding: Encoding::Unsigned,
        bytes: 8,
    });
    let array = types.push(SourceType::Array { element, length: Some(3) });
    (Arc::new(types), array)
}
