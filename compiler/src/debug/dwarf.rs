//! Writes DWARF: a table of lines, the functions, and for steppable code its scopes and variables.
//!
//! In steppable code, all instructions from one stop to the next count as that stop's, whatever
//! the optimizer has moved there. Steps then follow the statements. No call frame information is
//! written, since debuggers follow frame pointers without it.

use std::ops::Range;
use std::sync::Arc;

use gimli::constants::*;
use gimli::write::{
    self, Address, AttributeValue as Attribute, DwarfUnit, EndianVec, Expression, FileId,
    LineProgram, LineString, RangeList, Sections, Unit, UnitEntryId,
};
use gimli::{AArch64, Encoding, Format, LineEncoding, LittleEndian, X86_64};
use heddle_back::Symbol;
use heddle_ir::Position;
use heddle_ir::debug::{TypeId, Types};
use heddle_target::{InstructionSet, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Loaded;
use super::steppable::{ID_BYTES, IDS, Steppable, Variable};
use super::types::{self, TypeEntries, set_name};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// From this offset on, the code is at this position.
struct Row {
    offset: usize,
    position: Option<Position>,
    starts_line: bool,
}

struct Writer<'a> {
    code: Loaded<'a>,
    unit: &'a mut Unit,
    /// One for each of the module's.
    files: Vec<FileId>,
    types: TypeEntries,
    inlined: FxHashMap<String, UnitEntryId>,
    id_type: (Arc<Types>, TypeId),
}

/// Each with its name.
pub fn sections(code: Loaded) -> write::Result<Vec<(&'static str, Vec<u8>)>> {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let mut writer = Writer::new(code, &mut dwarf.unit);
    for (index, function) in code.places.functions.iter().enumerate() {
        // The entry comes first.
        match code.steppable {
            Some(steppable) if index == 0 => writer.steppable_kernel(function, steppable),
            // A debugger steps over a function without lines, as it should over the library's.
            Some(_) => {}
            None => writer.plain_function(function),
        }
    }

    let (mut sections, mut named) = (Sections::new(EndianVec::new(LittleEndian)), Vec::new());
    dwarf.write(&mut sections)?;
    sections.for_each_mut(|id, section| -> write::Result<()> {
        named.push((id.name(), section.take()));
        Ok(())
    })?;
    named.retain(|(_, bytes)| !bytes.is_empty());
    Ok(named)
}

impl<'a> Writer<'a> {
    fn new(code: Loaded<'a>, unit: &'a mut Unit) -> Self {
        let string = |text: &str| LineString::String(text.replace('\0', " ").into());
        let paths: Vec<String> = code.paths.iter().map(|it| it.to_string_lossy().into()).collect();
        let main = paths.first().map_or("program.cl", |path| path);
        let lines = &mut unit.line_program;
        *lines = LineProgram::new(
            ENCODING,
            LineEncoding::default(),
            string("/"),
            None,
            string(main),
            None,
        );
        let folder = lines.default_directory();
        let files = paths.iter().map(|path| lines.add_file(string(path), folder, None)).collect();

        let root = unit.root();
        set_name(unit, root, main);
        unit.get_mut(root).set(DW_AT_producer, Attribute::String("Heddle".into()));
        // gdb's mode for OpenCL C needs types that only it knows, and C's does all that matters.
        unit.get_mut(root).set(DW_AT_language, Attribute::Language(DW_LANG_C99));
        // Ranges count from here.
        unit.get_mut(root).set(DW_AT_low_pc, Attribute::Address(Address::Constant(0)));
        let mut writer = Self {
            code,
            unit,
            files,
            types: TypeEntries::default(),
            inlined: FxHashMap::default(),
            id_type: types::ids(),
        };
        let functions = code.places.functions.iter().map(|function| function.offsets.clone());
        writer.set_ranges(root, &Vec::from_iter(functions));
        writer
    }

    fn address(&self, offset: usize) -> Address {
        Address::Constant(self.code.address + offset as u64)
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: &[Range<usize>]) {
        let range = |it: &Range<usize>| write::Range::StartEnd {
            begin: self.address(it.start),
            end: self.address(it.end),
        };
        let list = RangeList(ranges.iter().map(range).collect());
        let list = self.unit.ranges.add(list);
        self.unit.get_mut(entry).set(DW_AT_ranges, Attribute::RangeListRef(list));
    }

    fn add_lines(&mut self, function: &Symbol, rows: impl Iterator<Item = Row>) {
        let start = self.address(function.offsets.start);
        let lines = &mut self.unit.line_program;
        lines.begin_sequence(Some(start));
        for Row { offset, position, starts_line } in rows {
            let Some(position) = position else { continue };
            let row = lines.row();
            row.address_offset = (offset - function.offsets.start) as u64;
            (row.file, row.line) = (self.files[position.file as usize], position.line.into());
            row.is_statement = starts_line;
            lines.generate_row();
        }
        lines.end_sequence(function.offsets.len() as u64);
    }

    fn add_function(&mut self, function: &Symbol) -> UnitEntryId {
        let (entry, start) = (
            self.unit.add(self.unit.root(), DW_TAG_subprogram),
            self.address(function.offsets.start),
        );
        set_name(self.unit, entry, &function.name);
        let attributes = self.unit.get_mut(entry);
        attributes.set(DW_AT_external, Attribute::FlagPresent);
        attributes.set(DW_AT_low_pc, Attribute::Address(start));
        attributes.set(DW_AT_high_pc, Attribute::Udata(function.offsets.len() as u64));
        entry
    }

    fn plain_function(&mut self, function: &Symbol) {
        self.add_function(function);
        let Loaded { places, module, .. } = self.code;
        let own = places.lines().filter(|(offset, _)| function.offsets.contains(offset));
        let row = |(offset, loc)| Row { offset, position: module.position(loc), starts_line: true };
        self.add_lines(function, own.map(row));
    }

    fn steppable_kernel(&mut self, function: &Symbol, steppable: &Steppable) {
        let offsets = &self.code.places.stops.offsets;
        let row = |&(offset, loc): &(usize, _)| {
            let stop = steppable.stops[&loc];
            Row { offset, position: Some(stop.position), starts_line: stop.starts_line }
        };
        // A breakpoint on the function goes to the row after this one, and none on a line goes here.
        let start = function.offsets.start;
        let prologue =
            offsets.first().map(|it| Row { offset: start, starts_line: false, ..row(it) });
        self.add_lines(function, prologue.into_iter().chain(offsets.iter().map(row)));

        // What each scope covers, and the further copies that the optimizer has made of a stop.
        let mut ranges: Vec<Vec<Range<usize>>> = vec![Vec::new(); steppable.scopes.len()];
        let (mut seen, mut copies) = (FxHashSet::default(), Vec::new());
        let ends = offsets.iter().skip(1).map(|next| next.0).chain([function.offsets.end]);
        for (&(start, loc), end) in offsets.iter().zip(ends) {
            let own = steppable.stops[&loc].scope;
            for scope in std::iter::successors(Some(own), |&it| steppable.scopes[it].parent) {
                match ranges[scope].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => ranges[scope].push(start..end),
                }
            }
            let Position { file, line, .. } = steppable.stops[&loc].position;
            if steppable.stops[&loc].starts_line && !seen.insert((own, file, line)) {
                copies.push((own, start..end));
            }
        }

        let entries = self.add_scopes(function, steppable, &ranges);
        // gdb puts a line's breakpoint at only one place in each block, and ignores a block that
        // declares nothing.
        for (scope, range) in copies {
            let block = self.unit.add(entries[scope].expect("it has code"), DW_TAG_lexical_block);
            self.set_ranges(block, &[range]);
            self.add_ids(block);
        }
    }

    /// Gives the entry of each scope that has any code.
    fn add_scopes(
        &mut self,
        function: &Symbol,
        steppable: &Steppable,
        ranges: &[Vec<Range<usize>>],
    ) -> Vec<Option<UnitEntryId>> {
        let mut entries: Vec<Option<UnitEntryId>> = Vec::new();
        for (scope, ranges) in steppable.scopes.iter().zip(ranges) {
            let entry = match scope.parent {
                None => self.add_kernel(function),
                Some(_) if ranges.is_empty() => {
                    entries.push(None);
                    continue;
                }
                Some(parent) => {
                    let tag = if scope.function.is_some() {
                        DW_TAG_inlined_subroutine
                    } else {
                        DW_TAG_lexical_block
                    };
                    let entry = self.unit.add(entries[parent].expect("it covers this one"), tag);
                    self.set_ranges(entry, ranges);
                    entry
                }
            };
            scope.variables.iter().for_each(|variable| self.add_variable(entry, variable));
            if let Some(call) = &scope.function {
                self.add_ids(entry);
                if let Some(from) = call.from {
                    let callee = Attribute::UnitRef(self.inlined_function(&call.name));
                    self.unit.get_mut(entry).set(DW_AT_abstract_origin, callee);
                    let file = Attribute::FileIndex(Some(self.files[from.file as usize]));
                    self.unit.get_mut(entry).set(DW_AT_call_file, file);
                    self.unit
                        .get_mut(entry)
                        .set(DW_AT_call_line, Attribute::Udata(from.line.into()));
                }
            }
            entries.push(Some(entry));
        }
        entries
    }

    /// The entry that all copies refer to, by which a debugger finds them.
    fn inlined_function(&mut self, name: &str) -> UnitEntryId {
        *self.inlined.entry(name.into()).or_insert_with(|| {
            let entry = self.unit.add(self.unit.root(), DW_TAG_subprogram);
            set_name(self.unit, entry, name);
            self.unit.get_mut(entry).set(DW_AT_inline, Attribute::Inline(DW_INL_inlined));
            entry
        })
    }

    fn add_kernel(&mut self, function: &Symbol) -> UnitEntryId {
        let is_arm = Target::host_baseline().instruction_set == InstructionSet::Neon;
        let mut base = Expression::new();
        base.op_breg(if is_arm { AArch64::X29 } else { X86_64::RBP }, 0);
        let entry = self.add_function(function);
        self.unit.get_mut(entry).set(DW_AT_frame_base, Attribute::Exprloc(base));
        entry
    }

    fn add_variable(&mut self, scope: UnitEntryId, variable: &Variable) {
        let tag = if variable.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
        let (entry, mut location) = (self.unit.add(scope, tag), Expression::new());
        // The last stop has left the address of the work-item's variables in the stack.
        location.op_fbreg(self.code.places.stops.cell.into());
        location.op_deref();
        location.op_plus_uconst(variable.offset);
        if variable.is_indirect {
            location.op_deref();
        }
        set_name(self.unit, entry, &variable.name);
        self.types.set_type(self.unit, entry, &variable.ty.0, variable.ty.1);
        self.unit.get_mut(entry).set(DW_AT_location, Attribute::Exprloc(location));
    }

    fn add_ids(&mut self, scope: UnitEntryId) {
        for (offset, (name, _)) in (0..).step_by(ID_BYTES as usize).zip(IDS) {
            let (name, ty) = (name.into(), self.id_type.clone());
            self.add_variable(
                scope,
                &Variable { name, ty, is_parameter: false, offset, is_indirect: false },
            );
        }
    }
}
