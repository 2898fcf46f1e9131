//! A generated program, written as a file test with only the declarations that it uses.

use std::collections::BTreeSet;

use crate::tree::Node;

/// A parameter of the kernel, which helpers get too, and its value in each launch.
#[derive(Clone)]
pub struct Param {
    pub declaration: String,
    pub name: String,
    pub values: Vec<String>,
}

impl Param {
    /// `ty` ends with a space or a `*`.
    pub fn new(ty: &str, name: &str, values: Vec<String>) -> Self {
        Self { declaration: format!("{ty}{name}"), name: name.to_owned(), values }
    }
}

/// A name, and the line that declares it. It may use the names that come before it.
pub type Declaration = (String, String);

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Says `PARAMS` for the kernel's parameters. Calls pass them as `ARGS`.
    pub signature: String,
    pub variables: Vec<Declaration>,
    pub body: Node,
}

#[derive(Clone)]
pub struct Program {
    /// The range of each launch.
    pub ranges: Vec<String>,
    /// The allocations that arguments may name.
    pub memories: Vec<Declaration>,
    /// The lines between the launches and the code.
    pub preamble: Vec<String>,
    pub globals: Vec<Declaration>,
    pub params: Vec<Param>,
    /// Callees first, and the kernel last.
    pub functions: Vec<Function>,
}

pub fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_owned).collect()
}

/// Puts the declarations that `text` needs ahead of it.
fn declare(declarations: &[Declaration], mut text: String) -> String {
    let mut used = words(&text);
    for (name, line) in declarations.iter().rev() {
        if used.contains(name) {
            used.extend(words(line));
            text = format!("{line}\n{text}");
        }
    }
    text
}

fn indent(text: &str) -> String {
    let mut depth = 0_usize;
    let lines = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    });
    lines.collect()
}

impl Program {
    pub fn text(&self) -> String {
        let mut code = String::new();
        for function in self.functions.iter().rev() {
            if code.is_empty() || words(&code).contains(&function.name) {
                let body = declare(&function.variables, function.body.text());
                code = format!("\n{} {{\n{body}}}\n{code}", function.signature);
            }
        }
        // Every kernel has `n`, and each buffer that another argument is made from.
        let mut used = words(&format!("{code} n"));
        for param in self.params.iter().rev() {
            if used.contains(&param.name) {
                used.extend(words(&param.values.join(" ")));
            }
        }
        let params: Vec<&Param> =
            self.params.iter().filter(|param| used.contains(&param.name)).collect();
        let list = |item: &dyn Fn(&Param) -> String| {
            params.iter().map(|param| item(param)).collect::<Vec<_>>()
        };
        let code = code
            .replace("PARAMS", &list(&|param| param.declaration.clone()).join(", "))
            .replace("ARGS", &list(&|param| param.name.clone()).join(", "));

        let mut text = String::new();
        for (run, range) in self.ranges.iter().enumerate() {
            let values = list(&|param| format!("{}={}", param.name, param.values[run]));
            text += &format!("// RUN: {range} {}\n", values.join(" "));
        }
        for line in &self.preamble {
            text += &format!("{line}\n");
        }
        declare(&self.memories, text) + &indent(&declare(&self.globals, code))
    }

    /// The program after the cut of this number, or `None` past the last one.
    fn cut(&self, mut number: usize) -> Option<Self> {
        let mut smaller = self.clone();
        if self.ranges.len() > 1 {
            if number < self.ranges.len() {
                smaller.ranges.remove(number);
                smaller.params.iter_mut().for_each(|param| drop(param.values.remove(number)));
                return Some(smaller);
            }
            number -= self.ranges.len();
        }
        for function in smaller.functions.iter_mut().rev() {
            if let Some(body) = function.body.cut(&mut number) {
                function.body = body;
                return Some(smaller);
            }
        }
        None
    }

    /// Makes every cut after which its text `fails` still.
    pub fn reduce(mut self, mut fails: impl FnMut(&str) -> bool) -> Self {
        loop {
            let (before, mut number) = (self.text(), 0);
            while let Some(smaller) = self.cut(number) {
                let text = smaller.text();
                if text == self.text() || fails(&text) {
                    self = smaller;
                } else {
                    number += 1;
                }
            }
            if self.text() == before {
                return self;
            }
        }
    }
}
