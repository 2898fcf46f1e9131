//! Gives every cycle a single entry.
//!
//! The edges into the entries of a cycle that has several go to one new block, which sends each
//! work-item on by a number that it carries. No code is copied.
//!
//! It assumes nothing: all values that cross blocks are in variables while the edges change, and each
//! work-item goes on to the block that it would have reached.

use super::ssa;
use crate::cfg::{Cfg, Dominators};
use crate::{
    Block, Builder, CompareOp, Edge, Function, Inst, Op, SecondaryMap, Type, Value, Var, edit,
};

pub fn run(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dom = Dominators::new(&cfg);
    let retreats =
        |from: Block, to: Block| cfg.rank(to) <= cfg.rank(from) && !dom.dominates(to, from);
    if !cfg.order.iter().any(|&from| func.successors(from).any(|to| retreats(from, to))) {
        return;
    }
    ssa::demote(func, &cfg.order, |_, def, user| def != user);
    demote_params(func, &cfg.order);
    let mut parts = vec![Cfg::new(func).order];
    while let Some(part) = parts.pop() {
        for mut cycle in cycles(func, &part) {
            let cfg = Cfg::new(func);
            let inside = set_of(&cycle);
            let is_entry = |block: &Block| cfg.preds[*block].iter().any(|&pred| !inside[pred]);
            let entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            match entries.as_slice() {
                [header] => cycle.retain(|block| block != header),
                _ => add_dispatch(func, &cfg, &entries),
            }
            parts.push(cycle);
        }
    }
    ssa::resolve(func);
}

fn set_of(blocks: &[Block]) -> SecondaryMap<Block, bool> {
    let mut set = SecondaryMap::new();
    blocks.iter().for_each(|&block| set[block] = true);
    set
}

/// Passes the arguments of every edge through variables.
fn demote_params(func: &mut Function, order: &[Block]) {
    let mut vars: SecondaryMap<Block, Vec<Var>> = SecondaryMap::new();
    for &block in &order[1..] {
        let params = std::mem::take(&mut func.blocks[block].params);
        for &param in &params {
            let var = func.vars.push(func.ty(param));
            func.values[param].op = Op::Get(var);
            vars[block].push(var);
        }
        func.blocks[block].insts.splice(0..0, params);
    }
    for &block in order {
        for index in 0..func.blocks[block].term.edges().len() {
            let edge = &mut func.blocks[block].term.edges_mut()[index];
            let (target, args) = (edge.block, std::mem::take(&mut edge.args));
            if !args.is_empty() {
                let middle = edit::split_edge(func, block, index);
                for (&var, arg) in vars[target].iter().zip(args) {
                    func.append(middle, Inst::new(Op::Set(var), Type::VOID, &[arg]));
                }
            }
        }
    }
}

/// The strongly connected components of more than one block, by Kosaraju's algorithm.
fn cycles(func: &Function, part: &[Block]) -> Vec<Vec<Block>> {
    let mut unvisited = set_of(part);
    let mut preds: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut finished = Vec::new();
    for &root in part {
        let mut stack = vec![(root, false)];
        while let Some((block, leaving)) = stack.pop() {
            if leaving {
                finished.push(block);
            } else if std::mem::take(&mut unvisited[block]) {
                stack.push((block, true));
                func.successors(block).for_each(|to| preds[to].push(block));
                stack.extend(func.successors(block).map(|to| (to, false)));
            }
        }
    }
    let mut unassigned = set_of(part);
    let mut components = Vec::new();
    for &root in finished.iter().rev() {
        let (mut component, mut stack) = (Vec::new(), vec![root]);
        while let Some(block) = stack.pop() {
            if std::mem::take(&mut unassigned[block]) {
                component.push(block);
                stack.extend(&preds[block]);
            }
        }
        components.push(component);
    }
    components.retain(|component| component.len() > 1);
    components
}

fn add_dispatch(func: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = func.add_block();
    let choice = func.add_param(header, Type::I32);
    for (number, &entry) in (0..).zip(entries) {
        let number = func.constant(Type::I32, number);
        for &pred in &cfg.preds[entry] {
            let edges = func.blocks[pred].term.edges_mut().iter_mut();
            edges
                .filter(|edge| edge.block == entry)
                .for_each(|e| *e = Edge::new(header, &[number]));
        }
    }
    dispatch(&mut Builder::at(func, header), choice, entries.iter().map(|&entry| entry.into()));
}

/// Takes the edge whose position among `edges` is `choice`.
pub fn dispatch(b: &mut Builder, choice: Value, edges: impl Iterator<Item = Edge>) {
    let mut edges = (0..).zip(edges).peekable();
    while let Some((number, edge)) = edges.next() {
        if edges.peek().is_none() {
            return b.jump(edge);
        }
        let (chosen, rest) = (b.compare_imm(CompareOp::Eq, choice, number), b.func.add_block());
        b.branch(chosen, edge, rest);
        b.block = rest;
    }
}
