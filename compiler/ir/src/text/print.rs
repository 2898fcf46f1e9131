//! Writes the text form. It copes with broken functions, so that the verifier can show them.

use std::fmt::{self, Display, Formatter, Write};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{PLAIN_OPS, SCALARS, typed_operand};
use crate::cfg::Cfg;
use crate::{
    Block, Edge, FuncId, Function, Global, GlobalId, Inlining, Kernel, Module, Op, ParamKind,
    Query, Scalar, Terminator, Type, Value,
};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.scalar, SCALARS.iter().find(|(_, scalar)| *scalar == self.scalar)) {
            (Scalar::Ptr(space), _) => write!(f, "ptr.{}", space.name())?,
            (_, entry) => f.write_str(entry.map_or("?", |entry| entry.0))?,
        }
        match self.lanes {
            1 => Ok(()),
            lanes if self.is_ptr() => write!(f, ".x{lanes}"),
            lanes => write!(f, "x{lanes}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Printer::new(self).function(f, &symbol(&self.name))
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let symbols = Symbols::new(self);
        for (id, data) in &self.globals {
            global(f, &symbols, id, data)?;
        }
        for (id, func) in &self.functions {
            if id.index() > 0 || !self.globals.is_empty() {
                f.write_char('\n')?;
            }
            let printer = Printer { symbols: Some(&symbols), ..Printer::new(func) };
            printer.function(f, &symbols.functions[id])?;
        }
        self.kernels.iter().try_for_each(|data| kernel(f, &symbols, data))
    }
}

/// A distinct name for each function and global.
#[derive(Default)]
struct Symbols {
    functions: SecondaryMap<FuncId, String>,
    globals: SecondaryMap<GlobalId, String>,
}

impl Symbols {
    fn new(module: &Module) -> Self {
        let mut symbols = Self::default();
        let mut taken = FxHashSet::default();
        let mut distinct = |name: &str| {
            let mut name = name.to_owned();
            while !taken.insert(name.clone()) {
                name = format!("{name}.{}", taken.len());
            }
            symbol(&name)
        };
        // Names that other units see go first, so that they stay as they are.
        for linked in [true, false] {
            for (id, func) in &module.functions {
                if linked == (func.exported || !func.defined) {
                    symbols.functions[id] = distinct(&func.name);
                }
            }
            for (id, global) in &module.globals {
                if linked == (global.exported || !global.defined) {
                    symbols.globals[id] = distinct(&global.name);
                }
            }
        }
        symbols
    }
}

fn symbol(name: &str) -> String {
    let plain = !name.is_empty() && name.bytes().all(super::lexer::is_word_byte);
    if plain { format!("@{name}") } else { format!("@{}", quoted(name.as_bytes())) }
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text += &format!("\\{byte:02x}"),
        }
    }
    text + "\""
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The words whose flags are set, each after a space.
fn words(flags: &[(bool, &str)]) -> String {
    flags.iter().filter(|flag| flag.0).map(|flag| format!(" {}", flag.1)).collect()
}

fn global(f: &mut Formatter, symbols: &Symbols, id: GlobalId, data: &Global) -> fmt::Result {
    let Global { space, size, align, .. } = data;
    write!(f, "global {} {} size {size} align {align}", symbols.globals[id], space.name())?;
    f.write_str(&words(&[(data.exported, "export"), (!data.defined, "extern")]))?;
    if !data.init.is_empty() {
        write!(f, " init {}", quoted(&data.init))?;
    }
    for relocation in &data.relocations {
        write!(f, " address {} {}", relocation.offset, symbols.globals[relocation.target])?;
    }
    f.write_char('\n')
}

fn kernel(f: &mut Formatter, symbols: &Symbols, kernel: &Kernel) -> fmt::Result {
    let name = quoted(kernel.name.as_bytes());
    write!(f, "\nkernel {name} {}", symbols.functions[kernel.function])?;
    if let Some([x, y, z]) = kernel.required_local_size {
        write!(f, " local_size {x} {y} {z}")?;
    }
    if let Some(size) = kernel.required_sub_group_size {
        write!(f, " sub_group_size {size}")?;
    }
    if let Some(count) = kernel.required_sub_groups {
        write!(f, " sub_groups {count}")?;
    }
    if !kernel.attributes.is_empty() {
        write!(f, " attributes {}", quoted(kernel.attributes.as_bytes()))?;
    }
    writeln!(f, "{} {{", words(&[(kernel.uniform_groups, "uniform_groups")]))?;
    for param in &kernel.params {
        write!(f, "  {} {} ", quoted(param.name.as_bytes()), quoted(param.type_name.as_bytes()))?;
        match param.kind {
            ParamKind::Scalar { size } => write!(f, "scalar size {size}")?,
            ParamKind::Aggregate { size, align } => {
                write!(f, "aggregate size {size} align {align}")?;
            }
            ParamKind::Pointer(space) => write!(f, "pointer {}", space.name())?,
            ParamKind::Image(kind, access) => write!(f, "{} {}", kind.name(), access.name())?,
            ParamKind::Sampler => f.write_str("sampler")?,
        }
        let has = param.qualifiers;
        let flags =
            [(has.constant, "const"), (has.restrict, "restrict"), (has.volatile, "volatile")];
        writeln!(f, "{}", words(&flags))?;
    }
    f.write_str("}\n")
}

fn literal(ty: Type, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty.scalar {
        Scalar::I1 => (bits != 0).to_string(),
        Scalar::F32 if !single.is_nan() => format!("{single:?}"),
        Scalar::F64 if !double.is_nan() => format!("{double:?}"),
        _ if ty.is_int() => ty.signed(bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}

/// Numbers the reachable blocks of a function and their values in the order of the text.
pub(crate) struct Printer<'a> {
    func: &'a Function,
    symbols: Option<&'a Symbols>,
    cfg: Cfg,
    numbers: SecondaryMap<Value, Option<u32>>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(func: &'a Function) -> Self {
        let cfg = Cfg::new(func);
        let mut numbers = SecondaryMap::new();
        let blocks = cfg.order.iter().map(|&block| &func.blocks[block]);
        let values = blocks.flat_map(|data| data.params.iter().chain(&data.insts));
        let named = values.filter(|&&value| {
            func.ty(value) != Type::VOID
                || matches!(func.op(value), Op::Call(_) | Op::Gather { .. })
        });
        named.zip(0..).for_each(|(&value, number)| numbers[value] = Some(number));
        Self { func, symbols: None, cfg, numbers }
    }

    fn function(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        let func = self.func;
        write!(f, "func {name}({})", self.params(func.entry))?;
        if !func.results.is_empty() {
            write!(f, " -> ({})", list(&func.results))?;
        }
        f.write_str(&words(&[
            (func.exported, "export"),
            (func.inlining == Inlining::Always, "inline"),
            (func.inlining == Inlining::Never, "noinline"),
        ]))?;
        if !func.defined {
            return f.write_char('\n');
        }
        f.write_str(" {\n")?;
        self.declarations(f)?;
        for &block in &self.cfg.order {
            if block != func.entry {
                writeln!(f, "{}", self.header(block))?;
            }
            for &value in &func.blocks[block].insts {
                writeln!(f, "  {}", self.inst(value))?;
            }
            writeln!(f, "  {}", self.terminator(block))?;
        }
        f.write_str("}\n")
    }

    /// Declares the slots that are still in use.
    fn declarations(&self, f: &mut Formatter) -> fmt::Result {
        let func = self.func;
        let mut used = vec![false; func.slots.len()];
        for data in self.cfg.order.iter().map(|&block| &func.blocks[block]) {
            let operands = data.insts.iter().flat_map(|&value| func.args(value)).copied();
            for value in operands.chain(data.term.uses()) {
                if let Some(Op::Slot(slot)) = func.values.get(value).map(|inst| inst.op) {
                    used[slot.index()] = true;
                }
            }
        }
        for (slot, data) in func.slots.iter().filter(|(slot, _)| used[slot.index()]) {
            write!(f, "  slot ${} size {} align {}", slot.index(), data.size, data.align)?;
            if !data.name.is_empty() {
                write!(f, " name {}", quoted(data.name.as_bytes()))?;
            }
            f.write_char('\n')?;
        }
        Ok(())
    }

    fn params(&self, block: Block) -> String {
        let params = self.func.blocks[block].params.iter();
        list(params.map(|&param| format!("{}: {}", self.name(param), self.func.ty(param))))
    }

    pub(crate) fn header(&self, block: Block) -> String {
        let data = &self.func.blocks[block];
        let mut text = format!("b{}", self.cfg.rank(block));
        if !data.params.is_empty() {
            text += &format!("({})", self.params(block));
        }
        text += &words(&[(data.cold, "cold")]);
        if let Some(count) = data.unroll {
            text += &format!(" unroll {count}");
        }
        text + ":"
    }

    fn name(&self, value: Value) -> String {
        match self.numbers[value] {
            Some(number) => format!("%{number}"),
            None => format!("%unplaced.{}", value.index()),
        }
    }

    /// A constant leaves out its type where that is `implied`.
    fn operand(&self, value: Value, implied: Type) -> String {
        let Some(inst) = self.func.values.get(value) else { return self.name(value) };
        let text = match inst.op {
            Op::Const(bits) => literal(inst.ty, bits),
            Op::ConstLanes(lanes) => {
                let lanes = self.func.lanes[lanes].iter();
                format!("<{}>", list(lanes.map(|&bits| literal(inst.ty, bits))))
            }
            Op::Undef => "undef".to_owned(),
            Op::Slot(slot) => return format!("${}", slot.index()),
            Op::Global(id) => {
                return self.symbols.map_or(format!("@{id}"), |names| names.globals[id].clone());
            }
            _ => return self.name(value),
        };
        if inst.ty == implied { text } else { format!("{text}:{}", inst.ty) }
    }

    fn operands(&self, values: &[Value], implied: Type) -> String {
        list(values.iter().map(|&value| self.operand(value, implied)))
    }

    fn written_type(&self, value: Value) -> Type {
        let inst = &self.func.values[value];
        let operand = |index: usize| Some(self.func.values.get(*inst.args.get(index)?)?.ty);
        match inst.op {
            Op::Gather { element, .. } => {
                Type { scalar: element, lanes: operand(1).map_or(1, |ty| ty.lanes) }
            }
            op => typed_operand(op).and_then(operand).unwrap_or(inst.ty),
        }
    }

    fn mnemonic(&self, op: Op) -> String {
        match op {
            Op::Unary(op) => op.name().to_owned(),
            Op::Binary(op) => op.name().to_owned(),
            Op::Compare(op) => op.name().to_owned(),
            Op::Cast(op) => op.name().to_owned(),
            Op::Atomic(op) => format!("atomic.{}", op.name()),
            Op::SubGroup(op) => format!("sub_group.{}", op.name()),
            Op::Annotation(kind) => format!("annotation.{}", kind.name()),
            Op::Load(_) => "load".to_owned(),
            Op::Store(_) => "store".to_owned(),
            Op::Gather { .. } => "gather".to_owned(),
            Op::Scatter { .. } => "scatter".to_owned(),
            Op::Query(Query::WorkDim, _) => Query::WorkDim.name().to_owned(),
            Op::Query(query, dim) => format!("{}[{dim}]", query.name()),
            Op::Result(index) => format!("result[{index}]"),
            Op::Extract(lane) => format!("extract[{lane}]"),
            Op::Insert(lane) => format!("insert[{lane}]"),
            Op::Shuffle(pattern) => format!("shuffle[{}]", list(&self.func.lanes[pattern])),
            Op::Uninitialized(number) => format!("uninitialized[{number}]"),
            Op::Get(var) => format!("get[{}]", var.index()),
            Op::Set(var) => format!("set[{}]", var.index()),
            _ => match PLAIN_OPS.iter().find(|entry| entry.1 == op) {
                Some(entry) => entry.0.to_owned(),
                None => format!("{op:?}"),
            },
        }
    }

    pub(crate) fn inst(&self, value: Value) -> String {
        let inst = &self.func.values[value];
        let ty = self.written_type(value);
        let operands = self.operands(&inst.args, ty);
        let mut text = self.numbers[value].map_or(String::new(), |number| format!("%{number} = "));
        if let Op::Call(id) = inst.op {
            let callee = self.symbols.map_or(format!("@{id}"), |names| names.functions[id].clone());
            return format!("{text}call {callee}({operands})");
        }
        text += &self.mnemonic(inst.op);
        if inst.op != Op::Fence {
            text += &format!(" {ty}");
        }
        if !operands.is_empty() {
            text += &format!(" {operands}");
        }
        match inst.op {
            Op::Load(access) | Op::Store(access) => {
                if u32::from(access.align) != ty.bytes() {
                    text += &format!(" align {}", access.align);
                }
                text += &words(&[(access.volatile, "volatile"), (access.padding, "padding")]);
            }
            Op::Gather { scale, fields: 1, .. } | Op::Scatter { scale } => {
                text += &format!(" scale {scale}");
            }
            Op::Gather { scale, fields, .. } => text += &format!(" scale {scale} fields {fields}"),
            _ => {}
        }
        text + &words(&[(inst.relaxed, "relaxed")])
    }

    fn edge(&self, edge: &Edge) -> String {
        let label = format!("b{}", self.cfg.rank(edge.block));
        if edge.args.is_empty() {
            return label;
        }
        format!("{label}({})", self.operands(&edge.args, Type::VOID))
    }

    pub(crate) fn terminator(&self, block: Block) -> String {
        match &self.func.blocks[block].term {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(condition, [yes, no]) => {
                let condition = self.operand(*condition, Type::I1);
                format!("branch {condition}, {}, {}", self.edge(yes), self.edge(no))
            }
            Terminator::Return(values) if values.is_empty() => "return".to_owned(),
            Terminator::Return(values) => format!("return {}", self.operands(values, Type::VOID)),
        }
    }
}
