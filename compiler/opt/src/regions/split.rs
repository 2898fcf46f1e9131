//! Splits a kernel at its barriers.
//!
//! A region is an item function that runs from the start, or from one barrier, up to the next. It
//! restores the values that live into it, saves those that live out, and stores the number of the
//! next region in the group's state.
//!
//! Where work-items might disagree on reaching a barrier, each also records the region that it
//! waits for, and sits out the others. So one that has returned stays out, and nothing hangs.
//!
//! Otherwise the divergence analysis has shown that all take the same path, and any may name the next
//! region. A private variable that may be accessed on both sides of a barrier, or whose address
//! escapes, gets a copy for each work-item of the group.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Importer, reducible, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{
    Block, Builder, CompareOp, Function, GlobalId, Op, SecondaryMap, Slot, Terminator, Type, Value,
    Var,
};

use super::keep::{Keep, Keeper};
use super::recompute;
use crate::analysis::divergence::Divergence;
use crate::analysis::shape::Shape;
use crate::bind::Bound;
use crate::item;
use crate::private::{self, SlotUses, Usage};
use crate::scalar::{self, canonical};

/// The number of the region that follows the last.
pub const DONE: i64 = -1;

pub struct Split {
    /// The first starts the kernel.
    pub regions: Vec<Function>,
    /// `None` for a kernel without barriers.
    pub barriers: Option<Barriers>,
}

pub struct Barriers {
    pub keeper: Keeper,
    /// Whether work-items may disagree on reaching one.
    pub uneven: bool,
    /// For each region, how many loops its start is in.
    pub depths: Vec<u32>,
}

pub fn split(bound: &mut Bound) -> Split {
    let mut func = bound.func.clone();
    let resumes = end_blocks_at(&mut func, Op::Barrier);
    if resumes.is_empty() {
        return Split { regions: vec![func], barriers: None };
    }
    let Bound { ref mut env, ref mut arena, group, .. } = *bound;
    let crossing = crossing_slots(&func, &resumes);
    private::lay_out_for_group(&mut func, |slot| crossing[slot], group, env, arena);
    let flow = canonical::run(&mut func);
    let ids: Vec<Shape> = item::IDS.map(|dim| Shape::id(dim, 0)).collect();
    let mut divergence = Divergence::of_group(&func, &flow, env, &ids, &resumes);
    if recompute::run(&mut func, &flow, &divergence, &resumes) {
        scalar::dce::run(&mut func, env);
        divergence = Divergence::of_group(&func, &flow, env, &ids, &resumes);
    }
    let mut keeper = Keeper::new(&func, &flow, &resumes, env, group);
    keeper.assign(&func, &flow, &divergence, env, arena);
    let uneven = resumes.iter().any(|&block| divergence.is_controlled(block));
    let waiting = uneven.then(|| keeper.add_array(env, arena, Type::I32));
    let depths = std::iter::once(0).chain(resumes.iter().map(|&block| flow.depth(block))).collect();
    let last = resumes.len();
    let mut splitter = Splitter::new(func, &flow, resumes, &keeper, waiting);
    let extract = |number: usize| {
        let mut region = splitter.region(number);
        scalar::clean(&mut region, env);
        reducible::run(&mut region);
        drop_unchanged_saves(&mut region, &keeper);
        region
    };
    let regions = (0..=last).map(extract).collect();
    Split { regions, barriers: Some(Barriers { keeper, uneven, depths }) }
}

/// Replaces each instruction of this kind by a jump to a new block, and gives those blocks.
pub fn end_blocks_at(func: &mut Function, op: Op) -> Vec<Block> {
    let mut resumes = Vec::new();
    for mut block in Cfg::new(func).order {
        while let Some(at) = func.blocks[block].insts.iter().position(|&v| func.op(v) == op) {
            let resume = func.add_block();
            func.blocks[resume].insts = func.blocks[block].insts.drain(at..).skip(1).collect();
            let jump = Terminator::Jump(resume.into());
            func.blocks[resume].term = std::mem::replace(&mut func.blocks[block].term, jump);
            resumes.push(resume);
            block = resume;
        }
    }
    resumes
}

/// The slots that may be accessed both before and after some barrier.
fn crossing_slots(func: &Function, resumes: &[Block]) -> SecondaryMap<Slot, bool> {
    let slot_uses = SlotUses::new(func);
    let mut users: SecondaryMap<Slot, Vec<Block>> = SecondaryMap::new();
    for block in Cfg::new(func).order {
        for slot in edit::uses(func, block).filter_map(|value| slot_uses.slot_of(func, value)) {
            users[slot].push(block);
        }
    }
    let reached_from = |mut work: Vec<Block>| {
        let mut reached: SecondaryMap<Block, bool> = SecondaryMap::new();
        while let Some(block) = work.pop() {
            work.extend(
                func.successors(block).filter(|&to| !std::mem::replace(&mut reached[to], true)),
            );
        }
        reached
    };
    let mut crossing = SecondaryMap::new();
    for (slot, users) in users.iter().filter(|(_, users)| !users.is_empty()) {
        let later = reached_from(users.clone());
        let barriers: Vec<Block> = resumes.iter().copied().filter(|&block| later[block]).collect();
        let beyond = reached_from(barriers.clone());
        crossing[slot] = slot_uses.usage[slot] == Usage::Escapes
            || users.iter().any(|user| beyond[*user] || barriers.contains(user));
    }
    crossing
}

struct Splitter<'a> {
    /// The kernel as it was, for the values that are recomputed.
    original: Function,
    /// The kernel with its live values in variables, and a return at each barrier.
    func: Function,
    vars: SecondaryMap<Value, Option<Var>>,
    resumes: Vec<Block>,
    keeper: &'a Keeper,
    waiting: Option<GlobalId>,
}

impl<'a> Splitter<'a> {
    fn new(
        original: Function,
        flow: &Flow,
        resumes: Vec<Block>,
        keeper: &'a Keeper,
        waiting: Option<GlobalId>,
    ) -> Self {
        let mut func = original.clone();
        let mut is_live: SecondaryMap<Value, bool> = SecondaryMap::new();
        keeper.live.iter().flatten().for_each(|&value| is_live[value] = true);
        let vars = ssa::demote(&mut func, &flow.cfg.order, |value, def, user| {
            is_live[value] && def != user
        });
        for &ty in &keeper.cells {
            func.add_param(func.entry, ty);
        }
        let mut splitter = Self { original, func, vars, resumes, keeper, waiting };
        let returns =
            |block: &Block| matches!(splitter.func.blocks[*block].term, Terminator::Return(_));
        if let Some(last) = flow.cfg.order.iter().copied().find(returns) {
            splitter.leave(last, DONE, &[]);
        }
        for (index, live) in keeper.live.iter().enumerate() {
            splitter.leave(flow.cfg.preds[splitter.resumes[index]][0], index as i64 + 1, live);
        }
        splitter
    }

    fn leave(&mut self, block: Block, next: i64, live: &[Value]) {
        let mut b = Builder::at(&mut self.func, block);
        for &value in live.iter().filter(|&&value| self.keeper.keep[value] != Keep::Recompute) {
            let current = b.get(self.vars[value].expect("a live value"));
            self.keeper.save(&mut b, self.keeper.keep[value], current);
        }
        let number = b.int(Type::I32, next);
        if let Some(array) = self.waiting {
            self.keeper.save(&mut b, Keep::Item(array), number);
        }
        // One work-item that returns does not end the group.
        if next != DONE || self.waiting.is_none() {
            let address = self.keeper.in_state(&mut b, 0);
            b.store(address, number);
        }
        b.ret(&[]);
    }

    /// Adds the code that resumes after a barrier, and gives its first block.
    fn enter(&mut self, index: usize) -> Block {
        let (start, body) = (self.func.add_block(), self.func.add_block());
        let params = self.func.params().to_vec();
        let cells = &params[self.original.params().len()..];
        let mut importer = Importer::new(&self.original, &params);
        let mut b = Builder::at(&mut self.func, start);
        b.jump(body);
        if let Some(array) = self.waiting {
            let awaited = self.keeper.restore(&mut b, Keep::Item(array), Type::I32, cells);
            let due = b.compare_imm(CompareOp::Eq, awaited.expect("an element"), index as i64 + 1);
            let absent = b.func.add_block();
            b.branch(due, body, absent);
        }
        b.block = body;
        for &value in &self.keeper.live[index] {
            let restored = self.keeper.restore(
                &mut b,
                self.keeper.keep[value],
                self.original.ty(value),
                cells,
            );
            let restored = restored.unwrap_or_else(|| importer.expression(&mut b, value));
            b.set(self.vars[value].expect("a live value"), restored);
        }
        b.jump(self.resumes[index]);
        start
    }

    /// Copies only the blocks that the region reaches, as a kernel may have very many regions.
    fn region(&mut self, number: usize) -> Function {
        let start = number.checked_sub(1).map_or(self.func.entry, |index| self.enter(index));
        let whole = &self.func;
        let mut func = Function::new(whole.name.clone(), &edit::param_types(whole), &[]);
        (func.vars, func.inlining) = (whole.vars.clone(), whole.inlining);
        let mut importer = Importer::new(whole, func.params());
        importer.blocks(&mut Builder::at_entry(&mut func), &Cfg::starting_at(whole, start).order);
        ssa::resolve(&mut func);
        edit::compact(&func)
    }
}

/// Removes the saves of values that were only restored from the same place.
fn drop_unchanged_saves(func: &mut Function, keeper: &Keeper) {
    let order = Cfg::new(func).order;
    let first_cell = func.params().len() - keeper.cells.len();
    edit::rewrite(func, &order, |b, value| {
        let (Op::Store(_), &[address, stored]) = (b.func.op(value), b.func.args(value)) else {
            return edit::Rewrite::Keep;
        };
        let reloaded =
            matches!(b.func.op(stored), Op::Load(_)) && b.func.args(stored)[0] == address;
        let same_cell = b.func.params()[first_cell..].iter().position(|&cell| cell == stored);
        let unchanged = reloaded && is_array_element(b.func, &keeper.arrays, address)
            || same_cell.is_some_and(|cell| {
                state_offset(b.func, keeper, value) == Some(Keeper::cell_offset(cell))
            });
        if unchanged { edit::Rewrite::Remove } else { edit::Rewrite::Keep }
    });
}

/// Whether an address lies in one of the arrays of values that cross barriers.
pub fn is_array_element(func: &Function, arrays: &[GlobalId], mut address: Value) -> bool {
    while func.op(address) == Op::PtrAdd {
        address = func.args(address)[0];
    }
    matches!(func.op(address), Op::Global(id) if arrays.contains(&id))
}

/// Where an instruction stores into the group's state, if it does.
pub fn state_offset(func: &Function, keeper: &Keeper, value: Value) -> Option<i64> {
    let Op::Store(_) = func.op(value) else { return None };
    let (base, offset) = crate::analysis::linear::split_offset(func, func.args(value)[0]);
    (func.op(base) == Op::Global(keeper.state)).then_some(offset)
}
