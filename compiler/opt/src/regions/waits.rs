//! Finds loops that may wait for another work-item. In lock-step, a lane could wait forever for one
//! that stands still.
//!
//! Assumes: no data race, so a work-item learns of another's progress only by an atomic operation or
//! a volatile load; `env` tells which calls hold one, and which hold a loop that may wait; and a
//! reducible graph. A loop can then wait only if such a read in it decides one of its branches,
//! by way of values or of memory. To list a loop that never waits costs only speed.

use heddle_ir::cfg::Cfg;
use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{
    BinaryOp, Builder, Effect, Function, Op, SecondaryMap, Terminator, Type, Value, edit,
};

use crate::analysis::alias::{Aliases, Objects, Place};
use crate::env::Env;

pub fn may_wait(func: &Function, env: &Env) -> bool {
    let order = Cfg::new(func).order;
    let ops = || edit::insts(func, &order).map(|value| func.op(value));
    ops().any(|op| matches!(op, Op::Call(callee) if env.effects(callee).may_wait))
        || ops().any(|op| env.orders_memory(op))
            && !waiting_loops(func, &Flow::new(func), env).is_empty()
}

/// For a function with barriers. A loop that holds one lets the others run by itself.
pub fn may_wait_between_barriers(func: &Function, env: &Env) -> bool {
    let flow = Flow::new(func);
    let always_meets = |id: usize| {
        let data = &flow.loops[id];
        let is_on_each_trip = |block| data.latches.iter().all(|&it| flow.dom.dominates(block, it));
        let has_barrier = |block| edit::insts(func, &[block]).any(|it| func.op(it) == Op::Barrier);
        data.blocks.iter().any(|&block| is_on_each_trip(block) && has_barrier(block))
    };
    !waiting_loops(func, &flow, env).into_iter().all(always_meets)
}

/// Puts a `yield` on each back edge of those loops. Tells whether there are any.
/// Assumes: none is in a callee, which the inliner sees to in a kernel with sub-groups.
pub fn add_yields(func: &mut Function, env: &Env) -> bool {
    let flow = Flow::new(func);
    let waiting = waiting_loops(func, &flow, env);
    for &id in &waiting {
        let latch = edit::funnel(func, &flow.loops[id].latches, flow.loops[id].header);
        Builder::at(func, latch).inst(Op::Yield, Type::VOID, &[]);
    }
    !waiting.is_empty()
}

/// The loops that have a branch that depends on what other work-items write, and could go on for as
/// long as that branch likes.
fn waiting_loops(func: &Function, flow: &Flow, env: &Env) -> Vec<usize> {
    let aliases = Aliases::new(func, &flow.cfg.order, env);
    let waits = |&id: &usize| {
        let body = Body { func, flow, env, aliases: &aliases, id };
        body.branches_on_others() && !body.ends_by_count()
    };
    (0..flow.loops.len()).filter(waits).collect()
}

/// One loop, with those inside it.
struct Body<'a> {
    func: &'a Function,
    flow: &'a Flow,
    env: &'a Env<'a>,
    aliases: &'a Aliases,
    id: usize,
}

impl Body<'_> {
    fn place(&self, value: Value) -> Option<Place> {
        self.aliases.place(self.func, self.env, value)
    }

    fn reads_memory(&self, op: Op) -> bool {
        matches!(op, Op::Load(_)) || matches!(op, Op::Call(_)) && self.env.writes(op)
    }

    fn branches_on_others(&self) -> bool {
        let tainted = self.tainted();
        self.flow.loops[self.id].blocks.iter().any(|&block| {
            matches!(self.func.blocks[block].term, Terminator::Branch(condition, _) if tainted[condition])
        })
    }

    /// The values that depend on an atomic or volatile read of the loop. What depends on one through
    /// a branch need not be among them: that branch is already found.
    fn tainted(&self) -> SecondaryMap<Value, bool> {
        let func = self.func;
        let mut tainted: SecondaryMap<Value, bool> = SecondaryMap::new();
        let mut memory = Objects::default();
        // A value may take several trips to arrive. Both sets only grow, so this ends.
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &block in &self.flow.loops[self.id].blocks {
                for &value in &func.blocks[block].insts {
                    let op = func.op(value);
                    let from_operand = func.args(value).iter().any(|&arg| tainted[arg]);
                    let from_memory = self.reads_memory(op) && memory.may_hold(self.place(value));
                    tainted[value] = self.env.orders_memory(op) || from_operand || from_memory;
                    // A callee may store what it has read.
                    let from_within = matches!(op, Op::Call(_)) && self.env.orders_memory(op);
                    if (from_operand || from_memory || from_within) && self.env.writes_memory(op) {
                        grew |= memory.add(self.place(value));
                    }
                }
                for edge in func.blocks[block].term.edges() {
                    for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                        if tainted[arg] && !tainted[param] {
                            tainted[param] = true;
                            grew |= self.flow.is_header(edge.block);
                        }
                    }
                }
            }
        }
        tainted
    }

    /// Whether the loop is only left by a test that each trip makes, of a counter against a bound
    /// that stays as it is.
    fn ends_by_count(&self) -> bool {
        let (func, data) = (self.func, &self.flow.loops[self.id]);
        let (&[latch], &[(exit, _)]) = (&data.latches[..], &self.flow.exits(func, self.id)[..])
        else {
            return false;
        };
        let Terminator::Branch(test, _) = func.blocks[exit].term else { return false };
        let (Op::Compare(_), &[a, b]) = (func.op(test), func.args(test)) else { return false };
        if exit != latch && exit != data.header {
            return false;
        }
        let is_counter = |value: Value| {
            let mut pairs =
                func.blocks[data.header].params.iter().zip(edge_args(func, latch, data.header));
            pairs.any(|(&param, &next)| {
                let steps = matches!(*func.args(next), [from, by] if from == param && func.as_const(by).is_some());
                func.op(next) == Op::Binary(BinaryOp::Add) && steps && (value == param || value == next)
            })
        };
        let changing = self.changing();
        is_counter(a) && !changing[b] || is_counter(b) && !changing[a]
    }

    /// The values that may differ from one trip to the next.
    fn changing(&self) -> SecondaryMap<Value, bool> {
        let (func, blocks) = (self.func, &self.flow.loops[self.id].blocks);
        let written = Objects::written_in(func, blocks, self.env, self.aliases);
        let mut changing: SecondaryMap<Value, bool> = SecondaryMap::new();
        for &block in blocks {
            // A branch can choose a parameter's value without passing on any data.
            for &param in &func.blocks[block].params {
                changing[param] = true;
            }
            for &value in &func.blocks[block].insts {
                let op = func.op(value);
                changing[value] = op.effect() == Effect::Writes
                    || self.reads_memory(op) && written.may_hold(self.place(value))
                    || func.args(value).iter().any(|&arg| changing[arg]);
            }
        }
        changing
    }
}
