//! What the commands' messages share.

use std::io::{self, IsTerminal};
use std::path::Path;

/// Whether a stream is a terminal on which the user wants colours.
pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Turns an error into a line such as "cannot read x.cl: is a directory".
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| {
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default().to_lowercase();
        format!("cannot {verb} {}: {reason}", path.display())
    }
}

pub fn join(items: impl IntoIterator<Item = impl std::fmt::Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<String>>().join(separator)
}

/// A program's text, without what would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', " ")
}
