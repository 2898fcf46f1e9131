//! What a module says about its ids: decorations, names and debug information.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{
    BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType,
    Op, OpenclDebuginfo100Op as Debug,
};

use crate::binary::{Instruction, Operands};
use crate::{Checked, Id, limits, require};

/// The decorations that have an effect. Others are hints.
#[derive(Clone, Default)]
pub struct Decorations {
    pub built_in: Option<BuiltIn>,
    pub spec_id: Option<u32>,
    pub linkage: Option<(Rc<str>, LinkageType)>,
    pub alignment: Option<u32>,
    /// A constant that holds the alignment.
    pub alignment_id: Option<Id>,
    pub rounding: Option<FPRoundingMode>,
    pub saturated: bool,
    pub packed: bool,
    pub by_value: bool,
    pub constant: bool,
    pub restrict: bool,
    pub volatile: bool,
    pub relaxed: bool,
    /// It has one that is unknown, or that changes how a function computes.
    pub is_unsupported: bool,
}

impl Decorations {
    fn read(operands: Operands) -> Checked<Self> {
        let mut this = Self::default();
        let Some(decoration) = Decoration::from_u32(operands.word(0)?) else {
            return Ok(Self { is_unsupported: true, ..this });
        };
        match decoration {
            Decoration::FunctionRoundingModeINTEL
            | Decoration::FunctionDenormModeINTEL
            | Decoration::FunctionFloatingPointModeINTEL
            | Decoration::VectorComputeFunctionINTEL
            | Decoration::FPMaxErrorDecorationINTEL => this.is_unsupported = true,
            Decoration::BuiltIn => this.built_in = Some(operands.named(1, BuiltIn::from_u32)?),
            Decoration::SpecId => this.spec_id = Some(operands.word(1)?),
            Decoration::LinkageAttributes => {
                let (name, rest) = operands.string(1)?;
                // The LLVM translator leaks its own number for "internal", on the functions
                // that it adds to convert a scope or an order that is no constant.
                const INTERNAL: u32 = 0x7fff_fffe;
                if rest.word(0)? != INTERNAL {
                    this.linkage = Some((name.into(), rest.named(0, LinkageType::from_u32)?));
                }
            }
            Decoration::Alignment => this.alignment = Some(operands.word(1)?),
            Decoration::AlignmentId => this.alignment_id = Some(operands.word(1)?),
            Decoration::FPRoundingMode => {
                this.rounding = Some(operands.named(1, FPRoundingMode::from_u32)?);
            }
            Decoration::SaturatedConversion => this.saturated = true,
            Decoration::CPacked => this.packed = true,
            Decoration::Constant | Decoration::NonWritable => this.constant = true,
            Decoration::Restrict => this.restrict = true,
            Decoration::Volatile => this.volatile = true,
            Decoration::FPFastMathMode => {
                this.relaxed = operands.word(1)? & FPFastMathMode::FAST.bits() != 0;
            }
            Decoration::FuncParamAttr => {
                match operands.named(1, FunctionParameterAttribute::from_u32)? {
                    FunctionParameterAttribute::ByVal => this.by_value = true,
                    FunctionParameterAttribute::NoAlias => this.restrict = true,
                    FunctionParameterAttribute::NoWrite => this.constant = true,
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(this)
    }

    fn add(&mut self, other: Self) {
        *self = Self {
            built_in: other.built_in.or(self.built_in),
            spec_id: other.spec_id.or(self.spec_id),
            linkage: other.linkage.or(self.linkage.take()),
            alignment: other.alignment.or(self.alignment),
            alignment_id: other.alignment_id.or(self.alignment_id),
            rounding: other.rounding.or(self.rounding),
            saturated: other.saturated || self.saturated,
            packed: other.packed || self.packed,
            by_value: other.by_value || self.by_value,
            constant: other.constant || self.constant,
            restrict: other.restrict || self.restrict,
            volatile: other.volatile || self.volatile,
            relaxed: other.relaxed || self.relaxed,
            is_unsupported: other.is_unsupported || self.is_unsupported,
        };
    }

    /// The name under which another unit defines it.
    pub fn import(&self) -> Option<&str> {
        self.linkage.as_ref().filter(|(_, kind)| *kind == LinkageType::Import).map(|it| &*it.0)
    }

    /// The name by which other units may use it.
    pub fn export(&self) -> Option<&str> {
        self.linkage.as_ref().filter(|(_, kind)| *kind != LinkageType::Import).map(|it| &*it.0)
    }
}

/// A place in the source: an `OpString` with the file's name, a line and a column.
pub type Line = (Id, u32, u32);

/// A variable of the source.
#[derive(Clone, Copy)]
pub struct SourceVariable {
    /// An `OpString`.
    pub name: Id,
    pub line: Option<Line>,
}

#[derive(Default)]
pub struct Notes {
    decorations: FxHashMap<Id, Decorations>,
    none: Decorations,
    names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The text of source files, by the `OpString` of their names.
    pub sources: FxHashMap<Id, String>,
    /// Whether its generator or its language suggests atomics of OpenCL C 1.x.
    pub may_have_old_atomics: bool,
    /// The file that an `OpSourceContinued` adds to.
    last_source: Option<Id>,
    /// The file of each `DebugSource`.
    debug_sources: FxHashMap<Id, Id>,
    /// The `OpFunction` of each `DebugFunction`.
    debug_functions: FxHashMap<Id, Id>,
    /// By their `DebugLocalVariable`, or for a global one by its `OpVariable`.
    pub variables: FxHashMap<Id, SourceVariable>,
    /// The `OpString`s that name parameters, by function and index.
    pub params: FxHashMap<(Id, u32), Id>,
}

impl Notes {
    pub fn of(&self, id: Id) -> &Decorations {
        self.decorations.get(&id).unwrap_or(&self.none)
    }

    /// Fails if the id has a decoration that may not be ignored.
    pub fn check(&self, id: Id) -> Checked {
        require!(!self.of(id).is_unsupported, "it has a decoration that is not supported");
        Ok(())
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(|name| shortened(name)).filter(|name| !name.is_empty())
    }

    /// An `OpString` that is a name.
    pub fn string(&self, id: Id) -> Option<&str> {
        self.strings.get(&id).map(|name| shortened(name)).filter(|name| !name.is_empty())
    }

    /// Takes an instruction of the debug or the annotation section.
    pub fn read(&mut self, Instruction { op, operands, .. }: Instruction) -> Checked {
        match op {
            Op::String => self.strings.extend([(operands.word(0)?, operands.string(1)?.0)]),
            Op::Name => self.names.extend([(operands.word(0)?, operands.string(1)?.0)]),
            Op::Source => {
                if let [language, version, ..] = *operands.0 {
                    let is_opencl_c = language == spirv::SourceLanguage::OpenCL_C as u32;
                    self.may_have_old_atomics |= is_opencl_c && version < 200_000;
                }
                self.last_source = operands.0.get(2).copied().filter(|_| operands.0.len() > 3);
                if let Some(file) = self.last_source {
                    self.sources.insert(file, operands.string(3)?.0);
                }
            }
            Op::SourceContinued => {
                let text = self.last_source.and_then(|file| self.sources.get_mut(&file));
                text.ok_or("no source text precedes it")?.push_str(&operands.string(0)?.0);
            }
            Op::Decorate | Op::DecorateId => {
                let added = Decorations::read(operands.from(1))?;
                self.decorations.entry(operands.word(0)?).or_default().add(added);
            }
            Op::GroupDecorate => {
                let group = self.of(operands.word(0)?).clone();
                for &target in operands.from(1).0 {
                    self.decorations.entry(target).or_default().add(group.clone());
                }
            }
            _ => require!(!operands.0.is_empty(), "it has too few operands"),
        }
        Ok(())
    }

    /// Takes an instruction of `OpenCL.DebugInfo.100`. What is not understood is left out.
    pub fn read_debug(&mut self, id: Id, instruction: u32, operands: Operands) {
        let variable = |name: Id, source: &Id, line: u32, column: u32| SourceVariable {
            name,
            line: self.debug_sources.get(source).map(|&file| (file, line, column)),
        };
        match (Debug::from_u32(instruction), operands.0) {
            (Some(Debug::DebugSource), &[file, ..]) => self.debug_sources.extend([(id, file)]),
            (Some(Debug::DebugFunction), &[_, _, _, _, _, _, _, _, _, function, ..]) => {
                self.debug_functions.insert(id, function);
            }
            (Some(Debug::DebugGlobalVariable), &[name, _, source, line, column, _, _, var, ..]) => {
                self.variables.insert(var, variable(name, &source, line, column));
            }
            (Some(Debug::DebugLocalVariable), &[name, _, source, line, column, parent, ..]) => {
                self.variables.insert(id, variable(name, &source, line, column));
                if let (Some(&function), Some(number @ 1..)) =
                    (self.debug_functions.get(&parent), operands.0.get(7))
                {
                    self.params.insert((function, number - 1), name);
                }
            }
            _ => {}
        }
    }
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(limits::NAME_BYTES)]
}
