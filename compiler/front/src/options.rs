//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::path::PathBuf;

use crate::Version;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("option '{0}' needs a value")]
    MissingValue(String),
    #[error("'{0}' names no version of OpenCL C")]
    UnknownVersion(String),
    #[error("a quote in the options is never closed")]
    OpenQuote,
    #[error("'{0}' is an option for linking, not for compiling")]
    LinkOnly(String),
    #[error("'{0}' is an option for compiling, not for linking")]
    CompileOnly(String),
    #[error("'-enable-link-options' needs '-create-library'")]
    LinkOptionsWithoutLibrary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `NAME`, `NAME=BODY` or `NAME(x)=BODY`.
    Define(String),
    Undefine(String),
}

/// Options that others imply are set too: `-cl-fast-relaxed-math` sets `unsafe_math`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// In the order given.
    pub macros: Vec<MacroOption>,
    pub include_dirs: Vec<PathBuf>,
    pub version: Version,
    pub single_precision_constant: bool,
    pub denorms_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub opt_disable: bool,
    pub uniform_work_group_size: bool,
    pub mad_enable: bool,
    pub no_signed_zeros: bool,
    pub unsafe_math: bool,
    pub finite_math_only: bool,
    pub fast_relaxed_math: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    /// The options for single warnings and groups, without their `-W`, in the order given.
    pub warnings: Vec<String>,
    pub kernel_arg_info: bool,
    pub debug: bool,
    /// Keeps `__assert` and its like in the IR. No build option sets it.
    pub annotations: bool,
    pub create_library: bool,
    pub enable_link_options: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Compile,
    Link,
    Both,
}

type Flag = (&'static str, Stage, fn(&mut Options));

const FLAGS: &[Flag] = &[
    ("-cl-single-precision-constant", Stage::Compile, |o| o.single_precision_constant = true),
    ("-cl-denorms-are-zero", Stage::Both, |o| o.denorms_are_zero = true),
    ("-cl-fp32-correctly-rounded-divide-sqrt", Stage::Compile, |o| {
        o.correctly_rounded_divide_sqrt = true;
    }),
    ("-cl-opt-disable", Stage::Compile, |o| o.opt_disable = true),
    ("-cl-strict-aliasing", Stage::Compile, |_| {}),
    ("-cl-uniform-work-group-size", Stage::Compile, |o| o.uniform_work_group_size = true),
    ("-cl-no-subgroup-ifp", Stage::Both, |_| {}),
    ("-cl-mad-enable", Stage::Compile, |o| o.mad_enable = true),
    ("-cl-no-signed-zeros", Stage::Both, |o| o.no_signed_zeros = true),
    // The spelling among the link options of OpenCL 1.2.
    ("-cl-no-signed-zeroes", Stage::Both, |o| o.no_signed_zeros = true),
    ("-cl-unsafe-math-optimizations", Stage::Both, |o| o.unsafe_math = true),
    ("-cl-finite-math-only", Stage::Both, |o| o.finite_math_only = true),
    ("-cl-fast-relaxed-math", Stage::Both, |o| o.fast_relaxed_math = true),
    ("-cl-kernel-arg-info", Stage::Compile, |o| o.kernel_arg_info = true),
    ("-w", Stage::Compile, |o| o.no_warnings = true),
    ("-Werror", Stage::Compile, |o| o.warnings_are_errors = true),
    ("-Wno-error", Stage::Compile, |o| o.warnings_are_errors = false),
    ("-g", Stage::Both, |o| o.debug = true),
    ("-create-library", Stage::Link, |o| o.create_library = true),
    ("-enable-link-options", Stage::Link, |o| o.enable_link_options = true),
];

impl Options {
    /// Reads the options of `clBuildProgram` or `clCompileProgram`.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        Self::parse_for(text, Stage::Compile)
    }

    /// Reads the options of `clLinkProgram`.
    pub fn parse_link(text: &str) -> Result<Self, OptionError> {
        Self::parse_for(text, Stage::Link)
    }

    /// Whether a debugger is to step through the code, and see its variables.
    pub fn is_steppable(&self) -> bool {
        self.debug && self.opt_disable
    }

    fn parse_for(text: &str, stage: Stage) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let belongs = match FLAGS.iter().find(|flag| flag.0 == word) {
                Some((_, belongs, set)) => {
                    set(&mut options);
                    *belongs
                }
                None => {
                    options.set_value(&word, &mut words)?;
                    Stage::Compile
                }
            };
            match (belongs, stage) {
                (Stage::Link, Stage::Compile) => return Err(OptionError::LinkOnly(word)),
                (Stage::Compile, Stage::Link) => return Err(OptionError::CompileOnly(word)),
                _ => {}
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        options.unsafe_math |= options.fast_relaxed_math;
        options.finite_math_only |= options.fast_relaxed_math;
        options.no_signed_zeros |= options.unsafe_math;
        options.mad_enable |= options.unsafe_math;
        Ok(options)
    }

    fn set_value(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
    ) -> Result<(), OptionError> {
        if let Some(name) = word.strip_prefix("-cl-std=") {
            let unknown = || OptionError::UnknownVersion(word.into());
            self.version = Version::from_name(name).ok_or_else(unknown)?;
            return Ok(());
        }
        // With a comma, as in `-Wl,`, it would pass options on to another tool.
        if let Some(name) = word.strip_prefix("-W").filter(|name| !name.contains(',')) {
            self.warnings.push(name.into());
            return Ok(());
        }
        let Some((flag @ ("-D" | "-U" | "-I"), attached)) = word.split_at_checked(2) else {
            return Err(OptionError::Unknown(word.into()));
        };
        let value = match attached {
            "" => rest.next().ok_or_else(|| OptionError::MissingValue(flag.into()))?,
            _ => attached.into(),
        };
        match flag {
            "-D" => self.macros.push(MacroOption::Define(value)),
            "-U" => self.macros.push(MacroOption::Undefine(value)),
            _ => self.include_dirs.push(value.into()),
        }
        Ok(())
    }
}

/// Splits at white space, much as a shell does. Double quotes group and vanish, and a backslash
/// protects a double quote or a space. Single quotes that open a word or a path group and vanish
/// too; any others stay, so that `-DSPACE=' '` defines a character.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        if !quoted && (c.is_ascii_whitespace() || c == '\0') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match c {
            '"' => quoted = !quoted,
            '\\' if rest.starts_with('"') || (!quoted && rest.starts_with(' ')) => {
                word.extend(chars.next());
            }
            '\'' if !quoted && let Some((inside, after)) = rest.split_once('\'') => {
                if matches!(word.as_str(), "" | "-I") {
                    word.push_str(inside);
                } else if inside.chars().count() <= 2 {
                    word.extend(["'", inside, "'"]);
                } else {
                    word.push(c);
                    continue;
                }
                chars = after.chars();
            }
            _ => word.push(c),
        }
    }
    words.extend(word);
    if quoted { Err(OptionError::OpenQuote) } else { Ok(words) }
}
