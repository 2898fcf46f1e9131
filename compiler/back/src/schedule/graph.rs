//! The dependences within one block, and the ways to put them in order.
//!
//! Assumes a given order that is right. `sink` stays right because it only delays an instruction,
//! until its first user or, for a read, the next write. `Users::order` does because it releases a
//! phase only when the one before is done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use heddle_ir::{BinaryOp, Effect};
use heddle_target::Pipeline;
use smallvec::SmallVec;

use super::latency;
use crate::lir::{Block, Function, MemoryOp, Op, Ty, Value};

/// An index into [`Graph::nodes`].
pub type Id = u32;

pub struct Node {
    pub value: Value,
    pub operands: SmallVec<[Id; 4]>,
    pub effect: Effect,
    pub phase: u32,
    pub part: u8,
    /// In cycles.
    pub latency: u8,
    pub uses_divider: bool,
    /// It takes a vector register.
    pub is_vector: bool,
    /// It has one value in all its lanes.
    pub is_uniform: bool,
    /// It could be a step from several masks to one truth value.
    pub may_reduce: bool,
    /// It gains nothing by running before its first user needs it.
    pub is_lazy: bool,
    /// The terminator, another block or the next iteration needs it.
    pub escapes: bool,
}

pub struct Graph {
    pub pipeline: &'static Pipeline,
    /// The instructions in their given order, then the vector registers that they inherit.
    pub nodes: Vec<Node>,
    pub insts: usize,
}

fn is_lazy(func: &Function, uses: &SecondaryMap<Value, u32>, value: Value) -> bool {
    let inst = &func.values[value];
    let holds_vector = |&arg: &Value| func.ty(arg).vector && !func.op(arg).is_floating();
    match inst.op {
        Op::Memory { .. } if inst.effect == Effect::Reads => {
            (inst.ty.in_vector_register() || uses[value] == 1)
                && !inst.args.iter().any(holds_vector)
        }
        Op::Splat => true,
        Op::Compare(_) => !inst.ty.vector,
        // A counter that steps last can stay in its register.
        Op::Binary(BinaryOp::Add) => {
            let is_fixed =
                |step| func.op(step).is_floating() || func.loop_of(step) != func.loop_of(value);
            func.op(inst.args[0]) == Op::Param
                && is_fixed(inst.args[1])
                && (!inst.ty.vector || uses[value] == 1)
        }
        _ => false,
    }
}

impl Graph {
    pub fn new(pipeline: &'static Pipeline) -> Self {
        Self { pipeline, nodes: Vec::new(), insts: 0 }
    }

    /// `ids` is scratch space that is kept from block to block.
    pub fn read(
        &mut self,
        func: &Function,
        uses: &SecondaryMap<Value, u32>,
        block: Block,
        ids: &mut SecondaryMap<Value, Id>,
    ) {
        let has_vectors = func.blocks[block].insts.iter().any(|&value| func.ty(value).vector);
        let pipeline = self.pipeline;
        let node = |value: Value| {
            let inst = &func.values[value];
            Node {
                value,
                operands: SmallVec::new(),
                effect: inst.effect,
                phase: inst.phase,
                part: inst.part,
                latency: latency::of(func.op(value), func.ty(value), pipeline),
                uses_divider: latency::uses_divider(func.op(value)),
                is_vector: inst.ty.in_vector_register(),
                is_uniform: inst.op == Op::Splat
                    || inst.op.access() == Some(MemoryOp::Broadcast)
                    || !inst.ty.vector && inst.ty != Ty::MASK && has_vectors,
                may_reduce: matches!(
                    inst.op,
                    Op::MaskBits(_) | Op::Test { .. } | Op::Binary(BinaryOp::And | BinaryOp::Or)
                ),
                is_lazy: is_lazy(func, uses, value),
                escapes: false,
            }
        };
        let insts = &func.blocks[block].insts;
        self.insts = insts.len();
        self.nodes.clear();
        self.nodes.extend(insts.iter().map(|&value| node(value)));
        let mut local_uses = vec![0; insts.len()];
        for (id, &value) in insts.iter().enumerate() {
            ids[value] = id as Id;
            for &arg in &func.values[value].args {
                if self.nodes.get(ids[arg] as usize).is_none_or(|node| node.value != arg) {
                    if func.op(arg).is_floating() || !func.ty(arg).in_vector_register() {
                        continue;
                    }
                    ids[arg] = self.nodes.len() as Id;
                    self.nodes.push(node(arg));
                    local_uses.push(0);
                }
                local_uses[ids[arg] as usize] += 1;
                self.nodes[id].operands.push(ids[arg]);
            }
        }
        for (node, count) in self.nodes.iter_mut().zip(local_uses) {
            node.escapes =
                uses[node.value] > count || func.loop_of(node.value) != func.blocks[block].within;
        }
    }

    /// The operands that are instructions of this block.
    pub fn inner_operands(&self, id: Id) -> impl DoubleEndedIterator<Item = Id> + '_ {
        self.nodes[id as usize]
            .operands
            .iter()
            .copied()
            .filter(|&operand| (operand as usize) < self.insts)
    }

    /// Moves each instruction that `waits` down to its first user, but no read past a write.
    pub fn sink(&self, order: impl Iterator<Item = Id>, waits: impl Fn(&Node) -> bool) -> Vec<Id> {
        let (mut result, mut is_placed) = (Vec::with_capacity(self.insts), vec![false; self.insts]);
        let mut stack = Vec::new();
        let mut place = |id: Id| {
            stack.push(id);
            while let Some(&id) = stack.last() {
                if let Some(operand) =
                    self.inner_operands(id).find(|&operand| !is_placed[operand as usize])
                {
                    stack.push(operand);
                    continue;
                }
                if !std::mem::replace(&mut is_placed[id as usize], true) {
                    result.push(id);
                }
                stack.pop();
            }
        };
        let (mut reads, mut others) = (Vec::new(), Vec::new());
        for id in order {
            let node = &self.nodes[id as usize];
            match node.effect {
                Effect::Writes => reads.drain(..).chain([id]).for_each(&mut place),
                _ if !waits(node) => place(id),
                Effect::Reads => reads.push(id),
                Effect::None => others.push(id),
            }
        }
        reads.into_iter().chain(others).for_each(place);
        result
    }
}

/// The users of each node.
pub struct Users {
    starts: Vec<u32>,
    users: Vec<Id>,
    /// The accesses, in the order of their phases.
    accesses: Vec<Id>,
}

impl Users {
    pub fn new(graph: &Graph) -> Self {
        let insts = 0..graph.insts as Id;
        let mut starts = vec![0; graph.insts + 1];
        insts
            .clone()
            .flat_map(|id| graph.inner_operands(id))
            .for_each(|operand| starts[operand as usize] += 1);
        (1..starts.len()).for_each(|id| starts[id] += starts[id - 1]);
        let mut users = vec![0; starts[graph.insts] as usize];
        for id in insts.clone() {
            for operand in graph.inner_operands(id) {
                starts[operand as usize] -= 1;
                users[starts[operand as usize] as usize] = id;
            }
        }
        let accesses =
            insts.filter(|&id| graph.nodes[id as usize].effect != Effect::None).collect();
        Self { starts, users, accesses }
    }

    /// Always takes the ready instruction with the least key, and then puts what only feeds the
    /// vector instructions next to them.
    pub fn order(&self, graph: &Graph, key: impl Fn(Id) -> u64) -> Vec<Id> {
        let waits = |node: &Node| {
            node.is_lazy
                || !node.is_vector
                    && node.operands.iter().all(|&id| !graph.nodes[id as usize].is_vector)
        };
        let blockers = |id: Id| {
            graph.inner_operands(id).count()
                + usize::from(graph.nodes[id as usize].effect != Effect::None)
        };
        // Each has one more, which is taken off to start with.
        let mut blocked: Vec<usize> = (0..graph.insts as Id).map(|id| blockers(id) + 1).collect();
        let (mut ready, mut at_once, mut order) =
            (BinaryHeap::new(), Vec::new(), Vec::with_capacity(graph.insts));
        let mut phases = self
            .accesses
            .chunk_by(|&a, &b| graph.nodes[a as usize].phase == graph.nodes[b as usize].phase);
        let (mut released, mut left_in_phase): (Vec<Id>, usize) =
            ((0..graph.insts as Id).rev().collect(), 0);
        loop {
            if left_in_phase == 0
                && let Some(phase) = phases.next()
            {
                left_in_phase = phase.len();
                released.extend(phase.iter().rev());
            }
            for id in released.drain(..) {
                blocked[id as usize] -= 1;
                let node = &graph.nodes[id as usize];
                match blocked[id as usize] {
                    0 if waits(node) && node.effect != Effect::Writes => at_once.push(id),
                    0 => ready.push(Reverse((key(id), id))),
                    _ => {}
                }
            }
            let Some(id) = at_once.pop().or_else(|| ready.pop().map(|Reverse((_, id))| id)) else {
                break;
            };
            order.push(id);
            left_in_phase -= usize::from(graph.nodes[id as usize].effect != Effect::None);
            released.extend(
                &self.users
                    [self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize],
            );
        }
        graph.sink(order.into_iter(), waits)
    }
}
