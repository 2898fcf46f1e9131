//! What is known of a module while it is translated, and the order of the work.

use std::fmt::Write;
use std::rc::Rc;

use heddle_front::Linkage;
use heddle_ir::{EntityRef, FuncId, GlobalId, Loc, Module, Position, SourceFile, verify};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, LinkageType, Op};

use crate::binary::{Binary, Instruction};
use crate::body::{Body, Convention};
use crate::constants::Constant;
use crate::declarations::{Function, Set};
use crate::kernels::EntryPoint;
use crate::library::Library;
use crate::notes::{Line, Notes};
use crate::salvage::{Failures, Gaps};
use crate::types::{Leaves, Type};
use crate::{Checked, Error, Id, Request, Translated, limits, require};

pub struct Unit<'a> {
    pub request: Request<'a>,
    pub module: Module,
    all: &'a [Instruction<'a>],
    pub library: Library<'a>,
    pub notes: Notes,
    pub gaps: Gaps,
    /// The names of the kernels and exports that cannot run, and why.
    pub left_out: Vec<(String, Error)>,
    has_entry_points: bool,
    pub sets: FxHashMap<Id, Set>,
    pub types: FxHashMap<Id, Rc<Type>>,
    /// Of every pointer type, wherever it is declared.
    pub pointees: FxHashMap<Id, Id>,
    pub constants: FxHashMap<Id, Rc<Constant>>,
    pub variables: Vec<(Id, GlobalId)>,
    /// With the types of their addresses.
    pub built_ins: FxHashMap<Id, (BuiltIn, Rc<Type>)>,
    pub functions: FxHashMap<Id, Function<'a>>,
    pub function_order: Vec<Id>,
    pub entry_points: Vec<EntryPoint<'a>>,
    /// The execution modes of each function.
    pub modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    pub has_memory_model: bool,
    /// Generic pointers carry [tags](heddle_ir::abi::generic).
    pub tags: bool,
    pub data_bytes: u64,
    pub warnings: Vec<String>,
    link_once: Vec<String>,
    /// The functions to translate, in the order of their `FuncId`s.
    wanted: Vec<(Id, Convention)>,
    numbers: FxHashMap<(Id, Convention), FuncId>,
    /// The instruction that each `Loc` stands for.
    origins: Vec<Instruction<'a>>,
    /// By the `OpString` of the name. The module itself has none.
    files: FxHashMap<Option<Id>, u32>,
    defined: FxHashSet<Id>,
    bound: Id,
    work: u64,
}

pub fn translate(binary: &Binary, request: Request) -> Result<Translated, Error> {
    let instructions: Vec<Instruction> = binary.instructions().collect();
    let mut failures = Failures::default();
    // A second round starts afresh, so that nothing remains of the functions that have failed.
    loop {
        let mut unit = Unit::new(&instructions, binary, request);
        let known = failures.len();
        unit.translate(&mut failures).map_err(|error| unit.gaps.explain(error))?;
        if failures.len() == known {
            return unit.finish();
        }
        unit.spread_to_callers(&mut failures);
    }
}

/// What reports quote of a module without line information: a line for each instruction.
fn listing(instructions: &[Instruction]) -> String {
    let mut text = String::new();
    for inst in instructions {
        writeln!(text, "Op{:?}", inst.op).expect("a string takes any text");
    }
    text
}

impl<'a> Unit<'a> {
    /// Leaves out the functions that are known to have failed, and adds those that do so now.
    fn translate(&mut self, failures: &mut Failures) -> Result<(), Error> {
        self.declare_all(self.all)?;
        self.describe_variables();
        self.add_kernels(failures)?;
        let has_kernels = !self.module.kernels.is_empty();
        if self.request.linkage == Linkage::Separate {
            for id in self.function_order.clone() {
                let Some(name) = self.notes.of(id).export() else { continue };
                match failures.get(&id) {
                    None => _ = self.func_id(id, Convention::Call),
                    Some(error) => self.left_out.push((name.into(), error.clone())),
                }
            }
        }
        // A module builds only if it has something left: a kernel, or else a function for others.
        let is_useless = !has_kernels && (self.has_entry_points || self.wanted.is_empty());
        if let Some((_, error)) = self.left_out.first().filter(|_| is_useless) {
            return Err(error.clone());
        }
        while let Some(&(id, convention)) = self.wanted.get(self.module.functions.len()) {
            let function = self.functions[&id].clone();
            let func = match Body::translate(self, &function, convention) {
                Ok(func) => func,
                Err(error) if self.work > limits::WORK => return Err(error),
                Err(error) => {
                    failures.insert(id, error);
                    heddle_ir::Function::new("", &[], &[])
                }
            };
            self.module.functions.push(func);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Translated, Error> {
        let annotations = self.request.options.annotations;
        std::mem::take(&mut self.library).add_to(&mut self.module, annotations)?;
        verify::module(&self.module).map_err(|error| self.explain(error))?;
        for (name, error) in self.left_out {
            self.warnings.push(format!("'{name}' is left out: {}", self.gaps.explain(error)));
        }
        Ok(Translated { module: self.module, link_once: self.link_once, warnings: self.warnings })
    }

    fn new(instructions: &'a [Instruction<'a>], binary: &Binary, request: Request<'a>) -> Self {
        let (mut notes, mut gaps) = (Notes::default(), Gaps::default());
        notes.may_have_old_atomics = binary.is_from_llvm_translator();
        for code in binary.unknown_opcodes() {
            gaps.add(format!("opcode {code}"));
        }
        let asks_space = |inst: &Instruction| {
            matches!(inst.op, Op::GenericCastToPtrExplicit | Op::GenericPtrMemSemantics)
        };
        let pointees = instructions.iter().filter_map(|inst| match (inst.op, inst.operands.0) {
            (Op::TypePointer, &[id, _, pointee]) => Some((id, pointee)),
            _ => None,
        });
        Self {
            request,
            all: instructions,
            module: Module::default(),
            library: Library::default(),
            notes,
            gaps,
            left_out: Vec::new(),
            has_entry_points: instructions.iter().any(|inst| inst.op == Op::EntryPoint),
            sets: FxHashMap::default(),
            types: FxHashMap::default(),
            pointees: pointees.collect(),
            constants: FxHashMap::default(),
            variables: Vec::new(),
            built_ins: FxHashMap::default(),
            functions: FxHashMap::default(),
            function_order: Vec::new(),
            entry_points: Vec::new(),
            modes: FxHashMap::default(),
            has_memory_model: false,
            // Another unit may ask.
            tags: request.linkage == Linkage::Separate || instructions.iter().any(asks_space),
            data_bytes: 0,
            warnings: Vec::new(),
            link_once: Vec::new(),
            wanted: Vec::new(),
            numbers: FxHashMap::default(),
            origins: Vec::new(),
            files: FxHashMap::default(),
            defined: FxHashSet::default(),
            bound: binary.bound(),
            work: 0,
        }
    }

    /// Checks an id that is being defined.
    pub fn new_id(&mut self, id: Id) -> Checked<Id> {
        self.check_bound(id)?;
        require!(self.defined.insert(id), "%{id} is defined twice");
        Ok(id)
    }

    pub fn check_bound(&self, id: Id) -> Checked {
        require!(id != 0 && id < self.bound, "%{id} is outside the module's bound");
        Ok(())
    }

    /// Whether the id stands for something outside functions, or for a parameter.
    pub fn declares(&self, id: Id) -> bool {
        self.defined.contains(&id)
    }

    pub fn spend(&mut self, work: u64) -> Checked {
        self.work = self.work.saturating_add(work);
        require!(self.work <= limits::WORK, "the module has over {} operations", limits::WORK);
        Ok(())
    }

    pub fn leaves(&mut self, ty: &Type) -> Checked<Leaves> {
        let leaves = ty.list_leaves()?;
        self.spend(ty.parts).map(|()| leaves)
    }

    /// Has the function translated, now or later.
    pub fn func_id(&mut self, id: Id, convention: Convention) -> FuncId {
        *self.numbers.entry((id, convention)).or_insert_with(|| {
            self.wanted.push((id, convention));
            FuncId::new(self.wanted.len() - 1)
        })
    }

    /// The LLVM translator also exports a copy of its helpers from each module that uses them.
    pub fn note_link_once(&mut self, id: Id) {
        if let Some((name, kind)) = &self.notes.of(id).linkage
            && (*kind == LinkageType::LinkOnceODR || name.starts_with("spirv.llvm_"))
        {
            self.link_once.push(name.to_string());
        }
    }

    /// A new place for an instruction: its line of source, or else its number in the module.
    pub fn loc(&mut self, inst: Instruction<'a>, line: Option<Line>) -> Loc {
        let position = line.and_then(|line| self.position(line));
        let position = position.unwrap_or_else(|| Position {
            file: self.file(None),
            line: inst.number,
            column: 1,
        });
        self.module.positions.push(position);
        self.origins.push(inst);
        Loc(self.origins.len() as u32 - 1)
    }

    pub fn move_loc(&mut self, loc: Loc, line: Line) {
        if let Some(position) = self.position(line) {
            self.module.positions[loc.0 as usize] = position;
        }
    }

    fn position(&mut self, (file, line, column): Line) -> Option<Position> {
        let known = line > 0 && self.notes.strings.contains_key(&file);
        known.then(|| Position { file: self.file(Some(file)), line, column: column.max(1) })
    }

    fn file(&mut self, name: Option<Id>) -> u32 {
        *self.files.entry(name).or_insert_with(|| {
            self.module.files.push(match name {
                Some(name) => SourceFile {
                    name: self.notes.strings[&name].clone(),
                    text: self.notes.sources.get(&name).map_or("", String::as_str).into(),
                },
                None => {
                    SourceFile { name: self.request.name.into(), text: listing(self.all).into() }
                }
            });
            self.module.files.len() as u32 - 1
        })
    }

    /// Only the verifier sees recursion, and a use that its definition does not dominate.
    fn explain(&self, error: verify::Error) -> Error {
        let problem = error.message.lines().next().unwrap_or_default();
        match self.origins.get(error.loc.0 as usize) {
            Some(inst) => inst.error(problem),
            None => Error(format!("OpFunction: {problem}")),
        }
    }
}
