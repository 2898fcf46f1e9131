//! Macro expansion.

use std::ops::Range;

use smallvec::SmallVec;

use super::Preprocessor;
use super::define::{Definition, Macro, Piece};
use super::predefined::Special;
use crate::context::Result;
use crate::lexer::Lexer;
use crate::source::Pos;
use crate::token::{Kind, Token};
use crate::{limits, literal};

#[derive(Default)]
struct Arguments {
    tokens: Vec<Token>,
    raw: SmallVec<[Range<usize>; 8]>,
    /// Filled on first use. These ranges lie in `tokens` too.
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_> {
    #[inline]
    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.next_raw()?;
            if token.kind != Kind::Name || token.painted {
                return Ok(token);
            }
            let entry = &self.macros.entries[token.text];
            token.painted = entry.disabled;
            if matches!(entry.definition, Definition::None)
                || token.painted
                || !self.expand(token)?
            {
                return Ok(token);
            }
        }
    }

    /// Expands a list of tokens as if nothing followed it.
    pub(super) fn expand_all(&mut self, tokens: &[Token], pos: Pos) -> Result<Vec<Token>> {
        let (height, active) = (self.pending.len(), self.active.len());
        self.pending.push(Token::bare(Kind::End, pos));
        self.pending.extend(tokens.iter().rev());
        let result = self.nested(pos, |this| {
            let mut expanded = Vec::with_capacity(tokens.len());
            loop {
                match this.next_expanded()? {
                    Token { kind: Kind::End, .. } => return Ok(expanded),
                    token => expanded.push(token),
                }
            }
        });
        self.pending.truncate(height);
        for (name, _) in self.active.drain(active.min(self.active.len())..) {
            self.macros.set_disabled(name, false);
        }
        result
    }

    /// Pushes the expansion of a macro, unless it takes arguments and none follow.
    fn expand(&mut self, name: Token) -> Result<bool> {
        let definition = match self.macros.entries[name.text].definition.clone() {
            Definition::None => return Ok(false),
            Definition::Special(special) => return self.expand_special(special, name),
            Definition::Unread(text) => self.read_predefined(name.text, text)?,
            Definition::Macro(definition) => definition,
        };
        let mut arguments = Arguments::default();
        if let Some(count) = definition.parameters {
            if !self.eat_open_paren()? {
                return Ok(false);
            }
            arguments = self.arguments(name, count, definition.variadic)?;
        }
        let mut expansion = self.substitute(&definition, &mut arguments, name)?;
        self.charge(expansion.len() + 1, name.pos)?;
        if let Some(first) = expansion.first_mut() {
            first.spaced = name.spaced;
        }
        self.macros.set_disabled(name.text, true);
        self.active.push((name.text, self.pending.len()));
        self.pending.extend(expansion.iter().rev());
        Ok(true)
    }

    fn charge(&mut self, tokens: usize, pos: Pos) -> Result<()> {
        self.produced += tokens;
        let (what, limit) = if self.produced - self.produced_before > limits::MACRO_TOKENS {
            ("the expansion of this macro", limits::MACRO_TOKENS)
        } else if self.produced > limits::ALL_MACRO_TOKENS {
            ("the expansion of all macros", limits::ALL_MACRO_TOKENS)
        } else {
            return Ok(());
        };
        Err(self.context.over_limit(pos, what, limit as u64, "tokens"))
    }

    fn eat_open_paren(&mut self) -> Result<bool> {
        let next = self.next_raw()?;
        if next.kind != Kind::OpenParen {
            self.pending.push(next);
        }
        Ok(next.kind == Kind::OpenParen)
    }

    /// Reads up to the closing parenthesis.
    fn arguments(&mut self, name: Token, count: usize, variadic: bool) -> Result<Arguments> {
        let mut arguments = Arguments { tokens: Vec::with_capacity(16), ..Default::default() };
        let (mut depth, mut start) = (0_usize, 0);
        loop {
            let mut token = self.next_raw()?;
            match token.kind {
                Kind::OpenParen => depth += 1,
                Kind::CloseParen if depth == 0 => break,
                Kind::CloseParen => depth -= 1,
                Kind::Comma if depth == 0 && !(variadic && arguments.raw.len() + 1 == count) => {
                    arguments.raw.push(start..arguments.tokens.len());
                    start = arguments.tokens.len();
                    continue;
                }
                Kind::Name => token.painted |= self.macros.entries[token.text].disabled,
                Kind::End => {
                    let text = &self.context.names[name.text];
                    let message = format!("missing ')' after the arguments of macro '{text}'");
                    return Err(self.context.error(name.pos, message));
                }
                _ => {}
            }
            arguments.tokens.push(token);
        }
        let end = arguments.tokens.len();
        self.charge(end, name.pos)?;
        if count > 0 || end > 0 || !arguments.raw.is_empty() {
            arguments.raw.push(start..end);
        }
        let given = arguments.raw.len();
        if given != count && !(variadic && given + 1 == count) {
            let text = &self.context.names[name.text];
            let takes = crate::counted(count - usize::from(variadic), "argument");
            self.context.error(name.pos, format!("macro '{text}' takes {takes}, not {given}"));
            self.context.keep_going()?;
        }
        arguments.raw.resize(count, end..end);
        arguments.expanded.resize(count, None);
        Ok(arguments)
    }

    fn expanded(
        &mut self,
        arguments: &mut Arguments,
        index: usize,
        pos: Pos,
    ) -> Result<Range<usize>> {
        if let Some(range) = &arguments.expanded[index] {
            return Ok(range.clone());
        }
        let mut range = arguments.raw[index].clone();
        let raw = &arguments.tokens[range.clone()];
        if raw.iter().any(|token| token.kind == Kind::Name && self.macros.is_defined(token.text)) {
            let expanded = self.expand_all(raw, pos)?;
            range = arguments.tokens.len()..arguments.tokens.len() + expanded.len();
            arguments.tokens.extend(expanded);
        }
        arguments.expanded[index] = Some(range.clone());
        Ok(range)
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &mut Arguments,
        name: Token,
    ) -> Result<Vec<Token>> {
        let first = self.context.expansions.expand(name.text, name.pos, definition.places);
        let mut out: Vec<Token> =
            Vec::with_capacity(definition.body.len() + arguments.tokens.len());
        let (mut pasting, mut left_is_empty) = (false, true);
        let mut pieces = definition.body.iter();
        while let Some(&piece) = pieces.next() {
            let start = out.len();
            let origin = first.plus(definition.body.len() - pieces.len() - 1);
            let pos = Pos { origin, ..name.pos };
            match piece {
                Piece::Paste => {
                    pasting = true;
                    continue;
                }
                Piece::Token(token) => out.push(Token { pos, ..token }),
                Piece::Stringify { index, spaced } => {
                    let raw = &arguments.tokens[arguments.raw[index].clone()];
                    out.push(Token { spaced, ..self.stringify(raw, pos)? });
                }
                Piece::Argument { index, spaced, raw } => {
                    let range = if raw {
                        arguments.raw[index].clone()
                    } else {
                        self.expanded(arguments, index, pos)?
                    };
                    if out.len() > limits::MACRO_TOKENS {
                        self.charge(out.len(), pos)?;
                    }
                    let after_comma = out.last().is_some_and(|last| last.kind == Kind::Comma);
                    let is_rest = definition.variadic && index + 1 == arguments.raw.len();
                    out.extend_from_slice(&arguments.tokens[range.clone()]);
                    if let Some(first) = out.get_mut(start) {
                        first.spaced = spaced;
                    }
                    // `, ## __VA_ARGS__` pastes nothing, but drops a comma that nothing follows.
                    if pasting && after_comma && is_rest && !left_is_empty {
                        out.truncate(out.len() - usize::from(range.is_empty()));
                        pasting = false;
                    }
                }
                Piece::Optional(length) => {
                    if !self.expanded(arguments, arguments.raw.len() - 1, pos)?.is_empty() {
                        continue;
                    }
                    pieces = pieces.as_slice()[length..].iter();
                }
            }
            let is_empty = out.len() <= start;
            if pasting && !is_empty && !left_is_empty {
                let right = out.remove(start);
                out[start - 1] = self.paste(out[start - 1], right, pos)?;
            }
            left_is_empty = is_empty && (left_is_empty || !pasting);
            pasting = false;
        }
        Ok(out)
    }

    fn paste(&mut self, left: Token, right: Token, pos: Pos) -> Result<Token> {
        let names = &mut self.context.names;
        let text = [names.spelling(left), names.spelling(right)].concat();
        let mut lexer = Lexer::new(text.as_bytes(), Pos::new(0), 0);
        let token = lexer.next(names);
        if lexer.at < text.len() || matches!(token.kind, Kind::End | Kind::OpenComment) {
            self.context.error(pos, format!("pasting gives '{text}', which is not one token"));
            return self.context.keep_going().map(|()| left);
        }
        self.charge(text.len() / 4, pos)?;
        Ok(Token { spaced: left.spaced, pos, ..token })
    }

    fn stringify(&mut self, tokens: &[Token], pos: Pos) -> Result<Token> {
        let length: usize =
            tokens.iter().map(|&token| self.context.names.spelling(token).len()).sum();
        self.charge(length / 4, pos)?;
        let mut text = String::from('"');
        for (index, &token) in tokens.iter().enumerate() {
            if token.spaced && index > 0 {
                text.push(' ');
            }
            let spelling = self.context.names.spelling(token);
            if matches!(token.kind, Kind::String | Kind::Character) || spelling == "\"" {
                text += &spelling.replace('\\', "\\\\").replace('"', "\\\"");
            } else {
                text += spelling;
            }
        }
        if text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            text.pop();
        }
        text.push('"');
        Ok(Token::new(Kind::String, self.context.names.intern(&text), pos))
    }

    fn expand_special(&mut self, special: Special, name: Token) -> Result<bool> {
        let location = |this: &Self| {
            this.context.sources.locate(name.pos).map(|at| (at.name.clone(), at.line))
        };
        let number = |value: u32| (Kind::Number, value.to_string());
        let (kind, text) = match special {
            Special::Defined if !self.in_condition => return Ok(false),
            Special::Defined => number(self.defined_operand(name)?.into()),
            Special::File => (Kind::String, literal::quote(&location(self).unwrap_or_default().0)),
            Special::Line => number(location(self).unwrap_or_default().1),
            Special::Counter => {
                self.macros.counter += 1;
                number(self.macros.counter - 1)
            }
            // Within a macro's argument it waits until the argument has its place in the text.
            Special::Pragma if self.nesting > 0 && !self.in_condition => return Ok(false),
            Special::Pragma => {
                let operand = self.operand(name)?;
                let operand = self.expand_all(&operand, name.pos)?;
                return self.pragma_operator(name, &operand).map(|()| true);
            }
            Special::HasInclude => {
                let operand = self.operand(name)?;
                number(self.has_include(name, &operand)?.into())
            }
            Special::Has(has) => {
                let operand = self.operand(name)?;
                number(has(&self.context.names.join(&operand)).into())
            }
        };
        let token = Token::new(kind, self.context.names.intern(&text), name.pos);
        self.pending.push(Token { spaced: name.spaced, ..token });
        Ok(true)
    }

    /// What stands in the parentheses after an operator such as `_Pragma`.
    fn operand(&mut self, name: Token) -> Result<Vec<Token>> {
        if !self.eat_open_paren()? {
            let message = format!("expected '(' after '{}'", &self.context.names[name.text]);
            return Err(self.context.error(name.pos, message));
        }
        Ok(self.arguments(name, 1, true)?.tokens)
    }

    fn defined_operand(&mut self, defined: Token) -> Result<bool> {
        let parenthesized = self.eat_open_paren()?;
        let name = self.next_raw()?;
        let name = self.macro_name(defined, &[name])?;
        if parenthesized && self.next_raw()?.kind != Kind::CloseParen {
            return Err(self.context.error(defined.pos, "missing ')' after 'defined'"));
        }
        Ok(self.macros.is_defined(name))
    }
}
