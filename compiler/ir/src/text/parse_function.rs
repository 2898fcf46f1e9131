//! Reads one function. Values and blocks get their handles when they are first named.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Parsed};
use super::parse::{Symbols, locate};
use super::{op_named, result_type, typed_operand};
use crate::{
    Access, Args, Block, Edge, Function, Inlining, Inst, Op, Position, Query, Scalar, SlotData,
    Terminator, Type, Value, Var, edit,
};

/// Reads what follows the word `func`.
pub(super) fn parse(
    cursor: &mut Cursor,
    symbols: &Symbols,
    positions: &mut Vec<Position>,
) -> Parsed<Function> {
    let mut parser = Parser {
        func: Function::new(cursor.symbol()?, &[], &[]),
        symbols,
        positions,
        values: Names::new("value `%"),
        blocks: Names::new("block `"),
        slots: FxHashMap::default(),
        vars: FxHashMap::default(),
        promises: Vec::new(),
    };
    parser.signature(cursor)?;
    parser.func.defined = cursor.eat("{");
    if parser.func.defined {
        cursor.end_line()?;
        parser.body(cursor)?;
        recognize_births(&mut parser.func);
    }
    Ok(parser.func)
}

/// Before `birth` existed, it was written as an unused address 2 GiB below the slot.
fn recognize_births(func: &mut Function) {
    let blocks: Vec<Block> = func.blocks.keys().collect();
    let uses = edit::use_counts(func, &blocks);
    for value in func.values.keys() {
        if let (Op::PtrAdd, &[slot, offset]) = (func.op(value), func.args(value))
            && matches!(func.op(slot), Op::Slot(_))
            && func.as_signed(offset) == Some(i32::MIN.into())
            && uses[value] == 0
        {
            let loc = func.values[value].loc;
            func.values[value] = Inst { loc, ..Inst::new(Op::Birth, Type::VOID, &[slot]) };
        }
    }
}

/// What follows the operands of a load or store of type `ty`.
fn promises(cursor: &mut Cursor, ty: Type) -> Parsed<Access> {
    let align = cursor.optional_field("align")?.unwrap_or(ty.bytes() as u16);
    Ok(Access { align, volatile: cursor.eat("volatile"), padding: false })
}

/// Names that may be used before they are defined.
struct Names<'a, T> {
    what: &'static str,
    /// The handle, and the first use while there is no definition.
    table: FxHashMap<&'a str, (T, Option<Cursor<'a>>)>,
}

impl<'a, T: Copy> Names<'a, T> {
    fn new(what: &'static str) -> Self {
        Self { what, table: FxHashMap::default() }
    }

    fn mention(&mut self, cursor: &mut Cursor<'a>, make: impl FnOnce() -> T) -> Parsed<T> {
        let start = *cursor;
        Ok(self.table.entry(cursor.word("a name")?).or_insert_with(|| (make(), Some(start))).0)
    }

    fn define(&mut self, cursor: &mut Cursor<'a>, make: impl FnOnce() -> T) -> Parsed<T> {
        let start = *cursor;
        let name = cursor.word("a name")?;
        let entry = self.table.entry(name).or_insert_with(|| (make(), Some(start)));
        match entry.1.take() {
            Some(_) => Ok(entry.0),
            None => start.error(format!("{}{name}` is defined twice", self.what)),
        }
    }

    fn finish(&self) -> Parsed<()> {
        let open = self.table.iter().filter_map(|(name, entry)| Some((name, entry.1?)));
        match open.min_by_key(|(_, at)| (at.line, at.column)) {
            Some((name, at)) => at.error(format!("{}{name}` is not defined", self.what)),
            None => Ok(()),
        }
    }
}

struct Parser<'a, 'm> {
    func: Function,
    symbols: &'m Symbols,
    positions: &'m mut Vec<Position>,
    values: Names<'a, Value>,
    blocks: Names<'a, Block>,
    slots: FxHashMap<&'a str, Value>,
    vars: FxHashMap<u32, Var>,
    /// Operands whose type the text states, to be checked once all are defined.
    promises: Vec<(Value, Type, Cursor<'a>)>,
}

fn placeholder(func: &mut Function) -> Value {
    func.values.push(Inst::new(Op::Param, Type::VOID, &[]))
}

impl<'a> Parser<'a, '_> {
    fn signature(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        cursor.expect("(")?;
        self.params(cursor, self.func.entry)?;
        if cursor.eat("->") {
            cursor.expect("(")?;
            self.func.results = cursor.list(")", Cursor::ty)?;
        }
        self.func.exported = cursor.eat("export");
        if cursor.eat("inline") {
            self.func.inlining = Inlining::Always;
        } else if cursor.eat("noinline") {
            self.func.inlining = Inlining::Never;
        }
        Ok(())
    }

    fn params(&mut self, cursor: &mut Cursor<'a>, block: Block) -> Parsed<()> {
        self.func.blocks[block].params = cursor.list(")", |cursor| {
            cursor.expect("%")?;
            let param = self.values.define(cursor, || placeholder(&mut self.func))?;
            cursor.expect(":")?;
            self.func.values[param].ty = cursor.ty()?;
            Ok(param)
        })?;
        Ok(())
    }

    fn body(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        while cursor.eat("slot") {
            self.slot(cursor)?;
        }
        self.block(cursor, self.func.entry)?;
        while !cursor.eat("}") {
            let block = self.header(cursor)?;
            self.block(cursor, block)?;
        }
        self.values.finish()?;
        self.blocks.finish()?;
        match self.promises.iter().find(|&&(value, ty, _)| self.func.ty(value) != ty) {
            Some(&(value, ty, at)) => {
                at.error(format!("this says {ty}, but the operand is {}", self.func.ty(value)))
            }
            None => Ok(()),
        }
    }

    fn slot(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let start = *cursor;
        cursor.expect("$")?;
        let name = cursor.word("a name")?;
        let address = self.func.add_slot(SlotData {
            size: cursor.field("size")?,
            align: cursor.field("align")?,
            name: if cursor.eat("name") { cursor.string()? } else { String::new() },
            loc: locate(&start, self.positions),
        });
        if self.slots.insert(name, address).is_some() {
            return start.error(format!("slot `${name}` is defined twice"));
        }
        cursor.end_line()
    }

    fn header(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Block> {
        if cursor.at_end() || cursor.at("%") {
            return cursor.expected("a block's label or `}`");
        }
        let block = self.blocks.define(cursor, || self.func.add_block())?;
        if cursor.eat("(") {
            self.params(cursor, block)?;
        }
        self.func.blocks[block].cold = cursor.eat("cold");
        self.func.blocks[block].unroll = cursor.optional_field("unroll")?;
        cursor.expect(":")?;
        cursor.end_line()?;
        Ok(block)
    }

    fn block(&mut self, cursor: &mut Cursor<'a>, block: Block) -> Parsed<()> {
        loop {
            if let Some(term) = self.terminator(cursor)? {
                self.func.blocks[block].term = term;
                return cursor.end_line();
            }
            let loc = locate(cursor, self.positions);
            let value = if cursor.eat("%") {
                let value = self.values.define(cursor, || placeholder(&mut self.func))?;
                cursor.expect("=")?;
                value
            } else {
                placeholder(&mut self.func)
            };
            self.func.values[value] = Inst { loc, ..self.inst(cursor)? };
            self.func.blocks[block].insts.push(value);
            cursor.end_line()?;
        }
    }

    fn terminator(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Option<Terminator>> {
        Ok(Some(if cursor.eat("jump") {
            Terminator::Jump(self.edge(cursor)?)
        } else if cursor.eat("branch") {
            let condition = self.operand(cursor, Some(Type::I1))?;
            cursor.expect(",")?;
            let yes = self.edge(cursor)?;
            cursor.expect(",")?;
            Terminator::Branch(condition, [yes, self.edge(cursor)?])
        } else if cursor.eat("return") {
            Terminator::Return(self.operands(cursor, None)?)
        } else {
            return Ok(None);
        }))
    }

    fn edge(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Edge> {
        let block = self.blocks.mention(cursor, || self.func.add_block())?;
        let args = if cursor.eat("(") { self.arguments(cursor)? } else { Vec::new() };
        Ok(Edge::new(block, &args))
    }

    fn arguments(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Vec<Value>> {
        cursor.list(")", |cursor| self.operand(cursor, None))
    }

    fn inst(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Inst> {
        if cursor.eat("fence") {
            return Ok(Inst {
                relaxed: cursor.eat("relaxed"),
                ..Inst::new(Op::Fence, Type::VOID, &[])
            });
        }
        if cursor.eat("call") {
            let callee = self.symbols.function(cursor)?;
            cursor.expect("(")?;
            return Ok(Inst::new(Op::Call(callee), Type::VOID, &self.arguments(cursor)?));
        }
        let mut op = self.op(cursor)?;
        let at_type = *cursor;
        let ty = cursor.ty()?;
        let nullary = matches!(op, Op::Query(..) | Op::Get(_));
        let args = if nullary { Args::new() } else { self.operands(cursor, Some(ty))? };
        match &mut op {
            Op::Load(access) => *access = promises(cursor, ty)?,
            Op::Store(access) => {
                *access = promises(cursor, ty)?;
                // `relaxed` is the older word for it.
                access.padding = cursor.eat("padding") || cursor.eat("relaxed");
            }
            Op::Gather { scale, fields, element } => {
                *scale = cursor.field("scale")?;
                *fields = cursor.optional_field("fields")?.unwrap_or(1);
                *element = ty.scalar;
                let mask = Type::I1.with_lanes(ty.lanes);
                self.promises.extend(args.get(2).map(|&value| (value, mask, at_type)));
            }
            Op::Scatter { scale } => *scale = cursor.field("scale")?,
            Op::Get(var) | Op::Set(var) => {
                *var = *self.vars.entry(var.as_u32()).or_insert_with(|| self.func.vars.push(ty));
            }
            _ => {}
        }
        if let Some(&operand) = typed_operand(op).and_then(|index| args.get(index)) {
            self.promises.push((operand, ty, at_type));
        }
        Ok(Inst { relaxed: cursor.eat("relaxed"), ..Inst::new(op, result_type(op, ty), &args) })
    }

    /// The operation with what stands in its brackets. What follows the operands is left blank.
    fn op(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Op> {
        fn index<T: std::str::FromStr>(cursor: &mut Cursor) -> Parsed<T> {
            cursor.expect("[")?;
            let index = cursor.number()?;
            cursor.expect("]").map(|()| index)
        }
        let start = *cursor;
        let name = cursor.word("an instruction")?;
        Ok(match name {
            "load" => Op::Load(Access::aligned(1)),
            "store" => Op::Store(Access::aligned(1)),
            "gather" => Op::Gather { scale: 1, fields: 1, element: Scalar::Void },
            "scatter" => Op::Scatter { scale: 1 },
            "result" => Op::Result(index(cursor)?),
            "extract" => Op::Extract(index(cursor)?),
            "insert" => Op::Insert(index(cursor)?),
            "get" => Op::Get(Var::new(index::<u16>(cursor)?.into())),
            "set" => Op::Set(Var::new(index::<u16>(cursor)?.into())),
            "shuffle" => {
                cursor.expect("[")?;
                Op::Shuffle(self.func.lane_list(&cursor.list("]", Cursor::number)?))
            }
            _ => match (op_named(name), Query::from_name(name)) {
                (Some(op), _) => op,
                (_, Some(query)) => Op::Query(query, index(cursor)?),
                _ => return start.expected("an instruction, `jump`, `branch` or `return`"),
            },
        })
    }

    fn operands(&mut self, cursor: &mut Cursor<'a>, implied: Option<Type>) -> Parsed<Args> {
        let mut args = Args::new();
        while if args.is_empty() { !cursor.at_line_end() } else { cursor.eat(",") } {
            args.push(self.operand(cursor, implied)?);
        }
        Ok(args)
    }

    fn operand(&mut self, cursor: &mut Cursor<'a>, implied: Option<Type>) -> Parsed<Value> {
        if cursor.eat("%") {
            self.values.mention(cursor, || placeholder(&mut self.func))
        } else if cursor.eat("$") {
            cursor.known("the name of a slot", |name| self.slots.get(name).copied())
        } else if cursor.at("@") {
            let (id, space) = self.symbols.global(cursor)?;
            Ok(self.func.floating(Op::Global(id), Type::ptr(space)))
        } else {
            self.constant(cursor, implied)
        }
    }

    fn constant(&mut self, cursor: &mut Cursor<'a>, implied: Option<Type>) -> Parsed<Value> {
        let start = *cursor;
        let per_lane = cursor.eat("<");
        let words = match per_lane {
            true => cursor.list(">", |cursor| cursor.word("a number"))?,
            false => vec![cursor.word("an operand")?],
        };
        let Some(ty) = (if cursor.eat(":") { Some(cursor.ty()?) } else { implied }) else {
            return start.error("this constant needs a type, as in `1:i32`");
        };
        if per_lane && words.len() != usize::from(ty.lanes) {
            return start.error(format!("{ty} has {} lanes, not {}", ty.lanes, words.len()));
        }
        if words == ["undef"] {
            return Ok(self.func.undef(ty));
        }
        let lanes = words.iter().map(|word| {
            literal(word, ty)
                .map_or_else(|| start.error(format!("`{word}` is no {}", ty.lane())), Ok)
        });
        Ok(self.func.constant_lanes(ty, &lanes.collect::<Parsed<Vec<u64>>>()?))
    }
}

fn literal(word: &str, ty: Type) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.ones());
    }
    match ty.scalar {
        Scalar::I1 => word.parse::<bool>().ok().map(u64::from),
        Scalar::F32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Scalar::F64 => word.parse::<f64>().ok().map(f64::to_bits),
        _ => {
            let range = -(1_i128 << (ty.bits() - 1))..=i128::from(ty.ones());
            word.parse::<i128>().ok().filter(|number| range.contains(number)).map(|n| n as u64)
        }
    }
}
