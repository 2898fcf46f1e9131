//! Compiling, linking and building.

use std::sync::Arc;

use heddle_front::{self as front, Diagnostic, Linkage, Log, Options, Severity, Source};
use heddle_ir::{Module, Space};

use crate::Kernel;
use crate::binary::{self, BinaryError};
use crate::kernel::Executable;
use crate::link::{self, LinkError};
use crate::spirv::{self, Specialization};

#[derive(Clone, Debug, thiserror::Error)]
pub enum BuildError {
    #[error("error: {0}\n")]
    Options(#[from] front::OptionError),
    #[error("{0}")]
    Failed(Log),
    /// From whoever loads the program.
    #[error("error: there is not enough memory for the program's variables\n")]
    OutOfMemory,
}

impl BuildError {
    fn message(message: impl ToString) -> Self {
        let message = message.to_string();
        let diagnostics = vec![Diagnostic { severity: Severity::Error, message, place: None }];
        Self::Failed(Log { diagnostics })
    }
}

impl From<front::Failure> for BuildError {
    fn from(failure: front::Failure) -> Self {
        Self::Failed(failure.log)
    }
}

impl From<LinkError> for BuildError {
    fn from(error: LinkError) -> Self {
        Self::message(error)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// Whether a build keeps what only check mode and the verifier read. A kernel that has assertions
/// of its own can then only be launched in check mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Annotations {
    Keep,
    Drop,
}

/// What a unit of a program is made from.
pub enum UnitSource<'a> {
    OpenClC {
        source: Source<'a>,
        headers: &'a [Source<'a>],
    },
    /// It takes no options.
    Ir(&'a str),
    Spirv(SpirvInput),
}

impl<'a> From<Source<'a>> for UnitSource<'a> {
    fn from(source: Source<'a>) -> Self {
        Self::OpenClC { source, headers: &[] }
    }
}

/// All that it takes to compile a unit again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recipe {
    Preprocessed { text: String, options: String, linkage: Linkage },
    Ir { text: String },
    Spirv { input: SpirvInput, options: String, linkage: Linkage },
}

/// A SPIR-V module, with the values of its specialization constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpirvInput {
    /// What reports call it where it has no line information.
    pub name: String,
    pub bytes: Arc<[u8]>,
    pub specialization: Specialization,
}

pub(crate) struct Unit {
    pub recipe: Recipe,
    pub keeps_annotations: bool,
    module: Arc<Module>,
    /// The exports that give way to another unit's.
    link_once: Vec<String>,
    warnings: Vec<String>,
}

impl Unit {
    fn options(&self) -> Option<&str> {
        match &self.recipe {
            Recipe::Preprocessed { options, .. } | Recipe::Spirv { options, .. } => Some(options),
            Recipe::Ir { .. } => None,
        }
    }

    pub fn is_for_debugger(&self) -> bool {
        self.options().is_some_and(|text| Options::parse(text).is_ok_and(|options| options.debug))
    }

    fn compile(recipe: Recipe, annotations: Annotations) -> Result<Arc<Self>, BuildError> {
        let (mut link_once, mut warnings) = (Vec::new(), Vec::new());
        let module = match &recipe {
            Recipe::Preprocessed { text, options, linkage } => {
                front::compile_preprocessed(text, &unit_options(options, annotations)?, *linkage)?
                    .module
            }
            Recipe::Ir { text } => read_ir(text)?,
            Recipe::Spirv { input, options, linkage } => {
                let translated = read_spirv(input, &unit_options(options, annotations)?, *linkage)?;
                (link_once, warnings) = (translated.link_once, translated.warnings);
                translated.module
            }
        };
        let keeps_annotations = annotations == Annotations::Keep;
        Ok(Arc::new(Self {
            recipe,
            keeps_annotations,
            module: Arc::new(module),
            link_once,
            warnings,
        }))
    }
}

fn unit_options(text: &str, annotations: Annotations) -> Result<Options, BuildError> {
    Ok(Options { annotations: annotations == Annotations::Keep, ..Options::parse(text)? })
}

fn read_ir(text: &str) -> Result<Module, BuildError> {
    let module = heddle_ir::text::parse(text).map_err(BuildError::message)?;
    heddle_ir::verify::module(&module).map_err(BuildError::message)?;
    Ok(module)
}

fn read_spirv(
    SpirvInput { name, bytes, specialization }: &SpirvInput,
    options: &Options,
    linkage: Linkage,
) -> Result<spirv::Translated, BuildError> {
    let request = spirv::Request { name, options, linkage, specialization };
    let binary = spirv::Binary::parse(bytes);
    binary.and_then(|binary| spirv::translate(&binary, request)).map_err(BuildError::message)
}

/// A compiled object, a library or an executable.
#[derive(Clone)]
pub struct Program {
    kind: ProgramKind,
    units: Vec<Arc<Unit>>,
    executable: Option<Arc<Executable>>,
    log: Log,
}

impl Program {
    /// Makes an executable, with the options of `clBuildProgram`.
    pub fn build(
        unit: UnitSource,
        options: &str,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        Self::from_unit(unit, options, Linkage::WholeProgram, annotations)?.to_executable()
    }

    /// Makes an object, with the options of `clCompileProgram`.
    pub fn compile(
        unit: UnitSource,
        options: &str,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        Self::from_unit(unit, options, Linkage::Separate, annotations)
    }

    /// Joins objects and libraries, with the options of `clLinkProgram`.
    pub fn link(inputs: &[&Self], options: &str) -> Result<Self, BuildError> {
        let kind = match Options::parse_link(options)?.create_library {
            true => ProgramKind::Library,
            false => ProgramKind::Executable,
        };
        Self::from_units(kind, inputs.iter().flat_map(|input| input.units.clone()).collect())
    }

    /// An executable of the same code.
    pub fn to_executable(&self) -> Result<Self, BuildError> {
        let linked = Self::from_units(ProgramKind::Executable, self.units.clone())?;
        Ok(Self { log: self.log.clone(), ..linked })
    }

    /// Loads what [`Self::binary`] gave in this release or an earlier one.
    pub fn from_binary(bytes: &[u8], annotations: Annotations) -> Result<Self, BinaryError> {
        let (kind, recipes) = binary::decode(bytes)?;
        let units = recipes.into_iter().map(|recipe| Unit::compile(recipe, annotations));
        let units = units.collect::<Result<_, _>>()?;
        Ok(Self::from_units(kind, units)?)
    }

    pub fn binary(&self) -> Vec<u8> {
        binary::encode(self.kind, self.units.iter().map(|unit| &unit.recipe))
    }

    fn from_unit(
        unit: UnitSource,
        options: &str,
        linkage: Linkage,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        let recipe = match unit {
            UnitSource::OpenClC { source, headers } => {
                return Self::from_source(source, options, headers, linkage, annotations);
            }
            UnitSource::Ir(text) => Recipe::Ir { text: text.into() },
            UnitSource::Spirv(input) => Recipe::Spirv { input, options: options.into(), linkage },
        };
        let unit = Unit::compile(recipe, annotations)?;
        let diagnostics = unit.warnings.iter().map(|message| Diagnostic {
            severity: Severity::Warning,
            message: message.clone(),
            place: None,
        });
        let log = Log { diagnostics: diagnostics.collect() };
        Ok(Self { kind: ProgramKind::Object, units: vec![unit], executable: None, log })
    }

    fn from_source(
        source: Source,
        options: &str,
        headers: &[Source],
        linkage: Linkage,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        let compiled =
            front::compile(source, &unit_options(options, annotations)?, headers, linkage)?;
        let text = compiled.preprocessed.text();
        let recipe = Recipe::Preprocessed { text, options: options.into(), linkage };
        let module = Arc::new(compiled.module);
        let unit = Unit {
            recipe,
            keeps_annotations: annotations == Annotations::Keep,
            module,
            link_once: Vec::new(),
            warnings: Vec::new(),
        };
        let units = vec![Arc::new(unit)];
        Ok(Self { kind: ProgramKind::Object, units, executable: None, log: compiled.log })
    }

    fn from_units(kind: ProgramKind, units: Vec<Arc<Unit>>) -> Result<Self, BuildError> {
        let module = match &units[..] {
            [only] => only.module.clone(),
            _ => {
                let inputs = units.iter().map(|unit| (&*unit.module, &unit.link_once[..]));
                let modules = link::keep_one_definition(&inputs.collect::<Vec<_>>());
                Arc::new(link::join(&modules.iter().map(|it| &**it).collect::<Vec<_>>())?)
            }
        };
        let executable =
            (kind == ProgramKind::Executable).then(|| Executable::new(module, units.clone()));
        Ok(Self { kind, units, executable: executable.transpose()?, log: Log::default() })
    }

    pub fn kind(&self) -> ProgramKind {
        self.kind
    }

    /// The warnings.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The linked module of an executable.
    pub fn module(&self) -> Option<&Module> {
        self.executable.as_ref().map(|executable| &*executable.annotated)
    }

    /// That of an executable, without the hints that no input may hold.
    pub fn ir_text(&self) -> Option<String> {
        self.executable.as_ref().map(|executable| executable.module.to_string())
    }

    /// Only an executable has any.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        self.executable.iter().flat_map(Executable::kernels)
    }

    /// Whether the user may ask for the names and types of parameters, which in OpenCL C takes
    /// `-cl-kernel-arg-info`.
    pub fn offers_argument_info(&self) -> bool {
        self.units.iter().any(|unit| match &unit.recipe {
            Recipe::Preprocessed { options, .. } => {
                Options::parse(options).is_ok_and(|options| options.kernel_arg_info)
            }
            Recipe::Ir { .. } | Recipe::Spirv { .. } => true,
        })
    }

    /// Those of each unit that takes any.
    pub fn options(&self) -> Vec<&str> {
        self.units.iter().filter_map(|unit| unit.options()).collect()
    }

    /// The text of each unit that is in OpenCL C.
    pub fn preprocessed_units(&self) -> impl Iterator<Item = &str> {
        self.units.iter().filter_map(|unit| match &unit.recipe {
            Recipe::Preprocessed { text, .. } => Some(&**text),
            Recipe::Ir { .. } | Recipe::Spirv { .. } => None,
        })
    }

    /// The size of the program's variables in the `global` address space.
    pub fn global_variable_bytes(&self) -> u64 {
        let globals = self.units.iter().flat_map(|unit| unit.module.globals.values());
        let counted = globals.filter(|global| global.defined && global.space == Space::Global);
        counted.fold(0, |bytes, global| bytes.saturating_add(global.size))
    }
}
