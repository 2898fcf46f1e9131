//! The table of macros, and `#define`.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::predefined::{self, Special};
use crate::Options;
use crate::context::Result;
use crate::expansions::BodyPlaces;
use crate::lexer::Lexer;
use crate::source::Pos;
use crate::token::{Kind, Names, Symbol, Token};
use crate::warning::Warning;

/// A part of a macro's body.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Token(Token),
    /// It is `raw`, which is unexpanded, next to a `##`.
    Argument {
        index: usize,
        spaced: bool,
        raw: bool,
    },
    Stringify {
        index: usize,
        spaced: bool,
    },
    Paste,
    /// `__VA_OPT__`: that many pieces follow, which count only if there are variable arguments.
    Optional(usize),
}

pub(super) struct Macro {
    /// How many there are, or `None` for a macro without parentheses.
    pub parameters: Option<usize>,
    pub variadic: bool,
    pub body: Vec<Piece>,
    pub places: BodyPlaces,
    /// What followed the name.
    source: Vec<Token>,
    pos: Pos,
}

#[derive(Clone, Default)]
pub(super) enum Definition {
    #[default]
    None,
    /// What follows the name in a predefined macro's definition. It is read on first use.
    Unread(&'static str),
    Special(Special),
    Macro(Rc<Macro>),
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    pub definition: Definition,
    pub disabled: bool,
}

#[derive(Default)]
pub struct Macros {
    pub(super) entries: SecondaryMap<Symbol, Entry>,
    /// The stacks of `#pragma push_macro`.
    pub(super) saved: FxHashMap<Symbol, Vec<Definition>>,
    pub(super) counter: u32,
}

impl Macros {
    pub fn predefined(names: &mut Names, options: &Options) -> Self {
        let mut macros = Self::default();
        predefined::each(options, |name, definition| macros.set(names.intern(name), definition));
        macros
    }

    pub(super) fn set(&mut self, name: Symbol, definition: Definition) {
        self.entries[name].definition = definition;
    }

    pub(super) fn set_disabled(&mut self, name: Symbol, disabled: bool) {
        self.entries[name].disabled = disabled;
    }

    #[inline]
    pub(super) fn is_defined(&self, name: Symbol) -> bool {
        !matches!(
            self.entries[name].definition,
            Definition::None | Definition::Special(Special::Defined)
        )
    }
}

impl Preprocessor<'_> {
    /// The name that a directive's line starts with.
    pub(super) fn macro_name(&mut self, directive: Token, line: &[Token]) -> Result<Symbol> {
        match line.first() {
            Some(name) if name.kind == Kind::Name => Ok(name.text),
            other => {
                Err(self.context.error(other.unwrap_or(&directive).pos, "expected a macro name"))
            }
        }
    }

    pub(super) fn define(&mut self, directive: Token, line: &[Token]) -> Result<()> {
        let (name, pos) = (self.macro_name(directive, line)?, line[0].pos);
        let new = self.read_macro(pos, line[1..].to_vec())?;
        match &self.macros.entries[name].definition {
            Definition::Special(Special::Defined) => {
                return Err(self.context.error(pos, "'defined' cannot be a macro name"));
            }
            Definition::Macro(old) if old.pos != Pos::NONE => {
                let names = &self.context.names;
                if names.join(&old.source) != names.join(&new.source) {
                    self.context.warning(
                        Warning::MacroRedefined,
                        pos,
                        format!("macro '{}' is redefined", &names[name]),
                    );
                    self.context.note(old.pos, "the earlier definition is here");
                }
            }
            _ => {}
        }
        self.macros.set(name, Definition::Macro(new));
        Ok(())
    }

    pub(super) fn read_predefined(&mut self, name: Symbol, text: &str) -> Result<Rc<Macro>> {
        let source = Lexer::tokens(text, Pos::NONE, &mut self.context.names);
        let definition = self.read_macro(Pos::NONE, source)?;
        self.macros.set(name, Definition::Macro(definition.clone()));
        Ok(definition)
    }

    fn read_macro(&mut self, pos: Pos, source: Vec<Token>) -> Result<Rc<Macro>> {
        let mut new = Macro {
            parameters: None,
            variadic: false,
            body: Vec::new(),
            places: BodyPlaces::default(),
            source: Vec::new(),
            pos,
        };
        let mut parameters = FxHashMap::default();
        let mut rest = &source[..];
        if let [Token { kind: Kind::OpenParen, spaced: false, pos, .. }, after @ ..] = rest {
            let Some(close) = after.iter().position(|token| token.kind == Kind::CloseParen) else {
                return Err(self.context.error(*pos, "missing ')' after the macro's parameters"));
            };
            new.variadic = self.read_parameters(&after[..close], *pos, &mut parameters)?;
            new.parameters = Some(parameters.len());
            rest = &after[close + 1..];
        }
        if let Some(paste) =
            [rest.first(), rest.last()].into_iter().flatten().find(|t| t.kind == Kind::HashHash)
        {
            return Err(self.context.error(paste.pos, "'##' cannot start or end a macro"));
        }
        self.read_body(rest, &parameters, &mut new)?;
        let places = self.context.expansions.define(new.body.iter().map(|piece| match piece {
            Piece::Token(token) => token.pos,
            _ => pos,
        }));
        Ok(Rc::new(Macro { source, places, ..new }))
    }

    /// Numbers the parameters, and tells whether the last takes any number of arguments.
    fn read_parameters(
        &mut self,
        list: &[Token],
        pos: Pos,
        parameters: &mut FxHashMap<Symbol, usize>,
    ) -> Result<bool> {
        let mut variadic = false;
        for item in list.split(|token| token.kind == Kind::Comma).filter(|_| !list.is_empty()) {
            let pos = item.first().map_or(pos, |token| token.pos);
            let kinds: Vec<Kind> = item.iter().map(|token| token.kind).collect();
            let name = match kinds[..] {
                [Kind::Name] | [Kind::Name, Kind::Ellipsis] if !variadic => item[0].text,
                [Kind::Ellipsis] if !variadic => self.context.names.intern("__VA_ARGS__"),
                _ => return Err(self.context.error(pos, "invalid macro parameter")),
            };
            variadic = kinds.contains(&Kind::Ellipsis);
            if parameters.insert(name, parameters.len()).is_some() {
                return Err(self.context.error(pos, "duplicate macro parameter"));
            }
        }
        Ok(variadic)
    }

    fn read_body(
        &mut self,
        body: &[Token],
        parameters: &FxHashMap<Symbol, usize>,
        new: &mut Macro,
    ) -> Result<()> {
        let parameter =
            |token: &Token| parameters.get(&token.text).filter(|_| token.kind == Kind::Name);
        let is = |at: usize, kind| body.get(at).is_some_and(|token| token.kind == kind);
        // The open `__VA_OPT__`: its piece, and how many parentheses are open within it.
        let mut optional: Option<(usize, u32)> = None;
        let mut tokens = body.iter().enumerate();
        while let Some((at, token)) = tokens.next() {
            let spaced = token.spaced;
            let piece = match (token.kind, &mut optional) {
                (Kind::HashHash, _) => Piece::Paste,
                (Kind::Hash, _) if new.parameters.is_some() => {
                    let Some(&index) = tokens.next().and_then(|next| parameter(next.1)) else {
                        return Err(self.context.error(token.pos, "'#' needs a macro parameter"));
                    };
                    Piece::Stringify { index, spaced }
                }
                (Kind::Name, _) if let Some(&index) = parameter(token) => {
                    let raw = is(at.wrapping_sub(1), Kind::HashHash) || is(at + 1, Kind::HashHash);
                    Piece::Argument { index, spaced, raw }
                }
                (Kind::Name, None)
                    if new.variadic
                        && is(at + 1, Kind::OpenParen)
                        && &self.context.names[token.text] == "__VA_OPT__" =>
                {
                    tokens.next();
                    optional = Some((new.body.len(), 0));
                    Piece::Optional(0)
                }
                (Kind::CloseParen, Some((start, 0))) => {
                    new.body[*start] = Piece::Optional(new.body.len() - *start - 1);
                    optional = None;
                    continue;
                }
                (Kind::OpenParen | Kind::CloseParen, Some((_, open))) => {
                    *open = if token.kind == Kind::OpenParen { *open + 1 } else { *open - 1 };
                    Piece::Token(*token)
                }
                _ => Piece::Token(*token),
            };
            new.body.push(piece);
        }
        Ok(())
    }
}
