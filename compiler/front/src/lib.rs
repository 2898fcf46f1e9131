//! The OpenCL C front end. Internal to Heddle: nothing here is a stable interface.
//!
//! The preprocessor turns source into tokens. The parser has the checker build typed trees of all
//! of them, so every error in the source surfaces. Lowering then makes IR of what is used, and has
//! the built-in library's functions parsed as it reaches them.

mod ast;
mod check;
mod context;
mod diagnostic;
mod expansions;
mod features;
mod lexer;
mod limits;
mod literal;
mod lower;
mod newer;
mod options;
mod parse;
mod preprocess;
mod source;
mod suggest;
mod token;
mod types;
mod warning;

pub use diagnostic::{Diagnostic, Log, Place, Severity};
pub use features::{EXTENSIONS, FEATURES, VERSIONS, Version};
pub use options::{MacroOption, OptionError, Options};

use crate::check::Checker;
use crate::context::{Context, Stage};
use crate::preprocess::{Macros, Tokens};

/// A program's text or an embedded header, in whatever encoding it was saved.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// For diagnostics, and for a header the name that `#include` finds it by.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// What a unit is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// The module holds what the kernels reach, all of which must be defined.
    WholeProgram,
    /// The module also holds all that the unit exports, and declares what it lacks.
    Separate,
}

/// The log holds at least one error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{log}")]
pub struct Failure {
    pub log: Log,
}

/// A unit after preprocessing.
pub struct Preprocessed {
    context: Context,
    tokens: Tokens,
}

impl Preprocessed {
    /// Text for [`compile_preprocessed`] that needs no header and no macro.
    pub fn text(&self) -> String {
        preprocess::to_text(&self.context, &self.tokens)
    }

    fn read(
        options: &Options,
        read: impl FnOnce(&mut Context) -> context::Result<Tokens>,
    ) -> Attempt<Self> {
        let mut context = Context::new(options);
        match read(&mut context) {
            Ok(tokens) => Ok(Self { context, tokens }),
            Err(_) => Err(Box::new(context)),
        }
    }

    fn compile(mut self, options: &Options, linkage: Linkage) -> Attempt<Compiled> {
        self.context.stage = Stage::Parsing;
        let mut checker = Checker::new(&mut self.context, options);
        let parsed = parse::Parser::new(&mut checker, &self.tokens).translation_unit();
        let lowered = parsed.and_then(|()| {
            checker.context.stage = Stage::Lowering;
            lower::module(&mut checker, linkage, &[])
        });
        match lowered {
            Ok(module) => {
                // No diagnostic follows, and the program may keep the tokens for long.
                self.context.expansions = Default::default();
                Ok(Compiled { module, log: self.context.take_log(), preprocessed: self })
            }
            Err(_) => Err(Box::new(self.context)),
        }
    }
}

/// After an error, the context has the log and tells how far the work came.
type Attempt<T> = Result<T, Box<Context>>;

impl From<Box<Context>> for Failure {
    fn from(mut context: Box<Context>) -> Self {
        Self { log: context.take_log() }
    }
}

pub struct Compiled {
    pub module: heddle_ir::Module,
    /// The warnings.
    pub log: Log,
    pub preprocessed: Preprocessed,
}

pub fn preprocess(
    source: Source,
    options: &Options,
    headers: &[Source],
) -> Result<Preprocessed, Failure> {
    limits::with_large_stack(|| {
        let read = |context: &mut Context| preprocess::run(context, source, options, headers);
        Ok(Preprocessed::read(options, read)?)
    })
}

pub fn compile(
    source: Source,
    options: &Options,
    headers: &[Source],
    linkage: Linkage,
) -> Result<Compiled, Failure> {
    let attempt = |options: &Options| {
        Preprocessed::read(options, |context| preprocess::run(context, source, options, headers))?
            .compile(options, linkage)
    };
    limits::with_large_stack(|| {
        attempt(options).map_err(|mut failed| {
            let mut log = failed.take_log();
            // A source that ran into a limit is not given that time and memory again.
            if options.version < Version::V2_0 && !failed.exceeded_limit {
                let retry = attempt(&Options { version: Version::V3_0, ..options.clone() });
                newer::mark_cured_errors(&mut log, failed.stage, retry.err());
            }
            Failure { log }
        })
    })
}

/// Compiles the result of [`Preprocessed::text`], with the options that it was made with.
///
/// It gives no warnings. The text has built before, and lacks the pragmas that silenced some.
pub fn compile_preprocessed(
    text: &str,
    options: &Options,
    linkage: Linkage,
) -> Result<Compiled, Failure> {
    let options = &Options { no_warnings: true, ..options.clone() };
    let source = Source { name: "<binary>", bytes: text.as_bytes() };
    let read = |context: &mut Context| {
        preprocess::run_with(context, source, &mut Macros::default(), options.version)
    };
    limits::with_large_stack(|| Ok(Preprocessed::read(options, read)?.compile(options, linkage)?))
}

/// One overload of a built-in function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub name: String,
    /// The library's own names of the types, such as `float4` or `const global int *`.
    pub params: Vec<String>,
}

/// A module whose first functions are these distinct overloads, for another front end. The error is
/// the index of one that the library lacks. `annotations` is as in [`Options`].
pub fn builtins(signatures: &[Signature], annotations: bool) -> Result<heddle_ir::Module, usize> {
    let options = Options { version: Version::V3_0, annotations, ..Options::default() };
    limits::with_large_stack(|| {
        let mut context = Context::new(&options);
        let mut checker = Checker::new(&mut context, &options);
        let wanted = signatures.iter().enumerate();
        let wanted = wanted.map(|(index, signature)| checker.overload(signature).ok_or(index));
        let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        let module = lower::module(&mut checker, Linkage::WholeProgram, &wanted);
        Ok(module.unwrap_or_else(|_| panic!("{}", context.take_log())))
    })
}

/// Such as "1 argument" or "2 arguments".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
