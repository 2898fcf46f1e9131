//! Assembles the function that the runtime calls: loops over work-groups, and in each the regions
//! in the order that their barriers give.
//!
//! Assumes: groups need not wait for each other, and work-items between two barriers may run in any
//! order. The group's cells are read before a region's loops and written by them, so each work-item
//! sees what the region before left.

pub mod bounds;
mod callees;
pub mod float_atomics;
pub mod frames;
pub mod objects;
pub mod prefetch;
mod sweep;
mod turns;

use std::collections::BTreeMap;

pub use callees::Variants;
use heddle_ir::{Args, Block, Builder, CompareOp, Function, Space, Type, Value, edit};
pub use sweep::Sweep;
use sweep::{Span, counted};

use crate::bind::Bound;
use crate::facts::BlockLayout;
use crate::item::{FIXED_PARAMS, GROUP_IDS, LOCAL_SIZES};
use crate::regions::keep::Keeper;
use crate::regions::{DONE, GroupFlow, Leaf, LoopKey, Tree};

pub type Sweeps = BTreeMap<LoopKey, Sweep>;

/// The function takes the addresses of the launch block, of the arena, and of a box.
pub fn entry(bound: &Bound, flow: Option<&GroupFlow>, sweeps: &Sweeps) -> Function {
    let spaces = [Space::Constant, Space::Generic, Space::Constant];
    let mut func = Function::new(bound.func.name.clone(), &spaces.map(Type::ptr), &[]);
    let mut b = Builder::at_entry(&mut func);
    let (block, corners) = (b.func.params()[0], b.func.params()[2]);
    let spans: [Span; 3] =
        [0, 16, 32].map(|at| [at, at + 8].map(|at| read(&mut b, corners, at, Type::I64)));

    // The arguments of an item function. The loops fill in the ids.
    let mut args: Args = (0..FIXED_PARAMS).map(|_| b.int(Type::I64, 0)).collect();
    for dim in (0..3).filter(|&dim| bound.group.known[dim].is_none()) {
        let cell = BlockLayout::LOCAL_SIZE + 8 * dim as u32;
        args[LOCAL_SIZES.start + dim] = read(&mut b, block, cell, Type::I64);
    }
    let types = edit::param_types(&bound.func).split_off(FIXED_PARAMS);
    for (&offset, ty) in bound.cells.iter().zip(types) {
        args.push(read(&mut b, block, offset, ty));
    }

    if bound.grouped {
        counted(&mut b, spans[2], 1, |b, z| {
            counted(b, spans[1], 1, |b, y| {
                counted(b, spans[0], 1, |b, x| {
                    args[GROUP_IDS].copy_from_slice(&[x, y, z]);
                    match flow {
                        Some(flow) => Group::emit(b, flow, sweeps, &args),
                        None => sweeps[&LoopKey::root(0)].emit(b, None, &args),
                    }
                });
            });
        });
    } else {
        sweeps[&LoopKey::root(0)].emit(&mut b, Some(spans), &args);
    }
    b.ret(&[]);
    if let Some(flow) = flow {
        objects::state_to_registers(&mut func, &bound.env, &flow.barriers.keeper);
    }
    func
}

fn read(b: &mut Builder, base: Value, offset: u32, ty: Type) -> Value {
    let address = b.ptr_offset(base, offset.into());
    b.load(ty, address)
}

/// Emits one group of a kernel with barriers.
struct Group<'a> {
    flow: &'a GroupFlow,
    sweeps: &'a Sweeps,
    /// Where each region starts, and where the group ends.
    starts: Vec<Block>,
    done: Block,
}

impl<'a> Group<'a> {
    fn emit(b: &mut Builder, flow: &'a GroupFlow, sweeps: &'a Sweeps, args: &[Value]) {
        let starts = flow.trees.iter().map(|_| b.func.add_block()).collect();
        let group = Self { flow, sweeps, starts, done: b.func.add_block() };
        let keeper = &flow.barriers.keeper;
        b.jump(group.starts[0]);
        for (number, tree) in flow.trees.iter().enumerate() {
            b.block = group.starts[number];
            // Every work-item sees the cells as the region before left them.
            let mut args = Args::from_slice(args);
            for (cell, &ty) in keeper.cells.iter().enumerate() {
                let address = keeper.in_state(b, Keeper::cell_offset(cell));
                args.push(b.load(ty, address));
            }
            // The group ends unless some work-item names a next region.
            let (next, none) = (keeper.in_state(b, 0), b.int(Type::I32, DONE));
            b.store(next, none);
            group.tree(b, tree, LoopKey::root(number), &args);
        }
        b.block = group.done;
    }

    fn tree(&self, b: &mut Builder, tree: &Tree, key: LoopKey, args: &[Value]) {
        let (test, sides) = match tree {
            Tree::Branch(branch) => &**branch,
            Tree::Leaf(leaf) => return self.leaf(b, leaf, key, args),
        };
        let holds = edit::inline(b, test, args)[0];
        let blocks = [(); 2].map(|()| b.func.add_block());
        b.branch(holds, blocks[0], blocks[1]);
        for side in 0..2 {
            b.block = blocks[side];
            self.tree(b, &sides[side], key.sides()[side], args);
        }
    }

    /// Runs the work-items, and goes to the region that they have named.
    fn leaf(&self, b: &mut Builder, leaf: &Leaf, key: LoopKey, args: &[Value]) {
        if let Some(sweep) = self.sweeps.get(&key) {
            sweep.emit(b, None, args);
        }
        edit::inline(b, &leaf.tail, args);
        let mut exits = leaf.exits.clone();
        exits.extend(self.flow.barriers.uneven.then_some(DONE));
        let address = self.flow.barriers.keeper.in_state(b, 0);
        let (next, last) = (b.load(Type::I32, address), exits.pop_first().unwrap_or(DONE));
        for exit in exits {
            let (taken, other) = (b.compare_imm(CompareOp::Eq, next, exit), b.func.add_block());
            b.branch(taken, self.start(exit), other);
            b.block = other;
        }
        b.jump(self.start(last));
    }

    fn start(&self, region: i64) -> Block {
        if region == DONE { self.done } else { self.starts[region as usize] }
    }
}
