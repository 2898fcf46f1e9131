//! Turns `library/` into the static tables that `lib.rs` searches.

mod parse;
#[path = "../src/template.rs"]
mod template;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use parse::{Function, Library};
use template::{Axis, Instance, Property};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut paths = Vec::new();
    find_files(Path::new("library"), &mut paths)?;
    // The other files use the sets of `types.cl`.
    paths.sort_by_key(|path| (!path.ends_with("types.cl"), path.clone()));
    let mut library = Library::default();
    for path in paths {
        library.read(&fs::read_to_string(path)?);
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("index.rs"), tables(&library)?)?;
    Ok(())
}

fn find_files(folder: &Path, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_files(&path, paths)?;
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            paths.push(path);
        }
    }
    Ok(())
}

fn tables(library: &Library) -> Result<String, std::fmt::Error> {
    let properties: Vec<Property> =
        library.properties.iter().map(|((of, name), text)| ((&**of, &**name), &**text)).collect();
    let mut entries = Vec::new();
    let mut out = String::from("static TEMPLATES: &[Template] = &[\n");
    for (template, function) in library.functions.iter().enumerate() {
        let Function { prototype, body, bindings, .. } = function;
        write!(out, "Template {{ prototype: {prototype:?}, body: {body:?}, axes: &[")?;
        for binding in bindings {
            write!(out, "Axis {{ letters: {:?}, rows: &{:?} }},", binding.letters, binding.rows)?;
        }
        out.push_str("] },\n");
        let names = names(function, &properties).into_iter();
        entries.extend(names.map(|(name, first, end)| (name, template, first, end)));
    }
    entries.sort();
    out.push_str("];\nstatic ENTRIES: &[Entry] = &[\n");
    for (name, template, first, end) in entries {
        writeln!(
            out,
            "Entry {{ name: {name:?}, template: {template}, instances: {first}..{end} }},"
        )?;
    }
    let declarations: Vec<_> = library.declarations.iter().collect();
    writeln!(out, "];\nstatic DECLARATIONS: &[(&str, &str)] = &{declarations:?};")?;
    writeln!(out, "static PROPERTIES: &[Property] = &{properties:?};")?;
    Ok(out)
}

/// Each name of a family, with the first of its instances and their end.
fn names(function: &Function, properties: &[Property]) -> Vec<(String, usize, usize)> {
    let bindings = || function.bindings.iter();
    let rows: Vec<Vec<&str>> =
        bindings().map(|binding| binding.rows.iter().map(String::as_str).collect()).collect();
    let axes: Vec<Axis> = bindings()
        .zip(&rows)
        .map(|(binding, rows)| Axis { letters: &binding.letters, rows })
        .collect();
    let total: usize = rows.iter().map(Vec::len).product();
    let unnamed = bindings().filter(|binding| !binding.occurs_in(&function.name));
    let per_name: usize = unnamed.map(|binding| binding.rows.len()).product();
    let entry = |number| {
        let name = Instance { axes: &axes, properties, number }.expand(&function.name);
        (name, number, number + per_name)
    };
    (0..total).step_by(per_name).map(entry).collect()
}
