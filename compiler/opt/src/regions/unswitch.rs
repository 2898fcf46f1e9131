//! Takes what the whole group does alike out of a region, so that it happens once.
//!
//! A branch that picks the next barrier by the group's own values moves ahead of the loop over the
//! work-items, and each side gets a loop of its own. Updates of the group's state move behind it.
//!
//! Both move only arithmetic on the group's parameters, which all work-items would compute alike, and
//! which cannot trap. A store moves only if it lies on every path; no region reads the state.

use std::collections::BTreeSet;

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{Args, Block, Function, SecondaryMap, Terminator, Value};

use super::keep::Keeper;
use super::split::state_offset;
use crate::env::Env;
use crate::item::{self, Source, Sources};
use crate::scalar;

/// How many operations the copies of one region may have, beyond those of the region.
const GROWTH: usize = 600;
const MAX_DEPTH: u32 = 4;

/// A region, as the branches that the group takes once and the work at the end of each.
pub enum Tree {
    /// The function gives the condition.
    Branch(Box<(Function, [Tree; 2])>),
    Leaf(Box<Leaf>),
}

pub struct Leaf {
    /// What each work-item does, if anything, until it becomes an [`ItemLoop`](super::ItemLoop).
    pub item: Option<Function>,
    /// What the group does afterwards.
    pub tail: Function,
    /// The regions that may come next.
    pub exits: BTreeSet<i64>,
}

pub fn run(region: Function, keeper: &Keeper, env: &Env) -> Tree {
    grow(region, keeper, env, MAX_DEPTH, &mut { GROWTH })
}

fn grow(mut func: Function, keeper: &Keeper, env: &Env, depth: u32, growth: &mut usize) -> Tree {
    let flow = Flow::new(&func);
    let sources = Sources::new(&func);
    let mut exits = exits(&func, &flow, keeper);
    let decides = |&block: &Block| match &func.blocks[block].term {
        Terminator::Branch(condition, [yes, no]) if exits[yes.block] != exits[no.block] => {
            (sources.of(&func, *condition) == Source::Group).then_some((block, *condition))
        }
        _ => None,
    };
    if let Some((block, condition)) = flow.dom.order.iter().find_map(decides).filter(|_| depth > 0)
    {
        let sides = [0, 1].map(|side| {
            let mut copy = func.clone();
            copy.blocks[block].term =
                Terminator::Jump(func.blocks[block].term.edges()[side].clone());
            scalar::clean(&mut copy, env);
            copy
        });
        let total: usize = sides.iter().map(edit::function_size).sum();
        if let Some(left) =
            growth.checked_sub(total.saturating_sub(edit::size(&func, &flow.cfg.order)))
        {
            *growth = left;
            let test =
                item::slice(&func, |b, importer| [importer.expression(b, condition)][..].into());
            return Tree::Branch(Box::new((
                test,
                sides.map(|side| grow(side, keeper, env, depth - 1, growth)),
            )));
        }
    }
    let exits = std::mem::take(&mut exits[func.entry]);
    let tail = take_tail(&mut func, &flow, keeper, &sources);
    scalar::clean(&mut func, env);
    let acts = edit::insts(&func, &Cfg::new(&func).order).any(|value| env.writes(func.op(value)));
    Tree::Leaf(Box::new(Leaf { item: acts.then_some(func), tail, exits }))
}

/// For each block, the numbers of the regions that it may lead to.
fn exits(func: &Function, flow: &Flow, keeper: &Keeper) -> SecondaryMap<Block, BTreeSet<i64>> {
    let mut exits: SecondaryMap<Block, BTreeSet<i64>> = SecondaryMap::new();
    for &block in &flow.cfg.order {
        for &value in
            func.blocks[block].insts.iter().filter(|&&v| state_offset(func, keeper, v) == Some(0))
        {
            let number = func.as_signed(func.args(value)[1]).expect("a constant number");
            let mut work = vec![block];
            while let Some(block) = work.pop() {
                if exits[block].insert(number) {
                    work.extend(&flow.cfg.preds[block]);
                }
            }
        }
    }
    exits
}

/// Moves out the stores to the group's state that every work-item makes alike.
fn take_tail(func: &mut Function, flow: &Flow, keeper: &Keeper, sources: &Sources) -> Function {
    let order = &flow.cfg.order;
    let returns: Vec<Block> =
        order.iter().copied().filter(|&b| func.successors(b).count() == 0).collect();
    let always: Vec<Block> = order
        .iter()
        .copied()
        .filter(|&b| returns.iter().all(|&end| flow.dom.dominates(b, end)))
        .collect();
    let alike = |&value: &Value| {
        state_offset(func, keeper, value).is_some()
            && sources.of(func, func.args(value)[1]) == Source::Group
    };
    let stores: Vec<Value> = edit::insts(func, &always).filter(alike).collect();
    let tail = item::slice(func, |b, importer| {
        for &store in &stores {
            let [address, stored] =
                [0, 1].map(|index| importer.expression(b, func.args(store)[index]));
            b.store(address, stored);
        }
        Args::new()
    });
    edit::rewrite(func, order, |_, value| {
        if stores.contains(&value) { Rewrite::Remove } else { Rewrite::Keep }
    });
    tail
}
