//! Writes preprocessed tokens as text that gives the same tokens at the same lines again.

use std::fmt::Write;

use super::Tokens;
use crate::context::Context;
use crate::literal;
use crate::source::Pos;
use crate::token::Kind;

/// Tokens keep their columns up to here, where macros have not pushed them further.
const LAST_KEPT_COLUMN: usize = 200;

pub fn to_text(context: &Context, tokens: &Tokens) -> String {
    let mut text = String::with_capacity(tokens.tokens.len() * 6);
    let mut pragmas = tokens.pragmas.iter().peekable();
    // What the line being written is known as, and its offset.
    let (mut name, mut line, mut line_start) = (None, 0, 0);
    // Positions on that line, and the column of the first.
    let (mut run, mut run_column) = (Pos::new(0)..Pos::new(0), 0);
    let mut previous = Kind::End;
    for (index, &token) in tokens.tokens.iter().enumerate() {
        while let Some((_, pragma)) = pragmas.next_if(|pragma| pragma.0 == index) {
            _ = write!(text, "\n{pragma}\n");
            (name, line_start, run) = (None, text.len(), Pos::new(0)..Pos::new(0));
        }
        if token.kind == Kind::End {
            break;
        }
        if !run.contains(&token.pos)
            && let Some(at) = context.sources.locate(token.pos)
        {
            let before = text.len();
            if name == Some(at.name) && at.line.wrapping_sub(line) < 8 {
                text.extend((0..at.line.wrapping_sub(line)).map(|_| '\n'));
            } else if name == Some(at.name) {
                _ = write!(text, "\n#line {}\n", at.line);
            } else {
                _ = write!(text, "\n#line {} {}\n", at.line, literal::quote(at.name));
            }
            if text.len() > before {
                (line_start, previous) = (text.len(), Kind::End);
            }
            (name, line) = (Some(at.name), at.line);
            (run, run_column) = (token.pos..at.run_end, at.column() as usize - 1);
        }
        let column = run_column + token.pos.at.wrapping_sub(run.start.at) as usize;
        let gap = if column <= LAST_KEPT_COLUMN {
            column.saturating_sub(text.len() - line_start)
        } else {
            0
        };
        text.extend((0..gap.max(could_merge(previous, token.kind).into())).map(|_| ' '));
        text += context.names.spelling(token);
        previous = token.kind;
    }
    text + "\n"
}

fn could_merge(left: Kind, right: Kind) -> bool {
    use Kind::*;
    let alone = |kind| {
        matches!(
            kind,
            OpenParen | CloseParen | OpenBracket | CloseBracket | Comma | Semicolon | End
        )
    };
    let is_word = |kind| matches!(kind, Name | Keyword(_) | Number);
    !alone(left)
        && !alone(right)
        && (is_word(left) == is_word(right) || left == Number || (left, right) == (Dot, Number))
}
