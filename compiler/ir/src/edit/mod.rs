//! Ways to change a function that the optimizer, check mode and the verifier share.

mod import;
mod inliner;
pub mod reducible;
pub mod sroa;
pub mod ssa;
pub mod variables;

pub use import::Importer;
pub use inliner::{compact, inline, inline_calls, wrap};
use rustc_hash::FxHashMap;

use crate::cfg::Cfg;
use crate::{Args, Block, Builder, Edge, Function, Op, SecondaryMap, Terminator, Type, Value};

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

/// For each parameter of a block, what the edges from these blocks pass to it.
pub fn incoming(func: &Function, blocks: &[Block]) -> SecondaryMap<Value, Vec<Value>> {
    let mut incoming: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for edge in blocks.iter().flat_map(|&block| func.blocks[block].term.edges()) {
        for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
            incoming[param].push(arg);
        }
    }
    incoming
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

/// The values of a kind that the function uses, each once.
pub fn used_values(func: &Function, is_wanted: impl Fn(Op) -> bool) -> Vec<Value> {
    let all = Cfg::new(func).order.into_iter().flat_map(|block| uses(func, block));
    let mut used: Vec<Value> = all.filter(|&value| is_wanted(func.op(value))).collect();
    used.sort_unstable();
    used.dedup();
    used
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
