//! Simplifies the control-flow graph: merges straight lines of blocks, bypasses empty ones, and
//! turns small branches into selects.
//!
//! ```text
//! if (a) if (b) X; else Y; else Y;    ->    if (a & b) X; else Y;
//! if (a) v = f; else v = g;           ->    v = a ? f : g;
//! ```
//!
//! Only instructions without effects become unconditional; they cannot trap, and a select drops
//! their result where it is not wanted. No instruction is copied, so barriers stay distinct. A block
//! is bypassed only if nothing else uses its parameters.
//! Keeps: reducibility, and the header of a loop that asks to be unrolled.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{
    Args, BinaryOp, Block, Builder, Edge, Effect, Function, Op, SecondaryMap, SubGroupUse,
    Terminator, UnaryOp, Value,
};

use crate::env::Env;

/// The most work that may be made unconditional on each side of a branch.
const SPECULATION: usize = 8;
/// A vector operation counts as one for each so many lanes.
const LANES_PER_OPERATION: usize = 8;
/// Blocks with more parameters are left alone, to bound the time.
const MAX_PARAMS: usize = 32;

/// Tells whether anything changed.
pub fn run(func: &mut Function, env: &Env) -> bool {
    let cfg = Cfg::new(func);
    let mut pass = Pass {
        uses: edit::use_counts(func, &cfg.order),
        func,
        edges_in: SecondaryMap::new(),
        headers: SecondaryMap::new(),
        substitution: Substitution::default(),
        keeps_loops: env.sub_groups == SubGroupUse::LockStep,
    };
    for &block in &cfg.order {
        pass.edges_in[block] = cfg.preds[block].len() as u32;
        pass.headers[block] = cfg.preds[block].iter().any(|&p| cfg.rank(p) >= cfg.rank(block));
    }
    let mut changed = false;
    // Later blocks first, so that a nest of branches collapses from the inside.
    for &block in cfg.order.iter().rev() {
        while pass.is_linked(block)
            && (pass.bypass(block) || pass.flatten(block) || pass.merge(block))
        {
            changed = true;
        }
    }
    if changed {
        pass.substitution.apply(pass.func);
    }
    changed
}

struct Pass<'f> {
    func: &'f mut Function,
    /// Never too low for a block parameter.
    uses: SecondaryMap<Value, u32>,
    /// Never too low.
    edges_in: SecondaryMap<Block, u32>,
    headers: SecondaryMap<Block, bool>,
    substitution: Substitution,
    /// A block that was sent past a loop's test would leave the loop, and so would meet work-items
    /// from other trips.
    keeps_loops: bool,
}

impl Pass<'_> {
    fn is_linked(&self, block: Block) -> bool {
        block == self.func.entry || self.edges_in[block] > 0
    }

    /// Appends the block's only successor to it, if nothing else leads there.
    fn merge(&mut self, block: Block) -> bool {
        let Terminator::Jump(edge) = self.func.blocks[block].term.clone() else { return false };
        if self.edges_in[edge.block] != 1 || edge.block == block {
            return false;
        }
        let cold = self.func.blocks[edge.block].cold;
        self.absorb(block, &edge);
        self.func.blocks[block].term = std::mem::take(&mut self.func.blocks[edge.block].term);
        self.func.blocks[block].cold |= cold && block != self.func.entry;
        true
    }

    /// Moves the instructions of an edge's target into `block`.
    fn absorb(&mut self, block: Block, edge: &Edge) {
        let data = &mut self.func.blocks[edge.block];
        for (param, &arg) in std::mem::take(&mut data.params).into_iter().zip(&edge.args) {
            self.substitution.insert(param, arg);
            self.uses[self.substitution.get(arg)] += self.uses[param];
        }
        let insts = std::mem::take(&mut data.insts);
        self.func.blocks[block].insts.extend(insts);
        self.edges_in[edge.block] = 0;
    }

    /// Sends an edge past a block that would only pass it on.
    fn bypass(&mut self, block: Block) -> bool {
        for index in 0..self.func.blocks[block].term.edges().len() {
            let edge = &self.func.blocks[block].term.edges()[index];
            let Some(onward) = self.onward(edge) else { continue };
            let skipped = edge.block;
            self.edges_in[skipped] -= 1;
            self.edges_in[onward.block] += 1;
            onward.args.iter().for_each(|&arg| self.uses[arg] += 1);
            if self.edges_in[skipped] == 0 {
                let term = std::mem::take(&mut self.func.blocks[skipped].term);
                term.edges().iter().for_each(|edge| self.edges_in[edge.block] -= 1);
            }
            self.func.blocks[block].term.edges_mut()[index] = onward;
            return true;
        }
        false
    }

    fn onward(&self, edge: &Edge) -> Option<Edge> {
        let data = &self.func.blocks[edge.block];
        if !data.insts.is_empty() || self.headers[edge.block] || data.cold {
            return None;
        }
        let passed = |value: Value| {
            let value = self.substitution.get(value);
            let index = data.params.iter().position(|&param| param == value);
            index.map_or(value, |index| self.substitution.get(edge.args[index]))
        };
        let next = match &data.term {
            Terminator::Jump(next) => next,
            Terminator::Branch(..) if self.keeps_loops => return None,
            Terminator::Branch(condition, edges) => {
                &edges[usize::from(self.func.as_const(passed(*condition))? == 0)]
            }
            Terminator::Return(_) => return None,
        };
        let here = |param: Value| data.term.uses().filter(|&value| value == param).count() as u32;
        let contained =
            data.params.len() <= MAX_PARAMS && data.params.iter().all(|&p| self.uses[p] == here(p));
        contained.then(|| Edge {
            block: next.block,
            args: next.args.iter().map(|&v| passed(v)).collect(),
        })
    }

    /// Whether only this edge leads to its block, and that may as well run every time.
    fn is_cheap(&self, edge: &Edge) -> bool {
        let data = &self.func.blocks[edge.block];
        let cost = |&value: &Value| match self.func.op(value) {
            op if op.effect() != Effect::None => SPECULATION + 1,
            Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::FDiv) => SPECULATION / 2 + 1,
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem) => {
                SPECULATION
            }
            _ => usize::from(self.func.ty(value).lanes).div_ceil(LANES_PER_OPERATION),
        };
        self.edges_in[edge.block] == 1
            && !data.cold
            && data.insts.len() <= SPECULATION
            && data.insts.iter().map(cost).sum::<usize>() <= SPECULATION
    }

    fn flatten(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = self.func.blocks[block].term.clone() else {
            return false;
        };
        let beyond = |edge: &Edge| match &self.func.blocks[edge.block].term {
            Terminator::Jump(next) if self.is_cheap(edge) => Some(next.clone()),
            _ => None,
        };
        let ends = [0, 1].map(|side| beyond(&edges[side]));
        for through in [[false, false], [true, false], [false, true], [true, true]] {
            let end =
                |side: usize| if through[side] { ends[side].as_ref() } else { Some(&edges[side]) };
            let (Some(yes), Some(no)) = (end(0), end(1)) else { continue };
            if yes.block == no.block && self.are_few(yes, no) {
                (0..2)
                    .filter(|&side| through[side])
                    .for_each(|side| self.absorb(block, &edges[side]));
                let joined = self.select(block, condition, yes, no);
                self.func.blocks[block].term = Terminator::Jump(joined);
                return true;
            }
        }
        (0..2).any(|side| self.combine(block, condition, &edges, side))
    }

    /// Merges the branch on one side into this one, if it shares a target with the other side.
    fn combine(&mut self, block: Block, condition: Value, edges: &[Edge; 2], side: usize) -> bool {
        let (inner, shared) = (&edges[side], &edges[1 - side]);
        let Terminator::Branch(second, targets) = self.func.blocks[inner.block].term.clone() else {
            return false;
        };
        let Some(same) = targets.iter().position(|target| target.block == shared.block) else {
            return false;
        };
        if !self.is_cheap(inner) || inner.block == block || !self.are_few(&targets[same], shared) {
            return false;
        }
        self.absorb(block, inner);
        let (yes, no) = if side == 0 { (&targets[same], shared) } else { (shared, &targets[same]) };
        let joined = self.select(block, condition, yes, no);
        let loc = self.func.values[condition].loc;
        let mut b = Builder { loc, ..Builder::at(self.func, block) };
        let first = if side == 0 { condition } else { b.not(condition) };
        let second = if same == 1 { second } else { b.not(second) };
        let both = b.binary(BinaryOp::And, first, second);
        b.branch(both, targets[1 - same].clone(), joined);
        self.uses[condition] += 1;
        true
    }

    fn are_few(&self, a: &Edge, b: &Edge) -> bool {
        let differing = a.args.iter().zip(&b.args).filter(|(a, b)| a != b);
        let cost =
            |(&a, _): (&Value, _)| if self.func.ty(a).is_vector() { SPECULATION + 1 } else { 1 };
        differing.map(cost).sum::<usize>() <= SPECULATION
    }

    /// One edge that stands for two to the same block.
    fn select(&mut self, block: Block, condition: Value, yes: &Edge, no: &Edge) -> Edge {
        self.edges_in[yes.block] -= 1;
        self.uses[self.substitution.get(condition)] += yes.args.len() as u32 + 1;
        let loc = self.func.values[condition].loc;
        let mut b = Builder { loc, ..Builder::at(self.func, block) };
        let pick = |(&a, &c): (&Value, &Value)| if a == c { a } else { b.select(condition, a, c) };
        Edge { block: yes.block, args: yes.args.iter().zip(&no.args).map(pick).collect::<Args>() }
    }
}
