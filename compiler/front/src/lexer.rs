//! Cuts clean text into preprocessing tokens. It reports nothing: what is wrong becomes a token.

use std::fmt::Write;

use crate::source::Pos;
use crate::token::{Kind, Names, Token};

pub struct Lexer<'t> {
    text: &'t [u8],
    start: Pos,
    pub at: usize,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'t> Lexer<'t> {
    /// Reads from offset `at` of a text whose first byte has position `start`.
    pub fn new(text: &'t [u8], start: Pos, at: usize) -> Self {
        Self { text, start, at }
    }

    /// The tokens of a text that lies in no file, all at `pos`.
    pub fn tokens(text: &str, pos: Pos, names: &mut Names) -> Vec<Token> {
        let mut lexer = Lexer::new(text.as_bytes(), Pos::new(0), 0);
        let next = || Some(Token { pos, ..lexer.next(names) }).filter(|t| t.kind != Kind::End);
        std::iter::from_fn(next).collect()
    }

    fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// Passes white space and comments, but stops at a line's end and at a comment without one.
    fn skip_blanks(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t' | b'\r' | 0 | 0x0b | 0x0c | 0x1a, ..] => 1,
                rest @ [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] => {
                    let mut slashes = memchr::memchr_iter(b'/', rest);
                    let Some(end) = slashes.find(|&at| rest[..at].ends_with(b"*")) else { return };
                    end + 3
                }
                // A byte order mark, where several files were joined into one source.
                [0xef, 0xbb, 0xbf, ..] => 3,
                _ => return,
            };
        }
    }

    pub fn next(&mut self, names: &mut Names) -> Token {
        let before = self.at;
        self.skip_blanks();
        let (start, rest) = (self.at, self.rest());
        let (kind, length) = match rest {
            [] => (Kind::End, 0),
            [b'\n', ..] => (Kind::Newline, 1),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
            [b'"', ..] => quoted_length(rest).map_or((Kind::Stray, 1), |n| (Kind::String, n)),
            [b'\'', ..] => quoted_length(rest).map_or((Kind::Stray, 1), |n| (Kind::Character, n)),
            [b'/', b'*', ..] => (Kind::OpenComment, rest.len()),
            [first, ..] if continues_name(*first) || !first.is_ascii() => match name_length(rest) {
                0 => (Kind::Stray, first_char(rest).map_or(1, char::len_utf8)),
                length => (Kind::Name, length),
            },
            _ => punctuation(rest),
        };
        self.at += length;
        let mut token = Token::bare(kind, Pos::new(self.start.at + start as u32));
        token.spaced = start > before;
        if matches!(kind, Kind::Name | Kind::Number | Kind::String | Kind::Character | Kind::Stray)
        {
            token.text = match std::str::from_utf8(&rest[..length]) {
                Ok(text) => names.intern(text),
                Err(_) => names.intern(&with_escapes(&rest[..length])),
            };
        }
        token
    }

    /// From the start of a line, passes lines until one starts with `#`, and passes that too.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_blanks();
            if !self.rest().is_empty()
                && let (Kind::Hash, length) = punctuation(self.rest())
            {
                self.at += length;
                return true;
            }
            if !self.skip_line() {
                return false;
            }
        }
    }

    /// Passes the rest of a line, and tells whether another follows.
    pub fn skip_line(&mut self) -> bool {
        loop {
            let plain =
                self.rest().iter().take_while(|c| !matches!(c, b'\n' | b'/' | b'"' | b'\''));
            self.at += plain.count();
            self.skip_blanks();
            match self.rest() {
                [] | [b'/', b'*', ..] => return false,
                [b'\n', ..] => break,
                rest @ [b'"' | b'\'', ..] => self.at += quoted_length(rest).unwrap_or(1),
                _ => self.at += 1,
            }
        }
        self.at += 1;
        true
    }
}

fn first_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

fn name_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += text[length..].iter().take_while(|&&byte| continues_name(byte)).count();
        if text.get(length).is_none_or(u8::is_ascii) {
            return length;
        }
        match first_char(&text[length..]) {
            Some(letter) if letter.is_alphanumeric() => length += letter.len_utf8(),
            _ => return length,
        }
    }
}

fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| {
        matches!(pair, [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.'])
            || continues_name(pair[1])
    };
    1 + text.windows(2).take_while(continues).count()
}

fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' if text.get(at + 1) != Some(&b'\n') => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Writes the bytes that are not UTF-8 as octal escapes, which mean the same in a literal.
fn with_escapes(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:o}"));
    }
    text
}

fn punctuation(text: &[u8]) -> (Kind, usize) {
    use Kind::*;
    let or_assign = |plain, assign, length| match text.get(length) {
        Some(b'=') => (assign, length + 1),
        _ => (plain, length),
    };
    match text {
        [b'(', ..] => (OpenParen, 1),
        [b')', ..] => (CloseParen, 1),
        [b'[', ..] => (OpenBracket, 1),
        [b']', ..] => (CloseBracket, 1),
        [b'{', ..] => (OpenBrace, 1),
        [b'}', ..] => (CloseBrace, 1),
        [b',', ..] => (Comma, 1),
        [b';', ..] => (Semicolon, 1),
        [b'?', ..] => (Question, 1),
        [b'~', ..] => (Tilde, 1),
        [b'<', b':', ..] => (OpenBracket, 2),
        [b':', b'>', ..] => (CloseBracket, 2),
        [b'<', b'%', ..] => (OpenBrace, 2),
        [b'%', b'>', ..] => (CloseBrace, 2),
        [b'%', b':', b'%', b':', ..] => (HashHash, 4),
        [b'%', b':', ..] => (Hash, 2),
        [b'#', b'#', ..] => (HashHash, 2),
        [b'#', ..] => (Hash, 1),
        [b':', ..] => (Colon, 1),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'.', ..] => (Dot, 1),
        [b'-', b'>', ..] => (Arrow, 2),
        [b'+', b'+', ..] => (PlusPlus, 2),
        [b'-', b'-', ..] => (MinusMinus, 2),
        [b'&', b'&', ..] => (AmpAmp, 2),
        [b'|', b'|', ..] => (PipePipe, 2),
        [b'<', b'<', ..] => or_assign(Shl, ShlEq, 2),
        [b'>', b'>', ..] => or_assign(Shr, ShrEq, 2),
        [b'+', ..] => or_assign(Plus, PlusEq, 1),
        [b'-', ..] => or_assign(Minus, MinusEq, 1),
        [b'*', ..] => or_assign(Star, StarEq, 1),
        [b'/', ..] => or_assign(Slash, SlashEq, 1),
        [b'%', ..] => or_assign(Percent, PercentEq, 1),
        [b'&', ..] => or_assign(Amp, AmpEq, 1),
        [b'|', ..] => or_assign(Pipe, PipeEq, 1),
        [b'^', ..] => or_assign(Caret, CaretEq, 1),
        [b'<', ..] => or_assign(Less, LessEq, 1),
        [b'>', ..] => or_assign(Greater, GreaterEq, 1),
        [b'=', ..] => or_assign(Eq, EqEq, 1),
        [b'!', ..] => or_assign(Bang, BangEq, 1),
        _ => (Stray, 1),
    }
}

/// The error for a [`Kind::Stray`] token. It names the look-alikes that word processors put in.
pub fn stray_message(spelling: &str) -> String {
    let byte = spelling.strip_prefix('\\').and_then(|octal| u8::from_str_radix(octal, 8).ok());
    let c = match byte {
        // Windows-1252, which is the likeliest encoding of a source that is not UTF-8.
        Some(byte @ 0x91..=0x94) => ['‘', '’', '“', '”'][usize::from(byte - 0x91)],
        Some(0x96) => '–',
        Some(0xa0) => '\u{a0}',
        Some(byte) => return format!("stray byte 0x{byte:02X}, which is not UTF-8"),
        None => spelling.chars().next().unwrap_or_default(),
    };
    let (what, plain) = match c {
        '"' | '\'' => return format!("missing closing {c} on this line"),
        '‘' | '’' | '‚' | '′' => ("typographic quote", "'"),
        '“' | '”' | '„' | '″' | '«' | '»' => ("typographic quote", "\""),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("no-break space", "space"),
        '\u{2010}'..='\u{2015}' | '−' => ("typographic dash", "-"),
        '\u{200b}'..='\u{200d}' | '\u{2060}' => ("zero-width space", "space"),
        _ if c.is_whitespace() => ("typographic space", "space"),
        _ if c.is_ascii_graphic() => return format!("stray '{c}'"),
        _ => return format!("stray character U+{:04X}", u32::from(c)),
    };
    format!("stray {what} (U+{:04X}); write a plain {plain}", u32::from(c))
}
