//! `#pragma` and `_Pragma`. Unknown ones are ignored.

use std::fmt;

use super::Preprocessor;
use crate::context::Result;
use crate::lexer::Lexer;
use crate::source::Pos;
use crate::token::{Kind, Token};
use crate::warning::Warning;
use crate::{EXTENSIONS, Severity};

/// A pragma that the parser must know of. It displays as a directive that gives it again.
#[derive(Clone, Copy, Debug)]
pub enum Pragma {
    Contract(bool),
    /// The greatest alignment of members.
    Pack(Option<u32>),
}

impl fmt::Display for Pragma {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contract(true) => write!(f, "#pragma OPENCL FP_CONTRACT ON"),
            Self::Contract(false) => write!(f, "#pragma OPENCL FP_CONTRACT OFF"),
            Self::Pack(Some(bytes)) => write!(f, "#pragma pack({bytes})"),
            Self::Pack(None) => write!(f, "#pragma pack()"),
        }
    }
}

#[derive(Default)]
pub(super) struct Packing {
    current: Option<u32>,
    pushed: Vec<Option<u32>>,
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, operator: Token, operand: &[Token]) -> Result<()> {
        let [Token { kind: Kind::String, text, .. }] = *operand else {
            return Err(self.context.error(operator.pos, "'_Pragma' takes one string"));
        };
        let text = &self.context.names[text];
        let text = text[1..text.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let line = Lexer::tokens(&text, operator.pos, &mut self.context.names);
        self.pragma(operator.pos, &line)
    }

    pub(super) fn pragma(&mut self, pos: Pos, line: &[Token]) -> Result<()> {
        let words: Vec<String> =
            line.iter().map(|&token| self.context.names.spelling(token).into()).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["once", ..] => {
                let path = self.file().path.clone();
                self.includes.once.insert(path);
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", state, ..] => {
                self.record(Pragma::Contract(state != "OFF"))
            }
            ["clang", "fp", "contract", "(", state, ..] => {
                self.record(Pragma::Contract(state != "off"))
            }
            ["OPENCL", "EXTENSION", name, ":", "enable", ..]
                if name != "all" && !EXTENSIONS.contains(&name) =>
            {
                self.context.warning(
                    Warning::IgnoredPragmas,
                    line[2].pos,
                    format!("extension '{name}' is not supported"),
                );
            }
            ["clang" | "GCC", "diagnostic", action, ref option @ ..] => {
                self.diagnostic(action, option)
            }
            ["unroll", ..] => self.unroll_hint(pos, &line[1..]),
            ["clang", "loop", "unroll_count", "(", .., ")"] => self.unroll_hint(pos, &line[3..]),
            ["clang", "loop", "unroll", "(", "full" | "enable", ")"] => self.unroll_hint(pos, &[]),
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ")"] => {
                let one = Token::new(Kind::Number, self.context.names.intern("1"), pos);
                self.unroll_hint(pos, &[one]);
            }
            ["pack", "(", .., ")"] => self.pack(pos, &line[2..line.len() - 1])?,
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let name = self.context.names.intern(name.trim_matches('"'));
                let saved = self.macros.saved.entry(name).or_default();
                if action == "push_macro" {
                    saved.push(self.macros.entries[name].definition.clone());
                } else if let Some(definition) = saved.pop() {
                    self.macros.set(name, definition);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, pragma: Pragma) {
        self.out.pragmas.push((self.out.tokens.len(), pragma));
    }

    /// `option` is the pragma's strings, which together make an option such as `-Wall`.
    fn diagnostic(&mut self, action: &str, option: &[&str]) {
        let option: String = option.iter().map(|part| part.trim_matches('"')).collect();
        let levels = &mut self.context.levels;
        match (action, option.strip_prefix("-W")) {
            ("push", _) => self.pushed_levels.push(*levels),
            ("pop", _) => *levels = self.pushed_levels.pop().unwrap_or(*levels),
            ("ignored", Some(name)) => levels.set(name, None),
            ("warning", Some(name)) => levels.set(name, Some(Severity::Warning)),
            ("error" | "fatal", Some(name)) => levels.set(name, Some(Severity::Error)),
            _ => return,
        }
        let next = self.out.tokens.len();
        self.out.levels.pop_if(|(first, _)| *first == next);
        self.out.levels.push((next, *levels));
    }

    /// Rewrites the pragma as the attribute, whose count may be any constant expression.
    fn unroll_hint(&mut self, pos: Pos, count: &[Token]) {
        let mut tokens =
            Lexer::tokens(" __attribute__((opencl_unroll_hint(", pos, &mut self.context.names);
        tokens.extend(count.iter().filter(|token| token.kind != Kind::Semicolon));
        tokens.extend([Token::bare(Kind::CloseParen, pos); 3]);
        self.pending.extend(tokens.iter().rev());
    }

    fn pack(&mut self, pos: Pos, operands: &[Token]) -> Result<()> {
        let operands = self.expand_all(operands, pos)?;
        if operands.is_empty() {
            self.packing.current = None;
        }
        for token in operands {
            match self.context.names.spelling(token) {
                "push" => self.packing.pushed.push(self.packing.current),
                "pop" => self.packing.current = self.packing.pushed.pop().flatten(),
                "0" => self.packing.current = None,
                text @ ("1" | "2" | "4" | "8" | "16") => self.packing.current = text.parse().ok(),
                _ if token.kind == Kind::Number => {
                    self.context.warning(
                        Warning::IgnoredPragmas,
                        token.pos,
                        "#pragma pack takes 1, 2, 4, 8 or 16",
                    );
                }
                _ => {}
            }
        }
        self.record(Pragma::Pack(self.packing.current));
        Ok(())
    }
}
