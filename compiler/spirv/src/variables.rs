//! Variables outside functions. Each is also a constant: its address.

use std::rc::Rc;

use heddle_ir::{Global, GlobalId, Space};

use crate::binary::Instruction;
use crate::constants::{Constant, Contents, Leaf};
use crate::types::{Kind, Type};
use crate::unit::Unit;
use crate::{Checked, Id, limits, require};

impl<'a> Unit<'a> {
    /// That of a variable: its type's, unless it asks for more.
    pub fn alignment(&self, id: Id, ty: &Type) -> Checked<u32> {
        let notes = self.notes.of(id);
        let asked = match notes.alignment_id {
            Some(constant) => self.integer(constant)?,
            None => notes.alignment.unwrap_or(1).into(),
        };
        require!(asked.is_power_of_two(), "{asked} is no alignment");
        require!(asked <= limits::ALIGNMENT.into(), "an alignment is over {}", limits::ALIGNMENT);
        Ok(ty.align.max(asked as u32))
    }

    pub fn declare_variable(&mut self, inst: Instruction<'a>) -> Checked {
        let operands = inst.operands;
        let (pointer, id) = (self.ty(operands.word(0)?)?, self.new_id(operands.word(1)?)?);
        let Kind::Pointer(space, _) = pointer.kind else { return Err("it needs a pointer".into()) };
        self.notes.check(id)?;
        let notes = self.notes.of(id).clone();
        if let Some(built_in) = notes.built_in {
            self.built_ins.insert(id, (built_in, pointer));
            return Ok(());
        }
        let input = operands.word(2)? == spirv::StorageClass::Input as u32;
        require!(!input, "only a built-in variable may be an Input");
        let space = match space {
            // Compilers put their tables there.
            Space::Private if notes.constant => Space::Constant,
            Space::Private | Space::Generic => return Err("it has a bad storage class".into()),
            _ => space,
        };
        let (ty, initial) = (self.pointee(&pointer)?, operands.0.get(3).copied());
        let mut global = Global {
            name: match &notes.linkage {
                Some((name, _)) => name.to_string(),
                None => self.variable_name(id),
            },
            exported: notes.export().is_some(),
            defined: notes.import().is_none(),
            ..self.blank_global(inst, space, &ty, self.alignment(id, &ty)?)?
        };
        if let Some(initial) = initial {
            self.initialize(&mut global, initial)?;
        }
        let target = self.module.globals.push(global);
        self.variables.push((id, target));
        self.note_link_once(id);
        let contents = Contents::All(Leaf::Address { target, offset: 0, tag: 0 });
        self.constants.insert(id, Rc::new(Constant { ty: pointer, contents }));
        Ok(())
    }

    /// Clang puts a function's name and a dot before that of a variable in it.
    fn variable_name(&self, id: Id) -> String {
        let mut words = self.notes.name(id).unwrap_or_default().rsplit('.');
        let word = words.find(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
        word.map_or_else(|| format!("%{id}"), str::to_owned)
    }

    fn blank_global(
        &mut self,
        inst: Instruction<'a>,
        space: Space,
        ty: &Type,
        align: u32,
    ) -> Checked<Global> {
        let size = ty.size;
        require!(size <= limits::VARIABLE_BYTES, "its size is over {}", limits::VARIABLE_BYTES);
        self.data_bytes += size;
        let limit = limits::DATA_BYTES;
        require!(self.data_bytes <= limit, "the variables take over {limit} bytes");
        Ok(Global {
            name: "literal".into(),
            space,
            size,
            align,
            init: Vec::new(),
            relocations: Vec::new(),
            defined: true,
            exported: false,
            loc: self.loc(inst, None),
        })
    }

    fn initialize(&mut self, global: &mut Global, initial: Id) -> Checked {
        let constant = self.constant(initial)?;
        require!(constant.ty.size == global.size, "its initializer has the wrong type");
        require!(global.space != Space::Local || constant.is_blank(), "local memory has no value");
        self.write(global, 0, &constant)
    }

    /// A new variable in constant memory that holds a constant.
    pub fn literal(
        &mut self,
        inst: Instruction<'a>,
        constant: Id,
        align: u32,
    ) -> Checked<GlobalId> {
        let mut global =
            self.blank_global(inst, Space::Constant, &self.constant(constant)?.ty, align)?;
        self.initialize(&mut global, constant)?;
        Ok(self.module.globals.push(global))
    }

    /// Gives variables the names and places that the debug information has.
    pub fn describe_variables(&mut self) {
        for (id, global) in std::mem::take(&mut self.variables) {
            let Some(&source) = self.notes.variables.get(&id) else { continue };
            if let (Some(name), None) = (self.notes.string(source.name), &self.notes.of(id).linkage)
            {
                self.module.globals[global].name = name.into();
            }
            if let Some(line) = source.line {
                self.move_loc(self.module.globals[global].loc, line);
            }
        }
    }
}
