//! Directives, and the skipping of inactive groups.

use super::Preprocessor;
use super::define::Definition;
use crate::context::Result;
use crate::literal;
use crate::source::Pos;
use crate::token::{Kind, Token};
use crate::warning::Warning;

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pos: Pos,
    /// One of its groups was or is active.
    taken: bool,
    saw_else: bool,
}

impl Preprocessor<'_> {
    /// The rest of a directive's line.
    fn line(&mut self) -> Result<Vec<Token>> {
        let mut line = Vec::new();
        loop {
            match self.lex()? {
                Token { kind: Kind::Newline | Kind::End, .. } => return Ok(line),
                token => line.push(token),
            }
        }
    }

    /// Runs the directive whose `#` was just read.
    pub(super) fn directive(&mut self) -> Result<()> {
        let whole = self.line()?;
        let Some((&directive, line)) = whole.split_first() else { return Ok(()) };
        if directive.kind == Kind::Number {
            return self.renumber(directive, &whole);
        }
        let name = self.context.names.shared(directive.text);
        match if directive.kind == Kind::Name { &name } else { "" } {
            "define" => self.define(directive, line)?,
            "undef" => {
                let name = self.macro_name(directive, line)?;
                if self.macros.is_defined(name) {
                    self.macros.set(name, Definition::None);
                }
            }
            "include" => self.include(directive, line)?,
            "if" | "ifdef" | "ifndef" => {
                let conditional = Conditional { pos: directive.pos, taken: false, saw_else: false };
                self.file().conditionals.push(conditional);
                if !self.enter_group(&name, directive, line)? {
                    self.skip_groups()?;
                }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                if !self.enter_group(&name, directive, line)? {
                    self.skip_groups()?;
                }
            }
            "line" => {
                let line = self.expand_all(line, directive.pos)?;
                self.renumber(directive, &line)?;
            }
            "pragma" => self.pragma(directive.pos, line)?,
            "error" => {
                let message = format!("#{}", self.context.names.join(&whole));
                return Err(self.context.error(directive.pos, message));
            }
            "warning" => {
                let message = format!("#{}", self.context.names.join(&whole));
                self.context.warning(Warning::Directive, directive.pos, message);
            }
            "ident" => {}
            _ => {
                let message =
                    format!("unknown directive '#{}'", self.context.names.spelling(directive));
                return Err(self.context.error(directive.pos, message));
            }
        }
        Ok(())
    }

    /// Runs a directive of the innermost conditional, and tells whether the text after it counts.
    fn enter_group(&mut self, name: &str, directive: Token, line: &[Token]) -> Result<bool> {
        let Some(mut conditional) = self.file().conditionals.pop() else {
            return Err(self.context.error(directive.pos, format!("#{name} without #if")));
        };
        if name == "endif" {
            return Ok(true);
        }
        if conditional.saw_else {
            self.context.error(directive.pos, format!("#{name} after #else"));
        }
        let holds = match name {
            _ if conditional.taken => Ok(false),
            "else" => Ok(true),
            "if" | "elif" => self.condition(directive, line),
            _ => self
                .macro_name(directive, line)
                .map(|operand| self.macros.is_defined(operand) != name.ends_with("ndef")),
        };
        let active = holds.unwrap_or(false);
        conditional.taken |= active;
        conditional.saw_else |= name == "else";
        self.file().conditionals.push(conditional);
        self.context.keep_going().map(|()| active)
    }

    /// Passes text up to the next active group or the end of the innermost conditional.
    fn skip_groups(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        while self.file().lex(|lexer| lexer.skip_to_directive()) {
            let directive = self.lex()?;
            let name = self.context.names.shared(directive.text);
            match (directive.kind, &*name) {
                (Kind::Newline, _) => continue,
                (Kind::Name, "if" | "ifdef" | "ifndef") => depth += 1,
                (Kind::Name, "endif") if depth > 0 => depth -= 1,
                (Kind::Name, "elif" | "elifdef" | "elifndef" | "else" | "endif") if depth == 0 => {
                    let line = self.line()?;
                    if self.enter_group(&name, directive, &line)? {
                        break;
                    }
                    continue;
                }
                _ => {}
            }
            self.file().lex(|lexer| lexer.skip_line());
        }
        Ok(())
    }

    pub(super) fn close_conditionals(&mut self) {
        for conditional in std::mem::take(&mut self.file().conditionals) {
            self.context.error(conditional.pos, "this conditional has no #endif");
        }
    }

    fn renumber(&mut self, directive: Token, line: &[Token]) -> Result<()> {
        let names = &self.context.names;
        let number = line.first().and_then(|&number| names.spelling(number).parse::<u32>().ok());
        let name = line.get(1).map(|name| match name.kind {
            Kind::String => literal::unescape(&names[name.text]).ok(),
            _ => None,
        });
        let (Some(number), None | Some(Some(_))) = (number, &name) else {
            let message = "#line takes a line number and perhaps a file name";
            return Err(self.context.error(directive.pos, message));
        };
        let name = name.flatten().map(|name| String::from_utf8_lossy(&name).into());
        let from = Pos::new(self.file().start.at + self.file().at as u32);
        self.context.sources.renumber(from, number, name);
        Ok(())
    }
}
