//! Splits the library's files into directives, functions and declarations.

use std::collections::BTreeMap;

/// What one `@for` binds.
#[derive(Clone)]
pub struct Binding {
    pub letters: String,
    pub rows: Vec<String>,
}

impl Binding {
    pub fn occurs_in(&self, text: &str) -> bool {
        text.split('$').skip(1).any(|placeholder| {
            placeholder.trim_start_matches('{').starts_with(|c| self.letters.contains(c))
        })
    }
}

pub struct Function {
    pub name: String,
    pub prototype: String,
    pub body: String,
    /// Those that the prototype mentions, the name's first.
    pub bindings: Vec<Binding>,
}

#[derive(Default)]
pub struct Library {
    pub functions: Vec<Function>,
    pub declarations: BTreeMap<String, String>,
    pub properties: BTreeMap<(String, String), String>,
    sets: BTreeMap<String, Vec<String>>,
    bindings: Vec<Binding>,
}

impl Library {
    /// Adds a file. Comments and line breaks are dropped, so the front end has less to scan.
    pub fn read(&mut self, file: &str) {
        self.bindings.clear();
        let mut item = String::new();
        for line in file.lines() {
            let line = line.split("//").next().unwrap_or(line).trim();
            if let Some(directive) = line.strip_prefix('@') {
                self.directive(directive);
            } else if !line.is_empty() {
                item.push_str(line);
                let closed = item.matches('{').count() == item.matches('}').count();
                if closed && item.ends_with([';', '}']) {
                    self.item(&std::mem::take(&mut item));
                } else {
                    item.push(' ');
                }
            }
        }
        assert!(item.is_empty(), "unfinished item: {item}");
    }

    fn directive(&mut self, line: &str) {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["for", letters, "in", values @ ..] => {
                let binding =
                    Binding { letters: letters.replace(',', ""), rows: self.rows(values) };
                self.bindings.retain(|old| !old.letters.contains(|c| binding.letters.contains(c)));
                self.bindings.push(binding);
            }
            ["set", name, "=", values @ ..] => {
                self.sets.insert(name.to_string(), self.rows(values));
            }
            ["with", value, properties @ ..] => {
                for property in properties {
                    let (name, text) = property.split_once('=').expect("name=value");
                    self.properties.insert((unquote(value), name.to_owned()), unquote(text));
                }
            }
            _ => panic!("unknown directive: @{line}"),
        }
    }

    /// A set stands for each of its values, also in one column of a row.
    fn rows(&self, values: &[&str]) -> Vec<String> {
        let members = |name: &str| self.sets.get(name).cloned().unwrap_or(vec![unquote(name)]);
        let mut rows = Vec::new();
        for value in values {
            let Some((first, rest)) = value.split_once(':') else {
                rows.extend(members(value));
                continue;
            };
            for first in members(first) {
                rows.extend(self.rows(&[rest]).iter().map(|rest| format!("{first}:{rest}")));
            }
        }
        rows
    }

    fn item(&mut self, text: &str) {
        if text.starts_with("typedef ") {
            self.declarations.insert(last_word(text.trim_end_matches(';')), text.to_owned());
        } else if let Some((head, _)) =
            text.strip_prefix("constant ").and_then(|t| t.split_once('['))
        {
            self.declarations.insert(last_word(head), text.to_owned());
        } else {
            self.function(text);
        }
    }

    fn function(&mut self, text: &str) {
        let (prototype, body) = match text.find(") {") {
            Some(end) => (&text[..=end], &text[end + 2..]),
            None => (text.trim_end_matches(';'), ""),
        };
        let parameters = prototype.rfind('(').unwrap_or_else(|| panic!("no function: {text}"));
        let name = last_word(&prototype[..parameters]);
        let mut bindings = self.bindings.clone();
        bindings.retain(|binding| binding.occurs_in(prototype));
        bindings.sort_by_key(|binding| !binding.occurs_in(&name));
        let (prototype, body) = (prototype.to_owned(), body.to_owned());
        self.functions.push(Function { name, prototype, body, bindings });
    }
}

fn unquote(value: &str) -> String {
    value.replace("\"\"", "")
}

fn last_word(text: &str) -> String {
    text.rsplit([' ', '*']).next().unwrap_or(text).to_owned()
}
