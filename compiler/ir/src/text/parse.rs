//! Reads a module: its globals and kernels here, its functions in [`super::parse_function`].

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Parsed};
use super::{ParseError, parse_function};
use crate::{
    AccessQualifier, FuncId, Global, GlobalId, ImageKind, Kernel, Loc, Module, Param, ParamKind,
    Position, Relocation, SourceFile, Space, TypeQualifiers,
};

/// Reads the text form. The module is safe to compile only once [`crate::verify::module`] has
/// accepted it. Its positions refer to the text.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut cursor = Cursor::new(text);
    let symbols = Symbols::collect(cursor)?;
    let mut module = Module::default();
    module.files.push(SourceFile { name: "<ir>".to_owned(), text: text.into() });
    while !cursor.at_end() {
        if cursor.eat("func") {
            let func = parse_function::parse(&mut cursor, &symbols, &mut module.positions)?;
            module.functions.push(func);
        } else if cursor.eat("global") {
            let loc = locate(&cursor, &mut module.positions);
            module.globals.push(global(&mut cursor, &symbols, loc)?);
        } else if cursor.eat("kernel") {
            module.kernels.push(kernel(&mut cursor, &symbols)?);
        } else {
            return cursor.expected("`func`, `global` or `kernel`");
        }
        cursor.end_line()?;
    }
    Ok(module)
}

pub(super) fn locate(cursor: &Cursor, positions: &mut Vec<Position>) -> Loc {
    positions.push(Position { file: 0, line: cursor.line, column: cursor.column });
    Loc(positions.len() as u32 - 1)
}

/// The module's names, which may be used before their definitions.
#[derive(Default)]
pub(super) struct Symbols {
    functions: FxHashMap<String, FuncId>,
    globals: FxHashMap<String, (GlobalId, Space)>,
}

impl Symbols {
    fn collect(mut cursor: Cursor) -> Parsed<Self> {
        let mut symbols = Self::default();
        while !cursor.at_end() {
            let is_function = cursor.eat("func");
            if (is_function || cursor.eat("global")) && cursor.at("@") {
                let start = cursor;
                let name = cursor.symbol()?;
                if symbols.functions.contains_key(&name) || symbols.globals.contains_key(&name) {
                    return start.error(format!("`@{name}` is defined twice"));
                }
                if is_function {
                    symbols.functions.insert(name, FuncId::new(symbols.functions.len()));
                } else {
                    let id = GlobalId::new(symbols.globals.len());
                    symbols.globals.insert(name, (id, space(&mut cursor)?));
                }
            }
            cursor.skip_line();
        }
        Ok(symbols)
    }

    pub fn function(&self, cursor: &mut Cursor) -> Parsed<FuncId> {
        look_up(&self.functions, "function", cursor)
    }

    pub fn global(&self, cursor: &mut Cursor) -> Parsed<(GlobalId, Space)> {
        look_up(&self.globals, "global", cursor)
    }
}

fn look_up<T: Copy>(table: &FxHashMap<String, T>, what: &str, cursor: &mut Cursor) -> Parsed<T> {
    let start = *cursor;
    let name = cursor.symbol()?;
    table
        .get(&name)
        .map_or_else(|| start.error(format!("no {what} is named `@{name}`")), |&id| Ok(id))
}

fn space(cursor: &mut Cursor) -> Parsed<Space> {
    cursor.known("an address space", Space::from_name)
}

fn global(cursor: &mut Cursor, symbols: &Symbols, loc: Loc) -> Parsed<Global> {
    let mut global = Global {
        name: cursor.symbol()?,
        space: space(cursor)?,
        size: cursor.field("size")?,
        align: cursor.field("align")?,
        exported: cursor.eat("export"),
        defined: !cursor.eat("extern"),
        init: if cursor.eat("init") { cursor.bytes()? } else { Vec::new() },
        relocations: Vec::new(),
        loc,
    };
    while let Some(offset) = cursor.optional_field("address")? {
        global.relocations.push(Relocation { offset, target: symbols.global(cursor)?.0 });
    }
    Ok(global)
}

fn kernel(cursor: &mut Cursor, symbols: &Symbols) -> Parsed<Kernel> {
    let mut kernel = Kernel {
        name: cursor.string()?,
        function: symbols.function(cursor)?,
        required_local_size: match cursor.optional_field("local_size")? {
            Some(x) => Some([x, cursor.number()?, cursor.number()?]),
            None => None,
        },
        required_sub_group_size: cursor.optional_field("sub_group_size")?,
        required_sub_groups: cursor.optional_field("sub_groups")?,
        attributes: if cursor.eat("attributes") { cursor.string()? } else { String::new() },
        uniform_groups: cursor.eat("uniform_groups"),
        params: Vec::new(),
    };
    cursor.expect("{")?;
    cursor.end_line()?;
    while !cursor.eat("}") {
        kernel.params.push(Param {
            name: cursor.string()?,
            type_name: cursor.string()?,
            kind: param_kind(cursor)?,
            qualifiers: TypeQualifiers {
                constant: cursor.eat("const"),
                restrict: cursor.eat("restrict"),
                volatile: cursor.eat("volatile"),
            },
        });
        cursor.end_line()?;
    }
    Ok(kernel)
}

fn param_kind(cursor: &mut Cursor) -> Parsed<ParamKind> {
    Ok(if cursor.eat("scalar") {
        ParamKind::Scalar { size: cursor.field("size")? }
    } else if cursor.eat("aggregate") {
        ParamKind::Aggregate { size: cursor.field("size")?, align: cursor.field("align")? }
    } else if cursor.eat("pointer") {
        ParamKind::Pointer(space(cursor)?)
    } else if cursor.eat("sampler") {
        ParamKind::Sampler
    } else {
        let kind = cursor.known("a kind of parameter", ImageKind::from_name)?;
        ParamKind::Image(kind, cursor.known("an access qualifier", AccessQualifier::from_name)?)
    })
}
