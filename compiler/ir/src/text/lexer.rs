//! A cursor over the text that reads one token at a time. A line's end is a token.

use std::str::FromStr;

use super::{ParseError, type_named};
use crate::Type;

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+')
}

/// Always rests at the start of a token.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
    pub line: u32,
    pub column: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let mut cursor = Self { rest: text, line: 1, column: 1 };
        cursor.skip_blanks();
        cursor.skip_empty_lines();
        cursor
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError { line: self.line, column: self.column, message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match (self.peek_word(), self.rest.chars().next()) {
            (_, None) => "the end of the text".to_owned(),
            (_, Some('\n')) => "the end of the line".to_owned(),
            ("", Some(other)) => format!("`{}`", other.escape_debug()),
            (word, _) => format!("`{word}`"),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        self.column = self.column.saturating_add(bytes as u32);
        taken
    }

    fn skip_blanks(&mut self) {
        self.take(self.rest.len() - self.rest.trim_start_matches([' ', '\t', '\r']).len());
        if self.rest.starts_with(';') {
            self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    fn skip_empty_lines(&mut self) {
        while let Some(rest) = self.rest.strip_prefix('\n') {
            *self = Self { rest, line: self.line.saturating_add(1), column: 1 };
            self.skip_blanks();
        }
    }

    pub fn skip_line(&mut self) {
        self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
        self.skip_empty_lines();
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.at("\n")
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return self.expected("the end of the line");
        }
        self.skip_empty_lines();
        Ok(())
    }

    pub fn at(&self, punctuation: &str) -> bool {
        self.rest.starts_with(punctuation)
    }

    fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(|&byte| is_word_byte(byte)).count()]
    }

    /// Takes a word or a piece of punctuation if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_word = token.bytes().all(is_word_byte);
        let found = if is_word { self.peek_word() == token } else { self.at(token) };
        if found {
            self.take(token.len());
            self.skip_blanks();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// Takes a word that `meaning` knows.
    pub fn known<T>(
        &mut self,
        what: &str,
        meaning: impl FnOnce(&'a str) -> Option<T>,
    ) -> Parsed<T> {
        let word = self.peek_word();
        let Some(item) = meaning(word).filter(|_| !word.is_empty()) else {
            return self.expected(what);
        };
        self.take(word.len());
        self.skip_blanks();
        Ok(item)
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        self.known(what, Some)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.known("a number in range", |word| word.parse().ok())
    }

    /// `keyword NUMBER`.
    pub fn field<T: FromStr>(&mut self, keyword: &str) -> Parsed<T> {
        self.expect(keyword)?;
        self.number()
    }

    pub fn optional_field<T: FromStr>(&mut self, keyword: &str) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| self.number()).transpose()
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.known("a type", |word| type_named(word).filter(|ty| ty.bits() > 0))
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        if !self.at("\"") {
            return self.expected("a string");
        }
        let Some(end) =
            self.rest[1..].find(['"', '\n']).filter(|end| self.rest[end + 1..].starts_with('"'))
        else {
            return self.error("this string does not end on its line");
        };
        let mut source = self.rest[1..=end].bytes();
        let mut bytes = Vec::new();
        while let Some(byte) = source.next() {
            let mut digit = || char::from(source.next()?).to_digit(16);
            let decoded = match byte {
                b'\\' => digit().zip(digit()).map(|(high, low)| (high * 16 + low) as u8),
                _ => Some(byte),
            };
            let Some(decoded) = decoded else {
                return self.error("in a string, two hexadecimal digits must follow `\\`");
            };
            bytes.push(decoded);
        }
        self.take(end + 2);
        self.skip_blanks();
        Ok(bytes)
    }

    pub fn string(&mut self) -> Parsed<String> {
        let start = *self;
        String::from_utf8(self.bytes()?).or_else(|_| start.error("this string is not UTF-8"))
    }

    /// `@name` or `@"name"`.
    pub fn symbol(&mut self) -> Parsed<String> {
        self.expect("@")?;
        if self.at("\"") { self.string() } else { self.word("a name").map(str::to_owned) }
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
