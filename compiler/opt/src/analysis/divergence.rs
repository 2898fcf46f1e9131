//! Divergence analysis: the shape of every value, and the blocks where work-items part and meet.
//!
//! A value diverges through its operands, at a block that the two sides of a divergent branch reach
//! by disjoint paths, or after a loop that work-items leave at different times.
//! Needs: [canonical form](crate::scalar::canonical).
//!
//! Assumes: no data race. A load from one address then gives all work-items the same value, if they
//! make it together, or if nothing but a barrier orders them. A lock or a flag does more, so in a
//! group such loads are divergent. Shapes start as narrow as can be and only widen, so the fixed point
//! holds on every trip of every loop.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{Block, Function, Op, SecondaryMap, Space, SubGroupOp, Terminator, Value, edit};
use smallvec::SmallVec;

use super::alias::{Aliases, Objects};
use super::shape::Shape;
use crate::env::Env;

pub struct Divergence {
    /// `None` for a value that is undefined, and so fits any shape.
    shapes: SecondaryMap<Value, Option<Shape>>,
    /// The shape of a value that differs in every direction that is in use.
    divergent: Shape,
    whole_group: bool,
    /// Those that may give each work-item another value from the same address.
    unsteady_loads: SecondaryMap<Value, bool>,
    branches: SecondaryMap<Block, bool>,
    joins: SecondaryMap<Block, bool>,
    controlled: SecondaryMap<Block, bool>,
    /// Those whose whole subtree is known to be controlled.
    controlled_below: SecondaryMap<Block, bool>,
    /// Made at the first divergent branch.
    frontiers: OnceCell<SecondaryMap<Block, SmallVec<[Block; 4]>>>,
}

impl Divergence {
    /// For work-items that run in lock-step, as a tile's do. `params` gives the shapes of the leading
    /// parameters; the others are uniform.
    pub fn new(func: &Function, flow: &Flow, env: &Env, params: &[Shape]) -> Self {
        Self::analyze(func, flow, env, params, None)
    }

    /// For a whole work-group. Its work-items have slots of their own, are of several sub-groups,
    /// and keep step only at barriers. `resumes` are the blocks that follow those.
    pub fn of_group(
        func: &Function,
        flow: &Flow,
        env: &Env,
        params: &[Shape],
        resumes: &[Block],
    ) -> Self {
        Self::analyze(func, flow, env, params, Some(unsteady_loads(func, flow, env, resumes)))
    }

    fn analyze(
        func: &Function,
        flow: &Flow,
        env: &Env,
        params: &[Shape],
        unsteady_loads: Option<SecondaryMap<Value, bool>>,
    ) -> Self {
        let in_use = |d: usize| d == 0 || params.iter().any(|shape| shape.strides[d] != Some(0));
        let divergent =
            Shape { strides: std::array::from_fn(|d| (!in_use(d)).then_some(0)), zeros: 0 };
        let mut analysis = Self {
            shapes: SecondaryMap::with_capacity(func.values.len()),
            divergent,
            whole_group: unsteady_loads.is_some(),
            unsteady_loads: unsteady_loads.unwrap_or_default(),
            branches: SecondaryMap::new(),
            joins: SecondaryMap::new(),
            controlled: SecondaryMap::new(),
            controlled_below: SecondaryMap::new(),
            frontiers: OnceCell::new(),
        };
        for (index, &param) in func.params().iter().enumerate() {
            analysis.shapes[param] = Some(params.get(index).copied().unwrap_or(Shape::UNIFORM));
        }
        // Shapes only ever widen, and only a loop's back edge calls for another round.
        let mut again = true;
        while again {
            again = false;
            for &block in &flow.dom.order {
                again |= analysis.visit(func, flow, env, block);
            }
        }
        analysis
    }

    /// Tells whether a loop header has to be visited again.
    fn visit(&mut self, func: &Function, flow: &Flow, env: &Env, block: Block) -> bool {
        let data = &func.blocks[block];
        if self.joins[block] {
            for (index, &param) in data.params.iter().enumerate() {
                // In lock-step, the lanes that bring no value get that of the others. In a group, a
                // work-item that brings none really has none, and cannot speak for the rest.
                let some_lack_it = self.whole_group
                    && sources(func, flow, block, index).any(|it| func.op(it) == Op::Undef);
                if some_lack_it || !has_one_source(func, flow, block, index) {
                    self.shapes[param] = Some(self.divergent);
                }
            }
        }
        for &value in &data.insts {
            let shape = match func.op(value) {
                op @ (Op::Atomic(_) | Op::Printf | Op::CallHost | Op::Stop | Op::Call(_))
                    if env.writes(op) =>
                {
                    self.divergent
                }
                Op::Load(access) if access.volatile || self.unsteady_loads[value] => self.divergent,
                Op::SubGroup(_) if self.whole_group || env.spans_sub_groups => self.divergent,
                Op::SubGroup(SubGroupOp::Shuffle)
                    if !func.args(value).iter().any(|&arg| self.shape(func, arg).is_uniform()) =>
                {
                    self.divergent
                }
                Op::SubGroup(_) => Shape::UNIFORM,
                _ => Shape::of_inst(func, value, |arg| self.shape(func, arg)),
            };
            self.widen(value, shape);
        }
        if let Terminator::Branch(condition, _) = data.term
            && !self.branches[block]
            && !self.shape(func, condition).is_uniform()
        {
            self.branches[block] = true;
            self.spread(func, flow, block);
        }
        let mut again = false;
        for edge in data.term.edges() {
            let back = flow.dom.dominates(edge.block, block);
            let late = self.branches[block] && !back && is_latch(flow, block);
            for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                if func.op(arg) != Op::Undef {
                    let shape = if late { self.divergent } else { self.shape(func, arg) };
                    again |= self.widen(param, shape) && back;
                }
            }
        }
        again
    }

    fn widen(&mut self, value: Value, shape: Shape) -> bool {
        let old = self.shapes[value];
        self.shapes[value] = Some(old.map_or(shape, |old| old.join(shape)));
        self.shapes[value] != old
    }

    /// Follows the two sides of a divergent branch until all paths have met.
    fn spread(&mut self, func: &Function, flow: &Flow, branch: Block) {
        if is_latch(flow, branch) {
            let id = flow.loop_of(branch).expect("a latch is in a loop");
            flow.loops[id].blocks.iter().for_each(|&block| self.controlled[block] = true);
            return;
        }
        // By rank, the blocks ahead, each with the last block that all its paths so far share.
        let mut ahead: BTreeMap<usize, Block> =
            func.successors(branch).map(|to| (flow.dom.rank(to), to)).collect();
        while let Some((rank, label)) = ahead.pop_first()
            && !ahead.is_empty()
        {
            let block = flow.dom.order[rank];
            // No other path enters what the block dominates, so that is passed in one step. Walking
            // it for each branch would take quadratic time in a chain of `else if`.
            self.control_subtree(flow, block);
            let frontiers = self.frontiers.get_or_init(|| flow.dom.frontiers(&flow.cfg));
            for &to in frontiers[block].iter().filter(|&&to| !flow.dom.dominates(to, block)) {
                let seen = ahead.entry(flow.dom.rank(to)).or_insert(label);
                if *seen != label {
                    *seen = to;
                    self.joins[to] = true;
                }
            }
        }
    }

    fn control_subtree(&mut self, flow: &Flow, root: Block) {
        let mut rest = flow.dom.subtree(root);
        while let Some(&block) = rest.first() {
            self.controlled[block] = true;
            let is_done = std::mem::replace(&mut self.controlled_below[block], true);
            rest = &rest[if is_done { flow.dom.subtree(block).len() } else { 1 }..];
        }
    }

    pub fn shape(&self, func: &Function, value: Value) -> Shape {
        match func.op(value) {
            Op::Slot(_) if self.whole_group => self.divergent,
            op if op.is_floating() => Shape::of_floating(func, value),
            _ => self.shapes[value].unwrap_or(Shape::UNIFORM),
        }
    }

    /// Records the shape of an instruction that a pass has just made or changed.
    pub fn define(&mut self, func: &Function, value: Value) -> Shape {
        let shape = Shape::of_inst(func, value, |arg| self.shape(func, arg));
        self.shapes[value] = Some(shape);
        shape
    }

    /// Whether work-items may take different edges out of the block.
    pub fn is_divergent_branch(&self, block: Block) -> bool {
        self.branches[block]
    }

    /// Whether work-items may enter the block together by different edges.
    pub fn is_join(&self, block: Block) -> bool {
        self.joins[block]
    }

    /// Whether the block is control dependent, however indirectly, on a divergent branch.
    pub fn is_controlled(&self, block: Block) -> bool {
        self.controlled[block]
    }
}

pub fn is_latch(flow: &Flow, block: Block) -> bool {
    flow.loop_of(block).is_some_and(|id| flow.loops[id].latches.contains(&block))
}

/// The value that each edge gives to a block parameter.
fn sources(
    func: &Function,
    flow: &Flow,
    block: Block,
    index: usize,
) -> impl Iterator<Item = Value> {
    flow.cfg.preds[block].iter().map(move |&pred| edge_args(func, pred, block)[index])
}

/// Whether all edges that define a block parameter give it the same value.
pub fn has_one_source(func: &Function, flow: &Flow, block: Block, index: usize) -> bool {
    let mut defined = sources(func, flow, block, index).filter(|&arg| func.op(arg) != Op::Undef);
    defined.next().is_none_or(|first| defined.all(|arg| arg == first))
}

/// The loads that may give each work-item of a group another value from one address, without a race:
/// it may have taken a lock or seen a flag since the last barrier, and someone may write there.
fn unsteady_loads(
    func: &Function,
    flow: &Flow,
    env: &Env,
    resumes: &[Block],
) -> SecondaryMap<Value, bool> {
    let order = &flow.cfg.order;
    // An atomic operation whose result is ignored tells the work-item nothing.
    let uses = edit::use_counts(func, order);
    let is_call = |value: Value| matches!(func.op(value), Op::Call(_));
    let acquires =
        |value: Value| env.orders_memory(func.op(value)) && (is_call(value) || uses[value] > 0);
    let mut unsteady = SecondaryMap::new();
    if !edit::insts(func, order).any(acquires) {
        return unsteady;
    }
    let aliases = Aliases::new(func, order, env);
    let space = |access: Value| aliases.space(func, env, func.args(access)[0]);
    let written = Objects::written_in(func, order, env, &aliases);
    // The host, or another kernel, can hold a lock that lies in global memory.
    let meets_outsiders = edit::insts(func, order)
        .any(|it| acquires(it) && (is_call(it) || space(it) != Space::Local));
    for value in reached_after(func, flow, resumes, acquires) {
        unsteady[value] = matches!(func.op(value), Op::Load(_))
            && space(value) != Space::Constant
            && (meets_outsiders || written.may_hold(aliases.place(func, env, value)));
    }
    unsteady
}

/// The instructions that may run after one of the chosen ones, with no barrier between.
fn reached_after(
    func: &Function,
    flow: &Flow,
    resumes: &[Block],
    is_chosen: impl Fn(Value) -> bool,
) -> Vec<Value> {
    // Each block is to be visited from this position on.
    let mut work: Vec<(Block, usize)> = Vec::new();
    for &block in &flow.cfg.order {
        let first = func.blocks[block].insts.iter().position(|&value| is_chosen(value));
        work.extend(first.map(|position| (block, position)));
    }
    let mut closed: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &block in resumes {
        closed[block] = true;
    }
    let mut reached = Vec::new();
    while let Some((block, position)) = work.pop() {
        reached.extend(&func.blocks[block].insts[position..]);
        for next in func.successors(block) {
            if !std::mem::replace(&mut closed[next], true) {
                work.push((next, 0));
            }
        }
    }
    reached
}
