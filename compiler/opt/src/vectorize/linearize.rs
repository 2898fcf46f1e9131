//! Partial linearization (Moll and Hack, "Partial control-flow linearization").
//!
//! Blocks run in dominator order. A uniform branch stays a branch. A divergent one goes to its
//! earlier target and defers the other: the lanes that took it wait there, and the block must run
//! before any later one. A block that may have no lanes, and would do harm or much work without
//! them, is skipped together with all that it dominates. The result keeps dominance, so only block
//! parameters need repair. Each loop body is linearized on its own.
//!
//! Needs: [canonical form](crate::scalar::canonical), in which a loop's body is acyclic. Each lane
//! then meets its blocks in their order. Only arithmetic may run with no lane active: a block with any
//! other instruction, or a loop, is always behind a test.

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Effect, Function, SecondaryMap};
use smallvec::SmallVec;

use crate::analysis::divergence::{Divergence, is_latch};

/// Up to this many operations cost less than the test that would skip them.
const SKIP_THRESHOLD: usize = 10;

/// Which lanes run a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mask {
    /// Those that entered the function.
    #[default]
    Entry,
    /// Those that ran this dominator.
    SameAs(Block),
    /// Those that are still in the loop that it heads.
    Loop,
    /// Those that ran its predecessor and took the branch to it.
    Taken,
    /// Those of all its predecessors.
    Union,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub mask: Mask,
    /// Where to go instead if no lane is active.
    pub skip: Option<Block>,
    /// Whether some lane is active whenever the block's instructions run.
    pub occupied: bool,
    /// Where each edge leads now. A divergent branch has one.
    pub next: SmallVec<[Block; 2]>,
}

/// Ranks in dominator order, ascending.
type Waiting = SmallVec<[usize; 4]>;

pub fn run(func: &Function, flow: &Flow, divergence: &Divergence) -> SecondaryMap<Block, Step> {
    let (work, follows_parent) = survey(func, flow);
    let mut steps: SecondaryMap<Block, Step> = SecondaryMap::new();
    let mut waiting: SecondaryMap<Block, Waiting> = SecondaryMap::new();
    let mut deferred: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &block in &flow.dom.order {
        let header = flow.loop_of(block).map(|id| flow.loops[id].header);
        // What waits outside a loop stays with its header, for the exit to take up.
        let others = if header == Some(block) { Waiting::new() } else { waiting[block].clone() };
        let (mask, occupied) = match (flow.dom.parent(block), flow.cfg.preds[block].as_slice()) {
            (None, _) => (Mask::Entry, true),
            (Some(parent), _) if header == Some(block) => {
                let latch = flow.loops[flow.loop_of(block).expect("a header")].latches[0];
                let divergent = divergence.is_divergent_branch(latch);
                (if divergent { Mask::Loop } else { Mask::SameAs(parent) }, true)
            }
            _ if others.is_empty() => (Mask::SameAs(header.unwrap_or(func.entry)), true),
            (Some(parent), _) if is_latch(flow, parent) => {
                let left = flow.loops[flow.loop_of(parent).expect("a latch")].header;
                (Mask::SameAs(flow.dom.parent(left).expect("a preheader")), true)
            }
            (Some(parent), [_]) if divergence.is_divergent_branch(parent) => (Mask::Taken, false),
            (Some(parent), preds) if preds.len() == 1 || follows_parent[block] => {
                (Mask::SameAs(parent), steps[parent].occupied)
            }
            (_, preds) => {
                (Mask::Union, !deferred[block] && preds.iter().all(|&p| steps[p].occupied))
            }
        };
        let in_loop = if is_latch(flow, block) { header } else { None };
        let outside = in_loop.map(|header| waiting[header].clone());
        // Gives the first of the targets, which the others then wait behind.
        let mut route = |others: &Waiting, targets: &mut dyn Iterator<Item = Block>| {
            let mut all: Waiting =
                targets.map(|to| flow.dom.rank(to)).chain(others.clone()).collect();
            all.sort_unstable();
            let first = flow.dom.order[all[0]];
            all.retain(|rank| flow.dom.order[*rank] != first);
            all.iter().for_each(|&rank| deferred[flow.dom.order[rank]] = true);
            all.extend(waiting[first].iter().copied());
            all.sort_unstable();
            all.dedup();
            waiting[first] = all;
            first
        };
        let skips = !occupied && work[block] > SKIP_THRESHOLD;
        let skip = skips.then(|| route(&others, &mut std::iter::empty()));
        let next = if let Some(outside) = outside {
            let onward =
                |to| if Some(to) == header { to } else { route(&outside, &mut [to].into_iter()) };
            func.successors(block).map(onward).collect()
        } else if divergence.is_divergent_branch(block) {
            smallvec::smallvec![route(&others, &mut func.successors(block))]
        } else {
            func.successors(block).map(|to| route(&others, &mut [to].into_iter())).collect()
        };
        steps[block] = Step { mask, skip, occupied: occupied || skips, next };
    }
    steps
}

/// For each block, the work in all that it dominates, and whether every path from its immediate
/// dominator passes it. Whatever must not run without lanes counts as much work.
fn survey(func: &Function, flow: &Flow) -> (SecondaryMap<Block, usize>, SecondaryMap<Block, bool>) {
    let own_reach = |block| func.successors(block).map(|to| flow.dom.rank(to)).max().unwrap_or(0);
    let mut work: SecondaryMap<Block, usize> = SecondaryMap::new();
    let mut reach: SecondaryMap<Block, usize> = SecondaryMap::new();
    for &block in flow.dom.order.iter().rev() {
        let insts = &func.blocks[block].insts;
        let acts =
            flow.is_header(block) || insts.iter().any(|&v| func.op(v).effect() != Effect::None);
        work[block] += insts.len() + if acts { SKIP_THRESHOLD + 1 } else { 0 };
        reach[block] = reach[block].max(own_reach(block));
        if let Some(parent) = flow.dom.parent(block) {
            work[parent] += work[block];
            reach[parent] = reach[parent].max(reach[block]);
        }
    }
    // The furthest that a block and the children visited so far can jump.
    let mut so_far: SecondaryMap<Block, usize> = SecondaryMap::new();
    let mut follows_parent = SecondaryMap::new();
    for &block in &flow.dom.order {
        so_far[block] = own_reach(block);
        if let Some(parent) = flow.dom.parent(block) {
            follows_parent[block] = so_far[parent] <= flow.dom.rank(block);
            so_far[parent] = so_far[parent].max(reach[block]);
        }
    }
    (work, follows_parent)
}
