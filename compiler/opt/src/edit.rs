//! Ways to change a function that many passes share.

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    Args, Block, BlockData, Builder, Edge, Effect, Function, Inst, Loc, Op, SecondaryMap,
    Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

/// A map from values to those that take their place.
#[derive(Default)]
pub struct Substitution(SecondaryMap<Value, Option<Value>>);

impl Substitution {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new);
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn apply_to_inst(&self, func: &mut Function, value: Value) {
        func.values[value].args.iter_mut().for_each(|arg| *arg = self.get(*arg));
    }

    pub fn apply(&self, func: &mut Function) {
        let Function { blocks, values, .. } = func;
        for block in blocks.values_mut() {
            for &value in &block.insts {
                values[value].args.iter_mut().for_each(|arg| *arg = self.get(*arg));
            }
            block.term.map_uses(|value| self.get(value));
        }
    }
}

pub enum Rewrite {
    Keep,
    Remove,
    Replace(Value),
}

/// Offers each instruction to `visit`, with its operands already rewritten and a builder that
/// stands just before it. `visit` may add blocks and leave the builder in another one. `order`
/// must put each block after its dominators. Tells whether anything was replaced or removed.
pub fn rewrite(
    func: &mut Function,
    order: &[Block],
    mut visit: impl FnMut(&mut Builder, Value) -> Rewrite,
) -> bool {
    let mut substitution = Substitution::default();
    let mut changed = false;
    for &block in order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        func.blocks[block].insts.reserve(insts.len());
        let mut term = std::mem::take(&mut func.blocks[block].term);
        let mut b = Builder::at(func, block);
        for value in insts {
            substitution.apply_to_inst(b.func, value);
            (b.loc, b.relaxed) = (b.func.values[value].loc, b.func.values[value].relaxed);
            match visit(&mut b, value) {
                Rewrite::Keep => b.func.blocks[b.block].insts.push(value),
                Rewrite::Remove => changed = true,
                Rewrite::Replace(new) => {
                    substitution.insert(value, new);
                    changed = true;
                }
            }
        }
        term.map_uses(|value| substitution.get(value));
        b.func.blocks[b.block].term = term;
    }
    changed
}

/// The block in which each value is defined. Floating values have none.
pub fn def_blocks(func: &Function, order: &[Block]) -> SecondaryMap<Value, Option<Block>> {
    let mut defs = SecondaryMap::with_capacity(func.values.len());
    for &block in order {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| defs[value] = Some(block));
    }
    defs
}

/// Every use in a block, its terminator included.
pub fn uses(func: &Function, block: Block) -> impl Iterator<Item = Value> + '_ {
    let data = &func.blocks[block];
    data.insts.iter().flat_map(|&value| func.args(value)).copied().chain(data.term.uses())
}

pub fn use_counts(func: &Function, order: &[Block]) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::with_capacity(func.values.len());
    order.iter().flat_map(|&block| uses(func, block)).for_each(|value| counts[value] += 1);
    counts
}

pub fn insts<'f>(func: &'f Function, blocks: &'f [Block]) -> impl Iterator<Item = Value> + 'f {
    blocks.iter().flat_map(|&block| func.blocks[block].insts.iter().copied())
}

/// The number of instructions and terminators.
pub fn size(func: &Function, blocks: &[Block]) -> usize {
    blocks.iter().map(|&block| func.blocks[block].insts.len() + 1).sum()
}

pub fn function_size(func: &Function) -> usize {
    size(func, &Cfg::new(func).order)
}

pub fn param_types(func: &Function) -> Vec<Type> {
    func.params().iter().map(|&param| func.ty(param)).collect()
}

/// Puts a new block on an edge, and moves the edge's arguments to that block's jump.
pub fn split_edge(func: &mut Function, from: Block, index: usize) -> Block {
    let middle = func.add_block();
    let edge = std::mem::replace(&mut func.blocks[from].term.edges_mut()[index], middle.into());
    func.blocks[middle].term = Terminator::Jump(edge);
    middle
}

/// Makes the edges from `preds` to `block` meet in a new block before it.
pub fn funnel(func: &mut Function, preds: &[Block], block: Block) -> Block {
    let into = |pred: Block| {
        func.successors(pred)
            .enumerate()
            .filter(|&(_, to)| to == block)
            .map(move |(index, _)| (pred, index))
    };
    if let [(pred, index)] =
        preds.iter().flat_map(|&pred| into(pred)).collect::<Vec<(Block, usize)>>()[..]
    {
        return split_edge(func, pred, index);
    }
    let middle = func.add_block();
    let params = func.blocks[block].params.clone();
    let args: Args = params.iter().map(|&param| func.add_param(middle, func.ty(param))).collect();
    func.blocks[middle].term = Terminator::Jump(Edge { block, args });
    preds.iter().for_each(|&pred| retarget(func, pred, block, middle));
    middle
}

pub fn retarget(func: &mut Function, from: Block, old: Block, new: Block) {
    let edges = func.blocks[from].term.edges_mut();
    edges.iter_mut().filter(|edge| edge.block == old).for_each(|edge| edge.block = new);
}

/// Copies blocks within a function. Edges between them lead to the copies, and their values may be
/// used only among them.
pub fn clone_blocks(func: &mut Function, blocks: &[Block]) -> FxHashMap<Block, Block> {
    let copies: FxHashMap<Block, Block> =
        blocks.iter().map(|&block| (block, func.add_block())).collect();
    let mut values = FxHashMap::default();
    for &block in blocks {
        let mut data = func.blocks[block].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let copy = func.values.push(func.values[*value].clone());
            values.insert(std::mem::replace(value, copy), copy);
        }
        func.blocks[copies[&block]] = data;
    }
    let map = |value: Value| values.get(&value).copied().unwrap_or(value);
    for block in blocks {
        let data = &mut func.blocks[copies[block]];
        for &value in &data.insts {
            func.values[value].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        data.term.map_uses(map);
        for edge in data.term.edges_mut() {
            edge.block = copies.get(&edge.block).copied().unwrap_or(edge.block);
        }
    }
    copies
}

/// Copies values from one function into another.
pub struct Importer<'s> {
    source: &'s Function,
    values: SecondaryMap<Value, Option<Value>>,
}

impl<'s> Importer<'s> {
    pub fn new(source: &'s Function, args: &[Value]) -> Self {
        let mut importer = Self { source, values: SecondaryMap::new() };
        source.params().iter().zip(args).for_each(|(&param, &arg)| importer.bind(param, arg));
        importer
    }

    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old] = Some(new);
    }

    /// The counterpart of a value that is floating or already copied.
    pub fn value(&mut self, func: &mut Function, old: Value) -> Value {
        if let Some(new) = self.values[old] {
            return new;
        }
        let Inst { op, ty, .. } = self.source.values[old];
        let new = match op {
            Op::Slot(slot) => func.add_slot(self.source.slots[slot].clone()),
            Op::ConstLanes(list) => func.constant_lanes(ty, &self.source.lanes[list]),
            _ if op.is_floating() => func.floating(op, ty),
            _ => panic!("{old} = {op:?} is used before its definition in {}", self.source.name),
        };
        self.bind(old, new);
        new
    }

    pub fn args(&mut self, func: &mut Function, old: &[Value]) -> Args {
        old.iter().map(|&value| self.value(func, value)).collect()
    }

    /// Copies an instruction. One that has no place in the source gets the builder's.
    pub fn inst(&mut self, b: &mut Builder, old: Value) -> Value {
        let inst = &self.source.values[old];
        let op = match inst.op {
            Op::Shuffle(list) => Op::Shuffle(b.func.lane_list(&self.source.lanes[list])),
            op => op,
        };
        let loc = if inst.loc == Loc::NONE { b.loc } else { inst.loc };
        let args = self.args(b.func, &inst.args);
        let new = b.func.append(b.block, Inst { op, loc, args, ..*inst });
        self.bind(old, new);
        new
    }

    /// Copies blocks, each after its dominators, and the first into the builder's block. Gives the
    /// copies that return or would jump out, with the values that they return.
    pub fn blocks(&mut self, b: &mut Builder, order: &[Block]) -> Vec<(Block, Args)> {
        let source = self.source;
        let mut copies: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        copies[order[0]] = Some(b.block);
        for &old in &order[1..] {
            let BlockData { cold, unroll, ref params, .. } = source.blocks[old];
            let new = b.func.blocks.push(BlockData { cold, unroll, ..BlockData::default() });
            for &param in params {
                let copy = b.func.add_param(new, source.ty(param));
                b.func.values[copy].loc = source.values[param].loc;
                self.bind(param, copy);
            }
            copies[old] = Some(new);
        }
        let mut ends = Vec::new();
        for &old in order {
            b.block = copies[old].expect("just made");
            for &value in &source.blocks[old].insts {
                self.inst(b, value);
            }
            let mut term = source.blocks[old].term.clone();
            term.map_uses(|value| self.value(b.func, value));
            match term {
                Terminator::Return(values) => ends.push((b.block, values)),
                _ if source.successors(old).any(|to| copies[to].is_none()) => {
                    ends.push((b.block, Args::new()))
                }
                _ => {
                    term.edges_mut()
                        .iter_mut()
                        .for_each(|e| e.block = copies[e.block].expect("inside"));
                    b.func.blocks[b.block].term = term;
                }
            }
        }
        ends
    }

    /// Copies a value together with the effect-free instructions that lead to it.
    pub fn expression(&mut self, b: &mut Builder, root: Value) -> Value {
        let mut stack = vec![root];
        while let Some(&value) = stack.last() {
            let missing = |value: &Value| {
                self.values[*value].is_none() && !self.source.op(*value).is_floating()
            };
            if !missing(&value) {
                stack.pop();
            } else if let Some(arg) = self.source.args(value).iter().copied().find(missing) {
                stack.push(arg);
            } else {
                debug_assert_eq!(self.source.op(value).effect(), Effect::None);
                self.inst(b, value);
            }
        }
        self.value(b.func, root)
    }
}

/// Copies the body of `callee` to the builder's place, leaves the builder after it, and gives
/// what it returns.
pub fn inline(b: &mut Builder, callee: &Function, args: &[Value]) -> Args {
    let returns = Importer::new(callee, args).blocks(b, &Cfg::new(callee).order);
    if let [(block, values)] = returns.as_slice() {
        b.block = *block;
        return values.clone();
    }
    b.block = b.func.add_block();
    for (block, args) in returns {
        b.func.blocks[block].term = Terminator::Jump(Edge { block: b.block, args });
    }
    callee.results.iter().map(|&ty| b.func.add_param(b.block, ty)).collect()
}

/// A function with the given parameters that does what `source` does on the arguments that `bind`
/// makes from them. It has one return, and none of the values that passes have unlinked.
pub fn wrap(
    source: &Function,
    params: &[Type],
    bind: impl FnOnce(&mut Builder) -> Args,
) -> Function {
    let mut func = Function::new(source.name.clone(), params, &source.results);
    func.inlining = source.inlining;
    let mut b = Builder::at_entry(&mut func);
    let args = bind(&mut b);
    let results = inline(&mut b, source, &args);
    b.ret(&results);
    func
}

/// A copy with one return, and none of the values that passes have unlinked.
pub fn compact(source: &Function) -> Function {
    wrap(source, &param_types(source), |b| b.func.params().into())
}
