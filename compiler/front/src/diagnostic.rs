//! Errors and warnings as data, and their rendering.
//!
//! The form is the one that editors and build tools parse: `file:line:column: error: message`,
//! then the source line and a caret.

use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// Adds to the diagnostic before it, or tells of something that is no mistake.
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// Counted from 1, as is the column, which counts characters.
    pub line: u32,
    pub column: u32,
    /// The source line, or a part of a very long one.
    pub excerpt: String,
    /// How many characters of the excerpt stand before the caret.
    pub caret: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Place>,
}

/// Displays as the plain text of a build log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    pub diagnostics: Vec<Diagnostic>,
}

impl Log {
    /// The build log with a terminal's colour codes.
    pub fn coloured(&self) -> String {
        let mut text = String::new();
        self.render(&mut text, true).expect("a string takes any text");
        text
    }

    fn render(&self, out: &mut dyn Write, coloured: bool) -> fmt::Result {
        let paint = |code: &str, text: &str| match coloured {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.into(),
        };
        for Diagnostic { severity, message, place } in &self.diagnostics {
            if let Some(Place { file, line, column, .. }) = place {
                write!(out, "{} ", paint("1", &format!("{file}:{line}:{column}:")))?;
            }
            let label = match severity {
                Severity::Note => paint("1;36", "note:"),
                Severity::Warning => paint("1;35", "warning:"),
                Severity::Error => paint("1;31", "error:"),
            };
            writeln!(out, "{label} {}", paint("1", message))?;
            if let Some(Place { excerpt, caret, .. }) = place {
                let blank = |c: char| if c == '\t' { c } else { ' ' };
                let indent: String = excerpt.chars().take(*caret).map(blank).collect();
                writeln!(out, "{excerpt}\n{indent}{}", paint("1;32", "^"))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.render(f, false)
    }
}
