//! A recursive-descent parser that has the checker build each node as soon as it is read.
//!
//! Any error abandons the construct that holds it. Parsing resumes after the initializer,
//! condition, member, statement or declaration, so one build reports several errors.

mod assembly;
mod attribute;
mod declaration;
mod declarator;
mod enumeration;
mod expression;
mod function;
mod initializer;
mod primary;
mod reach;
mod record;
mod scope;
mod specifier;
mod statement;
mod switch;
mod undeclared;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::attribute::has_attribute;
pub use self::primary::has_builtin;
use self::scope::{Scope, Tag};
use crate::ast::{FunctionId, VarId};
use crate::check::{Checker, Entity};
use crate::context::{Reported, Result};
use crate::limits;
use crate::preprocess::{Pragma, Tokens};
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::warning::Levels;

pub struct Parser<'p, 'a> {
    check: &'p mut Checker<'a>,
    tokens: &'p [Token],
    at: usize,
    /// Those not yet applied.
    pragmas: &'p [(usize, Pragma)],
    levels: &'p [(usize, Levels)],
    packing: Option<u32>,
    nesting: u32,
    names: Scope<Entity>,
    tags: Scope<Tag>,
    /// Functions and variables with linkage, in whatever scope they were declared.
    functions: FxHashMap<Symbol, SmallVec<[FunctionId; 2]>>,
    globals: FxHashMap<Symbol, VarId>,
    /// Those of the typedefs that name functions' types.
    param_lists: Vec<declarator::Params>,
    /// The function being defined.
    body: Option<statement::Body>,
    /// A `&` stands before the operand being read.
    is_addressed: bool,
    /// Undeclared names that have been reported in this function.
    unknown: FxHashSet<Symbol>,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub fn new(check: &'p mut Checker<'a>, tokens: &'p Tokens) -> Self {
        Self {
            check,
            tokens: &tokens.tokens,
            at: 0,
            pragmas: &tokens.pragmas,
            levels: &tokens.levels,
            packing: None,
            nesting: 0,
            names: Scope::default(),
            tags: Scope::default(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            param_lists: Vec::new(),
            body: None,
            is_addressed: false,
            unknown: FxHashSet::default(),
        }
    }

    pub fn translation_unit(&mut self) -> Result<()> {
        while !self.is(Kind::End) {
            self.apply_pragmas();
            let start = self.at;
            if self.declaration().is_err() {
                self.skip_statement(start)?;
                self.at = self.at.max(start + 1);
            }
        }
        self.check.context.no_errors()
    }

    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn ahead(&self, count: usize) -> Token {
        self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    fn pos(&self) -> Pos {
        self.peek().pos
    }

    fn is(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    fn take(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.is(kind);
        self.at += usize::from(found);
        found
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) {
            return Ok(());
        }
        Err(self.expected(&format!("'{}'", kind.punctuation().unwrap_or_default())))
    }

    fn expect_name(&mut self) -> Result<Token> {
        if self.is(Kind::Name) { Ok(self.take()) } else { Err(self.expected("a name")) }
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        let token = self.peek();
        let message = match token.kind {
            Kind::End => format!("expected {what} before the end of the source"),
            _ => format!("expected {what} before '{}'", self.check.context.names.spelling(token)),
        };
        self.check.error(token.pos, message)
    }

    /// Like `expect`, but a missing `;` at the end of a line is reported there and then supplied.
    fn end_statement(&mut self) -> Result<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        let (last, sources) = (self.tokens[self.at - 1], &self.check.context.sources);
        let line = |pos| sources.locate(pos).map(|location| location.line);
        if line(last.pos) == line(self.pos()) {
            return self.expect(Kind::Semicolon);
        }
        let message = format!("expected ';' after '{}'", self.check.context.names.spelling(last));
        self.check.error(last.pos, message);
        self.check.context.keep_going()
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen)?;
        let result = self.nested(inside)?;
        self.expect(Kind::CloseParen).map(|()| result)
    }

    /// Runs one level of a recursion.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= limits::NESTING {
            return Err(self.check.context.over_limit(
                self.pos(),
                "nesting",
                limits::NESTING.into(),
                "levels",
            ));
        }
        self.nesting += 1;
        let result = limits::with_stack(|| step(self));
        self.nesting -= 1;
        result
    }

    /// Gives the warnings the levels that they have at the next token. Unlike the other pragmas,
    /// these count within a statement too, where a macro may put them around one operand.
    fn apply_warning_levels(&mut self) {
        while let [(first, levels), rest @ ..] = self.levels
            && *first <= self.at
        {
            self.check.context.levels = *levels;
            self.levels = rest;
        }
    }

    fn apply_pragmas(&mut self) {
        self.apply_warning_levels();
        while let [(before, pragma), rest @ ..] = self.pragmas
            && *before <= self.at
        {
            match *pragma {
                Pragma::Contract(on) => self.check.contracts = on,
                Pragma::Pack(bytes) => self.packing = bytes,
            }
            self.pragmas = rest;
        }
    }

    /// Moves to the first token from here on that `stops`, or that closes a bracket which was open
    /// at `start`. Tokens within brackets opened since `start` never stop it.
    fn skip_until(&mut self, start: usize, stops: impl Fn(Kind) -> bool) -> Result<()> {
        self.check.context.keep_going()?;
        let failed_at = std::mem::replace(&mut self.at, start);
        let mut open = Vec::new();
        loop {
            let kind = self.peek().kind;
            let closes = |opener| open.iter().rposition(|&(kind, _)| kind == opener);
            let closed = match kind {
                Kind::CloseParen => closes(Kind::OpenParen),
                Kind::CloseBracket => closes(Kind::OpenBracket),
                Kind::CloseBrace => closes(Kind::OpenBrace),
                // Only a `for` has a semicolon directly in parentheses; others lack their end.
                Kind::Semicolon => {
                    let kept =
                        open.iter().rposition(|&(kind, is_for)| kind == Kind::OpenBrace || is_for);
                    open.truncate(kept.map_or(0, |index| index + 1));
                    None
                }
                _ => None,
            };
            let unmatched_brace = kind == Kind::CloseBrace && closed.is_none();
            let outside = open.is_empty()
                || (open.len() == 1
                    && closed.is_some()
                    && stops(Kind::CloseBrace)
                    && kind == Kind::CloseBrace);
            if kind == Kind::End
                || (self.at >= failed_at && (unmatched_brace || (outside && stops(kind))))
            {
                self.at += usize::from(closed.is_some());
                return Ok(());
            }
            open.truncate(closed.unwrap_or(usize::MAX));
            if matches!(kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace) {
                if open.len() > limits::NESTING as usize {
                    return Err(self.check.context.over_limit(
                        self.pos(),
                        "nesting",
                        limits::NESTING.into(),
                        "levels",
                    ));
                }
                open.push((
                    kind,
                    self.at > 0 && self.tokens[self.at - 1].kind == Kind::Keyword(Keyword::For),
                ));
            }
            self.at += 1;
        }
    }

    /// Passes the rest of the statement or declaration that began at `start`.
    fn skip_statement(&mut self, start: usize) -> Result<()> {
        self.skip_until(start, |kind| matches!(kind, Kind::Semicolon | Kind::CloseBrace))?;
        self.eat(Kind::Semicolon);
        Ok(())
    }
}
