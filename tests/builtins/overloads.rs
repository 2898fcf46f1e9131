//! Every overload in the library compiles to valid IR.

use std::fmt::Write;

use heddle_compiler::front::{self, Linkage, Options, Source};
use heddle_compiler::ir::verify;

use crate::harness::PRAGMAS;

/// A function that passes its parameters to the overload.
fn caller(name: &str, number: usize, prototype: &str) -> String {
    let (result, params) = prototype.split_once(&format!(" {name}(")).unwrap();
    let names =
        params.trim_end_matches(')').split(',').filter_map(|param| param.rsplit([' ', '*']).next());
    let args: Vec<&str> = names.filter(|&arg| arg != "void").collect();
    let verb = if result == "void" { "" } else { "return" };
    format!("{result} call{number}({params} {{ {verb} {name}({}); }}", args.join(", "))
}

fn compile(names: impl Iterator<Item = &'static str>) {
    let options = Options::parse("-cl-std=CL3.0 -Werror").unwrap();
    for name in names {
        let mut text = PRAGMAS.to_owned();
        for (number, overload) in heddle_builtins::overloads(name).iter().enumerate() {
            writeln!(text, "{}", caller(name, number, &overload.prototype)).unwrap();
        }
        let source = Source { name, bytes: text.as_bytes() };
        let compiled = front::compile(source, &options, &[], Linkage::Separate);
        let module = compiled.unwrap_or_else(|failure| panic!("{failure}")).module;
        verify::module(&module).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn conversions() {
    compile(heddle_builtins::names().filter(|name| name.starts_with("convert_")));
}

/// The library's own functions are compiled as the others call them.
#[test]
fn all_others() {
    compile(
        heddle_builtins::names()
            .filter(|name| !name.starts_with("convert_") && !name.starts_with("__")),
    );
}
