//! The C preprocessor: from source bytes to the tokens that the parser reads.
//!
//! Tokens come from a stack of pending ones, on which macro expansions are pushed, or else from
//! the innermost open file. A macro is disabled until the stack has shrunk below its expansion.

mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod pragma;
mod predefined;
mod text;
mod type_macros;

use std::path::PathBuf;
use std::sync::Arc;

use heddle_ir::Space;

pub use self::define::Macros;
pub use self::pragma::Pragma;
pub use self::text::to_text;
use crate::context::{Context, Result};
use crate::lexer::{Lexer, stray_message};
use crate::source::{File, Pos};
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::warning::Levels;
use crate::{MacroOption, Options, Source, Version, limits};

#[derive(Default)]
pub struct Tokens {
    /// Ends with [`Kind::End`].
    pub tokens: Vec<Token>,
    /// Each with the index of the token that follows it.
    pub pragmas: Vec<(usize, Pragma)>,
    /// What diagnostic pragmas have made of the warnings from each of these tokens on.
    pub levels: Vec<(usize, Levels)>,
}

struct OpenFile {
    file: Arc<File>,
    start: Pos,
    at: usize,
    at_line_start: bool,
    /// Where `#include "..."` looks first.
    folder: PathBuf,
    /// What `#pragma once` knows it by.
    path: PathBuf,
    conditionals: Vec<directive::Conditional>,
}

impl OpenFile {
    fn lex<T>(&mut self, read: impl FnOnce(&mut Lexer) -> T) -> T {
        let mut lexer = Lexer::new(self.file.clean(), self.start, self.at);
        let result = read(&mut lexer);
        self.at = lexer.at;
        result
    }
}

struct Preprocessor<'a> {
    context: &'a mut Context,
    macros: &'a mut Macros,
    includes: include::Includes<'a>,
    files: Vec<OpenFile>,
    /// The next token is last.
    pending: Vec<Token>,
    /// The macros being expanded, each with the length of `pending` below its expansion.
    active: Vec<(Symbol, usize)>,
    /// Whether `defined` is an operator.
    in_condition: bool,
    nesting: u32,
    /// The tokens that macros have produced, and their number when this expansion began.
    produced: usize,
    produced_before: usize,
    packing: pragma::Packing,
    /// The stack of `#pragma clang diagnostic push`.
    pushed_levels: Vec<Levels>,
    out: Tokens,
}

/// Preprocesses a user's source.
pub fn run(
    context: &mut Context,
    source: Source,
    options: &Options,
    headers: &[Source],
) -> Result<Tokens> {
    let mut macros = Macros::predefined(&mut context.names, options);
    let mut preprocessor = Preprocessor::new(context, &mut macros);
    preprocessor.includes = include::Includes::new(headers, &options.include_dirs);
    preprocessor.open_source(source)?;
    if !options.macros.is_empty() {
        let lines: String = options.macros.iter().map(directive_for).collect();
        preprocessor.open_source(Source { name: "<options>", bytes: lines.as_bytes() })?;
    }
    preprocessor.finish(options.version)
}

/// Reads text that includes nothing, with these macros alone.
pub fn run_with(
    context: &mut Context,
    source: Source,
    macros: &mut Macros,
    version: Version,
) -> Result<Tokens> {
    let mut preprocessor = Preprocessor::new(context, macros);
    preprocessor.open_source(source)?;
    preprocessor.finish(version)
}

/// The blank line keeps a final backslash from joining two options.
fn directive_for(option: &MacroOption) -> String {
    match option {
        MacroOption::Define(text) => {
            let (name, body) = text.split_once('=').unwrap_or((text, "1"));
            format!("#define {name} {}\n\n", body.replace(['\n', '\r'], " "))
        }
        MacroOption::Undefine(name) => format!("#undef {name}\n\n"),
    }
}

impl<'a> Preprocessor<'a> {
    fn new(context: &'a mut Context, macros: &'a mut Macros) -> Self {
        Self {
            context,
            macros,
            includes: include::Includes::default(),
            files: Vec::new(),
            pending: Vec::new(),
            active: Vec::new(),
            in_condition: false,
            nesting: 0,
            produced: 0,
            produced_before: 0,
            packing: pragma::Packing::default(),
            pushed_levels: Vec::new(),
            out: Tokens::default(),
        }
    }

    fn finish(mut self, version: Version) -> Result<Tokens> {
        let first_levels = self.context.levels;
        loop {
            if self.pending.is_empty() {
                self.produced_before = self.produced;
            }
            let mut token = self.next_expanded()?;
            match token.kind {
                Kind::Name => match token.text.keyword() {
                    Some(Keyword::Space(Space::Generic))
                        if version < Version::V2_0
                            && &self.context.names[token.text] == "generic" => {}
                    Some(keyword) => token.kind = Kind::Keyword(keyword),
                    None => {}
                },
                Kind::Stray | Kind::Hash | Kind::HashHash => {
                    let message = stray_message(self.context.names.spelling(token));
                    self.context.error(token.pos, message);
                    self.context.keep_going()?;
                }
                _ => {}
            }
            self.out.tokens.push(token);
            if token.kind == Kind::End {
                // The parser starts from the top again.
                self.context.levels = first_levels;
                return self.context.no_errors().map(|()| self.out);
            }
            if self.out.tokens.len() > limits::TOKENS {
                let (what, limit) = ("the preprocessed source", limits::TOKENS as u64);
                return Err(self.context.over_limit(token.pos, what, limit, "tokens"));
            }
        }
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("the main file is never closed")
    }

    /// The next token of the innermost file, which may be the end of a line.
    #[inline]
    fn lex(&mut self) -> Result<Token> {
        let file = self.files.last_mut().expect("the main file is never closed");
        let token = file.lex(|lexer| lexer.next(&mut self.context.names));
        match token.kind {
            Kind::OpenComment => Err(self.context.fatal(token.pos, "this comment is never closed")),
            _ => Ok(token),
        }
    }

    /// The next token as it stands, after any directives.
    #[inline]
    fn next_raw(&mut self) -> Result<Token> {
        while let Some((name, _)) = self.active.pop_if(|active| active.1 >= self.pending.len()) {
            self.macros.set_disabled(name, false);
        }
        match self.pending.pop() {
            Some(token) => Ok(token),
            None => self.next_from_files(),
        }
    }

    fn next_from_files(&mut self) -> Result<Token> {
        loop {
            let mut token = self.lex()?;
            let first = std::mem::replace(&mut self.file().at_line_start, true);
            match token.kind {
                Kind::Newline => {}
                Kind::Hash if first => {
                    // An error spoils only this line.
                    _ = self.directive();
                    self.context.keep_going()?;
                    if let Some(token) = self.pending.pop() {
                        return Ok(token);
                    }
                }
                Kind::End => {
                    self.close_conditionals();
                    if self.files.len() == 1 {
                        return Ok(token);
                    }
                    self.files.pop();
                }
                _ => {
                    self.file().at_line_start = false;
                    token.spaced |= first;
                    return Ok(token);
                }
            }
        }
    }

    /// Runs one level of a recursion.
    fn nested<T>(&mut self, pos: Pos, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= limits::NESTING {
            return Err(self.context.over_limit(pos, "nesting", limits::NESTING.into(), "levels"));
        }
        self.nesting += 1;
        let result = limits::with_stack(|| step(self));
        self.nesting -= 1;
        result
    }
}
